// Rounding to an integer, and what is left over. Every result here is exact.

real round_real(real x) {
    // A full half would carry the number just below 0.5 up to 1.
    return trunc(x + copysign(REAL(0.5) * BELOW_ONE_real, x));
}

real modf_real(real x, real *whole) {
    *whole = trunc(x);
    return copysign(fabs(x) == INFINITY ? 0 : x - trunc(x), x);
}

real fract_real(real x, real *whole) {
    *whole = floor(x);
    real part = x - floor(x);
    return (x == 0) | (fabs(x) == INFINITY) ? copysign(REAL(0), x) : AT_MOST(part, BELOW_ONE_real);
}

// x mod y, for positive numbers whose quotient is at most INTEGER_SCALE.
real division_step_real(real x, real y, real *quotient) {
    real estimate = trunc(x / y);  // one too many, if the division rounded up to an integer
    real rest = estimate == 0 ? x : fma(-estimate, y, x);
    *quotient = rest < 0 ? estimate - 1 : estimate;
    return rest < 0 ? rest + y : rest;
}

// x mod y, for x and y without a sign. Only the low 7 bits of the quotient are right.
real long_division_real(real x, real y, real *quotient) {
    x = (x < INFINITY) & (y > 0) ? x : NAN;
    while (x > y * INTEGER_SCALE_real) {
        // Divide by y times a power of two, at least 2^7, that leaves a quotient small enough.
        int exponent;
        real multiple = frexp_real(y, &exponent) * leading_power_real(x);
        x = division_step_real(x, multiple * (1024 / INTEGER_SCALE_real), quotient);
    }
    return division_step_real(x, y, quotient);
}

real fmod_real(real x, real y) {
    real quotient;
    return copysign(long_division_real(fabs(x), fabs(y), &quotient), x);
}

real remquo_real(real x, real y, int *low_quotient) {
    real quotient;
    real rest = long_division_real(fabs(x), fabs(y), &quotient);
    real lack = fabs(y) - rest;
    int count = (int)as_real_uint(quotient + INTEGER_SCALE_real) & 127;
    bool round_up = (lack < rest) | ((lack == rest) & count);
    count = rest == rest ? (count + round_up) & 127 : 0;
    *low_quotient = (x < 0) == (y < 0) ? count : -count;
    return times_sign_real(round_up ? -lack : rest, x);
}

real remainder_real(real x, real y) {
    int low_quotient;
    return remquo_real(x, y, &low_quotient);
}
