"""Join translation units and the built-in library into one program."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

from clpy_runtime.compiler.analysis.call_graph import CallGraph, error
from clpy_runtime.compiler.contract.abi import KernelInfo, VariableBlock
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import Function, Location, Module, Slot, walk
from clpy_runtime.compiler.ir.opcodes import GROUP_QUERIES
from clpy_runtime.compiler.language.builtins.constants import INLINE_ASSEMBLY
from clpy_runtime.compiler.link.budget import MOST_INLINED_OPS, choose_inlined
from clpy_runtime.compiler.link.variables import lay_out_variables

Symbol = TypeVar("Symbol", Function, Slot)
Library = Callable[[str], Function | None]  # finds a built-in function by name

MOST_EXPANDED_OPS = 10**11  # with every call counted out; no real kernel comes near
_unit_numbers = itertools.count()


class Program:
    """The functions of all units by name, and for each `extern` variable its definition."""

    def __init__(self, modules: Sequence[Module], library: Library) -> None:
        self._library = library
        self.modules = modules
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Slot] = {}
        self.definitions: dict[Slot, Slot] = {}
        self.block = VariableBlock()
        self.offsets: dict[Slot, int] = {}  # of the variables in `block`
        self.graph = CallGraph(self._resolve)
        for module in modules:
            if len(modules) > 1:
                _hide_internal_names(module)
        for weak, module in itertools.product((False, True), modules):
            for name, function in module.functions.items():
                if (name in module.weak) == weak:
                    _define(self.functions, name, function, weak=weak)
            for name, slot in module.variables.items():
                if (name in module.weak) == weak and slot.data is not None:
                    _define(self.variables, name, slot, weak=weak)

    def kernels(self) -> tuple[KernelInfo, ...]:
        """Check that all that the kernels use exists, and complete their descriptions."""
        for module in self.modules:
            for name, slot in module.variables.items():
                if self.variables.get(name, slot) is not slot:
                    self.definitions[slot] = self.variables[name]
        declared = {name: info for each in self.modules for name, info in each.kernels.items()}
        kernels = [self._describe(info) for info in declared.values()]
        if len(self.modules) > 1:
            self._check_calls_between_units()
        self._place_variables(kernels)
        return tuple(kernels)

    def _place_variables(self, kernels: Sequence[KernelInfo]) -> None:
        used = {slot for info in kernels for slot in self.graph.node(info.name).slots}
        if any(s.space == "global" or s.relocations for s in [*used, *self.variables.values()]):
            ops = walk([function.body for function in self.functions.values()])
            mentioned = [arg for op in ops for arg in op.args if isinstance(arg, Slot)]
            slots = [*self.variables.values(), *mentioned]  # in the same order in every process
            self.block, self.offsets = lay_out_variables(slots, self.definitions)

    def _resolve(self, name: str, location: Location | None) -> Function:
        if name == INLINE_ASSEMBLY:
            raise error(location, "inline assembly is not supported, and a kernel can reach this")
        function = self.functions.get(name) or self._library(name)
        if function is None:
            raise error(location, f"'{name}' is called, but defined nowhere")
        return function

    def _describe(self, info: KernelInfo) -> KernelInfo:
        node = self.graph.node(info.name)
        if node.size > MOST_EXPANDED_OPS:
            message = f"the calls of kernel '{info.name}' add up to over {MOST_EXPANDED_OPS:.0e}"
            raise error(node.source.location, f"{message} operations")
        if node.size > MOST_INLINED_OPS:
            choose_inlined(node)  # so that it fails now, and not at the launch
        for slot in node.slots:
            only_declared = slot.space in ("constant", "global") and slot.data is None
            if only_declared and slot not in self.definitions:
                raise error(slot.location, f"'{slot.name}' is used, but defined nowhere")
        has_local_args = any(arg.kind == "local" for arg in info.args)
        cooperates = node.shares_with_group or node.uses_sub_groups or has_local_args
        return info._replace(
            local_size=sum(slot.size for slot in node.slots if slot.space == "local"),
            private_size=sum(slot.size for slot in node.slots if slot.space == "private"),
            observes_groups=cooperates or any(query in GROUP_QUERIES for query, _ in node.queries),
            cooperates=cooperates,
            has_loops="loop" in node.opcodes,
            enqueues=any(query == "outbox" for query, _ in node.queries),
        )

    def _check_calls_between_units(self) -> None:
        for op in walk([function.body for function in self.functions.values()]):
            if op.opcode == "call" and (callee := self.functions.get(op.attr)):
                expected = types_of(callee.params), types_of(callee.body.results)
                if (types_of(op.args), types_of(op.results)) != expected:
                    raise error(
                        op.location, f"this call does not match the definition of '{op.attr}'"
                    )


def _define(table: dict[str, Symbol], name: str, symbol: Symbol, *, weak: bool) -> None:
    if table.setdefault(name, symbol) is not symbol and not weak:
        raise error(symbol.location, f"'{name}' is defined in two of the linked units")


def _hide_internal_names(module: Module) -> None:
    """Give `static` names a suffix that no other unit has. Doing it again changes nothing."""
    number = next(_unit_numbers)
    renamed = {name: f"{name}.{number}" for name in module.internal if name not in module.kernels}
    module.internal = set()
    module.functions = {renamed.get(name, name): f for name, f in module.functions.items()}
    module.variables = {renamed.get(name, name): v for name, v in module.variables.items()}
    for op in walk([function.body for function in module.functions.values()]):
        if op.opcode == "call":
            op.attr = renamed.get(op.attr, op.attr)
