"""The extension module that is generated from `native/`. Arguments are positional only."""

from collections.abc import Callable
from typing import Self

from typing_extensions import Buffer

After = tuple[Command, ...]

class Command:
    """One piece of work. Times are those of `time.perf_counter_ns`, and 0 until they are known."""

    @property
    def status(self) -> int: ...
    @property
    def queued(self) -> int: ...
    @property
    def submitted(self) -> int: ...
    @property
    def started(self) -> int: ...
    @property
    def ended(self) -> int: ...
    @property
    def own_work_ended(self) -> int:
        """What `complete` was told, or 0."""
    @property
    def crash(self) -> int:
        """A key of `process.CRASHES`, or 0."""
    @property
    def fault_address(self) -> int: ...
    @property
    def fault_kernel(self) -> int: ...
    @property
    def fault_offset(self) -> int: ...
    @property
    def step(self) -> int:
        """The index of the step that a sequence has come to. For other commands it is 0."""
    def wait(self) -> int:
        """Return the final status. Releases the GIL, and Ctrl-C raises KeyboardInterrupt.

        By the time it returns, `keep` has been dropped and a fault has been reported.
        """
    def complete(self, status: int, started: int = ..., own_work_ended: int = ..., /) -> bool:
        """End a user command with COMPLETE or any negative status. False if it had ended."""
    def announce(self, status: int, /) -> None:
        """Have `next_announcement` return it once it has reached `status`. Hold it till then."""

class Team:
    """Worker threads. They start when there is work, and sleep when there is none."""

    def __new__(cls, threads: int, affinity_mask: bytes, /) -> Self: ...

class Stream:
    """A sequence of commands. Each method submits one, atomically, and returns at once.

    A command starts once all of `after` have ended, and is ABANDONED if one of those failed. It
    also follows the stream's latest barrier, and in an in-order stream the command before it, but
    their failure is not passed on. `keep` is any object: the command holds it until it has ended,
    and it must keep alive the memory and the code that are named by address.

    Of the commands that wait for a thread, those of the highest `priority` get one first.
    """

    def __new__(cls, team: Team, in_order: bool, priority: int = 0, /) -> Self: ...
    def launch(
        self,
        after: After,
        keep: object,
        kernel: int,
        block: bytes,
        groups: int,
        scratch: int,
        team: Team = ...,
        /,
    ) -> Command:
        """Run work-groups 0 to `groups - 1`. `kernel` is `Code.handle`; `scratch` is in bytes.

        A `team` runs it in the place of the stream's own.
        """
    def copy(self, after: After, keep: object, target: int, source: int, size: int, /) -> Command:
        """Copy bytes between addresses."""
    def copy_rect(
        self,
        after: After,
        keep: object,
        target: int,
        source: int,
        row_bytes: int,
        rows: int,
        slices: int,
        target_row_pitch: int,
        target_slice_pitch: int,
        source_row_pitch: int,
        source_slice_pitch: int,
        /,
    ) -> Command: ...
    def fill_rect(
        self,
        after: After,
        keep: object,
        target: int,
        pattern: bytes,
        row_bytes: int,
        rows: int,
        slices: int,
        row_pitch: int,
        slice_pitch: int,
        /,
    ) -> Command:
        """Repeat `pattern`, whose length divides `row_bytes`, along each row."""
    def sequence(self, after: After, keep: object, steps: bytes, /) -> Command:
        """Do the work of described commands in turn, until one crashes. `steps` has their `id`s."""
    def only_describe(self) -> None:
        """From now on, its commands are not submitted. Give them no `after` and no `keep`."""
    def marker(self, after: After, keep: object, /) -> Command:
        """Do nothing. With an empty `after` it follows every earlier command of the stream."""
    def barrier(self, after: After, keep: object, /) -> Command:
        """A marker that every later command follows."""
    def nothing(self, after: After, keep: object, /) -> Command:
        """Do nothing, in the place of an ordinary command: a map, or an empty launch."""
    def manual(self, after: After, keep: object, /) -> Command:
        """A command that becomes RUNNING in its turn, and stays so until `complete` is called."""
    def finish(self) -> None:
        """`Command.wait` for every command submitted so far."""

def user_command() -> Command:
    """A command of no stream. It is SUBMITTED until `complete` is called."""

def next_announcement() -> Command | None:
    """Sleep, without the GIL, until a command is announced. None asks for a look at other work."""

def wake_notifier() -> None: ...
def claim() -> bool:
    """True for the first caller alone. The library's state can serve only one interpreter."""

def is_in_sub_interpreter() -> bool: ...
def set_fault_hook(hook: Callable[[Command, object], None], /) -> None: ...
def open_kernel(path: bytes, symbol: bytes, size: int, /) -> int:
    """Have the system load a library of `size` bytes. Raises OSError."""

def adopt_kernel(entry_point: int, start: int, size: int, /) -> int:
    """A kernel whose code the caller has mapped, and keeps mapped."""

def close_kernel(kernel: int, /) -> bool:
    """True if it was hot, and `next_hot_kernel` had not yet said so."""

def watch_kernel(
    kernel: int, nanoseconds: int, is_paced: bool, rival: int, more_scratch: int, /
) -> None:
    """When it has run for so long, or has had enough duels, it is hot and wakes the notifier.

    That also ends the trial of a `rival`, which must outlive it, and needs `is_paced`.
    """

def trial_score(kernel: int, /) -> tuple[int, int]:
    """How many duels the rival has won, and how many there were."""

def mark_printing(kernel: int, /) -> None:
    """Python's main thread will leave it to the workers, so that Ctrl-C is not delayed."""

def idle_time() -> int:
    """The nanoseconds since a launch last ended, or 0 while any command runs."""

def next_hot_kernel() -> int:
    """0 if there is none."""

def replace_kernel(kernel: int, replacement: int, more_scratch: int, /) -> None:
    """From their next chunk on, all its launches run `replacement`, which must outlive it."""

def map_pages(size: int, huge: bool, /) -> int:
    """Zeroed pages between two fences, or 0."""

def discard_pages(address: int, size: int, /) -> None:
    """Give back the memory behind pages that stay mapped."""

def unmap_pages(address: int, size: int, /) -> None: ...
def view(address: int, size: int, /) -> memoryview:
    """Writable bytes at an address. The caller keeps them alive."""

def address_of(data: Buffer, /) -> int:
    """Where a buffer starts. BufferError or ValueError if it isn't contiguous."""
