"""Join the accesses that a work-item makes to adjacent places, such as the members of a struct.

One by one, each would be a gather or a scatter. Together they are one wide access for each lane.
This edits the function in place, and takes it that no 32-bit index wraps within an object.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import elements, made_by, split_sum
from clpy_runtime.compiler.ir.nodes import I32, Const, Construct, Function, Op, Region, Value, walk
from clpy_runtime.compiler.ir.opcodes import PURE

_MOST_ELEMENTS = 16


def coalesce_accesses(function: Function, context: PassContext) -> Function | None:
    if context.schedule.lanes == 1 or context.variant.huge:
        return None
    shapes = context.lane_steps
    changed = False
    for construct in [op for op in walk([function.body]) if isinstance(op, Construct)]:
        for region in construct.regions:
            if runs := [run for stretch in _stretches(region) for run in _runs(stretch, shapes)]:
                region[:] = _rewritten(region, runs)
                changed = True
    return function if changed else None


def _stretches(region: Region) -> Iterator[list[Op]]:
    """Loads with no store among them, and stores with no load among them."""
    stretch: list[Op] = []
    for op in region:
        if op.opcode in PURE:
            continue
        is_access = op.opcode in ("load", "store") and not op.attr.volatile
        if stretch and (not is_access or op.opcode != stretch[0].opcode or _may_clash(stretch, op)):
            yield stretch
            stretch = []
        if is_access:
            stretch.append(op)


def _may_clash(stretch: list[Op], op: Op) -> bool:
    """A store may be delayed only past others to different bytes of the same thing."""
    if op.opcode == "load":
        return False
    key, start = _place(op.args[0])
    return any(
        other_key != key or (other < start + _size(op) and start < other + _size(each))
        for each in stretch
        for other_key, other in [_place(each.args[0])]
    )


def _runs(stretch: list[Op], shapes: LaneSteps) -> Iterator[list[Op]]:
    """Accesses that follow each other in memory, by address."""
    groups: defaultdict[Hashable, dict[int, Op]] = defaultdict(dict)
    for op in stretch if len(stretch) > 1 else ():
        stride = shapes.stride(op.args[0])
        if stride != 0 and abs(stride or 0) != _size(op) and op.attr.space != "private":
            key, start = _place(op.args[0])
            groups[key, elements(op)[0].type.size].setdefault(start, op)
    for group in groups.values():
        for start in sorted(group):
            run: list[Op] = []
            while start in group and sum(len(elements(op)) for op in run) < _MOST_ELEMENTS:
                run.append(group.pop(start))
                start += _size(run[-1])
            if len(run) > 1:
                yield run


def _place(pointer: Value) -> tuple[Hashable, int]:
    """What an address is relative to, and how many bytes past that it lies."""
    op = made_by(pointer, "offset")
    if op is None:
        return pointer, 0
    (key, start), index = _place(op.args[0]), op.args[1]
    if isinstance(index, Const):
        return key, start + index.signed * op.attr
    if (extension := made_by(index, "sext", "zext")) and extension.args[0].type is I32:
        index = extension.args[0]
    index, addend = split_sum(index)
    return (key, index, op.attr), start + addend * op.attr


def _size(access: Op) -> int:
    return sum(value.type.size for value in elements(access))


def _rewritten(region: Region, runs: list[list[Op]]) -> Region:
    """A joint load stands where its first part did, and a joint store where its last did."""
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


def _join(b: Builder, anchor: Op, run: list[Op]) -> None:
    b.location = anchor.location
    pointer = b.offset(anchor.args[0], -sum(map(_size, run[: run.index(anchor)])))
    values = [value for op in run for value in elements(op)]
    type = values[0].type
    access = run[0].attr._replace(align=min(type.size, run[0].attr.align))
    if anchor.opcode == "store":
        b.store(pointer, [b.cast("bitcast", value, type) for value in values], access)
        return
    load = Op("load", (pointer,), (), access, anchor.location)
    b.append(load)
    for value in values:  # the old results live on, so their users need no change
        if value.type is type:
            value.op = load
            load.results.append(value)
        else:
            load.results.append(Value(type, load))
            value.op = Op("bitcast", load.results[-1:], (), None, anchor.location)
            value.op.results.append(value)
            b.append(value.op)
