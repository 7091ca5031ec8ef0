"""Write one kernel as LLVM IR: its entry point, the functions that stay calls, and its memory.

Every function gets the scratch block as a first parameter.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial

from clpy_runtime._toolchain.system.linker import FUNCTION_ATTRIBUTES
from clpy_runtime.compiler.codegen.emitter import Emitter
from clpy_runtime.compiler.codegen.float_mode import flushing_denormals
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.routine import Routine
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.codegen.text import METADATA, Code, Operand, quoted, type_name
from clpy_runtime.compiler.contract.abi import ENTRY_POINT
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import PTR, Op, Slot, Type

_ATTRIBUTES = (
    "nounwind",
    "null_pointer_is_valid",  # Otherwise LLVM drops an access through null, which has to fault.
    FUNCTION_ATTRIBUTES,
    '"min-legal-vector-width"="512"',
)


class Writer:
    def __init__(self, target: Target, scratch: Scratch, definitions: Mapping[Slot, Slot]) -> None:
        self._target = target
        self._scratch = scratch
        self._definitions = definitions
        self._parts: list[str] = []
        self._loop_ids: list[str] = []
        self._symbols: dict[Routine | Slot | str, str] = {}

    def write(self, entry: Routine, name: str) -> str:
        """The linker gives the entry point that `name` in debuggers and profilers."""
        params = "ptr noalias readonly %p0, ptr noalias align 128 %scratch, i64 %p1, i64 %p2"
        self._define(f"void @{ENTRY_POINT}({params}) #0", entry)
        parts = [
            f"source_filename = {quoted(name)}",
            *self._parts,
            f"attributes #0 = {{ {' '.join(_ATTRIBUTES)} }}",
            METADATA,
            *self._loop_ids,
        ]
        return self._scratch.resolve("\n".join(parts))

    def _define(self, head: str, routine: Routine) -> None:
        self._parts.append(f"define {head} {{\n{self._body(routine)}\n}}")

    def _body(self, routine: Routine) -> str:
        function, width = routine.function, routine.lanes
        code = Code(self._loop_ids)
        frame = Frame(code, self._target, routine, partial(self._place, code))
        frame.mask = Operand(frame.masks.element, width, "%mask") if routine.masked else None
        for index, param in enumerate(function.params):
            frame.define(param, Operand(param.type, frame.lanes(param), f"%p{index}"))
        may_flush = function.name == ENTRY_POINT and "may_flush" in function.hints
        flushes = may_flush and self._target.has_slow_denormals
        with flushing_denormals(code) if flushes else nullcontext():
            Emitter(frame, self, routine).construct(function.body)
        lanes = width if width > 1 else 0
        type, whole = _result_type(types_of(function.body.results), lanes), "poison"
        for index, result in enumerate(function.body.results):
            part, name = frame.shaped(result, lanes), code.fresh()
            code.do(f"{name} = insertvalue {type} {whole}, {part}, {index}")
            whole = name
        code.do(f"ret {type} {whole}" if function.body.results else "ret void")
        return code.text()

    def statement(self, frame: Frame, op: Op) -> None:
        """Without debug information, it needs no code."""

    # Memory

    def _place(self, code: Code, slot: Slot) -> Operand:
        if slot.space == "constant":
            return Operand(PTR, 0, self._constant(slot))
        return self._scratch.place(code, slot)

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

    def call(self, frame: Frame, op: Op, callee: Routine) -> Sequence[Operand]:
        args, types = [frame.get(arg) for arg in op.args], types_of(op.results)
        if op.opcode == "reading_call" and not any(arg.lanes for arg in args):
            return self._call(frame.code, callee, args)
        if callee.lanes == 1:
            return frame.each_lane(args, types, partial(self._call, frame.code, callee))
        mask = [frame.mask or frame.masks.full] if callee.masked else []
        return self._call(frame.code, callee, [*args, *mask])

    def _call(self, code: Code, callee: Routine, args: Sequence[Operand]) -> list[Operand]:
        function, lanes = callee.function, callee.lanes if callee.lanes > 1 else 0
        types = types_of(function.body.results)
        type = _result_type(types, lanes)
        if callee not in self._symbols:
            self._symbols[callee] = symbol = f'@"{function.name}.{len(self._symbols)}"'
            names = [f"%p{index}" for index in range(len(function.params))] + ["%mask"]
            params = "".join(f", {arg.type} {name}" for arg, name in zip(args, names, strict=False))
            head = f"internal fastcc {type} {symbol}(ptr %scratch{params}) noinline #0"
            self._define(head + " cold" * ("rare" in function.hints), callee)
        listed = "".join(f", {arg}" for arg in args)
        call = f"call fastcc {type} {self._symbols[callee]}(ptr %scratch{listed})"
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
