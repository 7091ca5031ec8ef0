"""What -cl-fast-relaxed-math changes, and that results stay within what it allows."""

import platform

import numpy as np
import pyopencl as cl
import pytest

from tests.running import Runtime, run
from tests.watching import watching

RELAXED = "-cl-fast-relaxed-math"
SOURCE = """kernel void k(global float *out, global float *xs, float y) {{
    float x = xs[get_global_id(0)];
    out[get_global_id(0)] = {};
}}"""
X = np.random.RandomState(1).uniform(-3, 3, 256).astype(np.float32)
Y = np.float32(1.7)
CASES = {
    "x / y + 2 / y": (X + 2) / Y,
    "(x < 1 ? 1.0f : 0.0f) * (x - y)": np.where(X < 1, X - Y, 0),
    "x * (x < 1 ? 0.0f : 1.0f) + y": np.where(X < 1, Y, X + Y),
    "0.0f + x * 0.0f + y * 1.0f": np.full_like(X, Y),
    "sin(x) * cos(x) + tan(x / 4)": np.sin(X) * np.cos(X) + np.tan(X / 4),
}


def opcodes(expression, options):
    with watching() as builds:
        run(SOURCE.format(expression), X.shape, np.zeros_like(X), X, Y, options=options)
    return [op.opcode for op in builds[0].stages["inline"]]


@pytest.mark.parametrize("expression", CASES)
def test_results_are_close_and_the_same_at_every_width(expression):
    one, wide = np.zeros_like(X), np.zeros_like(X)
    run(SOURCE.format(expression), X.shape, one, X, Y, options=RELAXED, width=1, tier="quick")
    run(SOURCE.format(expression), X.shape, wide, X, Y, options=RELAXED, width=16)
    np.testing.assert_allclose(wide, CASES[expression], atol=1e-6)
    assert (one == wide).all()


@pytest.mark.parametrize(
    ("expression", "opcode", "strict", "relaxed"),
    [("x / y + 2 / y", "fdiv", 2, 1), ("(x < 1 ? 1.0f : 0.0f) * x", "fmul", 1, 0)],
)
def test_only_both_permissions_together_change_the_code(expression, opcode, strict, relaxed):
    assert opcodes(expression, RELAXED).count(opcode) == relaxed
    for options in ("", "-cl-finite-math-only", "-cl-unsafe-math-optimizations"):
        assert opcodes(expression, options).count(opcode) == strict


HALVE = "kernel void k(global float *x) { x[get_global_id(0)] *= 0.5f; }"
SMALLEST = np.finfo(np.float32).smallest_normal


def halved(options):
    x = np.full(1 << 16, SMALLEST)
    run(HALVE, x.shape, x, options=options)
    return x


@pytest.mark.skipif(platform.machine() == "aarch64", reason="its denormals are fast, so they stay")
@pytest.mark.parametrize("options", ["-cl-denorms-are-zero", RELAXED])
def test_denormals_are_flushed_in_that_kernel_alone(options):
    assert not halved(options).any()
    assert (halved("") == SMALLEST / 2).all()
    assert SMALLEST / 2 > 0


def test_a_crash_leaves_no_thread_flushing():
    wild = "kernel void k(ulong at) { *(global float *)at *= 0.5f; }"
    with pytest.raises(cl.Error):
        Runtime().run(wild, (1 << 16,), np.uint64(64), options=RELAXED)
    assert (halved("") == SMALLEST / 2).all()
