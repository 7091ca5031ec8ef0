import re

import pytest

from tests.checking.planted import INNOCENT, MEMORY, PLANTED


def marked_lines(case):
    lines = enumerate(case.source.split("\n"), 1)
    return {match[1]: number for number, line in lines if (match := re.search("// (.*)", line))}


def assert_found(case, reports):
    marks = marked_lines(case)
    (kind,) = marks.keys() - {"other"}
    assert [report.kind for report in reports] == [kind]
    (report,) = reports
    places = [report.place, *([report.other[0]] if report.other else [])]
    assert {place.line for place in places} == set(marks.values())
    assert case.says in report.text()


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_reported_once_at_its_line(lab, name):
    assert_found(PLANTED[name], lab.run(PLANTED[name]))


@pytest.mark.parametrize("name", MEMORY)
def test_the_memory_check_alone_finds_it_in_simd_lanes(open_lab, monkeypatch, name):
    monkeypatch.setenv("CLPY_WIDTH", "4")
    assert_found(MEMORY[name], open_lab("memory").run(MEMORY[name]))


@pytest.mark.parametrize("name", INNOCENT)
def test_a_near_miss_raises_no_alarm(lab, name):
    assert [report.text() for report in lab.run(INNOCENT[name])] == []
