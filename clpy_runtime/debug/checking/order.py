"""The order that a program has asked for among its commands, whatever order they happen to run in.

A command follows its wait list, the commands that its queue puts before it, and all that the host
knew to be complete when it could first start. That moment is its *release*: when it was enqueued,
or later, when the last user event that holds it back was set. So commands are released in an order
that agrees with every other, and one that the host knows to be complete can be forgotten.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from clpy_runtime.core.commands import After, Barrier, Command, Execution, Marker
from clpy_runtime.core.queue import CommandQueue

WINDOW = 1024  # a command is forgotten once this many have been released after it


class Node:
    """A command that the host doesn't know to be complete, or a user event that is not set."""

    def __init__(self, execution: Execution, lane: "_QueueOrder | None") -> None:
        self.execution = execution
        self.lane = lane
        self.number = 0  # in the order of release; 0 until then
        self.ancestry = 1  # bit k is set if the node numbered k lower precedes it
        self.leaders: Sequence[Node] = ()
        self.followers: list[Node] = []
        self.held_by = 0

    @property
    def has_ended(self) -> bool:
        return self.execution.status <= 0


class _QueueOrder:
    def __init__(self) -> None:
        self.fence: Node | None = None  # what the next command follows
        self.loose: dict[Node, None] = {}  # those that no later command is sure to follow


class Order:
    def __init__(
        self,
        on_release: Callable[[Node, Iterator[Node]], None],
        on_forget: Callable[[Sequence[Node], bool], None],
    ) -> None:
        """`on_release` also gets the nodes that nothing orders with the new one.

        `on_forget` is told whether the host knows the nodes to be complete, or they grew too old.
        """
        self._on_release, self._on_forget = on_release, on_forget
        self._nodes: dict[Execution, Node] = {}
        self._gates: dict[Node, None] = {}
        self._queues: dict[int, _QueueOrder] = {}
        self._latest = 0
        self._released: dict[int, Node] = {}
        self._released_bits = 0  # the same nodes, as `ancestry` would be for the latest

    def node_of(self, execution: Execution) -> Node | None:
        return self._nodes.get(execution)

    def add_user_event(self, execution: Execution) -> None:
        self._nodes[execution] = node = Node(execution, None)
        self._gates[node] = None

    def add(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        lane = self._queues.setdefault(queue.number, _QueueOrder())
        node = Node(execution, lane)
        leaders = [*filter(None, [lane.fence, *map(self._nodes.get, after)])]
        if queue.in_order or (isinstance(command, Marker | Barrier) and not after):
            leaders += lane.loose
            lane.loose = {}
        lane.loose[node] = None
        if queue.in_order or isinstance(command, Barrier):
            lane.fence = node
        node.leaders = list(dict.fromkeys(leaders))
        for leader in node.leaders:
            if not leader.number:
                leader.followers.append(node)
                node.held_by += 1
        self._nodes[execution] = node
        if not node.held_by:
            self._release(node)

    def forget_queue(self, queue: CommandQueue) -> None:
        self._queues.pop(queue.number, None)

    def open(self, execution: Execution) -> None:
        """A user event may have been set."""
        node = self._nodes.get(execution)
        if node and node in self._gates and node.has_ended:
            del self._gates[node]
            self._release(node)

    def open_after(self, gate: Execution, signal: Execution) -> None:
        """What was added as a user event stands for a semaphore's signal, which has now come."""
        node, leader = self._nodes.get(gate), self._nodes[signal]
        if node and node in self._gates:
            del self._gates[node]
            node.leaders = [leader]
            if leader.number:
                self._release(node)
            else:
                leader.followers.append(node)
                node.held_by = 1

    def learn(self, execution: Execution) -> None:
        """The host knows that this has ended, and so that all before it have."""
        node = self._nodes.get(execution)
        if not node or not node.has_ended:
            return
        if not node.number:  # some user event has ended unseen, or on another thread just now
            for gate in list(self._gates):
                self.open(gate.execution)
        if node.number in self._released:
            self._forget(node.ancestry << self._latest - node.number, is_known=True)

    def learn_queue(self, queue: CommandQueue) -> None:
        if lane := self._queues.get(queue.number):
            for node in list(lane.loose):
                self.learn(node.execution)

    def _release(self, first: Node) -> None:
        ready = deque([first])
        while ready:
            node = ready.popleft()
            self._forget(1 << WINDOW - 1, is_known=False)
            node.number = self._latest = self._latest + 1
            for leader in node.leaders:
                if (distance := node.number - leader.number) < WINDOW:
                    node.ancestry |= leader.ancestry << distance & (1 << WINDOW) - 1
            self._released[node.number] = node
            self._released_bits = self._released_bits << 1 | 1
            self._on_release(node, self._among_released(~node.ancestry))
            for follower in node.followers:
                follower.held_by -= 1
                if not follower.held_by:
                    ready.append(follower)
            node.leaders, node.followers = (), []

    def _among_released(self, bits: int) -> Iterator[Node]:
        """The oldest comes first."""
        bits &= self._released_bits
        while bits:
            age = bits.bit_length() - 1
            bits ^= 1 << age
            yield self._released[self._latest - age]

    def _forget(self, bits: int, *, is_known: bool) -> None:
        nodes = list(self._among_released(bits))
        self._released_bits &= ~bits
        for node in nodes:
            del self._released[node.number], self._nodes[node.execution]
            if node.lane:
                node.lane.loose.pop(node, None)
        if nodes:
            self._on_forget(nodes, is_known)
