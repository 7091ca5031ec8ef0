"""Register the platform with an OpenCL loader.

With no option, that is the loader of this environment's PyOpenCL.
"""

import argparse
import shlex
import sys
from pathlib import Path

from clpy_runtime._toolchain.generated import library_path
from clpy_runtime.icd import registration, settings

_OTHER_PROGRAMS = """\
To reach other programs, use one of:
  clpy run -- COMMAND        one program, with nothing registered
  clpy install --dir DIR     programs that are run with OCL_ICD_VENDORS=DIR
  clpy install --system      every program (needs root)"""


def configure(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--system",
        action="store_const",
        const=registration.SYSTEM_FOLDER,
        dest="dir",
        help=f"the system's loader, which reads {registration.SYSTEM_FOLDER}",
    )
    place.add_argument("--dir", type=Path, help="a vendors folder, for OCL_ICD_VENDORS")


def as_root(subcommand: str) -> str:
    return f"sudo {shlex.quote(sys.executable)} -m clpy_runtime._cli {subcommand} --system"


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.dir or registration.pyopencl_folder()
    for name in ("engine", "bridge", "services"):  # their users may not be allowed to write them
        library_path(name)
    try:
        registration.register(folder)
    except PermissionError as error:
        advice = f" Try: {as_root('install')}" if folder == registration.SYSTEM_FOLDER else ""
        print(f"clpy: can't write to {folder}: {error.strerror}.{advice}", file=sys.stderr)
        return 1
    if not arguments.dir:
        print(f"Registered for this environment's PyOpenCL, in {folder}.\n{_OTHER_PROGRAMS}")
        return 0
    print(f"Registered in {folder}.")
    if folder != registration.SYSTEM_FOLDER:
        print(f"Select it with: export OCL_ICD_VENDORS={shlex.quote(str(folder.absolute()))}")
    if not settings.libpython():
        print("clpy: only Python programs can load it; `clpy info` says why", file=sys.stderr)
    return 0
