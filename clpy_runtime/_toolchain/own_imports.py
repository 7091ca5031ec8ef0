"""Import our own modules in less time, in an interpreter that is ours alone.

Start-up is mostly the import of a hundred small modules or more, and Python spends about as long on
finding each as on running it. We know where ours are. A module whose bytecode isn't plainly up to
date is left to Python's own machinery.
"""

import _imp
import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_HEADER_SIZE = 16


class _Loader(SourceFileLoader):
    bytecode = b""

    def exec_module(self, module: "ModuleType") -> None:
        code, self.bytecode = marshal.loads(self.bytecode), b""
        # The package may have been moved since it was compiled.
        _imp._fix_co_filename(code, self.path)  # type: ignore[attr-defined]
        exec(code, vars(module))


class _Finder:
    @staticmethod
    def find_spec(name: str, folders: "list[str] | None", _: object = None) -> "ModuleSpec | None":
        if not (folders and name.startswith("clpy_runtime.")):
            return None
        stem = name.rpartition(".")[2]
        if spec := _find(name, folders[0], stem):
            return spec
        if spec := _find(name, package := f"{folders[0]}{os.sep}{stem}", "__init__"):
            spec.submodule_search_locations = [package]
        return spec


def _find(name: str, folder: str, stem: str) -> "ModuleSpec | None":
    source = f"{folder}{os.sep}{stem}.py"
    cached = f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
    try:
        status = os.stat(source)
        with open(cached, "rb", buffering=0) as file:
            data = file.readall()
    except OSError:
        return None
    stamp = (int(status.st_mtime) & 0xFFFFFFFF) << 32 | status.st_size << 64
    if data[:_HEADER_SIZE] != MAGIC_NUMBER + stamp.to_bytes(12, "little"):
        return None
    loader = _Loader(name, source)
    loader.bytecode = data[_HEADER_SIZE:]
    spec = ModuleSpec(name, loader, origin=source)
    spec.has_location, spec.cached = True, cached
    return spec


def is_own_interpreter() -> bool:
    return any(finder is _Finder for finder in sys.meta_path)  # type: ignore[comparison-overlap]


def import_typing_lightly() -> None:
    """Before Python 3.13 it imports `re` and `enum`, for two aliases that we never use."""
    if "re" not in sys.modules:
        stand_in = sys.modules["re"] = type(sys)("re")
        vars(stand_in).update(Pattern=type("Pattern", (), {}), Match=type("Match", (), {}))
        try:
            import typing  # noqa: F401
        finally:
            del sys.modules["re"]


def install() -> None:
    sys.meta_path.insert(0, _Finder)  # type: ignore[arg-type]
