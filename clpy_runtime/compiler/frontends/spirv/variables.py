"""Variables outside functions, and the names by which modules are linked."""

from collections.abc import Callable
from functools import partial

from clpy_runtime.compiler.frontends.spirv import constants, layout, pointers
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, choice, require
from clpy_runtime.compiler.frontends.spirv.context import INTEGER, Context, element
from clpy_runtime.compiler.frontends.spirv.grammar import numbered
from clpy_runtime.compiler.frontends.spirv.layout import Operand
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.ir.nodes import I32, Const, Slot
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX
from clpy_runtime.compiler.language.ctype import CType, Pointer
from clpy_runtime.compiler.language.limits import STATIC_BYTES

_LINKAGE_TYPES = numbered("0 export import weak")
_TRANSLATORS_INTERNAL = 0x7FFFFFFE  # no linkage type, but llvm-spirv gives it to its own helpers

# Each built-in variable holds what a function of OpenCL C, get_NAME, gives.
_PER_DIMENSION = numbered("""
    24 num_groups local_size group_id local_id global_id
    31 global_size enqueued_local_size global_offset
""")
_BUILT_INS = _PER_DIMENSION | numbered("""
    29 local_linear_id work_dim  34 global_linear_id
    36 sub_group_size max_sub_group_size num_sub_groups enqueued_num_sub_groups sub_group_id
    41 sub_group_local_id
    4416 sub_group_eq_mask sub_group_ge_mask sub_group_gt_mask sub_group_le_mask sub_group_lt_mask
""")


def linkage(cx: Context, id: int) -> tuple[str, str]:
    """The symbol of a function or variable, and "export", "import", "weak" or "internal"."""
    decoration = cx.decoration(id, "LinkageAttributes")
    if decoration is None or decoration.operands[-1:] == (_TRANSLATORS_INTERNAL,):
        return internal_symbol(cx, id), "internal"
    symbol = checked_symbol(decoration.string(0))
    return symbol, choice(_LINKAGE_TYPES, decoration.operands[-1], "the linkage type")


def internal_symbol(cx: Context, id: int) -> str:
    symbol = f"{cx.name(id)}.{id}"
    cx.module.internal.add(symbol)
    return symbol


def checked_symbol(name: str) -> str:
    is_plain = name and name.isprintable() and set(name).isdisjoint('"\\;')
    require(is_plain and not name.startswith(LIBRARY_PREFIX), f"{name!r} can't be used as a name")
    return name


def declare(cx: Context, inst: Instruction) -> None:
    target = pointers.pointed_to(cx, inst)
    if built_in := cx.decoration(inst.result, "BuiltIn"):
        # Its class should be Input, but early translators wrote UniformConstant.
        cx.inputs[inst.result] = _built_in(cx, built_in.word(0), target.type)
        return
    require(target.space not in ("private", "generic"), "it has the wrong storage class")
    symbol, kind = linkage(cx, inst.result)
    align = max(target.align, pointers.alignment(cx, inst.result))
    slot = Slot(cx.name(inst.result), target.type.size, align, target.space, cx.b.location)
    if target.space != "local":
        require(symbol not in cx.module.variables, f"two variables are called '{symbol}'")
        cx.module.variables[symbol] = slot
        if kind == "weak":
            cx.module.weak.add(symbol)
        if kind != "import":
            _initialise(cx, inst, slot, target.type)
    cx.define(inst, [slot])


def _initialise(cx: Context, inst: Instruction, slot: Slot, type: CType) -> None:
    cx.static_bytes += slot.size
    require(cx.static_bytes <= STATIC_BYTES, f"the variables take over {STATIC_BYTES:,} bytes")
    data = b""
    for initial in inst.operands[1:2]:
        constants.check_type(cx, initial, type)
        data, slot.relocations = constants.image(cx, initial, {})
    slot.data = data.ljust(slot.size, b"\0")


def _built_in(cx: Context, number: int, type: CType) -> Callable[[], Operand]:
    name = f"get_{choice(_BUILT_INS, number, 'the built-in variable')}"
    part = element(type, INTEGER, "a built-in variable").ir_type
    ask = partial(call, cx, name)

    def make() -> Operand:
        require(cx.in_function, "a built-in variable is not a constant")
        if number in _PER_DIMENSION:
            answers = [ask(Operand(ctype.UINT, [Const(I32, each)]))[0] for each in range(3)]
        else:
            answers = list(ask())
        require(len(answers) == len(type.parts), f"{name} does not give a '{type}'")
        home = layout.new_variable(cx.b, name, type)
        layout.store(cx.b, home, Operand(type, [cx.b.resize(each, part) for each in answers]))
        return Operand(Pointer(ctype.Qualified(type)), [home.pointer])

    return make
