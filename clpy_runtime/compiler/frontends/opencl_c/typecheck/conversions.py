"""The rules for converting a value to another type, implicitly or by a cast."""

from collections.abc import Sequence

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.ir.nodes import Const, Space
from clpy_runtime.compiler.language import ctype, values
from clpy_runtime.compiler.language.ctype import (
    BOOL,
    INT,
    VOID,
    Array,
    Atomic,
    CType,
    Pointer,
    Qualified,
    Scalar,
    Vector,
)

_NUMBER = Scalar | Vector
_NULLABLE = (ctype.EVENT, ctype.NDRANGE, *ctype.HANDLES)
_FOLDER = values.FoldingBuilder()  # only ever given constants, so it never holds an operation


def is_integer(type: CType) -> bool:
    return isinstance(type, Scalar) and not type.is_float


def same_type(first: CType, second: CType) -> bool:
    if isinstance(first, Pointer) and isinstance(second, Pointer):
        one, other = first.target, second.target
        return one[1:4] == other[1:4] and same_type(one.type, other.type)
    if isinstance(first, Array) and isinstance(second, Array):
        lengths = {first.length, second.length} - {None}
        return len(lengths) < 2 and same_type(first.element, second.element)
    return first == second


def encloses(outer: Space, inner: Space) -> bool:
    return outer == inner or (outer == "generic" and inner != "constant")


def loses_qualifiers(source: Qualified, target: Qualified) -> bool:
    return (source.const and not target.const and target.space != "constant") or (
        source.volatile and not target.volatile
    )


def is_null(value: tree.Expression) -> bool:
    """Whether it is a null pointer constant: 0, or that as a `void *`."""
    type = value.type
    if is_integer(type) or (isinstance(type, Pointer) and type.target.type is VOID):
        parts = constant_value(value)
        return parts is not None and not parts[0].bits
    return False


def integer(at: Token, type: Scalar, number: int) -> tree.Constant:
    return tree.Constant(at, type, (Const(type.ir_type, number),))


def zero(at: Token, type: CType) -> tree.Constant:
    return tree.Constant(at, type, values.zeros(type))


def convert(value: tree.Expression, type: CType) -> tree.Expression:
    """A conversion that is known to be allowed."""
    if value.type is type or value.type == type:
        return value
    if type is ctype.NDRANGE:  # It is a struct to other compilers, so programs clear it with {0}.
        return zero(value.at, type)
    if isinstance(value, tree.Constant):
        if value.type.parts == type.parts and len(type.parts) == 1:  # Only the sign differs.
            return tree.Constant(value.at, type, value.parts)
        return tree.Constant(value.at, type, values.convert(_FOLDER, value.parts, value.type, type))
    if type is BOOL and isinstance(value, tree.Convert) and value.operand.type is BOOL:
        return value.operand
    return tree.Convert(value.at, type, value)


def promote(value: tree.Expression) -> tree.Expression:
    return convert(value, promoted(value.type))


def promoted(type: CType) -> CType:
    return INT if isinstance(type, Scalar) and type.bits < 32 and not type.is_float else type


def rank(type: Scalar) -> tuple[bool, int, bool]:
    """Of two operands, the one of lower rank is converted to the other's type."""
    return type.is_float, type.bits, not type.signed


def condition(value: tree.Expression) -> tree.Expression:
    if isinstance(value.type, Scalar | Pointer):
        return convert(value, BOOL)
    hint = "; use any() or all() on a vector" if isinstance(value.type, Vector) else ""
    raise SourceError(value.at, f"a condition must be a scalar, not '{value.type}'{hint}")


def implicit(cx: Context, value: tree.Expression, type: CType, action: str) -> tree.Expression:
    """Convert as an assignment does. `action` is for messages: "assigning", "passing"."""
    source = value.type
    if source is type:
        return value
    if isinstance(source, Scalar) and isinstance(type, _NUMBER):
        if isinstance(value, tree.Constant) and isinstance(type, Scalar):
            _warn_if_changed(cx, value, source, type)
        return convert(value, type)
    if same_type(source, type) or is_special_conversion(value, type):
        return convert(value, type)
    change = f"{action} '{source}' where '{type}' is expected"
    if isinstance(source, Pointer) and isinstance(type, Pointer):
        old, new = source.target, type.target
        if not encloses(new.space, old.space):
            raise SourceError(value.at, f"{change} changes the address space of the pointer")
        if VOID not in (old.type, new.type) and not same_type(old.type, new.type):
            cx.log.warn(value.at, f"incompatible pointer types: {change}")
        elif loses_qualifiers(old, new):
            cx.log.warn(value.at, f"{change} discards qualifiers")
        return convert(value, type)
    raise SourceError(value.at, f"incompatible types: {change}{_advice(source, type)}")


def is_special_conversion(value: tree.Expression, type: CType) -> bool:
    if isinstance(type, Pointer) or type in _NULLABLE:
        return is_null(value)
    if type is ctype.SAMPLER:
        return is_integer(value.type)
    return type is BOOL and isinstance(value.type, Pointer)


def _warn_if_changed(cx: Context, value: tree.Constant, source: Scalar, target: Scalar) -> None:
    part = value.parts[0]
    if isinstance(part, Const) and not (source.is_float or target.is_float or target is BOOL):
        number = part.signed if source.signed else part.bits
        if not -(1 << target.bits - 1) <= number < 1 << target.bits:
            cx.warn_if_reached(
                value.at, f"implicit conversion to '{target}' changes the value {number}"
            )


def _advice(source: CType, target: CType) -> str:
    if isinstance(source, Vector) and isinstance(target, Vector):
        if source.length == target.length:
            return f"; use convert_{target}() to convert between vector types"
        return "; the vectors have different lengths"
    if isinstance(source, Atomic) or isinstance(target, Atomic):
        return "; use the atomic functions on an atomic object"
    return ""


def explicit(at: Token, value: tree.Expression, type: CType) -> tree.Expression:
    source = value.type
    if isinstance(source, Scalar) and isinstance(type, _NUMBER):
        return convert(value, type)
    if isinstance(source, Pointer) and isinstance(type, Pointer):
        old, new = source.target.space, type.target.space
        if not (encloses(new, old) or encloses(old, new) or is_null(value)):
            message = f"casting '{source}' to '{type}' changes the address space of the pointer"
            raise SourceError(at, message)
    elif not (
        type is VOID
        or same_type(source, type)
        or (is_integer(source) and isinstance(type, Pointer))
        or (isinstance(source, Pointer) and is_integer(type))
        or is_special_conversion(value, type)
    ):
        raise SourceError(at, f"cannot cast '{source}' to '{type}'{_advice(source, type)}")
    return convert(value, type)


def arguments(cx: Context, args: list[Expression], params: Sequence[CType]) -> list[Expression]:
    return [implicit(cx, arg, param, "passing") for arg, param in zip(args, params, strict=True)]
