"""The `__builtin_` functions that have rules of their own, and so fit in no table of signatures."""

from collections.abc import Callable
from functools import partial, reduce

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import (
    constant_text,
    constant_value,
)
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token, encode
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    builtin_calls,
    conversions,
    dispatch,
    operations,
    places,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.ir.nodes import const
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins import clang
from clpy_runtime.compiler.language.builtins.form import Instance, WholeLowering, arithmetic_opcode
from clpy_runtime.compiler.language.builtins.overload import Overload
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

_Handler = Callable[[Context, Token, list[Node]], Expression]


def reinterpret(at: Token, operand: Expression, type: CType) -> Expression:
    for each in (operand.type, type):
        if each is BOOL or not isinstance(each, Scalar | Vector | Pointer):
            raise SourceError(at, f"the bits of a '{each}' cannot be reinterpreted")
    if operand.type.size != type.size:
        message = f"cannot reinterpret '{operand.type}' as '{type}': their sizes differ"
        raise SourceError(at, f"{message} ({operand.type.size} and {type.size} bytes)")
    return tree.Reinterpret(at, type, operand)


def _astype(cx: Context, at: Token, operands: list[Node]) -> Expression:
    if not isinstance(operands[1], c_ast.Typename):
        raise SourceError(at, f"'{at.value}' needs a type")
    type = dispatch.type_name(cx, operands[1]).type
    return reinterpret(at, dispatch.value(cx, operands[0]), type)


def _convert_vector(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand, type = dispatch.value(cx, operands[0]), dispatch.type_name(cx, operands[1]).type
    source = operand.type
    if not (
        isinstance(source, Vector) and isinstance(type, Vector) and source.length == type.length
    ):
        raise SourceError(at, f"'{at.value}' needs two vector types of the same length")
    return conversions.convert(operand, type)


def _shuffle_vector(cx: Context, at: Token, operands: list[Node]) -> Expression:
    first, second = (dispatch.value(cx, each) for each in operands[:2])
    indices = tuple(max(dispatch.integer_constant(cx, each), 0) for each in operands[2:])
    type = first.type
    if not (isinstance(type, Vector) and type == second.type):
        raise SourceError(at, f"'{at.value}' needs two vectors of one type")
    if max(indices) >= 2 * type.length:
        raise SourceError(at, f"these indices don't make a vector from two of '{type}'")
    both = tree.Concatenate(at, Vector(type.element, 2 * type.length), [first, second])
    return tree.Shuffle(at, Vector(type.element, len(indices)), both, indices)


def _custom_call(
    at: Token, result: CType, args: list[Expression], lower: WholeLowering
) -> Expression:
    instance = Instance(INT, 1, tuple(each.type for each in args), result)
    overload = Overload(instance.params, result, lambda b, values: lower(b, instance, *values))
    return tree.BuiltinCall(at, result, at.value, overload, args)


def _pointer(cx: Context, at: Token, node: Node, *, writes: bool = False) -> Expression:
    pointer = dispatch.value(cx, node)
    if not isinstance(pointer.type, Pointer):
        raise SourceError(pointer.at, f"'{at.value}' needs a pointer, not '{pointer.type}'")
    if writes and (pointer.type.target.const or pointer.type.target.space == "constant"):
        raise SourceError(at, f"cannot write to a read-only '{pointer.type.target}'")
    return pointer


def _passed(cx: Context, node: Node, type: CType) -> Expression:
    return conversions.implicit(cx, dispatch.value(cx, node), type, "passing")


def _untyped(pointer: Expression) -> Pointer:
    assert isinstance(pointer.type, Pointer)
    return Pointer(ctype.Qualified(VOID, pointer.type.target.space))


def _copy(lower: WholeLowering, cx: Context, at: Token, operands: list[Node]) -> Expression:
    target, source = _pointer(cx, at, operands[0], writes=True), _pointer(cx, at, operands[1])
    args = [target, source, _passed(cx, operands[2], ctype.SIZE_T)]
    return _custom_call(at, _untyped(target), args, lower)


def _fill(cx: Context, at: Token, operands: list[Node]) -> Expression:
    """`memset`, or `bzero`, which has no operand for the byte."""
    target = _pointer(cx, at, operands[0], writes=True)
    byte = _passed(cx, operands[1], INT) if len(operands) == 3 else conversions.zero(at, INT)
    args = [target, byte, _passed(cx, operands[-1], ctype.SIZE_T)]
    return _custom_call(at, _untyped(target), args, clang.fill_bytes)


def _compare(lower: WholeLowering, cx: Context, at: Token, operands: list[Node]) -> Expression:
    """`strcmp` has no operand for the limit."""
    args = [_pointer(cx, at, each) for each in operands[:2]]
    no_limit = conversions.integer(at, ctype.SIZE_T, -1)
    args.append(_passed(cx, operands[2], ctype.SIZE_T) if len(operands) == 3 else no_limit)
    return _custom_call(at, INT, args, lower)


def _find(cx: Context, at: Token, operands: list[Node]) -> Expression:
    start = _pointer(cx, at, operands[0])
    args = [start, _passed(cx, operands[1], INT), _passed(cx, operands[2], ctype.SIZE_T)]
    return _custom_call(at, _untyped(start), args, clang.find_byte)


def _align(how: str, cx: Context, at: Token, operands: list[Node]) -> Expression:
    x, alignment = dispatch.value(cx, operands[0]), _passed(cx, operands[1], ctype.SIZE_T)
    if not (isinstance(x.type, Pointer) or x.type in ctype.INTEGERS):
        raise SourceError(x.at, f"'{at.value}' needs a pointer or an integer, not '{x.type}'")
    if (known := constant_value(alignment)) and known[0].bits.bit_count() != 1:
        raise SourceError(alignment.at, "an alignment must be a power of 2")
    result = BOOL if how == "is_aligned" else x.type
    return _custom_call(at, result, [x, alignment], partial(clang.align, how))


def _string_length(cx: Context, at: Token, operands: list[Node]) -> Expression:
    pointer = _pointer(cx, at, operands[0])
    if (text := constant_text(pointer)) is not None:
        return conversions.integer(at, ctype.SIZE_T, len(text))
    return _custom_call(at, ctype.SIZE_T, [pointer], clang.string_length)


def _plain_load(cx: Context, at: Token, operands: list[Node]) -> Expression:
    return places.read(places.dereference(at, _pointer(cx, at, operands[0])))


def _plain_store(cx: Context, at: Token, operands: list[Node]) -> Expression:
    place = places.modifiable(at, places.dereference(at, _pointer(cx, at, operands[1])))
    store = tree.Assign(at, place.type, place, _passed(cx, operands[0], place.type))
    return tree.Convert(at, VOID, store)


def _overflow(operation: str, cx: Context, at: Token, operands: list[Node]) -> Expression:
    x, y = (conversions.promote(dispatch.value(cx, each)) for each in operands[:2])
    pointer = _pointer(cx, at, operands[2], writes=True)
    for each in (x, y, places.dereference(at, pointer)):
        if each.type not in ctype.INTEGERS:
            raise SourceError(each.at, f"'{at.value}' works on integers, not on '{each.type}'")
    return _custom_call(at, BOOL, [x, y, pointer], partial(clang.with_overflow, operation))


def _elementwise(on_floats: str, on_integers: str) -> _Handler:
    """The operands have one type, and so has the result."""

    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        args = [dispatch.value(cx, each) for each in operands]
        type = args[0].type
        if not isinstance(type, Scalar | Vector):
            raise SourceError(at, f"'{at.value}' needs numbers, not '{type}'")
        for each in args:
            if isinstance(each.type, Scalar | Vector):
                type = operations.common_type(at, type, each.type)
        name = on_floats if ctype.element_of(type).is_float else on_integers
        if not name:
            raise SourceError(at, f"'{at.value}' is not defined for '{type}'")
        args = [conversions.implicit(cx, each, type, "passing") for each in args]
        return conversions.convert(builtin_calls.check(cx, at, name, args), type)

    return handler


def _reduce(operation: str, cx: Context, at: Token, operands: list[Node]) -> Expression:
    vector = dispatch.value(cx, operands[0])
    type = vector.type
    if not isinstance(type, Vector) or (type.element.is_float and operation not in ("min", "max")):
        raise SourceError(at, f"'{at.value}' is not defined for '{type}'")
    opcode = arithmetic_opcode(operation, type.element)
    return _custom_call(
        at, type.element, [vector], lambda b, _, x: [reduce(partial(b.op, opcode), x)]
    )


def _test(name: str) -> _Handler:
    """A test of floating-point numbers of any precision."""

    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        args = [dispatch.value(cx, each) for each in operands]
        types = {each.type for each in args}
        type = ctype.FLOAT if types <= {ctype.HALF, ctype.FLOAT} else ctype.DOUBLE
        args = [conversions.implicit(cx, each, type, "passing") for each in args]
        return builtin_calls.check(cx, at, name, args)

    return handler


def _place_of_call(cx: Context, at: Token, operands: list[Node]) -> Expression:
    file, line, column = at.site.source.presume(at.site.offset)
    if number := {"__builtin_LINE": line, "__builtin_COLUMN": column}.get(at.value):
        return conversions.integer(at, ctype.UINT, number)
    function = cx.body.function.name if cx.body else ""
    text = file if at.value == "__builtin_FILE" else function
    return places.read(places.string(cx, at, encode(text)))


def _unknown_size(cx: Context, at: Token, operands: list[Node]) -> Expression:
    """The answer that C allows when the size isn't known: no upper bound, or a lower one of 0."""
    dispatch.unevaluated(cx, operands[0])
    wants_least = dispatch.integer_constant(cx, operands[1]) & 2
    return conversions.integer(at, ctype.SIZE_T, 0 if wants_least else -1)


def _types_compatible(cx: Context, at: Token, operands: list[Node]) -> Expression:
    if not isinstance(operands[0], c_ast.Typename):
        raise SourceError(at, f"'{at.value}' takes two types")
    first, second = (dispatch.type_name(cx, each).type for each in operands)
    return conversions.integer(at, INT, conversions.same_type(first, second))


def _offsetof(cx: Context, at: Token, operands: list[Node]) -> Expression:
    def follow(node: Node) -> Expression:
        if isinstance(node, c_ast.ID):
            null = conversions.zero(at, Pointer(dispatch.type_name(cx, operands[0])))
            return places.member(cx, places.dereference(at, null), node.coord)
        if isinstance(node, c_ast.StructRef):
            return places.member(cx, follow(node.name), node.field.coord)
        index = dispatch.expression(cx, node.subscript)
        return places.subscript(cx, at, follow(node.name), index, may_be_end=True)

    return conversions.convert(places.address_of(at, follow(operands[1])), ctype.SIZE_T)


def _expect(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand, *_ = [dispatch.value(cx, each) for each in operands]
    return conversions.implicit(cx, operand, LONG, "passing")


def _hint(cx: Context, at: Token, operands: list[Node]) -> Expression:
    for each in operands:
        dispatch.unevaluated(cx, each)
    return tree.Constant(at, VOID, ())


def _first_operand(cx: Context, at: Token, operands: list[Node]) -> Expression:
    return dispatch.value(cx, operands[0])


def _is_constant(cx: Context, at: Token, operands: list[Node]) -> Expression:
    operand = places.read(dispatch.unevaluated(cx, operands[0]))
    return conversions.integer(at, INT, constant_value(operand) is not None)


def _choose(cx: Context, at: Token, operands: list[Node]) -> Expression:
    return dispatch.expression(cx, operands[1 if dispatch.integer_constant(cx, operands[0]) else 2])


def _number(type: Scalar, value: str) -> _Handler:
    return lambda _cx, at, _operands: tree.Constant(at, type, (const(type.ir_type, float(value)),))


def _from_c_library(name: str, signature: str, type: Scalar) -> _Handler:
    """OpenCL C has these under overloaded names. See `_MATH` for the signatures."""

    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        args = [
            _pointer(cx, at, each)
            if kind == "p"
            else _passed(cx, each, INT if kind == "i" else type)
            for kind, each in zip(signature, operands, strict=True)
        ]
        return builtin_calls.check(cx, at, _OPENCL_NAMES.get(name, name), args)

    return handler


def _to_long(rounding: _Handler) -> _Handler:
    return lambda cx, at, operands: conversions.convert(rounding(cx, at, operands), LONG)


def _swap_bytes(type: Scalar) -> _Handler:
    def handler(cx: Context, at: Token, operands: list[Node]) -> Expression:
        operand = _passed(cx, operands[0], type)
        vector = Vector(ctype.UCHAR, type.size)
        backwards = tuple(reversed(range(type.size)))
        swapped = tree.Shuffle(at, vector, tree.Reinterpret(at, vector, operand), backwards)
        return tree.Reinterpret(at, type, swapped)

    return handler


_FLOAT_SUFFIXES = {"f16": ctype.HALF, "f": ctype.FLOAT, "": ctype.DOUBLE}
# A signature has a letter for each parameter: a float, an int or a pointer.
_MATH = {
    "f": """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 fabs
        floor ilogb lgamma log log10 log1p log2 logb nearbyint rint round roundeven sin sinh sqrt
        tan tanh tgamma trunc""",
    "ff": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "fff": "fma",
    "fi": "ldexp powi scalbn",
    "fp": "frexp modf",
    "ffp": "remquo",
}
_OPENCL_NAMES = {"nearbyint": "rint", "roundeven": "rint", "powi": "pown", "scalbn": "ldexp"}
_TESTS = {
    1: "isfinite isinf isnan isnormal signbit",
    2: "isgreater isgreaterequal isless islessequal islessgreater isunordered",
}
# The number of operands, then the function for floats and the one for integers.
_ELEMENTWISE = {
    **{
        name: (len(signature), _OPENCL_NAMES.get(name, name), "")
        for signature in ("f", "ff", "fff")
        for name in _MATH[signature].split()
        if name != "ilogb"
    },
    "abs": (1, "fabs", "abs"),
    "min": (2, "fmin", "min"),
    "max": (2, "fmax", "max"),
    "add_sat": (2, "", "add_sat"),
    "sub_sat": (2, "", "sub_sat"),
    "popcount": (1, "", "popcount"),
    "bitreverse": (1, "", "bit_reverse"),
}

# By name without the prefix: the number of arguments, and how to check the call.
HANDLERS: dict[str, tuple[int, _Handler]] = {
    "assume": (1, _hint),
    **dict.fromkeys(("assume_aligned", "annotation"), (2, _first_operand)),
    "addressof": (
        1,
        lambda cx, at, nodes: places.address_of(at, dispatch.expression(cx, nodes[0])),
    ),
    **dict.fromkeys(("astype", "bit_cast"), (2, _astype)),
    "choose_expr": (3, _choose),
    "constant_p": (1, _is_constant),
    "convertvector": (2, _convert_vector),
    "expect": (2, _expect),
    "expect_with_probability": (3, _expect),
    **dict.fromkeys(
        ("memcpy", "memcpy_inline"), (3, partial(_copy, partial(clang.copy_bytes, False)))
    ),
    "memmove": (3, partial(_copy, partial(clang.copy_bytes, True))),
    "mempcpy": (3, partial(_copy, clang.copy_bytes_and_advance)),
    "memchr": (3, _find),
    **dict.fromkeys(("memset", "memset_inline"), (3, _fill)),
    "bzero": (2, _fill),
    **dict.fromkeys(("memcmp", "bcmp"), (3, partial(_compare, clang.compare_bytes))),
    "strcmp": (2, partial(_compare, clang.compare_strings)),
    "strncmp": (3, partial(_compare, clang.compare_strings)),
    **{how: (2, partial(_align, how)) for how in ("is_aligned", "align_up", "align_down")},
    "strlen": (1, _string_length),
    "nontemporal_load": (1, _plain_load),
    "nontemporal_store": (2, _plain_store),
    **dict.fromkeys(("object_size", "dynamic_object_size"), (2, _unknown_size)),
    **dict.fromkeys(("LINE", "COLUMN", "FILE", "FUNCTION"), (0, _place_of_call)),
    **{f"{each}_overflow": (3, partial(_overflow, each)) for each in ("add", "sub", "mul")},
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
    **{name: (count, _test(name)) for count, names in _TESTS.items() for name in names.split()},
    **{
        size + name + suffix: (1, _to_long(_from_c_library(name, "f", type)))
        for size in ("l", "ll")
        for name in ("rint", "round")
        for suffix, type in _FLOAT_SUFFIXES.items()
    },
    **{
        f"reduce_{each}": (1, partial(_reduce, each))
        for each in ("add", "mul", "and", "or", "xor", "min", "max")
    },
    "signbitf": (1, _test("signbit")),
    **{
        f"elementwise_{name}": (count, _elementwise(*functions))
        for name, (count, *functions) in _ELEMENTWISE.items()
    },
    **{
        name + suffix: (len(signature), _from_c_library(name, signature, type))
        for signature, names in _MATH.items()
        for name in names.split()
        for suffix, type in _FLOAT_SUFFIXES.items()
    },
    **{
        name + suffix: (count, _number(type, value))
        for name, count, value in (("inf", 0, "inf"), ("huge_val", 0, "inf"), ("nan", 1, "nan"))
        for suffix, type in _FLOAT_SUFFIXES.items()
    },
}
