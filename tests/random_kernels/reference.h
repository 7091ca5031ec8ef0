/* Enough of OpenCL C for gcc to run a random kernel. Each work-item is a coroutine, and a barrier
   passes to the next. The file that includes this defines the sizes and run_kernel(). */

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef uint uint2 __attribute__((vector_size(8))), uint4 __attribute__((vector_size(16)));
typedef uint4 uint3;
typedef uchar uchar2 __attribute__((vector_size(2))), uchar4 __attribute__((vector_size(4)));
typedef ushort ushort2 __attribute__((vector_size(4))), ushort8 __attribute__((vector_size(16)));

#include <ucontext.h>
#include <unistd.h>

#define kernel
#define global
#define local
#define constant const

#define min(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
#define fmin min
#define fmax max
#define clamp(x, low, high) min(max(x, low), high)
#define popcount(x) ((uint)__builtin_popcount(x))
#define mul_hi(a, b) ((uint)((ulong)(a) * (b) >> 32))
#define floor(x) ({ float x_ = (x); (float)((int)x_ - ((int)x_ > x_)); })
#define vload2(i, p) ({ const uint *p_ = (p) + 2 * (size_t)(i); (uint2){p_[0], p_[1]}; })
#define vload3(i, p) ({ const uint *p_ = (p) + 3 * (size_t)(i); (uint3){p_[0], p_[1], p_[2]}; })
#define vload4(i, p) ({ const uint *p_ = (p) + 4 * (size_t)(i); (uint4){p_[0], p_[1], p_[2], p_[3]}; })
static inline uint rotate(uint x, uint n) { return x << (n & 31) | x >> (-n & 31); }

#define atomic_add(p, x) (*(p) += (x))
#define atomic_xor(p, x) (*(p) ^= (x))
#define atomic_or(p, x) (*(p) |= (x))
#define atomic_inc(p) (++*(p))
#define atomic_dec(p) (--*(p))
#define atomic_min(p, x) ({ uint *p_ = (p); *p_ = min(*p_, x); })
#define atomic_max(p, x) ({ uint *p_ = (p); *p_ = max(*p_, x); })

static const size_t global_size[3] = GLOBAL_SIZE, local_size[3] = LOCAL_SIZE, offset[3] = OFFSET;
static size_t group_id[3], group_size[3], current_item;

static size_t coordinate(size_t linear, size_t width, size_t height, int axis) {
    return axis == 0 ? linear % width : axis == 1 ? linear / width % height : linear / width / height;
}

#define get_global_size(axis) global_size[axis]
#define get_global_offset(axis) offset[axis]
#define get_num_groups(axis) ((global_size[axis] - 1) / local_size[axis] + 1)
#define get_group_id(axis) group_id[axis]
#define get_local_size(axis) group_size[axis]
#define get_local_id(axis) coordinate(current_item, group_size[0], group_size[1], axis)
#define get_global_id(axis) (offset[axis] + group_id[axis] * local_size[axis] + get_local_id(axis))

enum { FINISHED = -1 };
static ucontext_t scheduler, work_items[GROUP_ITEMS];
static char stacks[GROUP_ITEMS][1 << 16];
static int stopped_at[GROUP_ITEMS];
static _Alignas(16) char memory[MEMORY_SIZE];
static uint local_argument[GROUP_ITEMS];

static void stop(int where) {
    stopped_at[current_item] = where;
    swapcontext(&work_items[current_item], &scheduler);
}
#define barrier(fence) stop(__COUNTER__)

static void run_kernel(void);

static void work_item(void) {
    run_kernel();
    stop(FINISHED);
}

/* Buffers come from standard input and go to standard output. */
int main(void) {
    for (size_t filled = 0; filled < sizeof memory;)
        filled += read(0, memory + filled, sizeof memory - filled);
    for (size_t group = 0; group < GROUPS; group++) {
        size_t items = 1;
        for (int axis = 0; axis < 3; axis++) {
            group_id[axis] = coordinate(group, get_num_groups(0), get_num_groups(1), axis);
            size_t left = global_size[axis] - group_id[axis] * local_size[axis];
            items *= group_size[axis] = min(left, local_size[axis]);
        }
        for (size_t item = 0; item < items; item++) {
            getcontext(&work_items[item]);
            work_items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof *stacks};
            makecontext(&work_items[item], work_item, 0);
        }
        do {
            for (current_item = 0; current_item < items; current_item++) {
                swapcontext(&scheduler, &work_items[current_item]);
                if (stopped_at[current_item] != stopped_at[0]) return 1; /* barrier divergence */
            }
        } while (stopped_at[0] != FINISHED);
    }
    return write(1, memory, sizeof memory) != sizeof memory;
}
