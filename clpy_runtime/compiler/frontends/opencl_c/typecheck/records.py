"""Structs, unions and enums: their tags, members and layout."""

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node, Tagged
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    dispatch,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Tag, redefinition
from clpy_runtime.compiler.ir.nodes import Const
from clpy_runtime.compiler.language import ctype, limits
from clpy_runtime.compiler.language.ctype import Array, CType, Member, Opaque, Record, Scalar


def tagged_type(cx: Context, node: Node, *, declares: bool = False) -> CType:
    """`declares` is for a lone `struct tag;`, which hides any such tag of an outer scope."""
    if node in cx.defined_types:
        return cx.defined_types[node]
    keyword = node.keyword
    defines = node.members is not None
    scopes = cx.tags[-1:] if defines or declares else reversed(cx.tags)
    tag = next((scope[node.name] for scope in scopes if node.name in scope), None)
    if tag and tag.keyword != keyword:
        note = (tag.at, "previous use is here")
        raise SourceError(node.coord, f"'{node.name}' is the tag of another kind of type", [note])
    if tag and not defines:
        return tag.type
    if tag and not (isinstance(tag.type, Record) and tag.type.members is None):
        raise redefinition(node.coord, node.name, tag.at)
    if keyword == "enum" and not defines and node.base:
        return _base_type(cx, node.base)
    if keyword == "enum" and not defines:
        raise SourceError(node.coord, f"'enum {node.name}' is not defined")
    if tag:
        result = tag.type
    elif keyword == "enum":
        result = _enum(cx, node)
    else:
        result = Record(keyword, node.name)
    if node.name:
        cx.tags[-1][node.name] = Tag(node.coord, keyword, result)
    if defines:
        cx.defined_types[node] = result
        if isinstance(result, Record):
            _lay_out(cx, result, node)
    return result


def _enum(cx: Context, node: Node) -> Scalar:
    values = [0]
    following = 0
    base = _base_type(cx, node.base) if node.base else None
    candidates = (base,) if base else (ctype.INT, ctype.UINT, ctype.LONG, ctype.ULONG)
    for each in node.members:
        value = following if each.value is None else dispatch.integer_constant(cx, each.value)
        type = _first_to_hold([value], candidates, each.coord)
        cx.define(each.name, tree.Constant(each.coord, type, (Const(type.ir_type, value),)))
        values.append(value)
        following = value + 1
    is_packed = attributes.has(attributes.checked(cx, node.attributes), "packed")
    allowed = [each for each in ctype.INTEGERS if is_packed or each.bits >= 32]
    allowed.sort(key=lambda each: (each.bits, each.signed))
    return base or _first_to_hold(values, tuple(allowed), node.coord)


def _base_type(cx: Context, node: Node) -> Scalar:
    type = dispatch.type_name(cx, node).type
    if not isinstance(type, Scalar) or type.is_float:
        raise SourceError(node.coord, f"an enumeration's type must be an integer, not '{type}'")
    return type


def _first_to_hold(values: list[int], types: tuple[Scalar, ...], at: Token) -> Scalar:
    for type in types:
        lowest = -(1 << type.bits - 1) if type.signed else 0
        if lowest <= min(values) and max(values) < lowest + (1 << type.bits):
            return type
    wanted = f"'{types[0]}'" if len(types) == 1 else "any integer type"
    raise SourceError(at, f"the enumeration's values do not fit in {wanted}")


def _lay_out(cx: Context, record: Record, node: Node) -> None:
    own_attributes = attributes.checked(cx, node.attributes)
    packed = attributes.has(own_attributes, "packed")
    members: list[Member] = []
    seen: dict[str, Token] = {}
    size, alignment = 0, 1
    for each in node.members:
        if not isinstance(each, c_ast.Decl):
            dispatch.statement(cx, each)
            continue
        try:
            member = _member(cx, each, packed=packed, is_last=each is node.members[-1])
            for name in types.member_names([member] if member else []):
                if name in seen:
                    raise redefinition(each.coord, name, seen[name])
                seen[name] = each.coord
        except SourceError as error:
            cx.log.report(error)
            cx.skipped_names.add(each.name)
            continue
        if member:
            align = member.type.align
            offset = 0 if record.keyword == "union" else _round_up(size, align)
            members.append(member._replace(offset=offset))
            size, alignment = max(size, offset + member.type.type.size), max(alignment, align)
    if record.members is not None:
        raise SourceError(node.coord, f"'{record}' is defined again inside itself")
    record.members = members
    record.alignment = max(alignment, attributes.alignment(cx, own_attributes))
    record.byte_size = _round_up(size, record.alignment)
    if size > limits.OBJECT_BYTES:
        raise SourceError(node.coord, f"'{record}' exceeds the limit on the size of a type")


def _member(cx: Context, node: Node, *, packed: bool, is_last: bool) -> Member | None:
    at = node.coord or node.bitsize.coord
    if node.bitsize is not None:
        raise SourceError(at, "bit-fields are not allowed in OpenCL C")
    cx.warn_if_reserved(at, node.name)
    found = attributes.of_declaration(cx, node)
    qualified = attributes.vectorised(cx, dispatch.declared_type(cx, node.type, at), found)
    type = qualified.type
    if node.name is None and not (
        isinstance(node.type, Tagged) and node.type.keyword != "enum" and not node.type.name
    ):
        return None  # it only declares a tag or enumerators
    if not (is_last and isinstance(type, Array) and type.length is None):
        types.require_complete(type, at, f"the member '{node.name}'")
    if isinstance(element := types.innermost(type), Opaque) and element not in ctype.HANDLES:
        raise SourceError(at, f"a member of a struct or union cannot have the type '{type}'")
    if qualified.space:
        raise SourceError(at, "a member cannot have an address space: it is where its struct is")
    natural = 1 if packed or attributes.has(found, "packed") else qualified.align
    align = max(natural, attributes.alignment(cx, found))
    align = min(align, cx.packing[-1] or align)
    aligned = 0 if align == type.align else align
    return Member(node.name, qualified._replace(space="private", aligned=aligned), 0)


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align
