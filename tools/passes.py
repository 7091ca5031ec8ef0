"""Watch the compiler's passes at work on a kernel, with the IR verified after each.

python -m tools.passes kernel.cl --after merge_row_loads --schedule "lanes=8"
"""

import argparse
from pathlib import Path

from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.contract.schedule import parse_forced
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import PASSES, KernelBuild


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.passes", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--options", default="", help="as for clBuildProgram")
    parser.add_argument("--group", type=int, nargs=3, default=(64, 1, 1), help="its size")
    parser.add_argument("--schedule", type=parse_forced, default=(), help="decisions to force")
    parser.add_argument("--after", nargs="+", default=(), choices=["inline", *PASSES])
    parser.add_argument("--time", action="store_true", help="print how long each pass took")
    options = parser.parse_args()

    def show(name, function):
        if name in options.after:
            print(f"; after {name}\n{format_function(function)}\n")

    def build(linked, kernel):
        x, y, z = options.group
        variant = Variant((x, y, z), x * y * z, forced=options.schedule)
        manager = PassManager(show, verifies=True)
        built = KernelBuild(linked.program, kernel, variant, host_cpu(), manager)
        print(f"; {kernel.name}: {built.schedule}\n; optimisations: {built.optimisations}")
        for name, seconds in manager.seconds.items() if options.time else ():
            print(f"; {seconds * 1e3:8.2f} ms  {name}")

    unit = Unit("opencl-c", options.file.read_bytes(), options.options, {}, {})
    linked = driver.link([driver.compile_unit(unit)])
    driver.run_job(lambda: [build(linked, kernel) for kernel in linked.kernels])


if __name__ == "__main__":
    main()
