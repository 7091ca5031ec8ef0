"""Where this system's OpenCL loaders look for platforms, and what a registration needs."""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows.vendors import *
else:
    from clpy_runtime._toolchain.system.linux.vendors import *

__all__ = [
    "CONDA_FOLDER",
    "INSTALL_LIBPYTHON",
    "INSTALL_LOADER",
    "LIBRARY",
    "LOADER",
    "LOADERS_FOLDER",
    "PRIVATE_LOADERS",
    "SYSTEM_FOLDER",
    "VARIABLE",
    "assignment",
    "command_line",
    "libpython",
    "libpython_name",
    "selected_folders",
    "selection",
    "site_files",
    "tell_system",
    "why_variable_is_ignored",
]
