import re
from html.parser import HTMLParser

import pytest

from clpy_runtime._cli import main
from clpy_runtime.compiler.explain.stages import STAGES

SOURCE = """#include "scale.h"
kernel void blend(global float *out, global const float *in, global const int *at, int n) {
    local float tile[256];  // </td><script>alert("&amp;")</script> }
    int i = get_global_id(0);
    int half_n = n / 2;
    float x = in[at[i]];
    tile[get_local_id(0)] = in[2 * i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x > half_n)
        out[i] = SCALE * x + tile[0];
}
kernel void spin(global int *lock) {
    while (atomic_xchg(lock, 1)) {}
}
"""


@pytest.fixture
def explain(capsys, tmp_path):
    (tmp_path / "scale.h").write_text("#define SCALE 2.5f\n")
    (tmp_path / "k.cl").write_text(SOURCE)

    def explain(*words, subject=tmp_path / "k.cl", status=0):
        assert main(["explain", *map(str, (subject, *words))]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return explain


def notes_by_line(text):
    notes = {}
    for number, rest in re.findall(r"^ *(\d*) \| (.*)", text, re.MULTILINE):
        if number:
            current = notes.setdefault(int(number), [])
        else:
            current.append(rest.strip(" ^"))
    return notes


@pytest.mark.parametrize("width", ["1", "8"])
def test_the_source_says_how_each_line_runs(explain, monkeypatch, width):
    monkeypatch.setenv("CLPY_WIDTH", width)
    text = explain("--kernel", "blend", "--stage", "source")
    notes = notes_by_line(text)
    assert list(notes) == list(range(2, 12))
    assert f"Width {width} " in text
    assert notes[4] == ["i: linear (step 1)"]
    assert notes[5] == ["half_n: uniform"]
    assert notes[6] == ["x: varying", "read in: gathered", "read at: contiguous"]
    assert notes[7] == ["write tile: contiguous", "read in: strided (8 bytes apart)"]
    assert notes[8] == ["barrier (cuts the loop over work-items)"]
    assert notes[9] == ["branch: varying"]
    assert notes[10] == ["write out: contiguous", "read tile: uniform"]


def test_every_stage_is_shown_and_the_width_has_a_reason(explain):
    assert "[llvm]" not in explain()
    text = explain("--stage", "all")
    assert text.startswith("==== blend: How the source runs")
    assert all(f"[{stage}]" in text for stage in STAGES)
    assert all(piece in text for piece in ("2.5f", "function blend(", "define ", "clpy_kernel:"))
    assert re.search(r"Width 1 .*atomic", text)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_in_the_page_source_text_stays_text(explain, tmp_path):
    explain("--html", tmp_path / "k.html")
    page = Page((tmp_path / "k.html").read_text())
    assert "script" not in page.tags
    assert all(line in page.text for line in SOURCE.splitlines()[1:])
    assert "read in: gathered" in page.text


@pytest.mark.parametrize(
    "word", ["CL_INVALID_WORK_GROUP_SIZE", "-54", "cl_invalid_work_group_size"]
)
def test_an_error_code_lists_its_calls_and_reasons(explain, word):
    text = explain(subject=word)
    assert text.startswith("CL_INVALID_WORK_GROUP_SIZE (-54)\n")
    assert "clEnqueueNDRangeKernel" in text
    assert "does not divide global_work_size" in text
    assert "clCreateBuffer" not in text


def test_mistakes_are_named(explain, tmp_path):
    assert "did you mean CL_INVALID_VALUE?" in explain(subject="CL_INVALID_VALU", status=2)
    assert "not an error code" in explain(subject="-9999", status=2)
    assert "its kernels: blend, spin" in explain("--kernel", "blond", status=2)
    assert "No such file" in explain(subject=tmp_path / "absent.cl", status=1)
    assert "k.cl:5:" in explain("--options=-D half_n=+", status=1)
