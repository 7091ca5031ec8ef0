"""Show how a kernel is compiled, or what a word of OpenCL means.

Given a file of OpenCL C or SPIR-V, it prints the source with notes on how it was vectorised, and
with --stage the stages of the compiler. It also takes an error's name or number, an API function,
a built-in function, or a kind of report of `clpy check`.
"""

import argparse
import math
import re
import shlex
import sys
from pathlib import Path
from typing import Literal

from clpy_runtime._cli import _glossary, _listing
from clpy_runtime.compiler.contract.abi import BuildError, OptionError, Unit
from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.explain.stages import STAGES, Request, explain
from clpy_runtime.core import settings
from clpy_runtime.lab._flags import sizes

_ALL = "all"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject", metavar="FILE|WORD", help="kernel.cl, -30, clFinish, barrier or race"
    )
    parser.add_argument("--kernel", metavar="NAME", help="only this kernel")
    parser.add_argument("--options", default="", help="build options, as in --options='-D N=4'")
    parser.add_argument("--global-size", type=sizes, metavar="X[,Y[,Z]]")
    parser.add_argument("--local-size", type=sizes, metavar="X[,Y[,Z]]")
    parser.add_argument(
        "--stage",
        action="append",
        choices=[_listing.SOURCE, *STAGES, _ALL],
        help="show this instead of the source; it may be given several times",
    )
    parser.add_argument("--html", metavar="FILE", help="write one web page instead of printing")


def main(arguments: argparse.Namespace) -> int:
    is_word = re.fullmatch(r"\[?[\w-]+]?", arguments.subject)
    try:
        if is_word and not Path(arguments.subject).is_file():
            print(_glossary.look_up(arguments.subject))
        else:
            _explain_file(arguments)
    except BuildError as error:
        sys.stderr.write(str(error))
        return 1
    except (OptionError, LookupError) as error:
        print(f"clpy: {error}", file=sys.stderr)
        return 2
    return 0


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
    wanted = arguments.stage or [_ALL if arguments.html else _listing.SOURCE]  # A page folds them.
    wanted = [_listing.SOURCE, *STAGES] if _ALL in wanted else wanted
    if arguments.html:
        page = _listing.as_html(str(path), story, wanted)
        Path(arguments.html).write_text(page, encoding="utf-8", errors="replace")
    else:
        print(_listing.as_text(story, wanted))
        if not arguments.stage:
            print("\nAdd `--stage all` to see each stage of the compiler.")
