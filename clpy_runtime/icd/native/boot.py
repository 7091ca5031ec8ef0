"""The library that an ICD loader opens. It finds the host's interpreter, or starts one.

It must load in a process that has no Python, so it looks every Python function up by name.
"""

from clpy_runtime._toolchain.native.language import (
    NULL,
    WORD,
    Array,
    Struct,
    Table,
    address_of,
    as_i32,
    call,
    call_returning_struct,
    i32,
    inline,
    return_address,
    word,
)
from clpy_runtime._toolchain.system.linux import libc
from clpy_runtime.icd.settings import BLANK_SETTINGS, MARK

CL_INVALID_PLATFORM, CL_PLATFORM_NOT_FOUND_KHR = -32, -1001
GET_PLATFORM_IDS, GET_PLATFORM_INFO = 0, 1  # slots of the dispatch table
INTERPRETER_STACK = 16 << 20
MOST_SETTINGS = 16

SETTINGS = Table(*memoryview(BLANK_SETTINGS).cast("q"))
MARK_SIZE = len(MARK)
ADD_TO_PATH = b"import sys, _signal; sys.path += sys.argv[1:]"


class Boot(Struct):
    once: int
    is_embedded: int
    has_complained: int
    started: libc.Semaphore = inline()
    dispatch_table: Array[int]


class PyStatus(Struct):
    is_failure: i32
    function: int
    message: int
    exit_code: i32


class PyPreConfig(Struct):
    config_init: i32
    parse_argv: i32
    isolated: i32
    use_environment: i32
    configure_locale: i32
    coerce_c_locale: i32
    coerce_c_locale_warn: i32
    utf8_mode: i32
    rest: Array[int] = inline(8)


class PyConfig(Struct):
    """Its fields move between versions, so we set them only through functions."""

    opaque: Array[int] = inline(256)


class Strings(Struct):
    items: Array[int] = inline(MOST_SETTINGS)


boot = Boot()


def python(name: bytes) -> int:
    return libc.dlsym(libc.RTLD_DEFAULT, name)


def python_is_running() -> bool:
    function = python(b"Py_IsInitialized")
    return function != NULL and as_i32(call(function)) != 0


def complain(problem: bytes, detail: object) -> None:
    if not boot.has_complained:
        boot.has_complained = True
        layout = b"clpy: no OpenCL platform, because %s: %s. Run `clpy info` for advice.\n"
        libc.dprintf(libc.STDERR, layout, problem, detail)


def split_settings(strings: Array[int]) -> int:
    count = 0
    text = SETTINGS + MARK_SIZE
    while libc.strlen(text) and count < MOST_SETTINGS:
        strings[count] = text
        text += libc.strlen(text) + 1
        count += 1
    return count


def start_interpreter() -> None:
    """It is isolated: it ignores the host's PYTHONHOME, and leaves its locale and signals alone."""
    strings = Array[int](Strings())
    count = split_settings(strings)
    if not count:
        complain(b"this copy of the library is for Python programs", b"use `clpy install --dir`")
        return
    if libc.access(strings[1], libc.X_OK):
        complain(b"its Python environment has gone", strings[1])
        return
    # Global, because extension modules such as _ctypes expect to find Python's symbols there.
    library = libc.dlopen(strings[0], libc.RTLD_NOW | libc.RTLD_GLOBAL)
    if not library:
        complain(b"libpython can't be loaded", libc.dlerror())
        return
    if libc.dlsym(library, b"Py_IsInitialized") != python(b"Py_IsInitialized"):
        complain(b"the program is linked with a Python other than", strings[0])
        return
    if python_is_running():
        return

    status = PyStatus()
    pre_config = PyPreConfig()
    config = PyConfig()
    call(python(b"PyPreConfig_InitIsolatedConfig"), pre_config)
    pre_config.utf8_mode = 1
    call_returning_struct(python(b"Py_PreInitialize"), status, pre_config)
    call(python(b"PyConfig_InitIsolatedConfig"), config)
    # Python finds its virtual environment by argv[0].
    set_argv = python(b"PyConfig_SetBytesArgv")
    call_returning_struct(set_argv, status, config, count - 1, strings + WORD)
    call_returning_struct(python(b"Py_InitializeFromConfig"), status, config)
    call(python(b"PyConfig_Clear"), config)
    if status.is_failure:
        complain(b"Python failed to start", status.message)
        return
    # The first import of _signal takes SIGINT, so have it happen now, and undo it.
    hosts_action = libc.SignalAction()
    libc.sigaction(libc.SIGINT, NULL, hosts_action)
    call(python(b"PyRun_SimpleString"), ADD_TO_PATH)
    libc.sigaction(libc.SIGINT, hosts_action, NULL)
    boot.is_embedded = True
    call(python(b"PyGC_Disable"))  # importing makes many objects, and no garbage
    call(python(b"Py_DecRef"), import_start())  # here, where the stack is large
    call(python(b"PyRun_SimpleString"), b"import gc; gc.freeze(); gc.enable()")
    call(python(b"PyEval_SaveThread"))


def be_pythons_main_thread(unused: int) -> None:
    libc.fesetenv(libc.FE_DFL_ENV)
    start_interpreter()
    libc.sem_post(boot.started)
    while boot.is_embedded:  # no thread of the host's may inherit this one's identity
        libc.pause()


def embed_if_needed() -> None:
    if python_is_running():
        return
    own = libc.SymbolInfo()
    libc.dladdr(boot, own)
    libc.dlopen(own.library_path, libc.RTLD_NOW | libc.RTLD_NOLOAD | libc.RTLD_NODELETE)
    blocked = libc.SignalSet()
    libc.sigfillset(blocked)
    libc.sem_init(boot.started, 0, 0)
    if libc.start_thread(word(be_pythons_main_thread), NULL, INTERPRETER_STACK, blocked):
        while libc.sem_wait(boot.started):
            pass


def report_exception() -> None:
    error = Array[int](Strings())
    call(python(b"PyErr_Fetch"), error, address_of(error[1]), address_of(error[2]))
    text = call(python(b"PyObject_Str"), error[1])
    as_utf8 = python(b"PyUnicode_AsUTF8") or python(b"PyString_AsString")  # the host may be ancient
    complain(b"this program's Python can't import it", call(as_utf8, text) if text else NULL)
    call(python(b"PyErr_Clear"))


def import_start() -> int:
    module = call(python(b"PyImport_ImportModule"), b"clpy_runtime.icd.start")
    if not module:
        report_exception()
    return module


def base_of(address: object) -> int:
    info = libc.SymbolInfo()
    libc.dladdr(address, info)
    return info.library_base


def connect(loader: int) -> Array[int]:
    """The dispatch table, or NULL."""
    libc.pthread_once(address_of(boot.once), embed_if_needed)
    if boot.has_complained or not python_is_running():
        return Array[int](NULL)
    table = 0
    gil = call(python(b"PyGILState_Ensure"))
    if module := import_start():
        result = call_start(module, loader)
        table = call(python(b"PyLong_AsLong"), result) if result else NULL
        if not result:
            report_exception()
        call(python(b"Py_DecRef"), result)
        call(python(b"Py_DecRef"), module)
    call(python(b"PyGILState_Release"), gil)
    return Array[int](table)


def call_start(module: int, loader: int) -> int:
    call_method = python(b"PyObject_CallMethod")
    return call(call_method, module, b"start", b"lll", boot.is_embedded, loader, base_of(boot))


def get_platform_ids(room: int, platforms: int, count: libc.Int) -> int:
    table = connect(base_of(return_address()))
    if table:
        boot.dispatch_table = table
        return call(table[GET_PLATFORM_IDS], room, platforms, count)
    if count:
        count.value = 0
    return CL_PLATFORM_NOT_FOUND_KHR


def get_platform_info(platform: int, name: int, room: int, value: int, size: int) -> int:
    if not boot.dispatch_table:
        return CL_INVALID_PLATFORM
    return call(boot.dispatch_table[GET_PLATFORM_INFO], platform, name, room, value, size)


def get_extension_function_address(name: int) -> int:
    if name and not libc.strcmp(name, b"clIcdGetPlatformIDsKHR"):
        return word(get_platform_ids)
    if name and not libc.strcmp(name, b"clGetPlatformInfo"):
        return word(get_platform_info)
    return 0


EXPORTS = {
    "clIcdGetPlatformIDsKHR": get_platform_ids,
    "clGetPlatformInfo": get_platform_info,
    "clGetExtensionFunctionAddress": get_extension_function_address,
}
