"""One kernel as an LLVM module: its entry point, the functions that stay calls, and its memory.

Every function gets the scratch block as a first parameter. OpenCL C has no recursion, so local
memory and big private arrays have fixed places there.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from clpy_runtime._toolchain.llvm import Cpu
from clpy_runtime.compiler.abi import ALIGNMENT, ENTRY_POINT
from clpy_runtime.compiler.codegen.emitter import Emitter
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.text import METADATA, Code, Operand, type_name
from clpy_runtime.compiler.ir.nodes import I1, PTR, Function, Op, Slot, Type
from clpy_runtime.compiler.passes.inline import LOCAL_ARGUMENTS
from clpy_runtime.compiler.passes.rewrite import types_of
from clpy_runtime.compiler.passes.shapes import Shapes

_LARGEST_ON_STACK = 64 << 10
_STACK_BUDGET = 1 << 20
_SCRATCH_SIZE = "$scratch_size"  # stands in for it until every slot has its place


class Signature(NamedTuple):
    """A function is emitted once for each way in which it is called."""

    name: str
    width: int
    varying: tuple[bool, ...]
    masked: bool


class ModuleWriter:
    def __init__(
        self,
        cpu: Cpu,
        prepare: Callable[[Signature], tuple[Function, Shapes]],
        is_cold: Callable[[str], bool],
        definitions: Mapping[Slot, Slot],
    ) -> None:
        self.cpu = cpu
        self.scratch_size = 0
        self._prepare = prepare
        self._is_cold = is_cold
        self._definitions = definitions
        self._stack_size = 0
        self._parts: list[str] = []
        self._loop_ids: list[str] = []
        self._symbols: dict[Signature | Slot | str, str] = {}
        self._scratch_offsets: dict[Slot, int] = {}

    def entry_point(self, function: Function, shapes: Shapes, width: int) -> str:
        body = self._body(function, shapes, width, masked=False)
        params = "ptr noalias readonly %p0, ptr noalias align 128 %scratch, i64 %p1, i64 %p2"
        self._parts.append(f"define void @{ENTRY_POINT}({params}) #0 {{\n{body}\n}}")
        self.scratch_size = _round_up(self.scratch_size, ALIGNMENT)
        # Probing makes a big frame hit the stack's guard page instead of leaping over it.
        attributes = 'nounwind "probe-stack"="inline-asm" "min-legal-vector-width"="512"'
        parts = [*self._parts, f"attributes #0 = {{ {attributes} }}", METADATA, *self._loop_ids]
        return "\n".join(parts).replace(_SCRATCH_SIZE, str(self.scratch_size))

    def _body(self, function: Function, shapes: Shapes, width: int, *, masked: bool) -> str:
        code = Code(self._loop_ids)
        frame = Frame(code, self.cpu, width, shapes, lambda slot: self._place(code, slot))
        frame.mask = Operand(I1, width, "%mask") if masked else None
        for index, param in enumerate(function.params):
            frame.define(param, Operand(param.type, frame.lanes(param), f"%p{index}"))
        Emitter(frame, self, function).construct(function.body)
        lanes = width if width > 1 else 0
        type, whole = _result_type(types_of(function.body.results), lanes), "poison"
        for index, result in enumerate(function.body.results):
            part, name = frame.shaped(result, lanes), code.fresh()
            code.do(f"{name} = insertvalue {type} {whole}, {part}, {index}")
            whole = name
        code.do(f"ret {type} {whole}" if function.body.results else "ret void")
        return code.text()

    # Memory

    def _place(self, code: Code, slot: Slot) -> Operand:
        if slot.space == "constant":
            return Operand(PTR, 0, self._constant(slot))
        fits = slot.size <= _LARGEST_ON_STACK and self._stack_size + slot.size <= _STACK_BUDGET
        if slot.space == "frame" and fits:
            self._stack_size += slot.size
            return code.alloca(f"[{slot.size} x i8]", slot.align)
        if slot is not LOCAL_ARGUMENTS and slot not in self._scratch_offsets:
            self._scratch_offsets[slot] = _round_up(self.scratch_size, max(slot.align, ALIGNMENT))
            self.scratch_size = self._scratch_offsets[slot] + slot.size
        name = code.fresh()
        offset = self._scratch_offsets.get(slot, _SCRATCH_SIZE)
        code.lines[0] += f"\n  {name} = getelementptr inbounds i8, ptr %scratch, i64 {offset}"
        return Operand(PTR, 0, name)

    def _constant(self, slot: Slot) -> str:
        slot = self._definitions.get(slot, slot)
        if slot not in self._symbols:
            self._symbols[slot] = symbol = f"@constant{len(self._symbols)}"
            data, fields, position = slot.data or bytes(slot.size), [], 0
            for offset, target, addend in sorted(slot.relocations, key=lambda each: each.offset):
                address = f"getelementptr (i8, ptr {self._constant(target)}, i64 {addend})"
                fields += [_bytes(data[position:offset]), ("ptr", address)]
                position = offset + PTR.size
            fields.append(_bytes(data[position:]))
            types = ", ".join(type for type, _ in fields)
            values = ", ".join(" ".join(field) for field in fields)
            self._parts.append(
                f"{symbol} = private constant <{{{types}}}> <{{{values}}}>, align {slot.align}"
            )
        return self._symbols[slot]

    # Calls

    def call(self, frame: Frame, op: Op) -> Sequence[Operand]:
        args, types = [frame.get(arg) for arg in op.args], types_of(op.results)

        def in_one_lane(scalars: Sequence[Operand]) -> list[Operand]:
            signature = Signature(op.attr, 1, (False,) * len(args), False)
            return self._call(frame.code, signature, scalars, types)

        if frame.width == 1 or self._is_cold(op.attr):
            return frame.each_lane(args, types, in_one_lane)
        varying = tuple(bool(arg.lanes) for arg in args)
        signature = Signature(op.attr, frame.width, varying, frame.mask is not None)
        return self._call(frame.code, signature, [*args, frame.mask] if frame.mask else args, types)

    def _call(
        self, code: Code, signature: Signature, args: Sequence[Operand], types: Sequence[Type]
    ) -> list[Operand]:
        lanes = signature.width if signature.width > 1 else 0
        type = _result_type(types, lanes)
        if signature not in self._symbols:
            self._symbols[signature] = symbol = f'@"{signature.name}.{len(self._symbols)}"'
            names = [f"%p{index}" for index in range(len(signature.varying))] + ["%mask"]
            params = "".join(f", {arg.type} {name}" for arg, name in zip(args, names, strict=False))
            body = self._body(*self._prepare(signature), signature.width, masked=signature.masked)
            head = f"define internal fastcc {type} {symbol}(ptr %scratch{params}) noinline #0"
            self._parts.append(f"{head} {{\n{body}\n}}")
        listed = "".join(f", {arg}" for arg in args)
        call = f"call fastcc {type} {self._symbols[signature]}(ptr %scratch{listed})"
        whole = code.fresh()
        code.do(f"{whole} = {call}" if types else call)
        return [
            code.let(t, lanes, f"extractvalue {type} {whole}, {i}") for i, t in enumerate(types)
        ]

    def call_libc(self, frame: Frame, op: Op, args: Sequence[Operand]) -> Sequence[Operand]:
        name, fixed = op.attr
        result = type_name(op.results[0].type) if op.results else "void"
        params = ", ".join([*(arg.type for arg in args[:fixed]), "..."])
        if name not in self._symbols:
            self._symbols[name] = name
            self._parts.append(f"declare {result} @{name}({params}) nobuiltin")
        call = f"call {result} ({params}) @{name}({', '.join(map(str, args))})"
        if not op.results:
            frame.code.do(call)
        return [frame.code.let(value.type, 0, call) for value in op.results]


def _result_type(types: Sequence[Type], lanes: int) -> str:
    return "{" + ", ".join(type_name(type, lanes) for type in types) + "}" if types else "void"


def _bytes(data: bytes) -> tuple[str, str]:
    escaped = "\\" + data.hex("\\") if data else ""
    return f"[{len(data)} x i8]", f'c"{escaped}"'


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
