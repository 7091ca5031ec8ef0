"""The contract between a checked kernel and the runtime.

The kernel gets one more argument, ahead of its own: the address of a `STATE`. From there it finds
an `OBJECT` for each piece of shared memory, and a `FINDING` to fill in for each `Site`.
"""

import struct
from typing import Any, Literal, NamedTuple

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo

_STATEFUL_CHECKS = frozenset({"races", "divergence", "uninitialised"})
KERNEL_CHECKS = _STATEFUL_CHECKS | {"memory", "arithmetic", "timeout"}
COUNTS = "counts"  # Among the checks, it asks for `counting`.


def needs_items_in_order(checks: frozenset[str]) -> bool:
    """The other checks keep no state for a work-group, and so can use every lane."""
    return COUNTS in checks or bool(checks & _STATEFUL_CHECKS)


class Record:
    """A struct of 64-bit fields, described once for Python and for `helpers.cl`."""

    def __init__(self, name: str, **fields: str) -> None:
        self._names = list(fields)
        self._format = struct.Struct(f"={len(fields)}q")
        self.size = self._format.size
        members = " ".join(f"{type} {field};" for field, type in fields.items())
        self.declaration = f"typedef struct {{ {members} }} {name};\n"

    def offset(self, field: str) -> int:
        return 8 * self._names.index(field)

    def pack(self, **values: int) -> bytes:
        return self._format.pack(*(dict.fromkeys(self._names, 0) | values).values())

    def unpack(self, data: memoryview, index: int = 0) -> dict[str, int]:
        values = self._format.unpack_from(data, index * self.size)
        return dict(zip(self._names, values, strict=True))


OBJECT = Record(
    "Object",
    address="ulong",  # where a search finds it, or 0; a local one's counts from the anchor
    size="ulong",
    start="ulong",  # where in it the argument points
    readable="ulong",  # the size, or 0 if it must not be read
    writable="ulong",
    is_local="ulong",  # then its shadow and its history count from the anchor too
    shadow="global ulong *",  # a set bit for each bit that was never written; or NULL
    blame="global uchar *",  # for each byte, the tag of the last store that left it undefined
    digests="global uint *",  # of an image's colours, if it has a history
    history="global ulong *",  # the accesses to each granule; NULL if none can race
    history_size="ulong",
    granule="ulong",  # its size
    granule_bits="ulong",
    slot_bits="ulong",  # 1 if a granule remembers a write and a read; 0 if just one of them
)

FINDING = Record(
    "Finding",
    count="ulong",
    rank="ulong",  # the complement of the lowest item at fault, which the rest describes
    object="long",
    position="long",
    other="ulong",  # a second party: an item, or for a race an entry of the history
    detail="ulong",
    path="ulong",  # the calls that led to the site: see `Call`
)

STATE = Record(
    "State",
    objects="global Object *",
    object_count="ulong",
    findings="global Finding *",
    found="ulong",
    lock="ulong",
    counters="global void *",  # See `counters`.
    patience="ulong",  # how often one site may fail before the launch is given up
    ticks="ulong",  # the time for which the launch has run, if there is a timeout
    tags="volatile global uint *",  # by site, or 0; they last as long as the kernel's code
    tag_count="volatile global uint *",  # of the whole process
    nowhere="volatile global ulong *",  # NULL, but the optimiser can't tell
    # An *item* numbers a work-item: its group's number times `stride`, plus its linear local id.
    # The last number of each group stands for the group's async copies.
    stride="ulong",
    item_bits="ulong",
    sub_group_size="ulong",  # as in `Notes`
    released="global ulong *",  # by item: the clock; NULL if the kernel acquires nothing
    is_serial="ulong",  # whether the groups run one after another
    group="ulong",  # where the thread's GROUP is, counted from the anchor
)

# The work-group that a thread is running. It lies in the thread's own memory, after the `local`
# arguments. Two words for each local id follow it, and then the local shadows and histories.
GROUP = Record(
    "Group",
    first_item="ulong",
    members="ulong",
    stride="ulong",
    item_mask="ulong",
    clock="ulong",  # ticks at each barrier, and when an atomic publishes
    stamp="ulong",  # the clock, at its place in an entry
    last_barrier="ulong",
    fenced_local="ulong",  # the stamp at the last barrier that fenced the space
    fenced_global="ulong",
    open_copy="ulong",  # 1 more than the site of an async copy that has not been waited for
    # Ordering by atomics
    acquired="global ulong *",  # by local id: where the atomics lay
    anyone_acquired="ulong",
    group_acquired="ulong",
)

# An entry of a history is 64 bits. From the top: how, shared, site, clock, item.
HOW_SHIFT, SHARED_SHIFT, SITE_SHIFT = 62, 61, 45
LAST_SITE = (1 << SHARED_SHIFT - SITE_SHIFT) - 1  # also stands for all later ones
# How memory is accessed. A POLL is a read or an atomic that only a plain write can race with.
READ, WRITE, UPDATE, POLL = range(4)
BY_COPY = 4  # added to those for an async copy
LARGEST_GRANULE = 16
DIGEST_SIZE = 4

# Numbers of objects. The kernel's arguments come next, then its shared variables, then whatever
# the runtime adds. Private and constant variables need no OBJECT, and count down from -1.
NOTHING, ANYTHING, FIRST_ARGUMENT = range(3)
NULL_PAGE = 4096  # ANYTHING starts here

# A helper's `site` argument has the number of the path above that of the site.
PATH_SHIFT = 24
TICKS_TO_TIMEOUT, LAST_TICK = 8, 10
LAST_TAG = 255  # then they start again from 1

# When an undefined byte that the host reads is a fault: if no kernel wrote it, if one copied it
# from other memory, and if one computed it. Padding is only the last.
IF_UNWRITTEN, IF_COPIED, IF_COMPUTED = 1, 2, 4

SiteKind = (
    Literal["access", "race", "barrier", "copy", "wait", "sub-group", "timeout"]
    | Literal["part", "texel", "layer", "level", "texel type"]  # "part" is a row or a member
    | Literal["overflow", "division", "conversion", "nan"]
    | Literal[
        "branch", "address", "store", "print", "colour"
    ]  # what is done with an undefined value
    | Literal["text", "line", "counted"]  # These never fail. They are for `counting`.
)


class Spot(NamedTuple):
    """A place in the source, and the text of its line."""

    file: str = ""
    line: int = 0
    column: int = 0
    text: str = ""


class Site(NamedTuple):
    """A place in the source where one check may fail."""

    kind: SiteKind
    file: str
    line: int
    column: int
    text: str
    action: str = ""  # "read", "write" or "atomic update", for an access
    size: int = 0
    align: int = 1
    element: int = 1  # the size of what the source indexes
    is_volatile: bool = False


class Variable(NamedTuple):
    name: str
    space: str
    size: int
    declared: Spot = Spot()


class Call(NamedTuple):
    """There is no recursion, so every path of calls from the kernel can have a number.

    The kernel's is 0, and a call adds its `step`, which leaves room for all paths through the
    caller's earlier calls. So the last call whose step fits in a path's number is on that path.
    """

    caller: str
    callee: str
    step: int
    spot: Spot


class Output(NamedTuple):
    """A buffer argument that the kernel may write."""

    argument: int
    layout: bytes  # for each byte of an element, a union of IF_UNWRITTEN and the like
    store: Spot  # the first


class Notes(NamedTuple):
    """What the runtime needs to launch a checked kernel, and to put its findings into words."""

    sites: list[Site]
    shared: list[Variable]
    unshared: list[Variable]
    calls: list[Call]
    outputs: list[Output]
    granules: dict[int, int]  # by written object: every write covers whole pieces of this size
    searches: bool  # for the objects behind pointers that lost their origin
    acquires: bool  # whether it uses the result of an atomic
    sub_group_size: int  # 1 unless the kernel uses sub-groups, or runs in lockstep


def notes_from_plain(values: tuple[Any, ...]) -> Notes:
    sites, shared, unshared, calls, outputs, *rest = values
    return Notes(
        [Site(*each) for each in sites],
        [Variable(name, space, size, Spot(*spot)) for name, space, size, spot in shared],
        [Variable(name, space, size, Spot(*spot)) for name, space, size, spot in unshared],
        [Call(caller, callee, step, Spot(*spot)) for caller, callee, step, spot in calls],
        [Output(argument, layout, Spot(*spot)) for argument, layout, spot in outputs],
        *rest,
    )


STATE_ARGUMENT = ArgInfo("checks", "buffer", 0, 8, "State*", "global", "", (), "")


def checked_info(kernel: KernelInfo) -> KernelInfo:
    """Reports name work-groups, so a checked kernel runs in those that the host asked for."""
    moved = (arg._replace(offset=arg.offset + STATE_ARGUMENT.size) for arg in kernel.args)
    return kernel._replace(args=(STATE_ARGUMENT, *moved), observes_groups=True, cooperates=True)
