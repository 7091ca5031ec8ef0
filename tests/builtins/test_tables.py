"""The tables themselves, with no kernel run."""

import pytest

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import Function, walk
from clpy_runtime.compiler.ir.verifier import verify
from clpy_runtime.compiler.language import builtins, ctype, library
from clpy_runtime.compiler.language.ctype import FLOAT, INT, LONG, Pointer, Qualified, Vector
from clpy_runtime.compiler.ready_library import library_function

NEWEST = (3, 0)


def lowered(overload):
    types = [part for param in overload.params for part in param.parts]
    function = Function("f", types, overload.result.parts)
    values = iter(function.params)
    args = [[next(values) for _ in param.parts] for param in overload.params]
    b = Builder()
    with b.inside(function.body):
        b.break_(function.body, overload.lower(b, args))
    return function


def calls(function):
    return [op for op in walk([function.body]) if op.opcode == "call"]


@pytest.fixture(scope="module")
def narrow_overloads():
    """Longer vectors only repeat what the shorter ones do."""
    return [
        lowered(overload)
        for name in sorted(builtins.names())
        for overload in builtins.overloads(name, NEWEST)
        if all(len(each.parts) <= 4 for each in (overload.result, *overload.params))
    ]


def test_every_overload_becomes_well_typed_ir(narrow_overloads):
    assert len(narrow_overloads) > 5000
    for function in narrow_overloads:
        verify(function)


def test_the_library_has_whatever_is_called_with_the_types_of_the_call(narrow_overloads):
    pending = [call for function in narrow_overloads for call in calls(function)]
    seen = set()
    while pending:
        call = pending.pop()
        callee = library_function(call.attr)
        assert callee is not None, call.attr
        assert [each.type for each in (*callee.params, *callee.body.results)] == [
            each.type for each in (*call.args, *call.results)
        ], call.attr
        if call.attr not in seen:
            seen.add(call.attr)
            pending += calls(callee)


def test_a_library_unit_holds_only_what_its_function_mentions():
    source = library.source("__clpy_texel_address")
    assert "image_descriptor" in source
    assert "int texel_size(any_image image)\n;" in source
    assert "channel_size" not in source


@pytest.mark.parametrize("name", ["__clpy_no_such_function", "image_read", "__clpy_any_image"])
def test_only_prefixed_functions_are_in_the_library(name):
    assert library_function(name) is None


@pytest.mark.parametrize("name", ["ctz", "atomic_load", "work_group_barrier"])
def test_later_built_ins_leave_their_names_free_in_older_versions(name):
    assert not builtins.overloads(name, (1, 2))
    assert builtins.overloads(name, NEWEST)


def test_no_built_in_writes_to_constant_memory():
    spaces = {each.params[2].target.space for each in builtins.overloads("vstore4", (1, 2))}
    assert spaces == {"global", "local", "private"}


@pytest.mark.parametrize(
    ("format", "types", "warning"),
    [
        (b"%d %5.2f%% %s", [INT, FLOAT, Pointer(Qualified(ctype.CHAR, "constant"))], None),
        (b"%v4hlf %lu", [Vector(FLOAT, 4), ctype.SIZE_T], None),
        (b"%d", [], "has no argument"),
        (b"", [INT], "more arguments"),
        (b"%d", [FLOAT], "needs an integer"),
        (b"%d", [LONG], "at most 32 bits"),
        (b"%s", [INT], "needs a pointer"),
        (b"%v2hlf", [Vector(FLOAT, 4)], "a vector of 2"),
        (b"%v4hf", [Vector(FLOAT, 4)], "components of 16 bits"),
        (b"%v4f", [Vector(FLOAT, 4)], "needs a size"),
        (b"%n", [], "not a conversion"),
    ],
)
def test_printf_warnings(format, types, warning):
    warnings = builtins.check_printf(format, types)
    assert [warning in each for each in warnings] == ([True] if warning else [])
