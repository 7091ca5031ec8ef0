"""How objects are laid out, initialised and passed."""

import numpy as np
from numpy.testing import assert_array_equal

from tests.running import noise, run


def test_structs_passed_by_value():
    """A struct is one argument, naturally aligned, and each item has its own copy."""
    source = """
    typedef struct { char tag; long big; short small[3]; float scale; } Mixed;
    typedef struct { float a, b; } Pair;
    kernel void k(char before, Mixed m, Pair p, short after, global long *out) {
        int i = get_global_id(0);
        m.small[i % 3] += i;
        out[i] = before + m.tag + m.big + m.small[0] + 2 * m.small[1] + 3 * m.small[2]
               + (long)(m.scale * p.a - p.b) + after + sizeof(Mixed);
    }"""
    layout = np.dtype([("tag", "i1"), ("big", "i8"), ("small", "i2", 3), ("scale", "f4")], True)
    mixed = np.array((-3, 1 << 40, (10, 20, 30), 2.5), layout).tobytes()
    out = np.zeros(20, np.int64)
    run(
        source,
        (20,),
        np.int8(-9),
        mixed,
        np.float32([8, 5]).tobytes(),
        np.int16(600),
        out,
        group=(20,),
    )
    base = -9 - 3 + (1 << 40) + 140 + 15 + 600 + layout.itemsize
    assert out.tolist() == [base + i * (i % 3 + 1) for i in range(20)]


def test_three_component_vectors_take_the_room_of_four():
    """A 3-vector has the size and alignment of a 4-vector, as argument and as member."""
    source = """
    typedef struct { int id; int3 at; int mass; } Body;
    kernel void k(int first, int3 step, int last, global Body *bodies) {
        global Body *b = bodies + get_global_id(0);
        b->at += step * b->id;
        b->mass = first + last + sizeof(Body);
    }"""
    words = noise(3, (9, 12), -50, 50, np.int32)
    want = words.copy()
    want[:, 4:7] += np.int32([1, -2, 3]) * want[:, :1]
    want[:, 8] = 100 + 2000 + 48
    run(source, (9,), np.int32(100), np.int32([1, -2, 3, 77]).tobytes(), np.int32(2000), words)
    assert_array_equal(words[:, [0, 4, 5, 6, 8]], want[:, [0, 4, 5, 6, 8]])


def test_initialisers_fill_what_is_not_named_with_zero():
    """Partial, brace-elided and designated initialisers zero the rest, on every entry."""
    source = """
    constant short flat[3][3] = {1, 2, 3, 4};
    constant int sparse[] = {[4] = 40, 50, [1] = 10};
    kernel void k(global int *out) {
        int i = get_global_id(0), sum = sizeof sparse / sizeof *sparse;
        for (int pass = 0; pass < 2; pass++) {
            int own[3][3] = {{7}, {8, 9}};
            sum += own[i / 3][i % 3];
            own[i / 3][i % 3] = 1000;
        }
        out[i] = sum + 100 * flat[i / 3][i % 3] + 1000 * sparse[i % 6];
    }"""
    out = np.zeros(9, np.int32)
    run(source, (9,), out, group=(9,))
    own, flat = np.array([7, 0, 0, 8, 9, 0, 0, 0, 0]), np.array([1, 2, 3, 4, 0, 0, 0, 0, 0])
    assert_array_equal(out, 6 + 2 * own + 100 * flat + 1000 * np.resize([0, 10, 0, 0, 40, 50], 9))


def test_private_memory_seen_through_unions_and_byte_pointers():
    """Each item's private object is contiguous bytes, whichever type reads it."""
    source = """
    kernel void k(global uint2 *data) {
        int i = get_global_id(0);
        union { uint words[2]; ushort halves[4]; ulong all; } u = {{data[i].x, data[i].y}};
        u.halves[i & 3] = 0xBEEF;
        ((uchar *)&u)[i % 7] ^= 0x55;
        data[i] = as_uint2(u.all);
    }"""
    data = noise(12, (28, 2), 0, 2**32, np.uint32)
    want = data.copy()
    for i, row in enumerate(want):
        row.view(np.uint16)[i & 3] = 0xBEEF
        row.view(np.uint8)[i % 7] ^= 0x55
    run(source, (28,), data, group=(28,))
    assert_array_equal(data, want)


def test_declarators_and_names_that_hide_types():
    """Variables may hide typedef names, and declarators and sizeof parse as in C99."""
    source = """
    typedef int T;
    enum { LOW = -2, MID, HIGH = MID + 10 };
    struct T { T T; };
    kernel void k(global int *out) {
        T grid[2][3] = {{1, 2, 3}, {4, 5, 6}}, (*row)[3] = grid,
          *cells[2] = {grid[1], *grid}, n = 0;
        { int T = 6; out[0] = (T) * 2; out[1] = (T) - 1; }
        out[2] = (T) - 1;
        out[3] = (++row)[0][2] + 10 * 1[cells[1]];
        out[4] = sizeof(n++) + sizeof *row;
        out[5] = n + (struct T){.T = HIGH}.T;
    }"""
    out = np.zeros(6, np.int32)
    run(source, (1,), out)
    assert out.tolist() == [12, 5, -1, 26, 16, 9]
