"""What every front end makes of a translation unit."""

from typing import NamedTuple

from clpy_runtime.compiler.ir.nodes import Module


class Translation(NamedTuple):
    module: Module
    log: str
    files: dict[str, bytes | None]  # each path that #include tried; None if nothing was there
