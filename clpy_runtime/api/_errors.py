"""How a rule of the spec is written: a condition, an error code, and a reason."""

from clpy_runtime.core.errors import CLError

__all__ = ["CLError", "require"]


def require(condition: object, code: int, reason: str) -> None:
    """Busy paths spell this out with `raise`, so as not to format a reason that isn't needed."""
    if not condition:
        raise CLError(code, reason)
