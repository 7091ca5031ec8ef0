"""Lanes divide by a uniform value through its reciprocal, which has to be exact."""

import numpy as np
import pytest

from tests.running import noise, run
from tests.watching import watching


@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("uint", np.uint32)])
def test_multiples_and_their_neighbours(name, dtype):
    source = f"""kernel void k(global {name} *x, global {name} *divisors, global {name}2 *out) {{
        int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
        {name} d = divisors[get_global_id(1)];
        out[i] = ({name}2)(x[i] / d, x[i] % d);
    }}"""
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    sizes = np.array([1, 2, 3, 7, 49, 641, 65537, most - 1, most, *noise(1, 55, 2, 1 << 20, int)])
    divisors = np.concatenate([sizes, -sizes[1:], [least]]) if least else sizes
    d = divisors[:, None]
    multiples = noise(2, (len(d), 32), least, most, int) // d * d
    ends = np.broadcast_to([least, most, 0, 1] * 8, multiples.shape)
    x = np.hstack([multiples - 1, multiples, multiples + 1, ends]).clip(least, most)
    out = np.zeros((*x.shape, 2), dtype)
    run(source, x.shape[::-1], x.astype(dtype), divisors.astype(dtype), out, width=8)
    assert (out[..., 1] == np.fmod(x, d)).all()
    assert (out[..., 0] == (x - np.fmod(x, d)) // d).all()


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize(("factor", "is_power"), [(2, True), (3, False)])
def test_the_remainder_by_a_doubling_counter_needs_no_division(factor, is_power, width):
    source = f"""kernel void k(global int *x, global int *out, int steps) {{
        int i = get_global_id(0);
        for (uint s = 1, n = 0; n < steps; s *= {factor}, n++) out[n * 64 + i] = x[i] % (int)s;
    }}"""
    x, out = noise(3, 64, -(1 << 31), 1 << 31, np.int32), np.zeros((32, 64), np.int32)
    x[:4] = -(1 << 31), (1 << 31) - 1, -1, 0
    with watching() as builds:
        run(source, (64,), x, out, np.int32(32), width=width)
    divisors = (factor ** np.arange(32)).astype(np.int32).astype(int)
    assert (out == np.fmod(x.astype(int), divisors[:, None])).all()
    assert is_power != any(word in builds[0].build.text for word in ("srem", "fdiv"))
