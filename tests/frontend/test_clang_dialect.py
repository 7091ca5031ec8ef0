# ruff: noqa: E501 (each case stays on one line)
"""What clang accepts beyond OpenCL C, and real programs therefore use."""

import itertools
import operator

import numpy as np
import pyopencl as cl
import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import BuildError
from tests.builtins.running import DTYPES, edge_values
from tests.frontend.building import compiled, failure, in_kernel, result_of, table
from tests.running import Runtime, run, shared_runtime


@table(r"""
    7  __auto_type x = one; __auto_type p = &x; *p + 6
    1  const __auto_type x = (char)one; sizeof x
    8  int a[9]; __auto_type p = a; sizeof p
    4  _Float16 h = 1.5f16; __fp16 *p = &h; *p * 2 + one
    1  enum e : uchar { A = 255 }; sizeof(enum e) * sizeof A
    -2  typedef enum : short { A = -2 } e; e x = A; x
    1065353216  union u { int i; float f; }; ((union u)(float)one).i
    7  int f(a, b, c) float b; int *a; { return *a + b * c; } @ f(&one, 1.5f, 4)
    2  #define F(x) ({ __label__ end; int y = x; if (y) goto end; y = 9; end: y; }) \n @ F(one) + F(one)
    3  typedef int __attribute__((ext_vector_type(32))) v; v x = one; (x + 2)[20 * one]
    64  typedef int __attribute__((ext_vector_type(32))) v; v x = one; x.hi = 3; __builtin_reduce_add(x)
    32  typedef int __attribute__((ext_vector_type(5))) v; sizeof(v)
    19  typedef long v __attribute__((vector_size(256))); v x = 19 * one; global v *p = 0; (p + 1 != 0) * x[31]
    16  int x __attribute__((vector_size(16))); sizeof x
    7  __INT32_TYPE__ n = __INT_MAX__; (n & 6) + (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
    1  __UINT8_TYPE__ c = -1; c == __UINT8_MAX__ && __SIZE_MAX__ == (size_t)-1 && __FLT_EPSILON__ == FLT_EPSILON
    1  int * _Nonnull p = &one; *p
    1  __has_builtin(__builtin_mul_overflow) && __has_builtin(__sync_swap) && __has_builtin(__builtin_ffs)
""")
def test_declarations_and_macros(expected, line):
    assert result_of(line) == int(expected)


@table(r"""
    -1414812757  int a[4]; __builtin_memset(a, 0xAB, sizeof a); a[3 * one]
    65535  int a = 0; __builtin_memset(&a, -1, one + 1); a
    0  long a = 5; __builtin_bzero(&a, 8); a
    1123  char a[] = {1, 2, 3, 4}; __builtin_memmove(a + 1, a, 3 * one); a[0] * 1000 + a[1] * 100 + a[2] * 10 + a[3]
    2344  int a[] = {1, 2, 3, 4}; __builtin_memmove(a, a + one, 12); a[0] * 1000 + a[1] * 100 + a[2] * 10 + a[3]
    98  char a[3]; ((char *)__builtin_memcpy(a, "abc", 2 * one))[1]
    1  char a[] = "ab\xff"; __builtin_memcmp(a, "abc", 3) > 0 && !__builtin_memcmp(a, "abc", one + 1)
    23  char a[] = "ab"; char b[__builtin_strlen("abc")]; 10 * __builtin_strlen(a) + sizeof b
    12  int2 v = (int2)(2, one); __builtin_nontemporal_store(__builtin_nontemporal_load(&v).yx, &v); 10 * v.x + v.y
    1  half h; __builtin_store_halff(one + .5f, &h); __builtin_load_half(&h) == 1.5
    1  int x; __builtin_sadd_overflow(INT_MAX, one, &x) && x == INT_MIN
    11  uint c; uint x = __builtin_addc(UINT_MAX, one, 1, &c); 10 * x + c
    2551  uchar c; uchar x = __builtin_subcb(one, 1, 1, &c); 10 * x + c
    430  100 * __builtin_ffs(8 * one) + 10 * __builtin_ctzl(8 * one) + __builtin_ffs(one - 1)
    1530  100 * __builtin_clzs(one) + __builtin_clrsb(-2 * one) + __builtin_parity(3 * one)
    256  __builtin_rotateright8(one, 1) + __builtin_bitreverse8(one)
    3  constant int c = __builtin_popcount(7); @ c * __builtin_labs(-one)
    1065353216  __builtin_bit_cast(int, (float)one)
    3  __builtin_elementwise_max((int2)(one, 3), (int2)2).y
    2  __builtin_elementwise_abs((char2)(-2 * one)).x
    2  __builtin_elementwise_roundeven(one + 1.5f)
    -3  __builtin_reduce_min((float4)(one, -3, 2, 0))
    24  __builtin_reduce_mul((int4)(one, 2, 3, 4))
    11  __builtin_ldexpf(one, 3) + __builtin_lround(one + 1.5)
    3  __builtin_fpclassify(0, 1, 2, 3, 4, one * 1e-40f)
    -1  __builtin_isinf_sign(-INFINITY * one) * __builtin_isnormal(one + 0.f)
    1  __builtin_LINE() == __LINE__
    5  if (one < 0) __builtin_trap(); 5
    58  *out = 5; long old = __sync_fetch_and_add(out, 3); 10 * old + __atomic_load_n(out, __ATOMIC_SEQ_CST)
    -5  *out = 6; __sync_nand_and_fetch(out, 12)
    10  *out = 5; int a = __sync_bool_compare_and_swap(out, 5, 6); 10 * a + __sync_bool_compare_and_swap(out, 5, 7)
    258  *out = 2; __sync_or_and_fetch((global uchar *)out + 1, 1); __sync_synchronize(); *out
    5  *out = 5; long seen = 4; __atomic_compare_exchange_n(out, &seen, 6, 0, 5, 5); seen
""")
def test_built_ins(expected, line):
    assert result_of(line) == int(expected)


@pytest.mark.parametrize(
    "types", ["int int int", "uint uint int", "uint uint ulong", "int uint long", "long long long", "ulong ulong ulong", "long ulong long", "ulong int uchar"]
)  # fmt: skip
def test_overflow_is_judged_on_the_exact_result(types):
    first, second, result = types.split()
    pairs = list(itertools.product(edge_values(first), edge_values(second)))
    xs, ys = (np.array(each) for each in zip(*pairs, strict=True))
    wrapped, flags = np.zeros((len(xs), 3), DTYPES[result]), np.zeros((len(xs), 3), np.int32)
    names = ("add", "sub", "mul")
    calls = "".join(f"o[3 * i + {n}] = __builtin_{name}_overflow(x[i], y[i], r + 3 * i + {n});" for n, name in enumerate(names))  # fmt: skip
    source = f"kernel void k(global {first} *x, global {second} *y, global {result} *r, global int *o) {{ int i = get_global_id(0); {calls} }}"
    run(source, (len(xs),), xs, ys, wrapped, flags)
    exact = np.array([[getattr(operator, n)(int(x), int(y)) for n in names] for x, y in pairs], object)  # fmt: skip
    assert not ((exact - wrapped.astype(object)) % 256**wrapped.itemsize).any()
    assert (flags == (exact != wrapped.astype(object))).all()


def test_wide_vectors_in_many_lanes():
    source = """typedef int v __attribute__((ext_vector_type(32)));
        kernel void k(global int *p) { global v *q = (global v *)p + get_global_id(0); *q += q->s1; }"""
    rows = np.arange(32 * 40, dtype=np.int32).reshape(40, 32)
    expected = rows + rows[:, 1:2]
    run(source, (40,), rows)
    assert (rows == expected).all()


@table(r"""
    6  *out = 5; __asm__ volatile("" ::: "memory"); *out + one
    1  int x = one; asm("" : "+r"(x)); x
    3  int x, y = 2; __asm("/* none */" : [a] "=r"(x) : "0"(y++), "r"(one)); x + y - 2
    2  int asm(int x) { return x + 1; } @ asm(one); asm(one)
    1  __asm__(""); @ one
    1  int f(int x) { asm("mov.b32 %0, %1;" : "=r"(x) : "r"(x)); return x; } @ one
    1  const int is_ptx = 0; if (is_ptx) asm volatile("bar.sync 0;"); else if (1) ; else asm("nop"); one
    1  int none(int); @ switch (sizeof one) { case 2: none(2); break; case 4: break; default: none(0); } 0 ? none(1) : one
    1  int f(int x) { return x ? f(x - 1) : 0; } @ if (0) f(1); one
    2  int f(int x) { if (sizeof x > 4) return f(x); return x + 1; } @ f(one)
""")
def test_assembly_and_code_that_is_never_reached(expected, line):
    assert result_of(line) == int(expected)


@table(r"""
    2:44: error: inline assembly is not supported  asm("nop");
    inline assembly is not supported  void f() { __asm__ volatile("nop"); } @ if (one) f();
    'none' is called, but defined nowhere  void none(); @ if (0) { in: none(); } if (one) goto in;
    calls itself  void f(int x) { if (0) { in: f(x); } if (x) goto in; } @ f(one);
""")
def test_what_can_be_reached_is_refused(expected, line):
    with pytest.raises(BuildError, match=expected):
        driver.link([compiled(in_kernel(line))])


@table(r"""
    needs a plain name and an initialiser  __auto_type x;
    do not fit in 'uchar'  enum e : uchar { A = 256 };
    must be an integer  enum e : float { A };
    no member of type 'long'  union u { int i; }; (union u)1L;
    'c' is not in the list of parameters  int f(a) int a, c; { return a; } @
    limit of 1,024 components  typedef int v __attribute__((ext_vector_type(2000)));
    works on integers  float f; __builtin_add_overflow(1, 2, &f);
    cannot write to a read-only  __builtin_memset("a", 0, 1);
    is not defined for 'int'  __builtin_elementwise_ceil(one);
    undeclared identifier 'nope'  void unused() { asm("nop" :: "r"(nope)); } @
""")
def test_mistakes(expected, line):
    assert expected in failure(in_kernel(line))


def test_argument_names_need_no_option():
    kernel = shared_runtime().kernel("kernel void k(global int *out) {}")
    assert kernel.get_arg_info(0, cl.kernel_arg_info.NAME) == "out"


def test_a_trap_fails_the_launch_only_if_some_item_reaches_it():
    source = "kernel void k(global int *x) { if (x[get_global_id(0)]) __builtin_trap(); }"
    run(source, (64,), np.zeros(64, np.int32))
    with pytest.raises(cl.Error):
        Runtime().run(source, (64,), np.eye(64, dtype=np.int32)[37])
