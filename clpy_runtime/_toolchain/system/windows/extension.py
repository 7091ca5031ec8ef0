"""Native Python: the services of Windows that Python's own library lacks.

`services.Extension` describes the module that this becomes. Its library also exports `support`.
"""

from clpy_runtime._toolchain.native import cpython as py
from clpy_runtime._toolchain.native.cpython import Arguments, PyObject, integer
from clpy_runtime._toolchain.native.jobs import allow_frames, call_once
from clpy_runtime._toolchain.native.language import NULL
from clpy_runtime._toolchain.system.windows import support, ucrt
from clpy_runtime._toolchain.system.windows.native import process, threads


def run_thread(function: PyObject) -> None:
    threads.use_default_float_mode()
    call_once(function)


def start_thread(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    if not py.has_arguments(count, 2):
        return PyObject(NULL)
    if not threads.start(run_thread, py.share(arguments[0]), integer(arguments[1])):
        py.Py_DecRef(arguments[0])
        return py.PyErr_NoMemory()
    return py.share(py.NONE)


def exit_failing(unused: int) -> None:
    ucrt._flushall()
    ucrt._exit(1)


def fail_at_exit(module: PyObject, arguments: Arguments, count: int) -> PyObject:
    process.on_exit(exit_failing)
    return py.share(py.NONE)


MODULE = py.module_definition(
    "services",
    {
        "start_thread": start_thread,
        "allow_frames": allow_frames,
        "fail_at_exit": fail_at_exit,
    },
)


def initialise() -> PyObject:
    return py.PyModule_Create2(MODULE, py.STABLE_ABI)


EXPORTS = {"PyInit_services": initialise, **support.EXPORTS}
