"""Planted bugs, each with its mended twin. In the source, `<<wrong|right>>` is where they differ.

They run like those of `planted`, and then the host reads the buffer `a`.
"""

import re

from tests.checking.planted import AB, NEVER_WRITTEN, SYNC, A, Case, Picture

_CHOICE = re.compile(r"<<(?! <<)(.*?)\|(.*?)>>(?!>)", re.DOTALL)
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
    "helper that ends without a return": Case(
        A,
        "a[i] = sign_of(i); // uninitialised",
        "'return value'",
        "int sign_of(int x) { if (x > 0) return 1; if (0 > x) return -1; <<|return 0;>> }",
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

PAIR = "struct S { int v[3]; int n; };"

OVERRUNS = {
    "column past the end of a row": Case(
        A,
        f"local int t[5][4];\nif (l < 4) t[4][l] = 0;\nt[l / 4][l % 4] = 1;\n{SYNC}\n"
        "a[i] = t[l / 4][<<l % 4 + 1|(l + 1) % 4>>]; // out-of-bounds",
        "byte 16 of an array of 16 bytes",
    ),
    "column before the start of a row": Case(
        A, "int m[3][3] = {0};\nm[1][l % 3<< - 1|>>] = 1; // out-of-bounds", "byte -4"
    ),
    "row and column are swapped": Case(
        A,
        "int m[8][2] = {0};\na[i] = m<<[l % 2][l / 2]|[l / 2][l % 2]>>; // out-of-bounds",
        "an array of 8 bytes",
    ),
    "array of a helper that has returned": Case(
        A,
        "int kept[2] = {i, l};\na[i] = *larger(kept); // out-of-bounds",
        "whose function has returned",
        "int *larger(int *p) { int own[2] = {p[0], p[1]}; return <<own|p>> + (own[1] > own[0]); }",
    ),
    "member into the next member": Case(
        "global struct S *a",
        "for (int n = 0; i < 16 && n <<<=|<>> 3; n++)\na[i].v[n] = n; // out-of-bounds",
        "row or member of 'a'",
        PAIR,
    ),
    "last member into the next element": Case(
        "global struct T *a",
        "if (!i) a[0].v[<<3|2>>+ i] = 1; // out-of-bounds",
        "starts at byte 4",
        "struct T { int n; int v[3]; };",
    ),
    "member that is passed to a helper": Case(
        A,
        "struct S s;\nclear(s.v, <<4|3>>);",
        "'clear' is called here",
        PAIR + "\nvoid clear(int *p, int n) {\nwhile (n--) p[n] = 0; // out-of-bounds\n}",
    ),
    "vector load from a short member": Case(
        A,
        "struct S s = {0};\na[i] = <<vload4|vload3>>(0, s.v).x; // out-of-bounds",
        "read of 16 bytes",
        PAIR,
    ),
    "row past the end of a member": Case(
        A,
        "struct { int m[2][2], rest[4]; } s = {0};\ns.m[l % <<3|2>>][0] = 1; // out-of-bounds",
        "byte 16 of an array of 16 bytes",
    ),
    "atomic past the end of a row": Case(
        "global int *a",
        "global int (*bins)[8] = (global int (*)[8])a;\n"
        "atomic_inc(&bins[l % 2][i % <<9|8>>]); // out-of-bounds",
        "atomic update",
    ),
    "row of a helper's parameter": Case(
        A,
        "int m[4][4] = {0};\na[i] = at(m, l % <<5|4>>);",
        before="int at(int m[][4], int x) {\nreturn m[1][x]; // out-of-bounds\n}",
    ),
}

SAMPLER = "constant sampler_t s = CLK_FILTER_NEAREST | "
READ, WRITE = "global int *a, read_only image2d_t m", "global int *a, write_only image2d_t m"
XY, FLOATS = "int x = i % 8, y = i / 8;\n", {"m": Picture()}

IMAGES = {
    "read past the edge with no addressing mode": Case(
        READ,
        XY + "a[i] = read_imagef(m, s, (int2)(x + 1, y)).x; // out-of-bounds",
        "It is at (8, 0), and the image's size is 8 by 8",
        SAMPLER + "CLK_ADDRESS_<<NONE|CLAMP>>;",
        FLOATS,
    ),
    "read with no sampler": Case(
        READ,
        XY + "a[i] = read_imagef(m, (int2)(x, y<< - 1|>>)).x; // out-of-bounds",
        "(0, -1)",
        buffers=FLOATS,
    ),
    "pixels taken for normalised coordinates": Case(
        READ,
        XY + "a[i] = read_imagef(m, s, (float2)(x, y)<<| / 8>>).x; // out-of-bounds",
        "63 times",
        SAMPLER + "CLK_ADDRESS_NONE | CLK_NORMALIZED_COORDS_TRUE;",
        FLOATS,
    ),
    "write past the edge": Case(
        WRITE,
        "write_imagef(m, (int2)(i % <<16|8>>, i / <<16|8>>), 1); // out-of-bounds",
        "write in the image 'm'",
        buffers=FLOATS,
    ),
    "write past the last layer": Case(
        "global int *a, write_only image2d_array_t m",
        XY + "write_imagef(m, (int4)(x, y, <<2|1>>, 0), 1); // out-of-bounds",
        "has 2 layers",
        buffers={"m": Picture(is_array=True)},
    ),
    "integers read as floats": Case(
        READ,
        XY + "a[i] = read_image<<f|ui>>(m, (int2)(x, y)).x; // image-type",
        "CL_UNSIGNED_INT8",
        buffers={"m": Picture("UNSIGNED_INT8")},
    ),
    "normalised channels read as integers": Case(
        READ,
        XY + "a[i] = read_image<<ui|f>>(m, (int2)(x, y)).x; // image-type",
        buffers={"m": Picture("UNORM_INT8")},
    ),
    "write of the wrong sign": Case(
        WRITE,
        XY + "write_image<<ui|i>>(m, (int2)(x, y), 1); // image-type",
        "write_imageui does not suit",
        buffers={"m": Picture("SIGNED_INT32")},
    ),
    "two items write one texel": Case(
        "write_only image2d_t m",
        "write_imagef(m, (int2)(i % 8, i / 16), (float4)(<<i|i % 8>>)); // race",
        "(0, 0) of the image",
        buffers={"m": Picture()},
    ),
    "colour with no alpha": Case(
        WRITE,
        XY + "float4 c;\nc.<<xyz|xyzw>> = 1;\nwrite_imagef(m, (int2)(x, y), c); // uninitialised",
        "variable 'c'",
        buffers=FLOATS,
    ),
}

_ARITHMETIC = {
    "sum overflows": ("a[i] = <<i|(long)i>> + (INT_MAX - 62) > 0; // overflow", "63 + 2147483585"),
    "product overflows": ("a[i] = <<i|(uint)i>> * 100000000; // overflow", "22 * 100000000"),
    "long product": ("a[i] = (i + 1L) * (1L << <<57|56>>) > 0; // overflow", "'long'"),
    "lowest int is negated": ("a[i] = -(INT_MIN + i<<| + 1>>); // overflow", "0 - -2147483648"),
    "lowest int by minus one": ("a[i] = (INT_MIN + l) / (2 * i - <<1|999>>); // overflow", "/ -1"),
    "component overflows": ("a[i] = ((int2)(0, i) + (INT_MAX - <<9|99>>)).x; // overflow", "10 +"),
    "division by zero": ("a[i] = <<|!l ? 0 : >>100 / l; // division-by-zero", "4 times"),
    "unsigned remainder": ("a[i] = 7u % (uint)(i<<| + 1>>); // division-by-zero", "work-item (0)"),
    "float too large": ("a[i] = i * <<1e8f|1e7f>>; // conversion", "range of 'int'"),
    "negative float": ("a[i] = (uint)(i - <<1.5f|0.5f>>); // conversion", "-1.5 is outside"),
    "not saturated": ("a[i] = convert_uchar<<|_sat>>(5.0f * i); // conversion", "260 is outside"),
    "root of a negative number": (
        "float x = sqrt(i<< - 3.0f| + 0.0f>>); // nan\nfloat y = 2 * x + 1;\na[i] = isnan(exp(y));",
        "3 times",
    ),
    "zero by zero": ("float x = l;\nx /= x<<| + 1>>; // nan\na[i] = x + 1 > 0;", "makes a NaN"),
    "infinity by zero, fused": (
        "float big = <<INFINITY|1>>;\nfloat x = big * l + 1; // nan\na[i] = x > 0;",
        "4 times",
    ),
}
ARITHMETIC = {
    name: Case(A, body, says, checks="all,arithmetic") for name, (body, says) in _ARITHMETIC.items()
}

TWINS = RESULTS | UNWRITTEN | CALLS | OVERRUNS | IMAGES | ARITHMETIC

# These come close to one of those bugs, and are right.
HARMLESS = {
    "flat pointer over rows": Case(
        A, "int m[4][4] = {0}, *p = &m[0][0], *q = m[0]; a[i] = p[l] + q[l] + *(&m[0][l]);"
    ),
    "flat pointer over a member's rows": Case(
        A, "struct { int n, m[4][4]; } s = {0}; int *p = s.m[0]; a[i] = p[l];"
    ),
    "struct as an array of its members": Case(
        A, "struct { int x, y, v[2]; } s = {0}; a[i] = (&s.x)[l % 4] + ((int *)&s)[l % 4];"
    ),
    "open-ended last member": Case(
        "global struct S *a, global struct T *b",
        "if (i < 63) a->data[i] = b->data[i];",
        before="struct S { int n, data[1]; }; struct T { int n, data[]; };",
    ),
    "members of a union": Case(
        A, "union { int first[1], all[16]; } u = {.all = {0}}; a[i] = u.first[l];"
    ),
    "end of a member as a limit": Case(
        A,
        "struct S s; for (int *p = s.v; p != &s.v[3]; p++) *p = 1; a[i] = (s.v + 3)[-1];",
        before=PAIR,
    ),
    "vector loads across rows": Case(A, "int m[4][2] = {0}; a[i] = vload8(0, m[0]).s7;"),
    "filtered read at the edge": Case(
        READ,
        XY + "a[i] = read_imagef(m, s, (float2)(x, y) + 0.5f).x;",
        before="constant sampler_t s = CLK_FILTER_LINEAR | CLK_ADDRESS_NONE;",
        buffers=FLOATS,
    ),
    "arithmetic that is defined": Case(
        A,
        "uint u = i * 0x9E3779B9u; char c = 127; c += l; float x = NAN, y = 1.0f / l;"
        "a[i] = u + c + isnan(x + y) + convert_int_sat(x) + (uint)abs(INT_MIN) + (i << 31);",
        checks="all,arithmetic",
    ),
    "overflow that was not asked about": Case(A, "a[i] = INT_MAX - 9 + i + 1 / l;"),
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
