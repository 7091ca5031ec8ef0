"""The language, one line at a time: a value, and the code that must give it."""

# ruff: noqa: E501 (each case stays on one line)

from tests.frontend.building import result_of, table


@table(r"""
    83   0123 + 0x0 + 0b0
    4    sizeof(0xFFFFFFFF)
    1    -9223372036854775808 < -1.0f * one && -(9223372036854775808L) == LONG_MIN
    1    -9223372036854775808u > 0 && -0x8000000000000000 > 0 && 9223372036854775808 > 0
    8    sizeof(4294967295)
    1    0xFFFFFFFF > 0 && -1 < 0L && -1 > 0u
    -1   18446744073709551615ull
    842  sizeof(1.0) * 100 + sizeof(1.0f) * 10 + sizeof(1.0h)
    12   0x1.8p3f
    1    1.0000000596046447753906251f > 1.0f && 1.000000059604644775390625f == 1.0f
    1    1e400 == INFINITY && .5e1 == 5. && 1e-46f == 0
    -1   '\377'
    97   '\x61'
    24930  'ab'
    7    sizeof("ab" "c\0\x41\n")
    10   "a\n"[one]
    2    sizeof(__func__)
    1    sizeof(true) + false
""")
def test_literals(expected, line):
    assert result_of(line) == int(expected)


@table("""
    -3   -7 * one / 2
    -1   -7 * one % 2
    7    1 + 2 * 3 << 1 >> one
    1    one | 2 & 4 ^ 0
    0    3 > 2 > one
    2    one << 33
    256  (uchar)one << 8
    -1   -one >> 5
    1    (uint)-one >> 31
    4    sizeof((char)1 << 1L)
    -2   ~(uchar)one
    1    !!(one * 0.25f)
    0    (bool)(one * -0.0f)
    1    (bool)(one * 256)
    1    bool b = 0; b += 2 * one; b
    0    bool b = one; b--; b
    1    bool b = one; (float)b
    5    int x = 5; one || x++; !one && x++; x
    6    int x = 5; one && x++; x
    57   int x = 5, y = x++; y * 10 + ++x
    44   uchar c = 200; c += 100 * one; c
    3    int x = 7; x *= 0.5f * one; x
    3    float f = 1.5f * one; f++; ++f
    9    int a, b; a = b = 9 * one; a
    2    (one++, (void)3, 2)
    8    sizeof(one ? 1 : 2.0)
    4294967295  one ? -1 : 0u
    3    one ? 0 ? 2 : 3 : 4
    4    4 * one ?: 5
    6    int x = one - 1; x++ ?: 5 + x
    1    one ? (void)0 : (void)1; 1
    12   int f(int *p) { *p = 10; return 2; } @ int x = 1; x += f(&x); x
    1    int a[2] = {0, 0}, i = 0; a[i++] += 5; i
    1    int zero = one - 1, x = 5 / zero + 5 % zero + INT_MIN / -one; 1
    16777216  (long)(float)(16777216 + one)
    3    half h = 1.5h * one; h + h
    2    half h = one; sizeof(h * 2)
    5    float a = 2 * one, b = 3; a * b - 1
    -5   float a = 2 * one, b = 3; 1 - a * b
    -5   float a = 2 * one, b = 1; b -= a * 3; b
    2    _Generic(1.0f * one, int: 1, float: 2, default: 3)
""")
def test_scalar_operators(expected, line):
    assert result_of(line) == int(expected)


@table("""
    3    (int4)(1, 2, 3, 4).z
    4    (int4)((int2)(1, 2), 3, 4 * one).wzyx.x
    7    (float8)(7 * one).s5
    2    typedef int4 V; @ (V)(1, 2, 3, 4).y
    2    int4 v = 0; ((typeof(v))(1, 2, 3, 4)).y
    3    int4 v = {1, 2, 3, 4}; v.b
    5    int4 v = 5; v.a
    4    int4 v = (int4){1, (int2)(2, 3), 4}; v.w
    -1   ((int4)(bool)one).y
    16   sizeof(int3)
    43   vec_step(char3) * 10 + vec_step(int2) + vec_step(1.0f)
    15   int16 v = (int16)((int8)0, (int4)0, 12, 13, 14, 15); v.sF
    14   int16 v = (int16)((int8)0, (int4)0, 12, 13, 14, 15); v.hi.hi.even.y
    3    int3 v = (int3)(1, 2, 3); v.hi.x
    21   int2 v = (int2)(1, 2); v = v.yx; v.x * 10 + v.y
    12   int4 v = 0; v.wx = (int2)(1, 2); v.w * 10 + v.x + v.y + v.z
    9    int4 v = 0; v.hi.y = 9; v.w
    7    int3 v = 0; v.odd = (int2)(7, 8); v.x + v.y + v.z
    6    int4 v = 5; v.y++; v.y
    6    int4 v = 5; ++v; v.z
    8    int4 v = 0; v[one + 1] = 8; v.z
    3    (int4)(1, 2, 3, 4).wzyx[one]
    -1   ((float2)(one) < 2).x
    8    sizeof(((double2)(1) == 1).x)
    -1   (!(float4)(0 * one)).x
    -1   ((char2)(one) && (char2)(2)).y
    0    ((int2)(one, 0) || 0).y
    2    ((uchar2)(one) << 9).x
    44   ((uchar2)(200) + (uchar)(100 * one)).x
    14   int2 r = (int2)(-one, one) ? (int2)(1, 2) : (int2)(3, 4); r.x * 10 + r.y
    2    float2 r = (int2)(-one, 0) ? 2.0f : 3.0f; r.x
    5    int2 r = one ? (int2)(5) : 0; r.y
    1065353216  as_int(1.0f * one)
    4    as_uchar4(0x01020304 * one).x
    8589934593  as_long((int2)(one, 2))
    3    as_int3((uint4)(1, 2, 3, 4)).z
    2    as_short4((int2)(one, 2)).z
    3    typedef float F __attribute__((ext_vector_type(4))); @ F v = 3; v.w
""")
def test_vectors(expected, line):
    assert result_of(line) == int(expected)


@table("""
    3    int a[3] = {1, 2, 3}, *p = a + 2; *p
    2    int a[3] = {1, 2, 3}; one[a]
    -2   long a[3]; a - (a + 2 * one)
    1    int a[3] = {1, 2, 3}, *p = a + 2; *(p - 2u)
    1    int a[3] = {1, 2, 3}, *p = a + 2; p[(char)-2]
    1    int a[2], *p = a; p++ < a + 1 && p == &a[1] && p != NULL
    5    int x = 5, *p = &x, **q = &p; **q
    6    int a[2][3] = {1, 2, 3, 4, 5, 6}, (*p)[3] = a; p[one][2]
    24   int a[2][3]; sizeof *&a
    1    global int *p = 0; local int *q = NULL; !p && !q
    1    global long *p = (global long *)(size_t)out; p == out
    1    global void *p = out; (global char *)(p + 1) - (global char *)out
    8    int f(int a[static const 3]) { return sizeof a; } @ int a[3]; f(a)
    2    int a = 1, b = 2; *(one ? &b : &a)
    3    typedef int4 U __attribute__((aligned(4))); @ int a[5] = {1, 2, 3}; ((U *)(a + 1))->y
""")
def test_pointers_and_arrays(expected, line):
    assert result_of(line) == int(expected)


@table("""
    24   sizeof(struct { char c; long l; short s; })
    11   sizeof(struct __attribute__((packed)) { char c; long l; short s; })
    5    typedef struct { char c; int i; } __attribute__((packed)) P; @ sizeof(P)
    6    struct S { char c; int i __attribute__((packed)); char d; }; @ sizeof(struct S)
    6    #pragma pack(push, 2) \\n struct S { char c; int i; }; \\n #pragma pack(pop) \\n @ sizeof(struct S)
    64   struct S { char c; } __attribute__((aligned(64))); @ sizeof(struct S)
    32   struct S { char c; _Alignas(16) char d; }; @ sizeof(struct S)
    0    char c __attribute__((aligned(256))); (size_t)&c % 256
    16   _Alignof(float3)
    12   struct S { int a; struct { int b[3]; } t; }; @ __builtin_offsetof(struct S, t.b[2])
    4    struct S { int a, b; }; enum { AT = (size_t)&((struct S *)0)->b }; @ AT
    4    struct S { int n; int rest[]; }; @ sizeof(struct S)
    8    sizeof(union { char c[5]; int i; })
    4    union { int i; uchar c[4]; } u = {0x01020304}; u.c[one - 1]
    7    struct { int a; union { int b; struct { char c, d; }; }; } s = {.d = 7}; s.d
    9    struct __attribute__((packed)) { char c; int4 v; } s; s.v = 9 * one; s.v.z
    1    struct S { int a[2]; } x = {{1, 2}}, y = x; x.a[0] = 5; y.a[0]
    2    struct S { int a; } x = {1}, y = {2}, z; z = x = y; z.a
    2    struct S { int a; } x = {1}, y = {2}; (one ? y : x).a
    99   struct S { int a[100]; } x, y; x.a[99] = 99; y = x; y.a[98 + one]
    21   typedef struct { int a, b; } S; S f(S s) { return (S){s.b, s.a}; } @ S s = {1, 2}; s = f(s); s.a * 10 + s.b
    1    typedef struct { int a; } S; void f(S s) { s.a = 5; } @ S s = {1}; f(s); s.a
    3    typedef struct { int a[3]; } S; S f(void) { S s = {1, 2, 3}; return s; } @ f().a[one + 1]
    6    typedef struct { long a; } S; long f(S s) { return s.a; } @ *out = 6; f(*(global S *)out)
    2    struct N { struct N *next; int v; } b = {0, 2}, a = {&b, 1}; a.next->v
    1    struct S { bool b; } s = {5 * one}, t = s; t.b
    1    struct S { int a; }; @ struct S { char c; }; sizeof(struct S)
    11   enum E { A = -2, B, C = B + 11, D }; @ D
    8    enum { BIG = 1L << 40 }; @ sizeof(BIG)
    1    enum __attribute__((packed)) E { A = 200 }; @ sizeof(enum E)
    1    enum E { A, B }; @ enum E e = A; e++; e == B
""")
def test_structs_unions_and_enums(expected, line):
    assert result_of(line) == int(expected)


@table("""
    0    int a[200] = {one}; a[199 * one]
    24   int a[] = {[4] = 1, 2}; sizeof a
    5    int a[3] = {1, 2, 3, [1] = 5}; a[one]
    0    int a[2][2] = {{1, 2}, [0] = {3}}; a[0][one]
    4    int a[2][2] = {[0][1] = 3, 4}; a[one][0]
    7    int a[6] = {[1 ... 4] = 7, 8}; a[3 + one]
    3    struct { int a, b[2], c; } s = {.b[1] = 2, 3}; s.c
    4    struct { int a, b; } s[] = {1, 2, 3, 4}; s[one].b
    2    struct S { int a; } x = {2}, s[] = {{1}, x}; s[one].a
    5    struct { int2 v; int n; } s = {(int2)(1, 2), 5}; s.n
    2    int2 v[] = {{1, 2}, {3, 4}}; v[one - 1].y
    3    int x = {3}; x
    0    struct { int a; } s = {}; s.a
    4    char s[] = "abc"; sizeof s
    99   char s[3] = {"abc"}; s[2 * one]
    0    struct { char s[8]; int n; } x = {"ab", 5}; x.s[6 + one]
    100  char s[][3] = {"ab", "cd"}; s[one][1]
    2    (int[]){1, 2, 3}[one]
    6    int *p = &(int){5}; ++*p
    3    const int n = 3; int a[n]; sizeof a / 4
    6    constant int N = 2; constant int t[N + 1] = {4, 5, N * 3}; @ t[one + 1]
    5    constant int t[] = {4, 5}; constant int *constant p = &t[2] - 1; @ *p
    98   constant char *constant names[] = {"a", "b"}; @ *names[one]
    2    typedef struct { int a; constant int *p; } S; constant int v = 2; constant S s = {1, &v}; @ *s.p
    3    constant int *constant p = (constant int[]){2, 3}; @ p[one]
    2    typedef struct { int a; } S; constant S s = (S){2}; @ s.a
    7    constant float4 v = (float4)(1, 2, 3, 4) * 2 - 1; @ v.w
    1065353216  constant int bits = as_int(0.5f + 0.25f * 2); @ bits
    1    constant bool b = 1 || 1 / 0; @ b
    5    extern constant int t[]; int f(void) { return t[1]; } constant int t[] = {4, 5}; @ f()
    8    int f(int i) { static constant int t[] = {7, 8}; return t[i]; } @ f(one)
    2    kernel void f(global long *p) { constant int t[] = {1, 2}; *p = t[1]; } @ f(out); *out
    1    int a[70] = {0, 1, [69] = 2}; a[0]++; a[one - 1]
""")
def test_initialisers(expected, line):
    assert result_of(line) == int(expected)


@table("""
    45   int s = 0; for (int i = 0; i < 10 * one; i++) s += i; s
    1    int n = 0; do n++; while (!one); n
    3    int n = 0; do { if (++n < 3) continue; break; } while (one); n
    20   int s = 0; for (int i = 0; i < 10; i++) { if (i & one) continue; s += i; } s
    5    int i = 0; for (;;) if (++i == 5) break; i
    2    int x = 0; if (one) if (!one) x = 1; else x = 2; x
    11   int x = 0; switch (one) { case 0: x = 100; case 1: x += 1; case 2: x += 10; break; default: x = 7; } x
    7    int x = 0; switch (5 * one) { default: x = 7; break; case 1: x = 1; } x
    0    int x = 0; switch (one) { x = 5; case 2: x = 1; } x
    3    int x = 0; switch (one) case 1: x = 3; x
    2    int x = 0; switch (1L << 40 * one) { case 0: x = 1; break; case 1L << 40: x = 2; } x
    4    int x = 0; switch (one) { case 1: switch (one) { case 1: x = 2; break; } x *= 2; } x
    2    int x = 0; switch (7 * one) { case 1 ... 5: x = 1; break; case 6 ... 9: x = 2; } x
    7    int n = 7 * one, x = 0, r = (n + 3) / 4; switch (n % 4) { case 0: do { x++; case 3: x++; case 2: x++; case 1: x++; } while (--r); } x
    1    int x = 1; goto end; x = 2; end: x
    5    int x = 0; again: if (++x < 5 * one) goto again; x
    12   int x = 0; for (int i = 0;; i++) for (int j = 0; j < 5; j++) if (++x == 12 * one) goto done; done: x
    2    int x = 0; if (one) goto inner; if (x) { x = 9; inner: x += 2; } else x = 7; x
    6    int i = 4, s = 0; goto inner; for (i = 0; i < 7; i++) { s++; inner: s++; if (i == 5) continue; } s + one
    3    int f(int x) { int y = ({ if (x) return 3; 4; }); return y; } @ f(one)
    2    int x = 0; for (;;) { x += ({ if (x == 2) break; 1; }); } x
    1    typedef int T; @ goto T; T: one
    6    int s = 0; _Pragma("unroll") for (int i = 0; i < 4; i++) s += i; s
    6    int s = 0; __attribute__((opencl_unroll_hint(2))) for (int i = 0; i < 4; i++) s += i; s
""")
def test_statements(expected, line):
    assert result_of(line) == int(expected)


@table("""
    3    inline int f(int x) { return x + 2; } @ f(one)
    3    static int f(int); static int f(int x) { return x + 2; };; @ f(one)
    3    int f() { return 3; } @ int f(void); f()
    2    typedef int F(int); F f; int f(int x) { return 2 * x; } @ f(one)
    7    kernel void other(global long *p) { *p = 7; } @ other(out); *out
    5    int min(int a, int b) { return a + b; } @ min(2, 3)
    2    float sqrt(float); @ sqrt(4.0f * one)
    4    int length = 4 * one; length
    12   __attribute__((overloadable)) int f(int x) { return 1; } int __attribute__((overloadable)) f(float x) { return 2; } @ f((char)1) * 10 + f(1.0f)
    93   __attribute__((overloadable)) int max(int a, int b, int c) { return 9; } @ max(1, 2, 3) * 10 + max(2, 3)
    2    fmax((float2)(one), 2).x
    1    clamp((float2)(5), 0, one).x
    4    sizeof(pow(2.0f, one))
    1    sizeof(abs((char)one))
    1    int f(global long *__restrict__ p) __attribute__((noinline)); int f(global long *p) { return 1; } @ f(out)
    3    typedef int T; int f(T T) { return T; } @ T x = f(3); x
    4    typedef unsigned int uint; typedef int T; typedef int T; @ sizeof(uint)
    8    __typeof__(*out) x; sizeof x
    1    typeof(*out) *p = out; p == out
    12   sizeof (int[]){1, 2, 3}
    3    int generic = 3; generic
    2    __attribute__(()); @ __attribute__(()); __attribute__((,)) int x = 2; x
    1    __builtin_expect(one, 0)
    31   __builtin_clz(one)
    4    __builtin_shufflevector((int2)(1, 2), (int2)(3, 4), 0, 3).y
    1065353216  float f = one; int i; __builtin_memcpy(&i, &f, sizeof f); i
    1    __builtin_types_compatible_p(typeof(one), int) + __builtin_types_compatible_p(int, uint)
    1065353216  __builtin_astype(1.0f, int)
    3    __builtin_convertvector((float2)(3.5f), int2).x
    1    __builtin_prefetch(out, 0, 3); __builtin_isnan(NAN * one)
    1    int a = 1, __attribute__((unused)) *b; a
    16777216  __builtin_bswap32(one)
    10   __builtin_constant_p(3) * 10 + __builtin_constant_p(one)
    1    _Static_assert(sizeof(long long) == 8, "long"); __extension__ one
    2    int größe = 2, a$b = 1; größe * a$b
""")
def test_functions_and_names(expected, line):
    assert result_of(line) == int(expected)


def test_products_are_fused_unless_a_pragma_says_otherwise():
    code = "float a = 1 + 0x1p-12f * one; (a * a - (1 + 0x1p-11f)) * 0x1p24f"
    assert result_of("#pragma OPENCL FP_CONTRACT OFF\n@" + code) == 0


def test_single_precision_constants():
    assert result_of("sizeof(1.0)", "-cl-single-precision-constant") == 4
