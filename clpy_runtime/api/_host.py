"""The host's memory. Where C passes a pointer, Python passes an array, or any other buffer."""

from typing import TYPE_CHECKING, Any

from clpy_runtime import engine
from clpy_runtime.api._errors import CLError
from clpy_runtime.core.address import Address
from clpy_runtime.core.constants import CL_INVALID_HOST_PTR
from clpy_runtime.core.context import Context
from clpy_runtime.core.memory import Storage

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike
else:
    BytesLike = Any


# NumPy's stubs admit that an array is a buffer only from Python 3.12 on.
HostMemory = Address | BytesLike | Any


def host_memory(
    given: HostMemory, size: int, writable: bool, code: int, argument: str
) -> tuple[int, object]:
    """The address of `size` bytes, and what keeps it valid. Unlike C, we can check the size."""
    if type(given) is Address:
        return given, None
    view = _view(given, code, argument)
    if not view.c_contiguous and not view.f_contiguous:
        raise CLError(code, f"{argument} must be contiguous")
    if view.nbytes < size:
        raise CLError(code, f"{argument} has {view.nbytes} bytes, and the call needs {size}")
    if writable and view.readonly:
        raise CLError(code, f"{argument} is read-only, and would be written to")
    return engine.address_of(view), view  # while the view exists, the memory can't be resized


def host_storage(
    context: Context, given: HostMemory, size: int, writable: bool, code: int
) -> Storage:
    """`code` is the error for a `host_ptr` in shared memory that is too small."""
    address, owner = host_memory(given, size, writable, CL_INVALID_HOST_PTR, "host_ptr")
    if shared := context.heap.shared_at(address):
        if address + int(size) > shared.address + shared.size:
            raise CLError(code, f"{size} bytes from host_ptr reach outside its allocation")
        owner = shared
    return Storage(int(address), owner)


def size_of(given: HostMemory, code: int, argument: str) -> int:
    """The size that a call takes when it is given none."""
    return _view(given, code, argument).nbytes


def bytes_of(given: HostMemory, code: int, argument: str) -> bytes:
    return given if type(given) is bytes else _view(given, code, argument).tobytes()


def _view(given: Any, code: int, argument: str) -> memoryview:
    if given is None:
        raise CLError(code, f"{argument} is NULL")
    try:
        view = memoryview(given)
    except (TypeError, ValueError):
        kind = type(given).__name__
        raise CLError(code, f"{argument} must be an array or bytes, not {kind}") from None
    if view.format == "O":
        raise CLError(code, f"{argument} holds Python objects, which a device can't use")
    return view
