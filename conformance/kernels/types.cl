// Types, conversions and operators.

//: 6.2.1 A device with images defines the macros for them.
//: needs images
//: options -cl-std=CL3.0
TEST { CHECK(__opencl_c_images == 1 && __IMAGE_SUPPORT__ == 1); }

//: 6.2.2 With cl_khr_fp64, double has 53 bits and plain floating constants are doubles.
//: needs cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
TEST { CHECK(cl_khr_fp64 && sizeof 1.0 == 8 && one + 0x1p-52 > 1 && DBL_MANT_DIG == 53); }

//: 6.2.2 With cl_khr_fp16, half is an arithmetic type with 11 bits.
//: needs cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
TEST {
    half big = 2048.0h * one, sum = big + 1.0h;
    CHECK(sum == big && sizeof(half4) == 8 && HALF_MAX == 65504);
}

//: 6.3.1 Scalar types have fixed sizes, and char is signed.
TEST {
    CHECK(sizeof(char) == 1 && sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long) == 8);
    CHECK(sizeof(size_t) == sizeof(global int *) && sizeof(ptrdiff_t) == sizeof(uintptr_t));
    CHECK((char)(255 * one) == -1 && (uchar)-one == 255 && (ulong)-one == ULONG_MAX);
}

//: 6.3.1 Conversion to bool gives 0 for zero and 1 for all else.
TEST { bool half_true = 0.5f * one, wide = 256 * one; CHECK(half_true + wide == 2 && true == 1); }

//: 6.3.5 A vector is aligned to its size, and one of three elements is as large as one of four.
typedef struct { char c; float3 v; long16 w; } Padded;
TEST {
    Padded padded;
    CHECK(sizeof(float3) == 16 && sizeof(Padded) == 256 && vec_step(char3) == 4);
    CHECK((size_t)&padded.v - (size_t)&padded == 16 && (size_t)&padded.w % 128 == 0);
}

//: 6.3.6 A vector literal joins scalars and vectors, or repeats one scalar.
TEST {
    int2 pair = (int2)(id, 7);
    SAME((int8)(1, pair, (int3)(2), pair), (int8)(1, id, 7, 2, 2, 2, id, 7));
    CHECK(((float4)(one)).w == 1);
}

//: 6.3.6 A vector literal has exactly as many elements as its type.
TEST { REFUSED(int4 v = (int4)(1, 2, 3);) }

//: 6.3.7 Components can be picked by letter, by number, by half, or by parity.
TEST {
    int16 v = vload16(0, memory) + id;
    SAME(v.sFa30 - id, (int4)(15, 10, 3, 0));
    SAME(v.hi.lo.wzxx - id, (int4)(11, 10, 8, 8));
    SAME(v.odd.even - id, (int4)(1, 5, 9, 13));
}

//: 6.3.7 Assigning to some components leaves the others.
TEST {
    int4 v = (int4)(1, 2, 3, 4);
    v.wx = v.xw; v.hi.x += id; v.even++;
    SAME(v, (int4)(5, 2, 4 + id, 1));
}

//: 6.3.7 OpenCL C 3.0 can also name components r, g, b and a.
//: options -cl-std=CL3.0
TEST { int4 v = (int4)(1, 2, 3, id); SAME(v.abr, (int3)(id, 3, 1)); }

//: 6.3.7 A component must exist.
TEST { int2 v = 0; REFUSED(v.z = 1;) }

//: 6.3.7 A component can be assigned only once in a swizzle.
TEST { int2 v = 0; REFUSED(v.xx = (int2)(1, 2);) }

//: 6.3.7 Letters and numbers can't be mixed in a swizzle.
TEST { int4 v = 0; REFUSED(v.xy = v.x1;) }

//: 6.3.7 A component has no address.
TEST { int4 v = 0; REFUSED(int *p = &v.x;) }

//: 6.4.1 Vectors never convert implicitly.
TEST { int4 whole = 1; REFUSED(float4 real = whole;) }

//: 6.4.2 A vector can't be cast to another vector type.
TEST { int4 whole = 1; REFUSED(float2 real = (float2)whole;) }

//: 6.4.2 A scalar cast to a vector is converted, then repeated.
TEST { SAME((uchar4)(2.9f * one), (uchar4)2); CHECK((int)(-2.9f * one) == -2); }

//: 6.4.3.3 A saturating conversion takes NaN to 0.
TEST { CHECK(convert_int_sat(NAN * one) == 0 && convert_uchar_sat(INFINITY * one) == 255); }

//: 6.4.3 A conversion keeps the number of elements.
TEST { int4 v = 1; REFUSED(convert_float2(v);) }

//: 6.4.4 as_type and unions show the same bits as another type.
TEST {
    union { float real; uint bits; } both = {-2.0f * one};
    CHECK(both.bits == 0xC0000000 && as_float(0x3F800000 * one) == 1);
    SAME(as_int4((float4)(-0.0f * one)), INT_MIN);
    CHECK(as_uint(as_uchar4(0x01020304 * one).wzyx) == 0x04030201);
}

//: 6.4.4 as_type needs types of the same size.
TEST { REFUSED(as_long(one);) }

//: 6.4.5 A pointer can be cast to see memory as another type.
TEST { global int4 *fours = (global int4 *)memory; CHECK(fours[id].z == 4 * id + 2); }

//: 6.4.6 Scalars are promoted to int and then to a common type; vector elements never are.
TEST {
    uchar small = 200 * one;
    CHECK(small + small == 400 && -one > 0u && -one < 0L && sizeof(one + 1.0f) == 4);
    SAME((uchar2)small + (uchar2)small, (uchar2)144);
}

//: 6.4.6 A scalar can't have a higher rank than the elements of the vector that it meets.
TEST { int4 v = 1; REFUSED(v = v * 2.0f;) }

//: 6.5.1 Integer division truncates towards zero, and unsigned arithmetic wraps.
TEST {
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && 7 / (-2 * one) == -3);
    CHECK(UINT_MAX * one + 2 == 1 && (0x100000000L * one + id) / 0x10000 == 0x10000);
}

//: 6.5.1 Dividing by zero gives some value, and no exception.
TEST { memory[id] = id / (one - 1) + INT_MIN % -one; CHECK(1.0f / (one - 1) == INFINITY); }

//: 6.5.1 The remainder operator is for integers.
TEST { float x = 1; REFUSED(x = x % 2;) }

//: 6.5.3 Postfix operators give the old value, and prefix operators the new.
TEST { int n = id, a = n++, b = ++n, c = n--; CHECK(a == id && b == id + 2 && c == b && -n == ~id); }

//: 6.5.4 A true comparison is 1 for scalars, and -1 of the element's size for vectors.
TEST {
    CHECK((one < 2) == 1 && sizeof((char4)1 < (char4)2) == 4 && sizeof((long2)1 < 2) == 16);
    SAME((float4)(0, 1, 2, NAN) >= one, (int4)(0, -1, -1, 0));
}

//: 6.5.5 NaN is unequal to everything, and the two zeros are equal.
TEST { float nan = NAN * one; CHECK(nan != nan && !(nan == nan) && -0.0f * one == 0); }

//: 6.5.6 Bitwise operators work on each bit, and not on floats.
TEST { float x = (one | 6) & ~2 ^ 1; REFUSED(x = x & 1;) }

//: 6.5.7 && and || stop early for scalars, and work on every element of vectors.
TEST {
    int touched = 0;
    if (id % 2 && ++touched || id % 3 == 0 || (touched += 10)) {}
    CHECK(touched == (id % 2 ? 1 : id % 3 ? 10 : 0));
    SAME((int2)(0, 5) && (int2)one, (int2)(0, -1));
    SAME(!(float2)(0, one), (int2)(-1, 0));
}

//: 6.5.9 With a vector condition, ?: looks at the top bit of each element.
TEST { SAME((int4)(-1, 1, 0, INT_MIN) * one ? (float4)1 : (float4)2, (float4)(1, 2, 2, 1)); }

//: 6.5.10 A shift count wraps at the width of the promoted scalar, or of a vector's element.
TEST {
    CHECK(1 << 33 * one == 2 && 1L << 65 * one == 2 && (char)1 << 9 * one == 512);
    CHECK(-8 >> one == -4 && 0x80000000u >> 31 * one == 1);
    SAME((uchar2)1 << (uchar2)(9 * one), (uchar2)2);
}

//: 6.5.11 sizeof doesn't evaluate its operand, and a comma gives its last one.
TEST { int n = 0; CHECK(sizeof(n++) == 4 && n == 0 && (n = 3, n + 1) == 4); }

//: 6.5.15 A compound assignment finds its target once, and converts the result to its type.
TEST {
    char cells[2] = {100, 0}; int at = 0;
    cells[at++] *= 0.5f * one;
    CHECK(at == 1 && cells[0] == 50 && (cells[1] = 257 * one) == 1);
}

//: 6.6 An operator works on each element, and a scalar operand goes to all of them.
TEST {
    short8 v = convert_short8(vload8(0, memory));
    SAME((short)10 - v * v / (short)2, (short8)(10, 10, 8, 6, 2, -2, -8, -14));
    SAME(-(float3)(1, 2, id) * 2, (float3)(-2, -4, -2 * id));
}

//: 6.6 Vector operands have the same length.
TEST { int4 a = 1; int2 b = 1; REFUSED(a = a + b;) }
