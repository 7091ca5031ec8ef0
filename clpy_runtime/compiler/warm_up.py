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

from clpy_runtime._toolchain.system.helpers import preload

_SWITCH_SECONDS = 0.0002  # The thread needs the GIL after each of its many calls into LLVM.
_SAMPLE = """
define void @sample(ptr %p) {
  %x = load <16 x float>, ptr %p
  %y = fadd <16 x float> %x, %x
  store <16 x float> %y, ptr %p
  ret void
}"""

_compile = re.compile
_warming = _thread.allocate_lock()


class _Folder(str):
    def __truediv__(self, name: str) -> str:
        return os.path.join(self, name)


class _LazyPattern:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._arguments, self._options = arguments, options

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(_compile(*self._arguments, **self._options), name)
        return found


def start() -> None:
    # llvmlite finds its library by this module, which takes longer to load than the library does.
    _postpone(
        "importlib.resources",
        files=lambda package: _Folder(*sys.modules[package].__path__),
        as_file=contextlib.nullcontext,
    )
    _postpone("subprocess", check_output=None)  # pycparser could run cpp with it.
    _postpone("inspect", signature=lambda _: "")  # A dataclass makes its docstring of that.
    for name in ("glob", "json", "platform"):
        _postpone(name)
    builder = sys.modules["llvmlite.ir"] = ModuleType("llvmlite.ir")  # We write IR as text.
    vars(builder).update(__getattr__=lambda _: None)
    vars(re).update(compile=_compile_lazily)
    sys.setswitchinterval(_SWITCH_SECONDS)
    _warming.acquire()
    _thread.start_new_thread(_warm_llvm, ())


def finish() -> None:
    with _warming:
        vars(re).update(compile=_compile)


def _postpone(name: str, **stand_ins: object) -> None:
    """Have the module imported only when something other than `stand_ins` is asked of it."""

    def find(attribute: str) -> object:
        if attribute == "__path__":
            raise AttributeError(attribute)
        if sys.modules.get(name) is module:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    module = ModuleType(name)
    vars(module).update(stand_ins, __getattr__=find)
    sys.modules.setdefault(name, module)


def _compile_lazily(*arguments: Any, **options: Any) -> object:
    """Patterns are slow to compile. We use none of pycparser's, and most builds few of our own."""
    is_known = sys._getframe(1).f_globals["__name__"].startswith(("clpy_runtime", "pycparser"))
    return (_LazyPattern if is_known else _compile)(*arguments, **options)


def _warm_llvm() -> None:
    """If this fails, the compiler's own import fails too, and reports it."""
    try:
        from llvmlite.utils import get_library_name

        preload(os.path.join(*sys.modules["llvmlite"].__path__, "binding", get_library_name()))
        from clpy_runtime._toolchain import host, llvm

        llvm.compile_ir(_SAMPLE, host.host_cpu())
    finally:
        _warming.release()
