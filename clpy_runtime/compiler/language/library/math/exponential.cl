// Exponentials, and the hyperbolic functions. Each writes its result as 2^n times a number near 1:
// a polynomial gives that number, and n goes straight into an exponent field.

// Beyond these, every result is 0 or infinite.
#define EXP_LIMIT_f32 105.0f
#define EXP_LIMIT_f64 750.0
#define EXP2_LIMIT_f32 160.0f
#define EXP2_LIMIT_f64 1100.0
// The last argument for which n is at most BIAS + 1. Its exponential is infinite.
#define EXP_OVERFLOW_f32 89.0f
#define EXP_OVERFLOW_f64 710.0

// A "rounded" value is n + EXP_ROUNDER. Its low bits hold n + 2 BIAS.
#define EXP_ROUNDER_real (ROUNDER_real + 2 * BIAS_real)

// x 2^n. Two factors, of half of n each, reach the subnormal numbers and infinity with no branch.
real scale_real(real x, real rounded) {
    real_uint first = as_real_uint(rounded) >> 1 << FRACTION_BITS_real;
    real_uint second = (as_real_uint(rounded) << FRACTION_BITS_real) - first;
    return x * as_real(first) * as_real(second);
}

// 2^n, which must be a normal number.
real normal_scale_real(real rounded) {
    return as_real(as_real_uint(rounded - BIAS_real) << FRACTION_BITS_real);
}

// The r of x = n ln 2 + r.
real exp_reduce_real(real x, real *rounded) {
    *rounded = fma(x, LOG2_E_real, EXP_ROUNDER_real);
    real n = *rounded - EXP_ROUNDER_real;
    return fma(n, -LN2_TAIL_real, fma(n, -LN2_real, x));
}

real exp_near_zero_real(real r) {
    return fma(fma(exp_polynomial_real(r), r, REAL(1)), r, REAL(1));
}

real expm1_near_zero_real(real r) {
    return fma(exp_polynomial_real(r), r * r, r);
}

real exp2_near_zero_real(real r) {
    return fma(exp2_polynomial_real(r), r, REAL(1));
}

real exp_real(real x) {
    real rounded;
    real r = exp_reduce_real(bounded_real(x, EXP_LIMIT_real), &rounded);
    return scale_real(exp_near_zero_real(r), rounded);
}

real exp2_real(real x) {
    x = bounded_real(x, EXP2_LIMIT_real);
    real rounded = x + EXP_ROUNDER_real;
    return scale_real(exp2_near_zero_real(x - (rounded - EXP_ROUNDER_real)), rounded);
}

// 2^(y (head + tail)) for a finite y. The integer part leaves the product before that is rounded.
real exp2_of_product_real(real y, real head, real tail) {
    real rounded = bounded_real(y * (head + tail), EXP2_LIMIT_real) + EXP_ROUNDER_real;
    real r = fma(y, tail, fma(y, head, EXP_ROUNDER_real - rounded));
    return scale_real(exp2_near_zero_real(AT_LEAST(r, -1)), rounded);
}

real exp10_real(real x) {
    return exp2_of_product_real(bounded_real(x, EXP_LIMIT_real), LOG2_10_real, LOG2_10_TAIL_real);
}

// exp(x) - 1, where exp(x) is a normal number.
real expm1_moderate_real(real x) {
    real rounded;
    real r = exp_reduce_real(x, &rounded);
    real power = normal_scale_real(rounded);
    return fma(power, expm1_near_zero_real(r), power - 1);
}

real expm1_real(real x) {
    real rounded;
    real r = exp_reduce_real(AT_MOST(AT_LEAST(x, -40), EXP_OVERFLOW_real), &rounded);
    real half_power = normal_scale_real(rounded - 1);  // 2^n may overflow where the result doesn't
    real result = 2 * fma(half_power, expm1_near_zero_real(r), half_power - REAL(0.5));
    return fabs(x) < REAL(0x1p-60) ? x : result;
}

// exp(|x|) / 2, which is finite a little further than exp(|x|) is.
real half_exp_of_size_real(real x) {
    real rounded;
    real r = exp_reduce_real(AT_MOST(fabs(x), EXP_LIMIT_real), &rounded);
    return scale_real(exp_near_zero_real(r), rounded - 1);
}

real cosh_real(real x) {
    real rising = half_exp_of_size_real(x);
    return rising + REAL(0.25) / rising;
}

real sinh_real(real x) {
    real rising = half_exp_of_size_real(x);
    real near_zero = fma(x * x * x, sinh_polynomial_real(x * x), x);
    return fabs(x) < 1 ? near_zero : copysign(rising - REAL(0.25) / rising, x);
}

real tanh_real(real x) {
    real grown = expm1_moderate_real(2 * AT_MOST(fabs(x), 20));
    return copysign(grown / (grown + 2), x);
}

// The native forms give 0 for a result below 2^-126.5, and infinity for one above 2^127.5.
float native_exp2_f32(float x) {
    x = AT_MOST(AT_LEAST(x, -BIAS_f32), BIAS_f32 + 1);
    float rounded = x + EXP_ROUNDER_f32;
    return exp2_near_zero_f32(x - (rounded - EXP_ROUNDER_f32)) * normal_scale_f32(rounded);
}

float native_exp_f32(float x) {
    return native_exp2_f32(x * LOG2_E_f32);
}

float native_exp10_f32(float x) {
    return native_exp2_f32(x * LOG2_10_f32);
}
