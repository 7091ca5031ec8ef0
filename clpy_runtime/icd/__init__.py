"""Private. The C face of the runtime: an installable client driver, or ICD.

A C program calls the system's ICD loader. The loader opens our small boot library (`source/boot`),
which finds or starts a Python interpreter and calls `start`. From then on the loader goes through
the dispatch table that each handle points to. Its entries (`source/bridge`) take the GIL and pass
their arguments, as integers, to a marshaller (`marshal`), which calls the function in `api`.

No rule of the spec lives here, except those that exist only in C.
"""

DEPENDENCIES = ("llvmlite", "numpy", "pycparser")
