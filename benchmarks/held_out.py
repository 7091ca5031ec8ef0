"""Kernels that the compiler was not tuned on. Once it has been, replace them with new ones."""

import numpy as np
from job import Job, near

f32, i32, u8 = np.float32, np.int32, np.uint8


def lattice_boltzmann(rng):
    n = 600
    f = rng.uniform(0.05, 0.2, (9, n, n)).astype(f32)
    source = """
    constant int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    kernel void run(global float *next, global const float *f, int n, float omega) {
        int x = get_global_id(0), y = get_global_id(1);
        float in[9], rho = 0, ux = 0, uy = 0;
        for (int q = 0; q < 9; q++) {
            in[q] = f[(q * n + (y - ey[q] + n) % n) * n + (x - ex[q] + n) % n];
            rho += in[q]; ux += ex[q] * in[q]; uy += ey[q] * in[q];
        }
        ux /= rho; uy /= rho;
        for (int q = 0; q < 9; q++) {
            float w = q == 0 ? 4.f / 9 : q < 5 ? 1.f / 9 : 1.f / 36, u = ex[q] * ux + ey[q] * uy;
            float settled = w * rho * (1 + 3 * u + 4.5f * u * u - 1.5f * (ux * ux + uy * uy));
            next[(q * n + y) * n + x] = in[q] + omega * (settled - in[q]);
        }
    }"""
    ex, ey = [0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]
    moved = np.stack([np.roll(f[q], (ey[q], ex[q]), (0, 1)) for q in range(9)])
    rho = moved.sum(0)
    speed_squared = (np.tensordot(ex, moved, 1) ** 2 + np.tensordot(ey, moved, 1) ** 2) / rho**2
    at_rest = moved[0] + 1.2 * (4 / 9 * rho * (1 - 1.5 * speed_squared) - moved[0])
    return Job(source, (n, n), None, [np.zeros_like(f), f, i32(n), f32(1.2)], near(at_rest, 1e-4))


def edit_distance(rng):
    n, length = 1 << 14, 24
    words, query = rng.integers(97, 101, (n, length), u8), rng.integers(97, 101, length, u8)
    source = """
    kernel void run(global int *out, global const uchar *words, constant uchar *query, int length) {
        global const uchar *word = words + get_global_id(0) * length;
        int row[65];
        for (int j = 0; j <= length; j++) row[j] = j;
        for (int i = 1; i <= length; i++) {
            int corner = row[0];
            row[0] = i;
            for (int j = 1; j <= length; j++) {
                int best = min(min(row[j], row[j - 1]) + 1, corner + (word[i - 1] != query[j - 1]));
                corner = row[j];
                row[j] = best;
            }
        }
        out[get_global_id(0)] = row[length];
    }"""
    row = np.repeat(np.arange(length + 1)[:, None], n, 1)
    for i in range(length):
        above, row[0] = row.copy(), i + 1
        for j in range(length):
            swap = above[j] + (words[:, i] != query[j])
            row[j + 1] = np.minimum(np.minimum(above[j + 1], row[j]) + 1, swap)
    return Job(source, (n,), (64,), [np.zeros(n, i32), words, query, i32(length)], near(row[-1]))


def dct_blocks(rng):
    n = 1024
    image = rng.random((n, n), f32)
    basis = np.cos(np.pi / 8 * np.outer(np.arange(8), np.arange(8) + 0.5)).astype(f32)
    source = """
    kernel void run(global float *out, global const float *in, constant float *basis, uint n) {
        local float half_done[8][8];
        uint x = get_local_id(0), y = get_local_id(1);
        uint corner = get_group_id(1) * 8 * n + get_group_id(0) * 8;
        float sum = 0;
        for (uint k = 0; k < 8; k++) sum += basis[y * 8 + k] * in[corner + k * n + x];
        half_done[y][x] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum = 0;
        for (uint k = 0; k < 8; k++) sum += half_done[y][k] * basis[x * 8 + k];
        out[corner + y * n + x] = sum;
    }"""
    blocks = image.reshape(n // 8, 8, n // 8, 8)
    expected = np.einsum("yk,akbl,xl->aybx", basis, blocks, basis, optimize=True)
    return Job(
        source, (n, n), (8, 8), [0 * image, image, basis, np.uint32(n)], near(expected, 1e-4)
    )


def max_pool(rng):
    planes, n = 256, 55
    x = rng.random((planes, 2 * n + 1, 2 * n + 1), f32)
    source = """
    kernel void run(global float *out, global const float *in, int n, int window, int stride) {
        int i = get_global_id(0), x = i % n, y = i / n % n, plane = i / (n * n);
        int side = (n - 1) * stride + window;
        float best = -FLT_MAX;
        for (int dy = 0; dy < window; dy++)
            for (int dx = 0; dx < window; dx++)
                best = fmax(best, in[(plane * side + y * stride + dy) * side + x * stride + dx]);
        out[i] = best;
    }"""
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))[:, ::2, ::2]
    args = [np.zeros(planes * n * n, f32), x, i32(n), i32(3), i32(2)]
    return Job(source, (planes * n * n,), None, args, near(windows.max((3, 4))))


def complex_filter(rng):
    n, taps = 1 << 18, 48
    signal, weights = rng.random((n + taps, 2), f32), rng.random((taps, 2), f32)
    source = """
    float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, dot(a, b.yx)); }
    kernel void run(global float2 *out, global const float2 *in, constant float2 *w, uint taps) {
        size_t i = get_global_id(0);
        float2 sum = 0;
        for (uint t = 0; t < taps; t++) sum += times(in[i + t], w[t]);
        out[i] = sum;
    }"""
    total = np.convolve(signal.view("c8").ravel(), weights.view("c8").ravel()[::-1], "valid")
    args = [np.zeros((n, 2), f32), signal, weights, np.uint32(taps)]
    return Job(source, (n,), (128,), args, near(total[:n].view(f32), 1e-4))


def shortest_paths(rng):
    n, via = 1500, 77
    distance = rng.integers(1, 1000, (n, n), np.uint32)
    source = """
    kernel void run(global uint *distance, global uint *turn, uint n, uint via) {
        uint to = get_global_id(0), from = get_global_id(1);
        uint detour = distance[from * n + via] + distance[via * n + to];
        if (detour <= distance[from * n + to]) {
            distance[from * n + to] = detour;
            turn[from * n + to] = via;
        }
    }"""
    expected = np.minimum(distance, distance[:, via, None] + distance[via])
    args = [distance, np.zeros_like(distance), np.uint32(n), np.uint32(via)]
    return Job(source, (n, n), None, args, near(expected))


def kepler(rng):
    n = 1 << 17
    mean, eccentricity = rng.uniform(0, 6, n), rng.uniform(0, 0.9, n)
    source = """
    kernel void run(global double *out, global const double *mean, global const double *e) {
        int i = get_global_id(0);
        double angle = M_PI, step;
        do {
            double cosine, sine = sincos(angle, &cosine);
            step = (angle - e[i] * sine - mean[i]) / (1 - e[i] * cosine);
            angle -= step;
        } while (fabs(step) > 1e-10);
        out[i] = angle;
    }"""
    angle = np.full(n, np.pi)
    for _ in range(20):
        angle -= (angle - eccentricity * np.sin(angle) - mean) / (1 - eccentricity * np.cos(angle))
    return Job(source, (n,), None, [np.zeros(n), mean, eccentricity], near(angle, 1e-9))


def layer_norm(rng):
    rows, n = 4096, 768
    x = rng.random((rows, n), f32)
    source = """
    float total(float v, local float *part) {
        uint l = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        part[l] = v;
        for (uint s = get_local_size(0) >> 1; s; s >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < s) part[l] += part[l + s];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        return part[0];
    }
    kernel void run(global float *out, global const float *x, int n) {
        local float part[64];
        int start = get_group_id(0) * n, l = get_local_id(0), step = get_local_size(0);
        float sum = 0, squares = 0;
        for (int j = l; j < n; j += step) sum += x[start + j];
        float mean = total(sum, part) / n;
        for (int j = l; j < n; j += step) squares += pown(x[start + j] - mean, 2);
        float scale = rsqrt(total(squares, part) / n + 1e-5f);
        for (int j = l; j < n; j += step) out[start + j] = (x[start + j] - mean) * scale;
    }"""
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    return Job(source, (rows * 64,), (64,), [0 * x, x, i32(n)], near(expected, 1e-3))


def text_search(rng):
    n = 1 << 22
    text, pattern = rng.choice(np.frombuffer(b"ACGT", u8), n), np.frombuffer(b"GATTACA", u8).copy()
    source = """
    kernel void run(global uchar *found, global const uchar *text, constant uchar *pattern,
                    uint n, uint length) {
        uint i = get_global_id(0), j = 0;
        if (i + length > n) return;
        while (j < length && text[i + j] == pattern[j]) j++;
        if (j == length) found[i] = 1;
    }"""
    expected = (np.lib.stride_tricks.sliding_window_view(text, len(pattern)) == pattern).all(1)
    args = [np.zeros(n, u8), text, pattern, np.uint32(n), np.uint32(len(pattern))]
    return Job(source, (n,), (256,), args, near(expected))


def queens(rng):
    n, placed = 12, 4
    source = """
    kernel void run(global int *out, int n, int placed) {
        uint all = (1 << n) - 1, taken[16], left[16], right[16], untried[16];
        uint t = 0, l = 0, r = 0, code = get_global_id(0);
        int count = 0, depth = 0;
        for (int row = 0; row < placed; row++, code /= n) {
            uint bit = 1 << code % n;
            if (bit & (t | l | r)) depth = -1;
            t |= bit; l = (l | bit) << 1; r = (r | bit) >> 1;
        }
        taken[0] = t; left[0] = l; right[0] = r; untried[0] = all & ~(t | l | r);
        while (depth >= 0) {
            if (!untried[depth]) { depth--; continue; }
            uint bit = untried[depth] & -untried[depth];
            untried[depth] ^= bit;
            t = taken[depth] | bit; l = (left[depth] | bit) << 1; r = (right[depth] | bit) >> 1;
            if (t == all) { count++; continue; }
            depth++;
            taken[depth] = t; left[depth] = l; right[depth] = r;
            untried[depth] = all & ~(t | l | r);
        }
        out[get_global_id(0)] = count;
    }"""

    def check(output):
        assert output.sum() == 14_200

    return Job(source, (n**placed,), None, [np.zeros(n**placed, i32), i32(n), i32(placed)], check)


WORKLOADS = [
    lattice_boltzmann, edit_distance, dct_blocks, max_pool, complex_filter, shortest_paths, kepler,
    layer_norm, text_search, queens,
]  # fmt: skip
