"""Launches that are large enough to be checked on every core."""

import numpy as np
import pytest

from clpy_runtime import api as cl

ITEMS = 1 << 16
IDS = "int i = get_global_id(0), l = get_local_id(0);"


def launch(lab, body):
    """Three times, so that histories and scratch memory are used again."""
    kernel = lab.kernel(f"kernel void k(global int *a, global int *b) {{ {IDS}\n{body} }}")
    a, b = (lab.buffer(np.zeros(ITEMS, np.int32)) for _ in range(2))
    outcomes = []
    for _ in range(3):
        cl.clEnqueueFillBuffer(lab.queue, b, np.int32(0), 0, 4 * ITEMS)
        outcomes.append(lab.launch(kernel, a, b, size=(ITEMS,), group=(64,)))
    return outcomes


@pytest.mark.parametrize(
    "body",
    [
        "a[i] += 1; b[l] = 7;",
        "local int t[64]; t[l] = i; barrier(CLK_LOCAL_MEM_FENCE); if (t[63 - l]) a[i] = 1;",
        "a[i] += l; barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i ^ 1];" + " b[i]++;" * 12,
        "if (i) a[i] = a[0]; atomic_add(b + i % 5, 1);",
        "local int n; if (!l) n = 0; barrier(CLK_LOCAL_MEM_FENCE); a[i - l + atomic_inc(&n)] = 1;",
    ],
)
def test_a_right_kernel_is_silent(lab, body):
    assert launch(lab, body) == [[], [], []]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("a[i] = i; if (i == 60000) a[3] = -1;", "race"),
        ("b[i] = a[0]; barrier(CLK_GLOBAL_MEM_FENCE); if (!i) a[0]++;", "race"),
        ("local int t[64]; t[l] = i; if (i == 60000) a[i] = t[l ^ 1] & 0;", "race"),
        ("b[i]++;" * 12 + "if (i == 60000) b[3] = -1;", "race"),  # Too long to check in line.
        ("if (i != 60000) barrier(CLK_LOCAL_MEM_FENCE);", "barrier-divergence"),
        ("local int t[64]; if (i != 60000) t[l] = 1; if (t[l]) a[i] = 1;", "uninitialised"),
    ],
)
def test_one_fault_among_many_groups_is_found_every_time(lab, body, kind):
    kinds = [[report.kind for report in reports] for reports in launch(lab, body)]
    assert kinds == [[kind]] * 3
