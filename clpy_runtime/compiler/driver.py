"""The compiler's face: compile units, link them, and generate code for the kernels that run.

Any thread may call these. The work is done on a thread of our own, one job at a time, because the
stages recurse and the caller's stack may be tiny. A fault of ours comes out as a `BuildError`.
"""

import _thread
import ctypes
import gc
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler.contract.abi import (
    BuildError,
    KernelCode,
    KernelInfo,
    OptionError,
    Unit,
    VariableBlock,
    Variant,
)
from clpy_runtime.compiler.frontends import opencl_c, spirv
from clpy_runtime.compiler.frontends.opencl_c.library import library_function
from clpy_runtime.compiler.ir.nodes import Module
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.pipeline import KernelBuild

T = TypeVar("T")

_STACK_SIZE = 256 << 20  # address space; only what is used takes memory
_RECURSION_LIMIT = 200_000
_LIBM, _DEFAULT_FLOAT_MODE = ctypes.CDLL("libm.so.6"), ctypes.c_void_p(-1)
_busy = _thread.allocate_lock()
os.register_at_fork(
    before=_busy.acquire, after_in_parent=_busy.release, after_in_child=_busy.release
)


class Compiled(NamedTuple):
    unit: Unit  # with `files` filled in
    log: str
    content: opencl_c.Checked | Module

    def module(self, *, alone: bool = False) -> Module:
        content = self.content
        if isinstance(content, Module):
            return content
        return run_job(lambda: content.lower(alone=alone))


class Linked(NamedTuple):
    kernels: tuple[KernelInfo, ...]
    program: Program

    @property
    def variables(self) -> VariableBlock:
        return self.program.block

    def generate(self, kernel_name: str, variant: Variant) -> KernelCode:
        def work() -> KernelCode:
            cpu = llvm.host_cpu()
            (kernel,) = (each for each in self.kernels if each.name == kernel_name)
            build = KernelBuild(self.program, kernel, variant, cpu)
            object_code = llvm.compile_ir(build.text, cpu, build.llvm_pipeline)
            return KernelCode(object_code, build.scratch_size, build.schedule.lanes)

        return run_job(work)


def compile_unit(unit: Unit, *, read_disk: bool = True) -> Compiled:
    """Unless `read_disk`, #include sees only the unit's own `headers` and `files`."""
    if unit.language == "spir-v":
        module, log, files = run_job(lambda: spirv.translate(unit))
        return Compiled(unit._replace(files=files), log, module)
    checked = run_job(lambda: opencl_c.check(unit, read_disk=read_disk))
    return Compiled(unit._replace(files=checked.files), checked.log, checked)


def link(units: Sequence[Compiled], *, library: bool = False) -> Linked:
    """A library may leave names undefined, and has no kernels to launch."""
    modules = [unit.module(alone=len(units) == 1) for unit in units]

    def work() -> Linked:
        program = Program(modules, library_function)
        return Linked(() if library else program.kernels(), program)

    return run_job(work)


def run_job(work: Callable[[], T]) -> T:
    results: list[T] = []
    failures: list[Exception] = []

    def job() -> None:
        host_limit, host_collects = sys.getrecursionlimit(), gc.isenabled()
        try:
            gc.disable()  # it would search our growing graphs again and again, and find nothing
            sys.setrecursionlimit(max(host_limit, _RECURSION_LIMIT))
            _LIBM.fesetenv(_DEFAULT_FLOAT_MODE)  # a new thread inherits the host's rounding mode
            results.append(work())
        except Exception as error:
            failures.append(_explained(error))
        finally:
            sys.setrecursionlimit(host_limit)
            if host_collects:
                gc.enable()
            _busy.release()
            done.release()

    done = _thread.allocate_lock()
    done.acquire()
    _busy.acquire()  # the job releases it, so there is only ever one such stack
    host_size = _thread.stack_size(_STACK_SIZE)
    try:
        _thread.start_new_thread(job, ())
    except RuntimeError:
        _busy.release()
        raise MemoryError("can't start the compiler's thread") from None
    finally:
        _thread.stack_size(host_size)
    done.acquire()
    if failures:
        raise failures.pop()
    return results.pop()


def _explained(error: Exception) -> Exception:
    if isinstance(error, BuildError | OptionError | MemoryError):
        return error
    if isinstance(error, RecursionError):
        return BuildError("error: the program is nested too deeply\n")
    trace = "".join(traceback.format_exception(error, limit=-12))
    return BuildError(f"error: internal compiler error; the fault is clpy's, not yours\n{trace}")
