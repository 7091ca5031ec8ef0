"""A launch plan must keep every promise that its variant makes to the code."""

import math
import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from clpy_runtime.compiler.contract.abi import HEADER, KernelInfo
from clpy_runtime.compiler.contract.variants import (
    MAX_VARIANTS,
    plan_launch,
    resize_launch,
    turn_tiles,
)

extents = st.sampled_from([1, 1, 2, 3, 7, 8, 24, 64, 100, 480, 4099, 1 << 16])


def kernel(observes_groups):
    return KernelInfo("k", (), "", None, 0, 0, observes_groups)


def plan(observes_groups, size, group, threads=2, compiled=()):
    options = {"threads": threads, "huge_buffers": False, "compiled": compiled}
    return plan_launch(kernel(observes_groups), 3, (0, 0, 0), size, group, b"", **options)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.booleans(),
    st.tuples(extents, extents, extents),
    st.none() | st.tuples(*[st.sampled_from([1, 2, 5, 8, 16])] * 3),
    st.sampled_from([1, 2, 3, 64]),
)
def test_the_groups_are_as_the_variant_says(observes_groups, size, group, threads):
    assert_promises_are_kept(plan(observes_groups, size, group, threads), observes_groups, group)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.tuples(extents, extents, extents), st.sampled_from([1, 2, 3, 64]))
def test_turned_tiles_are_as_the_variant_says(size, threads):
    assert_promises_are_kept(turn_tiles(plan(False, size, None, threads), size, threads))


def test_tiles_grow_along_the_lanes():
    size = (2048, 2048, 1)
    first = plan(False, size, None)
    x, y = HEADER.unpack(first.header)[7:9]
    turned_x, turned_y = HEADER.unpack(turn_tiles(first, size, 2).header)[7:9]
    assert x > y and turned_x < turned_y and turned_x * turned_y == x * y


@settings(derandomize=True, max_examples=600, deadline=None)
@given(
    st.booleans(),
    st.tuples(extents, extents, extents),
    st.tuples(extents, extents, extents),
    st.sampled_from([(1, 1, 1), (2, 1, 1), (8, 1, 1), (16, 5, 1), (8, 8, 2)]),
)
def test_a_resized_launch_is_as_the_variant_says(observes_groups, first, second, group):
    first, second = (tuple(map(operator.mul, each, group)) for each in (first, second))
    earlier = plan(observes_groups, first, group)
    if resized := resize_launch(earlier, kernel(observes_groups), second, group, 2):
        assert resized.variant == earlier.variant
        assert resized.header == plan(observes_groups, second, group).header
        assert_promises_are_kept(resized, observes_groups, group)


def assert_promises_are_kept(plan, observes_groups=False, group=None):
    variant, header, groups = plan
    size, local, counts = (HEADER.unpack(header)[at : at + 3] for at in (4, 7, 10))
    assert groups == math.prod(counts)
    assert math.prod(local) <= variant.capacity
    for dimension, (extent, each, count) in enumerate(zip(size, local, counts, strict=True)):
        last = extent - each * (count - 1)
        assert 0 < last <= each
        assert last == each or group or not observes_groups
        for actual in {last, each if count > 1 else last}:
            assert actual % variant.multiples[dimension] == 0
            assert variant.group_size[dimension] in (0, actual)


def test_many_group_sizes_share_few_variants():
    compiled = set()
    for items in range(1, 200):
        compiled.add(plan(True, (items, 1, 1), (items, 1, 1), compiled=compiled).variant)
    assert len(compiled) == MAX_VARIANTS + 1
