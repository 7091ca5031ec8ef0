"""Divide a command's items among threads, so that each finds its data in its own core's cache.

The items are cut into one *share* for each thread, and a thread takes the same share in one command
after another. Fetching data from another core can take longer than the kernel itself does. A thread
runs its share from the front, a chunk at a time. Then it takes a share that nobody has come for, or
else the back half of what another thread has left.

The first item that has not ended is always running, or in a share that a thread is on its way to.
So a work-group may wait for those before it.
"""

from clpy_runtime._toolchain.native.language import compare_and_swap
from clpy_runtime.engine.native.records import MICROSECOND, Command, Runner, engine, lock, unlock

MOST_SHARES = 62  # Each has a bit. Further threads begin by stealing.
CHUNKS_IN_A_SHARE = 128  # at most
WORTH_STEALING = 2 * MICROSECOND

# What a thread has left is two numbers in one word, so that one instruction can claim from it.
# They count units, which are single items unless there are billions.
HALF_BITS = 31
LOW_HALF = (1 << HALF_BITS) - 1


def unit(command: Command) -> int:
    return (command.items >> HALF_BITS) + 1


def units(command: Command) -> int:
    return (command.items - 1) // unit(command) + 1


def pack(first: int, end: int) -> int:
    return end << HALF_BITS | first


def length(left: int) -> int:
    return (left >> HALF_BITS) - (left & LOW_HALF)


def cut(command: Command) -> None:
    """Called with the lock, for the first thread that comes."""
    is_alone = command.is_tiny or not command.team.started
    command.shares = 1 if is_alone else min(command.seats, MOST_SHARES)
    command.free_shares = (1 << command.shares) - 1
    share = units(command) // command.team.size
    duration = command.kernel.last_duration if command.kernel else 0
    chunks = min(duration // WORTH_STEALING, CHUNKS_IN_A_SHARE) if duration else CHUNKS_IN_A_SHARE
    command.smallest_chunk = max(share // max(chunks, 2), 1)


def take_first(runner: Runner, command: Command) -> None:
    """Called with the lock. A kernel's first launch starts at the front, as its output should."""
    runner.left = 0
    is_known = not command.kernel or command.kernel.last_duration != 0
    if is_known and command.free_shares >> runner.home & 1:
        take(runner, command, runner.home)
    elif command.free_shares:
        number = first_free(command)
        take(runner, command, number)
        runner.home = number if command.shares > 1 else runner.home


def first_free(command: Command) -> int:
    number = 0
    while not command.free_shares >> number & 1:
        number += 1
    return number


def take(runner: Runner, command: Command, number: int) -> None:
    command.free_shares -= 1 << number
    total = units(command)
    runner.left = pack(total * number // command.shares, total * (number + 1) // command.shares)


def find_more(runner: Runner, command: Command) -> bool:
    """The runner has nothing left. False if there is nothing worth taking either."""
    if command.free_shares:
        lock()
        if command.free_shares:
            take(runner, command, first_free(command))
        unlock()
        return True
    other = runner.next or engine.runners
    while other != runner:
        if other.command == command and length(other.left) >= command.smallest_chunk:
            steal(runner, command, other)
            return True
        other = other.next or engine.runners
    return False


def steal(runner: Runner, command: Command, victim: Runner) -> None:
    lock()  # It keeps the victim from moving on to another command.
    left = victim.left
    first = left & LOW_HALF
    middle = first + length(left) // 2
    if victim.command == command and compare_and_swap(victim.left, left, pack(first, middle)):
        runner.left = pack(middle, left >> HALF_BITS)
    unlock()


def chunk_size(command: Command, remaining: int) -> int:
    """Large chunks first, which cost least, and small ones last, so that threads end together."""
    return min(max(remaining // 4, command.smallest_chunk), remaining)


def claim(runner: Runner, left: int, size: int) -> bool:
    """False if a thief has been there since `left` was read."""
    return compare_and_swap(runner.left, left, left + size)
