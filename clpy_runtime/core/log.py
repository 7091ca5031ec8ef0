"""What the runtime prints to standard error. A message is printed once, however often it comes."""

import atexit
import sys
from collections.abc import Hashable

from clpy_runtime._toolchain.system import process
from clpy_runtime.core import settings

_MOST_REMEMBERED = 4096  # a program may fail in endlessly many ways

_repeats: dict[Hashable, tuple[str, int]] = {}


def print_once(message: str, identity: Hashable = None) -> None:
    """Messages with one `identity` repeat each other. Without one, their text has to be equal."""
    key = identity or message
    if earlier := _repeats.get(key):
        _repeats[key] = earlier[0], earlier[1] + 1
        return
    if len(_repeats) >= _MOST_REMEMBERED:
        _print_totals()
    _repeats[key] = message, 1
    _print(message)


def forget() -> None:
    """Let every message be printed again."""
    _repeats.clear()


def _print_totals() -> None:
    totals = _repeats.copy()
    _repeats.clear()
    if settings.logs_errors():
        for message, times in totals.values():
            if times > 1:
                _print(f"{times} times in all: {message}")


def _print(message: str) -> None:
    if sys.stderr:
        print(f"clpy: {message}", file=sys.stderr, flush=True)


atexit.register(_print_totals)
process.on_fork(in_child=forget)
