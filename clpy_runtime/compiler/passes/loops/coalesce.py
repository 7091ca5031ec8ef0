"""Join the accesses that a work-item makes to adjacent places, such as the members of a struct.

    x = p[i].x; y = p[i].y;          →        (x, y) = load 2 from &p[i].x

One by one, each would be a gather or a scatter. Together they are one wide access for each lane. A
joint load stands where its first part did, and a joint store where its last did. So loads move up
and stores move down, which is valid as long as no access passes an earlier store that it may
overlap, a branch, or an operation that orders memory. The variant must not be huge.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import access_size, elements, is_plain_access
from clpy_runtime.compiler.ir.nodes import Construct, Function, Op, Region, Value
from clpy_runtime.compiler.ir.opcodes import PURE

_MOST_ELEMENTS = 16
_MOST_STORES = 64  # Each access is compared with all the stores before it.

Run = list[Op]  # accesses that follow each other in memory, by address


def coalesce_accesses(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1 or context.variant.huge:
        return None
    constructs = (op for op in context.structure.ops if isinstance(op, Construct))
    found = [
        (region, runs)
        for construct in constructs
        for region in construct.regions
        if (runs := [run for batch in _batches(region, context) for run in _runs(batch, context)])
    ]
    for region, runs in found:
        region[:] = _rewritten(region, runs)
    return function if found else None


def _batches(region: Region, context: PassContext) -> Iterator[list[Op]]:
    """The stretches of accesses within which loads may move up, and stores down."""
    batch: list[Op] = []
    stores: list[Op] = []
    for op in region:
        if op.opcode in PURE:
            continue
        movable = is_plain_access(op)
        clashes = (context.aliasing.may_overlap(store, op) for store in stores)
        if not movable or len(stores) == _MOST_STORES or any(clashes):
            if len(batch) > 1:
                yield batch
            batch, stores = [], []
        if movable:
            batch.append(op)
            stores += [op] if op.opcode == "store" else []


def _runs(batch: list[Op], context: PassContext) -> Iterator[Run]:
    groups: defaultdict[Hashable, dict[int, Op]] = defaultdict(dict)
    for op in batch:
        stride = context.lane_steps.stride(op.args[0])
        is_vector_access = stride is not None and abs(stride) in (0, access_size(op))
        if not is_vector_access and op.attr.space != "private":
            terms, start = context.aliasing.position(op.args[0])
            groups[op.opcode, terms, elements(op)[0].type.size].setdefault(start, op)
    for group in groups.values():
        for start in sorted(group):
            run: Run = []
            while start in group and sum(len(elements(op)) for op in run) < _MOST_ELEMENTS:
                run.append(group.pop(start))
                start += access_size(run[-1])
            if len(run) > 1:
                yield run


def _rewritten(region: Region, runs: list[Run]) -> Region:
    positions = {op: position for position, op in enumerate(region)}
    joined = {op for run in runs for op in run}
    pick = {"load": min, "store": max}
    anchors = {pick[run[0].opcode](run, key=positions.__getitem__): run for run in runs}
    b = Builder()
    for op in region:
        if op in anchors:
            _join(b, op, anchors[op])
        elif op not in joined:
            b.append(op)
    return b.region


def _join(b: Builder, anchor: Op, run: Run) -> None:
    b.location = anchor.location
    pointer = b.offset(anchor.args[0], -sum(map(access_size, run[: run.index(anchor)])))
    values = [value for op in run for value in elements(op)]
    type = values[0].type
    access = run[0].attr._replace(align=min(type.size, run[0].attr.align))
    if anchor.opcode == "store":
        b.store(pointer, [b.cast("bitcast", value, type) for value in values], access)
        return
    load = Op("load", (pointer,), (), access, anchor.location)
    b.append(load)
    for value in values:  # The old results live on, so their users need no change.
        if value.type is type:
            value.op = load
            load.results.append(value)
        else:
            load.results.append(Value(type, load))
            value.op = Op("bitcast", load.results[-1:], (), None, anchor.location)
            value.op.results.append(value)
            b.append(value.op)
