"""Make up for the time that a helper process takes to start. Only a helper may use this module.

Loading LLVM, and its first run, are mostly native work. So they go on a second core, while the
first imports the rest of the compiler.
"""

import _thread
import contextlib
import os
import sys
from types import ModuleType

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


def start() -> None:
    _shorten_imports()
    sys.setswitchinterval(_SWITCH_SECONDS)
    _thread.start_new_thread(_warm_llvm, ())


def _shorten_imports() -> None:
    """llvmlite finds its library by `importlib.resources`, which takes longer to load than that."""
    resources = sys.modules["importlib.resources"] = ModuleType("importlib.resources")
    vars(resources).update(
        files=lambda package: _Folder(*sys.modules[package].__path__),
        as_file=contextlib.nullcontext,
    )


def _warm_llvm() -> None:
    """If this fails, the compiler's own import fails too, and reports it."""
    from llvmlite.utils import get_library_name

    preload(os.path.join(*sys.modules["llvmlite"].__path__, "binding", get_library_name()))
    from clpy_runtime._toolchain import llvm

    llvm.compile_ir(_SAMPLE, llvm.host_cpu())
