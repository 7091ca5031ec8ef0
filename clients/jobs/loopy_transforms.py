"""loopy generates a tiled matrix product, a stencil and a parallel sum."""

import loopy as lp
import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
a, b = np.random.default_rng(0).random((2, 70, 70))


def tiled(domain, instruction):
    kernel = lp.make_kernel(domain, instruction, lang_version=(2018, 2))
    kernel = lp.split_iname(kernel, "i", 16, outer_tag="g.1", inner_tag="l.1")
    return lp.split_iname(kernel, "j", 16, outer_tag="g.0", inner_tag="l.0")


def result_of(kernel, **arrays):
    _, [result] = kernel.executor(context)(queue, **arrays)
    return result


product = tiled("{[i, j, k]: 0 <= i, j, k < n}", "c[i, j] = sum(k, a[i, k] * b[k, j])")
product = lp.split_iname(product, "k", 16)
for name, sweep in {"a": "k_inner, i_inner", "b": "j_inner, k_inner"}.items():
    outer = "i_outer, j_outer, k_outer"
    product = lp.add_prefetch(product, name, sweep, fetch_outer_inames=outer, default_tag="l.auto")
assert_allclose(result_of(product, a=a, b=b), a @ b)

stencil = tiled("{[i, j]: 0 <= i, j < n}", "c[i, j] = a[i + 2, j + 1] - exp(a[i, j + 2])")
assert_allclose(result_of(stencil, a=a), a[2:, 1:-1] - np.exp(a[:-2, 2:]))

sums = lp.make_kernel(
    "{[i, j]: 0 <= i < n and 0 <= j < 70}", "c[i] = sum(j, a[i, j])", lang_version=(2018, 2)
)
assert_allclose(result_of(lp.tag_inames(sums, "i:g.0, j:l.0"), a=a), a.sum(axis=1))
print("3 generated kernels agree with NumPy")
