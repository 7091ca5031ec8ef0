"""Work-items that run side by side must each behave as if it ran alone."""

import itertools
import mmap

import numpy as np
from numpy.testing import assert_array_equal

from tests.running import noise, run

M32 = 0xFFFFFFFF

ADD = "kernel void k(global int *data, int n) { data[get_global_id(0)] += n; }"


def test_loop_counter_captured_by_some_items():
    """A shared loop counter copied under a per-item condition is kept per item."""
    source = """
    kernel void k(global int *out, global const int *table, int n) {
        int found = -7;
        for (int j = 0; j < n; j++)
            if (table[j] == (int)get_global_id(0)) found = j;
        out[get_global_id(0)] = found;
    }"""
    table, out = noise(2, 30, 0, 48, np.int32), np.zeros(48, np.int32)
    run(source, (48,), out, table, np.int32(30), group=(16,))
    last = {value: j for j, value in enumerate(table.tolist())}
    assert out.tolist() == [last.get(i, -7) for i in range(48)]


def test_guard_with_a_negative_coefficient_on_the_id():
    """A bound written as a falling function of the id selects the right items."""
    source = """
    kernel void k(global int *out, int top) {
        int me = get_local_id(0);
        if (top - 3 * me > 0 && 2 - me <= 0) out[get_global_id(0)] = me;
    }"""
    out = np.full(64, -1, np.int32)
    run(source, (64,), out, np.int32(40), group=(32,))
    me = np.arange(64) % 32
    assert_array_equal(out, np.where((40 - 3 * me > 0) & (me >= 2), me, -1))


def test_values_left_by_a_loop_that_items_leave_at_different_times():
    """After break and continue, each item sees the counter and sum of its own last pass."""
    source = """
    kernel void k(global int2 *out, global const int *limit) {
        int i = get_global_id(0), j, sum = 0, square = -1;
        for (j = 0; j < 20; j++) {
            if ((i + j) % 3 == 0) continue;
            square = j * j;
            if (sum > limit[i]) break;
            sum += j;
        }
        out[i] = (int2)(100 * square + j, sum);
    }"""

    def model(i, limit):
        total, square = 0, -1
        for j in range(20):
            if (i + j) % 3:
                square = j * j
                if total > limit:
                    return [100 * square + j, total]
                total += j
        return [100 * square + 20, total]

    limit, out = noise(8, 53, -10, 150, np.int32), np.zeros((53, 2), np.int32)
    run(source, (53,), out, limit, group=(53,))
    assert out.tolist() == [model(i, n) for i, n in enumerate(limit)]


def test_switch_falls_through_per_item():
    """Cases fall through, default may come first, and continue belongs to the loop."""
    source = """
    kernel void k(global int *out) {
        int i = get_global_id(0), v = 0;
        for (int j = 0; j < 4; j++) {
            switch ((i >> j) % 6) {
            default: v += 1;
            case 1: v += 10; break;
            case 2: v += 100;
            case 3: if (i & 1) continue; v += 1000;
            case 4: v += 10000;
            }
            v *= 2;
        }
        out[i] = v;
    }"""

    def model(i):
        v = 0
        for case in ((i >> j) % 6 for j in range(4)):
            if case in (2, 3) and i & 1:
                v += 100 * (case == 2)
            else:
                v = 2 * (v + [11, 10, 11100, 11000, 10000, 11][case])
        return v

    out = np.zeros(64, np.int32)
    run(source, (64,), out, group=(32,))
    assert out.tolist() == [model(i) for i in range(64)]


def test_goto_into_the_middle_of_a_loop():
    """Items may enter one loop at different labels."""
    source = """
    kernel void k(global int *out) {
        int v = get_global_id(0), steps = 0;
        if (v & 1) goto second;
    first:
        v += 7; steps += 1;
    second:
        v *= 2; steps += 100;
        if (v < 300) goto first;
        out[get_global_id(0)] = v * 1000 + steps;
    }"""

    def model(v):
        v, steps = (2 * v, 100) if v & 1 else (2 * v + 14, 101)
        while v < 300:
            v, steps = 2 * v + 14, steps + 101
        return v * 1000 + steps

    out = np.zeros(200, np.int32)
    run(source, (200,), out, group=(40,))
    assert out.tolist() == [model(i) for i in range(200)]


def test_guarded_loads_at_both_ends_of_a_buffer():
    """A load that an item does not reach is not performed, even beside ones that are."""
    source = """
    kernel void k(global int *out, global const int *in, int n) {
        int i = get_global_id(0);
        out[i] = (i + 3 < n ? in[i + 3] : -1) + (i >= 5 ? in[i - 5] : -2);
    }"""
    n = mmap.PAGESIZE // 4
    data, out = noise(9, n, 0, 1000, np.int32), np.zeros(n, np.int32)
    run(source, (n,), out, data, np.int32(n), group=(64,))  # a whole page, between two guards
    assert_array_equal(out, np.r_[data[3:], [-1] * 3] + np.r_[[-2] * 5, data[:-5]])


def test_guarded_division_does_not_trap():
    """A division that no item reaches, or that only some reach, cannot fault for the rest."""
    source = """
    kernel void k(global int *out, global const int *top, global const int *bottom, int zero) {
        int i = get_global_id(0), a = top[i], b = bottom[i], v = 77;
        if (b != 0 && !(a == INT_MIN && b == -1)) v = a / b + a % b;
        if (b > 100) v = 1000 / zero;
        out[i] = v;
    }"""
    pairs = list(itertools.product([-(2**31), -17, 0, 23], [0, -1, 5, 0, -4, 1]))
    top, bottom = (np.int32(column) for column in zip(*pairs, strict=True))
    out = np.zeros(24, np.int32)
    run(source, (24,), out, top, bottom, np.int32(0), group=(24,))
    assert out.tolist() == [
        77 if b == 0 or (a, b) == (-(2**31), -1) else int(a / b) + a - b * int(a / b)
        for a, b in pairs
    ]


def test_shared_values_assigned_under_a_per_item_condition():
    """Assigning a constant to an argument, or storing to one address, obeys the item's branch."""
    source = """
    kernel void k(global int *out, global int *flags, int trips) {
        int i = get_global_id(0), v = 0;
        if (i % 5 == 2) trips = 6;
        for (int j = 0; j < trips; j++) v += j + 1;
        if (i == 13) flags[0] = v + i;
        if (v < 0) flags[1] = 9;
        out[i] = v;
    }"""
    out, flags = np.zeros(32, np.int32), np.zeros(2, np.int32)
    run(source, (32,), out, flags, np.int32(3), group=(32,))
    assert out.tolist() == [21 if i % 5 == 2 else 6 for i in range(32)]
    assert flags.tolist() == [19, 0]


def test_private_array_indexed_differently_by_each_item():
    """An insertion sort in a private array moves each item's own elements."""
    source = """
    kernel void k(global short *rows) {
        short own[7];
        rows += 7 * get_global_id(0);
        for (int n = 0; n < 7; n++) {
            short *p = own + n;
            while (p > own && p[-1] > rows[n]) { *p = p[-1]; p--; }
            *p = rows[n];
        }
        for (int n = 0; n < 7; n++) rows[n] = own[n];
    }"""
    rows = noise(10, (45, 7), -3000, 3000, np.int16)
    want = np.sort(rows, axis=1)
    run(source, (45,), rows, group=(15,))
    assert_array_equal(rows, want)


def test_one_buffer_passed_as_two_arguments(rt):
    """Without restrict, a store through one argument is seen through another."""
    source = """
    kernel void k(global int *a, global const int *b) {
        int i = get_global_id(0);
        for (int j = 0; j < 4; j++) a[i] += b[i] + j;
    }"""
    buffer = rt.buffer(np.arange(40, dtype=np.int32))
    rt.run(source, (40,), buffer, buffer)
    assert_array_equal(rt.read(buffer, np.int32), 16 * np.arange(40) + 11)


def test_odd_group_sizes_run_each_item_once(rt):
    """Every item runs exactly once, and no other, whatever the group size."""
    add = rt.kernel(ADD)
    for group in (1, 3, 7, 9, 17, 31, 65):
        buffer = rt.buffer(np.zeros(3 * group + 64, np.int32))
        add(rt.queue, (3 * group,), (group,), buffer, np.int32(1))
        assert rt.read(buffer, np.int32).tolist() == [1] * 3 * group + [0] * 64


def test_narrow_index_wraps_between_neighbouring_items():
    """Neighbouring ids need not give neighbouring addresses once an index wraps."""
    source = """
    kernel void k(global int *out, global const int *in, uint start) {
        uchar narrow = get_global_id(0) + 251;
        uint wide = (uint)get_global_id(0) + start;
        out[get_global_id(0)] = in[narrow] + (wide < 512 ? 1000 * in[wide] : 0);
    }"""
    out = np.zeros(32, np.int32)
    run(source, (32,), out, np.arange(512, dtype=np.int32), np.uint32(-3 & M32), group=(32,))
    assert out.tolist() == [(i + 251) % 256 + 1000 * max(i - 3, 0) for i in range(32)]


def test_atomics_run_once_per_active_item():
    """An atomic on a shared address counts each item that reaches it, and only those."""
    source = """
    kernel void k(global int *count, global int *list, global int *bins, global const int *in) {
        int v = in[get_global_id(0)];
        if (v % 3 == 0) list[atomic_inc(count)] = v;
        else atomic_add(bins + (v & 3), 2);
    }"""
    data = noise(11, 300, 1, 1000, np.int32)
    count, kept, bins = np.zeros(1, np.int32), np.zeros(300, np.int32), np.zeros(4, np.int32)
    run(source, (300,), count, kept, bins, data, group=(30,))
    assert_array_equal(np.sort(kept[: count[0]]), np.sort(data[data % 3 == 0]))
    assert_array_equal(bins, 2 * np.bincount(data[data % 3 != 0] & 3))
