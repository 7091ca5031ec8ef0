"""Find the loops that may wait for another work-item.

Lanes run in lockstep, so a lane that spins on a lock would hold up the lane that has to release it.
A loop may be such a wait if its end depends on a *poll*: an atomic or a volatile load inside it.
Two kinds of loop poll, but end without anybody's help:

    do seen = *p; while (atomic_cmpxchg(p, seen, seen + 1) != seen);      see `retries`
    while ((job = atomic_inc(next)) < jobs) ...                           it draws *tickets*
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.aliasing import Aliasing
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.analysis.loops import LoopInfo, comparison
from clpy_runtime.compiler.analysis.retries import is_retry
from clpy_runtime.compiler.analysis.summaries import Summary, only_reads, reads_shared_memory
from clpy_runtime.compiler.ir.match import made_by, number, receivers_of
from clpy_runtime.compiler.ir.nodes import Construct, If, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import CALLS

_PRIVATE_SPACES = ("private", "generic")


def summarise(context: PassContext) -> Summary:
    """The context must have the summaries of the function's own callees."""
    structure, pointers = context.structure, context.private_pointers
    harmless = only_reads(structure, pointers)
    return Summary(
        only_reads=harmless,
        is_pure=harmless
        and not reads_shared_memory(structure, pointers, context.setting.summaries),
        polls=any(_polls(op, context) for op in context.structure.ops),
        # The library marks its lock-free functions, whose loops only ever try again.
        may_wait="clpy_never_waits" not in context.function.hints and may_wait(context),
    )


def may_wait(context: PassContext) -> bool:
    ops = context.structure.ops
    if any(op.opcode == "call" and context.setting.summaries[op.attr].may_wait for op in ops):
        return True
    polls = {op for op in ops if _polls(op, context)}
    return bool(polls) and any(_waits(info, polls, context) for info in context.loops)


def _polls(op: Op, context: PassContext) -> bool:
    if op.opcode == "call":
        return context.setting.summaries[op.attr].polls
    # Nothing can change local memory during a wait, since one thread runs the whole group.
    watches = op.opcode == "load" and op.attr.volatile and op.attr.space != "local"
    is_used = any(context.structure.users.get(result) for result in op.results)
    return (watches or op.opcode == "atomic") and is_used


def _waits(info: LoopInfo, all_polls: set[Op], context: PassContext) -> bool:
    polls = [op for op in info.ops if op in all_polls]
    if not polls or is_retry(info.loop):
        return False
    polled: list[Value] = []
    for poll in polls:
        direction = _ticket_direction(poll, info, context.aliasing)
        if not direction:
            polled += poll.results
            continue
        sold_out = _tests_of_supply(poll.results[0], direction, info)
        ends_by_itself = any(test.branch in sold_out for test in info.exit_tests)
        if not ends_by_itself and _decides_end(poll.results, info, sold_out | _loads(info)):
            return True
    if polled or any(poll.opcode == "call" for poll in polls):
        polled += _read_back(info)
    return _decides_end(polled, info, set())


def _loads(info: LoopInfo) -> set[Op]:
    return {op for op in info.ops if op.opcode == "load"}


def _read_back(info: LoopInfo) -> list[Value]:
    """What was polled may also travel through a private array, or a callee's pointer."""
    accesses = [op for op in info.ops if op.opcode in ("load", "store")]
    private = [op for op in accesses if op.attr.space in _PRIVATE_SPACES]
    is_written = any(op.opcode == "store" for op in private)
    if not is_written and all(op.opcode != "call" for op in info.ops):
        return []
    readers = [*private, *(op for op in info.ops if op.opcode in CALLS)]
    return [result for op in readers for result in op.results]


def _decides_end(sources: Sequence[Value], info: LoopInfo, ignored: set[Op]) -> bool:
    """Whether the end of the loop depends on `sources`, other than by way of `ignored`."""
    structure, pending = info.structure, list(sources)
    seen: set[Value | Construct] = set()
    while pending:
        value = pending.pop()
        if value in seen or not info.defines(value):
            continue
        seen.add(value)
        for user in structure.users.get(value, ()):
            if user in ignored or not structure.contains(info.loop, user):
                continue
            if isinstance(user, Jump | Loop):
                pending += receivers_of(user, value)
            elif isinstance(user, If):
                # The branch decides what it gives, and which of the jumps out of it are taken.
                steered: Construct | None = user
                while steered is not None and steered not in seen:
                    if steered is info.loop or not structure.contains(info.loop, steered):
                        return True
                    seen.add(steered)
                    pending += steered.results
                    steered = structure.nearest_target.get(steered)
            else:
                pending += user.results
    return False


def _ticket_direction(poll: Op, info: LoopInfo, aliasing: Aliasing) -> int:
    """1 or -1 if the poll moves a counter that way, and nothing in the loop moves it back."""
    if poll.opcode != "atomic" or poll.attr.operation not in ("add", "sub"):
        return 0
    others = (op for op in info.ops if op.opcode in ("atomic", "store") and op is not poll)
    amount = number(poll.args[1])
    if not amount or any(aliasing.distance(op.args[0], poll.args[0]) == 0 for op in others):
        return 0
    return 1 if (amount > 0) == (poll.attr.operation == "add") else -1


def _tests_of_supply(ticket: Value, direction: int, info: LoopInfo) -> set[Op]:
    """The branches that leave the loop once the tickets have passed some bound."""
    found: set[Op] = set()
    for branch in (op for op in info.ops if isinstance(op, If)):
        for arm, leaves_if in zip(branch.regions, (True, False), strict=True):
            jump, stays = arm[-1], comparison(branch.args[0], not leaves_if)
            assert isinstance(jump, Jump)
            leaves = info.structure.depths[jump.target] <= info.structure.depths[info.loop]
            if not leaves or stays is None or stays.relation == "unequal":
                continue
            if _grows_with(stays.left if direction > 0 else stays.right, ticket, info):
                found.add(branch)
    return found


def _grows_with(value: Value, ticket: Value, info: LoopInfo) -> bool:
    value = info.following.get(value, value)
    op = made_by(value, "sext", "zext", "add", "mul")
    if op is None or (op.opcode == "mul" and (number(op.args[1]) or 0) <= 0):
        return value is ticket
    moving = [arg for arg in op.args if not info.is_invariant(arg)]
    return (
        len(moving) == 1 and moving[0].op is not info.loop and _grows_with(moving[0], ticket, info)
    )
