"""What the runtime learns from a build, in a form that the cache can store."""

from typing import Any, NamedTuple

from clpy_runtime.compiler.contract.abi import KernelInfo, VariableBlock

MARSHAL_VERSION = 4  # Every Python that may share the cache reads it.


class Facts(NamedTuple):
    log: str
    kernels: tuple[KernelInfo, ...] = ()
    variables: VariableBlock = VariableBlock()
    uniform_groups: bool = True  # the work-group size has to divide the range


def plain(value: Any) -> Any:
    """With ordinary tuples for named ones, so that `marshal` takes it."""
    if isinstance(value, tuple | list):
        return tuple(map(plain, value))
    return value
