"""A quick run of the generator. `python -m tests.random_kernels 0 20000` is the long one."""

import random

import numpy as np
import pytest

from conformance.harness.platforms import OURS, platform_environment
from tests.random_kernels.case import Case, Launch, Pointer, describe
from tests.random_kernels.compare import Bench
from tests.random_kernels.device import COUNTED
from tests.random_kernels.pointed.loops import Loops
from tests.random_kernels.pointed.terms import BUILT_INS, Rejected, Term, arity, call, exact
from tests.random_kernels.scalars import INTEGERS, ULONG
from tests.random_kernels.seeds import (
    LARGE_EVERY,
    SHAPES_BY_NAME,
    Setting,
    generate,
    setting_for,
)
from tests.random_kernels.source import braces, line, render

SHAPES = [*SHAPES_BY_NAME, "large"]
FEWEST_ROUNDS, MOST_ROUNDS = 3, 20


@pytest.fixture(scope="module")
def bench(need):
    need("gcc")
    with platform_environment(OURS) as environment, Bench(environment, checks_ir=True) as bench:
        yield bench


def case_of(*statements, length=16, dtype=np.int32):
    """Two work-groups of eight, and a buffer `a`."""
    head = f"kernel void test(global {'int' if dtype == np.int32 else 'ulong'} *a)"
    kernel = braces(head, [line("int i = get_global_id(0);"), *map(line, statements)])
    launch = Launch((16,), (8,), (0,))
    return Case([kernel], launch, {"a": np.ones(length, dtype)}, [Pointer("a")], "-cl-std=CL3.0")


def test_random_kernels_agree_with_gcc_and_make_each_optimisation_fire(bench):
    """The bench also verifies, prints and parses their IR after every pass."""
    idle = set(COUNTED)
    for round in range(MOST_ROUNDS):
        if round >= FEWEST_ROUNDS and not idle:
            break
        seeds = list(enumerate(SHAPES, round * len(SHAPES)))
        cases = [generate(seed, shape) for seed, shape in seeds]
        for (seed, shape), case, expected in zip(seeds, cases, bench.expect(cases), strict=True):
            outcome = bench.check(case, setting_for(seed), expected)
            assert outcome.fault == "", f"python -m tests.random_kernels {seed} --shape {shape}"
            idle -= outcome.optimisations
    assert not idle, "the generator needs a shape for each of these"


@pytest.mark.parametrize("width", [1, 2, 32, 64])
def test_a_large_kernel_agrees_with_gcc_at_the_widths_that_are_seldom_drawn(bench, width):
    assert bench.check(generate(LARGE_EVERY), Setting(width)).fault == ""


def test_a_seed_stands_for_the_same_kernel_in_every_process(run_python):
    script = """
        from tests.random_kernels.case import describe
        from tests.random_kernels.seeds import generate
        print(*(describe(generate(seed)) for seed in reversed(range(40))))
    """
    here = " ".join([describe(generate(seed)) for seed in range(40)][::-1])
    assert run_python(script, env={"PYTHONHASHSEED": 7}) == here + "\n"


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("int most = 2147483647; a[i] += most;", "undefined behaviour"),
        ("a[i + 1] = 0;", "undefined behaviour"),
        ("if (i == 1) barrier(CLK_LOCAL_MEM_FENCE);", "diverges"),
        ("if (i == 1) sub_group_barrier(CLK_LOCAL_MEM_FENCE);", "diverges"),
        ("a[i / 2] = i;", "race"),
        ("«local int t[8]¦int *t = LOCAL_ARRAY(0)»; a[i] = t[0];", "never written"),
        ("a[i] = missing;", "gcc refuses"),
    ],
)
def test_an_invalid_kernel_is_refused_and_spares_the_rest_of_its_batch(bench, statement, reason):
    valid, invalid = bench.expect([case_of("a[i] = i;"), case_of(statement)])
    assert valid["a"].tolist() == list(range(16))
    assert reason in str(invalid)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("if (i == 3) a[i] = «1¦2»;", "wrong: a[3] is 1, not 2"),
        ("a[i] = a[«i + 1¦i»];", "error"),
        ("a[«i - 1¦i»] = 1;", "error: the kernel wrote outside argument 0"),
    ],
)
def test_a_planted_fault_is_found_and_shrinking_keeps_it(bench, statement, fault):
    case = case_of("int spare = i;", statement, "if (spare > 99) a[0] = 5;")
    assert bench.check(case, Setting(1)).fault.startswith(fault)
    if fault.startswith("wrong"):
        bench.shrink(case, Setting(1))
        assert render(case.statements, "c") == render(case_of(statement).statements, "c")


def test_the_generator_knows_the_value_of_every_built_in_function(bench):
    """Buffers are sized by these values. The twin, and then the runtime, must agree with them."""
    source, terms = random.Random(0), []
    for name in BUILT_INS:
        for type in dict.fromkeys(INTEGERS):
            numbers = (type.low + 1, type.high, type.high // 3, 0, 1, 2, 5)
            for _ in range(30):
                given = [source.choice(numbers) for _ in range(arity(name))]
                operands = [Term(f"{x % 2**64}UL", ULONG, exact(x % 2**64)) for x in given]
                try:
                    terms.append(call(name, type, *operands))
                    break
                except Rejected:
                    pass
    stores = [f"if (i == 0) a[{n}] = {term};" for n, term in enumerate(terms)]
    case = case_of(*stores, length=len(terms), dtype=np.uint64)
    (expected,) = bench.expect([case])
    assert len(terms) > 6 * len(BUILT_INS)
    assert expected["a"].tolist() == [term.values[0] % 2**64 for term in terms]
    assert bench.check(case, Setting(1), expected).fault == ""


def test_a_buffer_ends_with_the_last_element_that_is_reached():
    k = Loops(random.Random(0), Launch((16,), (8,), (0,)))
    array = k.buffer(ULONG)
    with k.loop(0, 3, downwards=0) as j:
        k.mix(k.at(array, k.item * 4 + j))
    assert len(k.case().buffers[array.memory.name]) == 15 * 4 + 3
    with pytest.raises(Rejected):
        k.at(array, k.item + 1, "w")
