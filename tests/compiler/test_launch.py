"""A launch plan must keep every promise that its variant makes to the code."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from clpy_runtime.compiler.contract.abi import HEADER, KernelInfo
from clpy_runtime.compiler.contract.variants import MAX_VARIANTS, plan_launch

extents = st.sampled_from([1, 1, 2, 3, 7, 8, 24, 64, 100, 480, 4099, 1 << 16])


def plan(observes_groups, size, group, threads=2, compiled=()):
    kernel = KernelInfo("k", (), "", None, 0, 0, observes_groups)
    options = {"threads": threads, "huge_buffers": False, "compiled": compiled}
    return plan_launch(kernel, 3, (0, 0, 0), size, group, b"", **options)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.booleans(),
    st.tuples(extents, extents, extents),
    st.none() | st.tuples(*[st.sampled_from([1, 2, 5, 8, 16])] * 3),
    st.sampled_from([1, 2, 3, 64]),
)
def test_the_groups_are_as_the_variant_says(observes_groups, size, group, threads):
    variant, header, groups = plan(observes_groups, size, group, threads)
    local, counts = HEADER.unpack(header)[7:10], HEADER.unpack(header)[10:13]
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
