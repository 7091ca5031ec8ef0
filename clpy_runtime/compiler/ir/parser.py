"""Read the text that `printer` writes.

Text that people write may also name its values (`%sum`) and labels (`loop.outer`) as it likes, and
have blank lines and comments, which start with a semicolon.
"""

import functools
import json
import re
import typing
from collections.abc import Callable
from typing import Any, TypeVar

from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.nodes import (
    FLOAT_TYPES,
    INT_TYPES,
    LOCAL_ARGUMENTS,
    PTR,
    Block,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Location,
    Loop,
    Op,
    Region,
    Relocation,
    Slot,
    Space,
    Type,
    Value,
    const,
)
from clpy_runtime.compiler.ir.opcodes import OPCODES
from clpy_runtime.compiler.ir.printer import BODY_LABEL, INDENT, WORD, implied_type

T = TypeVar("T")

_TOKEN = re.compile(
    rf'"(?:[^"\\]|\\.)*"|;.*|%[\w.]+|{WORD}|->|0x[0-9a-f]+|-?\d+(?:\.\d+)?(?:e[-+]\d+)?|\S'
)
_TYPES = {type.name: type for type in (*INT_TYPES.values(), *FLOAT_TYPES.values(), PTR)}
_END = ""


class IRSyntaxError(Exception):
    pass


def parse_function(text: str) -> Function:
    (function,) = parse_functions(text)
    return function


def parse_functions(text: str) -> list[Function]:
    """The result is not verified."""
    parser = _Parser()
    for position, line in enumerate(text.split("\n"), 1):
        tokens = [token for token in _TOKEN.findall(line) if not token.startswith(";")]
        try:
            if tokens:
                parser.read(_Line(tokens), (len(line) - len(line.lstrip())) // len(INDENT))
        except (IRSyntaxError, LookupError, TypeError, ValueError) as error:
            reason = f"unknown {error}" if isinstance(error, KeyError) else error
            raise IRSyntaxError(f"line {position}: {reason}: {line.strip()}") from None
    return parser.functions


class _Line:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = [_END, *reversed(tokens)]

    def peek(self) -> str:
        return self._tokens[-1]

    def take(self) -> str:
        if self.peek() == _END:
            raise IRSyntaxError("the line ends too soon")
        return self._tokens.pop()

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise IRSyntaxError(f"expected '{token}' before '{self.peek()}'")

    def word(self) -> str:
        token = self.take()
        return str(json.loads(token)) if token.startswith('"') else token

    def integer(self) -> int:
        return int(self.take())

    def type(self) -> Type:
        return _TYPES[self.take()]

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def until(self, closer: str, item: Callable[[], T]) -> list[T]:
        items = []
        while not self.accept(closer):
            items.append(item())
            self.accept(",")
        return items

    def definition(self) -> tuple[str, Type]:
        name = self.take()
        self.expect(":")
        return name, self.type()

    def location(self, previous: Location | None) -> Location | None:
        if not self.accept("at"):
            return previous
        if self.accept("none"):
            return None
        file = previous.file if previous else ""
        if self.peek().startswith('"'):
            file = self.word()
            self.expect(":")
        line = self.integer()
        self.expect(":")
        return Location(file, line, self.integer())

    def attribute(self, kind: Any, closer: str) -> Any:
        """Read a value of the type `kind`, and the bracket that closes it."""
        if typing.get_origin(kind) is tuple:
            return tuple(self.until(closer, lambda: self._field(typing.get_args(kind)[0])))
        if not hasattr(kind, "_fields"):
            value = self._field(kind)
            self.expect(closer)
            return value
        types = _field_types(kind)
        fields = {
            name: self._field(types[name]) for name in types if name not in kind._field_defaults
        }
        while not self.accept(closer):
            name = self.take()
            fields[name] = self._field(types[name]) if self.accept("=") else True
        return kind(**fields)

    def _field(self, kind: Any) -> Any:
        if self.accept("("):
            return self.attribute(kind, ")")
        return kind(self.word()) if kind in (int, Mark) else self.word()


_field_types = functools.cache(typing.get_type_hints)


class _Parser:
    def __init__(self) -> None:
        self.functions: list[Function] = []
        self._slots = {(LOCAL_ARGUMENTS.name, 0): LOCAL_ARGUMENTS}
        self._values: dict[str, Value] = {}
        self._labels: dict[str, Construct] = {}
        self._open: list[tuple[Construct, Region]] = []  # one for each level of indentation
        self._location: Location | None = None

    def read(self, line: _Line, depth: int) -> None:
        if depth == 0:
            {"slot": self._declare_slot, "function": self._start_function}[line.take()](line)
        elif line.accept("else"):
            branch, _ = self._open[depth]
            self._open[depth:] = [(branch, branch.regions[1])]
        else:
            del self._open[depth:]
            self._open[depth - 1][1].append(self._op(line))
        if line.peek() != _END:
            raise IRSyntaxError(f"unexpected '{line.peek()}'")

    def _slot(self, line: _Line) -> Slot:
        """A slot's data may point to a slot that is declared later, so any mention makes it."""
        line.expect("@")
        name = line.word()
        twins = line.integer() if line.accept("#") else 0
        return self._slots.setdefault((name, twins), Slot(name, 0, 1))

    def _declare_slot(self, line: _Line) -> None:
        slot = self._slot(line)
        line.expect("[")
        slot.space = typing.cast(Space, line.take())
        slot.size, slot.align = line.until("]", line.integer)
        slot.data = bytes.fromhex(line.word()) if line.accept("data") else None
        relocations = []
        while line.accept("pointer"):
            relocations.append(Relocation(line.integer(), self._slot(line), line.integer()))
        slot.relocations = relocations
        slot.location = line.location(None)

    def _start_function(self, line: _Line) -> None:
        name = line.word()
        line.expect("(")
        params = line.until(")", line.definition)
        results = line.separated(line.type) if line.accept("->") else []
        hints = frozenset(line.until("]", line.word) if line.accept("[") else ())
        self._location = line.location(None)
        function = Function(name, [type for _, type in params], results, hints, self._location)
        self.functions.append(function)
        self._values, self._labels = {}, {BODY_LABEL: function.body}
        self._define(params, function.params)
        self._open = [(function.body, function.body.regions[0])]

    def _op(self, line: _Line) -> Op:
        results = line.separated(line.definition) if line.peek().startswith("%") else []
        if results:
            line.expect("=")
        label = line.take()
        opcode, types = label.partition(".")[0], [type for _, type in results]
        kind = OPCODES[opcode].attribute
        target = self._labels[line.take()] if opcode in ("break", "continue") else None
        params = line.until(")", line.definition) if line.accept("(") else []
        line.accept("from")
        args = self._operands(line, types)

        op = Jump(opcode, target, args, None) if target else _new_op(opcode, args, types)
        if line.accept("["):
            op.attr = line.attribute(Mark if isinstance(kind, tuple) else kind, "]")
        op.location = self._location = line.location(self._location)
        self._define(results, op.results)
        self._define(params, op.params if isinstance(op, Loop) else [])
        if isinstance(op, Construct):
            self._labels[label] = op
            self._open.append((op, op.regions[0]))
        return op

    def _define(self, definitions: list[tuple[str, Type]], values: list[Value]) -> None:
        for (name, type), value in zip(definitions, values, strict=True):
            value.type = type
            self._values[name] = value

    def _operands(self, line: _Line, result_types: list[Type]) -> list[Value]:
        if line.peek() in (_END, "[", "at"):
            return []
        operands = line.separated(lambda: self._operand(line))
        implied = implied_type([None if isinstance(x, str) else x for x in operands], result_types)
        return [_constant(each, implied) if isinstance(each, str) else each for each in operands]

    def _operand(self, line: _Line) -> Value | str:
        """A bare number stays text until its type is known."""
        if line.peek() == "@":
            return self._slot(line)
        token = line.take()
        if token.startswith("%"):
            return self._values[token]
        return _constant(token, line.type()) if line.accept(":") else token


def _new_op(opcode: str, args: list[Value], types: list[Type]) -> Op:
    match opcode:
        case "block":
            return Block(types)
        case "if":
            (condition,) = args
            return If(condition, types)
        case "loop":
            return Loop(args, types)
    return Op(opcode, args, types)


def _constant(text: str, type: Type | None) -> Const:
    if type is None:
        raise IRSyntaxError(f"{text} needs a type")
    is_bits = not type.is_float or text.startswith("0x")
    return Const(type, int(text, 0)) if is_bits else const(type, float(text))
