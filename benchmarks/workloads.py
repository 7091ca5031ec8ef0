"""Kernels as people write them for GPUs: scalar work-items, local memory, barriers, branches."""

import math

import numpy as np
from job import Job, near

f32, i32, u32 = np.float32, np.int32, np.uint32


def saxpy(rng, n=1 << 23):
    x, y = rng.random(n, f32), rng.random(n, f32)
    source = """
    kernel void run(global float *out, global const float *x, global const float *y, int n) {
        int i = get_global_id(0);
        if (i < n) out[i] = 2.5f * x[i] + y[i];
    }"""
    return Job(source, (n,), None, [np.zeros(n, f32), x, y, i32(n)], near(2.5 * x + y, 1e-6))


def grid_stride(rng, n=1 << 22):
    x = rng.random(n, f32)
    source = """
    kernel void run(global float *out, global const float *x, long n) {
        for (long i = get_global_id(0); i < n; i += get_global_size(0))
            out[i] = x[i] * x[i] + 1.0f;
    }"""
    return Job(source, (8192,), (128,), [np.zeros(n, f32), x, np.int64(n)], near(x * x + 1, 1e-6))


def gemm_naive(rng, n=480):
    a, b = rng.random((n, n), f32), rng.random((n, n), f32)
    source = """
    kernel void run(global float *c, global const float *a, global const float *b, int n) {
        int col = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
        c[row * n + col] = sum;
    }"""
    return Job(source, (n, n), None, [np.zeros_like(a), a, b, i32(n)], near(a @ b, 1e-4))


def gemm_tiled(rng, n=480):
    a, b = rng.random((n, n), f32), rng.random((n, n), f32)
    source = """
    #define T 16
    kernel void run(global float *c, global const float *a, global const float *b, int n) {
        local float ta[T][T], tb[T][T];
        int x = get_local_id(0), y = get_local_id(1);
        int col = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int t = 0; t < n; t += T) {
            ta[y][x] = a[row * n + t + x];
            tb[y][x] = b[(t + y) * n + col];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < T; k++) sum += ta[y][k] * tb[k][x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        c[row * n + col] = sum;
    }"""
    return Job(source, (n, n), (16, 16), [np.zeros_like(a), a, b, i32(n)], near(a @ b, 1e-4))


def reduce_tree(rng, n=1 << 22):
    x = rng.random(n, f32)
    source = """
    kernel void run(global float *out, global const float *x) {
        local float part[256];
        uint l = get_local_id(0);
        part[l] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint s = get_local_size(0) / 2; s > 0; s >>= 1) {
            if (l < s) part[l] += part[l + s];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (l == 0) out[get_group_id(0)] = part[0];
    }"""
    sums = x.reshape(-1, 256).sum(1)
    return Job(source, (n,), (256,), [np.zeros_like(sums), x], near(sums, 1e-5))


def scan(rng, n=1 << 21):
    x = rng.integers(0, 100, n, i32)
    source = """
    kernel void run(global int *out, global const int *x) {
        local int t[128];
        int l = get_local_id(0);
        t[l] = x[get_global_id(0)];
        for (int d = 1; d < 128; d *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int left = l >= d ? t[l - d] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            t[l] += left;
        }
        out[get_global_id(0)] = t[l];
    }"""
    return Job(source, (n,), (128,), [np.zeros_like(x), x], near(x.reshape(-1, 128).cumsum(1)))


def nbody(rng, n=4096):
    p = rng.random((n, 4), f32)
    source = """
    kernel void run(global float4 *acc, global const float4 *p, int n) {
        float3 me = p[get_global_id(0)].xyz, a = (float3)(0);
        for (int j = 0; j < n; j++) {
            float4 other = p[j];
            float3 d = other.xyz - me;
            float inv = rsqrt(dot(d, d) + 0.01f);
            a += d * (other.w * inv * inv * inv);
        }
        acc[get_global_id(0)] = (float4)(a, 0);
    }"""
    d = p[None, :, :3].astype(float) - p[:64, None, :3]
    pull = (d * (p[:, 3] * ((d * d).sum(2) + 0.01) ** -1.5)[..., None]).sum(1)
    expected = np.pad(pull, ((0, 0), (0, 1)))
    return Job(source, (n,), (64,), [np.zeros_like(p), p, i32(n)], near(expected, 1e-2))


def mandelbrot(rng, n=768):
    source = """
    kernel void run(global int *out, int n, int limit) {
        int px = get_global_id(0), py = get_global_id(1), i = 0;
        float cx = 3.0f * px / n - 2.0f, cy = 2.0f * py / n - 1.0f, x = 0, y = 0;
        while (i < limit && x * x + y * y <= 4.0f) {
            float t = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = t;
            i++;
        }
        out[py * n + px] = i;
    }"""
    c = (3 * np.arange(n) / n - 2) + 1j * (2 * np.arange(n // 4)[:, None] / n - 1)
    z, steps = np.zeros_like(c), np.zeros(c.shape, i32)
    for _ in range(200):
        alive = z.real**2 + z.imag**2 <= 4
        steps += alive
        z[alive] = z[alive] ** 2 + c[alive]
    args = [np.zeros((n, n), i32), i32(n), i32(200)]
    return Job(source, (n, n), None, args, near(steps, misses=0.01))


def black_scholes(rng, n=1 << 20):
    s, k, t = (rng.uniform(*r, n).astype(f32) for r in ((5, 30), (1, 100), (0.25, 10)))
    source = """
    float cnd(float d) {
        float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
        float tail = 0.39894228f * exp(-0.5f * d * d) * k * (0.31938153f + k * (-0.356563782f
            + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
        if (d > 0) return 1.0f - tail;
        return tail;
    }
    kernel void run(global float *call, global const float *s, global const float *k,
                    global const float *t, float r, float v) {
        size_t i = get_global_id(0);
        float spread = v * sqrt(t[i]);
        float d = (log(s[i] / k[i]) + (r + 0.5f * v * v) * t[i]) / spread;
        call[i] = s[i] * cnd(d) - k[i] * exp(-r * t[i]) * cnd(d - spread);
    }"""
    cnd = np.vectorize(lambda d: 0.5 * math.erfc(-d / math.sqrt(2)))
    s0, k0, t0 = (a[:4096].astype(float) for a in (s, k, t))
    d = (np.log(s0 / k0) + 0.065 * t0) / (0.3 * np.sqrt(t0))
    price = s0 * cnd(d) - k0 * np.exp(-0.02 * t0) * cnd(d - 0.3 * np.sqrt(t0))
    return Job(
        source, (n,), None, [np.zeros_like(s), s, k, t, f32(0.02), f32(0.3)], near(price, 1e-3)
    )


def trig_double(rng, n=1 << 19):
    x = rng.uniform(0.1, 50, n)
    source = """
    kernel void run(global double *out, global const double *x) {
        double v = x[get_global_id(0)];
        out[get_global_id(0)] = sin(v) * cos(2 * v) + pow(v, 1.5) + atan2(v, 3.0);
    }"""
    expected = np.sin(x) * np.cos(2 * x) + x**1.5 + np.arctan2(x, 3)
    return Job(source, (n,), None, [np.zeros_like(x), x], near(expected, 1e-13))


def stencil(rng, n=2000):
    u = rng.random((n, n), f32)
    source = """
    kernel void run(global float *out, global const float *u, int n) {
        int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
        if (x == 0 || y == 0 || x == n - 1 || y == n - 1) { out[i] = u[i]; return; }
        out[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
    }"""
    expected = u.copy()
    expected[1:-1, 1:-1] = 0.25 * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])
    return Job(source, (n, n), None, [np.zeros_like(u), u, i32(n)], near(expected, 1e-6))


def convolve(rng, n=1024):
    r = 2
    image, taps = rng.random((n, n), f32), rng.random((5, 5), f32)
    source = """
    kernel void run(global float *out, global const float *in, constant float *taps, int n, int r) {
        int x = get_global_id(0), y = get_global_id(1);
        float sum = 0;
        for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx <= r; dx++)
                sum += taps[(dy + r) * (2 * r + 1) + dx + r]
                     * in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
        out[y * n + x] = sum;
    }"""
    wide = np.pad(image, r, "edge")
    expected = sum(taps[j, i] * wide[j : j + n, i : i + n] for j in range(5) for i in range(5))
    args = [np.zeros_like(image), image, taps, i32(n), i32(r)]
    return Job(source, (n, n), (16, 16), args, near(expected, 1e-5))


def transpose(rng, n=2000):
    a = rng.random((n, n), f32)
    source = """
    kernel void run(global float *out, global const float *in, uint n) {
        local float tile[16][17];
        uint x = get_local_id(0), y = get_local_id(1);
        uint gx = get_group_id(0) * 16, gy = get_group_id(1) * 16;
        tile[y][x] = in[(gy + y) * n + gx + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[(gx + y) * n + gy + x] = tile[x][y];
    }"""
    return Job(source, (n, n), (16, 16), [np.zeros_like(a), a, u32(n)], near(a.T))


def histogram(rng, n=1 << 22):
    data = rng.integers(0, 256, n, np.uint8)
    source = """
    kernel void run(global uint *out, global const uchar *data, uint n) {
        local uint bins[256];
        uint l = get_local_id(0);
        bins[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[data[i]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&out[l], bins[l]);
    }"""
    return Job(
        source, (1 << 16,), (256,), [np.zeros(256, u32), data, u32(n)], near(np.bincount(data))
    )


def spmv(rng, n=1 << 17):
    starts = np.concatenate([[0], rng.integers(1, 48, n).cumsum()]).astype(i32)
    cols, values = rng.integers(0, n, starts[-1], i32), rng.random(starts[-1], f32)
    x = rng.random(n, f32)
    source = """
    kernel void run(global float *y, global const int *starts, global const int *cols,
                    global const float *values, global const float *x) {
        int row = get_global_id(0);
        float sum = 0;
        for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[cols[j]];
        y[row] = sum;
    }"""
    expected = np.add.reduceat(values * x[cols], starts[:-1])
    return Job(
        source, (n,), (64,), [np.zeros_like(x), starts, cols, values, x], near(expected, 1e-4)
    )


def hash_rounds(rng, n=1 << 19):
    source = """
    kernel void run(global uint *out) {
        uint w[16], h = get_global_id(0);
        for (int i = 0; i < 16; i++) w[i] = h * 0x9E3779B9u + i;
        for (int i = 0; i < 64; i++) {
            w[i & 15] += rotate(w[(i + 1) & 15], 7u) ^ (w[(i + 9) & 15] >> 3);
            h = rotate(h, 5u) + (w[i & 15] ^ i);
        }
        out[get_global_id(0)] = h;
    }"""
    h = np.arange(4096, dtype=u32)
    w = [h * u32(0x9E3779B9) + u32(i) for i in range(16)]
    for i in range(64):
        v = w[(i + 1) & 15]
        w[i & 15] = w[i & 15] + ((v << 7 | v >> 25) ^ (w[(i + 9) & 15] >> 3))
        h = (h << 5 | h >> 27) + (w[i & 15] ^ u32(i))
    return Job(source, (n,), None, [np.zeros(n, u32)], near(h))


def bitonic(rng, n=1 << 19):
    keys = rng.integers(0, 1 << 30, n, i32)
    source = """
    kernel void run(global int *out, global const int *keys) {
        local int t[256];
        int l = get_local_id(0);
        t[l] = keys[get_global_id(0)];
        for (int size = 2; size <= 256; size <<= 1)
            for (int gap = size >> 1; gap > 0; gap >>= 1) {
                barrier(CLK_LOCAL_MEM_FENCE);
                int mine = t[l], other = t[l ^ gap];
                bool keep_low = ((l & size) == 0) == ((l & gap) == 0);
                barrier(CLK_LOCAL_MEM_FENCE);
                t[l] = keep_low ? min(mine, other) : max(mine, other);
            }
        out[get_global_id(0)] = t[l];
    }"""
    return Job(
        source, (n,), (256,), [np.zeros_like(keys), keys], near(np.sort(keys.reshape(-1, 256)))
    )


def kmeans(rng, n=1 << 16):
    k, dims = 32, 16
    points, centres = rng.random((n, dims), f32), rng.random((k, dims), f32)
    source = """
    kernel void run(global int *label, global const float *points, global const float *centres,
                    int k, int dims) {
        int i = get_global_id(0), best = 0;
        float nearest = INFINITY;
        for (int c = 0; c < k; c++) {
            float dist = 0;
            for (int d = 0; d < dims; d++) {
                float gap = points[i * dims + d] - centres[c * dims + d];
                dist += gap * gap;
            }
            if (dist < nearest) { nearest = dist; best = c; }
        }
        label[i] = best;
    }"""
    expected = ((points[:4096, None] - centres) ** 2).sum(2).argmin(1)
    args = [np.zeros(n, i32), points, centres, i32(k), i32(dims)]
    return Job(source, (n,), None, args, near(expected, misses=0.001))


def tone_rgba(rng, n=1 << 21):
    pixels = rng.integers(0, 256, (n, 4), np.uint8)
    source = """
    kernel void run(global uchar4 *out, global const uchar4 *in) {
        float4 c = convert_float4(in[get_global_id(0)]);
        float grey = dot(c.xyz, (float3)(0.25f, 0.5f, 0.25f));
        c.xyz = mix((float3)(grey), c.xyz, 1.5f);
        out[get_global_id(0)] = convert_uchar4_sat_rte(c);
    }"""
    c = pixels[:65536].astype(float)
    grey = (c[:, :3] @ [0.25, 0.5, 0.25])[:, None]
    c[:, :3] = grey + (c[:, :3] - grey) * 1.5
    return Job(source, (n,), None, [np.zeros_like(pixels), pixels], near(np.rint(c).clip(0, 255)))


def hand_vectorised(rng, n=1 << 16):
    x = rng.random((n, 16), f32)
    source = """
    kernel void run(global float16 *out, global const float16 *in, int steps) {
        float16 x = in[get_global_id(0)], y = 0;
        for (int i = 0; i < steps; i++) y = mad(y, x, 0.5f) * 0.5f;
        out[get_global_id(0)] = y;
    }"""
    expected = 0.25 / (1 - 0.5 * x)
    return Job(source, (n,), None, [np.zeros_like(x), x, i32(128)], near(expected, 1e-5))


WORKLOADS = [
    saxpy, grid_stride, gemm_naive, gemm_tiled, reduce_tree, scan, nbody, mandelbrot,
    black_scholes, trig_double, stencil, convolve, transpose, histogram, spmv, hash_rounds,
    bitonic, kmeans, tone_rgba, hand_vectorised,
]  # fmt: skip
