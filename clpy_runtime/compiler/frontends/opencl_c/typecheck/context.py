"""What type checking knows at one point of the program: scopes, and the current function."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError
from clpy_runtime.compiler.frontends.opencl_c.dialect import Dialect
from clpy_runtime.compiler.frontends.opencl_c.lowering.constants import constant_value
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Attribute, Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.ir.nodes import Const, Space
from clpy_runtime.compiler.language.ctype import DOUBLE, FLOAT, IMAGE_NAMES, CType, Qualified

_KEYWORDS_ELSEWHERE = frozenset({"half", "bool", "true", "false", *IMAGE_NAMES})


class Typedef(NamedTuple):
    at: Token
    qualified: Qualified
    spelling: str  # of the type, through any other typedefs


class Overloads(NamedTuple):
    at: Token
    functions: list[tree.Function]


class Invalid(NamedTuple):
    """A name whose declaration was in error. Its uses fail without a further message."""

    at: Token


Symbol = tree.Variable | tree.Constant | Typedef | Overloads | Invalid


class Tag(NamedTuple):
    at: Token
    keyword: str
    type: CType


class Cases(NamedTuple):
    type: CType
    labels: dict[Const | None, tree.Label]


class Body:
    """The state of the function or block being checked."""

    def __init__(
        self,
        function: tree.Function,
        outer: "Body | None" = None,
        outer_scopes: Sequence[Mapping[str, Symbol]] = (),
        *,
        infers_result: bool = False,
    ) -> None:
        self.function = function
        self.outer = outer
        self._outer_scopes = outer_scopes
        self.infers_result = infers_result  # The first `return` will decide it.
        # For each variable that a block captures: its copy, and the value that the copy gets.
        self.captures: dict[tree.Variable, tuple[tree.Variable, tree.Expression]] = {}
        self.labels: dict[str, tree.Label] = {}
        # Each goto and each label is kept with the statement expressions around it.
        self.gotos: list[tuple[Token, tuple[Token, ...]]] = []
        self.defined_labels: dict[str, tuple[Token, ...]] = {}
        self.statement_expressions: tuple[Token, ...] = ()  # those around this point
        self.entries = 0  # labels so far that a jump from outside could still reach
        self.switch: Cases | None = None
        self.can_break = False
        self.continues: list[Token] | None = None  # of the innermost loop

    def finds_outside(self, variable: tree.Variable) -> bool:
        return any(scope.get(variable.name) is variable for scope in self._outer_scopes)


class Rules(NamedTuple):
    """How to check each kind of syntax node. See `dispatch`."""

    expressions: Mapping[type, Callable[["Context", Node], tree.Expression]]
    statements: Mapping[type, Callable[["Context", Node], tree.Statement | None]]
    declarator: Callable[["Context", Node, Token], Qualified]


class Context:
    def __init__(
        self,
        rules: Rules,
        dialect: Dialect,
        flags: frozenset[str],
        log: Log,
        skipped_names: set[str],
        fingerprint: Callable[[], str],
    ) -> None:
        self.rules = rules
        self.dialect = dialect
        self.log = log
        self.skipped_names = skipped_names
        self.fingerprint = fingerprint
        self.block_count = 0
        self.program = tree.Program([], [])
        self.scopes: list[dict[str, Symbol]] = [{}]
        self.tags: list[dict[str, Tag]] = [{}]
        self.body: Body | None = None
        self.linked: dict[str, tree.Variable | Overloads] = {}  # however deep they were declared
        self.defined_types: dict[Node, CType] = {}  # several declarators may share a definition
        self.function_attributes: dict[tree.Function, list[Attribute]] = {}
        self.strings: dict[bytes, tree.Variable] = {}
        self.unsuffixed_float = FLOAT if "-cl-single-precision-constant" in flags else DOUBLE
        self.default_space: Space = "generic" if dialect.has("generic_address_space") else "private"
        self.guard: tree.Guard | None = None
        self.range_values = 0
        # Set by pragmas
        self.contract = True
        self.unroll = False
        self.packing = [0]

    def lookup(self, name: str) -> Symbol | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None

    def warn_if_reached(self, at: Token, message: str) -> None:
        """Macros often leave nonsense in a branch that a constant condition switches off."""
        if self.log.shows_warnings and can_hold(self.guard):
            self.log.warn(at, message)

    def visible_names(self) -> list[str]:
        return [name for scope in self.scopes for name in scope]

    def define(self, name: str, symbol: Symbol) -> None:
        old = self.scopes[-1].get(name)
        if old is not None and old is not symbol and not isinstance(old, Invalid):
            raise redefinition(symbol.at, name, old.at)
        self.warn_if_reserved(symbol.at, name)
        self.scopes[-1][name] = symbol

    def warn_if_reserved(self, at: Token, name: str | None) -> None:
        if name in _KEYWORDS_ELSEWHERE:
            message = f"'{name}' is a keyword to other OpenCL compilers, which won't build this"
            self.log.warn(at, f"{message}; choose another name")

    @contextmanager
    def scope(self) -> Iterator[None]:
        contract = self.contract
        self.scopes.append({})
        self.tags.append({})
        try:
            yield
        finally:
            self.scopes.pop()
            self.tags.pop()
            self.contract = contract


def can_hold(guard: tree.Guard | None) -> bool:
    """False if a constant condition rules it out."""
    unknown = []
    while guard and guard.can_hold is None:
        unknown.append(guard)
        guard = guard.outer
    possible = guard is None or bool(guard.can_hold)
    for each in reversed(unknown):
        if possible and (parts := constant_value(each.condition)):
            possible = len(parts) > 1 or bool(parts[0].bits) == each.wanted
        each.can_hold = possible
    return possible


def redefinition(at: Token, name: str, previous: Token) -> SourceError:
    return SourceError(at, f"redefinition of '{name}'", [(previous, "previous definition is here")])


def conflict(at: Token, name: str, previous: Token) -> SourceError:
    note = (previous, "previous declaration is here")
    return SourceError(at, f"conflicting types for '{name}'", [note])
