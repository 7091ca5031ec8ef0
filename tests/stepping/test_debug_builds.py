"""What -g does to a program when no debugger is there."""

import numpy as np
import pyopencl as cl
import pytest

from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.contract.listings import listings
from clpy_runtime.compiler.ir.parser import parse_function
from clpy_runtime.compiler.ir.printer import format_function

ASSORTED = """
typedef struct Link { global struct Link *next; union { half2 h; bool b; }; } Link;
typedef struct { int scale, shifts[2]; } Settings;
global int base = 5;
constant int steps[2] = {3, 4};
constant int *global chosen = steps + 1;
int gather(int x) { return work_group_reduce_add(x); }
kernel void k(global int *out, Settings settings) {
    const int squares[] = {0, 1, 4, 9};
    Link link = {0};
    int id = get_global_id(0), x = ({ int y = squares[id % 4]; y + base; });
    again: switch (x % 3) { case 0: x += *chosen; goto again; case 1: x *= 2; default: x++; }
    for (int i = 0; i < 2; i++) x += gather(x) + gather(i) + (int[]){1, 2}[i];
    out[id] = x * settings.scale + settings.shifts[id & 1] + link.b;
}
"""


def test_results_are_the_same(rt):
    settings = np.array([2, 10, 20], np.int32).tobytes()
    plain, debugged = np.zeros((2, 24), np.int32)
    for out, flag in ((plain, ""), (debugged, "-g")):
        rt.run(ASSORTED, (24,), out, settings, group=(12,), options=f"-cl-std=CL3.0 {flag}")
    assert plain.all() and debugged.tolist() == plain.tolist()


@pytest.mark.parametrize(("options", "ending"), [("-g", ", on line 303 of source.cl;"), ("", ";")])
def test_a_crash_gives_its_line_if_that_is_known(rt, capfd, options, ending):
    source = (
        "\n" * 300
        + """void put(global int *p) {
        int x = get_global_id(0);
        p[4] = x;
    }
    kernel void k(global int *p) { put(p); }"""
    )
    with pytest.raises(cl.Error):
        rt.run(source, (1,), None, options=options)
    rt.queue.finish()
    assert f"invalid memory at 0x10{ending}" in capfd.readouterr().err


def test_each_text_is_listed_under_a_name_of_its_own():
    first = Unit("opencl-c", b"1", "", {"a/x.h": b"a"}, {"b/x.h": b"b", "/c/x.h": b"c", "d": None})
    second = Unit("opencl-c", b"2", "", {"a/x.h": b"a"}, {})
    names = [{path: each.name for path, each in unit.items()} for unit in listings([first, second])]
    assert names == [
        {"<source>": "source.cl", "b/x.h": "x.h", "/c/x.h": "/c/x.h", "a/x.h": "x2.h"},
        {"<source>": "source2.cl", "a/x.h": "x2.h"},
    ]


def test_statements_survive_printing():
    text = "function f(%0:ptr)\n  statement %0, %0 [(1 2) has_barrier]\n  break function"
    function = parse_function(text)
    assert function.body.regions[0][0].attr == ((1, 2), True)
    assert format_function(function) == text
