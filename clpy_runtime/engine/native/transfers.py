"""The work of copies and fills. Their rows are laid end to end and cut into equal pieces."""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import word
from clpy_runtime.engine.native.records import Command

PIECE = 128 << 10
FILL_BLOCK = 8 << 10  # stays in the first-level cache while it is copied along a row


def piece_size(command: Command) -> int:
    return PIECE - PIECE % max(command.pattern_size, 1)


def plan_transfer(command: Command, row_bytes: int, rows: int, slices: int) -> None:
    command.row_bytes = row_bytes
    command.rows = rows
    command.total_bytes = row_bytes * rows * slices
    command.items = (command.total_bytes + piece_size(command) - 1) // piece_size(command)
    command.is_tiny = command.items <= 2
    command.is_brief = True
    command.run = word(transfer)


def transfer(command: Command, scratch: int, first: int, end: int) -> None:
    position = first * piece_size(command)
    stop = min(end * piece_size(command), command.total_bytes)
    while position < stop:
        x = position % command.row_bytes
        y = position // command.row_bytes % command.rows
        z = position // command.row_bytes // command.rows
        size = min(command.row_bytes - x, stop - position)
        target = command.target + x + y * command.target_row_pitch + z * command.target_slice_pitch
        if command.pattern_size:
            fill(target, size, command.source, command.pattern_size)
        else:
            offset = x + y * command.source_row_pitch + z * command.source_slice_pitch
            c.memmove(target, command.source + offset, size)
        position += size


def fill(target: int, size: int, pattern: int, pattern_size: int) -> None:
    done = block = min(pattern_size, size)
    c.memmove(target, pattern, done)
    while done < size:
        step = min(block, size - done)
        c.memmove(target + done, target, step)
        done += step
        if block < FILL_BLOCK:
            block = done
