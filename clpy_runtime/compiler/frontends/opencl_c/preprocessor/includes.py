"""Find the files that `#include` names, and remember every path that was tried."""

import os

from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.contract.files import read_file


class Includes:
    def __init__(self, unit: Unit, folders: tuple[str, ...], *, read_disk: bool) -> None:
        self._headers = {os.path.normpath(name): data for name, data in unit.headers.items()}
        self._known = unit.files
        self._folders = folders
        self._read_disk = read_disk
        self.tried: dict[str, bytes | None] = {}

    def find(self, name: str, beside: str | None) -> tuple[str, bytes] | None:
        """The path and contents. `beside` is the including file, for a name in quotes."""
        near = [os.path.dirname(beside)] if beside else []
        for folder in (*near, ""):
            path = os.path.normpath(os.path.join(folder, name))
            if path in self._headers:
                return path, self._headers[path]
        for folder in (*near, *self._folders, ""):
            path = os.path.normpath(os.path.join(folder, name))
            if path not in self.tried:
                self.tried[path] = read_file(path) if self._read_disk else self._known.get(path)
            if (data := self.tried[path]) is not None:
                return path, data
        return None
