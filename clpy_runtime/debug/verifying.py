"""CLPY_VERIFY: run each launch a second time, with the plainest code, and compare the results.

When a launch's turn comes, all the memory that its arguments reach is copied. The ordinary code
then runs on the real memory, and the *reference* code on the copy. The launch's event ends only
when the two have been compared, so no later command can change the memory before that.
"""

import functools
import time
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import (
    HEADER,
    HEADER_FIELDS,
    IMAGE_DESCRIPTOR,
    BuildError,
    ImageDescriptor,
)
from clpy_runtime.core import log
from clpy_runtime.core.address_map import AddressMap
from clpy_runtime.core.commands import After, Command, Execution
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.family import Family
from clpy_runtime.core.launch import ADDRESS, INDIRECT, Launch
from clpy_runtime.core.memory import Box, MemObject, copy_now, line
from clpy_runtime.core.observers import Call, Observer, StandIn
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.svm import Allocation
from clpy_runtime.debug.differences import Contents, first_difference

_KEPT_ALIGNMENT = 4096  # a kernel may look at the low bits of an address
_SCAN_PIECE = 1 << 20
_ZONE_BYTE = 5  # the highest byte of an address that isn't 0
_CAUSES = (
    "Unless the kernel has a race, depends on the order of atomics or on a clock, or reads memory "
    "that was never written, this is a bug in the compiler. `clpy check -- COMMAND` finds races "
    "and such reads."
)


class _CannotVerify(Exception):
    """The message says why."""


class Verifier(Observer):
    def __init__(self) -> None:
        self.reported: set[Hashable] = set()  # the kernels that have shown a difference
        self.copied_at: dict[Execution, int] = {}  # for each verification that is under way
        self._writers: deque[tuple[Execution, list[Box]]] = deque()
        self._objects: AddressMap[bool] = AddressMap()
        self._zones: set[int] = set()  # the `_ZONE_BYTE` of each address that we have given out

    def returned(self, call: Call) -> None:
        memory = call.result
        if call.name.endswith(("SVMAlloc", "MemAllocINTEL")) and call.arguments and memory:
            self._add_zones(line(memory, call.arguments["size"]))
        elif call.name.startswith("clCreate") and isinstance(memory, MemObject):
            self._add_zones(line(memory.address, memory.size))
            if not (memory.parent or memory.flags & CL_MEM_USE_HOST_PTR):
                place = memory.address, memory.size
                self._objects.add(*place, True)
                memory.add_destructor(functools.partial(self._objects.discard, *place))

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        if isinstance(command, Family):
            _say_unverified(command.launch, _CannotVerify("it may enqueue other kernels"))
        if not isinstance(command, Launch) or command.kernel_identity in self.reported:
            return command
        command.plan()  # a failure of the ordinary code is the program's to hear of
        try:
            return _VerifiedLaunch(self, queue.context, command)
        except (_CannotVerify, BuildError, OSError) as error:
            _say_unverified(command, error)
            return command

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        if boxes := [access.box for access in command.accesses() if access.writes]:
            self._writers.append((execution, boxes))
        horizon = min([time.perf_counter_ns(), *self.copied_at.values()])
        while self._writers and 0 < self._writers[0][0].ended < horizon:
            self._writers.popleft()

    def was_disturbed(self, execution: Execution, boxes: Sequence[Box]) -> bool:
        """Whether some other command may have written to this memory since it was copied."""
        since = self.copied_at[execution]
        return any(
            box.overlaps(other)
            for writer, written in self._writers.copy()
            if writer is not execution and writer.started and not 0 < writer.ended < since
            for other in written
            for box in boxes
        )

    def holds_pointer(self, data: memoryview, context: Context, own: Sequence[Box]) -> bool:
        """Whether an aligned word of `data` points into the context's memory, or into `own`."""
        for box in own:
            self._add_zones(box)
        return any(
            self._objects.at(word)
            or context.heap.at(word)
            or any(box.address <= word < box.end for box in own)
            for word in _words_in_zones(data, self._zones)
        )

    def _add_zones(self, box: Box) -> None:
        self._zones.update(each >> 8 * _ZONE_BYTE & 0xFF for each in (box.address, box.end))


def _words_in_zones(data: memoryview, zones: set[int]) -> Iterator[int]:
    """Only the top three bytes of each word are looked at, and all of a piece's at once."""
    outside = bytes(byte not in zones for byte in range(256))
    for start in range(0, len(data), _SCAN_PIECE):
        piece = data[start : start + _SCAN_PIECE].tobytes()
        count = len(piece) // ADDRESS.size
        zone, *higher = (piece[at :: ADDRESS.size][:count] for at in range(_ZONE_BYTE, 8))
        misfits = 0
        for column in (zone.translate(outside), *higher):
            misfits |= int.from_bytes(column, "little")
        marks, index = misfits.to_bytes(count, "little"), -1
        while (index := marks.find(0, index + 1)) >= 0:
            yield ADDRESS.unpack_from(piece, index * ADDRESS.size)[0]


class _Copy(NamedTuple):
    box: Box
    shift: int  # from an address in the box to its place in the copy
    memory: engine.Memory

    @classmethod
    def of(cls, box: Box) -> "_Copy":
        memory = engine.Memory(box.span + _KEPT_ALIGNMENT)
        start = memory.address + (box.address - memory.address) % _KEPT_ALIGNMENT
        copy_now(line(start, box.span), box)
        return cls(box, start - box.address, memory)


class _VerifiedLaunch(StandIn):
    __slots__ = (
        "_boxes",
        "_context",
        "_copies",
        "_launch",
        "_reference",
        "_variables",
        "_verifier",
    )

    def __init__(self, verifier: Verifier, context: Context, launch: Launch) -> None:
        super().__init__(launch)
        self._verifier, self._context, self._launch = verifier, context, launch
        setup = launch.setup
        variables = setup.executable.variables_on(setup.device)
        self._variables = line(variables.address, variables.size) if variables else None
        self._boxes = _merged([*_extents(launch), *filter(None, [self._variables])])
        self._copies: list[_Copy] = []
        variant = launch.plan().variant._replace(width=1, forced=(), reference=True)
        self._reference = setup.executable.load(launch.name, variant)

    def start(self, stream: engine.Stream, after: After, keep: object) -> Execution:
        execution = stream.manual(after, keep)
        engine.watch(execution, engine.RUNNING, functools.partial(self._run_both, execution, keep))
        return execution

    def _run_both(self, execution: Execution, keep: object, status: int) -> None:
        if status != engine.RUNNING:
            return
        self._verifier.copied_at[execution] = time.perf_counter_ns()
        try:
            self._copy_memory()
        except (_CannotVerify, MemoryError) as error:
            _say_unverified(self._launch, error)
        stream = engine.Stream(self._launch.setup.device.team(), True)
        last = first = self._launch.start(stream, (), keep)
        if self._copies:
            last = self._start_reference(stream, first)
        engine.watch(last, engine.COMPLETE, functools.partial(self._finish, execution, first))

    def _copy_memory(self) -> None:
        launch = self._launch
        values = [arg for arg in launch.setup.info.args if arg.kind == "value"]
        inputs = [memoryview(launch.arguments)[a.offset : a.offset + a.size] for a in values]
        extents = {each.extent for each in launch.pointers() if each.arg.kind != "image"}
        for box in filter(None, [*extents, self._variables]):
            inputs.append(engine.view(box.address, box.span)[-box.address % ADDRESS.size :])
        if any(self._verifier.holds_pointer(each, self._context, self._boxes) for each in inputs):
            raise _CannotVerify("its input holds pointers, which would lead out of the copy")
        self._copies = [_Copy.of(box) for box in self._boxes]

    def _start_reference(self, stream: engine.Stream, first: Execution) -> Execution:
        launch, plan = self._launch, self._launch.plan()
        header = dict(zip(HEADER_FIELDS, HEADER.unpack(plan.header), strict=True))
        header["variables"] = self._in_copy(header["variables"])
        arguments = bytearray(launch.arguments)
        for arg, address, _, _ in launch.pointers():
            if arg.kind == "image":
                image = ImageDescriptor(*IMAGE_DESCRIPTOR.unpack_from(arguments, arg.offset))
                moved = image._replace(data=self._in_copy(address))
                IMAGE_DESCRIPTOR.pack_into(arguments, arg.offset, *moved)
            else:
                ADDRESS.pack_into(arguments, arg.offset, self._in_copy(address))
        block = HEADER.pack(*header.values()) + arguments
        code = self._reference
        scratch_size = code.scratch_size + header["local_arguments_size"]
        return stream.launch((first,), None, code.code.handle, block, plan.groups, scratch_size)

    def _finish(self, execution: Execution, first: Execution, status: int) -> None:
        """`status` is that of the reference run."""
        verifier = self._verifier
        try:
            if self._copies and first.status == engine.COMPLETE:
                finding = self._compare() if status == engine.COMPLETE else "only that one crashed"
                if finding and not verifier.was_disturbed(execution, self._boxes):
                    verifier.reported.add(self._launch.kernel_identity)
                    message = f"kernel {self.name} differs from its reference run: {finding}."
                    identity = "difference", self._launch.kernel_identity
                    log.print_once(f"verify: {message}\n  {_CAUSES}", identity)
        finally:
            self._copies = []
            del verifier.copied_at[execution]
            execution.complete(first.status)

    def _compare(self) -> str | None:
        """A parameter that the kernel may write to is the likelier culprit, so those come first."""
        args = self._launch.setup.info.args
        pointers = sorted(self._launch.pointers(), key=lambda pointer: not pointer.may_write)
        places = [
            (
                f"argument {args.index(p.arg)} '{p.arg.name}'",
                p.extent,
                p.address,
                Contents.behind(p),
            )
            for p in pointers
        ]
        if self._variables:
            places.append(
                ("the program's variables", self._variables, self._variables.address, Contents())
            )
        for name, box, origin, contents in places:
            assert box
            runs = (engine.view(at, box.span) for at in (box.address, self._in_copy(box.address)))
            if found := first_difference(next(runs), next(runs), contents, self._original):
                offset = box.address + found.offset - origin
                index = f"index {offset // contents.element_size}, " if contents.code else ""
                return (
                    f"{name} has {found.ordinary} at {index}byte {offset}, "
                    f"where the reference has {found.reference}"
                )
        return None

    def _in_copy(self, address: int) -> int:
        shifts = (c.shift for c in self._copies if c.box.address <= address <= c.box.end)
        return address + next(shifts, 0)

    def _original(self, address: int) -> int:
        shifts = (c.shift for c in self._copies if c.box.address <= address - c.shift <= c.box.end)
        return address - next(shifts, 0)


def _extents(launch: Launch) -> Iterator[Box]:
    if any(arg.kind == "pipe" for arg in launch.setup.info.args):
        raise _CannotVerify("a second run would use up or repeat the packets of its pipe")
    if launch.owners.get(INDIRECT):
        raise _CannotVerify("clSetKernelExecInfo says that it reaches more than its arguments")
    for arg, _, extent, owner in launch.pointers():
        if not extent:
            raise _CannotVerify(f"argument '{arg.name}' points to host memory of unknown size")
        if isinstance(owner, Allocation) and owner.flags & CL_MEM_SVM_ATOMICS:
            raise _CannotVerify(f"the host may use argument '{arg.name}' while the kernel runs")
        yield extent


def _merged(boxes: list[Box]) -> list[Box]:
    """Arguments that share bytes have to share them in the copy too."""
    merged: list[Box] = []
    for box in sorted(boxes):
        if merged and box.address <= merged[-1].end:
            last = merged.pop()
            box = line(last.address, max(last.end, box.end) - last.address)
        merged.append(box)
    return merged


def _say_unverified(launch: Launch, reason: Exception) -> None:
    identity = "unverified", launch.kernel_identity
    log.print_once(f"verify: skipping a launch of kernel {launch.name}: {reason}", identity)
