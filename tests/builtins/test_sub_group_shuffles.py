"""Each way in which a shuffle becomes code: by a distance, through memory, or in one register."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.builtins.running import DTYPES
from tests.running import noise, run
from tests.watching import watching

CL3 = "-cl-std=CL3.0"


def kernel(type, size, body):
    return f"""
    __attribute__((intel_reqd_sub_group_size({size})))
    kernel void k(global {type} *xs, global {type} *out, global uint *sources) {{
        uint lane = get_sub_group_local_id(), distance = get_group_id(0);
        {type} x = xs[lane];
        out += get_global_id(0);
        {body}
    }}"""


@pytest.mark.parametrize(
    ("type", "size"), [("uchar", 64), ("short", 4), ("int", 8), ("float", 32), ("long", 16)]
)
def test_every_distance_and_any_source(type, size):
    lane, distance = np.arange(size), np.arange(size)[:, None]
    sources = noise(size, size, 0, size, np.uint32)
    calls = {
        "shuffle_xor(x, distance)": lane ^ distance,
        "shuffle_down(x, distance)": lane + distance,
        "shuffle_up(x, distance)": lane - distance,
        "rotate(x, -distance)": (lane - distance) % size,
        "shuffle(x, distance - lane)": distance - lane,
        "shuffle_xor(x, sources[lane])": lane ^ sources,
        "shuffle(x, sources[lane])": sources,
    }
    body = "".join(f"out[{n * size**2}] = sub_group_{call};" for n, call in enumerate(calls))
    xs, out = (lane + 3).astype(DTYPES[type]), np.zeros((len(calls), size, size), DTYPES[type])
    run(kernel(type, size, body), (size**2,), xs, out, sources, group=(size,), options=CL3)
    for actual, (call, picks) in zip(out, calls.items(), strict=True):
        picks = np.broadcast_to(picks, actual.shape)
        is_defined = (picks >= 0) & (picks < size)
        assert_array_equal(actual[is_defined], xs[picks[is_defined]], call)


@pytest.mark.parametrize(
    ("source", "loads"), [("lane ^ distance", 0), ("lane + 5", 0), ("sources[lane]", 64)]
)
def test_a_wide_vector_is_never_indexed_lane_by_lane(source, loads):
    text = kernel("double", 64, f"*out = sub_group_shuffle(x, {source});")
    xs, out, sources = np.zeros(64), np.zeros(64), np.zeros(64, np.uint32)
    with watching() as builds:
        run(text, (64,), xs, out, sources, group=(64,), options=CL3)
    code = builds[0].build.text
    assert not re.search(r"extractelement <64 x double> %\w+, i32 %", code)
    assert code.count("load double,") == loads
