"""Places, which C calls lvalues: how to reach their parts, and what may be done with them."""

import re

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression, Place
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    conversions,
    operations,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.ir.nodes import Slot
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import (
    CHAR,
    LONG,
    VOID,
    Array,
    Atomic,
    CType,
    Member,
    Pointer,
    Qualified,
    Record,
    Vector,
)

_HALVES = ("lo", "hi", "even", "odd")


def read(operand: Expression) -> Expression:
    """The value of an expression. That of an array is the address of its first element."""
    if not isinstance(operand, Place):
        return operand
    type = operand.type
    if isinstance(type, Array):
        return _pointer_to(operand.at, operand, _part(operand, type.element))
    if type is VOID and isinstance(operand, tree.Dereference):
        return tree.Convert(operand.at, VOID, operand.pointer)
    if isinstance(type, Record) and type.members is None:
        types.require_complete(type, operand.at, "the object")
    elif isinstance(type, Atomic):
        raise SourceError(operand.at, f"an '{type}' can only be read with atomic_load()")
    return tree.Load(operand.at, type, operand)


def address_of(at: Token, operand: Expression) -> Expression:
    if not isinstance(operand, Place) or isinstance(tree.root(operand), tree.Temporary):
        raise SourceError(at, f"cannot take the address of a temporary '{operand.type}'")
    if isinstance(operand, tree.Components | tree.Element) and isinstance(
        operand.base.type, Vector
    ):
        raise SourceError(at, "cannot take the address of a vector's component")
    if types.is_only_passed(operand.type) or isinstance(operand.type, types.Closure):
        raise SourceError(at, f"cannot take the address of a '{operand.type}'")
    return _pointer_to(at, operand, operand.qualified)


def _pointer_to(at: Token, place: Place, target: Qualified) -> Expression:
    if variable := _variable(place):
        variable.escapes = True
    return tree.AddressOf(at, Pointer(target), place)


def _variable(place: Place) -> tree.Variable | None:
    whole = tree.root(place)
    if isinstance(whole, tree.CompoundLiteral):
        return whole.declaration.variable
    return whole.variable if isinstance(whole, tree.Name) else None


def modifiable(at: Token, operand: Expression) -> Place:
    if not isinstance(operand, Place) or isinstance(tree.root(operand), tree.Temporary):
        raise SourceError(at, "the expression is not assignable")
    type, qualified, variable = operand.type, operand.qualified, _variable(operand)
    if qualified.space == "constant":
        raise SourceError(at, "cannot assign to an object in the __constant address space")
    if qualified.const or _has_const_member(type):
        notes = [(variable.at, f"'{variable.name}' is declared here")] if variable else []
        raise SourceError(at, f"cannot assign to a read-only object of type '{qualified}'", notes)
    if isinstance(type, Atomic):
        raise SourceError(at, f"an '{type}' can only be changed with the atomic functions")
    if isinstance(type, Array) or types.is_only_passed(type):
        raise SourceError(at, f"an object of type '{type}' is not assignable")
    if isinstance(operand, tree.Components) and len(set(operand.indices)) < len(operand.indices):
        raise SourceError(at, "cannot assign to a swizzle that has duplicate components")
    types.require_complete(type, at, "the assigned object")
    if variable:
        variable.modified = True
    return operand


def _has_const_member(type: CType) -> bool:
    return isinstance(type, Record) and any(each.type.const for each in type.members or ())


def dereference(at: Token, pointer: Expression) -> Place:
    if not isinstance(pointer.type, Pointer):
        raise SourceError(at, f"indirection needs a pointer, and '{pointer.type}' is not one")
    return tree.Dereference(at, pointer.type.target.type, pointer.type.target, pointer)


def _in_memory(operand: Expression) -> Place:
    if isinstance(operand, Place) and not isinstance(operand, tree.Components):
        return operand
    return tree.Temporary(operand.at, operand.type, Qualified(operand.type), read(operand))


def _part(whole: Place, type: CType) -> Qualified:
    _, space, const, volatile, _, aligned = whole.qualified
    return Qualified(type, space, const, volatile, aligned=aligned if aligned < type.align else 0)


def subscript(
    cx: Context, at: Token, base: Expression, index: Expression, *, may_be_end: bool = False
) -> Place:
    """`may_be_end` says that only the address is wanted, which may be just past the array."""
    if conversions.is_integer(base.type):
        base, index = index, base
    type, index = base.type, read(index)
    if not isinstance(type, Array | Pointer | Vector):
        raise SourceError(at, "the subscripted value is not an array, a pointer or a vector")
    if not conversions.is_integer(index.type):
        raise SourceError(index.at, f"a subscript must be an integer, not '{index.type}'")
    if isinstance(type, Pointer):
        return dereference(at, operations.offset(at, read(base), index))
    index = conversions.convert(index, LONG)
    # C programs often give a struct a last member `items[1]`, and allocate room for more.
    is_open = not type.length or (type.length == 1 and isinstance(base, tree.Field))
    if not is_open and _starts_with_constant(index) and (known := constant_value(index)):
        last = (type.length or 0) - (not (may_be_end or isinstance(type.element, Array)))
        if not 0 <= known[0].signed <= last:
            where = "before the start" if known[0].signed < 0 else "past the end"
            cx.warn_if_reached(index.at, f"the index {known[0].signed} is {where} of '{type}'")
    whole = _in_memory(base)
    return tree.Element(at, type.element, _part(whole, type.element), whole, index)


def _starts_with_constant(value: Expression) -> bool:
    """A quick way to rule out most values that aren't constants."""
    while inner := getattr(value, "operand", None) or getattr(value, "left", None):
        value = inner
    variable = _variable(value.place) if isinstance(value, tree.Load) else None
    return bool(variable.known) if variable else isinstance(value, tree.Constant)


def member(cx: Context, base: Expression, name: Token) -> Expression:
    if isinstance(base.type, Vector):
        return _swizzle(base, base.type, name)
    if not isinstance(base.type, Record) or isinstance(base.type, types.Closure):
        hint = "; did you mean '->'?" if isinstance(base.type, Pointer) else ""
        raise SourceError(name, f"'{base.type}' is not a struct, a union or a vector{hint}")
    place = _in_memory(base)
    for _, step in member_path(cx, base.type, name):
        outer, inner = place.qualified, step.type
        const, volatile = outer.const or inner.const, outer.volatile or inner.volatile
        aligned = outer.align if outer.align < inner.align else inner.aligned
        qualified = Qualified(inner.type, outer.space, const, volatile, inner.restrict, aligned)
        place = tree.Field(base.at, inner.type, qualified, place, step.offset)
    return place


def _swizzle(base: Expression, vector: Vector, name: Token) -> Expression:
    indices = _components(vector, name)
    if len(indices) not in (1, *ctype.VECTOR_LENGTHS) and name.value not in _HALVES:
        message = f"the swizzle '.{name.value}' has {len(indices)} components"
        raise SourceError(name, f"{message}, but a vector has 2, 3, 4, 8 or 16")
    type = ctype.vector(vector.element, len(indices))
    if not isinstance(base, Place):
        return tree.Shuffle(base.at, type, base, indices)
    if isinstance(base, tree.Components):
        outer = (*base.indices, base.indices[-1])
        base, indices = base.base, tuple(outer[index] for index in indices)
    return tree.Components(base.at, type, _part(base, type), base, indices)


def _components(vector: Vector, name: Token) -> tuple[int, ...]:
    text = name.value
    every = tuple(range(vector.length + vector.length % 2))
    half = len(every) // 2
    if text in _HALVES:
        return (every[:half], every[half:], every[::2], every[1::2])[_HALVES.index(text)]
    if re.fullmatch("[sS][0-9a-fA-F]+", text):
        indices = tuple(int(digit, 16) for digit in text[1:])
    elif re.fullmatch("[xyzw]+|[rgba]+", text):
        indices = tuple("xyzwrgba".index(letter) % 4 for letter in text)
    else:
        message = f"illegal vector component name '{text}'"
        raise SourceError(
            name, f"{message}; use xyzw, rgba, s0 to sF, lo, hi, even or odd, unmixed"
        )
    if max(indices) >= vector.length:
        message = f"the swizzle '.{text}' exceeds '{vector}', which has {vector.length} components"
        raise SourceError(name, message)
    return indices


def member_path(cx: Context, record: Record, name: Token) -> list[tuple[int, Member]]:
    """The position and member at each step to `name`, through any anonymous structs and unions."""
    types.require_complete(record, name, "the object")
    members = record.members or []
    for index, member in enumerate(members):
        if member.name == name.value:
            return [(index, member)]
        inner = member.type.type
        if (
            not member.name
            and isinstance(inner, Record)
            and name.value in types.member_names([member])
        ):
            return [(index, member), *member_path(cx, inner, name)]
    if name.value in cx.skipped_names:
        raise SourceError(name, "")
    hint = suggestion(name.value, types.member_names(members))
    raise SourceError(name, f"no member named '{name.value}' in '{record}'{hint}")


def string(cx: Context, at: Token, text: bytes) -> Expression:
    if text not in cx.strings:
        slot = Slot("string", len(text) + 1, 1, "constant", at.location)
        slot.data = text + b"\0"
        qualified = Qualified(Array(CHAR, slot.size), "constant")
        cx.strings[text] = tree.Variable("string", at, qualified, slot)
    return cx.strings[text].named_at(at)


def new_variable(name: str, at: Token, qualified: Qualified) -> tree.Variable:
    slot = Slot(name, qualified.type.size, qualified.align, qualified.space, at.location)
    return tree.Variable(name, at, qualified, slot)
