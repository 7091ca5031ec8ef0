"""What only the whole program shows."""

import numpy as np
import pytest

from clpy_runtime.compiler.contract.abi import BuildError
from tests.compiler.building import linked, run


def doubling(levels, leaf):
    calls = (
        f"void f{n}(global int *p) {{ f{n - 1}(p); f{n - 1}(p); }}" for n in range(1, levels + 1)
    )
    kernel = f"kernel void k(global int *p) {{ f{levels}(p); }}"
    return "\n".join([f"void f0(global int *p) {{ {leaf} }}", *calls, kernel])


def test_a_call_tree_that_is_too_big_to_inline_stays_calls():
    built = run(doubling(20, "++*p;"), (1,), None, [np.zeros(1, "i4")])
    assert built.outputs[0] == 1 << 20
    assert built.build.text.count("\n") < 20_000


@pytest.mark.parametrize(
    ("levels", "leaf", "complaint"),
    [(40, "++*p;", "add up to over"), (25, "barrier(1);", "calls with barriers are inlined")],
)
def test_an_absurd_call_tree_fails_when_it_is_built(levels, leaf, complaint):
    with pytest.raises(BuildError, match=complaint):
        linked(doubling(levels, leaf))


def test_local_variables_get_the_alignment_that_they_ask_for():
    source = """kernel void k(global ulong *out, global const int *zero) {
        local char small[3], wide[3] __attribute__((aligned(1024)));
        small[*zero] = 1;
        out[0] = (ulong)(wide + *zero);
    }"""
    address = run(source, (1,), None, [np.zeros(1, "u8"), np.zeros(1, "i4")]).outputs[0][0]
    assert address
    assert address % 1024 == 0
