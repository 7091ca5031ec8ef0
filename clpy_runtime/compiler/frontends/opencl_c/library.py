"""Compile the functions of the built-in library, each when a program first calls it."""

import functools

from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.frontends import opencl_c
from clpy_runtime.compiler.ir.nodes import Function
from clpy_runtime.compiler.language import library


@functools.cache
def library_function(name: str) -> Function | None:
    """The function that a call to `name` reaches. It is shared by all builds: don't change it."""
    if not name.startswith(library.PREFIX) or not library.defines(name):
        return None
    unit = Unit("opencl-c", library.source(name).encode(), "", {}, {})
    return opencl_c.translate(unit, library=True).module.functions[name]
