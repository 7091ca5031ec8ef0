"""How a kernel enqueues others: it leaves *messages* in an *outbox*, to be read when it ends.

Each launch of a kernel that `enqueues` has an outbox to itself, named in its header. All fields are
64-bit words. `language/library/enqueue.cl` declares the same structs, and `core/family.py` reads
them.
"""

import struct
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo

WORD = struct.Struct("=Q")

COMMAND_BYTES = 32 << 20  # for the commands of one launch
MOST_EVENTS = 1 << 18
SIZE = 2 * COMMAND_BYTES  # Even when those fill their part, every event has room for its notes.


class Outbox(NamedTuple):
    """The messages follow it."""

    used: int  # bytes, these included
    command_limit: int
    note_limit: int
    default_queue: int
    events: int  # the address of a POOL
    most_events: int
    explains: int  # whether a failure gives its own code, as under -g
    needs_uniform_groups: int
    most_items: int  # in a work-group
    most_local_bytes: int
    sub_group_size: int
    preferred_multiple: int


OUTBOX = struct.Struct(f"={len(Outbox._fields)}Q")

# Every message starts with its kind, its size in bytes, an event or 0, and a value.
MESSAGE = struct.Struct("=3Qq")
# These are notes on the event. The value is the status, or where to put the times.
NOTHING, RELEASED, SET_STATUS, CAPTURE_TIMES = range(4)
# In a command, the value counts the events to wait for, and those come next. A block's kind is its
# `block_id`, and its events are followed by a RANGE, its local sizes, and its captured values.
MARKER = 4
RANGE = struct.Struct("=10Q")  # as in `ctype.NDRange`


class EventPool(NamedTuple):
    """`most_events` of `Event` follow it. An event's handle, modulo that, is its index."""

    last_handle: int
    taken: int
    freed: int  # Only the runtime changes this, so it needs no atomics.


class Event(NamedTuple):
    handle: int  # 0 while it is free
    references: int
    is_user: int
    is_set: int  # A kernel has given it a status, in a note that may not have been read yet.
    status: int  # positive until it has ended
    run_time: int
    time_with_children: int


def block_id(kernel_name: str) -> int:
    import hashlib  # It is slow to import, and few programs have blocks.

    digest = hashlib.blake2b(kernel_name.encode("utf-8", "surrogateescape"), digest_size=WORD.size)
    return int.from_bytes(digest.digest(), "little") | 1 << 63


def describe_block(name: str, captured_size: int, local_names: list[str]) -> KernelInfo:
    """A block's kernel takes a struct of its captured values, if any, and then local pointers."""
    args = [ArgInfo("captured", "value", 0, captured_size, "block", "private", "", (), "")]
    for index, local in enumerate(local_names):
        offset = captured_size + index * WORD.size
        args.append(ArgInfo(local, "local", offset, WORD.size, "void*", "local", "", (), ""))
    return KernelInfo(name, tuple(args[not captured_size :]), "", None, 0, 0, True, is_block=True)
