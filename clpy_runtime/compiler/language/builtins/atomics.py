"""Atomics, in the styles of OpenCL C 1.x, C11 and GNU C.

The IR's atomics are sequentially consistent across the machine, which meets every weaker order and
every narrower scope. So those arguments are evaluated and then ignored, except by a store, which is
much cheaper under a weaker order.
"""

from collections.abc import Sequence
from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.match import number
from clpy_runtime.compiler.ir.nodes import INT_TYPES, Value, const
from clpy_runtime.compiler.language.builtins.constants import ENUMERATORS
from clpy_runtime.compiler.language.builtins.conversions import as_integer
from clpy_runtime.compiler.language.builtins.form import (
    Form,
    Instance,
    Table,
    WholeLowering,
    arithmetic_opcode,
)
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import (
    FLOAT,
    FLOATS,
    INT,
    INTEGERS,
    LONG,
    UINT,
    ULONG,
    Scalar,
)

_WORDS = (INT, UINT)
_INTEGERS = (*_WORDS, LONG, ULONG)
_NUMBERS = _INTEGERS + FLOATS
_ARITHMETIC = ("add", "sub", "min", "max")
_WEAK_STORE_ORDERS = (ENUMERATORS["memory_order_relaxed"], ENUMERATORS["memory_order_release"])
_BITWISE = ("and", "or", "xor")


def _atomic(b: Builder, g: Instance, operation: str, pointer: Parts, *operands: Value) -> Value:
    """Returns the old value."""
    type = in_memory = g.element.ir_type
    if operation not in _ARITHMETIC:  # the others only move bits
        in_memory = INT_TYPES[type.bits]
        operands = tuple(as_integer(b, each) for each in operands)
    elif type.is_float and operation == "sub":
        operation, operands = "fadd", (b.op("fneg", *operands),)
    else:
        operation = arithmetic_opcode(operation, g.element)
    old = b.atomic(pointer[0], in_memory, g.access(0, operation=operation), *operands)
    return b.cast("bitcast", old, type)


def _update(operation: str, b: Builder, g: Instance, pointer: Parts, *args: Parts) -> Parts:
    operand_count = {"load": 0, "cmpxchg": 2}.get(operation, 1)
    old = _atomic(b, g, operation, pointer, *[arg[0] for arg in args[:operand_count]])
    return [old] if g.result.parts else ()


def _with_constant(
    operation: str, amount: int, b: Builder, g: Instance, pointer: Parts, *ordering: Parts
) -> Parts:
    return _update(operation, b, g, pointer, [const(g.element.ir_type, amount)])


def _store(b: Builder, g: Instance, pointer: Parts, value: Parts, *ordering: Parts) -> Parts:
    is_weak = bool(ordering) and number(ordering[0][0]) in _WEAK_STORE_ORDERS
    access = g.access(0, operation="xchg")._replace(releases_only=is_weak)
    bits = as_integer(b, value[0])
    b.atomic(pointer[0], bits.type, access, bits)
    return ()


def _clear(b: Builder, g: Instance, flag: Parts, *ordering: Parts) -> Parts:
    return _store(b, g, flag, [const(INT.ir_type, 0)], *ordering)


def _initialise(b: Builder, g: Instance, pointer: Parts, value: Parts) -> Parts:
    b.store(pointer[0], value, g.access(0))
    return ()


def _compare_exchange(
    b: Builder, g: Instance, pointer: Parts, expected_at: Parts, desired: Parts, *ordering: Parts
) -> Parts:
    (expected,) = b.load(expected_at[0], g.element.ir_type, g.access(1))
    old = _atomic(b, g, "cmpxchg", pointer, expected, desired[0])
    exchanged = b.op("eq", as_integer(b, old), as_integer(b, expected))
    with b.when(b.not_(exchanged)):
        b.store(expected_at[0], [old], g.access(1))
    return [exchanged]


def _test_and_set(b: Builder, g: Instance, flag: Parts, *ordering: Parts) -> Parts:
    return [b.op("ne", _atomic(b, g, "xchg", flag, const(INT.ir_type, 1)), 0)]


def _legacy(prefix: str, elements: Sequence[Scalar]) -> Table:
    def forms(operands: str, lower: WholeLowering, *more_elements: Scalar) -> list[Form]:
        return [Form(f"T(shared volatile T*{operands})", lower, (*elements, *more_elements))]

    table = {
        **{name: forms(", T", partial(_update, name)) for name in _ARITHMETIC + _BITWISE},
        "inc": forms("", partial(_with_constant, "add", 1)),
        "dec": forms("", partial(_with_constant, "sub", 1)),
        "xchg": forms(", T", partial(_update, "xchg"), FLOAT),
        "cmpxchg": forms(", T, T", partial(_update, "cmpxchg")),
    }
    return {f"{prefix}_{name}": each for name, each in table.items()}


def _c11(
    name: str, signature: str, lower: WholeLowering, elements: Sequence[Scalar], orders: int = 1
) -> Table:
    """`signature` calls the atomic object "A". The `_explicit` form adds orders, maybe a scope."""
    unclosed = signature.replace("A", "shared volatile atomic_T*").removesuffix(")")

    def form(more_params: int) -> Form:
        return Form(f"{unclosed}{', uint' * more_params})", lower, elements, since=(2, 0))

    return {
        f"atomic_{name}": [form(0)],
        f"atomic_{name}_explicit": [form(orders), form(orders + 1)],
    }


def _fetch(operation: str, gives_new: bool, b: Builder, g: Instance, *args: Parts) -> Parts:
    pointer, (operand,) = args[:2]
    if operation != "nand":
        old = _atomic(b, g, operation, pointer, operand)
        return [b.op(arithmetic_opcode(operation, g.element), old, operand) if gives_new else old]
    with b.loop((_atomic(b, g, "load", pointer),), (operand.type,)) as loop:
        (old,) = loop.params
        new = b.not_(b.op("and", old, operand))
        found = _atomic(b, g, "cmpxchg", pointer, old, new)
        with b.when(b.op("eq", found, old)):
            b.break_(loop, (new if gives_new else old,))
        b.continue_(loop, (found,))
    return loop.results


def _swapped(b: Builder, g: Instance, pointer: Parts, expected: Parts, new: Parts) -> Parts:
    return [b.op("eq", _atomic(b, g, "cmpxchg", pointer, *expected, *new), *expected)]


def _gnu(signature: str, lower: WholeLowering, elements: Sequence[Scalar] = INTEGERS) -> list[Form]:
    """These work on plain objects. Each `int` at the end is an order."""
    return [Form(signature.replace("A", "shared volatile T*"), lower, elements)]


def _gnu_updates(operation: str) -> Table:
    old, new = partial(_fetch, operation, False), partial(_fetch, operation, True)
    return {
        f"__sync_fetch_and_{operation}": _gnu("T(A, T)", old),
        f"__sync_{operation}_and_fetch": _gnu("T(A, T)", new),
        f"__atomic_fetch_{operation}": _gnu("T(A, T, int)", old),
        f"__atomic_{operation}_fetch": _gnu("T(A, T, int)", new),
    }


def _fence(b: Builder, g: Instance, *order: Parts) -> Parts:
    return b.effect("fence", ())


_GNU: Table = {
    **{
        name: forms
        for operation in (*_ARITHMETIC, *_BITWISE, "nand")
        for name, forms in _gnu_updates(operation).items()
    },
    "__sync_fetch_and_umin": _gnu("T(A, T)", partial(_update, "min"), (UINT,)),
    "__sync_fetch_and_umax": _gnu("T(A, T)", partial(_update, "max"), (UINT,)),
    "__sync_bool_compare_and_swap": _gnu("bool(A, T, T)", _swapped),
    "__sync_val_compare_and_swap": _gnu("T(A, T, T)", partial(_update, "cmpxchg")),
    "__sync_lock_test_and_set": _gnu("T(A, T)", partial(_update, "xchg")),
    "__sync_swap": _gnu("T(A, T)", partial(_update, "xchg")),
    "__sync_lock_release": _gnu("void(A)", _clear),
    "__sync_synchronize": [Form("void()", _fence)],
    "__atomic_load_n": [
        Form("T(shared const volatile T*, int)", partial(_update, "load"), INTEGERS)
    ],
    "__atomic_store_n": _gnu("void(A, T, int)", partial(_update, "xchg")),
    "__atomic_exchange_n": _gnu("T(A, T, int)", partial(_update, "xchg")),
    "__atomic_compare_exchange_n": _gnu(
        "bool(A, writable T*, T, bool, int, int)", _compare_exchange
    ),
    **{f"__atomic_{each}_fence": [Form("void(int)", _fence)] for each in ("thread", "signal")},
}

TABLE: Table = {
    **_GNU,
    # The spec has 64 bits under `atom_` only. Some compilers allow both, and programs rely on it.
    **_legacy("atomic", _INTEGERS),
    **_legacy("atom", _INTEGERS),
    "atomic_init": [
        Form("void(shared volatile atomic_T*, T)", _initialise, _NUMBERS, since=(2, 0))
    ],
    **_c11("load", "T(A)", partial(_update, "load"), _NUMBERS),
    **_c11("store", "void(A, T)", _store, _NUMBERS),
    **_c11("exchange", "T(A, T)", partial(_update, "xchg"), _NUMBERS),
    **_c11("compare_exchange_strong", "bool(A, writable T*, T)", _compare_exchange, _NUMBERS, 2),
    **_c11("compare_exchange_weak", "bool(A, writable T*, T)", _compare_exchange, _NUMBERS, 2),
    **_c11("flag_test_and_set", "bool(A)", _test_and_set, (INT,)),
    **_c11("flag_clear", "void(A)", _clear, (INT,)),
    **{
        name: forms
        for operations, elements in ((_ARITHMETIC, _NUMBERS), (_BITWISE, _INTEGERS))
        for each in operations
        for name, forms in _c11(
            f"fetch_{each}", "T(A, T)", partial(_update, each), elements
        ).items()
    },
}
