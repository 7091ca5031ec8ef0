"""What the boot library calls when a loader asks for our platforms."""

import atexit
import sys
from importlib.machinery import PathFinder

from clpy_runtime._toolchain import AFTER_USING_LLVM, services
from clpy_runtime.compiler import deep_thread
from clpy_runtime.core import head_start
from clpy_runtime.icd import DEPENDENCIES

head_start.start_if_new()  # The helper gets ready while the rest is imported.

from clpy_runtime.icd import dispatch  # noqa: E402
from clpy_runtime.icd.loader import bridge  # noqa: E402
from clpy_runtime.icd.marshal import marshaller  # noqa: E402

_library_by_loader: dict[int, int] = {}


def start(is_embedded: int, loader: int, library: int) -> int:
    """Libraries that earlier releases installed call this, and know only cl_khr_icd 1."""
    if table := start_2(is_embedded, loader, library):
        dispatch.offer_version_2(False)
    return table


def start_2(is_embedded: int, loader: int, library: int) -> int:
    """Return the library's functions, or 0 if this loader has them through another copy of it.

    The arguments are the addresses at which those two are loaded.
    """
    if not _library_by_loader:
        for name in DEPENDENCIES:  # they are imported late, and it is kinder to fail now
            if name not in sys.modules and not PathFinder.find_spec(name):
                raise ModuleNotFoundError(f"No module named {name!r}")
        bridge.connect(marshaller)
        dispatch.offer_version_2(True)
        if is_embedded:
            bridge.adopt_process(_on_exit)
            services.before_exit(deep_thread.stop_for_exit)
            AFTER_USING_LLVM.append(lambda: bridge.adopt_process(_on_exit))
    is_first_copy = _library_by_loader.setdefault(loader, library) == library
    return dispatch.BOOT_TABLE if is_first_copy else 0


def _on_exit() -> None:
    """An embedded interpreter is never finalised, so the host's exit hooks can still call us."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        if stream:
            stream.flush()
