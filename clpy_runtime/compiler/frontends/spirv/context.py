"""What each id stands for, so far. Asking for an id as what it isn't raises MalformedError."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from clpy_runtime.compiler.frontends.spirv import layout
from clpy_runtime.compiler.frontends.spirv.binary import (
    Instruction,
    MalformedError,
    Parsed,
    require,
)
from clpy_runtime.compiler.frontends.spirv.idioms import index_ids
from clpy_runtime.compiler.frontends.spirv.layout import Operand
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import (
    BOOL,
    CType,
    Pointer,
    Qualified,
    Scalar,
    Vector,
    element_of,
)
from clpy_runtime.compiler.language.values import FoldingBuilder

SOURCE_NAME = "<spir-v>"  # where there is no OpLine, an instruction's number is its line in this
INTEGER, FLOAT, BOOLEAN = "integer", "floating-point", "boolean"  # the kinds of number
_MOST_SCALARS = 4_000_000  # in all of a module's values


class Signature(NamedTuple):
    result: CType
    params: tuple[CType, ...]


class Aggregate(NamedTuple):
    """A constant struct or array. It may be huge, so it is taken apart only if it is used."""

    type: CType
    members: tuple[int, ...]  # their ids; none if it is all zeros


class Context:
    def __init__(self, parsed: Parsed, specialised: Mapping[int, bytes], fingerprint: str) -> None:
        self.fingerprint = fingerprint  # of the module and its specialisation constants
        self.definitions = parsed.definitions
        self.indices = index_ids(parsed.definitions)
        self.specialised = specialised
        self.module = ir.Module()
        self.b = FoldingBuilder()
        self.current: Instruction | None = None
        self.line: ir.Location | None = None  # from the OpLine that is in force
        self.names: dict[int, str] = {}
        self.types: dict[int, CType] = {}
        self.signatures: dict[int, Signature] = {}
        self.depths: dict[int, int] = {}  # how deeply each type nests
        self.values: dict[int, Operand] = {}
        self.aggregates: dict[int, Aggregate] = {}
        self.inputs: dict[int, Callable[[], Operand]] = {}  # built-in variables, made at each use
        self.callees: dict[int, tuple[str, Signature]] = {}
        self.may_contract = False
        self.in_function = False
        self.static_bytes = 0
        self._decorations = parsed.decorations
        self._scalars = 0

    def visit(self, inst: Instruction) -> None:
        """Errors and new operations belong to `inst` from now on."""
        self.current = inst
        if inst.name == "Line":
            self.line = ir.Location(self.string(inst.word(0)), inst.word(1), inst.word(2))
        elif inst.name in ("NoLine", "Label"):
            self.line = None
        self.b.location = self.line or ir.Location(SOURCE_NAME, inst.number, 1)

    def decoration(self, id: int, name: str) -> Instruction | None:
        return self._decorations.get(id, {}).get(name)

    def name(self, id: int) -> str:
        return re.sub(r"[^\w.]", "_", self.names.get(id) or f"_{id}")

    def definition(self, id: int, name: str) -> Instruction:
        found = self.definitions.get(id)
        if found is None or found.name != name:
            raise MalformedError(f"%{id} is not an Op{name}")
        return found

    def string(self, id: int) -> str:
        return self.definition(id, "String").string(0)

    def type(self, id: int) -> CType:
        if id not in self.types:
            raise MalformedError(f"%{id} is not the type of a value, or is used too early")
        return self.types[id]

    def define(self, inst: Instruction, parts: Parts) -> None:
        type = self.type(inst.type_id)
        if tuple([part.type for part in parts]) != layout.part_types(type):
            raise MalformedError(f"its operands do not give a result of the type '{type}'")
        self.values[inst.result] = Operand(type, parts)

    def value(self, id: int, like: CType | None = None) -> Operand:
        """If `like` is given, the value must be made of the same scalars as that type."""
        value = self.values.get(id) or self._unusual_value(id)
        self.count(len(value.parts))
        if like and like is not value.type:
            _check_same_scalars(id, value.type, like)
        return value

    def _unusual_value(self, id: int) -> Operand:
        if id in self.inputs:
            return self.inputs[id]()
        if id not in self.aggregates:
            raise MalformedError(f"%{id} is not a value, or is used too early")
        type, members = self.aggregates[id]
        parts = layout.zeros(type)
        if members:
            parts = [part for each in members for part in self.value(each).parts]
        self.values[id] = Operand(type, parts)
        return self.values[id]

    def count(self, scalars: int) -> None:
        """A few instructions on large values could otherwise keep the compiler busy for ever."""
        self._scalars += scalars
        require(self._scalars <= _MOST_SCALARS, "the module's values are too large in all")

    def numbers(self, id: int, kind: str, like: CType | None = None) -> Operand:
        """A scalar or a vector whose components are of that kind."""
        value = self.value(id, like)
        element(value.type, kind, f"%{id}")
        return value

    def scalar(self, id: int, kind: str) -> ir.Value:
        parts = self.numbers(id, kind).parts
        require(len(parts) == 1, f"%{id} must not be a vector")
        return parts[0]

    def integer(self, id: int, type: Scalar) -> Operand:
        """An integer of any width, as `type`."""
        resized = self.b.resize(self.scalar(id, INTEGER), type.ir_type, signed=type.signed)
        return Operand(type, [resized])

    def constant(self, id: int) -> int:
        value = self.scalar(id, INTEGER)
        if not isinstance(value, ir.Const):
            raise MalformedError(f"%{id} must be a constant")
        return value.bits

    def handle(self, id: int, type: CType) -> ir.Value:
        """A queue, an event or a reservation."""
        found, parts = self.value(id)
        require(found == type, f"%{id} has the type '{found}', where '{type}' is needed")
        return parts[0]

    def pointer(self, id: int) -> tuple[ir.Value, Qualified]:
        type, parts = self.value(id)
        if not isinstance(type, Pointer):
            raise MalformedError(f"%{id} must be a pointer, but has the type '{type}'")
        return parts[0], type.target


# Each takes an instruction, and gives the parts of its result.
Handler = Callable[[Context, Instruction], Parts]
Table = dict[str, Handler]


def element(type: CType, kind: str, what: str = "the result") -> Scalar:
    """The type of the components, which must be of that kind."""
    if isinstance(type, Scalar | Vector):
        found = element_of(type)
        if kind == (BOOLEAN if found is BOOL else FLOAT if found.is_float else INTEGER):
            return found
    raise MalformedError(f"{what} must be {kind}, but has the type '{type}'")


def _check_same_scalars(id: int, type: CType, like: CType) -> None:
    if layout.part_types(type) != layout.part_types(like):
        raise MalformedError(f"%{id} has the type '{type}', where '{like}' is needed")
