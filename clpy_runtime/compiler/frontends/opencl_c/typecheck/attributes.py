"""`__attribute__((...))`: which are known, and the values of their arguments."""

from collections.abc import Iterable

from pycparser import c_ast

from clpy_runtime.compiler.contract.abi import ALIGNMENT
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Attribute, Node
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    dispatch,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language import limits
from clpy_runtime.compiler.language.ctype import BOOL, Qualified, Scalar, Vector

HINTS = frozenset({"always_inline", "noinline", "cold", "clpy_never_waits"})
OF_KERNELS = frozenset(
    {"reqd_work_group_size", "work_group_size_hint", "vec_type_hint", "intel_reqd_sub_group_size"}
)
_OBEYED = {
    *("aligned", "packed", "overloadable", "opencl_unroll_hint"),
    *("ext_vector_type", "vector_size"),
}
_HARMLESS = {
    *("const", "pure", "convergent", "noduplicate", "noreturn", "nothrow", "hot", "flatten"),
    *("unused", "used", "deprecated", "fallthrough", "warn_unused_result", "nonnull", "format"),
    *("endian", "nosvm", "may_alias", "visibility", "nodebug", "optnone", "annotate"),
    *("maybe_unused", "nodiscard", "malloc", "returns_nonnull", "leaf", "minsize", "artificial"),
    *("gnu_inline", "section", "assume_aligned", "align_value", "noescape", "nomerge", "assume"),
    *("internal_linkage", "no_sanitize", "no_builtin", "flag_enum", "enum_extensibility"),
}
KNOWN = HINTS | OF_KERNELS | _OBEYED | _HARMLESS


def of_declaration(cx: Context, node: Node) -> list[Attribute]:
    """The attributes of a declaration, wherever among its specifiers and declarator they stand."""
    qualifiers = [] if isinstance(node.type, types.DECLARATORS) else [*node.quals]
    while isinstance(node := node.type, types.DECLARATORS):
        qualifiers += getattr(node, "quals", None) or ()
    found = [each for each in qualifiers if not isinstance(each, str)]
    return checked(cx, found)


def checked(cx: Context, attributes: list[Attribute]) -> list[Attribute]:
    for each in attributes:
        if each.name and each.name not in KNOWN:
            hint = suggestion(each.name, KNOWN)
            cx.log.warn(each.coord, f"unknown attribute '{each.name}' ignored{hint}")
    return attributes


def has(attributes: Iterable[Attribute], name: str) -> bool:
    return any(each.name == name for each in attributes)


def integers(cx: Context, attribute: Attribute, count: int) -> list[int]:
    """The attribute's arguments, which must be `count` positive integers."""
    if len(attribute.args) == count:
        values = [dispatch.integer_constant(cx, each) for each in attribute.args]
        if min(values) > 0:
            return values
    wanted = "a positive integer" if count == 1 else f"{count} positive integers"
    raise SourceError(attribute.coord, f"the attribute '{attribute.name}' takes {wanted}")


def vectorised(cx: Context, qualified: Qualified, attributes: Iterable[Attribute]) -> Qualified:
    """The declared type, once any attribute has made a vector of it."""
    for each in attributes:
        if each.name in ("ext_vector_type", "vector_size"):
            (size,), element = integers(cx, each, 1), qualified.type
            if not isinstance(element, Scalar) or element is BOOL:
                raise SourceError(each.coord, f"OpenCL C has no vector of '{element}'")
            length, rest = divmod(size, element.size if each.name == "vector_size" else 1)
            if rest:
                raise SourceError(each.coord, f"{size} bytes are no whole number of '{element}'")
            if length > limits.VECTOR_LENGTH:
                message = f"a vector exceeds the limit of {limits.VECTOR_LENGTH:,} components"
                raise SourceError(each.coord, message)
            qualified = qualified._replace(type=Vector(element, length))
    return qualified


def alignment(cx: Context, attributes: Iterable[Attribute]) -> int:
    """The largest alignment that is asked for, or 0."""
    largest = 0
    for each in attributes:
        if each.name != "aligned":
            continue
        if not each.args:
            value = ALIGNMENT
        elif isinstance(each.args[0], c_ast.Typename):
            value = dispatch.type_name(cx, each.args[0]).align
        else:
            (value,) = integers(cx, each, 1)
        if value & value - 1 or value > limits.ALIGNMENT:
            message = f"an alignment must be a power of 2, up to {limits.ALIGNMENT:,}"
            raise SourceError(each.coord, message)
        largest = max(largest, value)
    return largest
