"""Say, at its place in the source, what the vectoriser makes of each assignment, branch and access.

Optimisation erases variables, so we plant a *probe* on each thing of interest, put that copy of the
kernel through the first passes, and ask the analyses about the probes' operands.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.analysis.uniformity import Uniformity, varies_along, varies_in_group
from clpy_runtime.compiler.contract.abi import KernelInfo, Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.ir.attributes import LaneLayout, Probe
from clpy_runtime.compiler.ir.nodes import (
    LAUNCH_ACCESS,
    PTR,
    Access,
    Const,
    Function,
    If,
    Location,
    Module,
    Op,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.link.budget import choose_inlined
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.passes.scalar.inline import Inliner
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.ready_library import library_function
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

# From the cheapest to the dearest. Where a line is compiled more than once, the dearest is shown.
TONES = {
    "uniform": "the same for neighbouring work-items: computed once, as a scalar",
    "contiguous": "neighbouring work-items use neighbouring addresses: one vector access",
    "linear": "grows by a fixed step from one work-item to the next",
    "strided": "the addresses follow a pattern: wide accesses and shuffles, or one for each run",
    "varying": "differs between work-items: a vector, or for a branch a mask",
    "gathered": "the addresses are unrelated: one access for each work-item",
    "barrier": "the loop over the work-items is cut here",
}


class Note(NamedTuple):
    location: Location
    subject: str  # a variable's name, "branch", "read", "write" and so on
    tone: str
    remark: str = ""


class _Prober(Rewriter):
    def __init__(self, arguments: Sequence[Value]) -> None:
        super().__init__()
        self._arguments = arguments  # a kernel's are uniform, which goes without saying
        self._assigned: set[Slot] = set()

    def copy(self, op: Op) -> None:
        self.location = op.location
        if isinstance(op, If) and not isinstance(op.args[0], Const):
            self._probe(op.args, Probe("branch"))
        elif op.opcode in ("load", "store", "atomic"):
            target = op.args[0]
            if op.attr.space != "private" and not _reads_launch(op.attr):
                size = sum(each.type.size for each in op.results or op.args[1:])
                self._probe(op.args[:1], Probe(_action(op), size))
            elif op.opcode == "store" and isinstance(target, Slot):
                self._probe_assignment(target, op.args[1:])
        super().copy(op)

    def _probe_assignment(self, variable: Slot, olds: Sequence[Value]) -> None:
        here, declared = self.location, variable.location
        if variable not in self._assigned and here and declared and here[:2] == declared[:2]:
            self.location = declared  # an initialiser's own place is its last operator
        self._assigned.add(variable)
        if variable.name != "temporary" and olds[0] not in self._arguments:
            self._probe(olds, Probe(variable.name))

    def _probe(self, olds: Sequence[Value], probe: Probe) -> None:
        self.effect("probe", self.all(olds), (), probe)


def notes_on_source(
    program: Program, kernel: KernelInfo, variant: Variant, schedule: Schedule, accesses: list[Note]
) -> list[Note]:
    """`accesses` say how the code really reaches memory, which beats any forecast."""
    module = Module()
    given = program.functions[kernel.name].params
    module.functions = {
        name: _Prober(given).rewrite(each) for name, each in program.functions.items()
    }
    probed = Program([module], library_function)
    inlined = choose_inlined(probed.graph.node(kernel.name))
    function = promote(Inliner(probed, inlined, variant, kernel.sub_group_size).kernel(kernel))
    source = varies_in_group if schedule.flat else varies_along(schedule.dimension)
    steps = LaneSteps(Uniformity(Structure(function), source))

    settled = {(note.location, note.subject) for note in accesses}
    forecasts = (note for note in _read_probes(function, steps) if note[:2] not in settled)
    candidates = defaultdict(list)
    for note in (*accesses, *forecasts):
        candidates[note[:2]].append(note)
    order = list(TONES).index
    return sorted(max(each, key=lambda note: order(note.tone)) for each in candidates.values())


def _read_probes(function: Function, steps: LaneSteps) -> Iterator[Note]:
    for op in walk([function.body]):
        if op.location and op.opcode == "barrier":
            yield Note(op.location, "barrier", "barrier", "cuts the loop over work-items")
        elif op.location and op.opcode == "probe":
            yield Note(op.location, op.attr.subject, *_shape(op.args, op.attr, steps))


def _shape(values: Sequence[Value], probe: Probe, steps: LaneSteps) -> tuple[str, str]:
    if steps.uniformity.varying.isdisjoint(values):
        return "uniform", ""
    stride = steps.stride(values[0]) if len(values) == 1 else None
    if probe.access_size:
        return _by_stride(stride, probe.access_size)
    if stride and probe.subject != "branch":
        return "linear", f"step {stride}{' bytes' if values[0].type is PTR else ''}"
    return "varying", ""


def _by_stride(stride: int | None, size: int) -> tuple[str, str]:
    if not stride:
        return "gathered", ""
    return ("contiguous", "") if stride == size else ("strided", f"{stride} bytes apart")


def notes_on_lanes(function: Function) -> Iterator[Note]:
    """On the accesses of a function that is ready for the emitter."""
    uniformity = Uniformity(Structure(function), varies_along(0))
    for op in walk([function.body]):
        if op.location and op.opcode in ("load", "store", "load_lanes", "store_lanes"):
            access = op.attr.access if isinstance(op.attr, LaneLayout) else op.attr
            if access.space not in ("private", "frame") and not _reads_launch(access):
                yield Note(op.location, _action(op), *_manner(op, uniformity))


def _manner(op: Op, uniformity: Uniformity) -> tuple[str, str]:
    layout = op.attr
    if not isinstance(layout, LaneLayout):
        return "gathered" if op.args[0] in uniformity.varying else "uniform", ""
    step = layout.steps[1]
    if layout.patterns or layout.steps != tuple(step * k for k in range(len(layout.steps))):
        return (
            "strided",
            "the distances are known only at run time" if layout.patterns else "in runs",
        )
    _, guard, _, swizzle, *stored = op.args
    moved = op.results or stored
    size = sum(value.type.size for value in moved)
    tone, remark = _by_stride(step, size) if step else ("uniform", "")
    if not isinstance(swizzle, Const) or swizzle.bits:
        return "strided", "neighbours, in another order"
    tested = "" if isinstance(guard, Const) else "where a run-time test holds"
    return tone, ", ".join(filter(None, (remark, tested)))


def _reads_launch(access: Access) -> bool:
    return access._replace(argument="") == LAUNCH_ACCESS


def _action(op: Op) -> str:
    return "atomic" if op.opcode == "atomic" else "read" if op.results else "write"
