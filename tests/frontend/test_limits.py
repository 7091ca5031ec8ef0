"""Absurd programs are refused, and large ones build."""

import re

import pytest

from clpy_runtime.compiler.language import limits
from tests.frontend.building import compiled, failure, in_kernel, result_of

MANY = 100_000


def doubling(first, step):
    return first + "".join(step.format(n + 1, n) for n in range(40))


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(in_kernel("(" * MANY + "1" + ")" * MANY + ";"), id="parentheses"),
        pytest.param(in_kernel("{" * MANY + "}" * MANY), id="braces"),
        pytest.param(in_kernel("int x = " + "{" * MANY), id="initialisers"),
        pytest.param(in_kernel("!" * MANY + "1;"), id="prefix operators"),
        pytest.param(in_kernel("sizeof " + "++" * MANY + "one;"), id="increments"),
        pytest.param(in_kernel("int2 v; v" + ".xy" * MANY + ";"), id="postfix operators"),
        pytest.param(in_kernel("1" + "+1" * MANY + ";"), id="terms"),
        pytest.param("int " + "(" * MANY + "x;", id="declarators"),
        pytest.param("int " + "*" * MANY + "x;", id="pointers"),
        pytest.param(in_kernel("(int " + "*" * MANY + ")0;"), id="pointers in a cast"),
        pytest.param(
            "constant int a[9999][9999] = {[0 ... 9998] = {[0 ... 9998] = 1}};", id="ranges"
        ),
        pytest.param("struct {" * MANY, id="structs"),
        pytest.param("#if " + "(" * MANY + "\n#endif", id="#if"),
        pytest.param("#define f(x) x\n" + "f(" * MANY + ")" * MANY, id="macro arguments"),
        pytest.param(doubling("#define A0 x\n", "#define A{0} A{1} A{1}\n") + "A40", id="macros"),
        pytest.param(
            "#define C(x) x##x\n#define D(x) C(x)\n" + "D(" * 40 + "x" + ")" * 40, id="pasting"
        ),
        pytest.param(
            doubling("typedef int T0;", "typedef struct {{ T{1} a, b; }} T{0};"), id="types"
        ),
    ],
)
def test_absurd_programs_meet_a_limit(source, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_TOKENS", 500_000)  # The real one takes seconds to reach.
    assert re.search("limit|nested too deeply", failure(source))


@pytest.mark.parametrize(
    "nest", ["sizeof(char[{}]){{0}}", "({} ?: 2)", "sizeof(char *__attribute__((aligned({})))) / 8"]
)
def test_nothing_is_read_twice_at_every_level(nest):
    code = "1"
    for _ in range(60):
        code = nest.format(code)
    assert result_of(code) == 1


def test_one_use_of_a_macro_may_handle_millions_of_tokens():
    macros = "#define EIGHT(x) x x x x x x x x\n#define DROP(x)\n#define EXPAND(x) DROP(x) 5\n"
    assert result_of(f"{macros}@ EXPAND({'EIGHT(' * 6}a b c{')' * 6})") == 5


def test_a_header_that_includes_itself():
    assert "include itself" in failure('#include "a.h"', headers={"a.h": b'#include "a.h"\n' * 2})


def test_a_sum_of_5000_terms():
    assert result_of(" + ".join(["one"] * 5000)) == 5000


def test_a_chain_of_600_else_ifs():
    chain = " else ".join(f"if (x == {n}) y = {2 * n};" for n in range(600))
    assert result_of(f"int x = 590 * one, y = 0; {chain} y") == 1180


def test_a_switch_of_600_cases():
    cases = "".join(f"case {n}: y += {n}; {'break;' * (n % 2)}" for n in range(600))
    assert result_of(f"int y = 0; switch (590 * one) {{ {cases} }} y") == 1181


def test_a_program_of_40000_lines():
    function = "static int f{0}(int x)\n{{\n" + "    x += {0};\n\n" * 8 + "    return x;\n}}\n"
    source = "".join(function.format(n) for n in range(2000)) + in_kernel("*out = f1999(one);")
    assert source.count("\n") > 40_000
    assert list(compiled(source).module().functions) == ["k", "f1999"]
