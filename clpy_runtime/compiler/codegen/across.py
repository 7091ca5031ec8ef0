"""Operations in which lanes see each other's values. A sub-group is the lanes of one vector."""

import operator

from clpy_runtime.compiler.codegen.frame import Frame
from clpy_runtime.compiler.codegen.text import Cell, Code, Operand, integer, literal
from clpy_runtime.compiler.ir.match import made_by
from clpy_runtime.compiler.ir.nodes import I1, I32, Op, Value, const
from clpy_runtime.compiler.ir.opcodes import identity

_INTRINSICS = {"fmin": "minnum", "fmax": "maxnum"} | {
    name: name for name in ("smin", "smax", "umin", "umax")
}
_MOVES = {"add": operator.add, "sub": operator.sub, "xor": operator.xor}


def combine(code: Code, opcode: str, x: Operand, y: Operand) -> Operand:
    if opcode in _INTRINSICS:
        return code.intrinsic(_INTRINSICS[opcode], x, x, y)
    return code.binary(opcode, x, y)


def reduce(frame: Frame, opcode: str, values: Operand) -> Operand:
    code = frame.code
    values = _only_active(frame, opcode, values)
    while values.lanes > 1:
        values = combine(code, opcode, *code.halves(values))
    return code.extract(values, 0)


def _reduce_clusters(frame: Frame, opcode: str, values: Operand, size: Operand) -> Operand:
    """Each step joins clusters in pairs. The size is a constant, so LLVM drops the spare steps."""
    code, width = frame.code, frame.width
    values = _only_active(frame, opcode, values)
    for step in (1 << bit for bit in range(width.bit_length() - 1)):
        lower = code.shuffle(values, values, [lane & ~step for lane in range(width)])
        upper = code.shuffle(values, values, [lane | step for lane in range(width)])
        is_needed = code.let(
            I1, size.lanes, f"icmp ugt {size}, {integer(I32, step, size.lanes).name}"
        )
        values = code.select(is_needed, combine(code, opcode, lower, upper), values)
    return values


def _shuffle(frame: Frame, values: Operand, source: Value) -> Operand:
    code, element = frame.code, values.element
    values = code.freeze(values)
    is_one_permute = element.size == 4 and frame.width * 4 <= frame.target.register_size
    if not is_one_permute and (relative := _relative_to_lane(frame, source)):
        return _shuffle_by_distance(frame, values, *relative)
    sources = code.binary("and", code.freeze(frame.get(source)), frame.width - 1)
    if not sources.lanes:
        return code.extract(values, sources)
    indices = [code.extract(sources, lane) for lane in range(frame.width)]
    if element is I1 or frame.width * element.size <= frame.target.register_size:
        return code.vector([code.extract(values, each) for each in indices])
    # LLVM would spill a vector of several registers anew for each lane.
    table = Cell(code, element, frame.width)
    table.set(values)
    places = [code.address(table.pointer, each, element.size) for each in indices]
    return code.vector([code.load(element, 0, each, element.size) for each in places])


def _relative_to_lane(frame: Frame, source: Value) -> tuple[str, Value] | None:
    """The opcode and the distance, if `source` is the lane's own number moved by a uniform one."""
    if op := made_by(source, *_MOVES):
        for own, distance in [op.args] if op.opcode == "sub" else [op.args, op.args[::-1]]:
            if made_by(own, "lane") and frame.lanes(own) and not frame.lanes(distance):
                return op.opcode, distance
    return None


def _shuffle_by_distance(frame: Frame, values: Operand, opcode: str, distance: Value) -> Operand:
    """Moves by the bits of the distance add up, and each is a fixed shuffle within registers."""
    code, width = frame.code, frame.width
    bits = code.freeze(frame.get(distance))
    for step in (1 << bit for bit in range(width.bit_length() - 1)):
        picks = [_MOVES[opcode](lane, step) % width for lane in range(width)]
        is_set = code.let(I1, 0, f"icmp ne {code.binary('and', bits, step)}, 0")
        values = code.select(is_set, code.shuffle(values, None, picks), values)
    return values


def sum_in_order(frame: Frame, start: Operand, values: Operand) -> Operand:
    """Floats, one lane after another, so that the width can't change how the sum is rounded."""
    nothing = literal(const(values.element, -0.0), frame.width)
    return frame.code.intrinsic(
        "vector.reduce.fadd", start, start, frame.where_active(values, nothing)
    )


def scan(frame: Frame, opcode: str, values: Operand, *, inclusive: bool) -> Operand:
    code, width = frame.code, frame.width
    neutral = literal(identity(opcode, values.element), width)

    def shifted(vector: Operand, by: int) -> Operand:
        return code.shuffle(neutral, vector, range(width - by, 2 * width - by))

    values = _only_active(frame, opcode, values)
    for step in range(width.bit_length() - 1):
        values = combine(code, opcode, shifted(values, 1 << step), values)
    return values if inclusive else shifted(values, 1)


def _only_active(frame: Frame, opcode: str, values: Operand) -> Operand:
    return frame.where_active(values, literal(identity(opcode, values.element), frame.width))


def emit_across_lanes(frame: Frame, op: Op) -> Operand:
    code, values = frame.code, frame.vector(op.args[0])
    match op.opcode:
        case "all_lanes":
            fails = frame.among_active(frame.masks.invert(frame.mask_of(op.args[0])))
            return code.binary("xor", frame.masks.any(fails), 1)
        case "lane_zero":
            return code.freeze(code.extract(values, 0))
        case "ballot":
            return frame.masks.bits(frame.among_active(frame.mask_of(op.args[0])))
        case "clustered_reduce":
            return _reduce_clusters(frame, op.attr, values, frame.get(op.args[1]))
        case "reduce":
            return reduce(frame, op.attr, values)
        case "scan":
            return scan(frame, op.attr.opcode, values, inclusive=op.attr.inclusive)
    assert op.opcode == "shuffle", op.opcode
    return _shuffle(frame, values, op.args[1])
