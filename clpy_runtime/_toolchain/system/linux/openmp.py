"""Find the cores that the process had before OpenMP pinned its main thread to one of them."""

import contextlib
import ctypes
import os
import re


def cores() -> set[int]:
    """GNU's runtime pins the main thread as it loads. LLVM's waits until it has started others."""
    found: set[int] = set()
    with contextlib.suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                found |= os.sched_getaffinity(int(thread))
        with open("/proc/thread-self/maps", "rb") as maps:
            paths = set(re.findall(rb" (/.*/libgomp[^/\n]*)$", maps.read(), re.MULTILINE))
        for path in paths:
            found |= _places(ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD))
    return found


def _places(runtime: ctypes.CDLL) -> set[int]:
    found: set[int] = set()
    for place in range(runtime.omp_get_num_places()):
        numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
        runtime.omp_get_place_proc_ids(place, numbers)
        found.update(numbers)
    return found
