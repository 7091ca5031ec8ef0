"""Evaluate a table of expressions on every element of some NumPy arrays."""

import itertools

import numpy as np

from tests.running import run

DTYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"},
    **{"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
INTEGERS, FLOATS = list(DTYPES)[:8], list(DTYPES)[8:]
ENABLE_HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
COUNT = 48 * 12  # a multiple of every vector length


def evaluate(types_by_expression, length=1, options="", **inputs):
    """Each expression's values, where each input names a vector of `length` of its elements."""
    n = length if length > 1 else ""
    count = len(next(iter(inputs.values())))
    outputs = {text: np.zeros(count, dtype) for text, dtype in types_by_expression.items()}
    params, body = [], ["size_t id = get_global_id(0);"]
    for name, array in inputs.items():
        params.append(f"global {NAMES[array.dtype]} *{name}s")
        load = f"vload{n}(id, {name}s)" if n else f"{name}s[id]"
        body.append(f"{NAMES[array.dtype]}{n} {name} = {load};")
    for index, (text, array) in enumerate(outputs.items()):
        params.append(f"global {NAMES[array.dtype]} *out{index}")
        body.append(f"vstore{n}({text}, id, out{index});" if n else f"out{index}[id] = {text};")
    source = "kernel void k({}) {{\n{}\n}}".format(", ".join(params), "\n".join(body))
    run(
        ENABLE_HALF + source,
        (count // length,),
        *inputs.values(),
        *outputs.values(),
        options=options,
    )
    return outputs


def check(expected, length=1, options="", ulps=0, **inputs):
    """`expected` maps expressions to their values. The sign of a zero counts."""
    types = {text: values.dtype for text, values in expected.items()}
    for text, actual in evaluate(types, length, options, **inputs).items():
        wanted = expected[text]
        right = actual == wanted
        if actual.dtype.kind == "f":
            if ulps:
                right |= abs(actual - wanted) <= ulps * np.spacing(abs(wanted))
            else:
                right &= np.signbit(actual) == np.signbit(wanted)
            right |= np.isnan(actual) & np.isnan(wanted)
        at = np.argmin(right)
        operands = {name: array[at] for name, array in inputs.items()}
        assert right.all(), f"{text} is {actual[at]!r}, not {wanted[at]!r}, for {operands}"


def edge_values(name):
    dtype = np.dtype(DTYPES[name])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return np.array([0, -0.0, 1, info.smallest_subnormal, -info.max, np.inf, np.nan], dtype)
    info = np.iinfo(dtype)
    return np.array([0, 1, -1 % (info.max + 1), info.max // 2 + 1, info.min, info.min + 1], dtype)


def samples(name, how_many):
    """That many arrays: every combination of edge values, and then random bits."""
    edges = np.array(list(itertools.product(edge_values(name), repeat=how_many))).T
    shape = (how_many, (COUNT - edges.shape[1]) * edges.itemsize)
    random = np.random.default_rng(1).integers(0, 256, shape, np.uint8).view(edges.dtype)
    return list(np.ascontiguousarray(np.hstack([edges, np.where(random == random, random, 2)])))
