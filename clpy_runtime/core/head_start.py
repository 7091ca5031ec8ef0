"""Start a helper process, and do so ahead of the first build if the host is likely to need one.

A helper takes longer to start than the rest of the runtime. A program that has not run before will
probably miss the cache, so its helper starts first, and gets ready on another core.
"""

import contextlib
import os
import sys

import clpy_runtime
from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.generated import PACKAGE
from clpy_runtime._toolchain.system import process
from clpy_runtime.core import cache, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clpy_runtime._toolchain.system.helpers import Channel

# It imports the very package that the host has, and finds the dependencies as the host would.
_SCRIPT = """import gc, sys  # This is clpy-runtime's compiler.
gc.disable()
sys.path.insert(0, sys.argv[2])
from clpy_runtime._toolchain import own_imports
own_imports.install()
sys.path[:] = sys.path[1:] + sys.argv[3:-1]
from clpy_runtime.compiler.helper import main
main(role=sys.argv[1])"""
_HAS_RUN, _IS_OWED_CODE = b"This program has run.", b"Its last run left hot code unbuilt."

_early: dict[int, "Channel"] = {}  # The key is the user for whom it was started.
_key = ""


def start_helper(role: str) -> "Channel":
    """`compiler/helper.py` has the roles. Raises OSError."""
    from clpy_runtime._toolchain.system import helpers

    folders = [os.path.abspath(each) for each in sys.path if each and isinstance(each, str)]
    return helpers.start_helper(
        services.extension, _SCRIPT, role, os.path.dirname(PACKAGE), *folders
    )


def start_if_new() -> None:
    global _key
    if not (process.OWN_PROGRAM and settings.cache_enabled() and settings.most_compilers(1)):
        return
    stamps = [_stamp(path) for path in (process.OWN_PROGRAM, *sys.argv[:1])]
    _key = cache.digest(repr((clpy_runtime.__version__, stamps)).encode()).hex()
    history = cache.load(_key)
    if history != _HAS_RUN and cache.store(_key, _HAS_RUN):
        with contextlib.suppress(OSError):
            _early[process.user()] = start_helper("optimiser" if history else "early")


def repeat_next_time() -> None:
    """The program's next run will need a helper too."""
    if _key:
        cache.store(_key, _IS_OWED_CODE)


def take() -> "Channel | None":
    """The early helper, unless the host has changed its user since, as daemons do."""
    channel = _early.pop(process.user(), None) if _early else None
    _close()
    return channel


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, TypeError, ValueError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None


def _close() -> None:
    while _early:
        _early.popitem()[1].close()


process.on_fork(in_child=_close)
