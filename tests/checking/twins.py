"""Planted bugs, each with its mended twin. In the source, `<<wrong|right>>` is where they differ.

They run like those of `planted`, and then the host reads the buffer `a`.
"""

import re

from tests.checking.planted import AB, NEVER_WRITTEN, SYNC, A, Case

_CHOICE = re.compile(r"<<(.*?)\|(.*?)>>", re.DOTALL)
FRESH = {"a": NEVER_WRITTEN}


def version(case, *, mended):
    def choose(text):
        return _CHOICE.sub(lambda match: match[1 + mended], text)

    return case._replace(
        params=choose(case.params), body=choose(case.body), before=choose(case.before)
    )


RESULTS = {
    "sum that was not started": Case(
        AB,
        "int sum<<| = 0>>;\nfor (int n = 0; n < 4; n++) sum += b[n];\na[i] = sum; // uninitialised",
        "'sum' is declared here",
    ),
    "result set on one path": Case(
        A, "int r<<| = 0>>;\nif (i != 9) r = i;\na[i] = r; // uninitialised", "index 9 (byte 36)"
    ),
    "through a built-in": Case(
        "global float *a", "float x<<| = 1>>;\na[i] = exp(x); // uninitialised", "variable 'x'"
    ),
    "last component of a vector": Case(
        "global int4 *a",
        "int4 v;\nv.<<xyz|xyzw>> = i;\nif (i < 16) a[i] = v; // uninitialised",
        "(byte 12)",
    ),
    "member of a stored struct": Case(
        "global struct S *a",
        "struct S s;\ns.c = 1; <<|s.n = 2;>>\nif (i < 32) a[i] = s; // uninitialised",
        "variable 's'",
        "struct S { char c; int n; };",
    ),
    "tile with an unwritten edge": Case(
        A,
        f"local int t[17];\nt[l] = i; <<|if (!l) t[16] = 0;>>\n{SYNC}\n"
        "a[i] = t[l] + t[l + 1]; // uninitialised",
        "local variable 't'",
    ),
    "from a variable through local memory": Case(
        A,
        f"local int t[16];\nint own<<| = 0>>;\nt[l] = own + i;\n{SYNC}\n"
        "a[i] = t[15 - l]; // uninitialised",
        "private variable 'own'",
    ),
    "local histogram that was not cleared": Case(
        A,
        f"local int h[16];\n<<|h[l] = 0;>>\n{SYNC}\natomic_inc(h + i % 3);\n{SYNC}\n"
        "atomic_add(a + l, h[l]); // uninitialised",
        "local variable 'h'",
    ),
    "atomics on a new buffer": Case(
        A,
        "<<|a[i] = 0;>>\natomic_add(a + i, i); // uninitialised",
        "global argument 'a'",
        buffers=FRESH,
    ),
    "accumulated into a new buffer": Case(A, "a[i] <<+|>>= i; // uninitialised", buffers=FRESH),
    "input that was never written": Case(
        "global int *a, global int *b, global int *c",
        "a[i] = 2 * <<b|c>>[i]; // uninitialised",
        "global argument 'b'",
        buffers={"b": NEVER_WRITTEN},
    ),
    "printed": Case(A, 'int x<<| = 0>>;\nif (!i) printf("%.0d", x & 1); // uninitialised', "'x'"),
}

UNWRITTEN = {
    "last element is left out": Case(
        A, "if (i < <<63|64>>)\na[i] = i; // uninitialised", "index 63", buffers=FRESH
    ),
    "branch has no else": Case(
        AB, "if (b[i] > 0)\na[i] = 1; // uninitialised\n<<|else a[i] = 0;>>", "never", buffers=FRESH
    ),
    "local id for the global one": Case(
        A, "if (<<i == l|1>>)\na[<<l|i>>] = 1; // uninitialised", "index 16", buffers=FRESH
    ),
    "member is never set": Case(
        "global struct S *a",
        "if (i >= 32) return;\na[i].c = 1; // uninitialised\n<<|a[i].n = 2;>>",
        "index 0 (byte 4)",
        "struct S { char c; int n; };",
        FRESH,
    ),
}

CALLS = {
    "two calls deep": Case(
        A,
        "outer(a, 0);\nouter(a, <<i + 1|0>>);",
        "'inner' is called here, in 'outer'",
        "int inner(global int *p, int n) {\nreturn p[n]; // out-of-bounds\n}\n"
        "void outer(global int *p, int n) {\ninner(p, 0);\ninner(p, n);\n}",
    ),
}

TWINS = RESULTS | UNWRITTEN | CALLS

# These leave undefined bytes in a buffer that the host reads, and are right.
HARMLESS = {
    "padding of a struct": Case(
        "global struct S *a",
        "struct S s; s.c = 1; s.n = 2; if (i < 32) a[i] = s;",
        before="struct S { char c; int n; };",
        buffers=FRESH,
    ),
    "padding of a large struct": Case(
        "global struct S *a",
        "struct S s; s.c = 1; for (int n = 0; n < 126; n++) s.v[n] = s.c; s.d = 1; if (!i) *a = s;",
        before="struct S { char c; char v[126]; char d; } __attribute__((aligned(256)));",
        buffers=FRESH,
    ),
    "members that are named as padding": Case(
        "global S *a",
        "S s; s.n = 2; if (i < 16) a[i] = s;",
        before="typedef struct { int n, pad[2], _reserved; } S;",
        buffers=FRESH,
    ),
    "unused end of a member": Case(
        "global struct S *a",
        "struct S s; s.n = 1; s.items[0] = i; if (i < 8) a[i] = s;",
        before="struct S { int n, items[7]; };",
        buffers=FRESH,
    ),
    "short member of a union": Case(
        "global union U *a",
        "union U u; u.s = i; if (i < 32) a[i] = u;",
        before="union U { short s; long n; };",
        buffers=FRESH,
    ),
    "vectors of three": Case("global float3 *a", "if (i < 16) a[i] = i;", buffers=FRESH),
    "bytes that are cast to structs": Case(
        "global char *a",
        "global struct S *s = (global struct S *)a; if (i < 32) s[i].c = s[i].n = 1;",
        before="struct S { char c; int n; };",
        buffers=FRESH,
    ),
    "list that is not full": Case(AB, "if (i % 3) a[atomic_inc(b)] = i;", buffers=FRESH),
    "undefined value that is overwritten": Case(A, "int x; a[i] = x; a[i] = i;"),
    "undefined value that the host never reads": Case(AB, "int x; b[i] = x; a[i] = i;"),
    "undefined value that is not chosen": Case(A, "int x; a[i] = select(i, x, i < 0);"),
    "tile that is loaded too far": Case(
        AB,
        f"local int t[16]; t[l] = l < 8 ? i : b[i]; {SYNC} a[i] = t[l / 2];",
        buffers={"b": NEVER_WRITTEN},
    ),
}
