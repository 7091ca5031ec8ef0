"""Notice when the host touches memory that it has lent to a command which it has not waited for.

A write is found by comparing the memory with a snapshot. For that to be independent of timing, the
snapshot is taken when no command will change the memory any more. A read leaves no trace, so the
array of a non-blocking read gets hardware watchpoints on a few of its bytes.
"""

import contextlib
import threading
from collections.abc import Callable, Iterable

from clpy_runtime._toolchain.system.watching import Watchpoint, read_memory
from clpy_runtime.core.memory import Box, line
from clpy_runtime.debug.checking.uses import Use, changes

_MOST_LOANS = 64


class Loan:
    """A run of the host's bytes, and the pending commands that use it, oldest first."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.uses: dict[Use, None] = {}
        self.snapshot: bytes | None = None


class Snapshots:
    def __init__(self, on_change: Callable[[list[Use], tuple[int, bytes]], None]) -> None:
        """`on_change` gets the uses of some memory, and the mask of the host's writes to it."""
        self._on_change = on_change
        self._loans: dict[Box, Loan] = {}
        self.wanted: dict[Loan, None] = {}  # those that lack a snapshot

    def add(self, use: Use) -> None:
        box = line(use.box.address, use.box.span)
        if loan := self._loans.get(box):
            self._compare(loan)  # an earlier change has nothing to do with the new command
        else:
            if len(self._loans) >= _MOST_LOANS:
                self._end(next(iter(self._loans.values())))
            loan = self._loans[box] = Loan(box)
            self.wanted[loan] = None
        loan.uses[use] = None

    def remove(self, uses: Iterable[Use], *, compare: bool) -> None:
        compared = set()
        for use in uses:
            loan = self._loans.get(line(use.box.address, use.box.span))
            if loan and use in loan.uses:
                if compare and loan not in compared:
                    compared.add(loan)
                    self._compare(loan)
                del loan.uses[use]
                if not loan.uses:
                    self._end(loan)

    def before_write(self, box: Box) -> None:
        """A command is about to be submitted that may write here."""
        for loan in self._loans.values():
            if loan.snapshot is not None and loan.box.overlaps(box):
                self._compare(loan)
                loan.snapshot = None
                self.wanted[loan] = None

    def take(self, loan: Loan) -> None:
        del self.wanted[loan]
        loan.snapshot = read_memory(loan.box.address, loan.box.span)

    def _compare(self, loan: Loan) -> None:
        before = loan.snapshot
        if before and (after := read_memory(loan.box.address, len(before))) != before:
            loan.snapshot = after
            current = [use for use in loan.uses if use.is_current]
            self._on_change(current, (loan.box.address, changes(before, after)))

    def _end(self, loan: Loan) -> None:
        del self._loans[loan.box]
        self.wanted.pop(loan, None)


class _Trap:
    def __init__(self, use: Use, address: int) -> None:
        self.use, self.address = use, address
        self.thread = threading.get_ident()
        self.watchpoint = Watchpoint(address)
        self.excused: int | None = None  # the count so far; None while its thread is in the API


class Traps:
    """Watchpoints on the arrays of pending reads. What a call of the API does there is excused."""

    def __init__(self, on_touch: Callable[[Use, int], None]) -> None:
        self._on_touch = on_touch
        self._traps: list[_Trap] = []

    def __bool__(self) -> bool:
        return bool(self._traps)

    def add(self, use: Use) -> None:
        """Each array has one on its first byte. The newest has those that are left over."""
        self._close([trap for trap in self._traps if trap.address != trap.use.box.address])
        box = use.box
        addresses = box.address, box.end - 1, box.address + box.size[0] // 2
        with contextlib.suppress(OSError):
            for address in dict.fromkeys(addresses):
                self._traps.append(_Trap(use, address))

    def remove(self, uses: Iterable[Use]) -> None:
        gone = set(uses)
        self._close([trap for trap in self._traps if trap.use in gone])

    def entering_api(self) -> None:
        for trap in self._own():
            self._read(trap)
            trap.excused = None

    def leaving_api(self) -> None:
        for trap in self._own():
            trap.excused = trap.watchpoint.count()

    def close(self) -> None:
        self._close(self._traps.copy())

    def _own(self) -> list[_Trap]:
        return [trap for trap in self._traps if trap.thread == threading.get_ident()]

    def _read(self, trap: _Trap) -> None:
        if trap.excused is not None and trap.watchpoint.count() > trap.excused:
            trap.excused = None
            self._on_touch(trap.use, trap.address)

    def _close(self, traps: list[_Trap]) -> None:
        for trap in traps:
            self._read(trap)
            trap.watchpoint.close()
            self._traps.remove(trap)
