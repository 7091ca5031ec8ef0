"""Functions of bits are constant expressions, with the values that they have at run time."""

from tests.frontend.building import result_of, table


@table(r"""
    32  __builtin_clz(0 * ONE)
    62  __builtin_clzl(3 * ONE)
    16  __builtin_ctzs(0 * ONE)
    3  __builtin_ctz(24 * ONE)
    4  __builtin_ffs(24 * ONE)
    3  __builtin_rotateleft8(129, 9 * ONE)
    129  __builtin_rotateleft8(129, 0 * ONE)
    192  __builtin_rotateright8(129, ONE)
    40960  __builtin_bitreverse16(5 * ONE)
    256  __builtin_bswap16(ONE)
    -2  __builtin_copysignf(2, -0.f * ONE)
""")
def test_it_can_initialise_a_constant(expected, line):
    assert result_of(f"constant long c = {line.replace('ONE', '1')}; @ c") == int(expected)
    assert result_of(line.replace("ONE", "one")) == int(expected)
