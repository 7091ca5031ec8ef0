"""Private. The `clpy` command.

Each module here whose name has no underscore is a subcommand. The first line of its docstring is
its summary, `configure(parser)` adds its arguments, and `main(arguments)` returns its exit status.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from clpy_runtime import __version__
from clpy_runtime._toolchain.generated import require_supported_system


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("clpy", description="OpenCL for the host CPU.")
    parser.add_argument("--version", action="version", version=f"clpy {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    files = sorted(os.listdir(os.path.dirname(__file__)))
    names = [name[:-3] for name in files if name.endswith(".py") and not name.startswith("_")]
    for name in words[:1] if words and words[0] in names else names:  # some are slow to import
        module = importlib.import_module(f"{__name__}.{name}")
        text = module.__doc__ or ""
        subparser = subparsers.add_parser(name, help=text.partition("\n")[0], description=text)
        subparser.set_defaults(main=module.main)
        module.configure(subparser)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    try:
        require_supported_system()
        arguments = _parser(words).parse_args(words or ["--help"])
        status: int = arguments.main(arguments)
    except (ImportError, OSError) as error:
        print(f"clpy: {error}", file=sys.stderr)
        return 1
    return status
