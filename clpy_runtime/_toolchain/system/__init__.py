"""All that depends on the operating system. Nothing outside this package asks which one it is.

Each system has a folder, with the same modules and the same names in them:

    files       the user's cache folder, and who may write to it
    libraries   loading shared libraries that exist only in memory
    machine     the processor, and the cores and memory that this process may use
    process     fork and exit

`system.linker` makes libraries, and `system.native` is the interface for native Python. A warm
start needs neither, so they are imported by name. So are `system.services`, which loads native
code of ours, and `system.helpers`, which starts other processes. `system.vendors` and
`system.programs` serve the `clpy` command.
"""

from clpy_runtime._toolchain.system.linux import files, libraries, machine, process

NAME = "linux"

__all__ = ["NAME", "files", "libraries", "machine", "process"]
