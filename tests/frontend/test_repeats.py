"""A statement that a macro repeats is checked once, and still means what its copies would."""

import numpy as np
import pytest

from clpy_runtime.compiler.contract.abi import BuildError, Unit
from clpy_runtime.compiler.frontends import opencl_c
from tests.running import run

MACROS = """
#define FIVE(x) x; x; x; x; x
#define AROUND(x, y) x; x; x; y; x; x
typedef struct { int a, b; } pair;
pair step(pair p) { return (pair){p.b, p.a + p.b}; }
"""


def kernel(body):
    return f"{MACROS} kernel void k(global int *out) {{ int n = 1; {{ {body}; }} *out += n; }}"


def statements(body):
    program = opencl_c.check(Unit("opencl-c", kernel(body).encode(), "", {}, {})).program
    return program.functions[-1].body.statements[1].statements


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("FIVE(FIVE(n += n > 9 ? 2 : 1))", 42),
        ("FIVE(do { n *= 2; n += (char)1; } while (0))", 63),
        ("pair p = {0, 1}; FIVE(p = step(p)); n = p.b", 8),
        ("AROUND(n *= 2, int n = 100; *out = 1000)", 1008),
        ("int *p[5], i = 0; FIVE(p[i++] = &(int){n++}); n = *p[2] * 10 + *p[3]", 34),
        ("FIVE(do { int m = n; n += m; } while (0))", 32),
        ("n = ({ FIVE(n += 2); })", 11),
    ],
)
def test_each_copy_has_its_effect(body, expected):
    out = np.int32([0])
    run(kernel(body), (1,), out)
    assert out[0] == expected


def test_the_copies_share_a_node_from_the_second_on():
    found = statements("FIVE(FIVE(n += 1))")
    assert len(found) == 25 and len(set(map(id, found))) == 2


def test_an_error_is_found_in_a_copy_that_follows_a_declaration():
    with pytest.raises(BuildError, match="const"):
        statements("AROUND(n += 1, const int n = 0)")
