// Address spaces, qualifiers, attributes, and what OpenCL C takes away from C.

//: 6.7.2 A local variable is shared by a work-group, and a private one by nobody.
TEST {
    local int shared;
    int own = id;
    if (place == 3) shared = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(shared == id - place + 3 && own == id);
}

//: 6.7.3 Constant variables live at program or kernel scope, and may hold each other's addresses.
constant int squares[] = {0, 1, 4, 9};
constant int *constant last = &squares[3];
TEST { constant float2 pair = (float2)(1, 2); CHECK(squares[id % 4] <= *last && pair.y == 2); }

//: 6.7.3 Constant memory can't be written.
constant int fixed = 1;
TEST { REFUSED(fixed = 2;) }

//: 6.7.7 A constant variable needs an initialiser.
REFUSED(constant int fixed;)
TEST {}

//: 6.7.7 A local variable can't have an initialiser.
TEST { local int shared REFUSED(= 1); }

//: 6.7.6 Local variables belong to the outermost block of a kernel.
void helper(void) { REFUSED(local int shared;) }
TEST { helper(); }

//: 6.7.6 In OpenCL C 1.2, a variable at program scope is constant.
//: options -cl-std=CL1.2
REFUSED(global int counter = 0;)
TEST {}

//: 6.7.9 Pointers to different named address spaces don't convert.
TEST { REFUSED(local int *p = memory;) }

//: 6.7.9 Not even a cast leads from one named address space to another.
TEST { REFUSED(constant int *p = (constant int *)memory;) }

//: 6.7.8 In OpenCL C 1.2, a plain pointer points to private memory.
//: options -cl-std=CL1.2
TEST { int own, *p = &own; REFUSED(p = memory;) }

//: 6.7.5 A generic pointer can point to global, local or private memory.
//: needs __opencl_c_generic_address_space
//: options -cl-std=CL3.0
void bump(int *p) { ++*p; }
TEST {
    local int shared[GROUP];
    int own = id;
    shared[place] = id;
    bump(id % 3 == 0 ? (int *)&own : id % 3 == 1 ? (int *)&shared[place] : (int *)&memory[id]);
    CHECK(own + shared[place] + memory[id] == 3 * id + 1);
}

//: 6.15.10 to_global and its kin take a generic pointer back to its own address space.
//: needs __opencl_c_generic_address_space
//: options -cl-std=CL3.0
TEST {
    local int shared;
    int own, *g = memory, *l = &shared, *p = &own;
    CHECK(to_global(g) == memory && to_local(l) == &shared && to_private(p) == &own);
    CHECK((get_fence(g) & ~(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)) == 0);
}

//: 6.7.1 A global variable at program scope starts at its initialiser, or at zero.
//: needs __opencl_c_program_scope_global_variables
//: options -cl-std=CL3.0
global int cells[ITEMS], start = 5, *global pointer = &start;
TEST { static int other = 2; cells[id] += *pointer + other; CHECK(cells[id] == 7); }

//: 6.8 An image is read-only unless it is declared otherwise.
//: needs images
kernel void test(image2d_t image) { REFUSED(write_imagef(image, (int2)0, (float4)0);) }

//: 6.8 A write-only image can't be read.
//: needs images
kernel void test(write_only image2d_t image) { REFUSED(read_imagef(image, (int2)0);) }

//: 6.9.1 A kernel can call another kernel like a function.
kernel void negate(global int *cell) { *cell = -*cell; }
TEST { negate(memory + id); CHECK(memory[id] == -id); }

//: 6.9.2 Hints about vector types and group sizes don't change results.
__attribute__((vec_type_hint(float4), work_group_size_hint(2, 2, 2)))
TEST { CHECK(get_local_size(0) == GROUP); }

//: 6.10 Functions and constants may be static or extern, and functions inline.
extern constant int later;
static constant int hidden = 2;
static inline int sum(void) { return later + hidden; }
constant int later = 3;
TEST { CHECK(sum() == 5); }

//: 6.10 There is no register storage class.
//: options -cl-std=CL1.2
TEST { REFUSED(register) int n = 0; }

//: 6.11 A kernel returns nothing.
REFUSED(kernel int answer() { return 1; })
TEST {}

//: 6.11 A kernel's pointers are to global, local or constant memory.
REFUSED(kernel void other(private int *p) {})
TEST {}

//: 6.11 A kernel takes no bool, whose size the host can't know.
REFUSED(kernel void other(bool flag) {})
TEST {}

//: 6.11 A kernel takes no size_t, whose size the host can't know.
REFUSED(kernel void other(size_t size) {})
TEST {}

//: 6.11 There are no pointers to functions.
void helper(void) {}
TEST { REFUSED(void (*pointer)(void) = helper;) }

//: 6.11 There are no bit-fields.
struct Flags { int ready REFUSED(: 1); };
TEST {}

//: 6.11 An array's length is a constant.
TEST { int cells[4 REFUSED(* one)]; }

//: 6.11 A function can't take a varying number of arguments.
void helper(int first REFUSED(, ...)) {}
TEST {}

//: 6.11 An image can be a parameter, and nothing else.
//: needs images
TEST { REFUSED(image2d_t image;) }

//: 6.11 No function is called main.
REFUSED(kernel void main() {})
TEST {}

//: 6.13.1 packed removes a struct's padding, and aligned adds to it.
typedef struct __attribute__((packed)) { char c; int n; } Tight;
typedef struct { char c; } __attribute__((aligned(32))) Loose;
TEST {
    Tight tight[2] = {{1, 2}, {3, id}};
    CHECK(sizeof(Tight) == 5 && sizeof(Loose) == 32 && tight[one].n == id);
}

//: 6.13.3 aligned places a variable, in private and in local memory.
TEST {
    char own __attribute__((aligned(64)));
    local char shared[3] __attribute__((aligned(128)));
    CHECK((size_t)&own % (64 * one) == 0 && (size_t)shared % (128 * one) == 0);
}

//: 6.13.5 A hint to unroll doesn't change a loop.
//: options -cl-std=CL3.0
TEST {
    int n = 0;
    __attribute__((opencl_unroll_hint(4))) for (int k = 0; k < id; k++) n += 2;
    CHECK(n == 2 * id);
}

//: 6.14 A block captures the values of the variables around it.
//: needs __opencl_c_device_enqueue
//: options -cl-std=CL3.0
TEST { int n = id; int (^add)(int) = ^(int more) { return n + more; }; n = 0; CHECK(add(1) == id + 1); }

//: 6.15.19 An ndrange_t describes a launch that a kernel can make.
//: needs __opencl_c_device_enqueue
//: options -cl-std=CL3.0
TEST { CHECK(get_kernel_work_group_size(^{ memory[0] = 1; }) >= 1); ndrange_t r = ndrange_1D(4); }

//: 6.15.19 OpenCL C 1.2 can't enqueue kernels.
//: options -cl-std=CL1.2
TEST { REFUSED(enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{});) }

//: 6.15.18 A pipe is read or written, never both.
//: needs __opencl_c_pipes
//: options -cl-std=CL3.0
kernel void test(read_only pipe int line) { int n; read_pipe(line, &n); REFUSED(write_pipe(line, &n);) }
