"""Give each slot its place: on the stack if it is private and small, else in the scratch block.

OpenCL C has no recursion, so the places are fixed. The block holds, in this order, big private
arrays, `local` variables and `local` arguments.
"""

from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.text import Code, Operand, integer
from clpy_runtime.compiler.contract.abi import ALIGNMENT, round_up
from clpy_runtime.compiler.ir.nodes import I1, I32, I64, LOCAL_ARGUMENTS, PTR, Op, Slot
from clpy_runtime.compiler.ir.opcodes import FLAT_SPACES

_LARGEST_ON_STACK = 64 << 10
_STACK_BUDGET = 1 << 20
# The block follows an unmapped page, and a masked load that reaches into one is very slow.
_MARGIN = 512

# These stand in for the ends of the first two parts, until every slot has its place.
_PRIVATE_END = "$private_end"
_LOCAL_END = "$local_end"


class Scratch:
    def __init__(self, *, use_stack: bool) -> None:
        self._stack_room = _STACK_BUDGET if use_stack else -1
        self._sizes = {"frame": _MARGIN, "local": 0}
        self._align = ALIGNMENT
        self._offsets: dict[Slot, int] = {}

    @property
    def size(self) -> int:
        return self._private_end + self._sizes["local"]

    @property
    def _private_end(self) -> int:
        return round_up(self._sizes["frame"], self._align)

    def place(self, code: Code, slot: Slot) -> Operand:
        if slot.space == "frame" and slot.size <= min(_LARGEST_ON_STACK, self._stack_room):
            self._stack_room -= slot.size
            return code.alloca(f"[{slot.size} x i8]", slot.align)
        if slot is LOCAL_ARGUMENTS:
            offset = _LOCAL_END
        else:
            if slot not in self._offsets:
                self._offsets[slot] = round_up(self._sizes[slot.space], slot.align)
                self._sizes[slot.space] = round_up(self._offsets[slot] + slot.size, ALIGNMENT)
                self._align = max(self._align, slot.align)
            start = _PRIVATE_END if slot.space == "local" else 0
            offset = f"add (i64 {start}, i64 {self._offsets[slot]})"
        name = code.fresh()
        code.lines[0] += f"\n  {name} = getelementptr inbounds i8, ptr %scratch, i64 {offset}"
        return Operand(PTR, 0, name)

    def resolve(self, text: str) -> str:
        text = text.replace(_PRIVATE_END, str(self._private_end))
        return text.replace(_LOCAL_END, str(self.size))


def emit_address_space(frame: Frame, op: Op) -> Operand:
    code, lanes = frame.code, frame.lanes(op.results[0])

    def shaped(scalar: Operand) -> Operand:
        return frame.splat(scalar) if lanes else scalar

    start = code.cast("ptrtoint", Operand(PTR, 0, "%scratch"), I64)
    address = code.cast("ptrtoint", frame.shaped(op.args[0], lanes), I64)
    position = code.binary("sub", address, shaped(start))
    local_end = code.binary("add", Operand(I64, 0, _LOCAL_END), frame.get(op.args[1]))
    space = integer(I32, FLAT_SPACES.index("global"), lanes)
    for name, end in (("local", local_end), ("private", Operand(I64, 0, _PRIVATE_END))):
        below = code.let(I1, lanes, f"icmp ult {position}, {shaped(end).name}")
        space = code.select(below, integer(I32, FLAT_SPACES.index(name), lanes), space)
    return space
