"""What a loop counts, where it ends, and what stays the same in it, however the source spelt it.

`j < n`, `n > j`, `j != n`, `!(j >= n)` and `p != end` all give a `Counter`. The loop must be as a
rewrite leaves it, with its only "continue" at the end.
"""

import functools
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import (
    AFFINE,
    RESIZES,
    RUN_TIME,
    Step,
    affine_step,
    summed,
)
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.match import latch, made_by, number
from clpy_runtime.compiler.ir.nodes import I1, I32, Const, Construct, If, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import INTEGER_COMPARISONS, OPCODES, PURE, is_signed

_NEGATED = {"less": "at_most", "at_most": "less"}  # with the operands swapped


class ExitTest(NamedTuple):
    """An `if (...) break;` that every iteration comes to, unless it has left before."""

    branch: If
    jump: Jump
    leaves_if: bool

    @property
    def is_bare(self) -> bool:
        """Whether the branch does nothing else."""
        leaving, staying = self.branch.regions[:: 1 if self.leaves_if else -1]
        stays = isinstance(first := staying[0], Jump) and first.target is self.branch
        return stays and len(leaving) == 1 and not self.branch.results


class Comparison(NamedTuple):
    """`left < right`, `left <= right` or `left != right`, on integers or pointers."""

    relation: str  # "less", "at_most" or "unequal"
    signed: bool
    left: Value
    right: Value


class Counter(NamedTuple):
    """A loop goes on while `value` has not reached `bound`."""

    value: Value
    step: Step  # exact, unless `extension` wraps
    bound: Value
    reaches_bound: bool  # The last iteration may have the bound itself.
    extension: Op | None  # It makes `value` from a narrower counter.


def comparison(condition: Value, holds: bool) -> Comparison | None:
    """What is known where `condition` has the value `holds`."""
    test = made_by(condition, *INTEGER_COMPARISONS)
    if test is None:
        return None
    left, right = test.args
    if test.opcode in ("eq", "ne"):
        differ = holds == (test.opcode == "ne")
        return Comparison("unequal", False, left, right) if differ else None
    relation, signed = OPCODES[test.opcode].family, is_signed(test.opcode)
    if holds:
        return Comparison(relation, signed, left, right)
    return Comparison(_NEGATED[relation], signed, right, left)


class LoopInfo:
    def __init__(self, loop: Loop, structure: Structure) -> None:
        self.loop = loop
        self.body = loop.regions[0]
        self.latch = latch(loop)
        self.structure = structure
        self._steps: dict[Value, Step] = {}
        self._invariant: dict[Value, bool] = {}

    @cached_property
    def ops(self) -> list[Op]:
        """Every operation inside the loop, at any depth."""
        return self.structure.inside(self.loop)

    @cached_property
    def following(self) -> dict[Value, Value]:
        """For each parameter, its value in the next iteration."""
        return dict(zip(self.loop.params, self.latch.args, strict=True)) if self.latch else {}

    def defines(self, value: Value) -> bool:
        return value.op is not None and self.structure.contains(self.loop, value.op)

    def is_invariant(self, value: Value) -> bool:
        """Whether the value follows from those that were there before the loop began."""
        if value.op is None or not self.defines(value):
            return True
        if value not in self._invariant:
            op = value.op
            self._invariant[value] = op.opcode in PURE and all(map(self.is_invariant, op.args))
        return self._invariant[value]

    # Steps

    def increments(
        self, param: Value, is_amount: Callable[[Value], bool]
    ) -> list[tuple[Op, Value]]:
        """The additions that lead from a parameter to its next value, each with its amount."""
        chain, value = [], self.following.get(param)
        while value is not param:
            op = made_by(value, "add", "sub", "offset") if value and self.defines(value) else None
            if op is None:
                return []
            value, amount = op.args
            if op.opcode == "add" and not is_amount(amount):
                value, amount = amount, value
            if not is_amount(amount):
                return []
            chain.append((op, amount))
        return chain

    def step(self, value: Value) -> Step:
        """By how much a value grows in each iteration. That is right modulo 2³².

        For addresses it is exact unless the variant is huge, since no object is that large.
        """
        if self.is_invariant(value):
            return 0
        if value not in self._steps:
            self._steps[value] = self._derive_step(value)
        return self._steps[value]

    def _derive_step(self, value: Value) -> Step:
        op = value.op
        if op is self.loop:
            chain = self.increments(value, self.is_invariant)
            amounts = [(each, number(amount)) for each, amount in chain]
            steps = (affine_step(each, (0, RUN_TIME if n is None else n)) for each, n in amounts)
            return functools.reduce(summed, steps) if chain else None
        if op is None or op.opcode not in AFFINE:
            return None
        if op.opcode in RESIZES and min(op.args[0].type.bits, value.type.bits) < I32.bits:
            return None
        return affine_step(op, [self.step(arg) for arg in op.args])

    def _is_exact(self, value: Value) -> bool:
        """Whether a value with a step has no extension on its way, where it could wrap."""
        pending, seen = [value], {value}
        while pending:
            op = pending.pop().op
            if op is not None and op is not self.loop:
                if OPCODES[op.opcode].family == "extend":
                    return False
                moving = {arg for arg in op.args if not self.is_invariant(arg)} - seen
                seen |= moving
                pending += moving
        return True

    # Exits

    @cached_property
    def exit_tests(self) -> list[ExitTest]:
        return [
            ExitTest(branch, jump, leaves_if)
            for branch in self.body
            if isinstance(branch, If)
            for arm, leaves_if in zip(branch.regions, (True, False), strict=True)
            if isinstance(jump := arm[-1], Jump) and jump in self.structure.breaks[self.loop]
            if not any(isinstance(op, Construct) for op in arm)
        ]

    @cached_property
    def only_exit(self) -> ExitTest | None:
        """The loop's exit, if it is bare and the loop has no other branch."""
        constructs = [op for op in self.body if isinstance(op, Construct)]
        if self.latch is None or len(constructs) != 1 or len(self.exit_tests) != 1:
            return None
        return self.exit_tests[0] if self.exit_tests[0].is_bare else None

    def counter(self, test: ExitTest) -> Counter | None:
        stays = comparison(test.branch.args[0], not test.leaves_if)
        if stays is None:
            return None
        rises = self.is_invariant(stays.right)
        value, bound = (stays.left, stays.right) if rises else (stays.right, stays.left)
        extension = made_by(value, "sext", "zext")
        narrow = extension.args[0] if extension else value
        step = self.step(narrow)
        if not step or not self.is_invariant(bound) or not self._is_exact(narrow):
            return None
        if isinstance(step, int) and stays.relation != "unequal" and (step > 0) != rises:
            return None  # It moves away from the bound.
        return Counter(value, step, bound, stays.relation == "at_most", extension)

    def trips(self, outer: Callable[[Value], Value], most: int) -> int | None:
        """How many iterations the loop finishes, if it is certain to leave within `most`.

        It is run on its constants alone. `outer` tells what the values from outside it now are.
        """
        known: dict[Value, Value | None] = {}

        def look_up(value: Value) -> Value | None:
            return known.get(value) if self.defines(value) else outer(value)

        params = [look_up(arg) for arg in self.loop.args]
        for trip in range(most + 1 if self.latch else 0):
            known = dict(zip(self.loop.params, params, strict=True))
            for op in self.body:
                args = [arg for arg in map(look_up, op.args) if isinstance(arg, Const)]
                if op.opcode in PURE and len(args) == len(op.args):
                    known[op.results[0]] = evaluate(op.opcode, args, op.results[0].type)
            for test in self.exit_tests:
                if look_up(test.branch.args[0]) == Const(I1, test.leaves_if):
                    return trip
            params = [look_up(value) for value in self.following.values()]
            if not any(isinstance(param, Const) for param in params):
                break
        return None
