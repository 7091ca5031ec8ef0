import textwrap
from pathlib import Path

import pytest

from clpy_runtime.core import compilers, tiers
from tests.api.world import World

# It leaves `evaluate(expression)`, which builds and runs a new kernel.
PRELUDE = """
import os, signal, sys, threading, time
from clpy_runtime.api import *
from clpy_runtime.core import compilers, connections, head_start

context = clCreateContextFromType()
queue = clCreateCommandQueue(context, clGetDeviceIDs()[0])

def evaluate(expression, prelude=""):
    result = bytearray(4)
    buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, None, result)
    source = f"{prelude}\\nkernel void k(global int *x) {{ *x = {expression}; }}"
    program = clCreateProgramWithSource(context, source)
    clBuildProgram(program)
    kernel = clCreateKernel(program, "k")
    clSetKernelArg(kernel, 0, buffer)
    clEnqueueTask(queue, kernel)
    clFinish(queue)
    return int.from_bytes(result, "little")
"""


@pytest.fixture
def host(run_python):
    """Runs a script after `PRELUDE` with the cache off, and returns what it printed."""

    def host(script, **variables):
        return run_python(PRELUDE + textwrap.dedent(script), env={"CLPY_CACHE": "off"} | variables)

    return host


@pytest.fixture(params=["2", "0"], ids=["helper", "in process"])
def either_place(request, monkeypatch):
    monkeypatch.setenv("CLPY_COMPILERS", request.param)


@pytest.fixture(scope="session")
def builder(c_program):
    return c_program(Path(__file__).with_name("builder.c"))


@pytest.fixture
def world(monkeypatch, tmp_path):
    """It has tiers, and an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CLPY_TIER", "auto")
    monkeypatch.setenv("CLPY_COMPILERS", "2")
    monkeypatch.setenv("CLPY_TUNE", "off")
    world = World()
    world.out = world.buffer(4 << 16)
    yield world
    world.close()
    tiers.settle()


@pytest.fixture
def builds(monkeypatch):
    """Each kernel that is generated, its tier, and whether that was done in the background."""
    log, generate = [], compilers.generate

    def logging(source, kernel, request, seconds):
        code = generate(source, kernel, request, seconds)
        is_quick = code.is_fair or (
            isinstance(request, compilers.Generate) and request.variant.quick
        )
        log.append((kernel, "quick" if is_quick else "best", seconds is not None))
        return code

    monkeypatch.setattr(compilers, "generate", logging)
    return log
