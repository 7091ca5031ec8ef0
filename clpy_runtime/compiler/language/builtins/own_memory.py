"""Move an object between a program's memory and that of a pipe or an outbox.

The program's side is an ordinary load or store, which the checker can judge. The other side is
known by an integer address, and only the library touches it.
"""

from collections.abc import Callable
from typing import NamedTuple

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I64, INT_TYPES, Access, Const, Type, Value
from clpy_runtime.compiler.language.library import PREFIX

_MOST_UNROLLED = 16


class Object(NamedTuple):
    """Bytes of the program's."""

    pointer: Value
    access: Access
    size: int


def call_library(b: Builder, name: str, result: Type, *args: Value) -> Value:
    return b.call(PREFIX + name, args, (result,))[0]


def poke(b: Builder, address: Value, word: Value) -> None:
    b.call(f"{PREFIX}poke_{word.type}", (address, word))


def copy_out(b: Builder, address: Value, source: Object) -> None:
    def move(word: Type, offset: Value, access: Access) -> None:
        (value,) = b.load(b.offset(source.pointer, offset), word, access)
        poke(b, b.op("add", address, offset), value)

    _for_each_word(b, source, move)


def copy_in(b: Builder, target: Object, address: Value) -> None:
    def move(word: Type, offset: Value, access: Access) -> None:
        value = call_library(b, f"peek_{word}", word, b.op("add", address, offset))
        b.store(b.offset(target.pointer, offset), [value], access)

    _for_each_word(b, target, move)


def _for_each_word(b: Builder, whole: Object, move: Callable[[Type, Value, Access], None]) -> None:
    if not whole.size:
        return
    step = min(whole.access.align, whole.size & -whole.size, I64.size)
    word, access = INT_TYPES[8 * step], whole.access._replace(align=step)
    if whole.size <= step * _MOST_UNROLLED:
        for start in range(0, whole.size, step):
            move(word, Const(I64, start), access)
    else:
        with b.count(Const(I64, 0), whole.size, step) as offset:
            move(word, offset, access)
