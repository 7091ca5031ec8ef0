"""Show how a kernel is compiled, or what an error code means.

Given a file of OpenCL C or SPIR-V, it prints each stage of the compiler, and then the source with
notes on how it was vectorised. Given an error's name or number, it lists the calls that return it.
"""

import argparse
import math
import re
import shlex
import sys
from pathlib import Path
from typing import Literal

from clpy_runtime._cli import _listing
from clpy_runtime.api._registry import ENTRY_POINTS
from clpy_runtime.compiler.contract.abi import BuildError, OptionError, Unit
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.explain.stages import STAGES, Request, explain
from clpy_runtime.core import constants, settings
from clpy_runtime.debug.catalogue import possible_errors

_ERRORS = {
    name: code
    for name, code in vars(constants).items()
    if name.startswith("CL_")
    and code < 0
    and name not in ("CL_BUILD_NONE", "CL_BUILD_ERROR", "CL_BUILD_IN_PROGRESS")
} | {"CL_SUCCESS": 0}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="FILE|ERROR", help="kernel.cl, CL_INVALID_VALUE or -30")
    parser.add_argument("--kernel", metavar="NAME", help="only this kernel")
    parser.add_argument("--options", default="", help="build options, as in --options='-D N=4'")
    parser.add_argument("--global-size", type=_sizes, metavar="X[,Y[,Z]]")
    parser.add_argument("--local-size", type=_sizes, metavar="X[,Y[,Z]]")
    parser.add_argument(
        "--stage",
        action="append",
        choices=[*STAGES, _listing.SOURCE],
        help="show only this; it may be given several times",
    )
    parser.add_argument("--html", metavar="FILE", help="write one web page instead of printing")


def _sizes(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d{0,11}([,x][1-9]\d{0,11}){0,2}", text):
        raise argparse.ArgumentTypeError("expected one to three sizes, such as 16,16")
    return tuple(map(int, re.split("[,x]", text)))


def main(arguments: argparse.Namespace) -> int:
    is_code = re.fullmatch(r"-?\d{1,20}|CL_\w+", arguments.subject, re.IGNORECASE)
    try:
        if is_code and not Path(arguments.subject).is_file():
            _explain_error(arguments.subject)
        else:
            _explain_file(arguments)
    except BuildError as error:
        sys.stderr.write(str(error))
        return 1
    except (OptionError, LookupError) as error:
        print(f"clpy: {error}", file=sys.stderr)
        return 2
    return 0


def _explain_error(word: str) -> None:
    word = word.upper()
    code = _ERRORS.get(word) if word.startswith("CL_") else -abs(int(word))
    name = next((name for name, each in _ERRORS.items() if each == code), None)
    if name is None:
        import difflib

        guesses = "".join(
            f"; did you mean {each}?" for each in difflib.get_close_matches(word, _ERRORS, 1)
        )
        raise LookupError(f"{word} is not an error code of OpenCL{guesses}")
    print(f"{name} ({code})")
    reasons = {
        entry: [error.reason for error in possible_errors(entry) if error.code == code]
        for entry in sorted(ENTRY_POINTS.values(), key=lambda entry: entry.name)
    }
    if code == constants.CL_OUT_OF_HOST_MEMORY:
        print("\nAny call returns it if the runtime runs out of memory.")
    elif not any(reasons.values()):
        print("\nNo call of this platform returns it." if code else "\nThe call did not fail.")
    for entry in filter(reasons.get, reasons):
        print(f"\n{entry.name} (OpenCL API {entry.spec})", *reasons[entry], sep="\n  - ")


def _explain_file(arguments: argparse.Namespace) -> None:
    path, size, group = Path(arguments.subject), arguments.global_size, arguments.local_size
    if size and group and len(size) != len(group):
        raise OptionError("--global-size and --local-size must have as many dimensions")
    if group and math.prod(group) > MAX_WORK_GROUP_SIZE:
        raise OptionError(f"a work-group holds at most {MAX_WORK_GROUP_SIZE} work-items")
    language: Literal["spir-v", "opencl-c"] = "spir-v" if path.suffix == ".spv" else "opencl-c"
    options = f"{arguments.options} -I {shlex.quote(str(path.parent))}"
    request = Request(arguments.kernel, size, group, settings.simd_width())
    story = explain(Unit(language, path.read_bytes(), options, {}, {}), str(path), request)
    sys.stderr.write(story.log)
    if arguments.kernel and not story.kernels:
        names = ", ".join(story.kernel_names) or "none"
        raise LookupError(f"{path} has no kernel '{arguments.kernel}'; its kernels: {names}")
    wanted = arguments.stage or [*STAGES, _listing.SOURCE]
    if arguments.html:
        page = _listing.as_html(str(path), story, wanted)
        Path(arguments.html).write_text(page, encoding="utf-8", errors="replace")
    else:
        print(_listing.as_text(story, wanted))
