import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.checking.test_planted import assert_found
from tests.checking.twins import CALLS, HARMLESS, TWINS, version

INTS = np.zeros(64, np.int32)
SPOIL = "kernel void k(global int *a) {\nint i = get_global_id(0), x;\na[i] = i == 40 ? x : i;\n}"


@pytest.mark.parametrize("name", TWINS)
def test_a_bug_is_reported_at_its_line_and_its_mended_twin_is_silent(open_lab, name):
    lab = open_lab(TWINS[name].checks)
    wrong, right = (version(TWINS[name], mended=each) for each in (False, True))
    assert_found(wrong, lab.run(wrong, reads=True))
    assert [report.text() for report in lab.run(right, reads=True)] == []


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_looks_wrong_is_silent(open_lab, name):
    lab = open_lab(HARMLESS[name].checks)
    assert [report.text() for report in lab.run(HARMLESS[name], reads=True)] == []


@pytest.mark.parametrize(
    "name", ["member into the next member", "write past the edge", "product overflows"]
)
def test_the_checks_that_keep_no_state_find_it_in_simd_lanes(open_lab, monkeypatch, name):
    monkeypatch.setenv("CLPY_WIDTH", "4")
    wrong = version(TWINS[name], mended=False)
    assert_found(wrong, open_lab("memory,arithmetic").run(wrong))


def test_an_overrun_into_the_next_member_is_still_made(lab):
    source = """struct S { int v[3], n; };
    kernel void k(global struct S *s) { s->v[get_global_id(0)] = 7; }"""
    buffer = lab.buffer(INTS)
    assert len(lab.launch(lab.kernel(source), buffer, size=(4,), group=None)) == 1
    assert lab.read(buffer, INTS)[:5].tolist() == [7, 7, 7, 7, 0]


def test_a_report_has_the_calls_that_led_to_it(lab):
    (report,) = lab.run(version(CALLS["two calls deep"], mended=False))
    stack = [(frame["function"], frame["line"]) for frame in report.as_json()["stack"]]
    assert stack == [("inner", 2), ("outer", 6), ("k", 11)]


@pytest.fixture
def spoilt(lab):
    """A buffer whose int number 40 is undefined."""
    buffer = lab.buffer()
    assert lab.launch(lab.kernel(SPOIL), buffer) == []
    return buffer


def test_only_a_read_of_the_undefined_bytes_is_reported(lab, spoilt):
    lab.read(spoilt, INTS[:40])
    cl.clEnqueueReadBufferRect(
        lab.queue, spoilt, True, (4, 0, 0), (0, 0, 0), (28, 8, 1), 32, 0, 0, 0, INTS.copy()
    )
    assert lab.reports() == []
    cl.clEnqueueReadBuffer(lab.queue, spoilt, True, 160, None, INTS[:1].copy())
    (report,) = lab.reports()
    facts = report.as_json()
    assert (facts["line"], facts["origin"]["object"], facts["origin"]["line"]) == (3, "x", 2)
    assert "clEnqueueReadBuffer(lab.queue, spoilt, True, 160" in facts["read"]["source"]


@pytest.mark.parametrize(
    ("flags", "count"),
    [(cl.CL_MAP_READ, 1), (cl.CL_MAP_READ | cl.CL_MAP_WRITE, 1), (cl.CL_MAP_WRITE, 0)],
)
def test_a_map_for_reading_is_a_read(lab, spoilt, flags, count):
    with cl.clEnqueueMapBuffer(lab.queue, spoilt, True, flags):
        assert len(lab.reports()) == count


def test_the_store_is_still_known_after_a_copy(lab, spoilt):
    staging = lab.buffer()
    cl.clEnqueueCopyBuffer(lab.queue, spoilt, staging, 128, 0, 64)
    lab.read(staging, INTS)
    (report,) = lab.reports()
    assert report.place.line == 3
    assert "index 40" in report.text()


def test_a_read_is_judged_by_what_the_buffer_held_in_its_turn(lab, spoilt):
    gate = lab.own(cl.clCreateUserEvent(lab.context))
    cl.clEnqueueReadBuffer(lab.queue, spoilt, False, 0, None, INTS.copy(), [gate])
    cl.clEnqueueFillBuffer(lab.queue, spoilt, np.int32(0), 0, 256)
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    assert len(lab.reports()) == 1
    lab.read(spoilt, INTS)
    assert lab.reports() == []


def test_an_undefined_result_in_the_hosts_own_array_is_found(lab):
    flags = cl.CL_MEM_USE_HOST_PTR
    buffer = lab.own(cl.clCreateBuffer(lab.context, flags, None, INTS.copy()))
    assert lab.launch(lab.kernel(SPOIL), buffer) == []
    with cl.clEnqueueMapBuffer(lab.queue, buffer, True, cl.CL_MAP_READ):
        assert [report.place.line for report in lab.reports()] == [3]


def test_a_buffer_that_no_kernel_writes_may_be_read_as_it_is(lab):
    unused = lab.buffer()
    source = "kernel void k(global int *a, global int *b) { a[get_global_id(0)] = b != 0; }"
    lab.launch(lab.kernel(source), lab.buffer(), unused)
    lab.read(unused, INTS)
    assert lab.reports() == []
