"""What looks like a call but has rules of its own: `as_type`, `printf` and `__builtin_*`."""

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import (
    constant_text,
)
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    builtin_calls,
    clang_builtins,
    conversions,
    dispatch,
    enqueue,
    pipes,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language import builtins, ctype
from clpy_runtime.compiler.language.ctype import (
    INT,
    Pointer,
    Scalar,
    Vector,
)

_PREFIX = "__builtin_"
_OPEN_ENDED = ("__builtin_assume_aligned", "__builtin_prefetch", "__builtin_shufflevector")


def exists(name: str) -> bool:
    return _has_handler(name) or (name.startswith("__") and name in builtins.names())


def _has_handler(name: str) -> bool:
    return name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in clang_builtins.HANDLERS


def check(cx: Context, at: Token, operands: list[Node]) -> Expression | None:
    """None if `at` doesn't name one of these."""
    name = at.value
    if name in ("printf", "__builtin_printf"):
        return _printf(cx, at, operands)
    if name in ("to_global", "to_local", "to_private"):
        return _to_space(cx, at, operands)
    if pipes.is_function(name) or enqueue.is_function(name):
        if cx.dialect.version < (2, 0):
            raise SourceError(at, f"'{name}' needs -cl-std=CL2.0 or later")
        family = pipes.check if pipes.is_function(name) else enqueue.check
        return family(cx, at, [dispatch.value(cx, each) for each in operands])
    if name.startswith("as_"):
        type = ctype.SCALARS.get(name[3:]) or cx.dialect.types.get(name[3:])
        if isinstance(type, Scalar | Vector):
            _require_count(at, operands, 1)
            return clang_builtins.reinterpret(at, dispatch.value(cx, operands[0]), type)
    if _has_handler(name):
        count, handler = clang_builtins.HANDLERS[name.removeprefix(_PREFIX)]
        _require_count(at, operands[:count] if name in _OPEN_ENDED else operands, count)
        return handler(cx, at, operands)
    return None


def _require_count(at: Token, operands: list[Node], count: int) -> None:
    if len(operands) != count:
        raise SourceError(at, f"'{at.value}' takes {count} argument(s), not {len(operands)}")


def _printf(cx: Context, at: Token, operands: list[Node]) -> Expression:
    values = [dispatch.value(cx, each) for each in operands]
    format = constant_text(values[0]) if values else None
    if format is None:
        raise SourceError(at, "the format of printf must be a string that is known at compile time")
    args = [conversions.promote(each) for each in values[1:]]
    for each in args:
        if not isinstance(each.type, Scalar | Vector | Pointer):
            raise SourceError(each.at, f"printf cannot print a '{each.type}'")
    for warning in builtins.check_printf(format, [each.type for each in args]):
        cx.log.warn(at, warning)
    return tree.Printf(at, INT, format, args)


def _to_space(cx: Context, at: Token, operands: list[Node]) -> Expression:
    """The built-in works on `void *`, but its result points to what its argument points to."""
    args = [dispatch.value(cx, each) for each in operands]
    call = builtin_calls.check(cx, at, at.value, args)
    given, result = args[0].type, call.type
    if isinstance(given, Pointer) and isinstance(result, Pointer):
        return conversions.convert(call, Pointer(given.target._replace(space=result.target.space)))
    return call
