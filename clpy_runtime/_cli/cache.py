"""Show or clear the cache of built programs and kernels."""

import argparse
import sys

from clpy_runtime.core import cache, settings
from clpy_runtime.core.objects import count_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")


def main(arguments: argparse.Namespace) -> int:
    try:
        if arguments.action == "clear":
            cache.clear()
        print(f"{cache.directory()}: {usage()}")
    except OSError as error:
        print(f"clpy: the cache at {cache.directory()} can't be used: {error}", file=sys.stderr)
        return 1
    return 0


def usage() -> str:
    """Raises OSError if the cache can't be used."""
    entries = cache.entries()
    used, limit = sum(entry.size for entry in entries) / 2**20, settings.cache_limit() >> 20
    state = "" if settings.cache_enabled() else " (turned off by CLPY_CACHE)"
    return f"{count_of(len(entries), 'file')}, {used:.1f} of {limit} MB{state}"
