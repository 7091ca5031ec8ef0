// The error function and the gamma function.

// From here on, erf is 1 and erfc is 0.
#define ERF_LIMIT_f32 4.0f
#define ERF_LIMIT_f64 6.0
#define ERFC_LIMIT_f32 11.0f
#define ERFC_LIMIT_f64 28.0

// The logarithm of erfc is smooth enough for one polynomial to cover the whole range.
real erf_real(real x) {
    real size = AT_MOST(fabs(x), ERF_LIMIT_real);
    return copysign(expm1_moderate_real(size * erf_polynomial_real(size)), x);
}

real erfc_real(real x) {
    real size = AT_MOST(fabs(x), ERFC_LIMIT_real);
    real inverse = 1 / (size + 3);
    real factor = erfc_polynomial_real((size - 3) * inverse) * inverse;
    real rounded, square = size * size;
    real r = exp_reduce_real(-square, &rounded) - fma(size, size, -square);
    real result = scale_real(exp_near_zero_real(r) * factor, rounded);
    return size < REAL(0x1p-60) ? 1 : x < 0 ? 2 - result : result;
}

// Stirling's formula serves from here on. Below, gamma(x + 1) = x gamma(x) leads to near 1.
#define STIRLING_START 12
// Beyond this, in either direction, gamma is 0 or infinite.
#define GAMMA_LIMIT 200

// With r = x - rint(x), gamma(x) is gamma(1 + r) times this product, or over it if x <= 1/2.
real gamma_steps_real(real x) {
    real product = 1, last = x - rint(x);
    for (real factor = x - 1; factor > REAL(0.25) + last; factor -= 1)
        product *= factor;
    for (real factor = x; factor < REAL(0.25) + last; factor += 1)
        product *= factor;
    return product;
}

// 1 / gamma(1 + r) - 1, for the same r.
real gamma_deficit_real(real x) {
    real r = x - rint(x);
    return r * gamma_polynomial_real(r);
}

bool is_gamma_pole_real(real x) {
    return (x <= 0) & (x == rint(x));
}

// A negative x is reflected: gamma(x) = pi / (sinpi(x) |x| gamma(|x|)).
real stirling_gamma_real(real x) {
    real e, tail, size = AT_MOST(fabs(x), GAMMA_LIMIT);
    real f = split_normal_real(size, &e);
    real head = log2_extended_real(e, f, &tail);
    // The binary exponent of the result is growth - decay. The fma calls find their lost bits.
    real power = size - REAL(0.5), growth = power * head, decay = size * LOG2_E_real;
    real difference = growth - decay;
    real lost = fma(power, tail, fma(power, head, -growth) + (growth - difference - decay));
    lost -= fma(size, LOG2_E_TAIL_real, fma(size, LOG2_E_real, -decay));
    real n = rint(difference + lost);
    real scaled = exp2_near_zero_real(difference - n + lost) * stirling_polynomial_real(1 / size);
    if (x < 0)
        return ldexp_real(PI_real / (sinpi_real(x) * size * scaled), -(int)n);
    return ldexp_real(scaled, (int)n);
}

real tgamma_real(real x) {
    real result;
    if (fabs(x) >= STIRLING_START) {
        result = stirling_gamma_real(x);
    } else {
        real steps = gamma_steps_real(x), inverse = 1 + gamma_deficit_real(x);
        result = x > REAL(0.5) ? steps / inverse : 1 / (steps * inverse);
    }
    return is_gamma_pole_real(x) & (x != 0) ? NAN : result;
}

real lgamma_real(real x) {
    real result, size = fabs(x);
    if (size >= STIRLING_START) {
        real series = log_real(stirling_polynomial_real(1 / size));
        result = fma(size - REAL(0.5), log_real(size) - 1, series - REAL(0.5));
        if (x < 0)
            result = log_real(PI_real / fabs(x * sinpi_real(x))) - result;
    } else {
        real steps = log_real(fabs(gamma_steps_real(x)));
        result = (x > REAL(0.5) ? steps : -steps) - log1p_real(gamma_deficit_real(x));
    }
    return is_gamma_pole_real(x) ? INFINITY : (x == 1) | (x == 2) ? 0 : result;
}

real lgamma_r_real(real x, int *sign) {
    *sign = is_gamma_pole_real(x) ? 0 : (x < 0) & is_odd_real(floor(x)) ? -1 : 1;
    return lgamma_real(x);
}
