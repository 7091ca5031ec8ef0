// Built-in functions whose results a kernel can check for itself.

//: 6.15.1 Beyond the range's dimensions, sizes are 1 and ids are 0.
TEST {
    CHECK(get_work_dim() == 1 && get_global_size(0) == ITEMS && get_num_groups(0) == 2);
    CHECK(get_group_id(0) * get_local_size(0) + get_local_id(0) == id);
    for (uint d = one; d < 3; d++) {
        CHECK(get_global_size(d) * get_local_size(d) * get_num_groups(d) == 1);
        CHECK(get_global_id(d) + get_local_id(d) + get_group_id(d) + get_global_offset(d) == 0);
    }
}

//: 6.15.1 OpenCL C 3.0 gives linear ids, and the group size that was asked for.
//: options -cl-std=CL3.0
TEST {
    CHECK(get_global_linear_id() == id && get_local_linear_id() == place);
    CHECK(get_enqueued_local_size(0) == GROUP);
}

//: 6.15.2.1 Macros give the limits of float and the usual constants.
TEST {
    CHECK(FLT_MAX == 0x1.fffffep127f && MAXFLOAT == FLT_MAX && FLT_MIN == 0x1p-126f);
    CHECK(FLT_EPSILON == 0x1p-23f && FLT_DIG == 6 && FLT_MAX_EXP == 128 && HUGE_VALF == INFINITY);
    CHECK(M_PI_F == 3.14159274f && M_E_F == 2.71828175f && M_SQRT1_2_F == 0.707106769f);
}

//: 6.15.2 Some math functions give a second result through a pointer.
TEST {
    float x = -5.25f * one, whole, cosine; int n;
    CHECK(frexp(x, &n) == -0.65625f && n == 3);
    CHECK(modf(x, &whole) == -0.25f && whole == -5);
    CHECK(fract(x, &whole) == 0.75f && whole == -6);
    CHECK(remquo(x, 2.0f, &n) == 0.75f && n % 8 == -3);
    CHECK(fabs(lgamma_r(x + 4.75f, &n) - 1.2655121f) < 1e-4f && n == -1);
    CHECK(fabs(sincos(x, &cosine) - 0.8589345f) < 1e-6f && fabs(cosine - 0.5120855f) < 1e-6f);
    global float2 *stored = (global float2 *)memory + id;
    SAME(modf((float2)(x, 1.5f), stored), (float2)(-0.25f, 0.5f));
    SAME(*stored, (float2)(-5, 1));
}

//: 6.15.2 Some math functions take or give integers.
TEST {
    CHECK(ldexp(3.0f, 4 * one) == 48 && ilogb(48.0f * one) == 5 && isnan(nan((uint)one)));
    CHECK(fabs(pown(-2.0f, 3 * one) + 8) < 1e-4f && fabs(rootn(-8.0f, 3 * one) + 2) < 1e-4f);
    SAME(ldexp((float2)(1, 3), one), (float2)(2, 6));
    SAME(fmax((float2)(1, 3), 2.0f * one), (float2)(2, 3));
}

//: 6.15.3.2 Macros give the limits of the integer types.
TEST {
    CHECK(CHAR_BIT == 8 && CHAR_MIN == -128 && UCHAR_MAX == 255 && SHRT_MAX == 32767);
    CHECK(INT_MIN == -INT_MAX - 1 && UINT_MAX == ~0u && LONG_MAX == ULONG_MAX / 2);
}

//: 6.15.3 upsample joins two halves, and mul24 and mad24 multiply 24-bit numbers.
TEST {
    CHECK(upsample((char)-one, (uchar)2) == -254 && upsample((uint)one, 2u) == 0x100000002);
    CHECK(mul24(-3000, id) == -3000 * id && mad24((uint)id, 70000u, 5u) == id * 70000 + 5);
}

//: 6.15.3 OpenCL C 3.0 counts trailing zeros.
//: options -cl-std=CL3.0
TEST { CHECK(ctz(40 * one) == 3 && ctz((uchar)(one - 1)) == 8 && ctz((long)one << id) == id); }

//: 6.15.3.1 Bit fields can be inserted, extracted and reversed.
//: needs cl_khr_extended_bit_ops
TEST {
    CHECK(bitfield_insert(0xFFFF * one, 0x12, 4, 8) == 0xF12F && bit_reverse((uchar)one) == 128);
    CHECK(bitfield_extract_signed(0xF0 * one, 4, 4) == -1);
    CHECK(bitfield_extract_unsigned(0xF0 * one, 4, 4) == 15);
}

//: 6.15.3 An integer dot product sums into 32 bits.
//: needs cl_khr_integer_dot_product, __opencl_c_integer_dot_product_input_4x8bit
//: options -cl-std=CL3.0
TEST {
    CHECK(dot((uchar4)(255 * one), (char4)(-1, -1, 0, 1)) == -255);
    CHECK(dot_acc_sat((uchar4)255, (uchar4)one, UINT_MAX - 5) == UINT_MAX);
    CHECK(dot_4x8packed_uu_uint(0x01020304u, 0x01010101u * one) == 10);
}

//: 6.15.4 Common functions take a scalar in place of a vector of limits or weights.
TEST {
    float4 v = (float4)(-1, 0.5f, 1, 3) * one;
    SAME(clamp(v, 0.0f, 1.0f), (float4)(0, 0.5f, 1, 1));
    SAME(step(1.0f, v), (float4)(0, 0, 1, 1));
    SAME(mix(v, v + 2, 0.5f), v + 1);
    CHECK(all(fabs(smoothstep(0.0f, 1.0f, v) - clamp(v, 0.0f, 1.0f)) < 1e-5f));
}

//: 6.15.5 Geometric functions treat a vector as a point in space.
TEST {
    float3 a = (float3)(2, 3, 6) * one, b = (float3)(1, 0, 0);
    CHECK(dot(a, a) == 49 && fabs(length(a) - 7) < 1e-5f && fabs(distance(a, 2 * a) - 7) < 1e-5f);
    SAME(cross(a, b), (float3)(0, 6, -3));
    SAME(cross((float4)(a, 9), (float4)(b, 9)), (float4)(0, 6, -3, 0));
    CHECK(all(fabs(normalize(a) - a / 7) < 1e-5f) && all(fabs(fast_normalize(a) - a / 7) < 0.01f));
    CHECK(fabs(fast_length(a) - 7) < 0.05f && fabs(fast_distance(a, -a) - 14) < 0.1f);
}

//: 6.15.5 length and normalize neither overflow nor underflow on the way.
TEST {
    float2 v = (float2)(3, 4) * one;
    CHECK(fabs(length(v * 0x1p100f) * 0x1p-100f - 5) < 1e-5f);
    CHECK(fabs(normalize(v * 0x1p-100f).x - 0.6f) < 1e-5f);
    SAME(normalize(v * 0), (float2)0);
}

//: 6.15.6 any, all and a vector select look at top bits; a scalar select looks for zero.
TEST {
    int2 mixed = (int2)(1, -1) * one;
    CHECK(any(mixed) == 1 && all(mixed) == 0 && any(one) == 0 && all(-one) == 1);
    SAME(select((float2)5, (float2)6, mixed), (float2)(5, 6));
    CHECK(select(5, 6, one) == 6 && bitselect(1.0f, -1.0f, -0.0f * one) == -1);
}

//: 6.15.7 vload and vstore need only an element's alignment, and pack vectors of three.
TEST {
    SAME(vload3(id, memory + 1), (int3)(1, 2, 3) + 3 * id);
    short own[8] = {0};
    vstore3((short3)(1, 2, id), one, own + 1);
    SAME(vload8(0, own), (short8)(0, 0, 0, 0, 1, 2, id, 0));
}

//: 6.15.7 Halves can be loaded and stored with no extension, in every rounding mode.
TEST {
    ushort bits[8] = {0};
    half *halves = (half *)bits;
    float x = 1 + 0x1p-11f * one;
    vstore_half(x, 0, halves); vstore_half_rtp(x, 1, halves);
    vstore_half2_rtn((float2)(-x, 1e9f), 1, halves);
    vstorea_half3_rtz((float3)(-x, 0x1p-24f, INFINITY), 1, halves);
    SAME(vload8(0, bits).lo, (ushort4)(0x3C00, 0x3C01, 0xBC01, 0x7BFF));
    SAME(vloada_half3(one, halves), (float3)(-1, 0x1p-24f, INFINITY));
    CHECK(vload_half(one, halves) == 1 + 0x1p-10f && vload_half3(one, halves).x == 65504);
}

//: 6.15.8 After a barrier, each work-item sees what the others of its group wrote before it.
void rotate_all(local int *cells) {
    int next = cells[(place + 1) % GROUP];
    barrier(CLK_LOCAL_MEM_FENCE);
    cells[place] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
}
TEST {
    local int cells[GROUP];
    cells[place] = place; memory[id] = -id;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int turn = 0; turn < 3 + get_group_id(0); turn++) rotate_all(cells);
    CHECK(cells[place] == (place + 3 + id / GROUP) % GROUP && memory[id ^ 1] == -(id ^ 1));
}

//: 6.15.8 work_group_barrier is barrier's newer name, and can take a scope.
//: options -cl-std=CL3.0
TEST {
    memory[id] = -id;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);
    CHECK(memory[id ^ 1] == -(id ^ 1));
}

//: 6.15.9 A fence orders one work-item's accesses, so others needn't reach it.
TEST {
    if (id % 2) { memory[id] = 0; mem_fence(CLK_GLOBAL_MEM_FENCE); }
    else { read_mem_fence(CLK_GLOBAL_MEM_FENCE); write_mem_fence(CLK_LOCAL_MEM_FENCE); }
    CHECK(memory[id] == (id % 2 ? 0 : id));
}

//: 6.15.11 A group copies together between global and local memory, with or without a stride.
TEST {
    local int2 cells[30];
    global int2 *ours = (global int2 *)memory + 200 * get_group_id(0);
    prefetch(ours, 30);
    event_t done = async_work_group_strided_copy(cells, ours, 20, 3, 0);
    done = async_work_group_copy(cells + 20, ours, 10, done);
    wait_group_events(1, &done);
    CHECK(cells[place].x == 400 * (id / GROUP) + (place < 20 ? 6 * place : 2 * (place - 20)));
    done = async_work_group_strided_copy(ours + 100, cells, GROUP, 2, 0);
    wait_group_events(1, &done);
    barrier(CLK_GLOBAL_MEM_FENCE);
    SAME(ours[100 + 2 * place], cells[place]);
}

//: 6.15.12.8 An atomic function stores its result and gives the old value.
TEST {
    global int *p = memory + id;
    CHECK(atomic_xchg(p, 6) == id && atomic_add(p, 4) == 6 && atomic_sub(p, 1) == 10);
    CHECK(atomic_inc(p) == 9 && atomic_dec(p) == 10 && atomic_min(p, -1) == 9);
    CHECK(atomic_max((global uint *)p, 5) == UINT_MAX && atomic_and(p, 12) == -1);
    CHECK(atomic_or(p, 1) == 12 && atomic_xor(p, 4) == 13 && atomic_cmpxchg(p, 0, 1) == 9);
    CHECK(atomic_cmpxchg(p, 9, 0) == 9 && atomic_xchg((global float *)p, 1.0f) == 0);
}

//: 6.15.12.8 Atomic increments give each work-item a different ticket.
TEST {
    local int next, holder[GROUP];
    if (place == 0) next = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int ticket = atomic_inc(&next);
    holder[ticket] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(next == GROUP && holder[ticket] == id);
}

//: 6.15.12.8 A loop around compare-and-exchange loses no update.
TEST {
    global int *total = memory + get_group_id(0);
    for (int seen = 0, old; (old = atomic_cmpxchg(total, seen, seen + 2)) != seen;) seen = old;
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(*total == 2 * GROUP + id / GROUP);
}

//: 6.15.12.9 The 64-bit atomics have names that start with atom_.
//: needs cl_khr_int64_base_atomics, cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
TEST {
    global long *p = (global long *)memory + id;
    atom_xchg(p, UINT_MAX);
    CHECK(atom_inc(p) == UINT_MAX && atom_min(p, -1L) == 1L << 32 && atom_cmpxchg(p, -1L, 2L) == -1);
}

//: 6.15.12.7 Every OpenCL C 3.0 device has relaxed atomics within a work-group.
//: options -cl-std=CL3.0
#define RELAXED memory_order_relaxed, memory_scope_work_group
TEST {
    local atomic_int total;
    if (place == 0) atomic_init(&total, 5);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&total, 2, RELAXED);
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(atomic_load_explicit(&total, RELAXED) == 5 + 2 * GROUP);
}

//: 6.15.12.7 A failed compare-and-exchange writes what it found into the expected value.
//: needs __opencl_c_atomic_order_seq_cst, __opencl_c_atomic_scope_device
//: options -cl-std=CL3.0
TEST {
    global atomic_int *p = (global atomic_int *)memory + id;
    int expected = -1;
    CHECK(!atomic_compare_exchange_strong(p, &expected, 7) && expected == id);
    CHECK(atomic_compare_exchange_strong(p, &expected, 7) && atomic_exchange(p, 0) == 7);
    global atomic_flag *flag = (global atomic_flag *)p;
    CHECK(!atomic_flag_test_and_set(flag) && atomic_flag_test_and_set(flag));
}

//: 6.15.12.7 With cl_ext_float_atomics, floats can be added atomically.
//: needs cl_ext_float_atomics, __opencl_c_ext_fp32_local_atomic_add
//: options -cl-std=CL3.0
TEST {
    local atomic_float total;
    if (place == 0) atomic_init(&total, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&total, 0.5f, memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(atomic_load_explicit(&total, memory_order_relaxed, memory_scope_work_group) == GROUP / 2);
}

//: 6.15.13 A shuffle picks elements by the low bits of its mask.
TEST {
    float4 a = (float4)(10, 11, 12, 13);
    SAME(shuffle(a, (uint2)(id, 7)), (float2)(10 + id % 4, 13));
    SAME(shuffle2(a, a + 4, (uint8)(id)).lo, (float4)(10 + id % 8));
}

//: 6.15.16 Collective functions combine a value from every work-item of the group.
//: needs __opencl_c_work_group_collective_functions
//: options -cl-std=CL3.0
TEST {
    CHECK(work_group_reduce_add(place) == GROUP * (GROUP - 1) / 2);
    CHECK(work_group_reduce_max((float)place) == GROUP - 1);
    CHECK(work_group_scan_inclusive_add(2L) == 2 * place + 2);
    CHECK(work_group_scan_exclusive_min(-place) == (place ? 1 - place : INT_MAX));
    CHECK(work_group_broadcast(id, 5) == id - place + 5);
    int some = work_group_any(place == 3), every = work_group_all(place != 3);
    CHECK(some && !every);
}

//: 6.15.20 Sub-groups divide a work-group, and have collective functions of their own.
//: needs __opencl_c_subgroups
//: options -cl-std=CL3.0
TEST {
    uint size = get_sub_group_size(), lane = get_sub_group_local_id();
    CHECK(lane < size && size <= get_max_sub_group_size());
    CHECK(get_sub_group_id() < get_num_sub_groups() && get_num_sub_groups() <= GROUP);
    CHECK(sub_group_reduce_add(1) == size);
    CHECK(sub_group_scan_exclusive_add(1) == lane);
    CHECK(sub_group_broadcast(lane + 7, 0) == 7);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int some = sub_group_any(lane == 0), every = sub_group_all(lane != 0);
    CHECK(some && !every);
}

//: 6.15.20.6 A sub-group shuffle reads the value of any other lane.
//: needs __opencl_c_subgroups, cl_khr_subgroup_shuffle, cl_khr_subgroup_shuffle_relative
//: options -cl-std=CL3.0
TEST {
    uint size = get_sub_group_size(), lane = get_sub_group_local_id();
    CHECK(sub_group_shuffle(2 * lane, size - 1 - lane) == 2 * (size - 1 - lane));
    uint below = sub_group_shuffle_up(lane, 1);
    CHECK(lane == 0 || below == lane - 1);
}

//: 6.15.20.5 A rotation reads the lane that is some steps ahead, wrapping around.
//: needs __opencl_c_subgroups, cl_khr_subgroup_rotate
//: options -cl-std=CL3.0
TEST {
    uint size = get_max_sub_group_size(), lane = get_sub_group_local_id();
    uint ahead = sub_group_rotate(lane, one);
    CHECK(get_sub_group_size() < size || ahead == (lane + 1) % size);
}

//: 6.15.20 With extended types, sub-groups reduce narrow integers and broadcast vectors.
//: needs __opencl_c_subgroups, cl_khr_subgroup_extended_types
//: options -cl-std=CL3.0
TEST {
    uchar lane = get_sub_group_local_id();
    CHECK(sub_group_reduce_max(lane) == get_sub_group_size() - 1);
    SAME(sub_group_broadcast((short2)(lane, 5), 0), (short2)(0, 5));
}

//: 6.15.20.1 A ballot has a bit for each active lane whose vote is true.
//: needs __opencl_c_subgroups, cl_khr_subgroup_ballot
//: options -cl-std=CL3.0
TEST {
    uint lane = get_sub_group_local_id();
    if (lane % 2 == 0)
        CHECK(sub_group_ballot_bit_count(sub_group_ballot(1)) == (get_sub_group_size() + 1) / 2);
}

//: 6.15.20.4 Non-uniform votes count only the active work-items.
//: needs __opencl_c_subgroups, cl_khr_subgroup_non_uniform_vote
//: options -cl-std=CL3.0
TEST {
    uint lane = get_sub_group_local_id();
    if (lane % 2) {
        CHECK(!sub_group_elect() == (lane != 1));
        CHECK(sub_group_non_uniform_all(lane % 2));
        CHECK(!sub_group_non_uniform_any(lane == 0));
        CHECK(sub_group_non_uniform_all_equal(lane % 2));
    }
}

//: 6.15.20.3 Non-uniform reductions and scans combine only the active work-items.
//: needs __opencl_c_subgroups, cl_khr_subgroup_non_uniform_arithmetic
//: options -cl-std=CL3.0
TEST {
    uint lane = get_sub_group_local_id();
    if (lane % 2) {
        CHECK(sub_group_non_uniform_reduce_add(one) == get_sub_group_size() / 2);
        CHECK(sub_group_non_uniform_reduce_and(lane) % 2);
        CHECK(sub_group_non_uniform_scan_exclusive_mul(2.0f * one) == 1u << lane / 2);
        CHECK(!sub_group_non_uniform_scan_inclusive_logical_xor(5) == lane / 2 % 2);
    }
}

//: 6.15.20.2 A clustered reduction combines each run of so many lanes.
//: needs __opencl_c_subgroups, cl_khr_subgroup_clustered_reduce
//: options -cl-std=CL3.0
TEST {
    uint lane = get_sub_group_local_id();
    CHECK(sub_group_clustered_reduce_min(lane, 4) == lane / 4 * 4);
    CHECK(sub_group_clustered_reduce_add(lane, 1) == lane);
}

//: 6.15.20 A kernel can require a size of sub-group.
//: needs cl_intel_subgroups, cl_intel_required_subgroup_size
//: options -cl-std=CL3.0
__attribute__((intel_reqd_sub_group_size(16))) TEST {
    CHECK(get_max_sub_group_size() == 16 && get_sub_group_local_id() == place % 16);
    CHECK(sub_group_reduce_add(one) == (place < 16 ? 16 : GROUP - 16));
}

//: 6.15.20 A size of sub-group that the device lacks is refused.
//: needs cl_intel_required_subgroup_size
REFUSED(__attribute__((intel_reqd_sub_group_size(7)))) TEST { CHECK(sub_group_any(one)); }

//: 6.15.20 Intel's shuffles go on into a second source, and its blocks are read across the lanes.
//: needs cl_intel_subgroups, cl_intel_required_subgroup_size
//: options -cl-std=CL3.0
__attribute__((intel_reqd_sub_group_size(8))) TEST {
    int lane = get_sub_group_local_id();
    CHECK(intel_sub_group_shuffle_down(lane, lane + 8, 3) == lane + 3);
    CHECK(intel_sub_group_shuffle_up(lane - 8, lane, 3) == lane - 3);
    SAME(intel_sub_group_block_read2((global uint *)memory), (uint2)(lane, lane + 8));
}

//: 6.15.20 Intel's sub-group functions also take chars, shorts and longs.
//: needs cl_intel_subgroups_char, cl_intel_subgroups_short, cl_intel_subgroups_long
//: needs cl_intel_required_subgroup_size
//: options -cl-std=CL3.0
__attribute__((intel_reqd_sub_group_size(8))) TEST {
    uint lane = get_sub_group_local_id();
    CHECK(intel_sub_group_reduce_max((short)lane) == 7);
    CHECK(intel_sub_group_block_read_uc((global uchar *)memory) == ((global uchar *)memory)[lane]);
    CHECK(intel_sub_group_block_read_us((global ushort *)memory) == ((global ushort *)memory)[lane]);
    CHECK(intel_sub_group_block_read_ul((global ulong *)memory) == ((global ulong *)memory)[lane]);
}

//: 7.1 Arithmetic rounds to nearest, with ties to even.
TEST { float big = 0x1p24f * one; CHECK(big + 1 == big && big + 3 == big + 4 && rint(2.5f * one) == 2); }

//: 7.2 Infinities and NaNs arise and spread as IEEE 754 says.
TEST {
    float huge = FLT_MAX * one, infinite = huge * 2;
    CHECK(isinf(infinite) && isnan(infinite - infinite) && signbit(-1 / infinite));
    CHECK(fmax(NAN, 1.0f * one) == 1 && fmin(1.0f * one, NAN) == 1);
}

//: 7.5.1 Math functions have exact results at their special points.
#define EXACT(value, expected) CHECK(as_int(value) == as_int(expected))
TEST {
    float zero = one - 1, infinite = INFINITY * one, whole;
    EXACT(sinpi(-3.0f * one), -0.0f); EXACT(cospi(0.5f * one), 0.0f); EXACT(acospi(zero + 1), 0.0f);
    EXACT(atanpi(-infinite), -0.5f); EXACT(atan2pi(zero, -zero), 1.0f); EXACT(exp10(-infinite), 0.0f);
    EXACT(ceil(-0.5f * one), -0.0f); EXACT(round(-0.25f * one), -0.0f); EXACT(sin(-zero), -0.0f);
    EXACT(pow(NAN, zero), 1.0f); EXACT(pown(-zero, -3), -INFINITY); EXACT(log(zero), -INFINITY);
    EXACT(fract(-0x1p-40f * one, &whole), 0x1.fffffep-1f); EXACT(hypot(NAN, infinite), INFINITY);
    CHECK(isnan(powr(zero, zero)) && isnan(rootn(2.0f, one - 1)) && isnan(sqrt(zero - 1)));
}
