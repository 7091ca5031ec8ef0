"""Make up for the time that a helper process takes to start. Only a helper may use this module.

Loading LLVM, and its first run, are mostly native work. So they go on a second core, while the
first imports the rest of the compiler. And our libraries are spared work that we have no use for.
"""

import _thread
import contextlib
import importlib
import os
import re
import sys
from types import ModuleType
from typing import Any

from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.system.helpers import preload

_SWITCH_SECONDS = 0.0002  # The thread needs the GIL after each of its many calls into LLVM.
_SAMPLE = """
define void @sample(ptr %p) {
  %x = load <16 x float>, ptr %p
  %y = fadd <16 x float> %x, %x
  store <16 x float> %y, ptr %p
  ret void
}"""


class _Folder(str):
    def __truediv__(self, name: str) -> str:
        return os.path.join(self, name)


class _LazyPattern:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._arguments, self._options = arguments, options

    def __getattr__(self, name: str) -> Any:
        return getattr(re.compile(*self._arguments, **self._options), name)


def start() -> None:
    _spare_llvmlite_an_import()
    _import_pycparser_lightly()
    sys.setswitchinterval(_SWITCH_SECONDS)
    _thread.start_new_thread(_warm_llvm, ())


def _spare_llvmlite_an_import() -> None:
    """llvmlite finds its library by `importlib.resources`, which takes longer to load than that."""
    resources = sys.modules["importlib.resources"] = ModuleType("importlib.resources")
    vars(resources).update(
        files=lambda package: _Folder(*sys.modules[package].__path__),
        as_file=contextlib.nullcontext,
    )


def _import_pycparser_lightly() -> None:
    """We use neither its lexer, whose patterns are slow to compile, nor its way of running cpp."""
    subprocess = sys.modules["subprocess"] = ModuleType("subprocess")
    vars(subprocess).update(check_output=None)
    compile_now = re.compile
    importlib.import_module("dataclasses")  # What it imports must get real patterns.
    vars(re).update(compile=_LazyPattern)
    try:
        importlib.import_module("pycparser")
    finally:
        vars(re).update(compile=compile_now)
        del sys.modules["subprocess"]


def _warm_llvm() -> None:
    """If this fails, the compiler's own import fails too, and reports it."""
    from llvmlite.utils import get_library_name

    preload(os.path.join(*sys.modules["llvmlite"].__path__, "binding", get_library_name()))
    from clpy_runtime._toolchain import llvm

    llvm.compile_ir(_SAMPLE, host_cpu())
