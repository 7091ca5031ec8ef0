"""Emit one function for `width` work-items side by side.

Control flow that all the active lanes agree on stays a branch. Where they may disagree, a *mask*
says which lanes are on. Lanes that jump ahead of the others leave their values at their target and
wait there, and the code goes on with those that are left. A region is skipped when none of its
lanes is on, so scalar code inside it can rely on having been reached by some work-item.
"""

from collections.abc import Sequence
from typing import Protocol

from clpy_runtime.compiler.codegen.across import emit_across_lanes
from clpy_runtime.compiler.codegen.arithmetic import emit_pure
from clpy_runtime.compiler.codegen.atomics import emit_atomic
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.memory import MemoryAccess
from clpy_runtime.compiler.codegen.patterns import PatternAccess
from clpy_runtime.compiler.codegen.routine import Routine
from clpy_runtime.compiler.codegen.text import Cell, Operand
from clpy_runtime.compiler.codegen.woven import WovenAccess, WovenPatternAccess, emit_conversion
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import latch, types_of
from clpy_runtime.compiler.ir.nodes import I64, Construct, If, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import PURE

_LONG_REGION = 1000
_FEW_VALUES = 2  # blending this many is cheaper than a branch that skips it


class Calls(Protocol):
    def call(self, frame: Frame, op: Op, callee: Routine) -> Sequence[Operand]: ...
    def call_libc(self, frame: Frame, op: Op, args: Sequence[Operand]) -> Sequence[Operand]: ...
    def statement(self, frame: Frame, op: Op) -> None: ...


class _Exit:
    """The end of a construct, and for a loop its start too."""

    def __init__(self, frame: Frame, construct: Construct) -> None:
        code, uniformity = frame.code, frame.uniformity
        self.label = code.fresh(f"end_{construct.opcode}")
        self.resume = self.label  # where to go once no lane is left in the current region
        self.awaited = construct in uniformity.awaited
        self.results = [frame.cell(v) for v in construct.results]
        self.mask = (
            Cell(code, frame.masks.element, frame.width) if construct in uniformity.leaky else None
        )
        self.start = ""
        self.params: list[Cell] = []
        self.start_mask: Cell | None = None


class Emitter:
    def __init__(self, frame: Frame, calls: Calls, routine: Routine) -> None:
        self.frame = frame
        self.code = frame.code
        self.uniformity = frame.uniformity
        self.calls = calls
        self.callees = routine.callees
        self.indices = _index_arithmetic(routine.uniformity.structure.ops)
        self.exits: dict[Construct, _Exit] = {}
        self.awaiting: list[_Exit] = []

    def region(self, ops: Sequence[Op]) -> None:
        frame = self.frame
        for op in ops:
            if len(ops) > _LONG_REGION:
                self.code.limit_block()
            if op.opcode in PURE:
                result = op.results[0]
                frame.define(result, emit_pure(frame, op, is_index=result in self.indices))
            elif isinstance(op, Construct):
                self.construct(op)
            elif isinstance(op, Jump):
                self._jump(op)
            else:
                for result, operand in zip(op.results, self._effect(op), strict=True):
                    frame.define(result, operand)

    def _effect(self, op: Op) -> Sequence[Operand]:
        frame, code = self.frame, self.code
        match op.opcode:
            case "load" | "store":
                kind = WovenAccess if op.attr.woven else MemoryAccess
                return kind(frame, op, op.attr, op.args[1:]).emit()
            case "load_lanes" | "store_lanes":
                return (WovenPatternAccess if op.attr.access.woven else PatternAccess)(
                    frame, op
                ).emit()
            case "weave" | "unweave":
                return emit_conversion(frame, op)
            case "atomic":
                return [emit_atomic(frame, op)]
            case "call" | "reading_call":
                return self.calls.call(frame, op, self.callees[op])
            case "call_libc":
                args = [frame.get(arg) for arg in op.args]
                types = types_of(op.results)
                return frame.each_lane(
                    args, types, lambda own: self.calls.call_libc(frame, op, own)
                )
            case "prefetch":
                code.do(f"call void @llvm.prefetch({frame.get(op.args[0])}, i32 0, i32 3, i32 1)")
                return []
            case "statement":
                self.calls.statement(frame, op)
                return []
            case "clock":
                return [code.let(I64, 0, "call i64 @llvm.readcyclecounter()")]
            case "fence":
                code.do("fence seq_cst")
                return []
            case "sub_group_meeting":
                return []
            case "group_fence" | "sub_group_barrier":
                return []
        return [emit_across_lanes(frame, op)]

    # Constructs

    def construct(self, construct: Construct) -> None:
        frame, code = self.frame, self.code
        entry_mask = frame.mask
        self.exits[construct] = exit = _Exit(frame, construct)
        if exit.awaited:
            self.awaiting.append(exit)
            for cell in exit.results:
                cell.set("undef")
            if exit.mask:
                exit.mask.set("zeroinitializer")

        if isinstance(construct, Loop):
            self._loop(construct, exit)
        elif not isinstance(construct, If):
            self.region(construct.regions[0])
        elif frame.lanes(construct.args[0]):
            self._masked_if(construct, exit)
        else:
            self._uniform_if(construct)

        code.start(exit.label)
        frame.mask = exit.mask.get() if exit.mask else entry_mask
        if exit.awaited:
            self.awaiting.pop()
            if exit.mask and frame.mask:
                code.unless(frame.masks.any(frame.mask), self.awaiting[-1].resume)
        for result, cell in zip(construct.results, exit.results, strict=True):
            frame.define(result, cell.get())

    def _loop(self, loop: Loop, exit: _Exit) -> None:
        frame, code = self.frame, self.code
        exit.start = code.fresh("loop")
        exit.params = [frame.cell(param) for param in loop.params]
        if exit.awaited or exit.mask:
            exit.start_mask = Cell(code, frame.masks.element, frame.width)
        self._enter(exit, loop.args)
        code.jump(exit.start)
        code.start(exit.start)
        if exit.start_mask:
            frame.mask = exit.start_mask.get()
        for param, cell in zip(loop.params, exit.params, strict=True):
            frame.define(param, cell.get())
        self.region(loop.regions[0])

    def _enter(self, exit: _Exit, args: Sequence[Value]) -> None:
        for cell, arg in zip(exit.params, args, strict=True):
            cell.set(self.frame.for_cell(arg, cell))
        if exit.start_mask:
            exit.start_mask.set(self._mask())

    def _uniform_if(self, branch: If) -> None:
        frame, code = self.frame, self.code
        mask, labels = frame.mask, (code.fresh("then"), code.fresh("else"))
        code.branch(frame.get(branch.args[0]), *labels, likely=branch.attr == Mark.LIKELY)
        for label, arm in zip(labels, branch.regions, strict=True):
            code.start(label)
            frame.mask = mask
            self.region(arm)

    def _masked_if(self, branch: If, exit: _Exit) -> None:
        frame, code = self.frame, self.code
        condition = frame.mask_of(branch.args[0])
        masks = frame.among_active(condition), frame.among_active(frame.masks.invert(condition))
        for mask, arm in zip(masks, branch.regions, strict=True):
            frame.mask, only = mask, arm[0]
            if isinstance(only, Jump) and (only.target is branch or len(only.args) <= _FEW_VALUES):
                self._arrive(only)
                continue
            exit.resume = code.fresh("next_arm")
            code.unless(frame.masks.any(mask), exit.resume)
            self.region(arm)
            code.start(exit.resume)
        code.jump(exit.label)

    # Jumps

    def _jump(self, jump: Jump) -> None:
        exit = self.exits[jump.target]
        if jump.opcode == "continue":
            self._enter(exit, jump.args)
            self.code.jump(exit.start, unroll=jump.target.attr != Mark.NEVER_UNROLL)
        else:
            self._arrive(jump)
            self.code.jump(self.awaiting[-1].resume if exit.awaited else exit.label)

    def _arrive(self, jump: Jump) -> None:
        frame, code, exit = self.frame, self.code, self.exits[jump.target]
        for cell, arg in zip(exit.results, jump.args, strict=True):
            value = frame.for_cell(arg, cell)
            cell.set(
                frame.where_active(value, cell.get()) if exit.awaited and cell.count else value
            )
        if exit.mask:
            mask = self._mask()
            exit.mask.set(code.binary("or", exit.mask.get(), mask) if exit.awaited else mask)

    def _mask(self) -> Operand:
        return self.frame.mask or self.frame.masks.full


def _index_arithmetic(ops: Sequence[Op]) -> set[Value]:
    found: set[Value] = set()
    pending = [op.args[1] for op in ops if op.opcode == "offset"]
    while pending:
        value = pending.pop()
        op = value.op
        if op is None or value in found:
            continue
        found.add(value)
        if op.opcode in ("add", "sub", "mul", "sext", "zext"):
            pending += op.args
        elif isinstance(op, Loop) and value in op.params and (again := latch(op)):
            pending.append(again.args[op.params.index(value)])
    return found
