# ruff: noqa: E501 (each case stays on one line)
"""clang's built-ins that search, compare strings and align."""

from tests.frontend.building import failure, in_kernel, result_of, table


@table(r"""
    2  char a[4]; (char *)__builtin_mempcpy(a, "abc", 2 * one) - a
    98  char a[4]; ((char *)__builtin_mempcpy(a, "abc", 2 * one))[-1]
    1  char a[] = "a\xff\xff"; (char *)__builtin_memchr(a, -one, 3) - a
    1  char a[] = "abc"; !__builtin_memchr(a, 'c', 2 * one)
    0  char a[] = "ab\0x"; __builtin_strcmp(a, "ab\0y")
    1  char a[] = "ab"; __builtin_strcmp(a, "abc") < 0 && __builtin_strcmp("\xff", a) > 0
    1  char a[] = "abd"; !__builtin_strncmp(a, "abc", 2 * one) && __builtin_strncmp(a, "abc", 9) > 0
    1632  100 * __builtin_align_up(16 * one, 16) + __builtin_align_up(17 * one, 16)
    -8  __builtin_align_down(-one, 8)
    8  char a[__builtin_align_up(5, 4)]; sizeof a
    1  sizeof __builtin_align_up((char)one, 2)
    40  int a[8] __attribute__((aligned(16))); 10 * (__builtin_align_up(a + one, 16) - a) + (__builtin_align_down(a + 3, 16 * one) - a)
    1  __builtin_is_aligned(out, 8) && !__builtin_is_aligned((global char *)out + one, 2)
    1  __builtin_annotation(one, "note") * __builtin_flt_rounds()
    -1  __builtin_dynamic_object_size(out, 0)
""")
def test_built_ins(expected, line):
    assert result_of(line) == int(expected)


@table(r"""
    must be a power of 2  __builtin_align_up(one, 12);
    needs a pointer or an integer  __builtin_is_aligned(1.f, 4);
    needs a pointer  __builtin_strcmp(one, "a");
""")
def test_mistakes(expected, line):
    assert expected in failure(in_kernel(line))
