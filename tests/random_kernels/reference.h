/* Enough of OpenCL C for gcc to run a random kernel. Each work-item is a coroutine, and a barrier
   passes to the next. */

#include <ucontext.h>

/* Types and functions */

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
#define VECTOR(T, n) T##n __attribute__((vector_size(n * sizeof(T))))
#define VECTORS(T) typedef T VECTOR(T, 2), VECTOR(T, 4), VECTOR(T, 8), VECTOR(T, 16); typedef T##4 T##3;
VECTORS(uchar) VECTORS(ushort) VECTORS(int) VECTORS(uint) VECTORS(ulong) VECTORS(float) VECTORS(double)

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
#define as_uint(x) ((union { float f; uint u; }){x}).u
#define VLOAD(T, n, i, p) ({ T v_ = {0}; __builtin_memcpy(&v_, (p) + n * (size_t)(i), n * sizeof *(p)); v_; })
#define VSTORE(n, v, i, p) __builtin_memcpy((p) + n * (size_t)(i), &(v), n * sizeof *(p))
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

/* The integer functions, on a type of `bits` bits. The caller casts the result. */

typedef __int128 wide;
#define EXACT(name, ...) static inline wide exact_##name(int bits, int is_signed, __VA_ARGS__)
#define ONES(count) (((wide)1 << (count)) - 1)
#define PRODUCT_FITS (is_signed || bits < 64)

EXACT(saturated, wide x) { return clamp(x, is_signed ? ~ONES(bits - 1) : 0, ONES(bits - is_signed)); }
EXACT(abs, wide x) { return x < 0 ? -x : x; }
EXACT(clz, wide x) { return x & ONES(bits) ? __builtin_clzl(x & ONES(bits)) - (64 - bits) : bits; }
EXACT(ctz, wide x) { return x ? __builtin_ctzl(x) : bits; }
EXACT(popcount, wide x) { return __builtin_popcountl(x & ONES(bits)); }
EXACT(bit_reverse, wide x) { wide y = 0; while (bits--) y = 2 * y + (x & 1), x >>= 1; return y; }
EXACT(abs_diff, wide x, wide y) { return x < y ? y - x : x - y; }
EXACT(add_sat, wide x, wide y) { return exact_saturated(bits, is_signed, x + y); }
EXACT(sub_sat, wide x, wide y) { return exact_saturated(bits, is_signed, x - y); }
EXACT(hadd, wide x, wide y) { return (x + y) >> 1; }
EXACT(rhadd, wide x, wide y) { return (x + y + 1) >> 1; }
EXACT(min, wide x, wide y) { return min(x, y); }
EXACT(max, wide x, wide y) { return max(x, y); }
EXACT(mul_hi, wide x, wide y) { return PRODUCT_FITS ? x * y >> bits : (unsigned __int128)x * y >> bits; }
EXACT(mul24, wide x, wide y) { return x * y; }
EXACT(rotate, wide x, wide y) { x &= ONES(bits), y &= bits - 1; return x << y | x >> (bits - y); }
EXACT(upsample, wide x, wide y) { return x * (ONES(bits) + 1) + y; }
EXACT(clamp, wide x, wide low, wide high) { return clamp(x, low, high); }
EXACT(mad_hi, wide x, wide y, wide z) { return exact_mul_hi(bits, is_signed, x, y) + z; }
EXACT(mad_sat, wide x, wide y, wide z) {
    if (!PRODUCT_FITS && exact_mul_hi(bits, is_signed, x, y)) return ONES(bits);
    return exact_saturated(bits, is_signed, x * y + z);
}
EXACT(mad24, wide x, wide y, wide z) { return x * y + z; }
EXACT(select, wide x, wide y, wide z) { return z ? y : x; }
EXACT(bitselect, wide x, wide y, wide z) { return x & ~z | y & z; }
EXACT(bitfield_extract_unsigned, wide x, int at, int n) { return x >> at & ONES(n); }
EXACT(bitfield_extract_signed, wide x, int at, int n) { return (long)((ulong)x << (64 - at - n)) >> (64 - n); }
EXACT(bitfield_insert, wide x, wide y, int at, int n) { return x & ~(ONES(n) << at) | (y & ONES(n)) << at; }

/* Work-items */

enum { MOST_ITEMS = 256, LOCAL_ROOM = 1 << 16 };
static const size_t *global_size, *local_size, *offset;
static size_t group_id[3], group_size[3], group_items, sub_group_size, current_item;
static _Alignas(128) char local_arrays[LOCAL_ROOM], local_arguments[LOCAL_ROOM];
#define LOCAL_ARRAY(start) ((void *)(local_arrays + start))
#define LOCAL_ARGUMENT(start) ((void *)(local_arguments + start))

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
#define get_sub_group_id() ((uint)(current_item / sub_group_size))
#define get_sub_group_local_id() ((uint)(current_item % sub_group_size))

/* Barriers and collective functions. Each has a number, which is odd if only a sub-group meets. */

enum { FINISHED = -2 };
static ucontext_t scheduler, work_items[MOST_ITEMS];
static char stacks[MOST_ITEMS][1 << 16];
static int stopped_at[MOST_ITEMS];

static void stop(int where) {
    stopped_at[current_item] = where;
    swapcontext(&work_items[current_item], &scheduler);
}
#define WORK_GROUP (2 * __COUNTER__)
#define SUB_GROUP (2 * __COUNTER__ + 1)
#define barrier(fence) stop(WORK_GROUP)
#define work_group_barrier(fence) stop(WORK_GROUP)
#define sub_group_barrier(fence) stop(SUB_GROUP)

enum operation { ADD, MIN, MAX, BALLOT };
enum { WHOLE_TEAM = MOST_ITEMS };

/* Combines the values of the team's members from `first` up to `end`. Floats are whole numbers. */
static wide combine(int where, enum operation operation, wide x, size_t first, size_t end) {
    static wide values[MOST_ITEMS];
    size_t base = where % 2 ? current_item - get_sub_group_local_id() : 0;
    end = min(end, where % 2 ? min(sub_group_size, group_items - base) : group_items);
    values[current_item] = x;
    stop(where);
    wide total = operation == MIN || operation == MAX ? x : 0;
    for (size_t member = first; member < end; member++) {
        wide each = values[base + member];
        if (operation == BALLOT) total |= each << member;
        else total = operation == ADD ? total + each : operation == MIN ? min(total, each) : max(total, each);
    }
    stop(where);
    return total;
}
#define COMBINE(team, operation, x, first, end) ((typeof(x))combine(team, operation, x, first, end))
#define FROM(team, x, member) ({ size_t m_ = (member); COMBINE(team, ADD, x, m_, m_ + 1); })
#define work_group_reduce_min(x) COMBINE(WORK_GROUP, MIN, x, 0, WHOLE_TEAM)
#define work_group_scan_inclusive_min(x) COMBINE(WORK_GROUP, MIN, x, 0, current_item + 1)
#define work_group_reduce_max(x) COMBINE(WORK_GROUP, MAX, x, 0, WHOLE_TEAM)
#define work_group_scan_inclusive_max(x) COMBINE(WORK_GROUP, MAX, x, 0, current_item + 1)
#define work_group_reduce_add(x) COMBINE(WORK_GROUP, ADD, x, 0, WHOLE_TEAM)
#define work_group_scan_inclusive_add(x) COMBINE(WORK_GROUP, ADD, x, 0, current_item + 1)
#define work_group_scan_exclusive_add(x) COMBINE(WORK_GROUP, ADD, x, 0, current_item)
#define work_group_any(x) work_group_reduce_max((x) != 0)
#define work_group_all(x) work_group_reduce_min((x) != 0)
#define work_group_broadcast(x, member) FROM(WORK_GROUP, x, member)
#define sub_group_reduce_min(x) COMBINE(SUB_GROUP, MIN, x, 0, WHOLE_TEAM)
#define sub_group_scan_inclusive_min(x) COMBINE(SUB_GROUP, MIN, x, 0, get_sub_group_local_id() + 1)
#define sub_group_reduce_max(x) COMBINE(SUB_GROUP, MAX, x, 0, WHOLE_TEAM)
#define sub_group_scan_inclusive_max(x) COMBINE(SUB_GROUP, MAX, x, 0, get_sub_group_local_id() + 1)
#define sub_group_reduce_add(x) COMBINE(SUB_GROUP, ADD, x, 0, WHOLE_TEAM)
#define sub_group_scan_inclusive_add(x) COMBINE(SUB_GROUP, ADD, x, 0, get_sub_group_local_id() + 1)
#define sub_group_scan_exclusive_add(x) COMBINE(SUB_GROUP, ADD, x, 0, get_sub_group_local_id())
#define sub_group_any(x) sub_group_reduce_max((x) != 0)
#define sub_group_all(x) sub_group_reduce_min((x) != 0)
#define sub_group_broadcast(x, member) FROM(SUB_GROUP, x, member)
#define CLUSTER(operation, x, n) \
    COMBINE(SUB_GROUP, operation, x, get_sub_group_local_id() / n * n, get_sub_group_local_id() / n * n + n)
#define sub_group_clustered_reduce_add(x, n) CLUSTER(ADD, x, n)
#define sub_group_clustered_reduce_min(x, n) CLUSTER(MIN, x, n)
#define sub_group_clustered_reduce_max(x, n) CLUSTER(MAX, x, n)
#define sub_group_shuffle sub_group_broadcast
#define sub_group_shuffle_xor(x, bits) sub_group_shuffle(x, get_sub_group_local_id() ^ (bits))
#define sub_group_ballot(x) (uint)COMBINE(SUB_GROUP, BALLOT, (x) != 0, 0, WHOLE_TEAM)

/* The launch */

static void (*twin)(void **), **twin_pointers;
static int backwards;
#define IN_TURN(n, count) (backwards ? (count) - 1 - (n) : (n))

static void work_item(void) {
    twin(twin_pointers);
    stop(FINISHED);
}

/* Runs a sub-group to the next barrier of the whole group. Returns whether its items diverge. */
static int run_sub_group(size_t first) {
    size_t count = min(sub_group_size, group_items - first);
    do {
        for (size_t n = 0; n < count; n++) {
            current_item = first + IN_TURN(n, count);
            swapcontext(&scheduler, &work_items[current_item]);
        }
        for (size_t n = 0; n < count; n++)
            if (stopped_at[first + n] != stopped_at[first]) return 1;
    } while (stopped_at[first] % 2);
    return 0;
}

static int run_group(void) {
    size_t sub_groups = (group_items - 1) / sub_group_size + 1;
    for (size_t item = 0; item < group_items; item++) {
        getcontext(&work_items[item]);
        work_items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = sizeof *stacks};
        makecontext(&work_items[item], work_item, 0);
    }
    do {
        for (size_t n = 0; n < sub_groups; n++)
            if (run_sub_group(IN_TURN(n, sub_groups) * sub_group_size)) return 1;
        for (size_t item = 0; item < group_items; item++)
            if (stopped_at[item] != stopped_at[0]) return 1;
    } while (stopped_at[0] != FINISHED);
    return 0;
}

/* `geometry` is the global size, the local size, the offset and the size of a sub-group. A valid
   kernel gives the same results in reverse order, and with other garbage in local memory. */
int run(void (*kernel_twin)(void **), void **pointers, const size_t geometry[10], int in_reverse) {
    twin = kernel_twin, twin_pointers = pointers, backwards = in_reverse;
    global_size = geometry, local_size = geometry + 3, offset = geometry + 6;
    sub_group_size = geometry[9];
    size_t groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    for (size_t n = 0; n < groups; n++) {
        group_items = 1;
        for (int axis = 0; axis < 3; axis++) {
            group_id[axis] = coordinate(IN_TURN(n, groups), get_num_groups(0), get_num_groups(1), axis);
            size_t left = global_size[axis] - group_id[axis] * local_size[axis];
            group_items *= group_size[axis] = min(left, local_size[axis]);
        }
        if (n == 0 || group_items > 1) { /* A launch with no local size has hundreds of groups. */
            __builtin_memset(local_arrays, 0x41 + backwards, LOCAL_ROOM);
            __builtin_memset(local_arguments, 0x41 + backwards, LOCAL_ROOM);
        }
        if (run_group()) return 1;
    }
    return 0;
}
