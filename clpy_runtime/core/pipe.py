"""A pipe: a ring of packets that only kernels can use. `library/pipes.cl` has its workings."""

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ALIGNMENT, PIPE_HEADER, PIPE_TURNS, round_up
from clpy_runtime.core.constants import CL_MEM_OBJECT_PIPE
from clpy_runtime.core.context import Context
from clpy_runtime.core.memory import MemObject, Storage
from clpy_runtime.core.objects import count_of

MAX_PACKET_SIZE = 1 << 20
MAX_ARGUMENTS = 256
MAX_ACTIVE_RESERVATIONS = 1 << 16  # Only the pipe's capacity really limits them.


def storage_size(packet_size: int, capacity: int) -> int:
    return _packets_offset(capacity) + packet_size * capacity


def _packets_offset(capacity: int) -> int:
    return round_up(PIPE_TURNS + capacity, ALIGNMENT)


class Pipe(MemObject):
    __slots__ = ("capacity", "packet_size")

    def __init__(
        self, context: Context, flags: int, packet_size: int, capacity: int, storage: Storage
    ) -> None:
        super().__init__(context, flags, storage_size(packet_size, capacity), storage)
        self.packet_size = packet_size
        self.capacity = capacity
        start = _packets_offset(capacity)
        header = PIPE_HEADER.pack(capacity, packet_size, start)
        engine.view(self.address, start)[:] = header.ljust(start, b"\0")

    @property
    def type(self) -> int:
        return CL_MEM_OBJECT_PIPE

    def _describe(self) -> str:
        return f"{count_of(self.capacity, 'packet')} of {count_of(self.packet_size, 'byte')}"
