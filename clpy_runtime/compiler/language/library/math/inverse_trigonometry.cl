// The inverse trigonometric functions. Each finds a small angle by a polynomial, and reflects it
// into place. `half_turn` is the unit of the result: pi for radians, or 1 for the forms in "pi".

real in_unit_real(real angle, real half_turn) {
    return half_turn == 1 ? angle * INVERSE_PI_real : angle;
}

// asin |x| up to 1/2. Beyond, where asin grows too steep for a polynomial, half of acos |x|.
real small_arcsine_real(real x, real half_turn) {
    bool steep = fabs(x) > REAL(0.5);
    real square = steep ? fma(fabs(x), REAL(-0.5), REAL(0.5)) : x * x;
    real sine = steep ? sqrt(square) : fabs(x);
    return in_unit_real(fma(sine * square, asin_polynomial_real(square), sine), half_turn);
}

real arcsine_real(real x, real half_turn) {
    real angle = small_arcsine_real(x, half_turn);
    return copysign(fabs(x) > REAL(0.5) ? fma(angle, REAL(-2), half_turn / 2) : angle, x);
}

real arccosine_real(real x, real half_turn) {
    real angle = copysign(small_arcsine_real(x, half_turn), x);
    real near_end = fma(angle, REAL(2), x < 0 ? half_turn : 0);
    return fabs(x) > REAL(0.5) ? near_end : half_turn / 2 - angle;
}

// The angle whose tangent, or if `steep` whose cotangent, is `ratio`. That is from 0 to 1.
real first_quadrant_real(real ratio, bool steep, real half_turn) {
    real square = ratio * ratio;
    real angle = in_unit_real(fma(ratio * square, atan_polynomial_real(square), ratio), half_turn);
    return steep ? half_turn / 2 - angle : angle;
}

real arctangent_real(real x, real half_turn) {
    bool steep = fabs(x) > 1;
    return copysign(first_quadrant_real(steep ? 1 / fabs(x) : fabs(x), steep, half_turn), x);
}

real direction_real(real y, real x, real half_turn) {
    real rise = fabs(y), run = fabs(x);
    real ratio = AT_MOST(rise, run) / AT_LEAST(run, rise);
    ratio = rise == run ? (run == 0 ? 0 : REAL(1)) : ratio;  // 0/0 and inf/inf have angles too
    real angle = first_quadrant_real(ratio, rise > run, half_turn);
    return copysign(as_real_int(x) < 0 ? half_turn - angle : angle, y);
}

real asin_real(real x) { return arcsine_real(x, PI_real); }
real acos_real(real x) { return arccosine_real(x, PI_real); }
real atan_real(real x) { return arctangent_real(x, PI_real); }
real atan2_real(real y, real x) { return direction_real(y, x, PI_real); }

real asinpi_real(real x) { return arcsine_real(x, 1); }
real acospi_real(real x) { return arccosine_real(x, 1); }
real atanpi_real(real x) { return arctangent_real(x, 1); }
real atan2pi_real(real y, real x) { return direction_real(y, x, 1); }
