"""A launch that is much like an earlier one takes a short way, with the same results and errors."""

import numpy as np
import pytest

from clpy_runtime.api import *
from clpy_runtime.api import _launch
from tests.api.world import World, set_args

IDS = """kernel void k(global int *x) {
    int row = get_global_id(0), column = get_global_id(1);
    x[row * 256 + column] += get_global_size(0) + 1000 * get_global_size(1) GROUPS;
}"""


@pytest.fixture
def world():
    world = World()
    yield world
    world.close()


@pytest.mark.parametrize("observes_groups", [False, True])
def test_each_size_runs_its_own_items(world, monkeypatch, observes_groups):
    validated, validate = [], _launch._validate_work
    monkeypatch.setattr(_launch, "_validate_work", lambda *a: validated.append(a) or validate(*a))
    expected = np.zeros((256, 256), np.int32)
    out = world.buffer(expected)
    groups = "+ 7 * get_num_groups(0)" if observes_groups else ""
    kernel = world.kernel(IDS.replace("GROUPS", groups), out)
    sizes = [(128, 128), (64, 192), (192, 64), (128, 192), (8, 8), (200, 40), (248, 248)]
    for rows, columns in sizes:
        clEnqueueNDRangeKernel(world.queue, kernel, (3, 5), (rows, columns), (8, 4))
        step = rows + 1000 * columns + observes_groups * 7 * rows // 8
        expected[3 : 3 + rows, 5 : 5 + columns] += step
    assert (world.read(out) == expected.ravel()).all() and len(validated) < len(sizes)


@pytest.mark.parametrize(
    ("size", "code"),
    [
        ((20, 8), CL_INVALID_WORK_GROUP_SIZE),
        ((-8, 8), CL_INVALID_GLOBAL_WORK_SIZE),
        ((1 << 64, 8), CL_INVALID_GLOBAL_WORK_SIZE),
        ((8,), CL_INVALID_WORK_DIMENSION),
        ((8, 8, 1), CL_INVALID_WORK_DIMENSION),
    ],
)
def test_a_wrong_size_is_refused_after_a_right_one(world, size, code):
    kernel = world.kernel(IDS.replace("GROUPS", ""), world.buffer(4 << 16))
    clEnqueueNDRangeKernel(world.queue, kernel, None, (16, 8), (8, 4))
    with pytest.raises(CLError) as refusal:
        clEnqueueNDRangeKernel(world.queue, kernel, None, size, (8, 4))
    assert refusal.value.code == code


TWO_LOCALS = """kernel void k(global int *x, local int *a, local int *b, int n) {
    for (int i = 0; i < n; i++) a[i] = 1, b[i] = 100;
    for (int i = 0; i < n; i++) *x += a[i] + b[i];
}"""


def test_new_kernel_objects_share_plans_only_where_their_arguments_allow(world, monkeypatch):
    validated, validate = [], _launch._validate_work
    monkeypatch.setattr(_launch, "_validate_work", lambda *a: validated.append(a) or validate(*a))
    program, out = world.program(TWO_LOCALS), world.buffer(np.int32([0]))
    counts = [1, 1, 500, 500, 1]
    for count in counts:
        with set_args(clCreateKernel(program, "k"), out) as kernel:
            for index in (1, 2):
                clSetKernelArg(kernel, index, None, 4 * count)
            with pytest.raises(CLError) as refusal:
                clEnqueueNDRangeKernel(world.queue, kernel, None, (1,), (1,))
            assert refusal.value.code == CL_INVALID_KERNEL_ARGS
            validated.pop()
            clSetKernelArg(kernel, 3, count)
            clEnqueueNDRangeKernel(world.queue, kernel, None, (1,), (1,))
    assert world.read(out)[0] == 101 * sum(counts) and len(validated) == 2
