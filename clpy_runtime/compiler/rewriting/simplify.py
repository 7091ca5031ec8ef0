"""A builder that simplifies as it goes, so that no pass has to tidy up after itself.

It folds constants, applies `algebra`, reuses a value that is already in scope, drops blocks that
nothing jumps out of, and turns small branches into selects.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.match import split_address
from clpy_runtime.compiler.ir.nodes import (
    Access,
    Block,
    Const,
    Construct,
    If,
    Jump,
    Loop,
    Op,
    Region,
    Slot,
    Type,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import COMMUTATIVE, DIVISIONS, ORDERING, PURE
from clpy_runtime.compiler.rewriting.algebra import RULES

_SPECULATION_BUDGET = 12  # operations that may run needlessly in order to save a branch
_SLOW_COST = 7
# LLVM computes an index on each path that leads to its use. It is plainer done once, after them.
_INDEXING = ("sext", "zext", "trunc", "add", "offset")
_SINKING_DEPTH = 3


class Simplifier(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.in_scope: dict[Hashable, Any] = {}  # its order of insertion is its order of nesting
        self._memory_version = 0
        self._arrivals: defaultdict[Construct, list[Jump]] = defaultdict(list)
        self._serials: dict[Op, int] = {}

    def append(self, op: Op) -> list[Value]:
        if not self.terminated:
            self.region.append(op)
            self._serials[op] = len(self._serials)
            if isinstance(op, Jump):
                if op.opcode == "break":
                    self._arrivals[op.target].append(op)
            elif isinstance(op, Loop):
                self._memory_version += 1  # its later iterations may follow stores
        return op.results

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        if args and isinstance(args[0], Const):
            constants = [arg for arg in args if isinstance(arg, Const)]
            if len(constants) == len(args):
                if folded := evaluate(opcode, constants, type):
                    return folded
            elif opcode in COMMUTATIVE:
                args = (args[1], args[0])
        key = (opcode, type, attr, *args)
        value: Value | None = self.in_scope.get(key)
        if value is None:
            rule = RULES.get(opcode)
            value = rule(self, args, type, attr) if rule else None
            self.in_scope[key] = value = value or super().pure(opcode, args, type, attr)
        return value

    def effect(
        self, opcode: str, args: Sequence[Value], types: Sequence[Type] = (), attr: Any = None
    ) -> list[Value]:
        if opcode == "load" and not attr.volatile:
            return self._load(args[0], types, attr)
        self._memory_version += opcode == "load" or opcode in ORDERING  # This load is volatile.
        return super().effect(opcode, args, types, attr)

    def _load(self, pointer: Value, types: Sequence[Type], access: Access) -> list[Value]:
        base, start = split_address(pointer)
        size = types[0].size
        known = [self.known(base, start + size * at, type) for at, type in enumerate(types)]
        if all(known) and not access.woven:
            return [value for value in known if value]
        key = ("load", self.memory_version(access), access.woven, pointer, *types)
        if key not in self.in_scope:
            self.in_scope[key] = super().effect("load", (pointer,), types, access)
        return list(self.in_scope[key])

    def memory_version(self, access: Access) -> int:
        """Two loads of one address agree if this number is the same for both."""
        return -1 if access.space == "constant" else self._memory_version

    def known(self, base: Value, start: int, type: Type) -> Value | None:
        """What memory holds at this place, if that never changes."""
        if not isinstance(base, Slot) or base.space != "constant" or base.data is None:
            return None
        if base.relocations or not 0 <= start <= len(base.data) - type.size:
            return None
        return Const(type, int.from_bytes(base.data[start : start + type.size], "little"))

    # Control flow

    @contextmanager
    def inside(self, construct: Construct, index: int = 0) -> Iterator[None]:
        depth = len(self.in_scope)
        with super().inside(construct, index):
            yield
        self._forget(depth)

    def _forget(self, depth: int) -> None:
        while len(self.in_scope) > depth:
            self.in_scope.popitem()

    def labelled(self, types: Sequence[Type], fill: Callable[[Block], None]) -> Sequence[Value]:
        """The results of a block that `fill` writes. The block stays only if it is needed."""
        block = Block(types, self.location)
        self.append(block)
        depth = len(self.in_scope)
        outer, self.region = self.region, block.regions[0]
        fill(block)
        self.break_(block)
        arrivals = self._arrivals[block]
        while len(arrivals) > 1 and self._merge_last_exit(block):
            pass
        region, self.region = self.region, outer
        if arrivals and arrivals != region[-1:]:
            self._forget(depth)
            return self.results_of(block)
        outer[-1:] = region
        return outer.pop().args if arrivals else block.results

    def close_if(self, branch: If) -> Sequence[Value]:
        """The results of the `If` just filled, which becomes selects if its arms are cheap."""
        then, otherwise = branch.regions
        arrivals = self._arrivals[branch]
        if arrivals == [then[-1], otherwise[-1]] and _cheap([*then[:-1], *otherwise[:-1]]):
            self.region[-1:] = [*then[:-1], *otherwise[:-1]]
            return self._choose(branch.args[0], then[-1].args, otherwise[-1].args)
        return self.results_of(branch)

    def results_of(self, construct: Construct) -> list[Value]:
        """Its results; but where every exit passes the same older value, that value."""
        results = list(construct.results)
        columns = zip(*[jump.args for jump in self._arrivals[construct]], strict=True)
        for index, column in enumerate(columns):
            results[index] = self._common(construct, column, _SINKING_DEPTH) or results[index]
        return results

    def _common(self, construct: Construct, values: Sequence[Value], depth: int) -> Value | None:
        """What all the exits pass, if it is older than the construct or an index made from such."""
        first, op = values[0], values[0].op
        if op is None or self._serials[op] < self._serials[construct]:
            return first if all(each == first for each in values) else None
        ops = [each.op for each in values if each.op and each.type is first.type]
        ops = [each for each in ops if (each.opcode, each.attr) == (op.opcode, op.attr)]
        if not depth or op.opcode not in _INDEXING or not 1 < len(ops) == len(values):
            return None
        columns = zip(*[each.args for each in ops], strict=True)
        args = [arg for column in columns if (arg := self._common(construct, column, depth - 1))]
        return (
            self.pure(op.opcode, args, first.type, op.attr) if len(args) == len(op.args) else None
        )

    def _merge_last_exit(self, block: Block) -> bool:
        """`if (c) return x; return y;` becomes `return c ? x : y;`."""
        region, arrivals = self.region, self._arrivals[block]
        early, late = arrivals[-2:]
        at = len(region) - 2
        while at > 0 and region[at].opcode in PURE:
            at -= 1
        branch = region[at]
        if late is not region[-1] or not isinstance(branch, If):
            return False
        leaving = self._arm_that_leaves(branch, early)
        if leaving is None or not _cheap([*leaving[:-1], *region[at + 1 : -1]]):
            return False
        del arrivals[-2:], region[-1]
        region[at : at + 1] = leaving[:-1]
        first, second = (early, late) if leaving is branch.regions[0] else (late, early)
        self.break_(block, self._choose(branch.args[0], first.args, second.args))
        return True

    def _arm_that_leaves(self, branch: If, jump: Jump) -> Region | None:
        """The arm that ends with `jump`, provided that the other arm does nothing."""
        for leaving, staying in (branch.regions, branch.regions[::-1]):
            if leaving[-1] is jump and staying == self._arrivals[branch] and not branch.results:
                return leaving
        return None

    def _choose(self, condition: Value, xs: Sequence[Value], ys: Sequence[Value]) -> list[Value]:
        return [self.select(condition, x, y) for x, y in zip(xs, ys, strict=True)]


def _cheap(ops: Region) -> bool:
    if len(ops) > _SPECULATION_BUDGET or any(op.opcode not in PURE for op in ops):
        return False
    slow = sum(op.opcode in DIVISIONS or op.opcode in ("fdiv", "sqrt") for op in ops)
    return len(ops) + slow * _SLOW_COST <= _SPECULATION_BUDGET
