"""Check that a function obeys the rules in `nodes` and the table in `opcodes`."""

from collections.abc import Callable, Sequence

from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import types_of
from clpy_runtime.compiler.ir.nodes import (
    I1,
    Const,
    Construct,
    Function,
    Jump,
    Loop,
    Op,
    Region,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import ATOMIC_OPERATIONS, OPCODES, WORK_ITEM_QUERIES, Trait
from clpy_runtime.compiler.ir.printer import format_function

_KINDS: dict[str, Callable[[Type], bool]] = {
    **dict.fromkeys("IJ", lambda type: type.is_int),
    **dict.fromkeys("FG", lambda type: type.is_float),
    **dict.fromkeys("AB", lambda type: True),
    "N": lambda type: not type.is_float,
    "E": lambda type: type is not I1,
}
_SIZE_RULES: dict[Trait, Callable[[int, int], bool]] = {
    Trait.WIDENS: int.__lt__,
    Trait.NARROWS: int.__gt__,
    Trait.KEEPS_SIZE: int.__eq__,
}
_ATOMIC_OPERANDS = {"load": 0, "cmpxchg": 2}  # The others have one.


class InvalidIRError(Exception):
    pass


def verify(function: Function) -> None:
    try:
        _verify_region([function.body], set(function.params), set())
    except InvalidIRError as error:
        raise InvalidIRError(f"{error}\n{format_function(function)}") from None


def _verify_region(region: Region, visible: set[Value], around: set[Construct]) -> None:
    for op in region:
        _require(op, op.opcode in OPCODES, "opcode")
        _require(op, all(isinstance(a, Const | Slot) or a in visible for a in op.args), "scope")
        _require(op, all(result.op is op for result in op.results), "owner of a result")
        _require(op, _has_right_attribute(op), f"attribute {op.attr!r}")
        _require(op, _is_well_typed(op), f"types {types_of(op.args)} → {types_of(op.results)}")
        if isinstance(op, Jump):
            _require(op, op is region[-1], "position")
            _require(op, op.target in around, "target")
        elif isinstance(op, Construct):
            params = op.params if isinstance(op, Loop) else []
            around.add(op)
            visible.update(params)
            for inner in op.regions:
                _require(op, bool(inner) and isinstance(inner[-1], Jump), "end of region")
                _verify_region(inner, visible, around)
            visible.difference_update(params)
            around.remove(op)
        visible.update(op.results)
    visible.difference_update(result for op in region for result in op.results)


def _has_right_attribute(op: Op) -> bool:
    wanted = OPCODES[op.opcode].attribute
    if isinstance(wanted, tuple):
        return op.attr is None or (isinstance(op.attr, Mark) and op.attr in wanted)
    if not isinstance(op.attr, wanted):
        return False
    match op.opcode:
        case "atomic":
            operands = _ATOMIC_OPERANDS.get(op.attr.operation, 1)
            return op.attr.operation in ATOMIC_OPERATIONS and len(op.args) == 1 + operands
        case "work_item":
            return op.attr.name in WORK_ITEM_QUERIES and op.attr.dimension in range(3)
    return True


def _is_well_typed(op: Op) -> bool:
    args, results = types_of(op.args), types_of(op.results)
    if isinstance(op, Jump):
        may_jump = op.opcode == "break" or isinstance(op.target, Loop)
        return may_jump and args == types_of(op.receivers)
    if isinstance(op, Loop):
        return args == types_of(op.params)
    opcode = OPCODES[op.opcode]
    letters: dict[str, Type] = {}
    sides = zip(opcode.signature.split("->"), (args, results), strict=True)
    if not all(_matches(side.replace(",", " ").split(), types, letters) for side, types in sides):
        return False
    rules = (rule for trait, rule in _SIZE_RULES.items() if trait in opcode.traits)
    return all(rule(args[0].bits, results[0].bits) for rule in rules)


def _matches(patterns: list[str], types: Sequence[Type], letters: dict[str, Type]) -> bool:
    """Whether `types` fit one side of a signature. `letters` has the types chosen so far."""
    last = patterns[-1] if patterns else ""
    if last == "...":
        patterns, types = patterns[:-1], types[: len(patterns) - 1]
    elif last.endswith(("+", "*")):
        repeats = max(len(types) - len(patterns) + 1, last.endswith("+"))
        patterns = patterns[:-1] + [last[:-1]] * repeats
    return len(patterns) == len(types) and all(
        _KINDS[pattern](type) and letters.setdefault(pattern, type) is type
        if pattern in _KINDS
        else pattern == type.name
        for pattern, type in zip(patterns, types, strict=True)
    )


def _require(op: Op, holds: bool, what: str) -> None:
    if not holds:
        raise InvalidIRError(f"{op.opcode} at {op.location}: wrong {what}")
