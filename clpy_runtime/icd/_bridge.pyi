"""The extension module that is generated from `native/bridge.py`."""

from collections.abc import Callable

def dispatch_table() -> int: ...
def connect(marshaller: Callable[[int], Callable[..., int]], /) -> None:
    """Say how to get the function for a slot. It is asked once for each slot that is called."""

def keep_for_ever(value: object, /) -> None:
    """Take a reference that not even the interpreter's shutdown gives up."""

def adopt_process(on_exit: Callable[[], object], /) -> None:
    """Do for an embedded interpreter what `python` does for its own: handle fork and exit.

    Each call renews the exit hook, so that it runs before those of libraries loaded meanwhile.
    """

def allow_shortcuts(objects: dict[int, object] | None, kernel_class: type, /) -> None:
    """See `native/shortcuts.py`. The dict must last for ever. None sends all calls to the API."""

def call(function: int, /, *words: int) -> None:
    """Call a C function of up to four parameters, without the GIL."""

def string(address: int, /) -> bytes: ...
def block(address: int, size: int, /) -> bytes: ...
