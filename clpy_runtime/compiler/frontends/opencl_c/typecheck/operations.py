"""The typing rules of operators, on operands that have already been checked."""

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.operators import COMPARISONS
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import conversions, types
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.frontends.opencl_c.typecheck.conversions import (
    convert,
    is_integer,
    promote,
    rank,
)
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import (
    BOOL,
    HANDLES,
    INT,
    LONG,
    VOID,
    CType,
    Pointer,
    Scalar,
    Vector,
    element_of,
)

_INTEGER_ONLY = frozenset({"%", "&", "|", "^", "<<", ">>"})
_PLAIN_ON_INTEGERS = frozenset({"+", "-", "*", "&", "|", "^", "<<", ">>"})
_PROMOTED: dict[CType, tuple[bool, int, bool]] = {
    each: rank(each) for each in (INT, ctype.UINT, LONG, ctype.ULONG)
}


def unary(at: Token, operator: str, operand: Expression) -> Expression:
    type = operand.type
    if operator == "!" and isinstance(type, Vector):
        return _compare(at, "==", operand, conversions.zero(at, type))
    if operator == "!" and isinstance(type, Scalar | Pointer):
        true = conversions.integer(at, BOOL, 1)
        return tree.Convert(at, INT, tree.Binary(at, BOOL, "^", convert(operand, BOOL), true))
    if not isinstance(type, Scalar | Vector) or (operator == "~" and element_of(type).is_float):
        raise SourceError(at, f"invalid operand '{type}' to unary '{operator}'")
    operand = promote(operand)
    if operator == "~":
        ones = convert(conversions.integer(at, INT, -1), operand.type)
        return tree.Binary(at, operand.type, "^", operand, ones)
    return operand if operator == "+" else tree.Negate(at, operand.type, operand)


def binary(
    cx: Context, at: Token, operator: str, left: Expression, right: Expression
) -> Expression:
    first, second = left.type, right.type
    if (
        isinstance(first, Scalar)
        and isinstance(second, Scalar)
        and operator in _PLAIN_ON_INTEGERS
        and first in _PROMOTED
        and second in _PROMOTED
    ):
        # This is most of any program, and none of the rules below adds to it.
        is_shift = operator in ("<<", ">>")
        common = first if is_shift or _PROMOTED[first] >= _PROMOTED[second] else second
        return tree.Binary(at, common, operator, convert(left, common), convert(right, common))
    if operator in ("&&", "||") and not (isinstance(first, Vector) or isinstance(second, Vector)):
        return _short_circuit(at, operator, left, right)
    if not (isinstance(first, Scalar | Vector) and isinstance(second, Scalar | Vector)):
        return _on_pointers(cx, at, operator, left, right)
    if operator in _INTEGER_ONLY and (element_of(first).is_float or element_of(second).is_float):
        advice = "use fmod()" if operator == "%" else "it needs integers"
        raise _invalid(at, operator, left, right, f"; {advice}")
    if operator in ("<<", ">>"):
        if isinstance(second, Vector) and len(first.parts) != second.length:
            raise _invalid(at, operator, left, right, "; their lengths differ")
        left = promote(left)
        return tree.Binary(at, left.type, operator, left, convert(promote(right), left.type))
    type = common_type(at, first, second)
    left, right = _widen(left, type), _widen(right, type)
    if operator in COMPARISONS:
        return _compare(at, operator, left, right)
    if operator in ("&&", "||"):
        left, right = (_compare(at, "!=", x, conversions.zero(at, type)) for x in (left, right))
        return tree.Binary(at, left.type, operator[0], left, right)
    is_float = element_of(type).is_float
    if operator in "/%" and isinstance(right, tree.Constant) and conversions.is_null(right):
        cx.warn_if_reached(at, "division by zero gives an unspecified value")
    return tree.Binary(
        at, type, operator, left, right, is_float and cx.contract and operator in "+-"
    )


def common_type(at: Token, first: Scalar | Vector, second: Scalar | Vector) -> Scalar | Vector:
    """The usual arithmetic conversions. A scalar may widen to a vector, but never narrow to it."""
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        higher = first if first is second or rank(first) > rank(second) else second
        return higher if higher.is_float or higher.bits >= 32 else INT
    if first == second:
        return first
    vector, other = (first, second) if isinstance(first, Vector) else (second, first)
    if isinstance(other, Vector):
        message = f"'{first}' and '{second}' are different vector types, which never convert"
        raise SourceError(at, f"{message} implicitly; use a convert_ function or a swizzle")
    element = element_of(vector)
    if rank(other) > rank(element):
        message = f"the scalar operand '{other}' has greater rank than the elements of '{vector}'"
        raise SourceError(at, f"{message}; cast it to '{element}'")
    return vector


def _widen(value: Expression, type: CType) -> Expression:
    return convert(promote(value) if value.type is BOOL else value, type)


def _compare(at: Token, operator: str, left: Expression, right: Expression) -> Expression:
    type = left.type
    if isinstance(type, Vector):
        mask = Vector(ctype.integer(type.element.bits, signed=True), type.length)
        return tree.Compare(at, mask, operator, left, right)
    return tree.Convert(at, INT, tree.Compare(at, BOOL, operator, left, right))


def _short_circuit(at: Token, operator: str, left: Expression, right: Expression) -> Expression:
    left, right = conversions.condition(left), conversions.condition(right)
    decided = conversions.integer(at, BOOL, operator == "||")
    arms = (right, decided) if operator == "&&" else (decided, right)
    return tree.Convert(at, INT, tree.Conditional(at, BOOL, left, *arms))


def _on_pointers(
    cx: Context, at: Token, operator: str, left: Expression, right: Expression
) -> Expression:
    first, second = left.type, right.type
    if operator in ("+", "-") and isinstance(first, Pointer) and is_integer(second):
        index = convert(right, LONG)
        return offset(at, left, index if operator == "+" else tree.Negate(at, LONG, index))
    if operator == "+" and is_integer(first) and isinstance(second, Pointer):
        return offset(at, right, left)
    if operator == "-" and isinstance(first, Pointer) and isinstance(second, Pointer):
        _common_pointer(cx, at, left, right)
        if not conversions.same_type(first.target.type, second.target.type):
            raise _invalid(at, operator, left, right, "; they point to different types")
        distance = tree.Binary(at, LONG, "-", convert(left, LONG), convert(right, LONG))
        stride = conversions.integer(at, LONG, _stride(at, first) or 1)
        return tree.Binary(at, LONG, "/", distance, stride)
    if operator in ("==", "!="):
        for handle, other in ((first, right), (second, left)):
            if handle in HANDLES and (other.type is handle or conversions.is_null(other)):
                return _compare(at, operator, convert(left, handle), convert(right, handle))
    if operator in COMPARISONS and (type := _common_pointer(cx, at, left, right)):
        return _compare(at, operator, convert(left, type), convert(right, type))
    raise _invalid(at, operator, left, right)


def offset(at: Token, pointer: Expression, index: Expression) -> Expression:
    assert isinstance(pointer.type, Pointer)
    return tree.Offset(at, pointer.type, pointer, convert(index, LONG), _stride(at, pointer.type))


def _stride(at: Token, pointer: Pointer) -> int:
    target = pointer.target.type
    if target is VOID:
        return 1
    types.require_complete(target, at, "the target of pointer arithmetic")
    return target.size


def _common_pointer(cx: Context, at: Token, left: Expression, right: Expression) -> Pointer | None:
    for pointer, other in ((left, right), (right, left)):
        if isinstance(pointer.type, Pointer) and conversions.is_null(other):
            return pointer.type
        if isinstance(pointer.type, Pointer) and is_integer(other.type):
            cx.log.warn(at, f"'{pointer.type}' is mixed with the integer type '{other.type}'")
            return pointer.type
    if not (isinstance(left.type, Pointer) and isinstance(right.type, Pointer)):
        return None
    first, second = left.type.target, right.type.target
    if not conversions.encloses(first.space, second.space):
        first, second = second, first
    if not conversions.encloses(first.space, second.space):
        message = f"'{left.type}' and '{right.type}' point to different address spaces"
        raise SourceError(at, message)
    same = conversions.same_type(first.type, second.type)
    if not same and VOID not in (first.type, second.type):
        cx.log.warn(at, f"'{left.type}' and '{right.type}' are distinct pointer types")
    const, volatile = first.const or second.const, first.volatile or second.volatile
    return Pointer(
        first._replace(type=first.type if same else VOID, const=const, volatile=volatile)
    )


def conditional(
    cx: Context, at: Token, condition: Expression, left: Expression, right: Expression
) -> Expression:
    first, second = left.type, right.type
    if isinstance(condition.type, Vector):
        return _select(at, condition, condition.type, left, right)
    if isinstance(condition.type, Scalar) and condition.type.is_float:
        raise SourceError(
            at, f"the condition of '?:' cannot be a '{condition.type}'; compare it with 0"
        )
    type: CType | None
    if isinstance(first, Scalar | Vector) and isinstance(second, Scalar | Vector):
        type = common_type(at, first, second)
    elif VOID in (first, second):
        type = VOID
    else:
        type = first if first == second else _common_pointer(cx, at, left, right)
    if type is None:
        raise SourceError(at, f"the arms of '?:' have incompatible types '{first}' and '{second}'")
    condition = conversions.condition(condition)
    return tree.Conditional(at, type, condition, _widen(left, type), _widen(right, type))


def _select(
    at: Token, condition: Expression, mask: Vector, left: Expression, right: Expression
) -> Expression:
    first, second = left.type, right.type
    if not (isinstance(first, Scalar | Vector) and isinstance(second, Scalar | Vector)):
        raise SourceError(at, "with a vector condition, the arms of '?:' must be numbers")
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        type: Scalar | Vector = Vector(max(first, second, ctype.CHAR, key=rank), mask.length)
    else:
        type = common_type(at, first, second)
    if mask.element.is_float or (len(type.parts), type.size) != (mask.length, mask.size):
        message = f"the condition '{mask}' cannot select from '{type}'"
        raise SourceError(at, f"{message}: it needs integers of the same number and size")
    return tree.Select(at, type, condition, _widen(left, type), _widen(right, type))


def _invalid(
    at: Token, operator: str, left: Expression, right: Expression, advice: str = ""
) -> SourceError:
    return SourceError(
        at, f"invalid operands '{left.type}' and '{right.type}' to '{operator}'{advice}"
    )


def vector_of(at: Token, type: Vector, operands: list[Expression]) -> Expression:
    for each in operands:
        kind = each.type
        if not (
            isinstance(kind, Scalar) or (isinstance(kind, Vector) and kind.element is type.element)
        ):
            raise SourceError(each.at, f"a '{type}' cannot be made from a '{kind}'")
    count = sum(len(each.type.parts) for each in operands)
    if count != type.length:
        amount = "many" if count > type.length else "few"
        raise SourceError(
            at, f"too {amount} elements for '{type}': it needs {type.length}, not {count}"
        )
    converted = [
        each if isinstance(each.type, Vector) else conversions.convert(each, type.element)
        for each in operands
    ]
    return tree.Concatenate(at, type, converted)
