"""A kernel object: one function of a program, and the arguments for its next launch.

The arguments are kept as the very bytes that the machine code reads, so a launch copies them once,
and later changes can't reach it. What a launch needs besides is worked out once for each range.
"""

import struct
from collections.abc import Callable, Hashable
from typing import ClassVar, NamedTuple

from clpy_runtime.compiler.contract.abi import ALIGNMENT, ArgInfo, KernelInfo, Size3
from clpy_runtime.compiler.contract.variants import HUGE, plan_launch
from clpy_runtime.core.build import Executable
from clpy_runtime.core.context import ContextObject
from clpy_runtime.core.device import Device
from clpy_runtime.core.image import Image
from clpy_runtime.core.memory import Buffer, MemObject
from clpy_runtime.core.program import Program
from clpy_runtime.core.sampler import Sampler

_ADDRESS = struct.Struct("=Q")
_MAX_REMEMBERED_LAUNCHES = 64


class Range(NamedTuple):
    dimensions: int
    offset: Size3
    global_size: Size3
    local_size: Size3 | None


class Launch(NamedTuple):
    entry: int  # the handle of the machine code
    header: bytes
    groups: int
    scratch_size: int
    needs: object  # keeps the code, and the program's variables, in memory


class Kernel(ContextObject):
    __slots__ = (
        "args",
        "block",
        "huge_offsets",
        "info",
        "launches",
        "local_sizes",
        "memories",
        "name",
        "object_args",
        "pointees",
        "program",
        "unset",
    )
    # The checker's. It prepares every launch afresh.
    launcher: ClassVar[Callable[["Kernel", Executable, Device, Range], Launch] | None] = None

    def __init__(self, program: Program, info: KernelInfo) -> None:
        super().__init__(program.context, program)
        self.program = program
        self.info = info
        self.name = info.name
        self.args = dict(enumerate(info.args))
        self.object_args = frozenset(
            index for index, arg in self.args.items() if arg.kind not in ("value", "local")
        )
        self.block = bytearray(sum(arg.size for arg in info.args))
        self.unset = set(self.args)
        self.memories: dict[int, MemObject] = {}  # an argument is not a reference to the object
        self.local_sizes: dict[int, int] = {}
        self.pointees: dict[int, object] = {}  # commands share it, so it is replaced, not changed
        self.huge_offsets = False
        self.launches: dict[Hashable, Launch] = {}

    def clone(self) -> "Kernel":
        twin = Kernel(self.program, self.info)
        twin.block[:] = self.block
        twin.unset = self.unset.copy()
        twin.memories = self.memories.copy()
        twin.local_sizes = self.local_sizes.copy()
        twin.pointees, twin.huge_offsets = self.pointees, self.huge_offsets
        return twin

    def set_value(self, index: int, arg: ArgInfo, value: bytes) -> None:
        self.block[arg.offset : arg.offset + arg.size] = value
        if self.unset:
            self.unset.discard(index)

    def set_buffer(self, index: int, arg: ArgInfo, buffer: Buffer | None) -> None:
        if buffer and self.memories.get(index) is buffer:  # many clients set all before each launch
            return
        self.set_value(index, arg, _ADDRESS.pack(buffer.address if buffer else 0))
        if index in self.pointees:
            self.pointees = self.pointees | {index: None}
        if buffer is None:
            self.memories.pop(index, None)
        else:
            self.memories[index] = buffer
            if buffer.size >= HUGE:
                self.launches.clear()

    def set_pointer(self, index: int, arg: ArgInfo, address: int, owner: object) -> None:
        self.set_value(index, arg, _ADDRESS.pack(address))
        self.memories.pop(index, None)
        self.pointees = self.pointees | {index: owner}

    def allow_huge_offsets(self) -> None:
        if not self.huge_offsets:
            self.huge_offsets = True
            self.launches.clear()

    def set_image(self, index: int, arg: ArgInfo, image: Image) -> None:
        old = self.memories.get(index)
        same_format = isinstance(old, Image) and old.layout.format == image.layout.format
        if not same_format or image.size >= HUGE:
            self.launches.clear()  # the code is specialised for the format
        self.memories[index] = image
        self.set_value(index, arg, image.descriptor)

    def set_sampler(self, index: int, arg: ArgInfo, sampler: Sampler) -> None:
        bits = sampler.bits.to_bytes(arg.size, "little")
        if not self.block.startswith(bits, arg.offset):
            self.launches.clear()
        self.set_value(index, arg, bits)

    def set_local(self, index: int, size: int) -> None:
        if self.local_sizes.get(index) != size:
            self.local_sizes[index] = size
            self.launches.clear()
            self.unset.discard(index)

    @property
    def local_memory_size(self) -> int:
        return self.info.local_size + sum(self.local_sizes.values())

    def place_local_arguments(self, gap: int = 0) -> int:
        """Give each its offset, at least `gap` bytes after the last. Returns their total size."""
        end = 0
        for index, size in self.local_sizes.items():
            _ADDRESS.pack_into(self.block, self.args[index].offset, end)
            end += -(-(size + gap) // ALIGNMENT) * ALIGNMENT
        return end

    def prepare(self, key: Hashable, executable: Executable, device: Device, work: Range) -> Launch:
        """Plan a launch and load its code. `launches[key]` serves until it would be wrong."""
        if Kernel.launcher:
            return Kernel.launcher(self, executable, device, work)
        local_end = self.place_local_arguments()
        variables = executable.variables_on(device)
        plan = plan_launch(
            executable.kernels[self.name],
            *work,
            bytes(self.block),
            threads=device.compute_units,
            huge_buffers=self.huge_offsets or any(m.size >= HUGE for m in self.memories.values()),
            compiled=executable.variants(self.name),
            width=executable.width,
            variables=variables.address if variables else 0,
            local_arguments_size=local_end,
        )
        code, scratch_size, _ = executable.load(self.name, plan.variant)
        if len(self.launches) >= _MAX_REMEMBERED_LAUNCHES:
            self.launches.clear()
        launch = self.launches[key] = Launch(
            code.handle, plan.header, plan.groups, scratch_size + local_end, (code, variables)
        )
        return launch

    def _destroy(self) -> None:
        super()._destroy()
        self.pointees = {}
        self.launches.clear()

    def _describe(self) -> str:
        return f"{self.name}({', '.join(f'{a.type_name} {a.name}' for a in self.info.args)})"
