"""Work-group and sub-group functions, in groups whose last sub-group is not full."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clpy_runtime.compiler.contract.features import SUB_GROUP_SIZE
from tests.builtins.running import DTYPES
from tests.running import run

GROUP = (7, 3)
ITEMS = 21


def check_groups(name, size, references, guard="true"):
    """Each reference maps the values `x` of `size` neighbouring items to the expression's."""
    stores = "".join(
        f"if ({guard}) out[{row * 2 * ITEMS} + i] = {text};\n"
        for row, text in enumerate(references)
    )
    source = f"""
    kernel void k(global {name} *xs, global {name} *out) {{
        int i = get_group_id(0) * {ITEMS} + get_local_linear_id();
        {name} x = xs[i];
        {stores}
    }}"""
    x = np.random.default_rng(8).integers(-5, 20, (2, ITEMS)).astype(DTYPES[name])
    out = np.zeros((len(references), *x.shape), x.dtype)
    run(source, (2 * GROUP[0], GROUP[1]), x, out, group=GROUP, options="-cl-std=CL3.0")
    for actual, (text, reference) in zip(out, references.items(), strict=True):
        for group, start in np.ndindex(2, -(-ITEMS // size)):
            members = group, slice(start * size, (start + 1) * size)
            expected = np.array(reference(x[members])).astype(x.dtype)
            assert_array_equal(actual[members], expected, text)


def combinations(scope, name):
    lowest = -np.inf if name in ("half", "float") else np.iinfo(DTYPES[name]).min
    return {
        f"{scope}_reduce_add(x)": np.sum,
        f"{scope}_reduce_min(x)": np.min,
        f"{scope}_scan_inclusive_add(x)": np.cumsum,
        f"{scope}_scan_exclusive_max(x)": lambda x: [lowest, *np.maximum.accumulate(x)[:-1]],
        f"{scope}_all(x != 3)": lambda x: all(x != 3),
        f"{scope}_any(2 * (x == 3))": lambda x: any(x == 3),
        f"{scope}_broadcast(x, 2)": lambda x: x[2],
    }


@pytest.mark.parametrize("name", ["uint", "long", "float"])
def test_work_groups(name):
    references = combinations("work_group", name)
    check_groups(name, ITEMS, references | {"work_group_broadcast(x, 1, 2)": lambda x: x[15]})


@pytest.mark.parametrize("name", ["char", "uint", "half"])
def test_sub_groups(name):
    check_groups(name, SUB_GROUP_SIZE, combinations("sub_group", name))


def test_sub_group_shuffles_and_ballots():
    lane, size, ballot = (
        "get_sub_group_local_id()",
        "get_sub_group_size()",
        "sub_group_ballot(x & 1)",
    )
    references = {
        size: len,
        lane: lambda x: range(len(x)),
        "get_num_sub_groups()": lambda x: -(-ITEMS // SUB_GROUP_SIZE),
        f"sub_group_shuffle(x, {size} - 1 - {lane})": lambda x: x[::-1],
        f"sub_group_shuffle_up(x, {lane} > 0)": lambda x: [x[0], *x[:-1]],
        f"sub_group_shuffle_down(x, {lane} < 2)": lambda x: [x[1], x[2], *x[2:]],
        f"sub_group_shuffle_xor(x, {lane} < 4)": lambda x: [*x[[1, 0, 3, 2]], *x[4:]],
        f"sub_group_rotate(x, -1) * ({lane} > 0)": lambda x: [0, *x[:-1]],
        f"sub_group_clustered_rotate(x, 1, 4) * ({lane} == 3)": lambda x: np.eye(len(x))[3] * x[0],
        f"{ballot}.x": lambda x: sum((x & 1) << np.arange(len(x))),
        f"sub_group_inverse_ballot({ballot})": lambda x: x & 1,
        f"sub_group_ballot_bit_count({ballot})": lambda x: sum(x & 1),
        f"sub_group_ballot_inclusive_scan({ballot})": lambda x: np.cumsum(x & 1),
        f"sub_group_ballot_exclusive_scan({ballot})": lambda x: np.cumsum(x & 1) - (x & 1),
        "sub_group_ballot_find_msb(sub_group_ballot(1))": lambda x: len(x) - 1,
        "sub_group_ballot_find_lsb(get_sub_group_ge_mask())": lambda x: range(len(x)),
    }
    check_groups("int", SUB_GROUP_SIZE, references)


def test_only_active_items_take_part():
    references = {"sub_group_broadcast_first(x)": lambda x: x[x > 4][0] * (x > 4)}
    check_groups("int", SUB_GROUP_SIZE, references, guard="x > 4")


def test_a_float_minimum_sees_the_end_of_each_row_in_scalar_code(monkeypatch):
    monkeypatch.setenv("CLPY_WIDTH", "1")
    check_groups("float", ITEMS, {"work_group_reduce_min(i % 21 == 20 ? -9 : x)": lambda x: -9})
