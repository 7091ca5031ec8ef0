"""A kernel object: one function of a program, and the arguments for its next launch.

The arguments are kept as the very bytes that the machine code reads, so a launch copies them once,
and later changes can't reach it. What a launch needs besides is worked out once for each range.
"""

from _weakref import ref  # The `weakref` module would slow a warm start.
from collections.abc import Hashable

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.compiler.contract.variants import FORMAT_WORD_SIZE, HUGE, format_words
from clpy_runtime.core.build import Executable
from clpy_runtime.core.context import ContextObject
from clpy_runtime.core.device import Device
from clpy_runtime.core.image import Image
from clpy_runtime.core.launch import ADDRESS, INDIRECT, Launch, Range, Setup, place_local_arguments
from clpy_runtime.core.memory import MemObject
from clpy_runtime.core.program import Program
from clpy_runtime.core.sampler import Sampler
from clpy_runtime.core.svm import SVM, Allocation
from clpy_runtime.engine import Memory

_MAX_REMEMBERED_SETUPS = 64
_MAX_CIRCUMSTANCES = 16
_NO_SETUPS: dict[Hashable, Setup] = {}  # It stays empty.

# The letter by which `struct` knows each scalar type.
SCALAR_CODES = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "half": "e",
    "float": "f",
    "double": "d",
}


class Common:
    """What all the objects for one function share. Many libraries make one for each launch."""

    __slots__ = ("args", "block_size", "formats", "object_args", "setups", "value_places")

    def __init__(self, program: Program, info: KernelInfo) -> None:
        self.args = dict(enumerate(info.args))
        self.object_args = frozenset(
            index for index, arg in self.args.items() if arg.kind not in ("value", "local")
        )
        self.formats = [slice(at, at + FORMAT_WORD_SIZE) for at in format_words(info)]
        self.block_size = sum(arg.size for arg in info.args)
        # Once a value has been accepted, `icd/native/shortcuts.py` writes later ones itself.
        self.value_places: dict[int, tuple[int, int]] = {}  # the offset and the size
        self.setups: dict[Hashable, dict[Hashable, Setup]] = {}  # see `Kernel.find_setups`
        for executable in program.executables:
            if info.name in executable.kernels:
                if program.context.zeroes_memory and not executable.kernels[info.name].zeroed:
                    executable.zero_memory()
                executable.expect(info.name)


class Kernel(ContextObject):
    __slots__ = (
        "args",
        "block",
        "common",
        "huge_offsets",
        "indirect",
        "info",
        "launch",
        "local_sizes",
        "memories",
        "name",
        "object_args",
        "overlapping",
        "owners",
        "pointees",
        "program",
        "setups",
        "unset",
        "value_places",
    )

    def __init__(self, program: Program, info: KernelInfo) -> None:
        super().__init__(program.context, program)
        self.program = program
        self.info = info
        self.name = info.name
        common = program.common.get(info.name)
        self.common: Common = common or program.common.setdefault(info.name, Common(program, info))
        self.args: dict[int, ArgInfo] = self.common.args
        self.object_args = self.common.object_args
        self.value_places = self.common.value_places
        self.block = bytearray(self.common.block_size)
        self.unset = set(self.args)
        self.memories: dict[int, MemObject] = {}  # an argument is not a reference to the object
        self.local_sizes: dict[int, int] = {}
        self.pointees: dict[int, object] = {}  # the owners of pointers, or weak references
        self.indirect: dict[int, tuple[object, ...]] = {}  # see `set_indirect`
        self.owners: dict[int, object] | None = None  # see `gather_owners`
        self.overlapping: tuple[int, ...] = ()  # see `_note_overlaps`
        self.launch: Launch | None = None  # the latest, which serves again if nothing changes
        self.huge_offsets = False
        self.setups = _NO_SETUPS  # by range; see `find_setups`

    def clone(self) -> "Kernel":
        twin = Kernel(self.program, self.info)
        twin.block[:] = self.block
        twin.unset = self.unset.copy()
        twin.memories = self.memories.copy()
        twin.local_sizes = self.local_sizes.copy()
        twin.pointees = self.pointees.copy()
        twin.indirect = self.indirect.copy()
        twin.huge_offsets = self.huge_offsets
        twin.setups = self.setups
        return twin

    def set_value(self, index: int, arg: ArgInfo, value: bytes) -> None:
        self.block[arg.offset : arg.offset + arg.size] = value
        self.launch = None
        self.unset.discard(index)
        if arg.kind == "value":
            self.value_places[index] = arg.offset, arg.size

    def set_buffer(self, index: int, arg: ArgInfo, buffer: MemObject | None) -> None:
        if buffer and self.memories.get(index) is buffer:  # many clients set all before each launch
            return
        ADDRESS.pack_into(self.block, arg.offset, buffer.address if buffer else 0)
        if self.unset:
            self.unset.discard(index)
        self.owners = self.launch = None
        if self.pointees:
            self.pointees.pop(index, None)
        if buffer is None:
            self.memories.pop(index, None)
        else:
            self.memories[index] = buffer
            if buffer.size >= HUGE:
                self.setups = _NO_SETUPS

    def set_pointer(self, index: int, arg: ArgInfo, address: int, owner: object) -> None:
        self.set_value(index, arg, ADDRESS.pack(address))
        self.memories.pop(index, None)
        # SYCL keeps its kernels for ever, and they must not keep every array that they last saw.
        is_weak = isinstance(owner, Allocation) and owner.kind != SVM
        self.pointees[index] = ref(owner) if is_weak else owner
        self.owners = self.launch = None

    def set_indirect(self, setting: int, owners: tuple[object, ...]) -> None:
        """Of the memory that the kernel reaches through pointers which are no arguments.

        Each CL_KERNEL_EXEC_INFO_* setting replaces only its own. None stands for any memory.
        """
        self.indirect[setting] = owners
        self.pointees[INDIRECT] = sum(self.indirect.values(), ())
        self.owners = self.launch = None

    def allow_huge_offsets(self) -> None:
        if not self.huge_offsets:
            self.huge_offsets = True
            self.setups = _NO_SETUPS

    def set_image(self, index: int, arg: ArgInfo, image: Image) -> None:
        old = self.memories.get(index)
        same_format = isinstance(old, Image) and old.layout.format == image.layout.format
        if not same_format or image.size >= HUGE:
            self.setups = _NO_SETUPS  # the code is specialised for the format
        self.memories[index] = image
        self.owners = self.launch = None
        self.set_value(index, arg, image.descriptor)

    def set_sampler(self, index: int, arg: ArgInfo, sampler: Sampler) -> None:
        bits = sampler.bits.to_bytes(arg.size, "little")
        if not self.block.startswith(bits, arg.offset):
            self.setups = _NO_SETUPS
        self.set_value(index, arg, bits)

    def set_local(self, index: int, size: int) -> None:
        if self.local_sizes.get(index) != size:
            self.local_sizes[index] = size
            self.setups = _NO_SETUPS
            self.unset.discard(index)

    @property
    def local_memory_size(self) -> int:
        return self.info.local_size + sum(self.local_sizes.values())

    def gather_owners(self) -> dict[int, object] | None:
        """What keeps each argument's memory valid. None if one has been released.

        Launches share the result, until an argument changes or some memory object is released.
        """
        owners, blocks = self.pointees.copy(), set()
        for index, owner in self.pointees.items():
            if isinstance(owner, ref):
                owners[index] = owner()
        for index, memory in self.memories.items():
            if not memory.alive:
                return None
            owners[index] = memory.lease
            if type(memory.owner) is Memory:
                blocks.add(memory.owner)
        if len(blocks) < len(owners) > 1:  # Usually each has a block of ours to itself.
            self._note_overlaps(owners)
        self.owners = owners
        self.context.lease_holders[self] = None
        return owners

    def _note_overlaps(self, owners: dict[int, object]) -> None:
        """Code may assume that the other arguments are distinct objects, as `restrict` says.

        An argument that has once overlapped another stays noted, so few variants are ever needed.
        """
        spans = [(each.address, each.size, index) for index, each in self.memories.items()]
        for index in self.pointees:
            if isinstance(owner := owners[index], Allocation):
                spans.append((owner.address, owner.size, index))
            elif index != INDIRECT:  # Host memory may be anywhere.
                spans.append((0, 1 << 64, index))
        spans.sort()
        end = last = 0
        for start, size, index in spans:
            if start < end and not {index, last}.issubset(self.overlapping):
                self.overlapping = tuple(sorted({*self.overlapping, index, last}))
            if start + size > end:
                end, last = start + size, index

    def find_setups(self) -> dict[Hashable, Setup]:
        """Those that suit the present arguments, whichever object of this function made them.

        They stay in `setups` until a new argument would make them wrong.
        """
        if self.setups is not _NO_SETUPS:
            return self.setups
        block, common = self.block, self.common
        formats = b"".join([block[place] for place in common.formats])
        circumstances = self._is_huge(), formats, *self.local_sizes.items()
        if circumstances not in common.setups and len(common.setups) >= _MAX_CIRCUMSTANCES:
            common.setups.clear()
        place_local_arguments(self.info, self.local_sizes, block)
        if self.unset:  # Whatever is found in `setups` may be launched.
            return {}
        self.setups = common.setups.setdefault(circumstances, {})
        return self.setups

    def set_up(self, key: Hashable, executable: Executable, device: Device, work: Range) -> Setup:
        setup = Setup(executable, self.name, device, work, self.local_sizes.copy(), self._is_huge())
        self.remember(setup, key)
        return setup

    def remember(self, setup: Setup, key: Hashable) -> None:
        setups = self.find_setups()
        if len(setups) >= _MAX_REMEMBERED_SETUPS:
            setups.clear()
        setups[key] = setup

    def _is_huge(self) -> bool:
        for memory in self.memories.values():
            if memory.size >= HUGE:
                return True
        return self.huge_offsets

    def _destroy(self) -> None:
        super()._destroy()
        self.pointees, self.indirect, self.owners, self.launch = {}, {}, None, None
        self.context.lease_holders.pop(self, None)
        self.setups = _NO_SETUPS

    def _describe(self) -> str:
        return f"{self.name}({', '.join(f'{a.type_name} {a.name}' for a in self.info.args)})"
