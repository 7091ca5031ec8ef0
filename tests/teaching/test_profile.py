"""`clpy profile` counts what a GPU counts."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime.debug.profiling import listing
from clpy_runtime.debug.profiling.advice import advise
from clpy_runtime.debug.profiling.profiler import Profiler, read_journal

# One load by one warp of 32, as Nsight Compute's hardware counters gave it on an NVIDIA H100.
SECTORS = {
    "s += f[l];": 4,
    "s += f[l + 1];": 5,
    "s += f[2 * l];": 8,
    "s += f[3 * l];": 12,
    "s += f[0];": 1,
    "s += f[31 - l];": 4,
    "if (l < 8) s += f[l];": 1,
    "if (l & 1) s += f[l];": 4,
    "s += ((global char *)f)[l];": 1,
    "s += ((global double *)f)[l];": 8,
    "v += ((global float4 *)f)[l];": 16,
}
CONFLICTS = {
    "s += t[l];": 0,
    "s += t[2 * l];": 1,
    "s += t[3 * l];": 0,
    "s += t[8 * l];": 7,
    "s += t[0];": 0,
    "s += t[l / 2 * 32];": 15,
    "s += tc[l];": 0,
    "s += td[l];": 0,
    "s += td[2 * l];": 2,
    "v += t4[l];": 0,
    "v += t4[2 * l];": 4,
}
START = """
kernel void k(global float *f) {
    local float t[2048]; local char tc[32]; local double td[64]; local float4 t4[64];
    int l = get_local_id(0) + get_local_size(0) * get_local_id(1); float s = 0; float4 v = 0;
"""


@pytest.fixture
def profile(rt, tmp_path):
    def profile(body, size=(32,), group=None, *, warp=32, before="", options=""):
        journal = tmp_path / "journal"
        journal.write_bytes(b"")
        profiler = Profiler(warp, str(journal))
        profiler.start()
        try:
            source = before + START + "\n".join(body) + "\n}"
            rt.run(source, size, np.zeros(4096, np.float32), group=group or size, options=options)
        finally:
            profiler.stop()
        (found,) = read_journal(journal, warp)
        return found

    return profile


def column(profile, name, texts):
    by_text = {line.text: getattr(line, name) for line in profile.lines}
    return {text: by_text[text] for text in texts}


def test_every_count_of_a_real_gpu(profile):
    found = profile([*SECTORS, *CONFLICTS])
    assert column(found, "sectors", SECTORS) == SECTORS
    assert column(found, "bank_conflicts", CONFLICTS) == CONFLICTS
    assert set(column(found, "sectors", CONFLICTS).values()) == {0}
    assert set(column(found, "bank_conflicts", SECTORS).values()) == {0}
    fewest = [4, 4, 4, 4, 1, 4, 1, 2, 1, 8, 16]
    assert list(column(found, "fewest_sectors", SECTORS).values()) == fewest


def test_warps_meet_again_after_loops_branches_and_calls(profile):
    expected = {  # Executions, sectors and divergent branches.
        "for (int i = 0; i < 2; i++)": (96, 0, 0),
        "    if (l % 2 == i)": (64, 0, 2),
        "        s += f[32 * i + l];": (32, 8, 0),  # The two iterations are two requests.
        "for (int j = 0; j < l % 4; j++)": (80, 0, 3),
        "    s += f[j];": (48, 3, 0),
        "s += f[l] + 1;": (32, 4, 0),
        "if (l < 16) s += at(f, l); else s += at(f, l - 16);": (32, 0, 1),
        "float at(global float *p, int i) { return p[i]; }": (32, 4, 0),
        "switch (l % 4) { case 0: break; case 1:": (32, 0, 2),
        "    s += 2;": (8, 0, 0),
        "default:": (0, 0, 0),
        "    s += 3; }": (24, 0, 0),
        "if (l >= 0 && l < 5)": (32, 0, 1),
        "    return;": (5, 0, 0),
        "if (l > 100)": (27, 0, 0),
        "    f[l] = 1;": (0, 0, 0),
        "if (l & 0)": (27, 0, 0),
        "    f[l] = 2;": (0, 0, 0),
        "atomic_inc((global int *)f);": (27, 1, 0),
    }
    helper = "float at(global float *p, int i) { return p[i]; }"
    found = profile([text for text in expected if text != helper], before=helper)
    counts = {x.text: (x.executions, x.sectors, x.divergent_branches) for x in found.lines}
    assert {text: counts[text] for text in expected} == expected
    assert [x.text for x in found.lines if x.never_ran] == ["    f[l] = 1;", "    f[l] = 2;"]
    assert "2 lines never ran." in listing.as_text(found)


@pytest.mark.parametrize(
    ("size", "group", "warp", "expected"),
    [
        ((128,), (64,), 32, (4, 124, 0)),
        ((128,), (64,), 64, (2, 124, 2)),
        ((120,), (40,), 32, (6, 114, 0)),  # Each group ends with a warp of 8.
        ((96,), (12,), 32, (8, 88, 0)),
        ((16, 8), (8, 8), 32, (4, 124, 0)),
    ],
)
def test_groups_are_cut_into_warps(profile, size, group, warp, expected):
    body = ["s += f[0];", "barrier(CLK_LOCAL_MEM_FENCE);", "if (l < 32) s++;", "t[32 * l] = s;"]
    total = profile(body, size, group, warp=warp).total
    assert (total.sectors, total.bank_conflicts, total.divergent_branches) == expected


def test_generic_pointers_and_sub_groups(profile):
    helper = "float at(float *p, int i) { return p[i]; }"
    body = ["s = at(f, l) + at(t, 2 * l) + at(&s, 0);", "s += sub_group_reduce_add(l);"]
    total = profile(body, before=helper, options="-cl-std=CL3.0").total
    assert (total.sectors, total.bank_conflicts) == (4, 1)


def test_a_warp_past_the_limit_says_so_unless_it_has_one_lane(profile):
    body = ["for (int i = 0; i < 600000; i++) s += f[0];"]
    alone, pair = profile(body, (1,)), profile(body, (2,))
    assert (alone.is_inexact, alone.total.sectors) == (False, 600000)
    assert "only the executions are exact" in listing.as_text(pair)


def test_advice_tells_a_stride_from_a_bad_start(profile):
    assert "at a multiple of 32 bytes" in advise(profile(["s = f[l + 1];"]))
    assert "neighbouring elements" in advise(profile(["s = f[l / 16 * 64] + f[l];"]))


def test_advice_and_a_page_whose_source_stays_text(profile):
    found = profile(["if (l % 2) s++; // </td><script>alert(1)</script>"])
    assert "a warp splits here in 1 of 1 visit" in advise(found)
    page = listing.as_page([found])
    assert "<script" not in page and "&lt;script&gt;" in page


def test_the_transposes_tell_the_textbook_story(run, tmp_path):
    program, counts = Path(__file__).with_name("transpose.py"), tmp_path / "counts.json"
    clpy = sys.executable, "-m", "clpy_runtime._cli"
    flags = "--json", counts, "--html", tmp_path / "page.html"
    printed = run(*clpy, "profile", *flags, "--", sys.executable, program).stderr
    totals = [
        [sum(line[key] for line in kernel["lines"]) for key in ("sectors", "bank_conflicts")]
        for kernel in json.loads(counts.read_text())["kernels"]
    ]
    warps = 2 * 64 * 64 // 32
    assert totals == [[(4 + 32) * warps, 0], [8 * warps, 31 * warps], [8 * warps, 0]]
    naive, tiled, padded = printed.split("Kernel ")[1:]
    assert "Line 3:" in naive and "the write of 'out'" in naive
    assert "Line 12:" in tiled and "padding" in tiled
    assert "Nothing to mend" in padded
    assert "t[x][y]" in (tmp_path / "page.html").read_text()

    manual = (Path(__file__).parents[2] / "docs/profile.md").read_text()
    shown = manual.split("transpose.py\n")[1].split("```")[0].splitlines()
    assert [line for line in shown if line != "..." and line not in printed.splitlines()] == []
