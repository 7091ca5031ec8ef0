"""Write a kernel as LLVM IR with debug information.

Each instruction belongs to the statement before it. That goes for the loops over work-items too, so
a debugger never stops in them. A function has a *view* on its stack, and one more for each level of
calls that are inlined into it. Every statement writes the current tables there, and DWARF finds a
variable by way of the view and the table. The view has a table for each lane of a sub-group, and
says which one to show.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.routine import Routine
from clpy_runtime.compiler.codegen.scratch import Scratch
from clpy_runtime.compiler.codegen.text import Operand, quoted
from clpy_runtime.compiler.codegen.writer import Writer
from clpy_runtime.compiler.contract.abi import ENTRY_POINT
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import PTR, Op, Slot
from clpy_runtime.compiler.language.ctype import (
    ULONG,
    VOID,
    Array,
    CType,
    Member,
    Qualified,
    Record,
)
from clpy_runtime.compiler.stepping import watched
from clpy_runtime.compiler.stepping.dwarf import Field, Metadata
from clpy_runtime.compiler.stepping.lowering import Scope, Stop
from clpy_runtime.compiler.stepping.tables import FIRST_VARIABLE, IDS

_WORD = PTR.size
_SHOWN_LANE, _ACTIVE_LANES, _TABLES = 0, _WORD, 2 * _WORD  # Offsets in a view.
# This DWARF expression leads from a view to the table of the lane that is shown.
_TO_TABLE = (
    f"DW_OP_dup, DW_OP_deref, DW_OP_constu, {_WORD}, DW_OP_mul, DW_OP_plus, "
    f"DW_OP_plus_uconst, {_TABLES}, DW_OP_deref"
)
_ID = Qualified(Array(ULONG, 3))
_ITEM = Record(
    "struct",
    "work_item",
    [Member(name, _ID, index * _ID.type.size) for index, name in enumerate(IDS)],
    FIRST_VARIABLE * _WORD,
)
_FROM_HERE_ON = "; at "


@dataclass(eq=False)
class _Function:
    """What is known of the LLVM function that is being written."""

    is_entry: bool = False
    subprogram: str = ""
    call: str = ""  # Where the entry point calls the kernel.
    views: list[Operand] = field(default_factory=list)
    declared: set[tuple[int, ...]] = field(default_factory=set)  # The stops of the calls.
    declarations: list[str] = field(default_factory=list)


class DebugWriter(Writer):
    def __init__(
        self,
        target: Target,
        scratch: Scratch,
        definitions: Mapping[Slot, Slot],
        stops: Sequence[Stop],
        metadata: Metadata,
    ) -> None:
        super().__init__(target, scratch, definitions)
        self._stops = stops
        self._metadata = metadata
        self._function = _Function()
        self._symbols[watched.ON_ITEM_START.name] = ""  # It must not be declared as C's.

    def write(self, entry: Routine, name: str) -> str:
        parts = super().write(entry, name), watched.definitions(self._metadata)
        return "\n".join([*parts, self._metadata.text()])

    def _define(self, head: str, routine: Routine) -> None:
        caller, self._function = self._function, _Function(routine.function.name == ENTRY_POINT)
        entry, *body = self._body(routine).split("\n")
        function, self._function = self._function, caller
        head += ' "frame-pointer"="all"'
        suffix = ""
        if function.subprogram:
            head += f" !dbg {function.subprogram}"
            nowhere = self._metadata.node("DILocation", line=0, scope=function.subprogram)
            suffix = f", !dbg {nowhere}"
        lines = [f"define {head} {{", entry, *function.declarations]
        for line in body:
            if line.startswith(_FROM_HERE_ON):
                suffix = f", !dbg {line.removeprefix(_FROM_HERE_ON)}"
            else:
                lines.append(line + suffix if line.startswith(" ") else line)
        self._parts.append("\n".join([*lines, "}"]))

    def statement(self, frame: Frame, op: Op) -> None:
        code, function, metadata = frame.code, self._function, self._metadata
        if function.is_entry and not function.call:
            # The kernel counts as inlined into the loops, so its name stands for one item's start.
            scope, at = self._stops[op.attr.stops[0]]
            place = metadata.place(scope, at)
            function.subprogram = metadata.subprogram(ENTRY_POINT, [VOID], **place)
            function.call = metadata.node("DILocation", line=at.line, scope=function.subprogram)
        location = function.call
        for depth, (number, table) in enumerate(zip(op.attr.stops, op.args, strict=True)):
            if depth == len(function.views):
                function.views.append(code.alloca(f"[{_TABLES + frame.width * _WORD} x i8]", _WORD))
            view, calls = function.views[depth], op.attr.stops[:depth]
            scope, at = self._stops[number]
            tables = frame.shaped(table, frame.width if frame.width > 1 else 0)
            code.store(frame.first_active(), code.address(view, _SHOWN_LANE), _WORD)
            code.store(frame.active_bits(), code.address(view, _ACTIVE_LANES), _WORD)
            code.store(tables, code.address(view, _TABLES), _WORD)
            copy = function, calls
            if calls not in function.declared:
                function.declared.add(calls)
                self._declare(scope, copy, location, view, frame.width)
            location = metadata.location(scope, at, copy, location)

        code.lines.append(_FROM_HERE_ON + location)
        if op.attr.has_barrier:
            place = metadata.place(scope, at) | {"scope": metadata.scope(scope, copy)}
            label = metadata.distinct("DILabel", name='"__barrier"', **place)
            code.lines.append(f"#dbg_label({label}, {location})")
        code.do('call void asm sideeffect "nop", ""()')  # Every statement needs an address.

    def _declare(self, inner: Scope, copy: object, caller: str, view: Operand, lanes: int) -> None:
        """Declare the variables of the function that has the scope `inner`."""
        function, metadata, outermost = self._function, self._metadata, inner
        while outermost.outer:
            outermost = outermost.outer
        function.subprogram = function.subprogram or metadata.scope(outermost, copy)

        def declare(name: str, type: CType, scope: Scope, way: str, **fields: Field) -> None:
            variable = metadata.distinct(
                "DILocalVariable",
                name=quoted(name),
                type=metadata.type(type),
                scope=metadata.scope(scope, copy),
                **fields,
            )
            location = metadata.location(scope, scope.location, copy, caller)
            function.declarations.append(
                f"#dbg_declare({view}, {variable}, !DIExpression({way}), {location})"
            )

        params, variables = inner.subprogram.source.params, inner.subprogram.variables
        for index, (variable, scope) in enumerate(variables.items()):
            way = f"{_TO_TABLE}, DW_OP_plus_uconst, {(FIRST_VARIABLE + index) * _WORD}, DW_OP_deref"
            fields = metadata.place(scope, variable.at.location)
            fields["arg"] = index + 1 if index < len(params) else 0
            declare(variable.name, variable.qualified.type, scope, way, **fields)
        declare("__item", _ITEM, outermost, _TO_TABLE)
        if lanes > 1:
            declare("__lane", ULONG, outermost, f"DW_OP_plus_uconst, {_SHOWN_LANE}")
            declare("__active_lanes", ULONG, outermost, f"DW_OP_plus_uconst, {_ACTIVE_LANES}")
