"""A quick run of the generator. `python -m tests.random_kernels 0 5000` is the long one."""

import shutil

import pytest

from conformance.harness.platforms import OURS, platform_environment
from tests.random_kernels.compare import DEFAULT_WIDTH, WIDTHS, faults, shrink, widths_for
from tests.random_kernels.isolation import Worker
from tests.random_kernels.program import generate
from tests.random_kernels.reference import InvalidKernel, expected_buffers
from tests.random_kernels.scope import line, render

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc gives the reference results")


@pytest.fixture(scope="module")
def worker():
    with platform_environment(OURS) as environment, Worker(environment) as worker:
        yield worker


def case_with(statement, seed=8):
    case = generate(seed)
    case.statements[-1].bodies[0].insert(0, line(statement))
    return case


@pytest.mark.parametrize("seed", range(28))
def test_the_default_and_one_more_width_agree_with_gcc(worker, seed):
    assert faults(worker, generate(seed), widths_for(seed)) == {}


@pytest.mark.parametrize("seed", [28, 29, 30])
def test_every_width_agrees_with_gcc(worker, seed):
    assert faults(worker, generate(seed), (DEFAULT_WIDTH, *WIDTHS)) == {}


@pytest.mark.parametrize(
    "statement",
    ["int most = 2147483647; most += many;", "if (place == 1) barrier(CLK_LOCAL_MEM_FENCE);"],
)
def test_the_reference_refuses_a_kernel_with_undefined_behaviour(statement):
    with pytest.raises(InvalidKernel, match="twin: status"):
        expected_buffers(case_with(statement))


def test_a_planted_difference_is_found_and_shrinking_keeps_it(worker):
    case = case_with("if (item == 0) lone[7] += «1¦2»;")
    del case.statements[-1].bodies[0][3:]
    assert faults(worker, case, [1])[1].startswith("wrong: lone[7]")
    shrink(worker, case, 1)
    assert render(case.statements[-1].bodies[0], "opencl") == "if (item == 0) lone[7] += 1;\n"
