"""The contract between compiled kernels and the runtime that launches them.

A kernel's object code exports one function, `ENTRY_POINT`:

    void clpy_kernel(const void *launch, void *scratch, uint64_t first, uint64_t end)

It runs the work-groups numbered `first` to `end - 1`. `launch` is a `HEADER`, followed by the
arguments at their `ArgInfo.offset`; it is only read, and needs no alignment. `scratch` belongs to
the calling thread, starts on a page, and holds `KernelCode.scratch_size` bytes and then
the blocks of the `local` arguments. The caller provides a stack of several megabytes and the
default floating-point mode.

Every record here is made of plain values, so that the cache can store it.
"""

import struct
from collections.abc import Mapping
from typing import Literal, NamedTuple

from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZE
from clpy_runtime.compiler.contract.schedule import Forced

ENTRY_POINT = "clpy_kernel"
ALIGNMENT = 128  # that of the widest type, long16

Size3 = tuple[int, int, int]

HEADER_FIELDS = (
    "work_dim",
    *(
        f"{name}{dimension}"
        for name in ("global_offset", "global_size", "local_size", "num_groups")
        for dimension in range(3)
    ),
    "variables",  # the address of the program's VariableBlock
    "local_arguments_size",  # in bytes, all of them together
    "outbox",  # See `outbox.py`. It is last, so that each launch can put in its own.
)
HEADER = struct.Struct(f"={len(HEADER_FIELDS)}Q")


def pack_header(*fields: int) -> bytes:
    """The fields that are left out are 0."""
    return HEADER.pack(*fields, *[0] * (len(HEADER_FIELDS) - len(fields)))


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


class ImageDescriptor(NamedTuple):
    """An image argument as the kernel sees it. An axis that the image lacks has size 1."""

    channel_order: int  # the API's CL_RGBA and so on
    channel_type: int  # the API's CL_UNORM_INT8 and so on
    width: int
    height: int
    depth: int
    layers: int
    data: int
    row_pitch: int
    slice_pitch: int  # also the distance between the layers of an array, 1D or 2D
    levels: int = 1  # of a mipmap


IMAGE_DESCRIPTOR = struct.Struct("=6I4Q")
IMAGE_FORMAT_OFFSETS = (0, 4)

# A sampler is a 32-bit union of these flags. OpenCL C calls them CLK_ADDRESS_CLAMP and so on.
SAMPLER_FLAGS = {
    "NORMALIZED_COORDS_FALSE": 0x0,
    "NORMALIZED_COORDS_TRUE": 0x1,
    "ADDRESS_NONE": 0x0,
    "ADDRESS_CLAMP_TO_EDGE": 0x2,
    "ADDRESS_CLAMP": 0x4,
    "ADDRESS_REPEAT": 0x6,
    "ADDRESS_MIRRORED_REPEAT": 0x8,
    "FILTER_NEAREST": 0x10,
    "FILTER_LINEAR": 0x20,
}

# A pipe's memory starts with its capacity, the size of a packet, and where the packets start.
# Then come zeros, up to the packets. `language/library/pipes.cl` has the rest.
PIPE_HEADER = struct.Struct("=IIQ")
PIPE_TURNS = 192  # the offset of an array that has a byte for each packet

# What the launch block holds for each kind of argument:
#   value    its own bytes
#   buffer   a 64-bit address
#   local    a 64-bit offset, a multiple of ALIGNMENT, from the end of the kernel's own scratch
#   image    an IMAGE_DESCRIPTOR
#   sampler  32 bits of SAMPLER_FLAGS
#   pipe     the 64-bit address of a PIPE_HEADER
#   queue    64 bits that are not all 0
ArgKind = Literal["value", "buffer", "local", "image", "sampler", "pipe", "queue"]


class ArgInfo(NamedTuple):
    name: str
    kind: ArgKind
    offset: int  # from the end of the header; each argument starts where the one before it ends
    size: int
    type_name: str  # as CL_KERNEL_ARG_TYPE_NAME spells it: "uint4*", "image2d_t"
    address_space: str  # "global", "constant", "local" or "private"
    access: str  # "read_only", "write_only" or "read_write" for an image or a pipe
    qualifiers: tuple[str, ...]  # any of "const", "restrict", "volatile" and "pipe"
    element: str  # for a value, its scalar type ("float" for a float4); "" for a struct or union
    components: int = 1  # of a vector


class KernelInfo(NamedTuple):
    name: str
    args: tuple[ArgInfo, ...]
    attributes: str  # as CL_KERNEL_ATTRIBUTES spells them
    required_group_size: Size3 | None
    local_size: int  # bytes of the `local` variables that it declares
    private_size: int
    observes_groups: bool  # False if it can't tell how the range is cut into work-groups
    required_sub_groups: int = 0  # in each work-group; only SPIR-V can ask for a number
    cooperates: bool = True  # False if all it does with its work-group is ask for ids and sizes
    has_loops: bool = True
    required_sub_group_size: int = 0
    lockstep: int = 0  # Each run of so many work-items takes each step together. See CLPY_LOCKSTEP.
    is_block: bool = False  # Only other kernels can enqueue it, and the host can't see it.
    enqueues: bool = False  # It uses device queues or their events, and so needs an outbox.
    zeroed: bool = False  # Its local and private memory start at 0, because its context asks.

    @property
    def sub_group_size(self) -> int:
        return self.required_sub_group_size or self.lockstep or SUB_GROUP_SIZE

    def in_lockstep(self, count: int) -> "KernelInfo":
        """The runs are its sub-groups, so the work-groups must be those that the host asked for."""
        if not count:
            return self
        return self._replace(lockstep=count, observes_groups=True, cooperates=True)


class VariableBlock(NamedTuple):
    """The first state of a program's `global` variables, which all its kernels share."""

    data: bytes = b""  # to be copied to an address aligned to ALIGNMENT
    pointers: tuple[tuple[int, int], ...] = ()  # (offset of a pointer, offset that it points to)


class Unit(NamedTuple):
    """One translation unit, with all that is needed to compile it again on another machine."""

    language: Literal["opencl-c", "spir-v"]
    source: bytes
    options: str
    headers: Mapping[str, bytes]  # by the name given to clCompileProgram
    files: Mapping[str, bytes | None]  # each path that #include tried; None if nothing was there
    constants: Mapping[int, bytes] = {}  # the specialisation constants that were set, by id


class Variant(NamedTuple):
    """What a kernel's code may assume about its launches. `variants.plan_launch` chooses it."""

    group_size: Size3 = (0, 0, 0)  # every work-group has exactly this size; 0 if it may differ
    capacity: int = 4096  # no work-group has more work-items
    multiples: Size3 = (1, 1, 1)  # every work-group's size is a multiple of this
    merged_size: Size3 | None = None  # the kernel's own work-groups, if several make up one of ours
    known_words: tuple[tuple[int, int], ...] = ()  # (offset in the launch block, 32-bit value)
    huge: bool = False  # ids or buffer offsets may not fit in 30 bits
    width: int = 0  # work-items side by side in SIMD lanes; 0 leaves the choice to the compiler
    overlapping: tuple[int, ...] | None = None  # only these arguments share memory; None if unknown
    forced: Forced = ()  # for tests and benchmarks
    reference: bool = False  # The code is not optimised, and prints nothing. See CLPY_VERIFY.
    quick: bool = False  # A short build matters more than fast code.
    lockstep: int = 0  # as in KernelInfo
    zeroed: bool = False  # as in KernelInfo

    def divisor(self, dimension: int) -> int:
        """A number that divides the size of every work-group."""
        return self.group_size[dimension] or self.multiples[dimension]


class Draft(NamedTuple):
    """What quick code was made of, if only LLVM has more to do for the best code."""

    text: str
    pipeline: tuple[str, ...]


class KernelCode(NamedTuple):
    object_code: bytes  # a position-independent ELF object that may call libc, libm and libgcc_s
    scratch_size: int
    width: int
    optimisations: tuple[str, ...] = ()  # those of `pipeline.OPTIMISATIONS` that changed it
    draft: Draft | None = None
    schedule: Forced = ()
    rivals: tuple[Forced, ...] = ()  # These schedules may be faster.
    is_fair: bool = False  # It is quick code that runs nearly as fast as the best.


class OptionError(Exception):
    """A build option is unknown or malformed."""


class BuildError(Exception):
    """Compiling, linking or generating code failed. The message is the build log."""
