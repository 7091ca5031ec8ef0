"""Apply an OpenCL C expression to arrays, one scalar or vector per work-item."""

import zlib

import numpy as np

from conformance.harness.device import has

INTEGERS = {
    f"{'u' * (letter == 'u')}{name}": np.dtype(f"{letter}{size}")
    for name, size in {"char": 1, "short": 2, "int": 4, "long": 8}.items()
    for letter in "iu"
}
FLOATS = {"half": np.dtype("f2"), "float": np.dtype("f4"), "double": np.dtype("f8")}
NAMES = {dtype: name for name, dtype in (INTEGERS | FLOATS).items()}
EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
COUNT = 48  # a multiple of every vector length


def supported(types):
    return {name: t for name, t in types.items() if name not in EXTENSIONS or has(EXTENSIONS[name])}


def length_for(*names):
    """A vector length that varies from test to test. Long ones are rare: they are slow to build."""
    lengths = (1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 8, 16)
    return lengths[zlib.crc32(" ".join(names).encode()) % len(lengths)]


def evaluate(lab, jobs):
    """Each job is (expression of x, y and z; their arrays; result dtype; vector length).

    `#` in an expression stands for the length. One kernel does all the jobs.
    """
    enabled = [EXTENSIONS[name] for name in supported(FLOATS) if name in EXTENSIONS]
    parameters, statements, arrays, results = [], [], [], []

    def passed(array):
        parameters.append(f"global {NAMES[array.dtype]} *p{len(arrays)}")
        arrays.append(array)
        return f"p{len(arrays) - 1}"

    for expression, inputs, dtype, length in jobs:
        n = "" if length == 1 else length
        body = [
            f"{NAMES[array.dtype]}{n} {name} = "
            + (f"vload{n}(i, {passed(array.copy())});" if n else f"{passed(array.copy())}[i];")
            for name, array in zip("xyz", inputs, strict=False)
        ]
        results.append(np.zeros(COUNT, dtype))
        value, target = expression.replace("#", str(n)), passed(results[-1])
        body.append(f"vstore{n}({value}, i, {target});" if n else f"{target}[i] = {value};")
        statements.append(f"if (i < {COUNT // length}) {{ {' '.join(body)} }}")
    source = [
        *(f"#pragma OPENCL EXTENSION {extension} : enable" for extension in enabled),
        f"kernel void test({', '.join(parameters)}) {{ size_t i = get_global_id(0);",
        *statements,
        "}",
    ]
    lab.run("\n".join(source), *arrays, size=[COUNT])
    return results


def integer_samples(dtype, seed):
    """The ends of the type and their neighbours, then numbers of every size."""
    random, limits = np.random.default_rng(seed), np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, COUNT, dtype, endpoint=True)
    values[::2] >>= random.integers(0, limits.bits, COUNT // 2, dtype)
    values[:18] = random.choice(np.array([limits.min, limits.max, 0, 1, limits.max - 1], dtype), 18)
    return values
