"""The environment variables that the host side obeys. Each is read whenever it is needed."""

import functools
import os
import sys
from typing import TypeVar

from clpy_runtime.compiler.contract.schedule import Forced, parse_forced
from clpy_runtime.core.constants import *

T = TypeVar("T")

_DEVICE_TYPES = {
    "cpu": CL_DEVICE_TYPE_CPU,
    "gpu": CL_DEVICE_TYPE_GPU,
    "accelerator": CL_DEVICE_TYPE_ACCELERATOR,
}
_WIDTHS = {str(width): width for width in (0, 1, 2, 4, 8, 16, 32, 64)}
_TIERS = {name: name for name in ("auto", "quick", "best")}
_TOOLS = ("CLPY_VERIFY", "CLPY_CHECK")
_DEFAULT_CACHE_MEGABYTES = 512


def device_type() -> int:
    return _choice("CLPY_DEVICE_TYPE", _DEVICE_TYPES, CL_DEVICE_TYPE_CPU)


def simd_width() -> int:
    """0 leaves the choice to the compiler."""
    return _choice("CLPY_WIDTH", _WIDTHS, 0)


def lockstep() -> int:
    """How many neighbouring work-items take every step together, or 0."""
    return _choice("CLPY_LOCKSTEP", {"0": 0, "32": 32, "64": 64}, 0)


def forced_schedule() -> Forced:
    """A private variable, for tests and benchmarks."""
    text = os.environ.get("_CLPY_SCHEDULE", "")
    try:
        return parse_forced(text)
    except ValueError:
        _warn("_CLPY_SCHEDULE", text, "decisions such as 'lanes=16 strips=1'")
        return ()


def tier() -> str:
    """The tools look at the best code, since that is what runs in the end."""
    has_tool = any(os.environ.get(name, "0") not in ("", "0", "off") for name in _TOOLS)
    return _choice("CLPY_TIER", _TIERS, "best" if has_tool else "auto")


def is_under_debugger() -> bool:
    """`clpy debug` sets this private variable. Every program is then built as if with -g."""
    return bool(os.environ.get("_CLPY_DEBUG"))


def tunes() -> bool:
    return _choice("CLPY_TUNE", {"on": True, "off": False}, tier() == "auto")


def cache_enabled() -> bool:
    return bool(_choice("CLPY_CACHE", {"on": True, "off": False}, True))


def cache_limit() -> int:
    return _number("CLPY_CACHE_MB", "megabytes", _DEFAULT_CACHE_MEGABYTES) << 20


def most_compilers(default: int) -> int:
    """0 keeps the compiler in this process."""
    return _number("CLPY_COMPILERS", "processes", default)


def logs_errors() -> bool:
    return "errors" in os.environ.get("CLPY_LOG", "").lower().split(",")


def _number(name: str, unit: str, default: int) -> int:
    text = os.environ.get(name, "")
    if text and not text.isdecimal():
        _warn(name, text, f"a whole number of {unit}")
    return int(text) if text.isdecimal() else default


def _choice(name: str, choices: dict[str, T], default: T) -> T:
    text = os.environ.get(name, "").lower()
    if text and text not in choices:
        _warn(name, text, f"one of {', '.join(choices)}")
    return choices.get(text, default)


@functools.cache  # once is enough
def _warn(name: str, text: str, expected: str) -> None:
    print(f"clpy: ignoring {name}={text}: expected {expected}", file=sys.stderr)
