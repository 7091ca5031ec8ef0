"""LLVM IR as text, which is twenty times faster to build than with `llvmlite.ir`."""

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.ir.nodes import F16, F32, F64, PTR, Const, Type

# Metadata that every module defines.
METADATA = """
!0 = !{!"branch_weights", i32 500, i32 1}
!1 = !{!"llvm.loop.unroll.disable"}
"""
_LONGEST_BLOCK = 300
_LIKELY = ", !prof !0"
_FLOAT_NAMES = {F16: "half", F32: "float", F64: "double"}


class Operand(NamedTuple):
    element: Type
    lanes: int  # 0 for a scalar
    name: str

    @property
    def type(self) -> str:
        return type_name(self.element, self.lanes)

    def __str__(self) -> str:
        return f"{type_name(self.element, self.lanes)} {self.name}"


def type_name(element: Type, count: int = 0) -> str:
    name = _FLOAT_NAMES.get(element, element.name)
    return f"<{count} x {name}>" if count else name


def quoted(text: str) -> str:
    """A dollar is escaped too, because `scratch` marks with it what is yet to be filled in."""
    data = text.encode(errors="surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"$\\' else f"\\{b:02x}" for b in data)
    return f'"{"".join(plain)}"'


def literal(value: Const, count: int = 0) -> Operand:
    type = value.type
    if type is PTR:
        text = f"inttoptr (i64 {value.bits} to ptr)"
    elif type is F32 and value.real != value.real:  # widening a NaN may change it
        text = f"bitcast (i32 {value.bits} to float)"
    elif type is F32:
        text = f"0x{struct.pack('>d', value.real).hex()}"
    elif type.is_float:
        text = f"0xH{value.bits:04x}" if type is F16 else f"0x{value.bits:016x}"
    else:
        text = str(value.bits)
    return Operand(type, count, f"splat ({type_name(type)} {text})" if count else text)


def integer(type: Type, number: int, count: int = 0) -> Operand:
    return literal(Const(type, number), count)


def integers(type: Type, numbers: Sequence[int | None]) -> Operand:
    items = [f"{type} {'poison' if number is None else number}" for number in numbers]
    return Operand(type, len(items), f"<{', '.join(items)}>")


class Code:
    """The body of one function."""

    def __init__(self, loop_ids: list[str]) -> None:
        self.lines = [""]  # the first is for allocas
        self.block = "entry"
        self._allocas: list[str] = []
        self._names = 0
        self._block_start = 0
        self._loop_ids = loop_ids

    def text(self) -> str:
        return "\n".join(["entry:", *self._allocas, *self.lines])

    def fresh(self, stem: str = "%v") -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def let(self, element: Type, count: int, instruction: str) -> Operand:
        self._names += 1
        self.lines.append(f"  %v{self._names} = {instruction}")
        return Operand(element, count, f"%v{self._names}")

    def binary(self, opcode: str, x: Operand, y: Operand | int) -> Operand:
        other = integer(x.element, y, x.lanes) if isinstance(y, int) else y
        return self.let(x.element, x.lanes, f"{opcode} {x}, {other.name}")

    def cast(self, opcode: str, x: Operand, element: Type) -> Operand:
        if x.element is element:
            return x
        return self.let(element, x.lanes, f"{opcode} {x} to {type_name(element, x.lanes)}")

    def select(self, condition: Operand, x: Operand, y: Operand) -> Operand:
        return self.let(x.element, x.lanes, f"select {condition}, {x}, {y}")

    def freeze(self, x: Operand) -> Operand:
        """Pin down a value that LLVM would otherwise be free to treat as poison."""
        return self.let(x.element, x.lanes, f"freeze {x}")

    def intrinsic(self, name: str, like: Operand, *args: Operand | str) -> Operand:
        listed = ", ".join(map(str, args))
        return self.let(like.element, like.lanes, f"call {like.type} @llvm.{name}({listed})")

    def extract(self, vector: Operand, index: Operand | int) -> Operand:
        position = f"i32 {index}" if isinstance(index, int) else index
        return self.let(vector.element, 0, f"extractelement {vector}, {position}")

    def vector(self, scalars: Sequence[Operand]) -> Operand:
        vector = Operand(scalars[0].element, len(scalars), "poison")
        for lane, scalar in enumerate(scalars):
            text = f"insertelement {vector}, {scalar}, i32 {lane}"
            vector = self.let(vector.element, vector.lanes, text)
        return vector

    def shuffle(self, x: Operand, y: Operand | None, picks: Sequence[int | None]) -> Operand:
        if list(picks) == list(range(x.lanes)):
            return x
        items = ", ".join([f"i32 {'poison' if pick is None else pick}" for pick in picks])
        second = y or f"{x.type} poison"
        text = f"shufflevector {x}, {second}, <{len(picks)} x i32> <{items}>"
        return self.let(x.element, len(picks), text)

    def joined(self, pieces: Sequence[Operand]) -> Operand:
        """Vectors of one length, end to end. Poison pads the result to a power of two of them."""
        while len(pieces) > 1:
            pairs = zip(pieces[::2], [*pieces[1::2], None], strict=False)
            pieces = [self.shuffle(x, y, range(2 * x.lanes)) for x, y in pairs]
        return pieces[0]

    def halves(self, x: Operand) -> tuple[Operand, Operand]:
        half = x.lanes // 2
        return self.shuffle(x, None, range(half)), self.shuffle(x, None, range(half, x.lanes))

    # Memory

    def alloca(self, type: str, align: int = 0) -> Operand:
        name = self.fresh("%cell")
        self._allocas.append(f"  {name} = alloca {type}" + (f", align {align}" if align else ""))
        return Operand(PTR, 0, name)

    def address(self, base: Operand, index: Operand | int, scale: int = 1) -> Operand:
        if isinstance(index, int):
            return self.let(PTR, 0, f"getelementptr i8, {base}, i64 {index}") if index else base
        text = f"getelementptr [{scale} x i8], {base}, {index}"
        return self.let(PTR, base.lanes or index.lanes, text)

    def load(
        self, element: Type, count: int, pointer: Operand, align: int, mode: str = ""
    ) -> Operand:
        text = f"load {mode}{type_name(element, count)}, {pointer}, align {align}"
        return self.let(element, count, text)

    def store(self, value: Operand, pointer: Operand, align: int, mode: str = "") -> None:
        self.do(f"store {mode}{value}, {pointer}, align {align}")

    # Control flow

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label
        self._block_start = len(self.lines)

    def limit_block(self) -> None:
        """Selecting instructions takes time quadratic in a block's length. LLVM keeps this cut."""
        if len(self.lines) - self._block_start > _LONGEST_BLOCK:
            following = self.fresh("cut")
            self.do(f'callbr void asm "", ""() memory(none) to label %{following} []')
            self.start(following)

    def jump(self, label: str, *, unroll: bool = True) -> None:
        self.do(f"br label %{label}" + ("" if unroll else self.never_unroll()))

    def branch(self, condition: Operand, yes: str, no: str, *, likely: bool = False) -> None:
        self.do(f"br {condition}, label %{yes}, label %{no}" + _LIKELY * likely)

    def unless(self, condition: Operand, label: str) -> None:
        """Go on if the condition holds; otherwise jump."""
        following = self.fresh("then")
        self.branch(condition, following, label)
        self.start(following)

    def never_unroll(self) -> str:
        name = f"!{len(self._loop_ids) + 2}"
        self._loop_ids.append(f"{name} = distinct !{{{name}, !1}}")
        return f", !llvm.loop {name}"

    def mostly(
        self,
        condition: Operand | None,
        usual: Callable[[], Sequence[Operand]],
        rare: Callable[[], Sequence[Operand]],
    ) -> Sequence[Operand]:
        """The values of `usual` if the condition holds or there is none, else those of `rare`."""
        if condition is None:
            return usual()
        labels = self.fresh("usual"), self.fresh("rare")
        join = self.fresh("join")
        self.branch(condition, *labels, likely=True)
        arms = []
        for label, write in zip(labels, (usual, rare), strict=True):
            self.start(label)
            values = write()
            arms.append([(value, self.block) for value in values])
            self.jump(join)
        self.start(join)
        return [
            self.let(x.element, x.lanes, f"phi {x.type} [{x.name}, %{at}], [{y.name}, %{other}]")
            for (x, at), (y, other) in zip(*arms, strict=True)
        ]


class Cell:
    """A variable. LLVM turns these into phis, which spares us the bookkeeping."""

    def __init__(self, code: Code, element: Type, count: int) -> None:
        self.code = code
        self.element = element
        self.count = count
        self.type = type_name(element, count)
        self.pointer = code.alloca(self.type)

    def get(self) -> Operand:
        return self.code.let(self.element, self.count, f"load {self.type}, {self.pointer}")

    def set(self, value: Operand | str) -> None:
        name = value if isinstance(value, str) else value.name
        self.code.do(f"store {self.type} {name}, {self.pointer}")
