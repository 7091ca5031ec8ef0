"""The suite's own machinery: what a crash or a hang costs, and what the page does with text."""

import re
import shutil
import sys
from pathlib import Path

from clients.suites import verdict
from conformance.harness.page import render, specification

SUITE = Path(__file__).parents[1] / "conformance"
MISHAPS = """
import ctypes

def test_crash():
    ctypes.string_at(1)

def test_hang_holding_the_gil():
    ctypes.PyDLL(None).sleep(600)

def test_after_them():
    assert ctypes.string_at(b"alive") == b"alive"
"""


def test_a_crash_or_a_hang_costs_one_test(run, tmp_path):
    shutil.copy(SUITE / "conftest.py", tmp_path)
    (tmp_path / "test_mishaps.py").write_text(MISHAPS)
    command = [sys.executable, "-m", "pytest", "--patience=2", tmp_path]
    assert "2 failed, 1 passed" in run(*command, status=1, cwd=SUITE.parent).stdout


def test_the_page_escapes_what_a_runtime_says():
    text = "<script>alert(1)</script>"
    test = {"section": "4.1", "rule": text, "results": {"p": {"outcome": "failed", "detail": text}}}
    sections = {"4.1": {"title": "Platforms", "tests": {text: test}}}
    page = render({"platforms": {"p": {"name": text, "version": text}}, "sections": sections})
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 5


def test_the_matrix_gives_its_date_its_scope_and_its_specifications(run, tmp_path):
    chosen = "--pytest=-k test_repeated_device"
    run(sys.executable, "-m", "conformance", chosen, "--output", tmp_path, cwd=SUITE.parent)
    page = (tmp_path / "matrix.html").read_text()
    assert re.search(r"Run on \d{4}-\d\d-\d\d.*This is a subset.* chose 1 of the \d{3}", page)
    assert "OpenCL API §4.4" in page
    assert [specification(each) for each in ("5.10", "6.15.8", "8")] == [
        "OpenCL API",
        "OpenCL C",
        "OpenCL C",
    ]


def test_only_listed_tests_of_an_outside_suite_may_fail():
    outcomes = {"test_sum": "passed", "test_get_info[device]": "failed"}
    assert verdict("pyopencl-tests", outcomes) == (True, "1 passed, 1 wrong themselves")
    assert not verdict("pyopencl-tests", outcomes | {"test_scan": "failed"})[0]
    assert not verdict("pyopencl-tests", {})[0]
