"""Check a range of seeds, or print or shrink the kernel of one."""

import argparse
import contextlib
import os
import queue
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console
from rich.progress import track

from conformance.harness.platforms import OURS, platform_environment

from .case import describe
from .compare import Bench
from .device import COUNTED, SPIRV_LEVEL
from .seeds import LEVELS, SHAPES_BY_NAME, TIERS, WIDTHS, generate, setting_for

BATCH = 100  # twins in one run of gcc
ENOUGH_SEEDS = 1000  # for every optimisation to fire


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.random_kernels", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--jobs", type=int, default=1, help="how many kernels to build at a time")
    parser.add_argument("--print", action="store_true", help="print the kernels and run nothing")
    parser.add_argument("--shrink", action="store_true", help="print each failing kernel, shrunk")
    parser.add_argument(
        "--widths",
        type=int,
        nargs="+",
        choices=WIDTHS,
        help="0 is the compiler's choice (default: one that depends on the seed)",
    )
    parser.add_argument(
        "--cpu", choices=[*filter(None, LEVELS)], help="(default: it depends on the seed)"
    )
    parser.add_argument("--tier", choices=TIERS, help="(default: it depends on the seed)")
    parser.add_argument("--shape", choices=[*SHAPES_BY_NAME, "large"], help="make only this kind")
    parser.add_argument(
        "--check-ir", action="store_true", help="verify, print and parse the IR after every pass"
    )
    parser.add_argument("--platform", default=OURS, help="part of a name, or a vendors folder")
    parser.add_argument("--spirv", choices=("O0", "O2"), help="go through clang, at this level")
    return parser.parse_args()


def check_batch(bench, seeds, options):
    """The seeds that failed, and in how many each optimisation fired."""
    cases, failed, fired = [generate(seed, options.shape) for seed in seeds], [], Counter()
    for seed, case, expected in zip(seeds, cases, bench.expect(cases), strict=True):
        usual = setting_for(seed)
        usual = usual._replace(level=options.cpu or usual.level, tier=options.tier or usual.tier)
        settings = [usual._replace(width=width) for width in options.widths or [usual.width]]
        outcomes = {setting: bench.check(case, setting, expected) for setting in settings}
        fired.update({name for each in outcomes.values() for name in each.optimisations})
        faults = {setting: each.fault for setting, each in outcomes.items() if each.fault}
        if faults:
            failed.append(seed)
            report = [f"seed {seed}, {setting}: {fault}" for setting, fault in faults.items()]
            if options.shrink:
                bench.shrink(case, next(iter(faults)))
                report.append(describe(case))
            print("\n".join(report), flush=True)
    return failed, fired


def check_all(seeds, options):
    """The result of each batch, in order."""
    with contextlib.ExitStack() as stack:
        environment = stack.enter_context(platform_environment(options.platform))
        if options.spirv:
            environment[SPIRV_LEVEL] = f"-{options.spirv}"
        idle = queue.SimpleQueue()
        for _ in range(options.jobs):
            idle.put(stack.enter_context(Bench(environment, checks_ir=options.check_ir)))

        def job(batch):
            bench = idle.get()
            try:
                return check_batch(bench, batch, options)
            finally:
                idle.put(bench)

        size = min(BATCH, -(-len(seeds) // options.jobs)) or 1
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        pool = ThreadPoolExecutor(options.jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        console = Console(stderr=True)
        results = pool.map(job, batches)
        return list(
            track(
                results, "Kernels", len(batches), console=console, disable=not console.is_terminal
            )
        )


def main():
    options = parse()
    seeds = range(options.first, options.first + options.count)
    if options.print:
        for seed in seeds:
            print(f"// Seed {seed}, {setting_for(seed)}\n{describe(generate(seed, options.shape))}")
        return 0
    batches = check_all(seeds, options)
    failed = [seed for batch, _ in batches for seed in batch]
    fired, idle = sum((counts for _, counts in batches), Counter()), []
    if options.platform == OURS:
        print("Seeds in which each optimisation fired:")
        for name in COUNTED:
            print(f"{fired[name]:8}  {name}")
        if len(seeds) >= ENOUGH_SEEDS and not (options.shape or options.widths or options.spirv):
            idle = [name for name in COUNTED if not fired[name]]
    if idle:
        print(f"No kernel tries {', '.join(idle)}: the generator needs a shape for each.")
    print(f"{len(seeds) - len(failed)} of {len(seeds)} kernels passed. Failing seeds: {failed}")
    print(f"They took {sum(os.times()[:4]):.0f} CPU seconds.")
    return bool(failed or idle)


if __name__ == "__main__":
    sys.exit(main())
