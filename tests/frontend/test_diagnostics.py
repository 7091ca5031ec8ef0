"""Invalid programs are refused with the rule that they break."""

# ruff: noqa: E501 (each case stays on one line)

import pytest

from tests.frontend.building import compiled, failure, in_kernel, table


@table(r"""
    expected ';'  int x = 1 }  {
    expected ')' before ';'  int x = (1;
    expected an expression before ';'  int x = 1 +;
    before the keyword 'local'  int x, local;
    unknown type name 'flaot'; did you mean 'float'?  flaot x = 1;
    unknown type name 'flaot4'; did you mean 'float4'?  void f(global flaot4 *p) {} @
    unknown type name 'Thing'  Thing f(void) {} @
    'long double' is not a type  long double x;
    missing terminating " character  printf("open);
    did you mean '1.0f'?  float f = 1f;
    invalid digit '9'  int x = 09;
    too large for any integer type  long x = 99999999999999999999;
""")
def test_syntax(expected, line):
    assert expected in failure(in_kernel(line))


@table("""
    undeclared identifier 'cuont'; did you mean 'count'?  int count; cuont = 1;
    did you mean 'CLK_LOCAL_MEM_FENCE'?  barrier(CLK_LOCAL_MEM_FENC);
    undeclared function 'get_gobal_id'; did you mean 'get_global_id'?  get_gobal_id(0);
    no member named 'widht' in 'struct S'; did you mean 'width'?  struct S { int width; } s; s.widht;
    did you mean '->'?  struct S { int a; } *p; p.a;
    did you mean '.'?  struct S { int a; } s; s->a;
    undeclared label 'edn'  goto edn;
    redefinition of 'x'  int x; float x;
    redefinition of 'one'  int one;
    redefinition of 'f'  void f() {} void f() {} @
    redefinition of 'S'  struct S { int a; }; struct S { int a; };
    redefinition of 'a'  a: a: ;
    conflicting types for 'f'  void f(int); void f(float); @
    incomplete type 'struct S'  struct S s;
    incomplete type 'void'  void v;
    'x' is not a function  int x; x();
    too few arguments to 'f'  void f(int x) {} @ f();
    static assertion failed: no  _Static_assert(0, "no");
""")
def test_names(expected, line):
    assert expected in failure(in_kernel(line))


@table("""
    changes the address space  local long *p = out;
    changes the address space  (local long *)out;
    changes the address space  void f(long *p) {} @ f(out);
    changes the address space  char *s = "text";
    different address spaces  local long *p; p == out;
    multiple address spaces  global local int *p;
    must be in the __constant address space  int counter; @
    must be in the __constant address space  static int calls;
    must be initialised  constant int x; @
    not a compile-time constant  constant int x = one;
    __constant address space  constant int x = 1; @ x = 2;
    cannot be in the __global address space  global int x;
    outermost scope of a kernel  void f() { local int x; } @
    outermost scope of a kernel  { local int x; }
    cannot have an initialiser  local int x = 0;
    a parameter cannot be in the __global  void f(global int x); @
    a member cannot have an address space  struct S { local int x; };
""")
def test_address_spaces(expected, line):
    assert expected in failure(in_kernel(line))


@table("""
    exceeds 'float2'  float2 v; v.z;
    illegal vector component name 'xg'  float2 v; v.xg;
    has 5 components  float4 v; v.xxxxx;
    duplicate components  float2 v; v.xx = 1;
    address of a vector's component  float2 v; &v.x;
    use convert_float4()  int4 i; float4 f = i;
    use convert_float4()  int4 i; (float4)i;
    different vector types  int4 i; uint4 u; i + u;
    greater rank  int4 i; i * 2.0f;
    too few elements  (float4)(1, 2, 3);
    cannot be made from a 'int2'  (float4)((int2)(1), 2, 3);
    use any() or all()  int2 v; if (v) {}
    same number and size  char2 c; c ? (int2)(1) : (int2)(2);
    their sizes differ  as_int(1L);
    their lengths differ  1 << (int2)(1);
""")
def test_vectors(expected, line):
    assert expected in failure(in_kernel(line))


@table("""
    compare it with 0  1.0f ? 1 : 2;
    use fmod()  1.0f % 2;
    invalid operand 'float' to unary '~'  ~1.0f;
    incompatible types  global int *p = 5;
    incompatible types  struct S { int a; } s; int x = s;
    not assignable  one + 1 = 2;
    not assignable  int a[2], b[2]; a = b;
    read-only  const int x = 1; x++;
    read-only  const global long *p = out; *p = 1;
    indirection needs a pointer  *one;
    a subscript must be an integer  out[1.0f];
    'break' is not in a loop  break;
    'continue' is not in a loop  switch (one) { case 1: continue; }
    duplicate 'case 1'  switch (one) { case 1: case 2 - 1: ; }
    a case needs an integer constant  switch (one) { case one: ; }
    should return a value  int f() { return; } @
    should not return a value  return 1;
    into a statement expression  goto in; ({ in: 1; });
    is outside 'int[2]'  int a[2] = {[2] = 1};
    no matching function for the call 'dot(float2, float4)'  dot((float2)(1), (float4)(1));
    note: candidate: dot(float2, float2)  dot((float2)(1), (float4)(1));
    'max(int, uint)' is ambiguous  max(1, 2u);
    -cl-std=CL3  atomic_work_item_fence(0, 0, 0);
""")
def test_types_and_statements(expected, line):
    assert expected in failure(in_kernel(line))


@table("""
    recursion is not allowed in OpenCL C: g -> f -> g  void g(); void f() { g(); } void g() { f(); } @ g();
    pointers to functions  int (*f)(void);
    no pointers to functions  void f() {} @ &f;
    variable length arrays  int a[one];
    no 'register' storage class  register int x;
    cannot be called 'main'  int main() { return 0; } @
    bit-fields  struct S { int a : 3; };
    variadic functions  void f(int a, ...); @
    a kernel must return void  kernel int f() { return 1; } @
    must point to __global, __constant or __local  kernel void f(int *p) {} @
    pointer to a pointer  kernel void f(global int *global *p) {} @
    cannot be or hold 'size_t'  typedef size_t N; kernel void f(N n) {} @
    cannot be or hold 'bool'  kernel void f(bool b) {} @
    only be a parameter  image2d_t image;
    a pointer to 'sampler_t'  sampler_t *s;
    only be used on an image  kernel void f(read_only global int *p) {} @
    no matching function  kernel void f(write_only image2d_t i) { read_imagef(i, (int2)(0)); } @
    takes 3 positive integers  kernel __attribute__((reqd_work_group_size(1, 0, 1))) void f() {} @
    only be used on a kernel  __attribute__((reqd_work_group_size(1, 1, 1))) void f() {} @
    known at compile time  printf(one);
""")
def test_restrictions_of_opencl(expected, line):
    assert expected in failure(in_kernel(line))


@table(r"""
    incompatible pointer types  global float *p = out;
    discards qualifiers  const global long *c = out; global long *p = c;
    can end without returning a value  int f(int x) { if (x) return 1; } @
    division by zero  one / 0;
    changes the value 300  char c = 300;
    past the end  int a[2]; a[3] = 1;
    the index 2 is past the end of 'int[2]'  int a[2]; a[2] = 1;
    the index 4 is past the end  const int n = 2; int a[4]; *out = a[n + 2];
    the index -1 is before the start  int a[2]; a[-1] = 1;
    use '==' to compare  if (one = 0) return;
    use '==' to compare  while (one = 0) {}
    the whole body of the 'if'  if (one); return;
    the whole body of the 'for'  for (; one < 3; one++); { *out = 1; }
    comparison is unused; use '=' to assign  one == 2;
    put its type first: (float4)(...)  float4 v = (1.f, 2.f, -3.f, 4.f);
    put its type first: (int2)(...)  int2 v; v = v + (out[0] + 1, one);
    'half' is a keyword to other  int half = one / 2;
    'half' is a keyword to other  struct s { int half; };
    'half' is a keyword to other  void f(int half) {} @
    works only on integers  atomic_add((global float *)out, 1);
    excess elements  int a[1] = {1, 2};
    unknown attribute 'pakced' ignored; did you mean 'packed'?  int x __attribute__((pakced));
    'A' macro redefined  #define A 1 \n #define A 2 \n @
    careful  #warning careful \n @
    unsupported OpenCL extension  #pragma OPENCL EXTENSION cl_acme : enable \n @
""")
def test_warnings(expected, line):
    source = in_kernel(line)
    assert "warning: " in (log := compiled(source).log) and expected in log
    assert compiled(source, "-w").log == ""
    assert expected in failure(source, "-Werror")


@table(r"""
    none  int a[2]; if (2 > 3) a[3] = 1 / 0;
    none  int f(int x) { while (1) if (x) return 1; } @
    none  int f(int x) { switch (x) { default: return 1; } } @
    none  int a[2]; int *end = &a[2]; *out = sizeof a[5];
    none  struct s { int n, items[1]; }; ((global struct s *)out)->items[3] = 1;
    none  if ((one = 0)) return;
    none  #define LOG(x) \n @ if (one) LOG(1);
    none  if (one) \n ;
    none  while (one--); *out = 1;
    none  *out = ({ one == 1; });
    none  int i, j; for (i = 0, j = 0; i < 2; i++, j++) *out = ((void)i, j);
    none  #define SECOND(a, b) (a, b) \n @ *out = SECOND(1, 2);
    none  typedef int v __attribute__((ext_vector_type(2))); v x = (v)(1, 2);
    none  int f(int x) { return sizeof f(x); } @
    none  #define A 1 \n #define A  1 \n @
""")
def test_no_false_warnings(expected, line):
    assert compiled(in_kernel(line)).log == ""


@table(r"""
    in OpenCL C you write 'kernel'  __global__ void add(float *a) {} @
    needs no 'extern "C"'  extern "C" __global__ void add(float *a) {} @
    in OpenCL C you write 'local'  __shared__ float tile[8];
    a kernel can call any function  __device__ int f() { return 1; } @
    get_local_id(0) for threadIdx.x  *out = threadIdx.x;
    you write barrier(  __syncthreads();
    you write (float2)(...)  make_float2(1, 2);
    did you mean 'sqrt'?  sqrtf(2.f);
    pass it a buffer  malloc(4);
    a kernel needs no header  #include <math.h> \n @
""")
def test_words_from_cuda_and_c_are_translated(expected, line):
    assert expected in failure(in_kernel(line)).splitlines()[0]


@pytest.mark.parametrize("call", ["atomic_add(f, 1.f)", "atomic_inc(f)", "atom_max(f, *f)"])
def test_an_atomic_on_a_float_is_not_mended_by_a_cast(call):
    message = failure(in_kernel(f"global float *f = 0; {call};")).splitlines()[0]
    assert "on an atomic_float" in message and "cast" not in message


def test_a_message_shows_its_line_and_the_macros_that_led_there():
    source = "#define INNER(x) x + nope\n#define OUTER INNER(1)\nint f() {\n\treturn OUTER;\n}"
    assert failure(source).splitlines() == [
        "<source>:4:9: error: use of undeclared identifier 'nope'",
        "\treturn OUTER;",
        "\t       ^",
        "<source>:2:15: note: expanded from macro 'OUTER'",
        "#define OUTER INNER(1)",
        "              ^",
        "<source>:1:22: note: expanded from macro 'INNER'",
        "#define INNER(x) x + nope",
        "                     ^",
    ]


def test_messages_follow_includes_and_line_directives():
    assert failure('#include "a.h"', headers={"a.h": b"\n int x;"}).startswith("a.h:2:6: error")
    assert failure('#line 40 "mine.cl"\n\nint x;').startswith("mine.cl:41:5: error")


def test_one_build_reports_each_mistake_once():
    source = """kernel void k(global int *out) {
        flaot a = 1;
        int b = 2
        int c = nope;
        out[0] = a + b + c;
        for (int i = 0; i < ; i++) { out[i] = 1; }
        if (nor) out[1] = (float2)(1).z;
    }"""
    lines = [int(each.split(":")[1]) for each in failure(source).splitlines() if "error:" in each]
    assert sorted(lines) == [2, 3, 4, 6, 7, 7]


def test_the_log_ends_after_twenty_errors():
    log = failure(in_kernel("".join(f"nope{n};\n" for n in range(99))))
    assert log.count("error:") == 21
    assert "too many errors" in log
