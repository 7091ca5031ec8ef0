"""Long chains of `else if`, `?:` and `case` give the right arm, and become shallow IR."""

import numpy as np
import pytest

from clpy_runtime.compiler.ir.nodes import Construct
from tests.frontend.building import compiled, result_of
from tests.running import run

ARMS = range(40)
XS = np.random.default_rng(1).integers(-3, 125, 256).astype(np.int32)
ELSE_IFS = " else ".join(f"if (++tried && x < {3 * n}) y = {n};" for n in ARMS)
CONDITIONALS = "".join(f"++tried && x < {3 * n} ? {n} : " for n in ARMS)
FALLING = "".join(f"case {3 * n}: y += {n};" for n in ARMS)


def first_above(x):
    y = next((n for n in ARMS if x < 3 * n), -1)
    return 100 * y + (y + 1 or len(ARMS))


def switch(default_at):
    """The code, and the same in Python. Sections fall through, leave, or leave only sometimes."""
    ends = ["", "break;", "", "if (x & 1) break;", ""]
    labels = ["default" if n == default_at else f"case {3 * n} ... {3 * n + n % 2}" for n in ARMS]
    code = "".join(f"{labels[n]}: y = 2 * y + {n}; {ends[n % 5]}" for n in ARMS)

    def model(x):
        matching = (n for n in ARMS if n != default_at and 0 <= x - 3 * n <= n % 2)
        y = 0
        for n in ARMS[next(matching, default_at) :]:
            y = 2 * y + n
            if n % 5 == 1 or (n % 5 == 3 and x & 1):
                break
        return 100 * y

    return f"switch (x) {{ {code} }}", model


def from_its_case_on(x):
    return 100 * sum(ARMS[x // 3 :]) if x >= 0 and x % 3 == 0 else 0


CHAINS = {
    "no break": (f"switch (x) {{ {FALLING} }}", from_its_case_on),
    "else if": (f"{ELSE_IFS} else y = -1;", first_above),
    "else if with goto": (f"{ELSE_IFS} else goto none; goto end; none: y = -1; end:;", first_above),
    "?:": (f"y = {CONDITIONALS} -1;", first_above),
    **{f"default at {n}": switch(n) for n in (0, 7, 20, 39, 40)},
}


def kernel(code):
    return f"""kernel void k(global int *xs) {{
        int x = xs[get_global_id(0)], y = 0, tried = 0;
        {code}
        xs[get_global_id(0)] = 100 * y + tried;
    }}"""


def depth(op):
    inner = (each for region in op.regions for each in region if isinstance(each, Construct))
    return 1 + max(map(depth, inner), default=0)


@pytest.mark.parametrize("name", CHAINS)
def test_each_work_item_takes_its_own_arm(name):
    code, model = CHAINS[name]
    xs = XS.copy()
    run(kernel(code), (len(xs),), xs)
    assert list(xs) == [model(x) for x in XS]


@pytest.mark.parametrize("name", CHAINS)
def test_the_arms_stand_side_by_side(name):
    assert depth(compiled(kernel(CHAINS[name][0])).module().functions["k"].body) < 8


@pytest.mark.parametrize(("x", "expected"), [(0, 0), (30, 900), (99, 7)])
def test_a_long_conditional_is_still_a_constant_expression(x, expected):
    chain = "".join(f"{x} == {n} ? {n * n} : " for n in ARMS)
    assert result_of(f"constant int c = {chain} 7; @ c") == expected


def test_else_if_is_not_a_level_of_nesting():
    assert compiled(kernel("if (x) y++; else " * 2500 + ";")).log == ""
