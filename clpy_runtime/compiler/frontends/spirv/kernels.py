"""Entry points: what the host is told about each, and a function that takes its arguments."""

from collections.abc import Sequence

from clpy_runtime.compiler.contract import abi, features
from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.compiler.frontends.spirv import layout, pointers
from clpy_runtime.compiler.frontends.spirv.binary import (
    Instruction,
    MalformedError,
    choice,
    require,
)
from clpy_runtime.compiler.frontends.spirv.context import Context
from clpy_runtime.compiler.frontends.spirv.functions import Source
from clpy_runtime.compiler.frontends.spirv.grammar import numbered
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.language import ctype, memory
from clpy_runtime.compiler.language.ctype import (
    Array,
    CType,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Vector,
)

_KERNEL_MODEL = 6
_MODES = numbered("""
    17 LocalSize LocalSizeHint  30 VecTypeHint ContractionOff
    35 SubgroupSize SubgroupsPerWorkgroup SubgroupsPerWorkgroupId LocalSizeId LocalSizeHintId
""")
_HINTED_TYPES = numbered("0 char short int long half float double")


def forbids_contraction(mode: Instruction) -> bool:
    return _MODES.get(mode.word(1)) == "ContractionOff"


def add_kernel(
    cx: Context, entry: Instruction, name: str, source: Source, modes: Sequence[Instruction]
) -> None:
    require(entry.word(0) == _KERNEL_MODEL, "its execution model must be Kernel")
    symbol, signature = cx.callees[source.header.result]
    require(signature.result is ctype.VOID, "a kernel must return void")
    args: list[ArgInfo] = []
    for param in source.params:
        cx.current = param
        offset = args[-1].offset + args[-1].size if args else 0
        args.append(_argument(cx, param, cx.names.get(param.result) or f"arg{len(args)}", offset))
    info = KernelInfo(name, tuple(args), "", None, 0, 0, True)
    for mode in modes:
        cx.current = mode
        info = _with_mode(cx, info, mode)
    cx.module.kernels[name] = info
    cx.module.functions[name] = _entry(cx, name, cx.module.functions[symbol], source.params)


def _entry(
    cx: Context, name: str, callee: ir.Function, params: Sequence[Instruction]
) -> ir.Function:
    """A struct arrives as a pointer into the launch block, which is read-only and not aligned."""
    b, types = cx.b, [cx.type(param.type_id) for param in params]
    b.location = callee.location
    stored = [ctype.UCHAR if type is ctype.BOOL else type for type in types]
    received = [part for type in stored for part in type.parts or (ir.PTR,)]
    function = ir.Function(name, received, (), location=b.location)
    incoming, args = iter(function.params), list[ir.Value]()
    with b.inside(function.body):
        for param, type in zip(params, types, strict=True):
            if isinstance(type, Record | Array):
                args += layout.load(b, memory.pointed_to(next(incoming), "constant", 1), type)
            elif isinstance(type, Pointer) and type.target.space == "private":
                given = memory.pointed_to(next(incoming), "constant", 1)
                args.append(pointers.private_copy(cx, param.result, given, type.target.type))
            elif type is ctype.BOOL:
                args.append(b.op("ne", next(incoming), 0))
            else:
                args += [next(incoming) for _ in type.parts]
        b.call(callee.name, args)
    return function


def _argument(cx: Context, param: Instruction, name: str, offset: int) -> ArgInfo:
    def has(*decorations: str) -> bool:
        return any(cx.decoration(param.result, each) for each in decorations)

    type = cx.type(param.type_id)
    spelling = _spelling(type, signed=not has("Zext"))
    arg = ArgInfo(name, "value", offset, type.size, spelling, "private", "", (), "")
    match type:
        case Pointer(target) if target.space == "private" and has("ByVal"):
            return arg._replace(size=target.type.size, type_name=_spelling(target.type))
        case Pointer(target) if target.space not in ("private", "generic"):
            qualifiers = {
                "const": target.space == "constant" or has("NoWrite"),
                "restrict": has("NoAlias", "Restrict"),
                "volatile": has("Volatile"),
            }
            return arg._replace(
                kind="local" if target.space == "local" else "buffer",
                address_space=target.space,
                qualifiers=tuple(word for word, applies in qualifiers.items() if applies),
            )
        case ctype.BOOL:  # OpenCL forbids it, but SYCL and HIP compilers emit it, as one byte.
            return arg._replace(element="uchar")
        case ctype.SAMPLER:
            return arg._replace(kind="sampler")
        case ctype.QUEUE:
            return arg._replace(kind="queue")
        case ctype.Pipe(access=access):  # The module doesn't say what it carries.
            pipe = arg._replace(kind="pipe", type_name="void", address_space="global")
            return pipe._replace(access=access, qualifiers=("pipe",))
        case Opaque(access=access) if access:
            size = abi.IMAGE_DESCRIPTOR.size
            return arg._replace(kind="image", size=size, address_space="global", access=access)
        case Scalar() | Vector() if ir.I1 not in type.parts:
            return arg._replace(element=spelling.rstrip("0123456789"), components=len(type.parts))
        case Record() | Array():
            return arg
    raise MalformedError(f"a kernel's parameter cannot have the type '{type}'")


def _spelling(type: CType, *, signed: bool = True) -> str:
    """The module doesn't say whether an integer is signed, unless it is narrower than an int."""
    if isinstance(type, Pointer):
        return f"{_spelling(type.target.type)}*"
    if isinstance(type, Opaque):
        return type.name
    return str(type).removeprefix("u" if signed else "")


def _with_mode(cx: Context, info: KernelInfo, mode: Instruction) -> KernelInfo:
    name = choice(_MODES, mode.word(1), "the execution mode")

    def numbers(count: int) -> list[int]:
        return [cx.constant(n) if name.endswith("Id") else n for n in mode.words(count, 2)]

    attribute = ""
    if name.startswith("LocalSize"):
        x, y, z = numbers(3)
        require(x and y and z, "a work-group's size can't be 0")
        if "Hint" in name:
            attribute = f"work_group_size_hint({x},{y},{z})"
        else:
            attribute = f"reqd_work_group_size({x},{y},{z})"
            info = info._replace(required_group_size=(x, y, z))
    elif name == "VecTypeHint":
        length, code = divmod(mode.word(2), 1 << 16)
        hinted = choice(_HINTED_TYPES, code, "the hinted type")
        attribute = f"vec_type_hint({hinted}{length if length > 1 else ''})"
    elif name == "SubgroupSize":
        size, sizes = mode.word(2), ", ".join(map(str, features.SUB_GROUP_SIZES))
        require(
            size in features.SUB_GROUP_SIZES, f"the sub-group size {size} is not one of {sizes}"
        )
        attribute = f"intel_reqd_sub_group_size({size})"
        info = info._replace(required_sub_group_size=size)
    elif name.startswith("SubgroupsPerWorkgroup"):
        info = info._replace(required_sub_groups=numbers(1)[0])
    return info._replace(attributes=f"{info.attributes} {attribute}".strip())
