"""What the front end tells the host, and the tools, about a program."""

from clpy_runtime.compiler.frontends import opencl_c
from tests.frontend.building import compiled, unit


def test_arguments():
    source = """
    typedef struct { char c; long l; } Pair;
    kernel void k(const global unsigned int *restrict a, local volatile float4 b[], short3 c,
                  constant struct Other *d, Pair e, write_only image2d_t f, sampler_t g) {}"""
    args = compiled(source).module().kernels["k"].args
    assert [each[:8] for each in args] == [
        ("a", "buffer", 0, 8, "uint*", "global", "", ("const", "restrict")),
        ("b", "local", 8, 8, "float4*", "local", "", ("volatile",)),
        ("c", "value", 16, 8, "short3", "private", "", ()),
        ("d", "buffer", 24, 8, "struct Other*", "constant", "", ("const",)),
        ("e", "value", 32, 16, "Pair", "private", "", ()),
        ("f", "image", 48, 56, "image2d_t", "global", "write_only", ()),
        ("g", "sampler", 104, 4, "sampler_t", "private", "", ()),
    ]
    assert (args[2].element, args[2].components) == ("short", 3)


def test_attributes_gather_from_every_declaration():
    source = """
    __attribute__((vec_type_hint(uint4))) kernel void k();
    kernel __attribute__((reqd_work_group_size(2 * 4, 1, 1))) void k() {}"""
    kernel = compiled(source).module().kernels["k"]
    assert kernel.attributes == "vec_type_hint(uint4) reqd_work_group_size(8,1,1)"
    assert kernel.required_group_size == (8, 1, 1)


def test_linkage():
    source = """
    static int a() { return 1; } inline int b() { return 2; } static int unused() { return 3; }
    int elsewhere(); int c() { return a() + b() + elsewhere(); }"""
    module = compiled(source).module()
    assert set(module.functions) == {"a", "b", "c"}
    assert module.internal == {"a", "b"}


def test_the_typed_tree_shows_what_was_implicit():
    assert opencl_c.typed_tree_text(unit("float f(char c) { return c + 1; }")).splitlines() == [
        "Function f(c: char): float",
        "  Compound",
        "    Return",
        "      Convert: float",
        "        Binary +: int",
        "          Convert: int",
        "            Load: char",
        "              Name c: char",
        "          Constant 1: int",
    ]


def test_a_unit_that_is_linked_alone_keeps_only_what_its_kernels_call():
    unit = compiled("void used() {} void unused() {} kernel void k() { used(); }")
    assert set(unit.module(alone=True).functions) == {"k", "used"}
    assert set(unit.module().functions) == {"k", "used", "unused"}
