"""What a random statement may use and do at one point of a kernel."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..scalars import SHORT, Type
from .arithmetic import Value


def variable(text, type, uniform=False):
    """Something assignable. Types that can overflow keep to a range that leaves them room."""
    limits = type if type.wraps or type.bits < 32 else SHORT
    return Value(text, type, limits.low, limits.high, uniform)


class Array(NamedTuple):
    pattern: str  # an element, with {} for the index
    type: Type
    length: int
    writable: bool = False
    shared: bool = False  # all work-items of a group see the same contents
    pointer: str = ""  # the type of a pointer to an element, if the elements are adjacent

    def element(self, index):
        text = self.pattern.format(index.text)
        return variable(text, self.type, self.shared and index.uniform)


class Vector(NamedTuple):
    name: str
    element: Type
    length: int


class Jump(NamedTuple):
    text: str
    converged: bool  # barriers lie between here and its target, so all must take it or none


class Helper(NamedTuple):
    name: str
    result: Type
    parameters: tuple[Type, ...]
    pure: bool
    has_barriers: bool
    cost: int


@dataclass
class Scope:
    converged: bool  # every work-item of the group gets here, the same number of times
    repeats: int = 1  # how often one work-item can get here, at most
    pure: bool = False  # only private variables may change
    ids: list[Value] = field(default_factory=list)
    constants: list[Value] = field(default_factory=list)
    variables: list[Value] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    tiles: list[Array] = field(default_factory=list)  # shared by the group; written by exchanges
    vectors: list[Vector] = field(default_factory=list)
    structs: list[str] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    jumps: dict[str, Jump] = field(default_factory=dict)

    def nested(self, **changes):
        copies = {name: held.copy() for name, held in vars(self).items() if hasattr(held, "copy")}
        return replace(self, **copies | changes)

    def id(self, name):
        return next(value for value in self.ids if value.text == name)
