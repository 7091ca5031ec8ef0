"""Put a program where a debugger can read it. See docs/stepping.md."""

import contextlib
import os

from clpy_runtime._toolchain.system import libraries
from clpy_runtime.compiler.contract.listings import listings
from clpy_runtime.compiler.contract.options import parse_compile_options
from clpy_runtime.core import cache, log, settings
from clpy_runtime.core.source import Source


def debug_folder(source: Source) -> str:
    """The folder of its sources, which this writes. Empty if it is to have no debug information."""
    units = source.binary.units
    options = (parse_compile_options(each.options) for each in units if each.language == "opencl-c")
    if not any("-g" in each.flags or settings.is_under_debugger() for each in options):
        return ""
    if not libraries.CAN_BE_DEBUGGED:
        log.print_once("-g has no effect on this system: stepping through kernels needs Linux")
        return ""
    folder = os.path.join(cache.debug_directory(), source.digest.hex()[:12])
    with contextlib.suppress(OSError):  # A debugger then has lines without their text.
        for files in listings(units):
            for name, text in files.values():
                if not os.path.isabs(name):
                    libraries.store(folder, name, text)
    return folder
