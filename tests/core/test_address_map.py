from hypothesis import given, settings
from hypothesis import strategies as st

from clpy_runtime.core.address_map import AddressMap

GAP_SIZE_STAYS = st.tuples(st.integers(0, 9), st.integers(1, 70), st.booleans())


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(GAP_SIZE_STAYS, max_size=12), st.integers(0, 400), st.integers(1, 200))
def test_it_finds_exactly_the_blocks_that_share_a_byte(blocks, start, size):
    found, kept, end = AddressMap(), [], 0
    for gap, length, stays in blocks:
        block = range(end + gap, end := end + gap + length)
        found.add(block.start, length, block)
        if stays:
            kept.append(block)
        else:
            found.discard(block.start, length)
    assert set(found.values()) == set(kept)
    assert found.at(start) == next((each for each in kept if start in each), None)
    touching = [each for each in kept if set(each) & set(range(start, start + size))]
    assert sorted(found.touching(start, size), key=min) == touching
