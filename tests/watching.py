"""Watch and steer the compiler, while `running.run` builds a kernel in this process."""

import os
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.schedule import parse_forced
from clpy_runtime.compiler.contract.variants import MAX_VARIANTS, plan_launch
from clpy_runtime.compiler.ir.nodes import walk
from clpy_runtime.compiler.ir.parser import parse_function
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import KernelBuild
from clpy_runtime.core import launch

_THREADS = 2  # A launch is planned alike on every machine.


class Watched(NamedTuple):
    build: KernelBuild
    stages: dict  # The kernel's operations after each pass, if the IR was checked.


@contextmanager
def watching(*, checks_ir=True, target=None, general=False, huge=False, forced=""):
    """Gives a list, to which each build adds a `Watched`.

    `checks_ir` verifies the IR after every pass, and prints and parses it. Code that is shaped for
    `target`, a Cpu, still becomes the host's instructions. `general` and `huge` choose the variants
    that a seventh launch and a gigabyte of buffer would get. `forced` is for `parse_forced`.
    """
    builds = []

    def plan(*arguments, huge_buffers, compiled, threads, **others):
        compiled = [None] * MAX_VARIANTS if general else compiled
        others |= {"huge_buffers": huge_buffers or huge, "compiled": compiled, "threads": _THREADS}
        return plan_launch(*arguments, **others)

    def build(program, kernel, variant, cpu):
        def observe(stage, function):
            text = format_function(function)
            assert format_function(parse_function(text)) == text, f"after {stage}:\n{text}"
            stages.setdefault(stage, list(walk([function.body])))

        stages = {}
        manager = PassManager(observe, verifies=True) if checks_ir else None
        variant = variant._replace(forced=parse_forced(forced)) if forced else variant
        builds.append(
            Watched(KernelBuild(program, kernel, variant, target or cpu, manager), stages)
        )
        return builds[-1].build

    with (
        mock.patch.dict(os.environ, CLPY_COMPILERS="0", CLPY_CACHE="off"),
        mock.patch.object(launch, "plan_launch", plan),
        mock.patch.object(driver, "KernelBuild", build),
    ):
        yield builds
