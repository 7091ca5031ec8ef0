"""The IR as text. Nothing is lost: `parser` reads it back.

    slot @table [constant 8 4] data "0100000002000000"      space, size and alignment
    function magnitude(%0:i32) -> i32 [noinline]
      %1:i1 = slt %0, 0 at "a.cl":2:11
      if.1 %1
        %2:i32 = sub 0, %0 [nsw] at 3:16
        break function %2
      else
        break if.1
      break function %0

An attribute follows the operands, in brackets. A location holds until the next one is given. A
constant shows its type unless `implied_type` tells it.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    I1,
    LOCAL_ARGUMENTS,
    Const,
    Construct,
    Function,
    Jump,
    Location,
    Loop,
    Op,
    Slot,
    Type,
    Value,
)

WORD = r"[A-Za-z_][\w.]*"
BODY_LABEL = "function"
INDENT = "  "


def format_function(function: Function) -> str:
    return format_functions([function])


def format_functions(functions: Iterable[Function]) -> str:
    """The functions, after all the slots that they mention."""
    printer = _Printer()
    bodies = ["\n".join(printer.function(function)) for function in functions]
    return "\n".join([*printer.declarations, "\n\n".join(bodies)])


def implied_type(operands: Sequence[Value | None], results: Sequence[Type]) -> Type | None:
    """The type of a bare number: that of the last other operand, or else of the first result."""
    for operand in reversed(operands):
        if operand is not None and not isinstance(operand, Const):
            return operand.type
    return results[0] if results else None


class _Printer:
    def __init__(self) -> None:
        self.declarations: list[str] = []
        self._slots: dict[Slot, str] = {LOCAL_ARGUMENTS: LOCAL_ARGUMENTS.name}
        self._names_taken = Counter([LOCAL_ARGUMENTS.name])
        self._numbers: dict[Value, int] = {}
        self._labels: dict[Construct, str] = {}
        self._location: Location | None = None

    def function(self, function: Function) -> Iterator[str]:
        self._numbers, self._labels = {}, {function.body: BODY_LABEL}
        words = [f"function {_word(function.name)}({self._definitions(function.params)})"]
        if function.body.results:
            words.append("-> " + ", ".join(map(str, types_of(function.body.results))))
        if function.hints:
            words.append(f"[{' '.join(sorted(function.hints))}]")
        self._location = function.location
        yield " ".join([*words, *_location(function.location, None)])
        for op in function.body.regions[0]:
            yield from self._op(op, INDENT)

    def _op(self, op: Op, indent: str) -> Iterator[str]:
        words = [f"{self._definitions(op.results)} ="] if op.results else []
        if isinstance(op, Construct):
            words.append(self._labels.setdefault(op, f"{op.opcode}.{len(self._labels)}"))
        else:
            words.append(op.opcode)
        if isinstance(op, Jump):
            words.append(self._labels.get(op.target, "?"))
        if isinstance(op, Loop) and op.params:
            words.append(f"({self._definitions(op.params)}) from")
        if op.args:
            implied = implied_type(op.args, types_of(op.results))
            words.append(", ".join(self._operand(arg, implied) for arg in op.args))
        if op.attr is not None:
            words.append(f"[{_attribute(op.attr)}]")
        words += _location(op.location, self._location)
        self._location = op.location
        yield indent + " ".join(words)
        if isinstance(op, Construct):
            for index, region in enumerate(op.regions):
                if index:
                    yield f"{indent}else"
                for inner in region:
                    yield from self._op(inner, indent + INDENT)

    def _definitions(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self._operand(value, None)}:{value.type}" for value in values)

    def _operand(self, value: Value, implied: Type | None) -> str:
        if isinstance(value, Const):
            return _number(value) + ("" if value.type is implied else f":{value.type}")
        if isinstance(value, Slot):
            return self._slot(value)
        return f"%{self._numbers.setdefault(value, len(self._numbers))}"

    def _slot(self, slot: Slot) -> str:
        if slot not in self._slots:
            twins = self._names_taken[slot.name]
            self._names_taken[slot.name] += 1
            self._slots[slot] = _word(slot.name) + (f"#{twins}" if twins else "")
            words = [f"slot @{self._slots[slot]} [{slot.space} {slot.size} {slot.align}]"]
            if slot.data is not None:
                words.append(f'data "{slot.data.hex()}"')
            for offset, target, addend in slot.relocations:
                words.append(f"pointer {offset} {self._slot(target)} {addend}")
            self.declarations.append(" ".join([*words, *_location(slot.location, None)]))
        return f"@{self._slots[slot]}"


def _number(constant: Const) -> str:
    if not constant.type.is_float:
        return str(constant.bits if constant.type is I1 else constant.signed)
    return repr(constant.real) if math.isfinite(constant.real) else hex(constant.bits)


def _word(text: str) -> str:
    return text if re.fullmatch(WORD, text, re.ASCII) else json.dumps(text)


def _location(location: Location | None, previous: Location | None) -> list[str]:
    if location == previous:
        return []
    if location is None:
        return ["at none"]
    file = "" if previous and previous.file == location.file else f"{json.dumps(location.file)}:"
    return [f"at {file}{location.line}:{location.column}"]


def _attribute(attribute: Any) -> str:
    """A record shows the fields that it needs, and then by name those that aren't the default."""
    if not hasattr(attribute, "_fields"):
        return _field(attribute)
    words = []
    for name, value in zip(attribute._fields, attribute, strict=True):
        if name not in attribute._field_defaults:
            words.append(_field(value))
        elif value != attribute._field_defaults[name]:
            words.append(name if value is True else f"{name}={_field(value)}")
    return " ".join(words)


def _field(value: Any) -> str:
    if hasattr(value, "_fields"):
        return f"({_attribute(value)})"
    if isinstance(value, tuple):
        return f"({' '.join(map(_field, value))})"
    return _word(str(value)) if isinstance(value, str) else str(value)
