// Sine, cosine and tangent. All rest on *folding*: finding the angle between -pi/2 and pi/2 that
// has the same sine as x + phase pi. A phase of 0 leads to sin(x), and one of 1/2 to cos(x).
// Folding subtracts a multiple of pi, and the greater x is, the more digits of pi that takes.

// Up to here, three numbers hold enough of them.
#define FOLD_LIMIT_f32 0x1p17f
#define FOLD_LIMIT_f64 0x1p44

real fold_moderate_angle_real(real x, real phase) {
    real rounded = phase == 0 ? fma(x, INVERSE_PI_real, ROUNDER_real)
                              : fma(x, INVERSE_PI_real, phase) + ROUNDER_real;
    real n = rounded - ROUNDER_real - phase;
    real r = fma(n, -PI_PART3_real, fma(n, -PI_PART2_real, fma(n, -PI_PART1_real, x)));
    // Each half turn negates the sine.
    return as_real(as_real_uint(r) ^ as_real_uint(rounded) << (8 * sizeof(real) - 1));
}

// Sums x / pi piece by piece, dropping whole half turns before they can crowd out the fraction.
// Every lane reads the same piece, so this stays vector code.
float fold_huge_angle_f32(float x, float phase) {
    double fraction = phase;
    bool negate = false;
    for (int i = 0; i < sizeof inverse_pi_pieces / sizeof(double); i++) {
        double product = x * inverse_pi_pieces[i];
        double whole = rint(product + fraction);
        fraction += product - whole;
        negate ^= is_odd_f64(whole);
    }
    return fraction * (negate ? -PI_f64 : PI_f64);
}

// The 64 bits of inverse_pi_words that start at bit `first`.
ulong inverse_pi_bits(uint first) {
    constant ulong *words = inverse_pi_words + first / 64;
    return words[0] << first % 64 | words[1] >> 1 >> (63 - first % 64);
}

// x is an integer times 2^exponent. The early bits of 1/pi only add whole turns to x / pi, and the
// late ones add too little to matter, so the integer is multiplied by the 192 bits between.
__attribute__((cold)) double fold_huge_angle_f64(double x, double phase) {
    ulong integer = (as_ulong(x) & FRACTION_MASK_f64) | as_ulong(LEAST_NORMAL_f64);
    uint first = (uint)(as_ulong(fabs(x)) >> FRACTION_BITS_f64) - BIAS_f64 - FRACTION_BITS_f64 + 63;
    ulong middle = inverse_pi_bits(first + 64);
    // high:low is |x| / pi + phase, modulo 2, with the binary point after the top bit.
    ulong low = integer * middle + mul_hi(integer, inverse_pi_bits(first + 128));
    ulong high = integer * inverse_pi_bits(first) + mul_hi(integer, middle);
    high += (low < integer * middle) + (ulong)(phase * 0x1p63);
    ulong odd = (high + (1UL << 62)) & SIGN_BIT_f64;
    long fraction = high - odd;
    double head = fraction;
    double tail = fma((double)low, 0x1p-64, (double)(fraction - (long)head));
    double r = 0x1p-63 * fma(head, PI_f64, fma(tail, PI_f64, head * PI_TAIL_f64));
    r = times_sign_f64(r, as_double(odd));
    return fabs(x) == INFINITY ? NAN : phase == 0 ? times_sign_f64(r, x) : r;
}

real fold_angle_real(real x, real phase) {
    real r = fold_moderate_angle_real(x, phase);
    if (fabs(x) > FOLD_LIMIT_real)
        r = fold_huge_angle_real(x, phase);
    return r;
}

// Rounding errors must not take a sine past 1, where acos and sqrt(1 - s^2) would be NaN.
real sin_of_folded_real(real r) {
    return bounded_real(r * fma(r * r, sin_polynomial_real(r * r), REAL(1)), 1);
}

// The two folded angles add up to a right angle in size. The lesser is the one to work with.
real tan_of_folded_real(real for_sin, real for_cos) {
    bool steep = fabs(for_cos) < fabs(for_sin);
    real r = fabs(steep ? for_cos : for_sin);
    real slope = fma(r * r * r, tan_polynomial_real(r * r), r);
    return times_sign_real(copysign(steep ? 1 / slope : slope, for_sin), for_cos);
}

real sin_real(real x) {
    return sin_of_folded_real(fold_angle_real(x, 0));
}

real cos_real(real x) {
    return sin_of_folded_real(fold_angle_real(x, 0.5f));
}

real sincos_real(real x, real *cosine) {
    *cosine = cos_real(x);
    return sin_real(x);
}

real tan_real(real x) {
    return tan_of_folded_real(fold_angle_real(x, 0), fold_angle_real(x, 0.5f));
}

// An angle in half turns folds exactly. The spec gives the sign of each zero.
real fold_for_sinpi_real(real x) {
    real r = x - rint(x);
    return PI_real * (r == 0 ? copysign(r, x) : is_odd_real(rint(x)) ? -r : r);
}

real fold_for_cospi_real(real x) {
    real distance = fabs(x - rint(x));
    return PI_real * (is_odd_real(rint(x)) ? distance - REAL(0.5) : REAL(0.5) - distance);
}

real sinpi_real(real x) {
    return sin_of_folded_real(fold_for_sinpi_real(x));
}

real cospi_real(real x) {
    return sin_of_folded_real(fold_for_cospi_real(x));
}

real tanpi_real(real x) {
    return tan_of_folded_real(fold_for_sinpi_real(x), fold_for_cospi_real(x));
}

// The native forms leave out huge angles, and lose accuracy beyond FOLD_LIMIT.
float native_sin_f32(float x) {
    return sin_of_folded_f32(fold_moderate_angle_f32(x, 0));
}

float native_cos_f32(float x) {
    return sin_of_folded_f32(fold_moderate_angle_f32(x, 0.5f));
}

float native_tan_f32(float x) {
    return tan_of_folded_f32(fold_moderate_angle_f32(x, 0), fold_moderate_angle_f32(x, 0.5f));
}
