"""What a picture shows."""

from xml.etree import ElementTree

import numpy as np

from clpy_runtime.debug.pictures.drawing import as_svg
from clpy_runtime.lab import launch

REVERSE = """kernel void reverse(global int *a, int fence) { // </pre></td><script>alert(1)</script>
    local int t[4];
    int l = get_local_id(0), i = get_global_id(0);
    t[l] = a[i];
    if (fence) barrier(fence);
    a[i] = l < 3 ? t[2 - l] : 0;
}"""


def red_cells(run):
    return {(each.array.name, each.cell) for each in run._scene().racing}


def test_a_barrier_starts_a_step_and_each_group_has_its_own_local_memory():
    run = launch(REVERSE, [range(8), 1], 8, 4)
    first, second = run._scene().steps
    assert second.caption == "After the barrier on line 5"
    seen = [(t.array.name, t.array.group, t.cell) for t in second.touches if t.item.ids == (4,)]
    assert seen == [("t", 1, 2), ("a", None, 4)]
    assert (len(first.touches), red_cells(run)) == (16, set())
    assert run.html().count('type="radio"') == 2


def test_exactly_the_cells_that_race_are_red():
    run = launch(REVERSE, [range(8), 0], 8, 4)
    assert red_cells(run) == {("t", 0), ("t", 2)}
    assert run.html().count('<rect class="race"') == 8  # Two groups both read and write them.
    wrong_fence = launch(REVERSE, [range(8), 2], 8, 4)
    assert {name for name, _ in red_cells(wrong_fence)} == {"t"}


def test_accesses_out_of_bounds_are_drawn_and_source_stays_text():
    run = launch(REVERSE, [range(6), 1], 8, 4)
    drawn = ElementTree.fromstring(as_svg(run._scene()))
    assert len(drawn.findall(".//{*}rect[@class='outside']")) == 4
    for page in run.html(), run._repr_html_():
        assert "<script" not in page and "&lt;script&gt;" in page


def test_a_large_launch_says_why_it_has_no_picture():
    many = launch(REVERSE, [np.zeros(2048, np.int32), 1], 2048, 4).html()
    assert "<svg" not in many and "up to 1,024 work-items" in many
    assert "up to 20,000 cells" in launch(REVERSE, [np.zeros(10**6, np.int32), 1], 8, 4).html()
