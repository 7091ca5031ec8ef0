"""Check that a function obeys the rules in `nodes` and `opcodes`. Tests run it after each pass."""

from collections.abc import Sequence

from clpy_runtime.compiler.ir import opcodes
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I64,
    PTR,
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
from clpy_runtime.compiler.ir.printer import format_function


class InvalidIRError(Exception):
    pass


def verify(function: Function) -> None:
    try:
        _verify_region([function.body], set(function.params), set())
    except InvalidIRError as error:
        raise InvalidIRError(f"{error}\n{format_function(function)}") from None


def _verify_region(region: Region, visible: set[Value], around: set[Construct]) -> None:
    for op in region:
        _require(op, all(isinstance(a, Const | Slot) or a in visible for a in op.args), "scope")
        _require(op, _is_well_typed(op), f"types {_types(op.args)} → {_types(op.results)}")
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


def _is_well_typed(op: Op) -> bool:
    opcode, args, results = op.opcode, _types(op.args), _types(op.results)
    if isinstance(op, Jump):
        if opcode == "continue":
            return isinstance(op.target, Loop) and args == _types(op.target.params)
        return args == _types(op.target.results)
    if isinstance(op, Loop):
        return args == _types(op.params)
    if opcode in opcodes.INTEGER:
        return results[0].is_int and args == results * opcodes.INTEGER[opcode]
    if opcode in opcodes.FLOAT:
        return results[0].is_float and args == results * opcodes.FLOAT[opcode]
    if opcode in opcodes.COMPARISONS:
        on_floats = opcode in opcodes.FLOAT_COMPARISONS
        return results == [I1] and args == args[:1] * 2 and args[0].is_float == on_floats
    if opcode in opcodes.CASTS:
        return _can_cast(opcode, args[0], results[0])
    match opcode:
        case "if":
            return args == [I1]
        case "select":
            return args == [I1, *results, *results]
        case "offset":
            return args == [PTR, I64] and results == [PTR]
        case "load" | "store" | "atomic":
            elements = {*args[1:], *results}
            return args[0] is PTR and len(elements) == 1 and I1 not in elements
    others = (opcodes.PURE, opcodes.EFFECTS, opcodes.LANE_ACCESSES, opcodes.READS, {"block"})
    return any(opcode in each for each in others)


def _can_cast(opcode: str, source: Type, target: Type) -> bool:
    match opcode:
        case "sext" | "zext":
            return source.is_int and target.is_int and source.bits < target.bits
        case "trunc":
            return source.is_int and target.is_int and source.bits > target.bits
        case "fconvert":
            return source.is_float and target.is_float
        case "sitofp" | "uitofp":
            return source.is_int and target.is_float
        case "fptosi" | "fptoui":
            return source.is_float and target.is_int
    return source.bits == target.bits


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _require(op: Op, holds: bool, what: str) -> None:
    if not holds:
        raise InvalidIRError(f"{op.opcode} at {op.location}: wrong {what}")
