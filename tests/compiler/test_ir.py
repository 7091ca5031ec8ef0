"""The IR's own tools: constant evaluation, the verifier and the printer."""

import itertools

import numpy as np
import pytest

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F32, I1, I32, Function, const
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.ir.verifier import InvalidIRError, verify
from clpy_runtime.compiler.passes.scalar.promote import promote
from tests.compiler.building import run

CASES = {
    "int": (
        ["0", "1", "-1", "7", "-9", "33", "INT_MAX", "INT_MIN"],
        "a ^ b, (uint)a * b, a << b, a >> b, (uint)a >> b, a < b, (uint)a <= b, min(a, b), abs(a),"
        "b > 0 ? a / b : 0, b > 0 ? a % b : 0, b ? (uint)a / b : 0, (char)a, as_int((float)a),"
        "as_int((float)((long)a << 31 | 1))",
    ),
    "float": (
        ["0.0f", "-0.0f", "1.5f", "-2.5f", "0.1f", "1e-40f", "3e38f", "INFINITY"],
        "a < b, a != b, as_int(-a), as_int(rint(a)), as_int(floor(a)), as_int(sqrt(fabs(a))),"
        "isnan(a / b) ? 0 : as_int(a / b), isnan(a * b) ? 0 : as_int(a * b), as_int(a + b),"
        "as_short((half)a), as_short((half)((double)a * 1.00048828125001))",
    ),
}


@pytest.mark.parametrize("type", CASES)
def test_constants_fold_to_what_the_machine_computes(type):
    values, expressions = CASES[type]
    pairs = list(itertools.product(range(len(values)), repeat=2))
    calls = (f"f(out + {32 * n}, {values[i]}, {values[j]});" for n, (i, j) in enumerate(pairs))
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((always_inline)) void f(global int *out, {type} a, {type} b) {{
        int results[16] = {{{expressions}}};
        vstore16(vload16(0, results), 0, out);
    }}
    constant {type} values[] = {{{", ".join(values)}}};
    kernel void k(global int *out) {{
        int n = get_global_id(0);
        f(out + 32 * n + 16, values[n / {len(values)}], values[n % {len(values)}]);
        if (n == 0) {{ {"".join(calls)} }}
    }}"""
    (out,) = run(source, (len(pairs),), None, [np.zeros((len(pairs), 2, 16), "i4")]).outputs
    assert out.any()
    np.testing.assert_array_equal(out[:, 0], out[:, 1])


def magnitude():
    function, b = Function("magnitude", [I32], [I32]), Builder()
    (x,) = function.params
    with b.inside(function.body):
        with b.when(b.op("slt", x, 0)):
            b.break_(function.body, [b.op("sub", 0, x)])
        b.break_(function.body, [x])
    return function


def test_a_cheap_early_return_becomes_a_select():
    assert format_function(promote(magnitude())).splitlines() == [
        "function magnitude(%0:i32) -> i32",
        "  %1:i1 = slt %0, 0",
        "  %2:i32 = sub 0, %0",
        "  %3:i32 = select %1, %2, %0",
        "  break function %3",
    ]


@pytest.mark.parametrize(
    ("replacement", "complaint"),
    [
        (lambda body: [const(F32, 1)], "wrong types"),
        (lambda body: [const(I1, 1), const(I1, 1)], "wrong types"),
        (lambda body: body[1].regions[0][0].results, "wrong scope"),
    ],
)
def test_the_verifier_names_what_is_wrong(replacement, complaint):
    function = magnitude()
    verify(function)
    body = function.body.regions[0]
    body[-1].args = replacement(body)
    with pytest.raises(InvalidIRError, match=complaint):
        verify(function)
