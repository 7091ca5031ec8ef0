"""Private. The C face of the runtime: an installable client driver, or ICD.

A C program calls the system's ICD loader. The loader opens our small boot library (`native/boot`),
which finds or starts a Python interpreter and calls `start`. From then on the loader goes through
the dispatch table that each handle points to. Its entries (`native/bridge`) take the GIL and pass
their arguments, as integers, to a marshaller (`marshal`), which calls the function in `api`.

No rule of the spec lives here, except those that exist only in C.
"""

# For each, the oldest version that works and the first that is not known to, as in pyproject.toml.
DEPENDENCIES = {
    "llvmlite": ("0.45", "0.51"),
    "numpy": ("1.26", None),
    "pycparser": ("3.0", "3.13"),
}
