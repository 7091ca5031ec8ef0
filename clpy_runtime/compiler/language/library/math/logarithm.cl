// Logarithms, and the inverse hyperbolic functions. Each starts from x = 2^e (1 + f), where 1 + f
// lies between sqrt(1/2) and sqrt(2), so that log(x) = e ln 2 + log(1 + f).

// Gives f, for a normal x above 0. Any other x gets a finite f and e too.
real split_normal_real(real x, real *e) {
    // This sum carries into the exponent just where the significand reaches sqrt(2).
    real_uint bits = as_real_uint(x) + (as_real_uint(REAL(1)) - as_real_uint(SQRT_HALF_real));
    real biased = as_real(bits >> FRACTION_BITS_real | as_real_uint(INTEGER_SCALE_real));
    *e = biased - (INTEGER_SCALE_real + BIAS_real);
    return as_real((bits & FRACTION_MASK_real) + as_real_uint(SQRT_HALF_real)) - 1;
}

// The same, for a subnormal x as well.
real split_positive_real(real x, real *e) {
    bool subnormal = x < LEAST_NORMAL_real;
    real f = split_normal_real(subnormal ? x * INTEGER_SCALE_real : x, e);
    *e -= subnormal ? REAL(FRACTION_BITS_real) : 0;
    return f;
}

// The same, for any x. Where the logarithm is infinite or NaN, so is e.
real log_reduce_real(real x, real *e) {
    real f = split_normal_real(x, e);
    // One comparison finds every x that is not normal and positive: infinity and NaN wrap round.
    real_int shifted = as_real_int(as_real_uint(x) + as_real_uint(LEAST_NORMAL_real));
    if (shifted < 2 * as_real_int(LEAST_NORMAL_real)) {
        f = split_normal_real(x * INTEGER_SCALE_real, e);
        real if_positive = x < INFINITY ? *e - FRACTION_BITS_real : x;
        *e = x > 0 ? if_positive : x == 0 ? -INFINITY : NAN;
    }
    return f;
}

// log(1 + f) - f + addend.
float log_curve_f32(float f, float addend) {
    return fma(f * f, log_polynomial_f32(f), addend);
}

// With s = f / (2 + f), 1 + f is (1 + s) / (1 - s). That division saves a double 13 terms.
double log_curve_f64(double f, double addend) {
    double s = f / (2 + f);
    return fma(s, fma(s * s, log_polynomial_f64(s * s), -f), addend);
}

real log_real(real x) {
    real e;
    real f = log_reduce_real(x, &e);
    return fma(e, LN2_real, log_curve_real(f, f));
}

real log2_real(real x) {
    real e;
    real f = log_reduce_real(x, &e);
    return fma(log_curve_real(f, f), LOG2_E_real, e);
}

// The second part of log10(2) makes the logarithm of a power of ten come out whole.
real log10_real(real x) {
    real e;
    real f = log_reduce_real(x, &e);
    real small = fma(e, LOG10_2_PART2_real, log_curve_real(f, 0) * LOG10_E_real);
    return fma(e, LOG10_2_PART1_real, fma(f, LOG10_E_real, small));
}

// Adds the terms from s^3 on of log2((1 + s) / (1 - s)) to head + *tail, and gives the new head.
float add_log2_curve_f32(float s, float head, float *tail) {
    *tail = fma(s * s * s, log2_polynomial_f32(s * s), *tail);
    return head;
}

// The powers of a double go further, and magnify errors more: even s^3 must be kept unrounded.
double add_log2_curve_f64(double s, double head, double *tail) {
    double square = s * s, cube = square * s;
    double cube_tail = fma(fma(s, s, -square), s, fma(square, s, -cube));
    double sum = fma(cube, LOG2_CUBIC_f64, head);
    double lost = fma(cube_tail, LOG2_CUBIC_f64, fma(cube, LOG2_CUBIC_f64, head - sum));
    *tail = fma(cube, fma(square, log2_polynomial_f64(square), LOG2_CUBIC_TAIL_f64), *tail + lost);
    return sum;
}

// e + log2(1 + f) as the sum of the result and *tail, which has several bits more than a `real`.
real log2_extended_real(real e, real f, real *tail) {
    real s = f / (2 + f);
    real head = fma(s, 2 * LOG2_E_real, e);
    real lost = fma(s, 2 * LOG2_E_TAIL_real, fma(s, 2 * LOG2_E_real, e - head));
    // What the division left over counts log2(e) / (1 + s) times.
    real left_over = fma(-s, f, fma(REAL(-2), s, f));
    real slope = fma(-s, LOG2_E_real, LOG2_E_real);
    *tail = fma(left_over, fma(slope, s * s, slope), lost);
    return add_log2_curve_real(s, head, tail);
}

real log1p_real(real x) {
    real e, sum = 1 + x;
    real f = log_reduce_real(sum, &e);
    real lost = (x - (sum - 1)) / sum;  // what rounding the sum took from its logarithm
    real result = fma(e, LN2_real, f + log_curve_real(f, fma(e, LN2_TAIL_real, lost)));
    return x == 0 ? x : fabs(e) < INFINITY ? result : e;
}

// From here on, asinh(x) and acosh(x) are log(2x), and x^2 is soon to overflow.
#define HYPERBOLA_IS_STRAIGHT 0x1p60f

real asinh_real(real x) {
    real size = fabs(x);
    bool straight = size > HYPERBOLA_IS_STRAIGHT;
    real excess = straight ? 0 : x * x / (1 + sqrt(fma(x, x, REAL(1))));
    return copysign(log1p_real(size + excess) + (straight ? LN2_real : 0), x);
}

real acosh_real(real x) {
    real above_one = x < 1 ? NAN : x - 1;
    bool straight = x > HYPERBOLA_IS_STRAIGHT;
    real root = straight ? 0 : sqrt(fma(above_one, above_one, 2 * above_one));
    return log1p_real(above_one + root) + (straight ? LN2_real : 0);
}

real atanh_real(real x) {
    return copysign(REAL(0.5) * log1p_real(2 * fabs(x) / (1 - fabs(x))), x);
}
