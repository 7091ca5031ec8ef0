"""Register the platform with an OpenCL loader.

With no option, that is the loader of this environment's PyOpenCL, and conda's in a conda
environment.
"""

import argparse
import os
import sys
from pathlib import Path

from clpy_runtime._toolchain import generated
from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd import registration

_OTHER_PROGRAMS = f"""\
To reach other programs, use one of:
  clpy run -- COMMAND        one program, with nothing registered
  clpy install --dir DIR     programs that are run with {vendors.VARIABLE} set to it
  clpy install --system      every program (needs an administrator)"""


def configure(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--system",
        action="store_const",
        const=registration.SYSTEM_FOLDER,
        dest="dir",
        help=f"the system's loader, from {registration.SYSTEM_FOLDER}",
    )
    place.add_argument("--dir", type=Path, help=f"a vendors folder, for {vendors.VARIABLE}")


def as_root(subcommand: str) -> str:
    words = [sys.executable, "-m", "clpy_runtime._cli", subcommand, "--system"]
    return vendors.command_line(words, as_administrator=True)


def warn_if_unseen() -> None:
    """Only the system's registration reaches a loader that ignores its variable."""
    reason = vendors.why_variable_is_ignored()
    if reason and not registration.registered_library(registration.SYSTEM_FOLDER):
        print(f"clpy: {reason}. Use an ordinary prompt, or: {as_root('install')}", file=sys.stderr)


def chosen_folders(arguments: argparse.Namespace) -> list[Path]:
    return [arguments.dir] if arguments.dir else registration.environment_folders()


def main(arguments: argparse.Namespace) -> int:
    for name in generated.SOURCES:  # The programs that use them may not be allowed to write them.
        generated.library_path(name)
    folders = chosen_folders(arguments)
    for folder in folders:
        try:
            registration.register(folder)
        except PermissionError as error:
            advice = f" Try: {as_root('install')}" if folder == registration.SYSTEM_FOLDER else ""
            print(f"clpy: can't write to {folder}: {error.strerror}.{advice}", file=sys.stderr)
            return 1
    warn_if_unseen()
    if not arguments.dir:
        places = " and ".join(map(str, folders))
        print(f"Registered for this environment's PyOpenCL, in {places}.\n{_OTHER_PROGRAMS}")
        return 0
    print(f"Registered in {folder}.")
    if folder != registration.SYSTEM_FOLDER:
        value = os.path.normpath(vendors.selection(str(folder.absolute())))
        print(f"Select it with: {vendors.assignment(vendors.VARIABLE, value)}")
    if not vendors.libpython():
        print("clpy: only Python programs can load it; `clpy info` says why", file=sys.stderr)
    return 0
