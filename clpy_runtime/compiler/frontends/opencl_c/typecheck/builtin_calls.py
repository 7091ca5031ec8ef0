"""Check calls to the built-in functions that have a table of signatures."""

import re
from collections.abc import Sequence

from clpy_runtime.compiler.contract import features
from clpy_runtime.compiler.frontends.opencl_c import hints, tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import conversions, overloading
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language import builtins
from clpy_runtime.compiler.language.builtins.overload import Overload
from clpy_runtime.compiler.language.ctype import FLOATS, Array, CType, Pointer, Record

# Choosing among a hundred overloads is slow, and programs make the same few calls again and again.
_chosen: dict[tuple[str, tuple[int, int], tuple[CType, ...]], Overload] = {}


def check(cx: Context, at: Token, name: str, args: list[Expression]) -> Expression:
    key = (name, cx.dialect.version, tuple([each.type for each in args]))
    overload = _chosen.get(key)
    if overload is None:
        overloads = builtins.overloads(name, cx.dialect.version)
        if not overloads:
            raise _undeclared(cx, at, name)
        if _is_integer_atomic_on_float(name, args):
            return _atomic_on_float(cx, at, overloads, args)
        overload = overloads[overloading.choose(at, [each.params for each in overloads], args)]
        if all(map(_depends_on_type_alone, args, overload.params)):
            _chosen[key] = overload
    return call_overload(cx, at, name, overload, args)


def _is_integer_atomic_on_float(name: str, args: list[Expression]) -> bool:
    if not (args and re.fullmatch("atom(ic)?_(add|sub|inc|dec|min|max|cmpxchg)", name)):
        return False
    pointer = args[0].type
    return isinstance(pointer, Pointer) and pointer.target.type in FLOATS


def _atomic_on_float(
    cx: Context, at: Token, overloads: Sequence[Overload], args: list[Expression]
) -> Expression:
    """A cast would make it build, and add the floats' bit patterns. So advise something else."""
    message = f"'{at.value}' works only on integers; {hints.for_float_atomic(at.value)}"
    try:
        position = overloading.choose(at, [each.params for each in overloads], args)
    except SourceError:
        raise SourceError(at, message) from None
    cx.log.warn(at, message)
    return call_overload(cx, at, at.value, overloads[position], args)


def _depends_on_type_alone(arg: Expression, param: CType) -> bool:
    """False for a null pointer constant, and for a program's own types, which must not be kept."""
    type = arg.type
    while target := getattr(type, "target", None):
        type = target.type
    return not (isinstance(type, Record | Array) or conversions.is_special_conversion(arg, param))


def call_overload(
    cx: Context, at: Token, name: str, overload: Overload, args: list[Expression]
) -> Expression:
    return tree.BuiltinCall(
        at, overload.result, name, overload, conversions.arguments(cx, args, overload.params)
    )


def _undeclared(cx: Context, at: Token, name: str) -> SourceError:
    if name in cx.skipped_names:
        return SourceError(at, "")
    major, minor, _ = max(features.LANGUAGE_VERSIONS)
    if builtins.overloads(name, (major, minor)):
        hint = f"; it needs a later version of the language, such as -cl-std=CL{major}.{minor}"
    else:
        hint = hints.translation(name) or suggestion(
            name, [*cx.visible_names(), *builtins.names(), "printf"]
        )
    return SourceError(at, f"call to undeclared function '{name}'{hint}")
