"""The typed tree: what type checking makes of a program, and all that the lowering reads.

Nothing is implicit here. Every conversion is a `Convert`, every read of memory is a `Load`, and the
operands of an operator have the same type.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, dataclass_transform

from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.ir.nodes import Const, Slot
from clpy_runtime.compiler.language.builtins.overload import Overload, Parts
from clpy_runtime.compiler.language.ctype import CType, Qualified

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def _node(cls: type[_T]) -> type[_T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass writes one, which slows the import
    return dataclass(eq=False, repr=False, match_args=False, slots=True)(cls)


@_node
class Variable:
    name: str
    at: Token
    qualified: Qualified
    slot: Slot
    known: Parts | None = None  # the value of a const scalar or vector, if it is a constant
    modified: bool = False  # after its initialisation
    escapes: bool = False  # its address is taken
    internal: bool = False
    defined: bool = True

    def named_at(self, at: Token) -> Name:
        return Name(at, self.qualified.type, self.qualified, self)


@_node
class Function:
    name: str
    at: Token
    symbol: str  # its name in the IR
    result: CType
    param_types: tuple[CType, ...]
    overloadable: bool
    params: list[Variable] = field(default_factory=list)
    body: Statement | None = None
    hints: frozenset[str] = frozenset()
    is_static: bool = False
    is_inline: bool = True  # in every declaration
    is_kernel: bool = False
    kernel: KernelInfo | None = None
    builtin: Overload | None = None  # what it means if it is declared and never defined
    calls: dict[Function, list[CallSite]] = field(default_factory=dict)
    enqueues: list[Function] = field(default_factory=list)  # the kernels of blocks

    @property
    def internal(self) -> bool:
        return self.is_static or (self.is_inline and not self.is_kernel)


@_node
class Guard:
    """What must hold for control to reach a point: `condition` is `wanted`, and `outer` holds."""

    condition: Expression
    wanted: bool
    outer: Guard | None
    can_hold: bool | None = None  # worked out only if someone asks


class CallSite(NamedTuple):
    at: Token
    guard: Guard | None


class Program(NamedTuple):
    variables: list[Variable]  # those that live as long as the program
    functions: list[Function]


# Expressions


@_node
class Expression:
    at: Token
    type: CType


@_node
class Place(Expression):
    """An lvalue: it stands for an object, not for the object's value."""

    qualified: Qualified


@_node
class Name(Place):
    variable: Variable


@_node
class Dereference(Place):
    pointer: Expression


@_node
class Field(Place):
    base: Place
    offset: int


@_node
class Element(Place):
    """An element of an array, or of a vector."""

    base: Place
    index: Expression


@_node
class Components(Place):
    base: Place
    indices: tuple[int, ...]


@_node
class Temporary(Place):
    """A value put in memory so that a part of it can be read."""

    value: Expression


@_node
class CompoundLiteral(Place):
    declaration: Declare


@_node
class Constant(Expression):
    parts: Parts


@_node
class Load(Expression):
    place: Place


@_node
class AddressOf(Expression):
    place: Place


@_node
class Convert(Expression):
    operand: Expression


@_node
class Reinterpret(Expression):
    operand: Expression


@_node
class Shuffle(Expression):
    operand: Expression
    indices: tuple[int, ...]


@_node
class Concatenate(Expression):
    operands: list[Expression]


@_node
class Negate(Expression):
    operand: Expression


@_node
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression
    contract: bool = False  # a product among the operands may be fused with this sum
    right_first: bool = False


@_node
class Compare(Expression):
    """A bool for scalars; for vectors, -1 or 0 in each component."""

    operator: str
    left: Expression
    right: Expression


@_node
class Offset(Expression):
    pointer: Expression
    index: Expression
    scale: int


@_node
class Conditional(Expression):
    """Evaluates one arm. `&&` and `||` are written with it too."""

    condition: Expression
    if_true: Expression
    if_false: Expression


@_node
class Select(Expression):
    """`?:` on a vector: evaluates both arms, and picks component by component."""

    condition: Expression
    if_true: Expression
    if_false: Expression


@_node
class Assign(Expression):
    place: Place
    value: Expression


@_node
class Current(Expression):
    """Within an `Update`, the value that its place holds."""


@_node
class Update(Expression):
    place: Place
    current: Current
    value: Expression
    gives_old: bool


@_node
class Sequenced(Expression):
    """The comma operator, or a statement expression."""

    before: Statement
    value: Expression


@_node
class Call(Expression):
    function: Function
    args: list[Expression]


@_node
class BuiltinCall(Expression):
    name: str
    overload: Overload
    args: list[Expression]


@_node
class Printf(Expression):
    format: bytes
    args: list[Expression]


class Initialiser(NamedTuple):
    values: dict[int, Expression]  # by offset
    complete: bool  # otherwise the object is zeroed first


# Statements


@_node
class Statement:
    at: Token
    entered: bool = field(default=False, kw_only=True)  # a jump from outside may land in it


@_node
class Evaluate(Statement):
    value: Expression


@_node
class Declare(Statement):
    variable: Variable
    initialiser: Initialiser | None


@_node
class Compound(Statement):
    statements: list[Statement]


@_node
class Branch(Statement):
    condition: Expression
    body: Statement


@_node
class If(Statement):
    """A whole chain of `else if`. It runs the first branch whose condition holds."""

    branches: list[Branch]
    otherwise: Statement | None


@_node
class Loop(Statement):
    condition: Expression | None
    body: Statement
    step: Statement | None
    tests_first: bool
    has_continue: bool
    unroll: bool


@_node
class Label(Statement):
    name: str


@_node
class Switch(Statement):
    value: Expression
    body: Statement
    cases: dict[Const | None, Label]  # None is the default


@_node
class Goto(Statement):
    label: Label


@_node
class Break(Statement):
    pass


@_node
class Continue(Statement):
    pass


@_node
class Return(Statement):
    value: Expression | None


_PART = Field | Element | Components


def root(place: Place) -> Place:
    """The whole object that `place` is a part of."""
    while isinstance(place, _PART):
        place = place.base
    return place
