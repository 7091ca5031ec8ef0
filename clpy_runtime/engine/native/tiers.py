"""Provisional kernels: say when one has run for long enough, and swap in the code that replaces it.

A launch looks for the replacement before each chunk of work-groups, so a long one changes over in
mid-run. Until then its chunks are short.
"""

from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.language import NULL
from clpy_runtime._toolchain.system.native import threads
from clpy_runtime.engine.native.records import MILLISECOND, Command, Kernel, engine, lock, unlock

SHORT_CHUNK = MILLISECOND // 2


def note_chunk(command: Command, groups: int, duration: int) -> None:
    """Threads may overwrite each other's figures here, which only makes those less exact."""
    command.pace = groups * 2 if duration < SHORT_CHUNK else groups // 2
    kernel = command.kernel
    kernel.heat += duration
    if kernel.is_watched and kernel.heat >= kernel.patience:
        lock()
        if kernel.is_watched:
            kernel.is_watched = False
            kernel.next_hot = engine.hot
            engine.hot = kernel
            threads.post(engine.notifier_alarm)
        unlock()


def forget(kernel: Kernel) -> bool:
    """Take it out of the list of hot kernels. False if it wasn't there."""
    lock()
    before = Kernel(NULL)
    each = engine.hot
    while each and each != kernel:
        before = each
        each = each.next_hot
    if each and before:
        before.next_hot = each.next_hot
    elif each:
        engine.hot = each.next_hot
    unlock()
    return each == kernel


# The module's functions. `_native.pyi` describes them.


def watch_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 2):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    forget(kernel)
    kernel.heat = 0
    kernel.patience = integer(arguments[1])
    kernel.is_provisional = kernel.is_watched = True
    return py.share(py.NONE)


def next_hot_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    kernel = engine.hot
    if kernel:
        forget(kernel)
    return py.PyLong_FromLongLong(kernel)


def replace_kernel(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.are_integers(arguments, count, 3):
        return PyObject(NULL)
    kernel = Kernel(integer(arguments[0]))
    replacement = Kernel(integer(arguments[1]))
    replacement.more_scratch = integer(arguments[2])
    kernel.replacement = replacement
    kernel.is_provisional = kernel.is_watched = False
    return py.share(py.NONE)
