"""All that depends on the operating system. Nothing outside this package asks which one it is.

Each system has a folder, with the same modules and the same names in them:

    files       the user's cache folder, and who may write to it
    libraries   loading shared libraries that exist only in memory
    machine     the processor, and the cores and memory that this process may use
    process     fork, and what crashes are called

A warm start needs few of the other modules, so they are imported by name:

    helpers     processes that compile for the host
    linker      making libraries of object code
    native      the interface for native Python
    programs    waiting for another program as a shell would
    services    the system's half of `_toolchain.services`
    topology    which cores share a cache, or a node of memory
    vendors     where OpenCL's loaders look
    watching    seeing what the host does to its own memory
"""

import sys

if sys.platform == "win32":
    from clpy_runtime._toolchain.system.windows import files, libraries, machine, process

    NAME = "windows"
else:
    from clpy_runtime._toolchain.system.linux import files, libraries, machine, process

    NAME = "linux"

__all__ = ["NAME", "files", "is_supported", "libraries", "machine", "process"]


def is_supported() -> bool:
    is_known = sys.platform in ("linux", "win32") and sys.maxsize > 1 << 32
    return is_known and machine.architecture() in machine.ARCHITECTURES
