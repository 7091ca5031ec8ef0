// Powers and roots. x^y is 2^(y log2 x), where an error in the logarithm is magnified by the
// exponent of the result: so the logarithm is carried as the sum of two numbers.

// size^(y (1 + excess)), for a finite y and a finite size above 0. `excess` is y's rounding error.
real ordinary_power_real(real size, real y, real excess) {
    real e, tail;
    real f = split_positive_real(size, &e);
    real head = log2_extended_real(e, f, &tail);
    return exp2_of_product_real(y, head, excess == 0 ? tail : fma(head + tail, excess, tail));
}

bool is_ordinary_power_real(real size, real y) {
    return (size > 0) & (size < INFINITY) & (fabs(y) < INFINITY);
}

// size^y where that is not ordinary. It is NaN for the forms 0^0, inf^0 and 1^inf.
real limit_of_power_real(real size, real y) {
    real growth = y * (size > 1 ? size : size - 1);
    return growth > 0 ? INFINITY : growth < 0 ? 0 : NAN;
}

real power_of_size_real(real size, real y, real excess) {
    real result = ordinary_power_real(size, y, excess);
    return is_ordinary_power_real(size, y) ? result : limit_of_power_real(size, y);
}

real pow_real(real x, real y) {
    real size = fabs(x);
    real result = ordinary_power_real(size, y, 0);
    if (!(fma(x + y, REAL(0), x) > 0)) {  // 0 times infinity is NaN, so one test finds them all
        bool whole = y == rint(y);
        real finite = whole | (x > 0) ? result : NAN;
        result = is_ordinary_power_real(size, y) ? finite : limit_of_power_real(size, y);
        result = (y == 0) | (x == 1) | ((size == 1) & whole) ? 1 : result;
        result = whole & is_odd_real(y) ? times_sign_real(result, x) : result;
    }
    return result;
}

real powr_real(real x, real y) {
    real result = power_of_size_real(x, y, 0);
    return x < 0 ? NAN : result;
}

real pown_real(real x, int n) {
    real y = n;
    real lost = (real)(n & ~255) - y + (n & 255);  // a float holds each part, but not every int
    real result = n == 0 ? 1 : power_of_size_real(fabs(x), y, lost / y);
    return n & 1 ? times_sign_real(result, x) : result;
}

real rootn_real(real x, int n) {
    real y = 1 / (real)n;
    real result = power_of_size_real(fabs(x), y, fma(-y, (real)n, REAL(1)));
    return n & 1 ? times_sign_real(result, x) : (x < 0) | (n == 0) ? NAN : result;
}

real cbrt_real(real x) {
    real e;
    real f = split_positive_real(fabs(x), &e);
    real rounded = fma(e, 1 / REAL(3), EXP_ROUNDER_real);
    real spare = fma(rounded - EXP_ROUNDER_real, REAL(-3), e);  // -1, 0 or 1
    // Parabolas through those three points give 2^spare and its cube root.
    real cube = (1 + f) * fma(fma(spare, REAL(0.25), REAL(0.75)), spare, REAL(1));
    real root = fma(fma(spare, CBRT2_EVEN_real, CBRT2_ODD_real), spare, REAL(1));
    root *= cbrt_polynomial_real(f);
    root -= fma(root * root, root, -cube) / (3 * (root * root));  // a step of Newton's method
    root = copysign(root * normal_scale_real(rounded), x);
    return (x != 0) & (fabs(x) < INFINITY) ? root : x + x;
}

real hypot_real(real x, real y) {
    // In units of the greater side, the squares can't overflow, nor both underflow.
    real unit = leading_power_real(AT_LEAST(fabs(x), fabs(y)));
    unit = AT_MOST(AT_LEAST(unit, LEAST_NORMAL_real), 1 / LEAST_NORMAL_real);
    real inverse = as_real(2 * as_real_uint(REAL(1)) - as_real_uint(unit));
    real a = x * inverse, b = y * inverse;
    real result = sqrt(fma(a, a, b * b)) * unit;
    return (fabs(x) == INFINITY) | (fabs(y) == INFINITY) ? INFINITY : result;
}

float native_powr_f32(float x, float y) {
    return native_exp2_f32(y * log2_f32(x));
}
