"""What orders two accesses: the rounds between barriers, hand-overs, and lockstep."""

import numpy as np
import pytest

from clpy_runtime.compiler.sanitizer import counters, records
from clpy_runtime.compiler.sanitizer.build import _helpers
from tests.checking.planted import SYNC, A, Case
from tests.checking.test_planted import assert_found
from tests.checking.twins import version

TILE = f"local int t[16]; t[l] = i; {SYNC}\n"
ROUNDS = {
    "write of the next iteration": Case(
        A,
        f"local int t[16]; for (int n = 0; n < 2; n++) {{\nt[l] = n; // race\n{SYNC}\n"
        f"a[i] += t[15 - l]; // other\n<<|{SYNC}>> }}",
    ),
    "write in the other arm": Case(
        A,
        f"{TILE}if (l) a[i] = t[0]; // race\nelse t[<<0|1>>] = -1; // other",
    ),
    "barrier that some iterations skip": Case(
        A,
        f"{TILE}for (int n = 0; n < 2; n++) {{\na[i] += t[15 - l]; // other\n"
        f"<<if (!n)|>> {SYNC}\nt[l] = -n; // race\n{SYNC} }}",
    ),
    "write in a helper": Case(
        A,
        f"{TILE}a[i] = t[15 - l]; // other\n<<|{SYNC}>> put(t, l);",
        before="void put(local int *t, int l) {\nt[l] = -1; // race\n}",
    ),
    "write through an integer": Case(
        A,
        f"{TILE}a[i] = t[15 - l]; // other\n<<|{SYNC}>>\n((local int *)(size_t)t)[l] = -1; // race",
    ),
    "bytes beside words": Case(
        A,
        "local int t[16]; local char c[17]; t[l] = i;\n"
        "c[l + 1] = 1; // other\nc[l<<| + 1>>] = t[l] + 2; // race",
    ),
}

SUM = """kernel void k(global int *a) {
    volatile local int t[64];
    int l = get_local_id(0);
    t[l] = a[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = WIDTH / 2; step; step /= 2)
        if (l < WIDTH / 2) t[l] += t[l + step];
    if (!l) a[0] = t[0];
}"""
NUMBERS = np.arange(64, dtype=np.int32)


@pytest.mark.parametrize("name", ROUNDS)
def test_a_read_is_watched_in_every_round_that_may_write(lab, name):
    wrong, right = (version(ROUNDS[name], mended=each) for each in (False, True))
    assert_found(wrong, lab.run(wrong))
    assert lab.run(right) == []


def test_hand_overs_between_threads_are_no_races(lab):
    source = """kernel void k(global int *parts, volatile global int *count) {
        int group = get_group_id(0), groups = get_num_groups(0), scale = parts[groups];
        parts[group] = scale;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (atomic_inc(count) == groups - 1)
            for (int each = 0; each < groups; each++) parts[groups] += parts[each];
    }"""
    ones = np.ones(20_001, np.int32)
    parts, count = lab.buffer(ones), lab.buffer(0 * ones)
    assert lab.launch(lab.kernel(source), parts, count, size=(20_000,), group=(1,)) == []
    assert lab.read(parts, ones)[-1] == 20_001


def add_up(lab, width):
    buffer = lab.buffer(NUMBERS)
    reports = lab.launch(lab.kernel(SUM, f"-DWIDTH={width}"), buffer, group=(64,))
    return reports, lab.read(buffer, NUMBERS)[0]


@pytest.mark.parametrize("run", [32, 64])
def test_a_sum_in_lockstep_is_right_and_silent(lab, monkeypatch, run):
    monkeypatch.setenv("CLPY_LOCKSTEP", str(run))
    assert add_up(lab, run) == ([], NUMBERS[:run].sum())


def test_a_race_that_lockstep_would_mend_says_so(lab):
    (report,), _ = add_up(lab, 32)
    assert "CLPY_LOCKSTEP=32" in report.text()


@pytest.mark.parametrize(
    "body",
    [
        "t[l] = i; a[i] = t[l ^ <<32|16>>];",
        "t[l / 2] = <<l|l / 2>>;",
    ],
)
def test_lockstep_orders_neither_two_runs_nor_one_write(lab, monkeypatch, body):
    monkeypatch.setenv("CLPY_LOCKSTEP", "32")
    case = Case(A, f"local int t[64];\n{body}", group=(64,))
    wrong, right = (version(case, mended=each) for each in (False, True))
    assert [report.kind for report in lab.run(wrong)] == ["race"]
    assert lab.run(right) == []


def test_the_checks_and_the_counters_name_their_helpers_apart():
    checks, counts = _helpers("helpers.cl", records), _helpers("counting.cl", counters)
    assert not checks.keys() & counts.keys()
