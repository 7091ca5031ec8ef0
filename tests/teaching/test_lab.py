"""`clpy_runtime.lab` and `clpy launch` run a kernel with no host code."""

import re
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime._cli import main
from clpy_runtime.api import CLError
from clpy_runtime.core.objects import LIVE_OBJECTS
from clpy_runtime.lab import launch

SCALE = """
typedef struct { int n; float x; } Pair;
kernel void scale(global float4 *a, local int *t, float by, int3 v, Pair p, global Pair *q) {
    t[3] = v.z;
    a[0] *= by;
    q->x = t[3] + p.n;
}
"""
PAIR = np.dtype([("n", "i4"), ("x", "f4")])
GOOD = {
    "a": np.ones(4, np.float32),
    "t": 16,
    "by": np.int32(2),
    "v": (1, 2, 3),
    "p": np.array([(4, 0)], PAIR)[0],
    "q": np.zeros(1, PAIR),
}
SHIFT = "kernel void shift(global int *a) {\n    a[get_global_id(0) + 1] = a[get_global_id(0)];\n}"


def test_every_kind_of_argument_and_nothing_is_changed_or_leaked():
    before = len(LIVE_OBJECTS)
    run = launch(SCALE, GOOD, 1)
    assert run.outputs["a"].tolist() == [2] * 4 and run.outputs["q"]["x"] == 7
    assert (run.reports, GOOD["a"].tolist()) == ([], [1] * 4)
    assert len(LIVE_OBJECTS) <= before
    quick = launch(SCALE, list(GOOD.values()), 1, check=False, profile=False)
    assert (quick.outputs["a"].tolist(), quick.lines, quick.reads.size) == ([2] * 4, [], 0)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (
            {"a": np.ones(4)},
            "`global float4* a` takes an array of float32, and this one holds float64",
        ),
        ({"a": 3}, "`global float4* a` takes a NumPy array, not int"),
        ({"a": []}, "at least one number"),
        ({"a": ["x"]}, "takes values that fit float32"),
        ({"t": None}, "`local int* t` takes a number of bytes"),
        ({"by": np.ones(3, "f4")}, "`float by` takes one number"),
        ({"v": (1, 2, 2.5)}, "`int3 v` takes values that fit int32"),
        ({"v": (1, 2, 1 << 40)}, "`int3 v` takes values that fit int32"),
        ({"p": 1}, "takes a NumPy record of 8 bytes"),
        ({"b": 1}, "has no parameter 'b'; its parameters are: a, t, by, v, p, q"),
    ],
)
def test_a_wrong_argument_names_its_parameter(wrong, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        launch(SCALE, GOOD | wrong, 1)


def test_other_mistakes_are_named():
    with pytest.raises(TypeError, match=r"nothing for `global int\* a`"):
        launch(SHIFT, {}, 1)
    with pytest.raises(ValueError, match=r"say which kernel.*scale, shift"):
        launch(SCALE + SHIFT, {}, 1)
    with pytest.raises(CLError, match="undeclared identifier 'x'"):
        launch("kernel void k() { x; }", {}, 1)


def test_bugs_are_reported_each_time():
    for _ in range(2):
        reports = launch(SHIFT, {"a": range(4)}, 4).reports
        assert sorted((each["kind"], each["line"]) for each in reports) == [
            ("out-of-bounds", 2),
            ("race", 2),
        ]
    assert all("^" in each["text"] for each in reports)


def test_reads_and_writes_are_counted_for_each_work_item():
    source = """kernel void k(global int *a, global int *same, constant int *c) {
        int x = get_global_id(0), y = get_global_id(1), sum = c[0];
        for (int i = 0; i < x + 10 * y; i++) sum += a[i];
        if (x == 4) atomic_inc(same + 99);
    }"""
    data = np.zeros(100, np.int32)
    run = launch(source, [data, data, [0]], (5, 3), (2, 2), options="-cl-std=CL3.0")
    y, x = np.indices((3, 5))
    assert run.reads.tolist() == (x + 10 * y + (x == 4)).tolist()
    assert run.writes.tolist() == (x == 4).tolist()
    assert run.outputs["a"][99] == 3
    assert run.html().count('class="item ') == 15


@pytest.fixture
def clpy_launch(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("shift.cl").write_text(SHIFT, encoding="utf-8-sig")

    def clpy_launch(words, status=0):
        assert main(["launch", *words.split()]) == status
        return capsys.readouterr()

    return clpy_launch


def test_the_command_prints_buffers_reports_and_counts(clpy_launch):
    np.save("data.npy", np.array([7, 0], np.int32))
    assert clpy_launch("shift.cl --global 1 --arg a=data.npy").out == "a = [7 7]\n"
    assert clpy_launch("shift.cl --global 1 --arg a=5,6,7").out == "a = [5 5 7]\n"
    words = "shift.cl --global 4 --arg a=arange:2x2 --check --profile --html p.html"
    printed = clpy_launch(words, status=1)
    assert printed.out.startswith("a = [[0 ")
    assert "shift.cl:2:5: error: out-of-bounds write" in printed.err
    assert "executions  sectors" in printed.err and "clpy check: 2 errors" in printed.err
    assert "<svg" in Path("p.html").read_text()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("shift.cl --global 1", 2, "nothing for `global int* a`"),
        ("shift.cl --global 1 --arg a=64", 2, "write a=zeros:64"),
        ("shift.cl --global 1 --arg a=arrange:4", 2, "expected a number, a list"),
        ("shift.cl --global 1 --arg a=ones:4:float32", 2, "takes an array of int32"),
        ("shift.cl --global 1 --arg a=absent.npy", 1, "No such file"),
        ("shift.cl --global 5 --local 2 --arg a=ones:9", 1, "does not divide"),
        ("absent.cl --global 1", 1, "No such file"),
    ],
)
def test_the_command_names_mistakes(clpy_launch, words, status, message):
    assert message in clpy_launch(words, status).err


def test_notebook_tools_cost_other_users_nothing(run_python):
    script = """
        import sys, clpy_runtime.api
        assert not [name for name in sys.modules if name.startswith("clpy_runtime.lab")]
        import clpy_runtime.lab
        print([name for name in ("IPython", "ipykernel", "jupytext") if name in sys.modules])
    """
    assert run_python(script) == "[]\n"
