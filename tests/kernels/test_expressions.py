"""Operators, conversions and printf, on values that differ between work-items."""

import ctypes

import numpy as np
from numpy.testing import assert_array_equal

from tests.running import noise, run

M32 = 0xFFFFFFFF


def printed_lines(capfd):
    """Return the lines written to standard output so far, sorted."""
    ctypes.CDLL(None).fflush(None)
    return sorted(capfd.readouterr().out.splitlines())


def test_shift_counts_wrap_at_the_promoted_width():
    """Shift counts wrap at the width of the left operand; only scalars are promoted."""
    source = """
    kernel void k(global ulong *out) {
        uint n = get_global_id(0);
        out += 5 * n;
        out[0] = 0x80000003u << n;
        out[1] = 0x8000000000000003ul >> n;
        out[2] = (uchar)0xC1 >> n;
        out[3] = ((uchar2)(0xC1) >> (uchar2)(n)).y;
        out[4] = ((ushort4)(0x8003) << (ushort4)(n)).z;
    }"""
    out = np.zeros((70, 5), np.uint64)
    run(source, (70,), out)
    assert out.tolist() == [
        [
            0x80000003 << n % 32 & M32,
            0x8000000000000003 >> n % 64,
            0xC1 >> n % 32,
            0xC1 >> n % 8,
            0x8003 << n % 16 & 0xFFFF,
        ]
        for n in range(70)
    ]


def test_narrow_arguments_are_promoted_with_their_sign():
    """Narrow scalars become int before arithmetic, and int yields to uint but not to long."""
    source = """
    kernel void k(global long *out, char c, uchar uc, short s, ushort us, uint u) {
        out[0] = c;        out[1] = uc + uc;   out[2] = ~uc;      out[3] = s / c;
        out[4] = s % uc;   out[5] = c < us;    out[6] = c < u;    out[7] = c + u;
        out[8] = (long)c + u;                  out[9] = -us;      out[10] = sizeof(c + c);
        uc += 100;         out[11] = uc;
    }"""
    out = np.zeros(12, np.int64)
    run(
        source,
        (1,),
        out,
        np.int8(-11),
        np.uint8(200),
        np.int16(-30001),
        np.uint16(65000),
        np.uint32(5),
    )
    assert out.tolist() == [-11, 400, -201, 2727, -1, 1, 0, -6 & M32, -6, -65000, 4, 44]


def test_swizzles_on_both_sides_of_an_assignment():
    """A swizzled store reads its whole source first and changes only the named components."""
    source = """
    int4 flip(int4 v) { return v.wzyx; }
    kernel void k(global int8 *data) {
        int8 v = data[get_global_id(0)];
        v.s01 = v.s10;
        v.hi.even += v.lo.odd;
        if (v.s2 & 1) v.s753 = (int3)(flip(v.lo).xy, flip(v.hi).w);
        data[get_global_id(0)] = v;
        data[get_global_id(0)].s20 = v.s66;
    }"""
    data = noise(4, (21, 8), 0, 1000, np.int32)
    want = data.copy()
    for v in want:
        v[[0, 1]] = v[[1, 0]]
        v[[4, 6]] += v[[1, 3]]
        if v[2] & 1:
            v[[7, 5, 3]] = v[[3, 2, 4]]
        v[[2, 0]] = v[6]
    run(source, (21,), data)
    assert_array_equal(data, want)


def test_float_to_integer_rounding_and_saturation():
    """Saturating conversions round as named, clamp to the range and turn NaN into zero."""
    source = """
    kernel void k(global long *out, global const float *in) {
        float x = in[get_global_id(0)];
        out += 5 * get_global_id(0);
        out[0] = convert_int_sat(x);
        out[1] = convert_int_sat_rte(x);
        out[2] = convert_uchar_sat_rtp(x);
        out[3] = convert_short2_sat_rtn((float2)(x)).y;
        out[4] = convert_uint_sat_rte(x);
    }"""
    values = np.float32(
        [
            0.5,
            1.5,
            2.5,
            -0.5,
            -1.5,
            254.25,
            255.5,
            -32768.5,
            2147483520,
            2**31,
            -(2**31),
            3e9,
            2**32,
            -1e20,
            np.inf,
            -np.inf,
            np.nan,
        ]
    )
    out = np.zeros((len(values), 5), np.int64)
    run(source, values.shape, out, values)
    rules = [(np.trunc, "i4"), (np.rint, "i4"), (np.ceil, "u1"), (np.floor, "i2"), (np.rint, "u4")]
    exact = np.nan_to_num(values.astype(np.float64))
    for column, (rounding, kind) in zip(out.T, rules, strict=True):
        assert_array_equal(column, np.clip(rounding(exact), np.iinfo(kind).min, np.iinfo(kind).max))


def test_printf_of_vectors_and_flags(capfd):
    """Vector conversions print comma-separated components, once per active item."""
    source = r"""
    kernel void k(float step) {
        int i = get_global_id(0);
        if (i % 3 == 1)
            printf("%03d|%-4s|%.2v2hlf|%v4hhx|%+ld|%c%%\n", i, "ab", (float2)(i * step, -step),
                   (uchar4)(i, 15, 16, 255), -5000000000L * i, 'A' + i);
    }"""
    run(source, (8,), np.float32(0.25), group=(8,))
    assert printed_lines(capfd) == [
        f"{i:03d}|ab  |{i / 4:.2f},-0.25|{i:x},f,10,ff|{-5000000000 * i}|{chr(65 + i)}%"
        for i in (1, 4, 7)
    ]
