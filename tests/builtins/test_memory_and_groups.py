"""Work-item queries, vector loads, async copies, atomics and printf."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.builtins.running import DTYPES
from tests.running import run


def test_queries_of_a_dimension_chosen_at_run_time():
    source = """
    kernel void k(global ulong8 *out, uint dimensions) {
        for (uint d = 0; d < dimensions; d++)
            out[get_global_linear_id() * dimensions + d] = (ulong8)(
                get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                get_global_size(d), get_enqueued_local_size(d), get_num_groups(d),
                get_local_linear_id());
    }"""
    size, group, offset = (4, 6, 1, 1), (2, 3, 1, 1), (5, 7, 0, 0)
    out = np.zeros((6, 4, 4, 8), "u8")
    options = "-cl-std=CL3.0"
    run(source, size[:2], out, np.uint32(4), group=group[:2], offset=offset[:2], options=options)
    for y, x, d in np.ndindex(6, 4, 4):
        at = (x, y, 0, 0)[d]
        assert out[y, x, d].tolist() == [
            *(at + offset[d], at % group[d], at // group[d], offset[d]),
            *(size[d], group[d], size[d] // group[d], y % 3 * 2 + x % 2),
        ]


def test_only_the_aligned_forms_pad_three_halves_to_four():
    source = """
    kernel void k(global half *halves, global float *packed, global half *padded) {
        int i = get_global_id(0);
        vstore3(vloada_half3(i, halves), i, packed + 1);
        vstorea_half3(vload_half3(i, halves + 1), i, padded);
    }"""
    halves, packed, padded = np.arange(80, dtype="f2"), np.zeros(61, "f4"), np.zeros((20, 4), "f2")
    run(source, (20,), halves, packed, padded)
    assert_array_equal(packed[1:].reshape(20, 3), halves.reshape(20, 4)[:, :3])
    assert_array_equal(padded, np.pad(halves[1:61].reshape(20, 3), [(0, 0), (0, 1)]))


def test_async_copies_gather_and_scatter_with_a_stride():
    source = """
    kernel void k(global const short3 *in, global short3 *out) {
        local short3 tile[37];
        int first = 37 * 3 * get_group_id(0);
        event_t event = async_work_group_strided_copy(tile, in + first, 30, 3, 0);
        event = async_work_group_copy(tile + 30, in, 7, event);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out + first, tile, 37, 2, 0);
        wait_group_events(1, &event);
    }"""
    given = np.arange(2 * 111 * 4, dtype="i2").reshape(2, 111, 4)
    out, expected = np.zeros_like(given), np.zeros_like(given)
    run(source, (10, 2), given, out, group=(5, 2))
    expected[:, :60:2], expected[:, 60:74:2] = given[:, :90:3], given[0, :7]
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("int", "atomic_{}"),
        ("long", "atomic_{}"),
        ("ulong", "atom_{}"),
        ("uint", "atomic_fetch_{}"),
    ],
)
def test_atomics_combine_the_values_of_all_items(name, pattern):
    operations = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
    operations |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    updates = "".join(
        f"{pattern.format(each)}(totals + {index}, values[get_global_id(0)]);"
        for index, each in enumerate(operations)
    )
    total_type = f"atomic_{name}" if "fetch" in pattern else name
    source = f"kernel void k(global {total_type} *totals, global {name} *values) {{ {updates} }}"
    values = (np.random.default_rng(4).integers(-(2**31), 2**31, 1000) | 6).astype(DTYPES[name])
    totals = np.full(len(operations), 77, values.dtype)
    run(source, values.shape, totals, values, options="-cl-std=CL3.0")
    expected = [each.reduce(values, dtype=values.dtype, initial=77) for each in operations.values()]
    assert_array_equal(totals, expected)


def test_atomics_return_the_old_value():
    source = """
    kernel void k(global int *tickets, global uint *shared, global float *swapped) {
        local int counter;
        int i = get_global_id(0);
        counter = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tickets[i] = atomic_inc(&counter);
        if (atomic_cmpxchg(shared, 0, 5) == 0)
            atomic_dec(shared + 1);
        swapped[i + 1] = atomic_xchg(swapped, i + 1.0f);
    }"""
    tickets, shared, swapped = np.zeros((4, 20), "i4"), np.zeros(2, "i4"), np.zeros(81, "f4")
    run(source, (80,), tickets, shared, swapped, group=(20,))
    assert_array_equal(np.sort(tickets), [range(20)] * 4)
    assert_array_equal(shared, [5, -1])
    assert_array_equal(np.sort(swapped), range(81))


@pytest.mark.parametrize("name", ["half", "float", "double"])
def test_c11_atomics_on_floats(name):
    source = """
    kernel void k(global ATOMIC *totals, global atomic_flag *flag) {
        T x = get_global_id(0), seen = atomic_load(totals);
        while (!atomic_compare_exchange_weak(totals, &seen, seen + x)) {}
        atomic_fetch_sub_explicit(totals + 1, x, memory_order_relaxed, memory_scope_device);
        atomic_fetch_max_explicit(totals + 2, x, memory_order_acq_rel);
        atomic_fetch_min(totals + 3, -x);
        if (!atomic_flag_test_and_set(flag))
            atomic_store(totals + 4, atomic_exchange(totals + 4, (T)9) + 1);
    }"""
    totals = np.zeros(5, DTYPES[name])
    options = f"-cl-std=CL3.0 -D T={name} -D ATOMIC=atomic_{name}"
    run(source, (50,), totals, np.zeros(1, "i4"), options=options)
    assert_array_equal(totals, [1225, -1225, 49, -49, 1])


def test_printf(capfd):
    cases = {
        '"%5d|%-5u|%#x|%o", -3, 4u, 255, 8': "   -3|4    |0xff|10",
        '"%hhd %hu %u %ld", 200, -1, -1, -5000000000': "-56 65535 4294967295 -5000000000",
        '"%.2f %e %g", 0.125h, 1.5f, 1e100': "0.12 1.500000e+00 1e+100",
        '"%+v3hhd %.1v2hf", (char3)(1, -2, 3), (half2)(1, 2)': "+1,-2,+3 1.0,2.0",
        '"%v2hhx", (char2)(-1, 1)': "ff,1",
        '"%c%%%.2s", 65, "%s!"': "A%%s",
        '"%d", printf("")': "0",
        '"%s %n %d", 1': "%s %n %d",
    }
    calls = "".join(f'printf({arguments}); printf("\\n");\n' for arguments in cases)
    run(f"kernel void k(void) {{ {calls} }}", (1,))
    assert capfd.readouterr().out.splitlines() == list(cases.values())


def test_a_pointer_converts_only_to_the_space_that_it_points_into():
    source = """
    kernel void k(global int4 *out) {
        local int shared[4];
        int own = 0, i = get_global_id(0);
        int *pointers[] = {(global int *)out, shared + i, &own}, *p = pointers[i];
        out[i] = (int4)(to_global(p) == p, to_local(p) == p, to_private(p) == p, get_fence(p));
    }"""
    out = np.zeros((3, 4), "i4")
    run(source, (3,), out, options="-cl-std=CL3.0")
    assert_array_equal(out, [[1, 0, 0, 2], [0, 1, 0, 1], [0, 0, 1, 2]])
