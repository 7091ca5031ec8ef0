"""Blocks, and the types and functions of pipes and device queues, as the front end sees them."""

# ruff: noqa: E501 (each case stays on one line)

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Variant
from tests.frontend.building import compiled, failure, in_kernel, result_of, table

OPTIONS = "-cl-std=CL2.0"


@table("""
    12   int n = 5 * one; int (^add)(int) = ^(int x) { return x + n; }; n = 0; add(7)
    6    ^int(int x) { return 2 * x; }(3)
    8    int a = one; ^{ int b = 3; return ^{ return 5 * a + b; }(); }()
    4    global int g = 3; int (^next)(void) = ^{ return ++g; }; @ ^{ return next(); }()
    9    static long (^const nine)(void) = ^long { return 9; }; nine()
    28   int t[] = {1, 2, 3}; ^{ t[1] = 16; }(); t[one] + ^{ return sizeof t; }()
    3    const int n = 3; ^{ char t[n]; return sizeof t; }()
    7    typedef struct { char c; double d; } S; typedef S (^Maker)(char); @ bool b = one; S s = {1, 4}; Maker m = ^(char c) { S t = s; t.c = c + b; return t; }; m(2).c + m(2).d
    2    int x = 1; ^(int x) { return x; }(2)
    3    long n = 0; for (int i = 0; i < 3; i++) { __auto_type b = ^{ if (i) goto end; return 0; end: return i; }; n += b(); } n
    4    ndrange_t r = {0}; int n = 0; get_kernel_work_group_size((n = 4, ^{})); n
    6    5 ^ (one + 2)
    1    queue_t q = CLK_NULL_QUEUE; struct { clk_event_t e; ndrange_t r; } s = {0}; q == CLK_NULL_QUEUE && s.e == 0 && !is_valid_reserve_id(CLK_NULL_RESERVE_ID)
    5    typedef int queue_t; @ queue_t pipe = 5; pipe
""")
def test_results(expected, line):
    assert result_of(line, OPTIONS) == int(expected)


@table("""
    read-only object  int n = 0; ^{ n = 1; }();
    read-only object  void (^b)(void) = ^{}; b = b;
    has no '__block'  __block int n;
    must be initialised  void (^b)(void);
    cannot be extern  extern void (^b)(void); @
    initialising 'int (^)(void)' where 'void (^)(int)'  void (^b)(int) = ^{ return 1; };
    cannot capture the block 'b'  void (^b)(void) = ^{}; ^{ b(); }();
    static block cannot capture  static int (^b)(void) = ^{ return one; };
    a parameter cannot be a block  void f(void (^b)(void)); @
    the result cannot be a block  typedef void (^B)(void); B f(void); @
    the result cannot be a block  ^{ return ^{}; };
    element cannot be a block  void (^b[2])(void);
    'b' cannot be a block  struct S { void (^b)(void); }; @
    points to cannot be a block  void (^*b)(void);
    cannot take the address  void (^b)(void) = ^{}; &b;
    is not a struct  int (^b)(void) = ^{ return one; }; b.one;
    incompatible types  (one ? ^{} : ^{})();
    cannot be variadic  ^(int n, ...) {};
    needs a list of parameters  int (^b);
    too few arguments to the block  ^(int n) {}();
    not in a loop  for (;;) ^{ break; }();
    undeclared label  end: ^{ goto end; }();
    only a function or a block  (one + 1)();
    recursion is not allowed  void f(void) { ^{ f(); }(); } @ f();
    needs a block here  enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), out);
    and then a block  enqueue_kernel(get_default_queue(), ndrange_1D(1), ^{});
    only take pointers to __local  enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(int n) {}, 4);
    needs 1 local size(s)  enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *p) {});
    must be an integer  enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *p) {}, 1.f);
    takes 2 argument(s)  get_kernel_sub_group_count_for_ndrange(^{});
    cannot have the type 'clk_event_t'  kernel void f(clk_event_t e) {} @
    cannot be declared here  queue_t q; @
    a pipe can only be a parameter  pipe int p;
    either read_only or write_only  void f(read_write pipe int p); @
    a pointer to '__read_only pipe int'  void f(pipe int *p); @
    incomplete type 'void'  void f(pipe void p); @
    needs a write_only pipe  void f(pipe int p, int n) { write_pipe(p, &n); } @
    needs a pointer to 'int'  void f(pipe int p, float x) { read_pipe(p, &x); } @
    cannot store a packet  void f(pipe int p, const int n) { read_pipe(p, &n); } @
    takes 2 or 4 arguments  void f(pipe int p) { read_pipe(p); } @
    must be a pipe  get_pipe_num_packets(out);
    incompatible types  void f(write_only pipe int p); void g(pipe int p) { f(p); } @
""")
def test_errors(expected, line):
    assert expected in failure(in_kernel(line), OPTIONS)


@table("""
    blocks need  ^{}();
    blocks need  void (^b)(void);
    'pipe' needs  kernel void f(read_only pipe int p) {} @
    'queue_t' needs  queue_t q;
    'read_pipe' needs  read_pipe(0, 0);
""")
def test_older_versions_say_what_is_needed(expected, line):
    assert f"{expected} -cl-std=CL2.0 or later" in failure(in_kernel(line))


def test_a_pointer_that_an_enqueued_block_would_outlive_is_a_warning():
    line = "int t[2]; enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *out = t[0]; });"
    assert "captures 't', whose __private memory" in compiled(in_kernel(line), OPTIONS).log


@table("""
    4  write_pipe(line, &n);
    4  enqueue_kernel(get_default_queue(), 0, ndrange_1D(n), ^{});
    1  while (write_pipe(line, &n)) {}
""")
def test_only_a_loop_that_waits_for_a_pipe_gives_up_the_lanes(expected, line):
    source = f"kernel void k(write_only pipe int line) {{ int n = get_global_id(0); {line} }}"
    code = driver.link([compiled(source, OPTIONS)]).generate("k", Variant(width=4))
    assert code.width == int(expected)
