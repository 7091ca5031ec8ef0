"""From the API's numbers back to their names, for messages."""

import functools

from clpy_runtime.core import constants

_FIRST_ENUMERANT = constants.CL_PLATFORM_PROFILE  # smaller numbers mean many things each


def name_of(value: object) -> str:
    """The name of an error code or an enumerant, such as CL_RGBA. Anything else shows as itself."""
    if not isinstance(value, int):
        return repr(value)
    return _names().get(value, str(value) if value < _FIRST_ENUMERANT else hex(value))


@functools.cache
def _names() -> dict[int, str]:
    return {
        value: name
        for name, value in reversed(vars(constants).items())
        if name.startswith("CL_") and (value < 0 or value >= _FIRST_ENUMERANT)
    }
