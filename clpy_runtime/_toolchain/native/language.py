# mypy: disable-error-code="empty-body"
"""Native Python: functions that are never run by the interpreter, only translated to LLVM IR.

Every value is a signed 64-bit word: a number or an address. There are no objects, no exceptions and
no garbage collector. What a word means is known from annotations and from the first assignment:

    class Counter(Struct):          # laid out as C would
        value: i32
        next: "Counter"             # a pointer
        lock: Mutex = inline()      # held in place

    total = Counter()               # in a module: static storage, zeroed
    local = Counter()               # in a function: on the stack, zeroed
    other = Counter(address)        # a cast

A `bytes` literal is the address of a C string, and a function's name is its address. Other global
names are constants, evaluated when the module is imported. Fields and array elements are loaded
with acquire ordering and stored with release ordering, so threads may watch each other's writes.
`//` and `%` round towards zero.
"""

import functools
import typing
from collections.abc import Callable
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

WORD = 8
NULL: Any = 0
i32 = Annotated[int, 4]


class Struct(int):
    """The address of a record. A subclass's fields follow those of its base."""


class Array(int, Generic[T]):
    """The address of consecutive words."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...


class Table(Array[Any]):
    """Static words with initial values: numbers, strings, functions and other static storage."""

    items: tuple[object, ...]

    def __new__(cls, *items: object) -> "Table":
        table = super().__new__(cls)
        table.items = items
        return table


class Symbol(int):
    """The address of a variable in another library."""

    name: str

    def __new__(cls, name: str) -> "Symbol":
        symbol = super().__new__(cls)
        symbol.name = name
        return symbol


class PerArchitecture(int):
    """A number that depends on the processor that the code is translated for."""

    choices: dict[str, int]

    def __new__(cls, **choices: int) -> "PerArchitecture":
        number = super().__new__(cls)
        number.choices = choices
        return number


class _Inline(NamedTuple):
    words: int


def inline(words: int = 0) -> Any:
    """Marks a field that holds a struct itself, or an array of so many words."""
    return _Inline(words)


class Field(NamedTuple):
    offset: int
    size: int
    type: Any
    is_inline: bool


@functools.cache
def fields(struct: type) -> dict[str, Field]:
    result, end = {}, 0
    for name, kind in typing.get_type_hints(struct, include_extras=True).items():
        marker = getattr(struct, name, None)
        if isinstance(marker, _Inline):
            size = marker.words * WORD or sizeof(kind)
        else:
            size = 4 if kind == i32 else WORD
        offset = end + -end % min(size, WORD)
        result[name] = Field(offset, size, kind, marker is not None)
        end = offset + size
    return result


def sizeof(struct: type) -> int:
    end = max(field.offset + field.size for field in fields(struct).values())
    return end + -end % WORD


def _marked(function: F, **marks: object) -> F:
    vars(function).update(marks)
    return function


def extern(function: F) -> F:
    """Declares a C function. With `*arguments` it is variadic."""
    return _marked(function, is_extern=True)


def attributes(text: str) -> Callable[[F], F]:
    """Gives a function LLVM attributes."""
    return lambda function: _marked(function, llvm_attributes=text)


def in_llvm(definition: str, **functions: object) -> Callable[[F], F]:
    """Defines a function in LLVM IR. `$self` names it, and `$name` one of `functions`."""
    return lambda function: _marked(function, llvm_definition=(definition, functions))


def with_arity(arity: int, function: F) -> F:
    """Makes `function(*arguments)` take so many words, which it sees as an array."""
    return _marked(function, arity=arity)


# The translator knows these by name.


def word(value: object) -> int:
    """A string, a function or a struct as a plain address."""


def address_of(field: object) -> int:
    """Where a field or an array element is."""


def call(function: int, *arguments: object) -> int:
    """Call through a pointer."""


def call_returning_struct(function: int, result: Struct, *arguments: object) -> None:
    """Call through a pointer to a function that returns a struct of more than two words."""


def as_i32(value: int) -> int:
    """The low half of a word, as a signed number."""


def compare_and_swap(field: int, expected: int, new: int) -> bool:
    """Atomically set a field that holds `expected`. False if it holds something else."""


def call_on_stack(top: int, function: Callable[..., int], *arguments: object) -> int:
    """Call a `noinline` function with the stack pointer at `top`."""


def return_address() -> int:
    """Where the current function was called from."""
