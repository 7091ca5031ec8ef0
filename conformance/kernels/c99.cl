// What OpenCL C inherits from C99, and its preprocessor.

//: 6 Declarators nest: arrays of pointers, pointers to arrays, and typedefs of both.
typedef int Row[3];
TEST {
    Row grid[2] = {{1, 2, 3}, {4, 5, id}};
    int (*row)[3] = grid + one, *cells[2] = {&grid[0][1], &grid[1][2]};
    CHECK((*row)[0] == 4 && *cells[one] == id && one[grid][1] == 5);
    CHECK(sizeof grid == 24 && sizeof *row == 12 && cells[1] - grid[1] == 2);
}

//: 6 Initialisers may name members and indices, leave out braces, and leave the rest zero.
typedef struct { int a; int b[2]; struct { char c, d; } inner; } Nested;
TEST {
    Nested named = {.inner.d = 4, .b = {[1] = id}}, flat[] = {1, 2, 3, 4, 5, 6};
    int sparse[] = {[4] = 1, 2, [1] = 3};
    CHECK(named.a == 0 && named.b[one] == id && named.inner.c == 0 && named.inner.d == 4);
    CHECK(sizeof flat == 2 * sizeof(Nested) && flat[0].inner.d == 5 && flat[one].b[1] == 0);
    CHECK(sizeof sparse == 24 && sparse[5 * one] == 2 && sparse[2 * one] == 0);
}

//: 6 Structs are values: assignment, arguments and results copy them.
typedef struct { int n; float more[5]; } Box;
Box doubled(Box box) { box.n *= 2; box.more[4] = 1; return box; }
TEST {
    Box a = {id}, b = doubled(a), c = id % 2 ? a : b;
    CHECK(a.n == id && a.more[4] == 0 && b.n == 2 * id && c.more[4] == (id % 2 == 0));
    CHECK(doubled((Box){.n = 3}).n == 6 && ((int[]){7, 8})[one] == 8);
}

//: 6 Enumerators count on from the last value, and are constant expressions.
enum Level { LOW = -1, MIDDLE, HIGH = MIDDLE + 10, HIGHER };
TEST { char sized[HIGHER]; enum Level level = HIGH; CHECK(sizeof sized == 11 && level + LOW == 9); }

//: 6 An inner declaration hides an outer one, even a type's name.
typedef int name;
TEST { name x = 1; { float name = 2.5f, x = name * 2; CHECK(x == 5); } CHECK(x == 1); }

//: 6 Each work-item takes its own way through loops, break and continue.
TEST {
    int sum = 0, n = 0, k;
    for (k = 0; ; k++) { if (k == id) break; if (k % 2) continue; sum += 1; }
    do n++; while (n < id);
    CHECK(k == id && sum == (id + 1) / 2 && n == (id ? id : 1));
}

//: 6 A switch falls through its labels, wherever default stands.
TEST {
    int sum = 0;
    switch (id % 4) { case 0: sum += 1; default: sum += 10; case 1: sum += 100; break; case 2:; }
    int expected[] = {111, 100, 0, 110};
    CHECK(sum == expected[id % 4]);
}

//: 6 goto may jump forwards, backwards, and out of nested loops.
TEST {
    int steps = 0;
again:
    if (++steps < id) goto again;
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < 9; j++)
            if (i * 9 + j == id) goto found; else steps++;
found:
    CHECK(steps == (id ? 2 * id : 1));
}

//: 6 An integer constant has the first type that fits, and escapes name characters.
TEST {
    CHECK(sizeof(2147483647) == 4 && sizeof(2147483648) == 8 && sizeof(0xFFFFFFFF) == 4);
    CHECK(010 == 8 && 0x1.8p1f == 3 && '\n' == 10 && '\x41' == 'A' && '\377' == -1);
    constant char *joined = "a\t" "b";
    CHECK(joined[one] == 9 && joined[2] == 'b' && sizeof "abc" == 4);
}

//: 6 A name must be declared before it is used.
TEST { REFUSED(memory[0] = unheard_of;) }

//: 6 A const object can't be assigned.
TEST { const int fixed = 1; REFUSED(fixed = 2;) }

//: 6 A call has as many arguments as the function has parameters.
int first(int a, int b) { return a; }
TEST { REFUSED(first(1);) }

//: 6 The labels of a switch are distinct.
TEST { switch (one) { case 1: REFUSED(case 2 - 1:) break; } }

//: 6.12 Macros expand again after substitution, but never within themselves.
#define TWICE(x) (2 * (x))
#define APPLY(f, ...) f(__VA_ARGS__)
TEST {
    int value = 1;
#define value (value + 1)
    CHECK(APPLY(TWICE, TWICE(value)) == 8);
}

//: 6.12 # makes a string and ## makes a token, from arguments that aren't expanded.
#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
#define JOIN(a, b) a##b
#define LONGER 12345
TEST {
    CHECK(sizeof TEXT(LONGER) == 7 && sizeof EXPANDED(LONGER) == 6 && sizeof TEXT( a   b ) == 4);
    CHECK(JOIN(1, 2) == 12 && JOIN(on, e) == 1 && JOIN(, 3) == 3);
}

//: 6.12 #if computes in 64 bits, with unknown names as 0, and skips what it must.
#if UNKNOWN || !defined(ITEMS) || -1 < 0u
#error never read
#elif (1 << 40) > 0 && (0 && 1 / 0) == 0
#define CHOSEN 1
#endif
TEST { CHECK(CHO\
SEN); }

//: 6.12 #error fails the build.
#ifdef PLANTED // REFUSED
#error stop
#endif
TEST {}

//: 6.12 Predefined macros and __func__ describe the version and the place.
TEST {
    CHECK(CL_VERSION_1_0 == 100 && CL_VERSION_1_2 == 120 && __OPENCL_VERSION__ >= 300);
    CHECK(__func__[3] == 't' && sizeof __FILE__ >= 1);
    int before = __LINE__;
    CHECK(__LINE__ == before + 1);
}

//: 6.12 Pragmas that the compiler doesn't know are ignored.
#pragma nobody knows this
_Pragma("OPENCL FP_CONTRACT OFF")
TEST { float x = 1 + one * 0x1p-12f; CHECK(x * x - (1 + 0x1p-11f) == 0); }
