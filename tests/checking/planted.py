"""Kernels with one bug each. The faulty line ends with a comment that names the report's kind.

Unless a case says otherwise, 64 work-items run in groups of 16, `i` and `l` are the global and the
local id, and each global argument is a buffer of 256 zero bytes.
"""

from typing import NamedTuple

from clpy_runtime.api import CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY

CL2 = "-cl-std=CL2.0"
NEVER_WRITTEN, NULL, SVM, MAPPED_TO_READ, MAPPED_TO_WRITE = range(-5, 0)


class Picture(NamedTuple):
    """An RGBA image of 8 by 8 zeros, or an array of two."""

    channels: str = "FLOAT"
    is_array: bool = False


class Case(NamedTuple):
    params: str
    body: str
    says: str = ""  # a part of the report
    before: str = ""  # source ahead of the kernel
    buffers: dict = {}  # noqa: RUF012  by name: flags, a Picture, or one of the values above
    options: str = ""
    size: tuple = (64,)
    group: tuple = (16,)
    checks: str = "all"

    @property
    def source(self):
        ids = "int i = get_global_id(0), l = get_local_id(0);"
        return f"{self.before}\nkernel void k({self.params}) {{\n{ids}\n{self.body}\n}}"


A, AB = "global int *a", "global int *a, global int *b"
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"

MEMORY = {
    "write past the end": Case(A, "a[i + 1] = 1; // out-of-bounds", "index 64 (byte 256)"),
    "read before the start": Case(AB, "a[i] = b[i - 1]; // out-of-bounds", "index -1"),
    "unsigned index wraps": Case(AB, "a[i] = b[(uint)i - 1]; // out-of-bounds", "index 4294967295"),
    "lands in another buffer": Case(AB, "a[b - a + i] = 1; // out-of-bounds", "in 'a'"),
    "far away": Case(A, "a[(long)i << 40] = 1; // out-of-bounds", "63 times"),
    "result is never used": Case(A, "int unused = a[i + 64]; // out-of-bounds", "read of 4 bytes"),
    "vector straddles the end": Case(
        AB, "a[i] = vload4(0, b + i).x; // out-of-bounds", "work-item (61)"
    ),
    "field of a struct": Case(
        "global struct S *s",
        "s[i].y = 1; // out-of-bounds",
        "index 21 (byte 256)",
        before="struct S { int x, y, z; };",
    ),
    "in a helper": Case(
        A,
        "put(a + i, 2);",
        "argument 'a'",
        before="__attribute__((noinline)) void put(global int *p, int at) {\n"
        "p[at] = 1; // out-of-bounds\n}",
    ),
    "pointer is chosen": Case(
        AB, "global int *p = i < 32 ? a : b;\np[i + 1] = 1; // out-of-bounds", "in 'b'"
    ),
    "pointer walks in a loop": Case(
        AB,
        "global int *p = b;\nfor (int n = 0; n <= 64; n++)\na[i] += *p++; // out-of-bounds",
        "64 times",
    ),
    "pointer kept in a struct": Case(
        A,
        "struct { int n; global int *p; } s = {1, a};\ns.p[i + s.n] = 1; // out-of-bounds",
        "in 'a'",
    ),
    "pointer made from an integer": Case(
        "global int *a, local int *t",
        "local int *p = (local int *)(size_t)t;\np[l + 49] = 1; // out-of-bounds",
        "local argument 't'",
    ),
    "null argument": Case(A, "a[i] = 1; // out-of-bounds", "'a' is NULL", buffers={"a": NULL}),
    "null constant": Case(A, "global int *p = 0;\na[i] = *p; // out-of-bounds", "null"),
    "atomic past the end": Case(A, "atomic_inc(a + 2 * i); // out-of-bounds", "atomic update"),
    "local array": Case(A, "local int t[15];\nt[l] = 1; // out-of-bounds", "local variable 't'"),
    "local argument": Case("local int *t", "t[5 * l] = 1; // out-of-bounds", "index 65"),
    "private array": Case(A, "int p[4] = {0};\np[l] = 1; // out-of-bounds", "private variable"),
    "private array, constant index": Case(A, "int p[4];\np[4] = 1; // out-of-bounds", "index 4"),
    "constant table": Case(
        A,
        "a[i] = t[l]; // out-of-bounds",
        "constant variable 't'",
        "constant int t[3] = {1, 2, 3};",
    ),
    "constant argument": Case(
        "global int *a, constant int *c", "a[i] = c[2 * i]; // out-of-bounds", "constant argument"
    ),
    "async copy too long": Case(
        A,
        "local int t[8];\nevent_t e = async_work_group_copy(t, a, 9, 0); // out-of-bounds\n"
        "wait_group_events(1, &e);",
        "index 8",
    ),
    "two dimensions": Case(
        A,
        "a[get_global_id(1) * 9 + i] = 1; // out-of-bounds",
        "work-item (1, 7), which is (1, 3) in work-group (0, 1)",
        size=(8, 8),
        group=(4, 4),
    ),
    "generic pointer": Case(
        A,
        "local int t[8];\nint *p = i < 16 ? (int *)t : (int *)a;\np[i] = 1; // out-of-bounds",
        "'t'",
        options=CL2,
    ),
    "program-scope variable": Case(
        A, "g[i] = 1; // out-of-bounds", "global variable 'g'", "global int g[60];", options=CL2
    ),
    "shared virtual memory": Case(A, "a[i] = 1; // out-of-bounds", "index 64", buffers={"a": SVM}),
    "misaligned int": Case(
        "global char *c", "if (!i) *(global int *)(c + 2) = 1; // misaligned", "multiple of 4"
    ),
    "misaligned vector": Case(
        AB, "a[i] = ((global int4 *)(b + 1))->x; // misaligned", "multiple of 16"
    ),
    "read-only buffer": Case(A, "a[i] = 1; // read-only", buffers={"a": CL_MEM_READ_ONLY}),
    "write-only buffer": Case(A, "a[i] += 1; // write-only", buffers={"a": CL_MEM_WRITE_ONLY}),
    "write to a mapped buffer": Case(A, "a[i] = 1; // mapped", buffers={"a": MAPPED_TO_READ}),
    "read of a buffer mapped for writing": Case(
        AB, "a[i] = b[i]; // mapped", buffers={"b": MAPPED_TO_WRITE}
    ),
}

RACES = {
    "all write one place": Case(A, "a[0] = i; // race", "the other access is this write"),
    "counter without atomics": Case(A, "a[0]++; // race"),
    "shift in place": Case(A, "if (i < 63) a[i] = a[i + 1]; // race", "races with a read"),
    "between groups": Case(A, "a[l] = i; // race", "different work-groups"),
    "no barrier": Case(A, "local int t[16];\nt[l] = i; // race\na[i] = t[15 - l]; // other"),
    "no second barrier": Case(
        A,
        f"local int t[16];\nt[l] = 0;\nfor (int n = 1; n < 3; n++) {{\n{SYNC}\n"
        "int v = t[(l + 1) % 16]; // other\nt[l] = v + n; // race\n}",
    ),
    "reduction trusts a warp": Case(
        A,
        f"local int t[16];\nt[l] = i;\n{SYNC}\nfor (int s = 8; s; s /= 2)\n"
        "if (l < s) t[l] += t[l + s]; // race",
    ),
    "global fence for local memory": Case(
        A,
        "local int t[16];\nt[l] = i; // other\nbarrier(CLK_GLOBAL_MEM_FENCE);\n"
        "a[i] = t[15 - l]; // race",
        "no CLK_LOCAL_MEM_FENCE",
    ),
    "local fence for global memory": Case(
        AB, f"b[i] = i; // other\n{SYNC}\na[i] = b[i ^ 1]; // race", "no CLK_GLOBAL_MEM_FENCE"
    ),
    "all read, then the first writes": Case(
        AB,
        f"a[i] = b[i / 16]; // other\n{SYNC}\nif (!l) b[i / 16] = 1; // race",
        "no CLK_GLOBAL_MEM_FENCE",
    ),
    "barrier taken for the whole range": Case(
        AB,
        "if (!i) b[0] = 1; // other\nbarrier(CLK_GLOBAL_MEM_FENCE);\na[i] = b[0]; // race",
        "different work-groups",
    ),
    "counter is cleared in the same kernel": Case(
        A, "if (!i) *a = 0; // other\nbarrier(CLK_GLOBAL_MEM_FENCE);\natomic_inc(a); // race"
    ),
    "bytes": Case("global uchar *c", "c[i / 2] = i; // race", "index 0"),
    "one buffer as two arguments": Case(AB, "a[i] = b[63 - i]; // race", buffers={"b": "a"}),
    "async copy is not waited for": Case(
        AB, "local int t[16];\nasync_work_group_copy(t, b, 16, 0); // other\na[i] = t[l]; // race"
    ),
    "async copy is open at the end": Case(
        A,
        f"local int t[16]; t[l] = i; {SYNC}\nasync_work_group_copy(a + i - l, t, 16, 0); // race",
        "without waiting",
    ),
    "global counter taken for a barrier": Case(
        AB, "local int t[16];\nt[l] = i; // other\na[atomic_inc(b)] = t[0]; // race"
    ),
    "outside the lock": Case(
        AB, "while (atomic_xchg(b, 1)) {}\natomic_xchg(b, 0);\na[0] += i; // race"
    ),
    "program-scope counter": Case(A, "g++; // race", "'g'", "global int g;", options=CL2),
    "between sub-groups": Case(
        A, "local int t[16];\nt[get_sub_group_local_id()] = i; // race", options=CL2
    ),
}

DIVERGENCE = {
    "barrier in a branch": Case(A, f"if (l < 5)\n{SYNC} // barrier-divergence", "5 of the 16"),
    "early return": Case(
        A, f"if (i >= 60) return;\n{SYNC} // barrier-divergence", "not is work-item (60)"
    ),
    "uneven loop": Case(A, f"for (int n = l; n < 20; n += 16)\n{SYNC} // barrier-divergence"),
    "barrier in a helper": Case(
        A, "if (l & 1) meet();", before=f"void meet(void) {{\n{SYNC} // barrier-divergence\n}}"
    ),
    "different fences": Case(A, "barrier(l & 1); // barrier-divergence", "different arguments"),
    "collective in a branch": Case(
        A, "if (l < 8)\na[i] = work_group_reduce_add(i); // barrier-divergence", options=CL2
    ),
    "async copy in a branch": Case(
        A, "local int t[16];\nif (!l) async_work_group_copy(t, a, 16, 0); // copy-divergence"
    ),
    "async copy of different sources": Case(
        A,
        "local int t[16];\nevent_t e = async_work_group_copy(t, a + l, 16, 0); // copy-divergence\n"
        "wait_group_events(1, &e);",
        "different arguments",
    ),
    "sub-group reduction in a branch": Case(
        A, "if (l & 1)\na[i] = sub_group_reduce_add(i); // sub-group-divergence", options=CL2
    ),
}

UNINITIALISED = {
    "variable in a branch": Case(A, "int x;\nif (x) a[i] = 1; // uninitialised", "variable 'x'"),
    "set on one path": Case(
        A, "int x;\nif (i) x = 1;\nif (x > 0) a[i] = 1; // uninitialised", "once"
    ),
    "variable as an index": Case(A, "int x;\na[x] = 1; // uninitialised", "address of this write"),
    "pointer": Case(A, "global int *p;\n*p = 1; // uninitialised", "'p'"),
    "sum without a start": Case(
        A,
        "float sum;\nfor (int n = 0; n < 4; n++) sum += n;\nfloat root = sin(sum);\n"
        "a[i] = root > 0 ? 1 : 2; // uninitialised",
        "'sum'",
    ),
    "element of an array": Case(
        A,
        "int p[16];\nfor (int n = 0; n < 15; n++) p[n] = n;\nif (p[l]) a[i] = 1; // uninitialised",
        "work-item (15)",
    ),
    "component of a vector": Case(A, "int4 v;\nv.xyz = 1;\nif (v.w) a[i] = 1; // uninitialised"),
    "through a copy of a struct": Case(
        A, "struct { int x, y; } s, t;\ns.x = 1;\nt = s;\nif (t.y) a[i] = 1; // uninitialised"
    ),
    "returned by a helper": Case(
        A,
        "if (f(i)) a[i] = 1; // uninitialised",
        "'r'",
        "__attribute__((noinline)) int f(int x) { int r; if (x) r = 1; return r; }",
    ),
    "again in each iteration": Case(
        A,
        "for (int n = 0; n < 2; n++) {\nint x;\nif (!n) x = 1;\nif (x) a[i]++; // uninitialised\n}",
    ),
    "local memory": Case(
        A,
        f"local int t[16];\nif (i < 16) t[l] = 1;\n{SYNC}\nif (t[0]) a[i] = 1; // uninitialised",
        "work-item (16)",
    ),
    "local counter": Case(
        A, "local int n;\nint at = atomic_inc(&n);\natomic_inc(a + at); // uninitialised", "'n'"
    ),
    "buffer that was never written": Case(
        AB,
        "int v = b[i];\nif (v) a[i] = 1; // uninitialised",
        "argument 'b'",
        buffers={"b": NEVER_WRITTEN},
    ),
}

PLANTED = MEMORY | RACES | DIVERGENCE | UNINITIALISED

# These come close to a bug, and have none.
INNOCENT = {
    "equal values": Case(A, "a[0] = 7;"),
    "atomics": Case(AB, "b[atomic_inc(a)] = i;"),
    "neighbouring bytes": Case("global uchar *c", "c[i] = i; c[i + 64] = c[i] + 1;"),
    "components of one vector": Case(
        "global int4 *v", "if (i & 1) v[i / 4].x = 1; else v[i / 4].y = 2;"
    ),
    "all read one place": Case(AB, "a[i] = b[0];"),
    "global barrier": Case(AB, "b[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); a[i] = b[i ^ 1];"),
    "lock": Case(AB, "while (atomic_cmpxchg(b, 0, 1)) {} a[0] += i; atomic_xchg(b, 0);"),
    "compare-and-swap loop": Case(
        A, "int old; do old = *a; while (atomic_cmpxchg(a, old, old + i) != old);"
    ),
    "the last group sums up": Case(
        AB,
        "local int last; b[i] = i; barrier(CLK_GLOBAL_MEM_FENCE);"
        "if (!l) last = atomic_fetch_add((global atomic_int *)a, 1) == 3;"
        "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        "if (last) a[1 + l] = b[l] + b[l + 16] + b[l + 32];",
        options=CL2,
    ),
    "pointer strays and comes back": Case(A, "global int *p = a - 100; p[100 + i] = 1;"),
    "end pointer in a struct": Case(
        A,
        "local int t[32], u[32]; struct { local int *end; int n; } s = {t + 32, 1};"
        f"s.end[-s.n - l] = 1; u[l] = 2; {SYNC} if (t[31] == u[0]) a[i] = 1;",
    ),
    "written through a kept pointer": Case(
        A, "int x; struct { int *p; int n; } s = {&x, 1}; *s.p = s.n; if (x) a[i] = 1;"
    ),
    "pointer to the variable after an array": Case(
        A, "g[i] = *p;", before="global int g[64], next = 5, *global p = &next;", options=CL2
    ),
    "written by a built-in": Case(A, "int e; frexp((float)i, &e); if (e) a[i] = 1;"),
    "undefined bits are only copied": Case(
        AB, "int x; a[i] = x + b[i];", buffers={"b": NEVER_WRITTEN}
    ),
    "undefined bits are masked off": Case(A, "int x; x = x & ~255 | l; if (x & 255) a[i] = 1;"),
    "half of a union": Case(
        A, "union { short s[2]; int n; } u, v; u.s[0] = l; v = u; if (v.s[0]) a[i] = 1;"
    ),
    "unaligned vload": Case(AB, "a[i] = vload4(0, b + l).w;"),
    "whole groups skip a barrier": Case(A, f"if (get_group_id(0) & 1) return; {SYNC} a[i] = 1;"),
    "async copies": Case(
        AB,
        "local int t[16]; event_t e = async_work_group_copy(t, b + i - l, 16, 0);"
        f"wait_group_events(1, &e); if (t[l] == 0) t[l] = 1; {SYNC}"
        "e = async_work_group_copy(a + i - l, t, 16, 0); wait_group_events(1, &e);",
    ),
    "collectives in a loop": Case(
        A,
        "for (int n = 0; n < 3; n++)"
        "if (work_group_scan_inclusive_add(l) > work_group_broadcast(l, n)) a[i]++;",
        options=CL2,
    ),
    "sub-group barrier": Case(
        A,
        "local int t[16]; t[l] = sub_group_reduce_add(l); sub_group_barrier(CLK_LOCAL_MEM_FENCE);"
        "if (t[l ^ 1]) a[i] = 1;",
        options=CL2,
    ),
    "smaller last group": Case(
        A, f"local int t[24]; t[l] = 1; {SYNC} a[i] = t[0];", options=CL2, group=(24,)
    ),
    "access flags are obeyed": Case(
        AB, "a[i] = b[i];", buffers={"a": CL_MEM_WRITE_ONLY, "b": CL_MEM_READ_ONLY}
    ),
}
