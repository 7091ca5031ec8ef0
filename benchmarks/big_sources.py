"""Sources in the shapes that take longest to build. For `compare.py --workloads`."""

import numpy as np
from job import Job, near

i32, u32 = np.int32, np.uint32


def long_callee(rng, n=16384, turns=2):
    """A short kernel twice calls a long function that stirs its private array of vectors."""
    steps = [(i % 20, (i * 7 + 3) % 20, (i * 11 + 6) % 20) for i in range(130)]
    body = "".join(f"s[{a}] += s[{b}].yx ^ (s[{c}] >> 3);\n" for a, b, c in steps)
    source = f"""
    static void stir(uint2 *s, int turns) {{ for (int t = 0; t < turns; t++) {{ {body} }} }}
    kernel void run(global uint *out, int turns) {{
        uint2 s[20];
        uint me = get_global_id(0), total = 0;
        for (int i = 0; i < 20; i++) s[i] = (uint2)(me, i);
        stir(s, turns);
        for (int i = 0; i < 10 * turns; i++) total = total * 3 + s[i % 20].x;
        s[0].y = total;
        stir(s, turns);
        out[me] = s[4].x;
    }}"""
    s, total = np.zeros((20, 2, n), u32), np.zeros(n, u32)
    s[:, 0], s[:, 1] = np.arange(n), np.arange(20)[:, None]

    def stir():
        for a, b, c in steps * turns:
            s[a] += s[b, ::-1] ^ (s[c] >> 3)

    stir()
    for i in range(10 * turns):
        total = total * u32(3) + s[i % 20, 0]
    s[0, 1] = total
    stir()
    return Job(source, (n,), None, [np.zeros(n, u32), i32(turns)], near(s[4, 0]), build_limit=3)


def table_look_ups(rng, n=4096):
    """Nearly two thousand look-ups in a constant table, with no loop, as in ciphers of macros."""
    table = rng.integers(0, 1 << 32, 256, u32)
    steps = [(i % 4, (i + 1) % 4, (i + 2) % 4) for i in range(900)]
    body = "".join(f"v{a} ^= t[v{b} & 255] + t[v{c} >> 24];\n" for a, b, c in steps)
    source = f"""
    constant uint t[256] = {{{", ".join(f"{each}u" for each in table)}}};
    kernel void run(global uint *out) {{
        uint v0 = 1, v1 = get_global_id(0), v2 = v1 << 20, v3 = 4;
        {body}
        out[get_global_id(0)] = v0 ^ v1 ^ v2 ^ v3;
    }}"""
    me = np.arange(n, dtype=u32)
    v = [np.full(n, 1, u32), me, me << 20, np.full(n, 4, u32)]
    for a, b, c in steps:
        v[a] = v[a] ^ (table[v[b] & 255] + table[v[c] >> 24])
    expected = v[0] ^ v[1] ^ v[2] ^ v[3]
    return Job(source, (n,), None, [np.zeros(n, u32)], near(expected), build_limit=3)


def many_tokens(rng, n=9):
    """Macros that paste names unroll a function which no kernel calls."""
    source = f"""
    #define JOIN(a, b) JOIN_(a, b)
    #define JOIN_(a, b) a##b
    #define WORD(x) ((uint)((x) & 0xFFFFFFFFu))
    #define SPIN(x, n) WORD(((x) << (n)) | ((x) >> (32 - (n))))
    #define STEP(i, j) do {{ JOIN(v, i) = WORD(JOIN(v, i) + SPIN(JOIN(v, j), 7)); }} while (0)
    #define FOUR STEP(0, 1); STEP(1, 2); STEP(2, 3); STEP(3, 0)
    #define EIGHT(x) x; x; x; x; x; x; x; x
    static uint spare(uint v0, uint v1, uint v2, uint v3) {{
        {"EIGHT(EIGHT(FOUR));" * 64}
        return v0;
    }}
    kernel void run(global int *out) {{ out[get_global_id(0)] = get_global_id(0) * 3; }}"""
    return Job(source, (n,), None, [np.zeros(n, i32)], near(np.arange(n) * 3), build_limit=2)


WORKLOADS = [long_callee, table_look_ups, many_tokens]
