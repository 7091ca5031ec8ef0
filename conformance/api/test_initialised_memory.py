"""cl_khr_initialize_memory."""

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.lab import fails_with
from conformance.harness.rules import rule

INITIALISE, LOCAL, PRIVATE = 0x2030, 1, 2

# Each kernel adds up what it finds, and then leaves other numbers behind for the next work-group.
FINDING = {
    "local variable": (LOCAL, "local char a[301];", "barrier(CLK_LOCAL_MEM_FENCE);"),
    "local argument": (LOCAL, "local char *a = given;", "barrier(CLK_LOCAL_MEM_FENCE);"),
    "private array": (PRIVATE, "int a[301];", ""),
}
SOURCE = """
kernel void test(global int *found, local char *given, int n) {{
    {}
    for (int i = 0; i < n; i++) found[get_global_id(0)] += a[i];
    {}
    for (int i = 0; i < n; i++) a[i] = 1 + i % 7;
    {}
    if (a[n / 2] != 1 + n / 2 % 7) found[get_global_id(0)] = -1;
}}
"""


@rule("4.4", "In a context that asks for it, local or private memory starts at zero.")
@pytest.mark.parametrize("memory", FINDING)
def test_memory_starts_at_zero(lab, memory):
    needs("cl_khr_initialize_memory")
    bit, declaration, barrier = FINDING[memory]
    lab.context = lab.call("CreateContext", properties=[INITIALISE, bit, 0])
    program, found = lab.unbuilt(SOURCE.format(declaration, barrier, barrier)), np.zeros(960, "i4")
    cl.BuildProgram(program, 0, None, None, None, None)
    lab.run(program, found, ("local", 301), np.int32(301), size=[960], group=[12])
    assert not found.any()


@rule("4.4", "Asking to initialise an unknown kind of memory is CL_INVALID_PROPERTY.")
def test_unknown_memory(lab):
    needs("cl_khr_initialize_memory")
    with fails_with("INVALID_PROPERTY"):
        lab.call("CreateContext", properties=[INITIALISE, 4, 0])
