"""The launch of a kernel, as a command.

Programs launch one range again and again with other arguments, so a `Launch` is just the arguments
and a `Setup` that many launches share. The setup works out its `Plan` when it is first run.
"""

import math
import struct
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ALIGNMENT, ArgInfo, KernelInfo, Size3
from clpy_runtime.compiler.contract.variants import (
    LaunchPlan,
    plan_launch,
    resize_launch,
    turn_tiles,
)
from clpy_runtime.core.build import Executable
from clpy_runtime.core.commands import Access, After, Command, Execution, memory_of
from clpy_runtime.core.constants import CL_MEM_READ_ONLY
from clpy_runtime.core.device import Device
from clpy_runtime.core.memory import Box, line
from clpy_runtime.core.recipe import Checks, LoadedKernel
from clpy_runtime.core.svm import Allocation
from clpy_runtime.core.tiers import suits, suits_quick_code

ADDRESS = struct.Struct("=Q")
INDIRECT = -1  # among a launch's owners, the key of those that clSetKernelExecInfo named


# The indices of the arguments that may share memory with another, or None if that isn't known.
Overlapping = tuple[int, ...] | None


class Range(NamedTuple):
    dimensions: int
    offset: Size3
    global_size: Size3
    local_size: Size3 | None


def place_local_arguments(
    kernel: KernelInfo, sizes: Mapping[int, int], arguments: bytearray, gap: int = 0
) -> int:
    """Give each its offset, at least `gap` bytes after the last. Returns their total size."""
    end = 0
    for index, size in sizes.items():
        ADDRESS.pack_into(arguments, kernel.args[index].offset, end)
        end += -(-(size + gap) // ALIGNMENT) * ALIGNMENT
    return end


class Plan:
    """What the engine needs to run a range, all but the arguments."""

    __slots__ = (
        "cut",
        "entry",
        "groups",
        "header",
        "loaded",
        "local_size",
        "scratch_size",
        "variant",
    )

    def __init__(self, cut: LaunchPlan, loaded: LoadedKernel, local_size: int) -> None:
        self.variant, self.header, self.groups = self.cut = cut
        self.loaded, self.local_size = loaded, local_size
        self.entry = loaded.code.handle
        self.scratch_size = loaded.scratch_size + local_size


class Setup:
    """A kernel, a device, a range, and the few facts of the arguments that the code depends on."""

    __slots__ = (
        "device",
        "executable",
        "huge",
        "info",
        "local_sizes",
        "plan",
        "work",
    )

    def __init__(
        self,
        executable: Executable,
        name: str,
        device: Device,
        work: Range,
        local_sizes: Mapping[int, int],
        huge: bool,
    ) -> None:
        self.executable = executable  # it keeps the code and the program's variables in memory
        self.info = executable.kernels.get(name) or executable.blocks[name]
        self.device = device
        self.work = work
        self.local_sizes = local_sizes  # by the index of the argument
        self.huge = huge  # whether an offset from some argument may not fit in 30 bits
        self.plan: Plan | None = None  # for the ordinary code

    def place_local_arguments(self, arguments: bytearray, gap: int = 0) -> int:
        return place_local_arguments(self.info, self.local_sizes, arguments, gap)

    def make_plan(
        self,
        info: KernelInfo,
        arguments: bytes,
        local_size: int,
        width: int,
        checks: Checks = None,
        overlapping: Overlapping = None,
        may_defer: bool = False,
    ) -> Plan:
        """Cut the range into work-groups, and load the code for them.

        `info` and `arguments` are those of the code: with `checks`, it has one more parameter.
        Raises BuildError if code can't be generated, and OSError if it can't be loaded.
        """
        executable, name = self.executable, self.info.name
        variables = executable.variables_on(self.device)
        if executable.debug_folder:  # A debugger shows the work-groups that the host asked for.
            info = info._replace(observes_groups=True, cooperates=True)
        cut = plan_launch(
            info,
            *self.work,
            arguments,
            threads=self.device.compute_units,
            huge_buffers=self.huge,
            compiled=[
                each for each in list(executable.variants(name, checks)) if not each.reference
            ],
            overlapping=overlapping,
            width=width,
            forced=executable.forced if checks is None else (),
            variables=variables.address if variables else 0,
            local_arguments_size=local_size,
        )
        items = math.prod(self.work.global_size)
        may_be_quick = suits_quick_code(info, cut.groups, self.device.compute_units, items)
        loaded = executable.load(
            name, cut.variant, checks, may_be_quick=may_be_quick, may_defer=may_defer
        )
        return Plan(cut if checks is not None else self._fit(cut, info, loaded), loaded, local_size)

    def resized(self, global_size: Size3) -> "Setup | None":
        """Its twin for a range that the work-groups divide, if that can have the same code."""
        plan, work, executable = self.plan, self.work, self.executable
        if not plan or executable.debug_folder or not suits(plan.loaded.code, may_be_quick=False):
            return None
        info, loaded, threads = self.info, plan.loaded, self.device.compute_units
        dimensions, offset, _, local_size = work
        group, along = local_size or info.required_group_size, loaded.code.lane_dimension
        if not (cut := resize_launch(plan.cut, info, global_size, group, threads, along)):
            return None
        work = Range(dimensions, offset, global_size, local_size)
        twin = Setup(executable, info.name, self.device, work, self.local_sizes, self.huge)
        twin.plan = Plan(twin._fit(cut, info, loaded), loaded, plan.local_size)
        return twin

    def _fit(self, cut: LaunchPlan, info: KernelInfo, loaded: LoadedKernel) -> LaunchPlan:
        if loaded.code.lane_dimension == 1 and not info.observes_groups:
            return turn_tiles(cut, self.work.global_size, self.device.compute_units)
        return cut


class Pointer(NamedTuple):
    """An argument through which a kernel reaches global memory. An image counts as one."""

    arg: ArgInfo
    address: int
    extent: Box | None  # all that it may reach; None for host memory of unknown size
    owner: object

    @property
    def may_write(self) -> bool:
        arg, memory = self.arg, memory_of(self.owner)
        is_const = arg.address_space == "constant" or "const" in arg.qualifiers
        is_read_only = arg.access == "read_only" or (memory and memory.flags & CL_MEM_READ_ONLY)
        return not (is_const or is_read_only)


class Launch(Command):
    __slots__ = ("arguments", "overlapping", "owners", "setup")

    def __init__(
        self,
        type: int,
        setup: Setup,
        arguments: bytes,
        owners: Mapping[int, object],
        overlapping: Overlapping = None,
    ) -> None:
        self.type = type
        self.setup = setup
        self.arguments = arguments  # the very bytes that the machine code reads
        self.owners = owners  # by the index of the argument
        self.overlapping = overlapping

    def plan(self, *, may_defer: bool = False) -> Plan:
        """That of the ordinary code. `Executable.load` explains `may_defer`."""
        setup, overlapping = self.setup, self.overlapping
        plan = setup.plan
        if plan is None or plan.variant.overlapping != overlapping:
            local_size = setup.place_local_arguments(bytearray(self.arguments))
            width = setup.executable.width
            plan = setup.make_plan(
                setup.info, self.arguments, local_size, width, None, overlapping, may_defer
            )
            setup.plan = None if plan.loaded.awaited else plan
        return plan

    def header(self, plan: Plan) -> bytes:
        """What goes before the arguments, for a tool that has a plan of its own."""
        return plan.header

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        plan = self.setup.plan
        if plan is None or plan.variant.overlapping is not self.overlapping:
            plan = self.plan(may_defer=not isinstance(stream, engine.Recorder))
            after += plan.loaded.awaited
        block = plan.header + self.arguments
        return stream.launch(after, keep, plan.entry, block, plan.groups, plan.scratch_size)

    def pointer(self, index: int) -> Pointer | None:
        """None if that argument is NULL, or no pointer to global memory."""
        arg, owner = self.setup.info.args[index], self.owners.get(index)
        if arg.kind == "pipe":  # Commands may share one without any order.
            return None
        if memory := memory_of(owner):
            return Pointer(arg, memory.address, line(memory.address, memory.size), owner)
        address = ADDRESS.unpack_from(self.arguments, arg.offset)[0] if arg.kind == "buffer" else 0
        extent = None
        if isinstance(owner, Allocation):
            extent = line(owner.address, owner.size)
        elif isinstance(owner, memoryview):
            extent = line(address, owner.nbytes)
        return Pointer(arg, address, extent, owner) if address else None

    def pointers(self) -> Iterator[Pointer]:
        return filter(None, map(self.pointer, range(len(self.setup.info.args))))

    def accesses(self) -> Iterable[Access]:
        """All that the arguments allow. The kernel may well use less."""
        return [Access(p.extent, p.may_write, p.owner) for p in self.pointers() if p.extent]

    @property
    def name(self) -> str:
        return self.setup.info.name

    @property
    def kernel_identity(self) -> Hashable:
        """Equal for the launches of one kernel, also after its program is built again."""
        return self.setup.executable.digest, self.name

    def describe_crash(self, what_happened: str, step: int) -> tuple[str, Hashable]:
        wanted = "cause" if self.setup.executable.debug_folder else "line"
        message = f"kernel {self.name} {what_happened}; `clpy check -- COMMAND` finds the {wanted}"
        return message, self.kernel_identity
