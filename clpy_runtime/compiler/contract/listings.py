"""The files in which gdb finds the source. The compiler names them; the runtime writes them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import Unit


class Listing(NamedTuple):
    name: str  # A file that was included by its absolute path keeps that, and needs no copy.
    text: bytes


def listings(units: Sequence[Unit]) -> list[dict[str, Listing]]:
    """For each unit, by the names that its locations have. Different texts get different names."""
    texts: dict[str, bytes] = {}

    def listed(wanted: str, text: bytes) -> Listing:
        name, (stem, suffix), number = wanted, os.path.splitext(wanted), 1
        while texts.setdefault(name, text) != text:
            number += 1
            name = f"{stem}{number}{suffix}"
        return Listing(name, text)

    found: list[dict[str, Listing]] = [{} for _ in units]
    for unit, files in zip(units, found, strict=True):
        if unit.language == "opencl-c":
            files["<source>"] = listed("source.cl", unit.source)
            for path, text in unit.files.items():
                if text is not None:
                    files[path] = listed(
                        path if os.path.isabs(path) else os.path.basename(path), text
                    )
            for path, text in unit.headers.items():
                files[os.path.normpath(path)] = listed(os.path.basename(path), text)
    return found
