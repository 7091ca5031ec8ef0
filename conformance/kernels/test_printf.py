"""printf, whose output must have reached standard output when the kernel's event completes."""

import ctypes
import sys

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.rules import case, rule

FORMATS = [
    ("Integers take C's flags, widths and precisions.",
     '"%d|%5i|%-4u|%+.3d|%#x|%#o|%04X", -1, 2, 3u, 4, 255, 8, 171',
     "-1|    2|3   |+004|0xff|010|00AB"),
    ("Length modifiers name char, short and long.",
     '"%hhd %hu %ld %lx", 255, -1, LONG_MIN, ULONG_MAX',
     "-1 65535 -9223372036854775808 " + "f" * 16),
    ("Floats print in fixed, exponent and general form.",
     '"%f %.2e %g %8.1f %G", 1.5f, 1250.0f, 0.25f, -2.0f, 0x1p-20f',
     "1.500000 1.25e+03 0.25     -2.0 9.53674E-07"),
    ("Characters, literal strings and %% print as in C.",
     '"%c%s%5.2s%%", \'a\', "bc", "def"', "abc   de%"),
    ("A vector prints its elements with commas between.",
     '"%v4hld %#v2hhx %4.1v3hlf", (int4)(1, 2, 3, -4), (uchar2)(10, 255), (float3)(1, 2, 3)',
     "1,2,3,-4 0xa,0xff  1.0, 2.0, 3.0"),
]  # fmt: skip


def printed(lab, capfd, source, *arguments, size=1):
    lab.run(source, *arguments, size=[size])
    cl.Finish(lab.queue)
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
    return capfd.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [case("6.15.14.2", *row, id=row[0].split()[0]) for row in FORMATS],
)
def test_format(lab, capfd, arguments, expected):
    assert printed(lab, capfd, f"kernel void test() {{ printf({arguments}); }}") == expected


@rule("6.15.14.1", "Each work-item that calls printf prints once, in any order, and gets 0.")
def test_many_work_items(lab, capfd):
    source = r"""kernel void test(global int *results) {
        int id = get_global_id(0);
        results[id] = id % 3 ? 0 : printf("%d\n", id);
    }"""
    results = np.ones(40, np.int32)
    lines = printed(lab, capfd, source, results, size=40).split()
    assert sorted(map(int, lines)) == list(range(0, 40, 3))
    assert not results.any()
