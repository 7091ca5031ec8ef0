"""Where this system's OpenCL loaders look for platforms, and what a registration needs."""

from clpy_runtime._toolchain.system.linux.vendors import (
    CONDA_FOLDER,
    INSTALL_LIBPYTHON,
    INSTALL_LOADER,
    LIBRARY,
    LOADER,
    LOADERS_FOLDER,
    PRIVATE_LOADERS,
    SYSTEM_FOLDER,
    assignment,
    command_line,
    libpython,
    libpython_name,
)

__all__ = [
    "CONDA_FOLDER",
    "INSTALL_LIBPYTHON",
    "INSTALL_LOADER",
    "LIBRARY",
    "LOADER",
    "LOADERS_FOLDER",
    "PRIVATE_LOADERS",
    "SYSTEM_FOLDER",
    "assignment",
    "command_line",
    "libpython",
    "libpython_name",
]
