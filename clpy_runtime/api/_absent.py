"""Optional features that the device lacks. Their calls exist, and fail as the spec requires."""

from collections.abc import Callable
from typing import Any, NoReturn

from clpy_runtime.api._errors import CLError
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live
from clpy_runtime.core.constants import CL_INVALID_OPERATION
from clpy_runtime.core.program import Program


@entry_point(since="2.2", spec="5.8.2")
def clSetProgramReleaseCallback(
    program: Program, pfn_notify: Callable[[Program, Any], object], user_data: object = None
) -> NoReturn:
    """Be told when the destructors of a C++ program's global variables have run."""
    live(Program, program)
    raise CLError(CL_INVALID_OPERATION, "no device of program runs destructors for globals")
