"""A sum of floats that only a literal makes double is computed in float, if no bit changes."""

import numpy as np
import pytest

from clpy_runtime._toolchain.llvm import LEVELS
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.pipeline import KernelBuild
from tests.compiler.building import linked
from tests.running import noise, run

SUMS = {
    "x - 0.5 * y": True,
    "2.0 * y - x": True,
    "1.0 - y * 0.25": True,
    "x + 2.0 ** -100 * y": True,
    "x + 3.0 * y": False,
    "0.1 + 0.5 * y": False,
    "x + 2.0 ** -200 * y": False,
}


def source_for(expression):
    expression = expression.replace("2.0 ** ", "0x1p")
    return f"""kernel void k(global float *xs, global float *ys, global float *out) {{
        int i = get_global_id(0);
        float x = xs[i], y = ys[i];
        out[i] = {expression};
    }}"""


@pytest.mark.parametrize(("expression", "is_single"), SUMS.items())
def test_the_code_has_doubles_only_where_it_must(expression, is_single):
    program = linked(source_for(expression))
    build = KernelBuild(program.program, *program.kernels, Variant(), LEVELS["avx2"])
    assert ("fptrunc" not in build.text) == is_single


@pytest.mark.parametrize("expression", SUMS)
def test_the_bits_are_those_of_doubles(expression):
    count = 1 << 14
    bits = noise(1, count, 0, 1 << 32, np.uint32)
    bits[::4] &= 0x81FFFFFF  # These are subnormal, or nearly.
    near = bits + noise(2, count, 0, 60 << 23, np.uint32) - np.uint32(30 << 23)
    near[::8] = noise(3, count // 8, 0, 1 << 25, np.uint32)
    x, y, out = bits.view(np.float32), near.view(np.float32), np.zeros(count, np.float32)
    run(source_for(expression), (count,), x, y, out)
    with np.errstate(all="ignore"):
        expected = eval(expression, {"x": x.astype(float), "y": y.astype(float)}).astype(np.float32)
    is_number = ~np.isnan(expected)
    assert (np.isnan(out) != is_number).all()
    assert (out.view(np.uint32) == expected.view(np.uint32))[is_number].all()
