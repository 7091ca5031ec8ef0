"""End a loop over work-items where the rest of them would have nothing to do.

    for (id = 0; id < 256; id++)        for (id = 0; id < min(256, s); id++)
        if (id < s) t[id] += t[id + s];    →    if (id < s) t[id] += t[id + s];

Most items idle in most steps of a tree reduction, and all but one under `if (id == 0)`. The test
stays, so the loop only has to cover every item that passes it. That is valid if all that the loop
does lies under the test, and the index doesn't wrap, which is checked at run time.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import AFFINE
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import Comparison, LoopInfo, comparison
from clpy_runtime.compiler.contract.schedule import MOST_LANES
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.match import made_by, split_address, split_sum
from clpy_runtime.compiler.ir.nodes import (
    I1,
    I32,
    I64,
    TRUE,
    Block,
    Const,
    Function,
    If,
    Jump,
    Op,
    Value,
)
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.rewriting.simplify import Simplifier

_INT_MAX = (1 << 31) - 1


class _Fact(NamedTuple):
    """An iteration does something only if `condition` has the value `holds`."""

    condition: Value
    holds: bool


def trim_item_loops(function: Function, context: PassContext) -> Function | None:
    trimmed = [_Trimmer(info, context).trim() for info in context.loops if _counts_items(info)]
    return function if any(trimmed) else None


def _counts_items(info: LoopInfo) -> bool:
    """Whether it ends `counter += step; if (end <= counter) break;`, as `ndrange` writes it."""
    loop, tests = info.loop, info.exit_tests
    if loop.attr != Mark.NEVER_UNROLL or loop.results or list(loop.args) != [Const(I32, 0)]:
        return False
    if not (info.latch and tests and tests[-1].branch is info.body[-2] and tests[-1].is_bare):
        return False
    (following,), test = info.latch.args, made_by(tests[-1].branch.args[0], "sle")
    counter, step = split_sum(following)
    is_bounded = test and test.args[1] is following and info.is_invariant(test.args[0])
    return bool(is_bounded and tests[-1].leaves_if and counter is loop.params[0] and step > 0)


def _facts(ops: list[Op], ends: tuple[Op, ...]) -> Iterator[_Fact]:
    """Those of a region. A jump to one of `ends` leads to the next iteration, and does no more."""
    steps = [op for op in ops if not _is_idle(op)]
    while steps and isinstance(branch := steps[0], If):
        leaving = [_only_leaves(arm, ends) for arm in branch.regions]
        if not any(leaving) or not _only_leaves(branch.regions[leaving[0]], (branch,)):
            break
        yield from _conjuncts(branch.args[0], not leaving[0])
        del steps[0]
    if steps and _only_leaves(steps[-1:], ends):
        del steps[-1]
    if len(steps) == 1 and isinstance(only := steps[0], Block):
        yield from _facts(only.regions[0], (*ends, only))
    elif len(steps) == 1 and isinstance(only := steps[0], If):
        for arm, other, holds in zip(only.regions, only.regions[::-1], (True, False), strict=True):
            if _only_leaves(other, (*ends, only)):
                yield from _conjuncts(only.args[0], holds)
                yield from _facts(arm, (*ends, only))


def _is_idle(op: Op) -> bool:
    return op.opcode in PURE or (op.opcode == "load" and not op.attr.volatile)


def _only_leaves(ops: list[Op], targets: tuple[Op, ...]) -> bool:
    *others, last = ops
    leaves = isinstance(last, Jump) and last.opcode == "break" and last.target in targets
    return leaves and all(map(_is_idle, others))


def _conjuncts(condition: Value, holds: bool) -> Iterator[_Fact]:
    if both := made_by(condition, "and" if holds else "or"):
        for part in both.args:
            yield from _conjuncts(part, holds)
    elif (negation := made_by(condition, "xor")) and negation.args[1] == TRUE:
        yield from _conjuncts(negation.args[0], not holds)
    else:
        yield _Fact(condition, holds)


def _is_lane(value: Value) -> bool:
    """Whether it is the lane's number or some of its bits, which is small and not negative."""
    part = made_by(value, "and", "lshr")
    return bool(made_by(part.args[0] if part else value, "lane"))


class _Trimmer(Simplifier):
    """Writes the new bound ahead of the loop."""

    def __init__(self, info: LoopInfo, context: PassContext) -> None:
        super().__init__()
        self.info, self.context = info, context
        self.location = info.loop.location
        self._fixed: dict[Value, bool] = {}
        self._copies: dict[Value, Value] = {}

    def trim(self) -> bool:
        info, branch = self.info, self.info.body[-2]
        test = branch.args[0].op
        assert test is not None
        old_end, following = test.args
        end = first_end = self.cast("sext", self._ahead(old_end), I64)
        for fact in _facts(info.body[:-2], ()):
            if self._is_fixed(fact.condition):
                ends = (end, 0) if fact.holds else (0, end)
                end = self.select(self._ahead(fact.condition), *ends)
            elif limit := self._limit(fact, old_end, first_end):
                end = self.op("smin", end, limit)
        if end == first_end:
            return False
        end = self.cast("trunc", self.op("smax", end, 0), I32)
        parent = info.structure.parents[info.loop]
        siblings = next(region for region in parent.regions if info.loop in region)
        at = siblings.index(info.loop)
        siblings[at:at] = self.region
        info.body.insert(-2, Op("sle", (end, following), (I1,), location=self.location))
        branch.args = info.body[-3].results
        return True

    def _limit(self, fact: _Fact, old_end: Value, end: Value) -> Value | None:
        """From this value of the counter on, the fact is false in every lane."""
        known = comparison(*fact)
        if (other := comparison(fact.condition, not fact.holds)) and other.relation == "unequal":
            left, right = sorted((other.left, other.right), key=self._is_fixed)
            known = Comparison("at_most", False, left, right)
        if known is None or known.relation == "unequal":
            return None
        relation, signed, index, bound = known
        if bound is old_end or not self._is_fixed(bound) or not (start := self._start(index)):
            return None
        # Where the index is not negative, its sign and its extension make no difference.
        wide = self.resize(self._ahead(bound), I64, signed=signed)
        wide = self.op("umin", self.op("smax", wide, 0) if signed else wide, _INT_MAX)
        limit = self.op("sub", self.op("add", wide, int(relation == "at_most")), start)
        may_wrap = self.op("slt", _INT_MAX - MOST_LANES, self.op("add", start, end))
        return self.select(may_wrap, end, limit)

    def _start(self, index: Value) -> Value | None:
        """The index of item 0, if it is the counter and the lane added to something fixed."""
        if index.type is I64 and (extension := made_by(index, "sext", "zext")):
            index = extension.args[0]
        if index.type is not I32:
            return None
        position, (counter,) = self.context.aliasing.position(index), self.info.loop.params
        terms = dict(position.terms)
        moving = [term for term in terms if term is not counter and not self._is_fixed(term)]
        if terms.get(counter) != 1 or len(moving) > 1:
            return None
        if not all(terms[term] == 1 and _is_lane(term) for term in moving):
            return None
        return self.cast("sext", self._at_item_zero(index, terms), I64)

    def _at_item_zero(self, value: Value, terms: Container[Value]) -> Value:
        op = value.op
        if self._is_fixed(value):
            return self._ahead(value)
        if op is None or op.opcode not in AFFINE or value in terms:
            return Const(value.type, 0)
        args = [self._at_item_zero(arg, terms) for arg in op.args]
        return self.pure(op.opcode, args, value.type)

    def _is_fixed(self, value: Value) -> bool:
        """Whether it is the same for all the items, and can be had before the loop."""
        op = value.op
        if value in self.context.lane_uniformity.varying:
            return False
        if op is None or not self.info.defines(value):
            return True
        if value not in self._fixed:
            launch = self.context.function.params[0]
            reads_launch = op.opcode == "load" and split_address(op.args[0])[0] is launch
            can_move = op.opcode in PURE or (reads_launch and op.attr.space == "constant")
            self._fixed[value] = can_move and all(map(self._is_fixed, op.args))
        return self._fixed[value]

    def _ahead(self, value: Value) -> Value:
        op = value.op
        if op is None or not self.info.defines(value):
            return value
        if value not in self._copies:
            types = [result.type for result in op.results]
            results = self.effect(op.opcode, [self._ahead(x) for x in op.args], types, op.attr)
            self._copies.update(zip(op.results, results, strict=True))
        return self._copies[value]
