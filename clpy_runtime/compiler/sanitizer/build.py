"""Make the checked version of a kernel: a program of its own, for the ordinary pipeline."""

import functools
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.analysis.call_graph import callers_first
from clpy_runtime.compiler.contract.abi import KernelCode, KernelInfo, Unit, Variant
from clpy_runtime.compiler.frontends import opencl_c
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    I64,
    LOCAL_ARGUMENTS,
    PTR,
    Access,
    Const,
    Function,
    Module,
    Slot,
    Value,
    walk,
)
from clpy_runtime.compiler.language.builtins.work_item import group_item_count, local_linear_id
from clpy_runtime.compiler.language.ctype import CType
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.pipeline import OPTIMISATIONS
from clpy_runtime.compiler.ready_library import library_function
from clpy_runtime.compiler.sanitizer import counters, records
from clpy_runtime.compiler.sanitizer.arithmetic import Arithmetic
from clpy_runtime.compiler.sanitizer.bounds import Bounds
from clpy_runtime.compiler.sanitizer.counting import Counting
from clpy_runtime.compiler.sanitizer.definedness import Definedness
from clpy_runtime.compiler.sanitizer.flow import Flow
from clpy_runtime.compiler.sanitizer.images import Images
from clpy_runtime.compiler.sanitizer.instrument import CHECKED, Context, Instrumenter, Survey
from clpy_runtime.compiler.sanitizer.meetings import Meetings
from clpy_runtime.compiler.sanitizer.outputs import find_outputs
from clpy_runtime.compiler.sanitizer.races import Races, Watching
from clpy_runtime.compiler.sanitizer.records import FIRST_ARGUMENT, Notes, Variable
from clpy_runtime.compiler.sanitizer.remarks import Remarked, remarked
from clpy_runtime.compiler.sanitizer.timeout import Timeout

# The checks' branches and calls leave an optimiser little to gain. This builds a third faster than
# the usual schedule, and runs a sixth slower.
_LIGHT_LLVM = "sroa jump_threading simplify_cfg codegen1 -enable-misched=0 -disable-lsr=1"
_LIGHT_SCHEDULE = (
    ("llvm", tuple(_LIGHT_LLVM.split())),
    ("skipped", tuple(name for name in OPTIMISATIONS if name != "plan_lanes")),
)


def generate(
    linked: driver.Linked, name: str, variant: Variant, checks: frozenset[str]
) -> tuple[KernelCode, Notes]:
    """Raises BuildError."""
    (kernel,) = (each.in_lockstep(variant.lockstep) for each in linked.kernels if each.name == name)
    checked, notes = driver.run_job(lambda: instrument(linked, kernel, checks))
    (entry,) = checked.kernels
    if records.COUNTS in checks:  # It needs the items of a warp one after another.
        variant = variant._replace(forced=(("dimension", 0), ("skipped", OPTIMISATIONS)))
    elif records.needs_items_in_order(checks):
        variant = variant._replace(forced=_LIGHT_SCHEDULE)
    return checked.generate(entry.name, variant), notes


def instrument(
    linked: driver.Linked,
    kernel: KernelInfo,
    checks: frozenset[str],
    lowered: Remarked | None = None,
) -> tuple[driver.Linked, Notes]:
    """`lowered` is the program with its remarks, if the caller has lowered it in its own way."""
    has_remarks = not checks.isdisjoint({"memory", "arithmetic"})
    program, parts = lowered or (remarked(linked) if has_remarks else (linked.program, {}))
    survey, root = Survey(program, checks, parts), program.graph.node(kernel.name)
    names = {function: name for name, function in program.functions.items()}
    reached = (node.source for node in callers_first(root))
    sources = [source for source in reached if source in names]
    shared = _shared_variables(program, sources)
    if root.uses_sub_groups or kernel.lockstep:
        survey.sub_group_size = kernel.sub_group_size
    survey.numbers = {slot: n for n, slot in enumerate(shared, FIRST_ARGUMENT + len(kernel.args))}
    aliases = {
        slot: survey.numbers[own] for slot, own in program.definitions.items() if own in shared
    }
    flow = Flow(kernel, {names[each]: each for each in sources}, survey.numbers | aliases)
    watching = Watching(survey, sources, flow)
    # With a byte to spare, a pointer to the end of one variable is not the start of the next.
    survey.stand_ins = {
        slot: Slot(slot.name, slot.size + 1, slot.align, "local", slot.location)
        for slot in shared
        if slot.space == "local"
    }
    functions = {
        names[each] + CHECKED: _instrumenter(survey, watching, each)[0].function()
        for each in sources
    }
    entry = _entry(survey, watching, kernel, root.source, shared)

    module = Module()
    module.functions = _helpers("helpers.cl", records) | functions | {entry.name: entry}
    if records.COUNTS in checks:
        module.functions |= _helpers("counting.cl", counters)
    checked = Program([module], library_function)
    checked.definitions, checked.offsets = program.definitions, program.offsets
    notes = Notes(
        survey.sites,
        [survey.variable(slot) for slot in shared],
        survey.unshared,
        survey.calls,
        find_outputs(survey, kernel, flow, _param_types(linked, kernel)),
        flow.granules,
        survey.searches,
        bool(watching.acquires),
        survey.sub_group_size,
    )
    info = records.checked_info(kernel)._replace(name=entry.name)
    return driver.Linked((info,), checked), notes


def _param_types(linked: driver.Linked, kernel: KernelInfo) -> Sequence[CType]:
    """None are known of a kernel from SPIR-V."""
    trees = (unit.content.program for unit in linked.units if not isinstance(unit.content, Module))
    functions = (function for each in trees for function in each.functions)
    return next((f.param_types for f in functions if f.kernel and f.name == kernel.name), ())


def _shared_variables(program: Program, functions: Sequence[Function]) -> list[Slot]:
    args = (arg for op in walk([each.body for each in functions]) for arg in op.args)
    local = [arg for arg in args if isinstance(arg, Slot) and arg.space == "local"]
    # A stored pointer may lead to any of the program's variables, also one that no code names.
    of_program = [program.definitions.get(slot, slot) for slot in program.offsets]
    return list(dict.fromkeys(local + of_program))


def _instrumenter(
    survey: Survey, watching: Watching, source: Function
) -> tuple[Instrumenter, Bounds]:
    """The other checks rely on `Bounds` to keep their own accesses in bounds."""
    b = Instrumenter(survey, source)
    b.checks.append(bounds := Bounds(b))
    definedness = None
    if "uninitialised" in survey.checks:
        b.checks.append(definedness := Definedness(b, bounds))
    if survey.checks & {"memory", "uninitialised", "races"}:
        b.checks.append(Images(b, bounds, definedness))
    if "arithmetic" in survey.checks:
        b.checks.append(Arithmetic(b))
    if "timeout" in survey.checks:
        b.checks.append(Timeout(b))
    if "races" in survey.checks:
        b.checks.append(Races(b, bounds, watching))
    if survey.checks & {"races", "divergence"}:
        b.checks.append(Meetings(b))
    if records.COUNTS in survey.checks:
        b.checks.append(Counting(b, bounds))
    return b, bounds


def _entry(
    survey: Survey, watching: Watching, kernel: KernelInfo, source: Function, shared: list[Slot]
) -> Function:
    """The new kernel. It gives each argument its origin, and calls the old one's checked copy."""
    b, bounds = _instrumenter(survey, watching, source)
    entry = Function(f"{kernel.name}.entry", [PTR, *types_of(source.params)], [])
    state, *params = entry.params
    b.bind(source.params, params)
    with b.inside(entry.body):
        local_id = local_linear_id(b)
        b.context = Context(state, local_id, b.cast("bitcast", LOCAL_ARGUMENTS, I64), Const(I64, 0))
        group = b.op("mul", _group_number(b), b.state_field("stride"))
        b.context = b.context._replace(item=b.op("add", group, local_id))

        places = {survey.numbers[slot]: b.value(slot) for slot in shared}
        olds = iter(source.params)
        for number, arg in enumerate(kernel.args, FIRST_ARGUMENT):
            old, *_ = (next(olds) for _ in range(arg.components))
            if arg.kind in ("buffer", "local"):
                position = b.object_field(Const(I64, number), "start")
                bounds.known[old] = bounds.of_object(Const(I64, number), position)
            elif arg.kind == "image":  # It points to the descriptor.
                bounds.known[old] = bounds.of_constant(number, arg.size)
            elif old.type is PTR:  # a struct
                own = survey.number_unshared(Variable(arg.name, "private", arg.size))
                bounds.known[old] = bounds.of_constant(own, arg.size)
            if arg.kind == "local":
                places[number] = b.value(old)

        with b.when(b.op("eq", local_id, 0)):
            if records.needs_items_in_order(survey.checks):
                b.group_helper("begin_group", group_item_count(b))
            for number, place in places.items() if survey.searches else ():
                _publish_address(b, number, place)
        for check in b.checks:
            check.before_kernel()
        b.call(source.name + CHECKED, [*b.context, *b.expanded(source.params)])
        for check in b.checks:
            check.after_kernel()
    return entry


def _group_number(b: Instrumenter) -> Value:
    number = b.work_item("group_id", 2)
    for axis in (1, 0):
        rows = b.op("mul", number, b.work_item("num_groups", axis))
        number = b.op("add", rows, b.work_item("group_id", axis))
    return number


def _publish_address(b: Instrumenter, number: int, place: Value) -> None:
    """Only the kernel knows where its variables are. Every group writes the same here."""
    index = Const(I64, number)
    anchor = b.op("mul", b.context.anchor, b.object_field(index, "is_local"))
    address = b.op("sub", b.cast("bitcast", place, I64), anchor)
    b.store(b.object_field_at(index, "address"), [address], Access("global", 8))


@functools.cache
def _helpers(file: str, contract: ModuleType) -> dict[str, Function]:
    types = [each for each in vars(contract).values() if isinstance(each, records.Record)]
    numbers = {k: v for k, v in vars(contract).items() if k.isupper() and isinstance(v, int)}
    code = Path(__file__).with_name(file).read_text(encoding="utf-8")
    source = "".join(each.declaration for each in types) + code
    options = " ".join(f"-D{name}={number}" for name, number in numbers.items())
    unit = Unit("opencl-c", source.encode(), options, {}, {})
    functions = opencl_c.translate(unit, library=True).module.functions
    for function in (each for each in functions.values() if each.hints == {"cold"}):
        function.hints |= {"rare"}
    return functions
