"""What looks like a call but has rules of its own: `as_type`, `printf` and `__builtin_*`."""

from collections.abc import Callable

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import (
    constant_text,
    constant_value,
)
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    calls,
    conversions,
    declarators,
    expressions,
    places,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.ir.nodes import const
from clpy_runtime.compiler.language import builtins, ctype
from clpy_runtime.compiler.language.ctype import (
    BOOL,
    INT,
    LONG,
    VOID,
    CType,
    Pointer,
    Scalar,
    Vector,
)

_PREFIX = "__builtin_"
_OPEN_ENDED = ("__builtin_assume_aligned", "__builtin_prefetch", "__builtin_shufflevector")
_Handler = Callable[[Context, Token, list[Node]], Expression]


def exists(name: str) -> bool:
    return name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in _BUILTINS


def check(cx: Context, at: Token, operands: list[Node]) -> Expression | None:
    """None if `at` doesn't name one of these."""
    name = at.value
    if name == "printf":
        return _printf(cx, at, operands)
    if name in ("to_global", "to_local", "to_private"):
        return _to_space(cx, at, operands)
    if name.startswith("as_"):
        type = ctype.SCALARS.get(name[3:]) or cx.dialect.types.get(name[3:])
        if isinstance(type, Scalar | Vector):
            _require_count(at, operands, 1)
            return _reinterpret(at, expressions.value(cx, operands[0]), type)
    if exists(name):
        count, handler = _BUILTINS[name.removeprefix(_PREFIX)]
        _require_count(at, operands[:count] if name in _OPEN_ENDED else operands, count)
        return handler(cx, at, operands)
    return None


def _require_count(at: Token, operands: list[Node], count: int) -> None:
    if len(operands) != count:
        raise SourceError(at, f"'{at.value}' takes {count} argument(s), not {len(operands)}")


def _reinterpret(at: Token, operand: Expression, type: CType) -> Expression:
    for each in (operand.type, type):
        if each is BOOL or not isinstance(each, Scalar | Vector | Pointer):
            raise SourceError(at, f"the bits of a '{each}' cannot be reinterpreted")
    if operand.type.size != type.size:
        message = f"cannot reinterpret '{operand.type}' as '{type}': their sizes differ"
        raise SourceError(at, f"{message} ({operand.type.size} and {type.size} bytes)")
    return tree.Reinterpret(at, type, operand)


def _printf(cx: Context, at: Token, operands: list[Node]) -> Expression:
    values = [expressions.value(cx, each) for each in operands]
    format = constant_text(values[0]) if values else None
    if format is None:
        raise SourceError(at, "the format of printf must be a string that is known at compile time")
    args = [conversions.promote(each) for each in values[1:]]
    for each in args:
        if not isinstance(each.type, Scalar | Vector | Pointer):
            raise SourceError(each.at, f"printf cannot print a '{each.type}'")
    for warning in builtins.check_printf(format, [each.type for each in args]):
        cx.log.warn(at, warning)
    return tree.Printf(at, INT, format, args)


def _to_space(cx: Context, at: Token, operands: list[Node]) -> Expression:
    """The built-in works on `void *`, but its result points to what its argument points to."""
    args = [expressions.value(cx, each) for each in operands]
    call = calls.builtin_call(cx, at, at.value, args)
    given, result = args[0].type, call.type
    if isinstance(given, Pointer) and isinstance(result, Pointer):
        return conversions.convert(call, Pointer(given.target._replace(space=result.target.space)))
    return call


def _astype(cx: Context, at: Token, operands: list[Node]) -> Expression:
    type = declarators.type_name(cx, operands[1]).type
    return _reinterpret(at, expressions.value(cx, operands[0]), type)


def _convert_vector(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand, type = expressions.value(cx, operands[0]), declarators.type_name(cx, operands[1]).type
    source = operand.type
    if not (
        isinstance(source, Vector) and isinstance(type, Vector) and source.length == type.length
    ):
        raise SourceError(at, f"'{at.value}' needs two vector types of the same length")
    return conversions.convert(operand, type)


def _shuffle_vector(cx: Context, at: Token, operands: list[Node]) -> Expression:
    first, second = (expressions.value(cx, each) for each in operands[:2])
    indices = tuple(max(expressions.integer_constant(cx, each), 0) for each in operands[2:])
    type = first.type
    if not (isinstance(type, Vector) and type == second.type):
        raise SourceError(at, f"'{at.value}' needs two vectors of one type")
    if len(indices) not in ctype.VECTOR_LENGTHS or max(indices) >= 2 * type.length:
        raise SourceError(at, f"these indices don't make a vector from two of '{type}'")
    both = tree.Concatenate(at, Vector(type.element, 2 * type.length), [first, second])
    return tree.Shuffle(at, Vector(type.element, len(indices)), both, indices)


def _memcpy(cx: Context, at: Token, operands: list[Node]) -> Expression:
    size = expressions.integer_constant(cx, operands[2], "the size must be a constant")
    type = declarators.sized_array(ctype.UCHAR, max(size, 0), at)
    target, source = (places.dereference(at, expressions.value(cx, each)) for each in operands[:2])
    if target.qualified.const or target.qualified.space == "constant":
        raise SourceError(at, f"cannot copy to a read-only '{target.qualified}'")
    target.type = source.type = type
    return tree.Convert(at, VOID, tree.Assign(at, type, target, tree.Load(at, type, source)))


def _types_compatible(cx: Context, at: Token, operands: list[Node]) -> Expression:
    if not isinstance(operands[0], c_ast.Typename):
        raise SourceError(at, f"'{at.value}' takes two types")
    first, second = (declarators.type_name(cx, each).type for each in operands)
    return conversions.integer(at, INT, conversions.same_type(first, second))


def _offsetof(cx: Context, at: Token, operands: list[Node]) -> Expression:
    def follow(node: Node) -> Expression:
        if isinstance(node, c_ast.ID):
            null = conversions.zero(at, Pointer(declarators.type_name(cx, operands[0])))
            return places.member(cx, places.dereference(at, null), node.coord)
        if isinstance(node, c_ast.StructRef):
            return places.member(cx, follow(node.name), node.field.coord)
        return places.subscript(cx, at, follow(node.name), expressions.check(cx, node.subscript))

    return conversions.convert(places.address_of(at, follow(operands[1])), ctype.SIZE_T)


def _expect(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand, *_ = [expressions.value(cx, each) for each in operands]
    return conversions.implicit(cx, operand, LONG, "passing")


def _hint(cx: Context, at: Token, operands: list[Node]) -> Expression:
    for each in operands:
        expressions.unevaluated(cx, each)
    return tree.Constant(at, VOID, ())


def _assume_aligned(cx: Context, at: Token, operands: list[Node]) -> Expression:
    return expressions.value(cx, operands[0])


def _is_constant(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand = places.read(expressions.unevaluated(cx, operands[0]))
    return conversions.integer(at, INT, constant_value(operand) is not None)


def _choose(cx: Context, at: Token, operands: list[Node]) -> Expression:
    return expressions.check(
        cx, operands[1 if expressions.integer_constant(cx, operands[0]) else 2]
    )


def _number(type: Scalar, value: str) -> _Handler:
    return lambda _cx, at, _operands: tree.Constant(at, type, (const(type.ir_type, float(value)),))


def _alias(name: str, param: Scalar, result: Scalar) -> _Handler:
    """A function of C's library, which OpenCL C has under an overloaded name."""

    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        args = [
            conversions.implicit(cx, expressions.value(cx, each), param, "passing")
            for each in operands
        ]
        return conversions.convert(calls.builtin_call(cx, at, name, args), result)

    return handler


def _swap_bytes(type: Scalar) -> _Handler:
    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        operand = conversions.implicit(cx, expressions.value(cx, operands[0]), type, "passing")
        vector = Vector(ctype.UCHAR, type.size)
        backwards = tuple(reversed(range(type.size)))
        swapped = tree.Shuffle(at, vector, tree.Reinterpret(at, vector, operand), backwards)
        return tree.Reinterpret(at, type, swapped)

    return handler


_INTEGER_SUFFIXES = {"": ctype.UINT, "l": ctype.ULONG, "ll": ctype.ULONG}
_FLOAT_SUFFIXES = {"f": ctype.FLOAT, "": ctype.DOUBLE}
_MATH = {
    **dict.fromkeys(("fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"), 1),
    **dict.fromkeys(("exp", "exp2", "log", "log2", "sin", "cos"), 1),
    **dict.fromkeys(("fmin", "fmax", "copysign", "pow"), 2),
    "fma": 3,
}

# By name without the prefix: the number of arguments, and how to check the call.
_BUILTINS: dict[str, tuple[int, _Handler]] = {
    "abs": (1, _alias("abs", INT, INT)),
    "assume": (1, _hint),
    "assume_aligned": (2, _assume_aligned),
    "astype": (2, _astype),
    "choose_expr": (3, _choose),
    "constant_p": (1, _is_constant),
    "convertvector": (2, _convert_vector),
    "expect": (2, _expect),
    "expect_with_probability": (3, _expect),
    "memcpy": (3, _memcpy),
    "offsetof": (2, _offsetof),
    "prefetch": (1, _hint),
    "shufflevector": (3, _shuffle_vector),
    "types_compatible_p": (2, _types_compatible),
    "unpredictable": (1, _expect),
    "unreachable": (0, _hint),
    **{
        f"bswap{type.bits}": (1, _swap_bytes(type))
        for type in (ctype.USHORT, ctype.UINT, ctype.ULONG)
    },
    **{name: (1, _alias(name, ctype.DOUBLE, INT)) for name in ("isfinite", "isinf", "isnan")},
    **{
        f"rotateleft{type.bits}": (2, _alias("rotate", type, type))
        for type in (ctype.UCHAR, ctype.USHORT, ctype.UINT, ctype.ULONG)
    },
    **{
        name + suffix: (1, _alias(name, type, INT))
        for name in ("clz", "ctz", "popcount")
        for suffix, type in _INTEGER_SUFFIXES.items()
    },
    **{
        name + suffix: (count, _alias(name, type, type))
        for name, count in _MATH.items()
        for suffix, type in _FLOAT_SUFFIXES.items()
    },
    **{
        name + suffix: (count, _number(type, value))
        for name, count, value in (("inf", 0, "inf"), ("huge_val", 0, "inf"), ("nan", 1, "nan"))
        for suffix, type in _FLOAT_SUFFIXES.items()
    },
}
