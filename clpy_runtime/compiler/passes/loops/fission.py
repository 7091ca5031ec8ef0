"""Split a loop that carries more values than the CPU has registers.

    for (...) { a = f(a); ... p = f(p); }    →    for (...) { a = f(a); ... h = f(h); }
                                                  for (...) { i = f(i); ... p = f(p); }

The components of a `float16`, or the accumulators of a tile, don't depend on each other. Every
batch of them gets a whole copy of the loop, and `prune` removes from it what belongs to the others.
That is valid if the loop changes no memory.
"""

from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.ir.nodes import I32, Const, Function, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_SPARE_REGISTERS = 3  # for what lives within one iteration
_FEWEST_REGISTERS = 4
_MOST_REPEATED_WORK = 1.3
_INTEGER_COST = 0.5  # Scalar integers have units of their own, which vectors leave idle.


class _Batch(NamedTuple):
    results: list[Value]
    vectors: set[Value]  # all that go into the results


def split_crowded_loops(function: Function, context: PassContext) -> Function | None:
    target, lanes = context.target, context.schedule.lanes
    room = target.registers * target.register_size // (I32.size * lanes) - _SPARE_REGISTERS
    if lanes == 1 or room < _FEWEST_REGISTERS:
        return None
    batches = {
        info.loop: found
        for info in context.loops
        if len(info.loop.results) > room // 2 and (exit := _plain_exit(info, context))
        if len(found := _batches(info, exit, context.lane_steps, room)) > 1
        if _repeats_little(found, info, context)
    }
    return prune(_Splitter(batches).rewrite(function)) if batches else None


def _plain_exit(info: LoopInfo, context: PassContext) -> Jump | None:
    """The one exit of a loop that only computes and loads, if all lanes take it together."""
    exit = info.only_exit
    if exit is None or info.loop in context.lane_uniformity.awaited:
        return None
    others = (op for op in info.body[:-1] if op is not exit.branch and op.opcode not in PURE)
    return exit.jump if all(op.opcode == "load" and not op.attr.volatile for op in others) else None


def _batches(info: LoopInfo, exit: Jump, lanes: LaneSteps, room: int) -> list[_Batch]:
    loop, following, inner = info.loop, info.following, set(info.ops)
    outside = {arg for op in info.ops for arg in op.args if arg.op not in inner}

    def needs(value: Value) -> set[Value]:
        """The vectors that go into a value, in this iteration or an earlier one."""
        found, pending = set(), [value]
        while pending:
            value = pending.pop()
            if value not in found and lanes.stride(value) is None:
                found.add(value)
                if value.op is not None and value.op in inner:
                    pending += value.op.args
                elif value in following:
                    pending.append(following[value])
        return found

    def has_room(batch: _Batch, own: set[Value]) -> bool:
        """The values from outside the body occupy a register all through the loop."""
        held = len(batch.vectors & outside)
        return held + len(own & outside - batch.vectors) <= max(room, held)

    batches: list[_Batch] = []
    for result, source in zip(loop.results, exit.args, strict=True):
        own = needs(source)
        fitting = (batch for batch in batches if has_room(batch, own))
        batch = max(fitting, key=lambda each: len(each.vectors & own), default=None)
        if batch is None:
            batches.append(batch := _Batch([], set()))
        batch.results.append(result)
        batch.vectors.update(own)
    return batches


def _repeats_little(batches: list[_Batch], info: LoopInfo, context: PassContext) -> bool:
    """Each copy of the loop also works out the scalars that its vectors are made from."""
    registers = max(context.schedule.lanes * I32.size // context.target.register_size, 1)
    inner = set(info.ops)

    def cost(vectors: set[Value]) -> float:
        pending = [value.op for value in vectors if value.op and value.op in inner]
        broadcast = {arg for op in pending for arg in op.args if arg.op in inner} - vectors
        scalars: set[Op] = set()
        while pending:
            for arg in pending.pop().args:
                if arg not in vectors and arg.op and arg.op in inner and arg.op not in scalars:
                    scalars.add(arg.op)
                    pending.append(arg.op)
        shared = sum(1 if _takes_floats(op) else _INTEGER_COST for op in scalars)
        return registers * len(vectors) + shared + sum(each.type.is_float for each in broadcast)

    work = [batch.vectors for batch in batches]
    return sum(map(cost, work)) <= _MOST_REPEATED_WORK * cost(set[Value]().union(*work))


def _takes_floats(op: Op) -> bool:
    return op.opcode in PURE and any(value.type.is_float for value in op.args)


class _Splitter(Rewriter):
    def __init__(self, batches: dict[Loop, list[_Batch]]) -> None:
        super().__init__()
        self.batches = batches
        self.foreign: set[Value] = set()  # These go only into other batches than the present one.

    def copy_loop(self, old: Loop) -> None:
        batches = self.batches.get(old, [_Batch(old.results, set())])
        results: dict[Value, Value] = {}
        for batch in batches:
            self.foreign = set[Value]().union(*(each.vectors for each in batches)) - batch.vectors
            super().copy_loop(old)
            results.update(zip(batch.results, self.all(batch.results), strict=True))
        self.values.update(results)
        self.foreign = set()

    def copy(self, op: Op) -> None:
        if op.opcode in PURE and op.results[0] in self.foreign:
            self.values[op.results[0]] = Const(op.results[0].type, 0)  # `prune` removes its users.
        else:
            super().copy(op)
