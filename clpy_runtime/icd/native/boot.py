"""The library that an ICD loader opens. It chooses the interpreter that runs the platform.

The `python` command lends us its own, if that can import us. Any other host may start, stop or
restart a Python whenever it likes, so there we start a private one. Either way, each Python
function is looked up by name.
"""

from clpy_runtime._toolchain.native import c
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
from clpy_runtime._toolchain.system.native import embedding, loading, threads
from clpy_runtime.icd.native import interpreters
from clpy_runtime.icd.settings import BLANK_SETTINGS, MARK

CL_INVALID_PLATFORM, CL_PLATFORM_NOT_FOUND_KHR = -32, -1001
# These are the slots of `dispatch.BOOT_TABLE`.
GET_PLATFORM_IDS, GET_PLATFORM_INFO, GET_FUNCTION_ADDRESS, SET_DISPATCH_DATA = range(4)
FAILED = -1
INTERPRETER_STACK = 16 << 20
MOST_SETTINGS = 16
LIBPYTHON, EXECUTABLE = 0, 1  # places among the settings
MESSAGE_SIZE = 2048

SETTINGS = Table(*memoryview(BLANK_SETTINGS).cast("q"))
MARK_SIZE = len(MARK)
ADD_TO_PATH = b"import sys, _signal\n" + embedding.SET_UP + b"sys.path += sys.argv[1:]"
SPEED_UP_IMPORTS = b"""try: from clpy_runtime._toolchain import own_imports
except Exception: pass
else: own_imports.install(); own_imports.import_typing_lightly()"""


class Boot(Struct):
    once: int
    python: int  # the library of the interpreter that we are talking to
    has_failed: int
    reasons: Array[int] = inline(MESSAGE_SIZE // WORD)
    started: threads.Semaphore = inline()
    dispatch_table: Array[int]
    has_version_2: int  # A Python host imports its own runtime, which may be an older one.


class PyStatus(Struct):
    is_failure: i32
    function: int
    message: int
    exit_code: i32


class PyPreConfig(Struct):
    """Its fields depend on the system."""

    opaque: Array[int] = inline(12)


class PyConfig(Struct):
    """Its fields move between versions, so we set them only through functions."""

    opaque: Array[int] = inline(256)


class Strings(Struct):
    items: Array[int] = inline(MOST_SETTINGS)


boot = Boot()


def python(name: bytes) -> int:
    return loading.find_symbol(boot.python, name)


def is_running(library: int) -> bool:
    function = loading.find_symbol(library, b"Py_IsInitialized")
    return function != NULL and as_i32(call(function)) != 0


def note(problem: bytes, detail: object) -> None:
    """Reasons are printed only if no interpreter serves in the end."""
    used = c.strlen(boot.reasons)
    layout = b"; and %s: %s" if used else b"%s: %s"
    embedding.snprintf(boot.reasons + used, MESSAGE_SIZE - used, layout, problem, detail)


def split_settings(strings: Array[int]) -> int:
    count = 0
    text = SETTINGS + MARK_SIZE
    while c.strlen(text) and count < MOST_SETTINGS:
        strings[count] = text
        text += c.strlen(text) + 1
        count += 1
    return count


def load_private_python(strings: Array[int]) -> bool:
    if not strings[LIBPYTHON]:
        note(b"this copy of the library is for Python programs", b"use `clpy install`")
    elif not embedding.can_run(strings[EXECUTABLE]):
        note(b"its Python environment has gone", strings[EXECUTABLE])
    elif library := embedding.load_private_python(strings[LIBPYTHON]):
        boot.python = library
        return True
    else:
        note(b"libpython can't be loaded", loading.last_error() or strings[LIBPYTHON])
    return False


def start_private_python() -> bool:
    """It is isolated: it ignores the host's PYTHONHOME, and leaves its locale and signals alone."""
    strings = Array[int](Strings())
    count = split_settings(strings)
    if not load_private_python(strings):
        return False
    status = PyStatus()
    pre_config = PyPreConfig()
    config = PyConfig()
    call(python(b"PyPreConfig_InitIsolatedConfig"), pre_config)
    c.Int(pre_config + embedding.UTF8_MODE_OFFSET).value = 1
    call_returning_struct(python(b"Py_PreInitialize"), status, pre_config)
    call(python(b"PyConfig_InitIsolatedConfig"), config)
    # Python finds its virtual environment by argv[0].
    set_argv = python(b"PyConfig_SetBytesArgv")
    call_returning_struct(set_argv, status, config, count - 1, strings + WORD)
    call_returning_struct(python(b"Py_InitializeFromConfig"), status, config)
    call(python(b"PyConfig_Clear"), config)
    if status.is_failure:
        note(b"Python failed to start", status.message)
        return False
    # The first import of _signal takes SIGINT, so have it happen now, and undo it.
    embedding.keeping_interrupt_action(python(b"PyRun_SimpleString"), ADD_TO_PATH)
    call(python(b"PyGC_Disable"))  # importing makes many objects, and no garbage
    call(python(b"PyRun_SimpleString"), SPEED_UP_IMPORTS)
    call(python(b"Py_DecRef"), import_start())  # here, where the stack is large
    call(python(b"PyErr_Clear"))  # `call_start` will meet any failure again.
    call(python(b"PyRun_SimpleString"), b"import gc; gc.freeze(); gc.enable()")
    call(python(b"PyEval_SaveThread"))
    return True


def be_pythons_main_thread(unused: int) -> None:
    threads.use_default_float_mode()
    has_started = start_private_python()
    threads.post(boot.started)
    if has_started:  # It never ends, so that no thread of the host's inherits its identity.
        never = threads.Semaphore()
        threads.reset(never)
        threads.wait(never)


def embed() -> None:
    if embedding.find_private_python():  # Another copy of this library was quicker.
        return
    embedding.never_unload(boot)
    threads.reset(boot.started)
    if embedding.start_deaf_thread(word(be_pythons_main_thread), INTERPRETER_STACK):
        threads.wait(boot.started)
    else:
        note(b"Python failed to start", b"the process can have no more threads")


def note_exception() -> None:
    error = Array[int](Strings())
    call(python(b"PyErr_Fetch"), error, address_of(error[1]), address_of(error[2]))
    text = call(python(b"PyObject_Str"), error[1])
    whose = b"its Python can't import it"
    if boot.python == embedding.HOST:
        whose = b"this program's Python can't import it"
    note(whose, call(python(b"PyUnicode_AsUTF8"), text) if text else NULL)
    call(python(b"Py_DecRef"), text)
    for index in range(3):
        call(python(b"Py_DecRef"), error[index])
    call(python(b"PyErr_Clear"))


def import_start() -> int:
    return call(python(b"PyImport_ImportModule"), b"clpy_runtime.icd.start")


def call_start(loader: int) -> int:
    """The dispatch table, or NULL, or FAILED. The caller holds the GIL."""
    module = import_start()
    if not module:
        note_exception()
        return FAILED
    is_private = boot.python != embedding.HOST
    call_method = python(b"PyObject_CallMethod")
    own = loading.base_of(boot)
    boot.has_version_2 = as_i32(call(python(b"PyObject_HasAttrString"), module, b"start_2"))
    name = b"start_2" if boot.has_version_2 else b"start"
    result = call(call_method, module, name, b"LLL", is_private, loader, own)
    table = call(python(b"PyLong_AsLongLong"), result) if result else FAILED
    if not result:
        note_exception()
    call(python(b"Py_DecRef"), result)
    call(python(b"Py_DecRef"), module)
    return table


def connect_to_private_python(loader: int) -> int:
    embedding.run_once(address_of(boot.once), embed)
    library = embedding.find_private_python()
    if not library or not is_running(library):
        return FAILED
    boot.python = library
    gil = call(python(b"PyGILState_Ensure"))
    table = call_start(loader)
    call(python(b"PyGILState_Release"), gil)
    return table


def connect_to_hosts_python(loader: int) -> int:
    boot.python = embedding.HOST
    if not interpreters.is_recent():
        note(b"this program's Python is older than 3.11", call(python(b"Py_GetVersion")))
        return FAILED
    visit = interpreters.Visit()
    interpreters.enter_main(visit)
    table = call_start(loader)
    interpreters.leave_main(visit)
    return table


def host_has_imported(name: bytes) -> bool:
    if not interpreters.is_recent():
        return False
    visit = interpreters.Visit()
    interpreters.enter_main(visit)
    modules = call(interpreters.function(b"PyImport_GetModuleDict"))
    package = call(interpreters.function(b"PyDict_GetItemString"), modules, name)
    interpreters.leave_main(visit)
    return package != 0


def connect(loader: int) -> int:
    if not is_running(embedding.HOST):
        return connect_to_private_python(loader)
    # A host that has imported us expects its settings, such as the pytest plug-in's, to apply.
    lends_python = embedding.is_python_command() or host_has_imported(b"clpy_runtime")
    # dpctl holds its GIL while it waits for SYCL's threads, which call us and would need that GIL.
    if lends_python and not host_has_imported(b"dpctl"):
        table = connect_to_hosts_python(loader)  # It fails in an environment that lacks us.
        return connect_to_private_python(loader) if table == FAILED else table
    table = connect_to_private_python(loader)
    return connect_to_hosts_python(loader) if table == FAILED else table


def find_dispatch_table(loader: int) -> Array[int]:
    """NULL if this loader is to get no platform from this library."""
    table = NULL if boot.has_failed else connect(loader)
    if table == FAILED:
        boot.has_failed = True
        layout = b"clpy: no OpenCL platform, because %s. Run `clpy info` for advice.\n"
        embedding.print_error(layout, boot.reasons)
    return Array[int](NULL if boot.has_failed else table)


def get_platform_ids(room: int, platforms: int, count: c.Int) -> int:
    table = find_dispatch_table(loading.base_of(return_address()))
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


def get_function_address(platform: int, name: int) -> int:
    if not boot.dispatch_table or not boot.has_version_2:
        return 0
    return call(boot.dispatch_table[GET_FUNCTION_ADDRESS], platform, name)


def set_dispatch_data(platform: int, data: int) -> int:
    if not boot.dispatch_table or not boot.has_version_2:
        return CL_INVALID_PLATFORM
    return call(boot.dispatch_table[SET_DISPATCH_DATA], platform, data)


def get_extension_function_address(name: int) -> int:
    if name and not c.strcmp(name, b"clIcdGetPlatformIDsKHR"):
        return word(get_platform_ids)
    if name and not c.strcmp(name, b"clGetPlatformInfo"):
        return word(get_platform_info)
    if name and not c.strcmp(name, b"clIcdGetFunctionAddressForPlatformKHR"):
        return word(get_function_address)
    if name and not c.strcmp(name, b"clIcdSetPlatformDispatchDataKHR"):
        return word(set_dispatch_data)
    return 0


EXPORTS = {
    "clIcdGetPlatformIDsKHR": get_platform_ids,
    "clIcdGetFunctionAddressForPlatformKHR": get_function_address,
    "clIcdSetPlatformDispatchDataKHR": set_dispatch_data,
    "clGetPlatformInfo": get_platform_info,
    "clGetExtensionFunctionAddress": get_extension_function_address,
}
