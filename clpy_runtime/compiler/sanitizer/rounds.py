"""Find the reads of local memory that can't race, so that nothing need watch them.

    tile[l] = in[i];  barrier(local);  sum += tile[l] + tile[l + 1];  barrier(local);

A *round* is what a work-group does from one barrier that fences local memory to the next. Accesses
race only within a round, and tiled kernels do most of their reading in rounds that don't write to
the tile. If the items of a group wait at different barriers, that has a report of its own.
"""

from collections import defaultdict
from collections.abc import Sequence

from clpy_runtime.compiler.ir.nodes import Const, Construct, Function, Jump, Op
from clpy_runtime.compiler.language.builtins.constants import LOCAL_FENCE
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.sanitizer.flow import Flow


def safe_reads(program: Program, kernel: Function, flow: Flow) -> set[Op]:
    rounds = _Rounds(program)
    rounds.enter(kernel.body, 1)
    written: defaultdict[int, int] = defaultdict(int)  # the rounds, by object
    for write in flow.writes:
        for number in flow.reach(write):
            written[number] |= rounds.of[write]
    return {
        read
        for read in flow.reads
        if read.opcode == "load"
        and all(
            flow.spaces[number] == "local" and not written[number] & rounds.of[read]
            for number in flow.reach(read)
        )
    }


class _Rounds:
    """A set of rounds has a bit for the kernel's start, and one for each barrier."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.of: defaultdict[Op, int] = defaultdict(int)  # in which an operation may run
        self._jumps: defaultdict[tuple[str, Construct], int] = defaultdict(int)
        self._barriers: dict[Op, int] = {}

    def enter(self, construct: Construct, rounds: int) -> int:
        """Returns those in which it may be left."""
        while rounds & ~self.of[construct]:
            self.of[construct] |= rounds
            for region in construct.regions:
                self._run(region, self.of[construct])
            rounds = self._jumps["continue", construct]
        return self._jumps["break", construct]

    def _run(self, region: Sequence[Op], rounds: int) -> None:
        for op in region:
            if isinstance(op, Construct):
                rounds = self.enter(op, rounds)
            elif isinstance(op, Jump):
                self._jumps[op.opcode, op.target] |= rounds
            elif op.opcode == "call" and op.attr in self._program.functions:
                callee = self._program.graph.node(op.attr)
                after = self.enter(callee.source.body, rounds)
                rounds = after if "barrier" in callee.opcodes else rounds
            elif op.opcode == "barrier" and _fences_local_memory(op):
                rounds = self._barriers.setdefault(op, 2 << len(self._barriers))
            else:
                self.of[op] |= rounds


def _fences_local_memory(barrier: Op) -> bool:
    flags = barrier.args[0]
    return isinstance(flags, Const) and bool(flags.bits & LOCAL_FENCE)
