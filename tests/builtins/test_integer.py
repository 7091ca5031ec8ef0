"""Integer functions, against Python's unbounded integers."""

import numpy as np
import pytest

from tests.builtins.running import COUNT, DTYPES, INTEGERS, check, samples


def wrapped(values, dtype):
    size = np.dtype(dtype).itemsize
    return (values % 256**size).astype(f"u{size}").view(dtype)


def saturated(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize(("name", "length"), [*((each, 1) for each in INTEGERS), ("short", 3)])
def test_arithmetic_and_bit_counts(name, length):
    inputs = dict(zip("xyz", samples(name, 3), strict=True))
    x, y, z = (each.astype(object) for each in inputs.values())
    dtype = np.dtype(DTYPES[name])
    bits, unsigned = 8 * dtype.itemsize, f"u{dtype.itemsize}"
    pattern = x % 2**bits

    def of_digits(function):
        return np.array([function(f"{each:0{bits}b}") for each in pattern], object)

    exact = {
        "hadd(x, y)": (x + y) >> 1,
        "rhadd(x, y)": (x + y + 1) >> 1,
        "min(x, y)": np.minimum(x, y),
        "clamp(x, min(y, z), max(y, z))": np.sort([x, y, z], axis=0)[1],
        "mul_hi(x, y)": x * y >> bits,
        "mad_hi(x, y, z)": (x * y >> bits) + z,
        "rotate(x, y)": pattern << y % bits | pattern >> bits - y % bits,
        "clz(x)": of_digits(lambda digits: bits - len(digits.lstrip("0"))),
        "ctz(x)": of_digits(lambda digits: bits - len(digits.rstrip("0"))),
        "popcount(x)": of_digits(lambda digits: digits.count("1")),
        "bit_reverse(x)": of_digits(lambda digits: int(digits[::-1], 2)),
        "bitselect(x, y, z)": x & ~z | y & z,
        "select(x, y, z)": np.where(z != 0 if length == 1 else z >> bits - 1 & 1, y, x),
    }
    expected = {text: wrapped(values, dtype) for text, values in exact.items()} | {
        "abs(x)": wrapped(abs(x), unsigned),
        "abs_diff(x, y)": wrapped(abs(x - y), unsigned),
        "add_sat(x, y)": saturated(x + y, dtype),
        "sub_sat(x, y)": saturated(x - y, dtype),
        "mad_sat(x, y, z)": saturated(x * y + z, dtype),
    }
    if bits < 64:
        wide = f"{dtype.kind}{2 * dtype.itemsize}"
        expected["upsample(x, abs(y))"] = wrapped(x << bits | abs(y), wide)
    if bits == 32:
        expected["mad24(x >> 8, y >> 8, z)"] = wrapped((x >> 8) * (y >> 8) + z, dtype)
    check(expected, length, "-cl-std=CL3.0", **inputs)


@pytest.mark.parametrize("name", ["char", "ushort", "uint", "long"])
def test_bit_fields_of_every_size(name):
    base, new = samples(name, 2)
    size = base.itemsize
    count = np.arange(COUNT, dtype="u4") % (8 * size + 1)
    offset = np.random.default_rng(2).integers(0, 8 * size - count + 1).astype("u4")
    x, y, at, width = (each.astype(object) for each in (base, new, offset, count))
    mask = 2**width - 1
    field = x >> at & mask
    expected = {
        "bitfield_insert(x, y, at, n)": wrapped(x & ~(mask << at) | (y & mask) << at, base.dtype),
        "bitfield_extract_unsigned(x, at, n)": wrapped(field, f"u{size}"),
        "bitfield_extract_signed(x, at, n)": wrapped(field - (2 * field & 2**width), f"i{size}"),
    }
    check(expected, x=base, y=new, at=offset, n=count)


def test_dot_products_of_bytes():
    x, y, z = samples("uint", 3)
    factors = {"u": ("uchar4", "u1"), "s": ("char4", "i1")}
    expected = {}
    for signs in ("uu", "ss", "us", "su"):
        (x_type, x_dtype), (y_type, y_dtype) = (factors[sign] for sign in signs)
        result = "uint" if signs == "uu" else "int"
        dtype = DTYPES[result]
        product = (x.view(x_dtype).astype(int) * y.view(y_dtype)).reshape(-1, 4).sum(axis=1)
        total = saturated(product + z.view(dtype), dtype)
        expected |= {
            f"dot(as_{x_type}(x), as_{y_type}(y))": product.astype(dtype),
            f"dot_4x8packed_{signs}_{result}(x, y)": product.astype(dtype),
            f"dot_acc_sat(as_{x_type}(x), as_{y_type}(y), as_{result}(z))": total,
            f"dot_acc_sat_4x8packed_{signs}_{result}(x, y, z)": total,
        }
    check(expected, x=x, y=y, z=z)


def test_any_and_all_look_at_top_bits():
    x, y, z = samples("short", 3)
    negative = np.array([x, y, z]) < 0
    expected = {
        "any((short3)(x, y, z))": negative.any(axis=0).astype("i4"),
        "all((short3)(x, y, z))": negative.all(axis=0).astype("i4"),
    }
    check(expected, x=x, y=y, z=z)


@pytest.mark.parametrize("length", [2, 8])
def test_shuffles_use_the_low_bits_of_the_mask(length):
    x, y, mask = (each.reshape(-1, length) for each in samples("uint", 3))
    reverse = f"(uint{length})({', '.join(map(str, reversed(range(length))))})"
    expected = {
        "shuffle(x, m)": np.take_along_axis(x, mask % length, 1).ravel(),
        "shuffle2(x, y, m)": np.take_along_axis(np.hstack([x, y]), mask % (2 * length), 1).ravel(),
        f"shuffle(x, {reverse})": x[:, ::-1].ravel(),
    }
    check(expected, length, x=x.ravel(), y=y.ravel(), m=mask.ravel())
