"""Write, on its first call, the Python function that stands behind a slot of the dispatch table.

For `clFinish object` it is, in effect:

    def clFinish(a0):
        try:
            result = entry.call(find(a0, a0))
            return 0
        except Exception as error:
            return fail(error, a0)
"""

import functools
from collections.abc import Callable

from clpy_runtime.api import Address, CLError
from clpy_runtime.api._registry import ENTRY_POINTS, entry_named
from clpy_runtime.core.constants import (
    CL_INVALID_OPERATION,
    CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES,
)
from clpy_runtime.core.objects import CLObject
from clpy_runtime.icd import callbacks, dispatch, read, write
from clpy_runtime.icd.handles import MEMORY, find, handle_of
from clpy_runtime.icd.kinds import kind_of
from clpy_runtime.icd.signatures import ALIASES, SIGNATURES, Signature

_BINARY_STATUS = 5  # its place among the parameters of clCreateProgramWithBinary
# Writing these takes as long as many a launch, so it is done when the first kernel is created.
_AROUND_A_LAUNCH = ("clEnqueueNDRangeKernel", "clFinish", "clWaitForEvents")


@functools.cache
def marshaller(slot: int) -> Callable[..., int]:
    signature = SIGNATURES[slot]
    if signature.name.startswith("clCreateKernel"):
        for other, each in enumerate(SIGNATURES):
            if each.name in _AROUND_A_LAUNCH:
                marshaller(other)
    if signature.name in dispatch.FUNCTIONS:
        return dispatch.FUNCTIONS[signature.name]
    scope = {
        "entry": entry_named(ALIASES.get(signature.name, signature.name)),
        "fail": functools.partial(_fail, signature),
        "Address": Address,
        "MEMORY": MEMORY,
        "READ_SIZES": read.READ_SIZES,
        "callbacks": callbacks,
        "dispatch": dispatch,
        "find": find,
        "handle_of": handle_of,
        "read": read,
        "write": write,
    }
    if scope["entry"] is None:
        missing = CLError(CL_INVALID_OPERATION, "it belongs to an extension that is not supported")
        return functools.partial(_fail, signature, missing)
    source = source_of(signature)
    if "command_buffers." in source:  # Few programs have any, and so it is imported late.
        from clpy_runtime.icd import command_buffers

        scope["command_buffers"] = command_buffers
    exec(source, scope)
    return scope[signature.name]  # type: ignore[return-value]


def source_of(signature: Signature) -> str:
    words: list[str] = []
    before, arguments, after, returns = [], [], [], "0"
    for parameter in signature.parameters:
        kind, name = kind_of(parameter), parameter.partition(":")[2]
        own = [f"a{len(words) + index}" for index in range(len(kind.layout))]
        words += own
        before.append(kind.before.format(*own, name=name))
        arguments.append(kind.arguments.format(*own, name=name))
        after.append(kind.after.format(*own, name=name))
        returns = kind.returns.format(*own) or returns
    call = f"result = entry.call({', '.join(filter(None, arguments))})"
    body = [*before, call, *after, f"return {returns}"]
    return "\n".join(
        [
            f"def {signature.name}({', '.join(words)}):",
            "    try:",
            *(f"        {line}" for line in body if line),
            "    except Exception as error:",
            f"        return fail(error, {', '.join(words)})",
        ]
    )


def _fail(signature: Signature, cause: Exception, *words: int) -> int:
    """Report the error, and return what the C function does when it fails."""
    error = _as_cl_error(cause)
    if entry := ENTRY_POINTS.get(signature.name):
        entry.report(error, *map(find, words[:2]))
    if isinstance(error.result, list):
        write.ints(words[_BINARY_STATUS], error.result)
    kinds = [kind_of(parameter) for parameter in signature.parameters]
    if not any(kind.returns for kind in kinds):
        return error.code
    if kinds[-1].layout.endswith("e"):
        write.ints(words[-1], (error.code,))
    return handle_of(error.result) if isinstance(error.result, CLObject) else 0


def _as_cl_error(cause: Exception) -> CLError:
    if isinstance(cause, CLError):
        return cause
    if isinstance(cause, MemoryError):
        return CLError(CL_OUT_OF_HOST_MEMORY, "the runtime ran out of memory")
    import traceback

    traceback.print_exception(cause)
    return CLError(CL_OUT_OF_RESOURCES, f"the call was cut short by {cause!r}")
