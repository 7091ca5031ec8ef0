"""Atomic operations. Lanes take turns, in order, unless one operation can stand for them all."""

from clpy_runtime.compiler.codegen.across import combine, reduce, scan, sum_in_order
from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.text import Code, Operand, integer, type_name
from clpy_runtime.compiler.ir.nodes import I1, INT_TYPES, Access, Op, Type

_RMW_NAMES = {"smin": "min", "smax": "max"}
_ASSOCIATIVE = frozenset({"add", "sub", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"})


def emit_atomic(frame: Frame, op: Op) -> Operand:
    code, access, type = frame.code, op.attr, op.results[0].type
    operands = [frame.get(arg) for arg in op.args]
    is_used = bool(frame.uniformity.structure.users.get(op.results[0]))
    if frame.width > 1 and not operands[0].lanes and access.operation in _ASSOCIATIVE:
        opcode = "add" if access.operation == "sub" else access.operation
        values = frame.vector(op.args[1])
        old = _scalar(code, access, type, operands[0], reduce(frame, opcode, values))
        if not is_used:
            return old
        earlier_lanes = scan(frame, opcode, values, inclusive=False)
        return combine(code, access.operation, frame.splat(old), earlier_lanes)
    is_group_sum = (access.operation, access.space) == ("fadd", "local") and not is_used
    if frame.width > 1 and not operands[0].lanes and is_group_sum:
        old = code.load(type, 0, operands[0], type.size)
        code.store(sum_in_order(frame, old, frame.vector(op.args[1])), operands[0], type.size)
        return old
    results = frame.each_lane(
        operands, [type] * is_used, lambda each: [_scalar(code, access, type, *each)][:is_used]
    )
    return results[0] if results else integer(type, 0)


def _scalar(
    code: Code, access: Access, type: Type, pointer: Operand, *operands: Operand
) -> Operand:
    operation = access.operation
    if access.space == "local":  # a work-group runs on one thread
        old = code.load(type, 0, pointer, type.size)
        if operation != "load":
            code.store(_updated(code, operation, old, *operands), pointer, type.size)
        return old
    if operation == "load":
        text = f"load atomic {type_name(type)}, {pointer} seq_cst, align {type.size}"
        return code.let(type, 0, text)
    if access.releases_only:
        code.do(f"store atomic {operands[0]}, {pointer} release, align {type.size}")
        return operands[0]
    if operation == "cmpxchg":
        expected, new = (_as_integer(code, operand) for operand in operands)
        pair = code.fresh()
        code.do(f"{pair} = cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst")
        old = code.let(new.element, 0, f"extractvalue {{{new.type}, i1}} {pair}, 0")
        return code.cast("bitcast", old, type)
    name = _RMW_NAMES.get(operation, operation)
    return code.let(type, 0, f"atomicrmw {name} {pointer}, {operands[0]} seq_cst")


def _updated(code: Code, operation: str, old: Operand, *operands: Operand) -> Operand:
    if operation == "xchg":
        return operands[0]
    if operation == "cmpxchg":
        found, expected = _as_integer(code, old), _as_integer(code, operands[0])
        return code.select(code.let(I1, 0, f"icmp eq {found}, {expected.name}"), operands[1], old)
    return combine(code, operation, old, operands[0])


def _as_integer(code: Code, x: Operand) -> Operand:
    return code.cast("bitcast", x, INT_TYPES[x.element.bits]) if x.element.is_float else x
