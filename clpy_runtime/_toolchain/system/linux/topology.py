"""Which cores share a cache, or a node of memory."""

import contextlib
import functools
from pathlib import Path

_CORES = Path("/sys/devices/system/cpu")


@functools.cache
def neighbourhoods(core: int) -> dict[int, object]:
    """For each level of cache, and for the node as level 0, what is equal for all who share it."""
    folder = _CORES / f"cpu{core}"
    found: dict[int, object] = {0: tuple(node.name for node in folder.glob("node*"))}
    for cache in folder.glob("cache/index*"):
        with contextlib.suppress(OSError, ValueError):
            if (cache / "type").read_bytes().strip() != b"Instruction":
                level = int((cache / "level").read_bytes())
                found[level] = (cache / "shared_cpu_list").read_bytes()
    return found
