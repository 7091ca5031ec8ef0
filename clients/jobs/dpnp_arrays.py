"""dpnp's arrays against NumPy's. Its kernels are SYCL C++, and reach us as SPIR-V."""

import sys

import dpnp
import numpy as np
from numpy.testing import assert_allclose

random = np.random.default_rng(0)
REAL = random.random((70, 300), np.float32)
DOUBLE = random.normal(size=20_000)
WHOLE = random.integers(-500, 500, 20_000, np.int32)
COMPLEX = (DOUBLE[:1000] + 1j * DOUBLE[-1000:]).astype(np.complex64)
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-11, "complex128": 1e-11}

# name: the input, and an operation that takes either library
OPERATIONS = {
    "add": (REAL, lambda xp, a: a + a),
    "broadcast": (REAL, lambda xp, a: a * a[0] - 2),
    "strided": (REAL, lambda xp, a: a[::2, ::-3].T / 3),
    "exp and sin": (DOUBLE, lambda xp, a: xp.exp(xp.sin(a))),
    "half": (REAL, lambda xp, a: xp.sqrt(a.astype(xp.float16))),
    "complex": (COMPLEX, lambda xp, a: xp.abs(a * xp.exp(a))),
    "remainder": (WHOLE, lambda xp, a: a % 7),
    "where": (DOUBLE, lambda xp, a: xp.where(a > 0, a, -a)),
    "arange": (WHOLE, lambda xp, a: xp.arange(a.size, dtype=a.dtype) + a),
    "sum": (WHOLE, lambda xp, a: a.sum()),
    "sum of floats": (REAL, lambda xp, a: a.sum()),
    "sum of columns": (REAL, lambda xp, a: a.sum(axis=0)),
    "max of rows": (REAL, lambda xp, a: a.max(axis=1)),
    "argmin": (DOUBLE, lambda xp, a: a.argmin()),
    "std": (DOUBLE, lambda xp, a: a.std()),
    "any": (WHOLE, lambda xp, a: (a == 17).any()),
    "cumsum": (WHOLE, lambda xp, a: a.cumsum()),
    "sort": (DOUBLE, lambda xp, a: xp.sort(a)),
    "sort of rows": (REAL, lambda xp, a: xp.sort(a, axis=1)),
    "radix sort": (WHOLE, lambda xp, a: xp.sort(a.astype(xp.int16))),
    "argsort": (WHOLE, lambda xp, a: xp.argsort(a, kind="stable")),
    "unique": (WHOLE, lambda xp, a: xp.unique(a)),
    "searchsorted": (DOUBLE, lambda xp, a: xp.searchsorted(xp.sort(a), a[:99])),
    "mask": (DOUBLE, lambda xp, a: a[a > 1]),
    "take": (WHOLE, lambda xp, a: a[xp.abs(a)]),
    "concatenate": (REAL, lambda xp, a: xp.concatenate([a, xp.roll(a, 3)], axis=1)),
    "histogram": (DOUBLE, lambda xp, a: xp.histogram(a, 20)[0]),
    "matmul of integers": (WHOLE, lambda xp, a: a.reshape(100, 200) @ a.reshape(200, 100)),
    "matmul": (REAL, lambda xp, a: a @ a.T),
    "dot": (DOUBLE, lambda xp, a: xp.dot(a, a)),
    "solve": (
        DOUBLE[:900].reshape(30, 30) + 50 * np.eye(30),
        lambda xp, a: xp.linalg.solve(a, a[0]),
    ),
    "fft": (DOUBLE, lambda xp, a: xp.fft.fft(a[:256])),
}

names = sys.argv[1:] or OPERATIONS
for name in names:
    print(name, flush=True)
    array, operation = OPERATIONS[name]
    result = operation(dpnp, dpnp.asarray(array, device="opencl"))
    assert result.sycl_device.sycl_platform.name == "clpy-runtime"
    expected = operation(np, array)
    tolerance = TOLERANCES.get(expected.dtype.name, 0)
    assert_allclose(result.asnumpy(), expected, rtol=tolerance, strict=True, err_msg=name)
print(f"{len(names)} operations agree with NumPy")
