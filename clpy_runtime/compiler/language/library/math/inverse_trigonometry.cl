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

// An arctangent is measured from the nearest axis, or from a diagonal if the slope is between this
// number and its inverse. Just here, the angle from the diagonal is a binade below the result.
#define DIAGONAL_SLOPE 1.8125f

// `eighths` of a turn plus atan(ratio). The sum of the two large terms keeps its rounding error,
// so that the result is in effect rounded once.
real turned_arctangent_real(real eighths, real ratio, real half_turn) {
    real square = ratio * ratio;
    real cube = ratio * square, factor = atan_polynomial_real(square);
    if (half_turn == 1) return fma(fma(cube, factor, ratio), INVERSE_PI_real, eighths / 4);
    real head = fma(eighths, PI_real / 4, ratio);
    real tail = fma(eighths, PI_TAIL_real / 4, fma(eighths, PI_real / 4, -head) + ratio);
    return head + fma(cube, factor, tail);
}

real arctangent_real(real x, real half_turn) {
    real slope = fabs(x);
    bool flat = slope < 1 / DIAGONAL_SLOPE, steep = slope > DIAGONAL_SLOPE;
    real ratio = (flat ? slope : steep ? -1 : slope - 1) / (flat ? 1 : steep ? slope : slope + 1);
    return copysign(turned_arctangent_real(flat ? 0 : steep ? REAL(2) : 1, ratio, half_turn), x);
}

real direction_real(real y, real x, real half_turn) {
    real rise = fabs(y), run = fabs(x);
    real low = AT_MOST(rise, run), high = AT_LEAST(run, rise);
    bool diagonal = !(fma(low, REAL(DIAGONAL_SLOPE), -high) < 0) & (high != 0);
    real scale = high > 1 ? REAL(0.5) : 1;  // The sum must not overflow.
    real difference = (low - high) * scale, sum = fma(low, scale, high * scale);
    real ratio = (diagonal ? difference : low) / (diagonal ? sum : high);
    ratio = rise == run ? 0 : ratio;  // 0/0 and inf/inf have angles too.
    bool steep = rise > run, left = as_real_int(x) < 0;
    real eighths = diagonal ? 1 : steep ? REAL(2) : 0;
    eighths = left ? 4 - eighths : eighths;
    return copysign(turned_arctangent_real(eighths, steep != left ? -ratio : ratio, half_turn), y);
}

real asin_real(real x) { return arcsine_real(x, PI_real); }
real acos_real(real x) { return arccosine_real(x, PI_real); }
real atan_real(real x) { return arctangent_real(x, PI_real); }
real atan2_real(real y, real x) { return direction_real(y, x, PI_real); }

real asinpi_real(real x) { return arcsine_real(x, 1); }
real acospi_real(real x) { return arccosine_real(x, 1); }
real atanpi_real(real x) { return arctangent_real(x, 1); }
real atan2pi_real(real y, real x) { return direction_real(y, x, 1); }
