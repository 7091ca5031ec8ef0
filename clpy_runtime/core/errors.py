"""How a call fails: with the spec's code, and a sentence that names the argument and the rule."""

from typing import Any

from clpy_runtime.core.names import name_of


class CLError(Exception):
    """An OpenCL call failed.

    `code` is the spec's error code, such as CL_INVALID_VALUE, and `reason` says why. `function`
    names the call. The two calls that return something in C even when they fail put it in `result`:
    clLinkProgram its program, and clCreateProgramWithBinary the status of each binary.
    """

    def __init__(self, code: int, reason: str, result: Any = None) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason
        self.result = result
        self.function = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.function, name_of(self.code), self.reason)))
