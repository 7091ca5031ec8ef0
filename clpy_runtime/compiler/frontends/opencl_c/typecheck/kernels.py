"""The rules that only kernels must obey, and what the host is told about each kernel."""

from __future__ import annotations

from pycparser import c_ast

from clpy_runtime.compiler.contract import abi
from clpy_runtime.compiler.contract.abi import ArgInfo, ArgKind, KernelInfo
from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZES
from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Attribute
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    declarators,
    dispatch,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import (
    VOID,
    Atomic,
    CType,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Vector,
    element_of,
)

_DEVICE_SIZED = ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_ONLY_ON_THE_DEVICE = (ctype.EVENT, ctype.DEVICE_EVENT, ctype.RESERVE_ID, ctype.NDRANGE)


def check_declaration(cx: Context, function: tree.Function, params: list[types.Parameter]) -> None:
    if function.result is not VOID:
        cx.log.error(function.at, "a kernel must return void")
    if function.is_static:
        cx.log.error(function.at, "a kernel cannot be static")
    if function.overloadable:
        cx.log.error(function.at, "a kernel cannot be overloadable")
    for param in params:
        if problem := _problem(cx, param):
            cx.log.error(param.at, problem)


def _problem(cx: Context, param: types.Parameter) -> str | None:
    type = param.qualified.type
    if isinstance(type, Pointer):
        if type.target.space in ("private", "generic"):
            return (
                "a kernel's pointer parameter must point to __global, __constant or __local memory"
            )
        if isinstance(type.target.type, Pointer) and cx.dialect.version < (2, 0):
            return "a kernel's parameter cannot be a pointer to a pointer before OpenCL C 2.0"
        return None
    written = declarators.spelling(cx, param.node.type, through_typedefs=True)
    if written in _DEVICE_SIZED or _holds_bool(type):
        return f"a kernel's parameter cannot be or hold '{written}': the host can't know its size"
    if type in _ONLY_ON_THE_DEVICE or isinstance(type, Atomic):
        return f"a kernel's parameter cannot have the type '{type}'"
    return None


def _holds_bool(type: CType) -> bool:
    pending, seen = [type], set()
    while pending:
        type = types.innermost(pending.pop())
        if type is ctype.BOOL:
            return True
        if isinstance(type, Record) and type not in seen:
            seen.add(type)
            pending += [each.type.type for each in type.members or ()]
    return False


def describe(cx: Context, function: tree.Function, params: list[types.Parameter]) -> KernelInfo:
    args: list[ArgInfo] = []
    for param in params:
        args.append(_argument(cx, param, args[-1].offset + args[-1].size if args else 0))
    spelt: dict[str, str] = {}
    required, sub_group_size = None, 0
    for each in cx.function_attributes[function]:
        if each.name == "vec_type_hint":
            if len(each.args) != 1 or not isinstance(each.args[0], c_ast.Typename):
                raise SourceError(each.coord, "the attribute 'vec_type_hint' takes a type")
            hinted = dispatch.type_name(cx, each.args[0]).type
            if not isinstance(hinted, Scalar | Vector):
                raise SourceError(each.coord, f"'{hinted}' is not a scalar or vector type")
            spelt[each.name] = str(hinted)
        elif each.name == "intel_reqd_sub_group_size":
            sub_group_size = _sub_group_size(cx, each, sub_group_size)
            spelt[each.name] = str(sub_group_size)
        elif each.name in attributes.OF_KERNELS:
            x, y, z = attributes.integers(cx, each, 3)
            spelt[each.name] = f"{x},{y},{z}"
            if each.name == "reqd_work_group_size":
                required = (x, y, z)
    text = " ".join(f"{name}({arguments})" for name, arguments in spelt.items())
    info = KernelInfo(function.name, tuple(args), text, required, 0, 0, True)
    return info._replace(required_sub_group_size=sub_group_size)


def _sub_group_size(cx: Context, attribute: Attribute, earlier: int) -> int:
    (size,) = attributes.integers(cx, attribute, 1)
    if size not in SUB_GROUP_SIZES:
        sizes = ", ".join(map(str, SUB_GROUP_SIZES))
        raise SourceError(attribute.coord, f"the sub-group size {size} is not one of {sizes}")
    if earlier not in (0, size):
        raise SourceError(attribute.coord, f"the kernel already requires sub-groups of {earlier}")
    return size


def _argument(cx: Context, param: types.Parameter, offset: int) -> ArgInfo:
    type = param.qualified.type
    kind: ArgKind = "value"
    size, space, access, element = type.size, "private", "", ""
    qualifiers: dict[str, bool] = {}
    if isinstance(type, Pointer):
        target = type.target
        kind, space = "local" if target.space == "local" else "buffer", target.space
        qualifiers = {
            "const": target.const or space == "constant",
            "restrict": param.qualified.restrict,
            "volatile": target.volatile,
        }
    elif type is ctype.SAMPLER:
        kind = "sampler"
    elif type is ctype.QUEUE:
        kind = "queue"
    elif isinstance(type, ctype.Pipe):
        kind, space, access, qualifiers = "pipe", "global", type.access, {"pipe": True}
    elif isinstance(type, Opaque):
        kind, size, space, access = "image", abi.IMAGE_DESCRIPTOR.size, "global", type.access
    elif isinstance(type, Scalar | Vector):
        element = element_of(type).name
    present = tuple(word for word, applies in qualifiers.items() if applies)
    spelling = declarators.spelling(cx, param.node.type)
    components = type.length if isinstance(type, Vector) else 1
    return ArgInfo(
        param.name or "", kind, offset, size, spelling, space, access, present, element, components
    )
