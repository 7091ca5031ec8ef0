"""Check a range of seeds, or print or shrink the kernel of one."""

import argparse
import sys

from rich.console import Console
from rich.progress import track

from conformance.harness.platforms import platform_environment

from .compare import DEFAULT_WIDTH, SPIRV_LEVEL, WIDTHS, faults, shrink, widths_for
from .isolation import Worker
from .program import generate
from .scope import render


def show(case):
    print(f"// {case.launch}; few, many = {case.scalars}")
    print(render(case.statements, "opencl"))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.random_kernels", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--print", action="store_true", help="print the kernels and run nothing")
    parser.add_argument("--shrink", action="store_true", help="print each failing kernel, shrunk")
    parser.add_argument(
        "--widths",
        type=int,
        nargs="+",
        choices=(DEFAULT_WIDTH, *WIDTHS),
        help="0 is the compiler's choice (default: 0, and one more that depends on the seed)",
    )
    parser.add_argument("--platform", default="clpy", help="part of a name, or a vendors folder")
    parser.add_argument("--spirv", choices=("O0", "O2"), help="go through clang, at this level")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    if options.print:
        for seed in seeds:
            show(generate(seed))
        return 0

    failed = []
    console = Console(stderr=True)
    through = {SPIRV_LEVEL: f"-{options.spirv}"} if options.spirv else {}
    with platform_environment(options.platform) as chosen, Worker(chosen | through) as worker:
        for seed in track(seeds, "Kernels", console=console, disable=not console.is_terminal):
            case = generate(seed)
            found = faults(worker, case, options.widths or widths_for(seed))
            for width, fault in found.items():
                print(f"seed {seed}, width {width}: {fault}", flush=True)
            if found:
                failed.append(seed)
                if options.shrink:
                    shrink(worker, case, next(iter(found)))
                    show(case)
    print(f"{len(seeds) - len(failed)} of {len(seeds)} kernels passed. Failing seeds: {failed}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
