"""Find how values and control flow differ between work-items that run together.

A value is *uniform* if all the active work-items agree on it, and otherwise *varying*. A varying
value is *affine* if it should grow by a constant stride from each lane to the next.

Work-items that take a jump while others don't have to *wait* at its target. What they bring there
varies, even if each jump passes a constant. The constructs that they leave on the way are *leaky*:
fewer work-items come out at the end than went in.

The same analysis serves the lanes of one vector and the items of a whole work-group. Only the
sources of variation differ.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from clpy_runtime.compiler.ir.nodes import Construct, Function, If, Jump, Loop, Op, Slot, Value
from clpy_runtime.compiler.ir.opcodes import ACROSS_LANES, SUB_GROUP_OPERATIONS, SUB_GROUP_QUERIES
from clpy_runtime.compiler.rewriting.algebra import number
from clpy_runtime.compiler.rewriting.rewrite import latch

_PER_ITEM = frozenset({"lane", "atomic", "call", "call_libc", "load_lanes", "scan"})
# Whether neighbours stay apart, given that they mostly share a quotient.
_WITHIN_A_ROW = dict.fromkeys(("urem", "srem", "and", "xor"), True) | dict.fromkeys(
    ("udiv", "sdiv", "lshr", "ashr"), False
)
_IDS = ("global_id", "local_id")


def varies_by_lane(op: Op) -> bool:
    """The sources of variation once the work-item loops exist."""
    return op.opcode in _PER_ITEM


def varies_in_group(op: Op) -> bool:
    if op.opcode == "work_item":
        return op.attr[0] in _IDS or op.attr[0] in SUB_GROUP_QUERIES
    volatile = op.opcode == "load" and op.attr.volatile
    return op.opcode in _PER_ITEM or op.opcode in SUB_GROUP_OPERATIONS or volatile


def varies_along(dimension: int) -> Callable[[Op], bool]:
    """What will vary by lane, if the lanes lie along that dimension."""
    ids = {(query, dimension) for query in _IDS} | {("sub_group_local_id", 0)}
    return lambda op: op.attr in ids if op.opcode == "work_item" else op.opcode in _PER_ITEM


class Shapes:
    def __init__(
        self, function: Function, is_source: Callable[[Op], bool], varying: Iterable[Value] = ()
    ) -> None:
        self.varying: set[Value] = set()
        self.awaited: set[Construct] = set()  # work-items wait at the end of these
        self.leaky: set[Construct] = set()
        self.parents: dict[Op, Construct] = {}
        self.breaks: defaultdict[Construct, list[Jump]] = defaultdict(list)
        self.users: defaultdict[Value, list[Op]] = defaultdict(list)
        self._crossing: defaultdict[Construct, list[Jump]] = defaultdict(list)
        self._strides: dict[Value, int | None] = {}
        self._pending = list(varying)
        self._survey(function.body, is_source)
        while self._pending:
            self._vary(self._pending.pop())
        for jump in {jump for each in self.awaited for jump in self._crossing[each]}:
            partial = False
            for construct in self.crossed(jump):
                partial = partial or construct in self.awaited
                if partial:
                    self.leaky.add(construct)

    def crossed(self, jump: Jump) -> Iterator[Construct]:
        """The constructs between a jump and its target, innermost first."""
        construct = self.parents[jump]
        while construct is not jump.target:
            yield construct
            construct = self.parents[construct]

    def _survey(self, construct: Construct, is_source: Callable[[Op], bool]) -> None:
        for region in construct.regions:
            for op in region:
                self.parents[op] = construct
                for arg in op.args:
                    if isinstance(arg, Slot) and arg.space == "private":
                        self._pending.append(arg)
                    self.users[arg].append(op)
                if isinstance(op, Construct):
                    self._survey(op, is_source)
                elif isinstance(op, Jump):
                    if op.opcode == "break":
                        self.breaks[op.target].append(op)
                    for crossed in self.crossed(op):
                        self._crossing[crossed].append(op)
                elif is_source(op):
                    self._pending += op.results

    def _vary(self, value: Value) -> None:
        if value in self.varying:
            return
        self.varying.add(value)
        for user in self.users[value]:
            if isinstance(user, Jump | Loop):
                receivers = user.receivers if isinstance(user, Jump) else user.params
                pairs = zip(user.args, receivers, strict=True)
                self._pending += [receiver for arg, receiver in pairs if arg is value]
            elif isinstance(user, If):
                self._await(user)
            elif user.opcode == "shuffle":
                self._pending += user.results if user.args[1] is value else ()
            elif user.opcode not in ACROSS_LANES:
                self._pending += user.results

    def _await(self, first: Construct) -> None:
        pending = [first]
        while pending:
            construct = pending.pop()
            if construct not in self.awaited:
                self.awaited.add(construct)
                pending += [jump.target for jump in self._crossing[construct]]
                if not self._reached_at_once(construct):
                    self._pending += construct.results

    def _reached_at_once(self, construct: Construct) -> bool:
        jumps = self.breaks[construct]
        path = [construct, *self.crossed(jumps[0])] if jumps else []
        return len(jumps) <= 1 and not any(isinstance(each, Loop) for each in path)

    def stride(self, value: Value) -> int | None:
        """The likely difference between neighbouring lanes. Wrapping or clamping may spoil it."""
        if value not in self.varying:
            return 0
        if value not in self._strides:
            self._strides[value] = None
            self._strides[value] = self._guess_stride(value, value.op) if value.op else None
        return self._strides[value]

    def _guess_stride(self, value: Value, op: Op) -> int | None:
        if isinstance(op, Loop) and value in op.params:
            index, again = op.params.index(value), latch(op)
            self._strides[value] = guess = self.stride(op.args[index])
            return guess if again and self.stride(again.args[index]) == guess else None
        if isinstance(op, Construct):
            index = op.results.index(value)
            options = {self.stride(jump.args[index]) for jump in self.breaks[op]}
            return options.pop() or None if len(options) == 1 else None
        if op.opcode in ("lane", "work_item"):
            return 1
        if op.opcode == "select":
            return _shared_stride(self.stride(op.args[1]), self.stride(op.args[2]))
        if op.opcode in _WITHIN_A_ROW:
            stride = self.stride(op.args[0])
            is_near = stride is not None and abs(stride) <= 4 and op.args[1] not in self.varying
            return (stride if _WITHIN_A_ROW[op.opcode] else 0) if is_near else None
        if op.opcode not in STRIDE_RULES:
            return None
        strides = [stride for stride in map(self.stride, op.args) if stride is not None]
        return STRIDE_RULES[op.opcode](op, *strides) if len(strides) == len(op.args) else None


def _shared_stride(first: int | None, second: int | None) -> int | None:
    """Of an index and its value at an edge, which is constant or a mirror image."""
    if first is None or second is None or (first and second and abs(first) != abs(second)):
        return None
    return max(first, second) if first and second else first or second or None


def _scaled(op: Op, stride: int, _: int) -> int | None:
    factor = number(op.args[1])
    if factor is None:
        return None
    return stride * factor if op.opcode == "mul" else stride << factor % op.args[0].type.bits


def _clamped(op: Op, first: int, second: int) -> int | None:
    return _shared_stride(first, second)


def _unchanged(op: Op, stride: int, _: int = 0) -> int | None:
    return stride


STRIDE_RULES: dict[str, Callable[..., int | None]] = {
    "add": lambda op, x, y: x + y,
    "sub": lambda op, x, y: x - y,
    "offset": lambda op, pointer, index: pointer + index * op.attr,
    **dict.fromkeys(("mul", "shl"), _scaled),
    **dict.fromkeys(("sext", "zext", "trunc", "abs"), _unchanged),
    **dict.fromkeys(("smin", "smax", "umin", "umax"), _clamped),
}
