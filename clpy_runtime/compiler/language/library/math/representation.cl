// The math library is scalar code that the compiler runs in SIMD lanes, and that shapes it. Tables
// would become gathers, so it uses polynomials (coefficients.cl). A `?:` is one blend. An `if` is
// skipped only when no lane takes it, so it guards what is rare. docs/math.md has the errors.
//
// This file has the layout of float and double, and the functions that only rearrange their bits.

#define FRACTION_BITS_f32 23
#define FRACTION_BITS_f64 52
#define BIAS_f32 127
#define BIAS_f64 1023
#define LEAST_NORMAL_f32 0x1p-126f
#define LEAST_NORMAL_f64 0x1p-1022
#define BELOW_ONE_f32 0x1.fffffep-1f
#define BELOW_ONE_f64 0x1.fffffffffffffp-1
#define SIGN_BIT_real as_real_uint(REAL(-0.0))
#define EXPONENT_MASK_real as_real_uint(REAL(INFINITY))
#define FRACTION_MASK_real (as_real_uint(LEAST_NORMAL_real) - 1)

// From here to twice this, the numbers are exactly the integers. Adding it to a smaller number
// rounds that, and leaves the integer in the low bits: no conversion instruction is needed.
#define INTEGER_SCALE_f32 0x1p23f
#define INTEGER_SCALE_f64 0x1p52
// The same for numbers of either sign.
#define ROUNDER_real (REAL(1.5) * INTEGER_SCALE_real)

// Unlike fmin and fmax these keep a NaN in x, and each is one instruction.
#define AT_MOST(x, limit) ((limit) < (x) ? (limit) : (x))
#define AT_LEAST(x, limit) ((limit) > (x) ? (limit) : (x))

real bounded_real(real x, real limit) {
    x = AT_MOST(x, limit);
    return AT_LEAST(x, -limit);
}

// x, negated if `sign` is negative or -0.
real times_sign_real(real x, real sign) {
    return as_real(as_real_uint(x) ^ (as_real_uint(sign) & SIGN_BIT_real));
}

// Whether an integer is odd. An infinity is even.
bool is_odd_real(real n) {
    return n != 2 * rint(REAL(0.5) * n);
}

// 2^n, which must be a normal number.
real power_of_two_real(int n) {
    return as_real((real_uint)(n + BIAS_real) << FRACTION_BITS_real);
}

// The greatest power of two in |x|, or 0 if x is subnormal.
real leading_power_real(real x) {
    return as_real(as_real_uint(x) & EXPONENT_MASK_real);
}

real ldexp_real(real x, int n) {
    // The greatest steps come last: if an earlier product is rounded, the result is 0 anyway.
    int third = clamp(n, 1 - BIAS_real, BIAS_real);
    int second = clamp(n - third, 1 - BIAS_real, BIAS_real);
    int first = clamp(n - third - second, 1 - BIAS_real, BIAS_real);
    return x * power_of_two_real(first) * power_of_two_real(second) * power_of_two_real(third);
}

real frexp_real(real x, int *exponent) {
    bool subnormal = fabs(x) < LEAST_NORMAL_real;
    bool ordinary = (x != 0) & (fabs(x) < INFINITY);
    real_uint bits = as_real_uint(x * (subnormal ? INTEGER_SCALE_real : 1));
    int biased = (int)((bits & EXPONENT_MASK_real) >> FRACTION_BITS_real);
    *exponent = ordinary ? biased - (BIAS_real - 1) - (subnormal ? FRACTION_BITS_real : 0) : 0;
    return ordinary ? as_real((bits & ~EXPONENT_MASK_real) | as_real_uint(REAL(0.5))) : x;
}

int ilogb_real(real x) {
    int exponent;
    frexp_real(x, &exponent);
    int not_finite = x != x ? FP_ILOGBNAN : INT_MAX;
    return x == 0 ? FP_ILOGB0 : fabs(x) < INFINITY ? exponent - 1 : not_finite;
}

real logb_real(real x) {
    return x == 0 ? -INFINITY : fabs(x) < INFINITY ? (real)ilogb_real(x) : fabs(x);
}

real nan_real(real_uint code) {
    real_uint quiet = as_real_uint(LEAST_NORMAL_real) >> 1;
    return as_real(EXPONENT_MASK_real | quiet | (code & FRACTION_MASK_real));
}

real nextafter_real(real x, real y) {
    real_uint bits = as_real_uint(x);
    real next = as_real((x < y) == (x > 0) ? bits + 1 : bits - 1);
    next = x == 0 ? copysign(as_real((real_uint)1), y) : next;
    return (x != x) | (y != y) ? x + y : x == y ? y : next;
}

real maxmag_real(real x, real y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

real minmag_real(real x, real y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}

real fdim_real(real x, real y) {
    return x <= y ? 0 : x - y;
}
