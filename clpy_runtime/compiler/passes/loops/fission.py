"""Split a loop that carries more values than the CPU has registers.

The components of a `float16`, or the accumulators of a tile, don't depend on each other. If the
loop changes no memory, it can run once for each batch of them that fits. Every batch gets a whole
copy of the loop, and `prune` removes from it what belongs to the others.
"""

from collections.abc import Iterable

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import latch
from clpy_runtime.compiler.ir.nodes import Function, If, Jump, Loop, Value, walk
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_SPARE_REGISTERS = 3  # for what lives within one iteration
_MOST_REPEATED_WORK = 1.3


def split_crowded_loops(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1 or context.variant.huge:
        return None
    shapes = context.lane_steps
    target = context.target
    registers = target.registers * target.register_size // (4 * context.schedule.lanes)
    room = registers - _SPARE_REGISTERS
    batches = {
        op: found
        for op in walk([function.body])
        if isinstance(op, Loop) and len(op.results) > room // 2 > 1 and _is_plain(op, shapes)
        if len(found := _batches(op, shapes, room)) > 1
    }
    return prune(_Splitter(batches).rewrite(function)) if batches else None


def _is_plain(loop: Loop, shapes: LaneSteps) -> bool:
    """It only computes and loads, and has one exit, which all lanes take together."""
    if (
        loop in shapes.uniformity.awaited
        or not latch(loop)
        or len(shapes.uniformity.structure.breaks[loop]) != 1
    ):
        return False
    exit = shapes.uniformity.structure.breaks[loop][0]
    return all(
        op.opcode in PURE
        or (op.opcode == "load" and not op.attr.volatile)
        or (
            isinstance(op, If)
            and op is shapes.uniformity.structure.parents[exit]
            and not op.results
        )
        or (isinstance(op, Jump) and op.target in (loop, shapes.uniformity.structure.parents[exit]))
        for op in walk(loop.regions[0])
    )


def _batches(loop: Loop, shapes: LaneSteps, room: int) -> list[list[Value]]:
    again, inner = latch(loop), set(walk(loop.regions[0]))
    assert again is not None
    following = dict(zip(loop.params, again.args, strict=True))

    def needs(value: Value) -> set[Value]:
        found, pending = set(), [value]
        while pending:
            value = pending.pop()
            if value not in found and shapes.stride(value) is None:
                found.add(value)
                if value.op is not None and value.op in inner:
                    pending += value.op.args
                elif value in following:
                    pending.append(following[value])
        return found

    def held(values: Iterable[Value]) -> int:
        return sum(value.op not in inner for value in values)

    batches: list[tuple[list[Value], set[Value]]] = []
    for result, source in zip(
        loop.results, shapes.uniformity.structure.breaks[loop][0].args, strict=True
    ):
        own = needs(source)
        if not batches or held(batches[-1][1] | own) > max(room, held(batches[-1][1])):
            batches.append(([], set()))
        batches[-1][0].append(result)
        batches[-1][1].update(own)
    work = [values for _, values in batches]
    if sum(map(len, work)) > _MOST_REPEATED_WORK * len(set[Value]().union(*work)):
        return []
    return [results for results, _ in batches]


class _Splitter(Rewriter):
    def __init__(self, batches: dict[Loop, list[list[Value]]]) -> None:
        super().__init__()
        self.batches = batches

    def copy_loop(self, old: Loop) -> None:
        results: dict[Value, Value] = {}
        for batch in self.batches.get(old, [old.results]):
            super().copy_loop(old)
            results.update(zip(batch, self.all(batch), strict=True))
        self.values.update(results)
