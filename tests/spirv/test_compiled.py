"""What clang makes of a kernel gives the same results as the kernel's source."""

import numpy as np
import pyopencl as cl
import pytest

from conformance.harness.platforms import OURS, platform_environment
from tests.random_kernels.compare import Bench
from tests.random_kernels.device import SPIRV_LEVEL
from tests.random_kernels.seeds import generate, setting_for
from tests.running import noise
from tests.spirv.modules import checked
from tools.spirv import compile_c

ITEMS, GROUP, ROW = 32, 16, 32
PAIR = np.array([(3, 2.5, (1, 2, 3))], np.dtype("i1, f8, 3i4", align=True))[0]
FRAME = f"""
    typedef struct {{ char tag; double weight; int list[3]; }} Pair;
    #define PUT(x) (*out++ = (x))
    #define BITS(x) PUT(as_int((float)(x)))
    %s
    kernel void k(global int *results, global int *in, local int *shared, Pair pair,
                  read_only image2d_t image, sampler_t sampler, write_only image2d_t canvas) {{
        int id = get_global_id(0), place = get_local_id(0), n = in[id];
        global int *out = results + id * {ROW};
        float x = n / 8.0f;
        %s
    }}"""
BODIES = {
    "structs": """
        Pair bump(Pair p, int n) { p.list[n & 1] += n; p.tag--; return p; }
        constant Pair table[2] = {{1, 2, {3, 4, 5}}, {6}};
        constant int *constant ends[2] = {&table[0].list[2], &table[1].list[0]};
        @ Pair copy = bump(pair, n), other = table[id & 1]; int zeros[40] = {0}; zeros[id] = n;
        PUT(copy.list[0]); PUT(copy.list[1] + pair.list[1]); BITS(copy.weight + copy.tag);
        PUT(other.list[place % 3]); PUT(*ends[n & 1]); PUT(zeros[place]);
        union { struct { char c; int i; } s; int2 v; } u, w; u.v = (int2)(n, 1); w = u;
        PUT(w.v.x);""",
    "control flow": """
        int sum = 0;
        for (int i = 0; i < n; i++) {
            if (i % 3 == 0) continue;
            if (sum > 50 || i == id) break;
            sum += i;
        }
        switch (n) {
            case 1: sum++;
            case 2: case 9: sum *= 3; break;
            case -4: return;
            default: sum--;
        }
        if (n & 1) goto inside;
        while (sum < 90) { sum += 7; inside: sum += id; }
        for (uint i = 0; i < (uint)place; i++) for (int j = id; j < n; j += 3) sum ^= i * j;
        PUT(sum);""",
    "indices": """
        size_t g = get_global_id(0); int i = g; uint u = g;
        PUT(in[i + 1]); PUT(in[2 * i]); PUT(in[3 * i + 2]); PUT(in[u + 5]); PUT(in[40 - i]);
        long wide = (long)n * 0x7654321fL; PUT((long)(int)wide >> 33);
        PUT(((long)(int)(wide * 3 + 1)) / 7);
        PUT((wide & 0xfffffff0L) >> 20);""",
    "math": """
        float whole; int e; float4 v = (float4)(x, 1, -x, 2);
        BITS(sin(x)); BITS(pow(fabs(x), 1.5f)); BITS(fract(x, &whole) + whole);
        BITS(frexp(x, &e) + e);
        BITS(ldexp(x, 3)); BITS(length(v)); BITS(dot(v, v.wzyx)); BITS(cross(v, v.yzxw).z);
        BITS(clamp(x, -1.0f, 2.0f)); BITS(max(v, 0.5f).z); BITS(native_exp(x));
        BITS(cbrt((double)x));
        PUT(isnan(sqrt(v)).x); PUT(signbit(x)); PUT(any(v > 2)); BITS(fmod(x, 0.3f));
        PUT(ilogb(x));""",
    "integers": """
        uint u = n; char4 c = as_char4(n * 0x01030507);
        PUT(abs(n)); PUT(min(n, 3)); PUT(min(u, 3u)); PUT(mul_hi(n, n << 24)); PUT(mul_hi(u, u));
        PUT(hadd(u, 9u)); PUT(rotate(n, id)); PUT(clz(n)); PUT(popcount(n)); PUT(mad24(n, n, id));
        PUT(as_int(add_sat(c, c))); PUT(upsample(c.x, (uchar)c.y)); PUT(mad_sat(u, u, u));
        PUT(convert_uchar_sat(n * 9)); PUT(convert_int_rtn(x));
        BITS(convert_float_rtz(u | 0x1ffffff));
        PUT(as_int(shuffle(c, as_uchar4(id)))); PUT(as_int(select(c, c.wzyx, c)));
        PUT(abs_diff(n, 4));""",
    "memory": """
        int3 v = vload3(place, in); vstore3(v.zyx, 0, out); out += 3;
        vstore_half_rtp(x / 3, 0, (global half *)out);
        vstorea_half2((float2)x, 1, (global half *)out);
        BITS(vload_half(0, (global half *)out) + vloada_half2(1, (global half *)out).y); out++;
        event_t copied = async_work_group_strided_copy(shared, in, 16, 2, 0);
        wait_group_events(1, &copied); prefetch(in, 4); PUT(shared[15 - place]);
        int own = 3; int *any = id % 3 == 0 ? (int *)&own : id % 3 == 1 ? (int *)shared : (int *)in;
        PUT(*any); PUT(!to_local(any) + 2 * !to_global(any) + 4 * !to_private(any));
        if (id % 3) PUT(get_fence(any));""",
    "atomics": """
        global atomic_int total;
        @ local uint top; local atomic_long big; if (!place) { top = 0; atomic_init(&big, 1); }
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_max(&top, n); atomic_fetch_add(&big, (long)n); mem_fence(CLK_GLOBAL_MEM_FENCE);
        barrier(CLK_LOCAL_MEM_FENCE);
        PUT(top); PUT(atomic_load(&big)); PUT(atomic_load(&total));
        PUT(atomic_load_explicit(&big, n & 2, pair.tag - 2));
        *out = 5; atomic_min(out, n); atomic_cmpxchg(out, 5, 77); atomic_dec(out); out++;
        int seen = n & 1;
        PUT(atomic_compare_exchange_strong((global atomic_int *)out + 1, &seen, 9));""",
    "groups": """
        PUT(work_group_reduce_min(n)); PUT(work_group_scan_inclusive_max((uint)n));
        PUT(work_group_broadcast(n, 3)); PUT(work_group_any(n > 30)); PUT(get_local_linear_id());
        BITS(sub_group_scan_exclusive_add(x)); PUT(sub_group_all(n > -15)); PUT(get_sub_group_id());
        PUT(sub_group_broadcast(n, 2)); PUT(sub_group_shuffle_xor(n, 3)); PUT(get_num_sub_groups());
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); PUT(sub_group_broadcast_first(n));
        uint4 votes = sub_group_ballot(n > 0); PUT(votes.x); PUT(get_sub_group_lt_mask().x);
        PUT(sub_group_ballot_exclusive_scan(votes)); PUT(sub_group_inverse_ballot(votes));
        PUT(sub_group_ballot_find_msb(votes | 1)); PUT(get_work_dim() + get_global_size(n & 1));""",
    "images": """
        constant sampler_t wrap = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT
            | CLK_FILTER_LINEAR;
        @ BITS(read_imagef(image, wrap, (float2)(x, 0.3f)).y);
        BITS(read_imagef(image, sampler, (int2)(n, 1)).x);
        BITS(read_imagef(image, (int2)(id & 7, 2)).w);
        PUT(get_image_width(image)); PUT(get_image_dim(canvas).y);
        PUT(get_image_channel_order(image)); PUT(get_image_channel_data_type(canvas));
        write_imagei(canvas, (int2)(id & 7, id / 8), (int4)(n, -n, 1, 2));""",
}
KERNELS = {name: FRAME % body.rpartition("@")[::2] for name, body in BODIES.items()}


def outputs(rt, program):
    def image(type, data):
        format = cl.ImageFormat(cl.channel_order.RGBA, type)
        return cl.create_image(rt.context, cl.mem_flags.COPY_HOST_PTR, format, (8, 4), None, data)

    results, drawn = np.zeros((ITEMS, ROW), np.int32), np.zeros((4, 8, 4), np.int16)
    picture = image(cl.channel_type.UNORM_INT8, noise(2, (4, 8, 4), 0, 256, np.uint8))
    canvas = image(cl.channel_type.SIGNED_INT16, drawn)
    sampler = cl.Sampler(rt.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    args = noise(1, 128, -20, 40, np.int32), cl.LocalMemory(64), PAIR, picture, sampler, canvas
    rt.run(program, (ITEMS,), results, *args, group=(GROUP,), options="-cl-std=CL3.0")
    cl.enqueue_copy(rt.queue, drawn, canvas, origin=(0, 0), region=(8, 4))
    assert results.any()
    return np.concatenate([results.ravel(), drawn.ravel()])


@pytest.mark.parametrize("name", KERNELS)
def test_source_and_both_levels_agree(rt, name):
    expected = outputs(rt, KERNELS[name])
    for flags in (["-O0"], ["-O2"]):
        data = checked(compile_c(KERNELS[name], *flags))
        np.testing.assert_array_equal(outputs(rt, data), expected, str(flags))


def test_printf(rt, capfd):
    source = 'kernel void k() { printf("%d %s %v2hlf\\n", -3, "and", (float2)(1, 2)); }'
    rt.run(compile_c(source, "-O2"), (1,))
    assert capfd.readouterr().out == "-3 and 1.000000,2.000000\n"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_random_kernels_agree_with_gcc(need, level):
    need("gcc")
    with platform_environment(OURS) as chosen, Bench(chosen | {SPIRV_LEVEL: level}) as bench:
        for seed in range(6):
            assert bench.check(generate(seed), setting_for(seed)).fault == "", seed
