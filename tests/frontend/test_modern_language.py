"""What OpenCL C 2.0 and 3.0 add to the language itself."""

# ruff: noqa: E501 (each case stays on one line)

import pytest

from tests.frontend.building import compiled, failure, in_kernel, result_of, table


@pytest.mark.parametrize("version", ["CL2.0", "CL3.0"])
@table("""
    12   void add(long *p) { *p += 4; } @ long x = 4; *out = 0; add(&x); add(out); x + *out
    5    long x = 5; generic long *p = one ? &x : (long *)out; *p
    1    long *p = out; (global long *)p == out && p == out
    3    float f[4] = {1, 2, 3, 4}, *p = f; vload2(one, p).x
    2    float whole, *p = &whole; fract(2.5f * one, p); whole
    7    global int g = 6; @ g += one; g
    0    int zeros[9]; @ zeros[8 * one]
    4    int g; int g; int g = 4; @ g
    3    int next(void) { static int calls = 1; return ++calls; } @ next(); next()
    9    int t[] = {8, 9}; global int *p = &t[1]; @ *p
    2    int *p = (int[]){1, 2}; @ p[one]
    6    atomic_int a = ATOMIC_VAR_INIT(5); @ atomic_fetch_add(&a, one); atomic_load(&a)
    8    memory_order order = memory_order_relaxed; sizeof(atomic_size_t) + order
    1    __attribute__((overloadable)) int f(global long *p) { return 1; } __attribute__((overloadable)) int f(long *p) { return 2; } @ f(out)
""")
def test_values(expected, line, version):
    assert result_of(line, f"-cl-std={version}") == int(expected)


@table("""
    changes the address space  long *p = out; global long *q = p;
    changes the address space  constant int x = 1; @ const int *p = &x;
    changes the address space  constant int x = 1; @ (int *)&x;
    must point to __global, __constant or __local  kernel void f(int *p) {} @
    __constant or __global  local int x; @
    not a compile-time constant  int a = 1; int b = a; @
    atomic functions  atomic_int a; @ a = 1;
    atomic_load()  atomic_int a; @ int x = a;
""")
def test_errors(expected, line):
    assert expected in failure(in_kernel(line), "-cl-std=CL3.0")


@pytest.mark.parametrize(
    "source",
    [
        "kernel void k(read_write image2d_t i) { write_imagef(i, 0, read_imagef(i, (int2)(1))); }",
        "void f(__generic int *p) {}",
        "kernel void k(global int *global *p) {}",
    ],
)
def test_the_default_version_asks_for_a_later_one(source):
    assert "2.0" in failure(source)
    assert compiled(source, "-cl-std=CL2.0").log == ""
