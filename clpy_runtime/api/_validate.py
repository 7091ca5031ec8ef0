"""The rules that many calls share: valid objects, property lists, callbacks and flags."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.core.command_buffer import CommandBuffer, MutableCommand
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.device import Device, Platform
from clpy_runtime.core.device_queue import DeviceQueue
from clpy_runtime.core.event import Event, UserEvent
from clpy_runtime.core.image import Image
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.memory import Buffer, MemObject
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import CLObject
from clpy_runtime.core.pipe import Pipe
from clpy_runtime.core.program import Program
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.sampler import Sampler
from clpy_runtime.core.semaphore import Semaphore

Object = TypeVar("Object", bound=CLObject)
Child = TypeVar("Child", bound=ContextObject)

# Names and values in turn, as in C. The 0 that ends a C list may be left out.
Properties = Sequence[Any]

# For each kind of object: the error for an invalid one, its usual argument, and what it is called.
KINDS: dict[type[CLObject], tuple[int, str, str]] = {
    Platform: (CL_INVALID_PLATFORM, "platform", "platform"),
    Device: (CL_INVALID_DEVICE, "device", "device"),
    Context: (CL_INVALID_CONTEXT, "context", "context"),
    CommandQueue: (CL_INVALID_COMMAND_QUEUE, "command_queue", "command-queue"),
    DeviceQueue: (CL_INVALID_COMMAND_QUEUE, "command_queue", "queue on the device"),
    MemObject: (CL_INVALID_MEM_OBJECT, "memobj", "memory object"),
    Buffer: (CL_INVALID_MEM_OBJECT, "buffer", "buffer"),
    Image: (CL_INVALID_MEM_OBJECT, "image", "image"),
    Pipe: (CL_INVALID_MEM_OBJECT, "pipe", "pipe"),
    Sampler: (CL_INVALID_SAMPLER, "sampler", "sampler"),
    Program: (CL_INVALID_PROGRAM, "program", "program"),
    Kernel: (CL_INVALID_KERNEL, "kernel", "kernel"),
    Event: (CL_INVALID_EVENT, "event", "event"),
    CommandBuffer: (CL_INVALID_COMMAND_BUFFER_KHR, "command_buffer", "command-buffer"),
    MutableCommand: (CL_INVALID_MUTABLE_COMMAND_KHR, "command", "mutable command"),
    Semaphore: (CL_INVALID_SEMAPHORE_KHR, "sema_object", "semaphore"),
    UserEvent: (CL_INVALID_EVENT, "event", "user event"),
}


def live(kind: type[Object], given: object, argument: str = "") -> Object:
    """`given`, if it is an object of this kind that has not been released."""
    if isinstance(given, kind) and given.alive:
        return given
    code, usual_argument, noun = KINDS[kind]
    raise CLError(code, f"{argument or usual_argument} is not a valid {noun}: {describe(given)}")


def describe(given: object) -> str:
    """What stands where a valid object should."""
    if given is None:
        return "it is NULL"
    if isinstance(given, int):
        return f"the handle {given:#x} was released, or never existed"
    if isinstance(given, CLObject):
        return f"it is {given!r}"
    return f"it is of type {type(given).__name__}"


def member(kind: type[Child], given: object, context: Context, argument: str = "") -> Child:
    """`given`, if it is valid and belongs to `context`. Objects never cross contexts."""
    if isinstance(given, kind) and given.alive and given.context is context:
        return given
    live(kind, given, argument)
    raise CLError(CL_INVALID_CONTEXT, f"{argument or KINDS[kind][1]} belongs to another context")


def device_of(devices: Collection[Device], given: object, owner: str) -> Device:
    device = live(Device, given)
    if device not in devices:
        raise CLError(CL_INVALID_DEVICE, f"device is not one of the devices of {owner}")
    return device


def release(kind: type[CLObject], given: object) -> None:
    """An object that only its children keep alive has no reference left to release."""
    if isinstance(given, kind) and given.references:
        given.release()
        return
    live(kind, given)
    code, argument, _ = KINDS[kind]
    raise CLError(code, f"{argument} was released more often than it was retained")


def add_destructor(target: Object, notify: Callable[[Object, Any], object], user_data: Any) -> None:
    require(callable(notify), CL_INVALID_VALUE, "pfn_notify must be a function")
    target.add_destructor(lambda: notify(target, user_data))


def bind(notify: Callable[..., object] | None, user_data: object) -> Callable[[Any], object] | None:
    """An optional callback, with its user data filled in."""
    if notify is None:
        require(user_data is None, CL_INVALID_VALUE, "user_data was given without pfn_notify")
        return None
    require(callable(notify), CL_INVALID_VALUE, "pfn_notify must be a function")
    return lambda subject: notify(subject, user_data)


def parse_properties(
    properties: Properties | None, known: Collection[int], code: int
) -> tuple[dict[int, Any], tuple[Any, ...]]:
    """The values by name, and the list as a query must give it back: empty if there was none."""
    if properties is None:
        return {}, ()
    values: dict[int, Any] = {}
    items = iter(properties)
    for name in items:
        if name == 0:
            break
        require(name in known, code, f"properties names {name_of(name)}, which is unknown here")
        require(name not in values, code, f"properties names {name_of(name)} twice")
        values[name] = next(items, ...)
        require(values[name] is not ..., code, f"properties gives {name_of(name)} no value")
    return values, (*(item for pair in values.items() for item in pair), 0)


def require_known_bits(flags: int, known: int, argument: str) -> None:
    if flags & ~known:
        raise CLError(CL_INVALID_VALUE, f"{argument} has the unknown bits {flags & ~known:#x}")
