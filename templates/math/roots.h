/* hypot, rsqrt and ldexp. */

/* Scaling by a power of two is exact, and keeps the squares of the sides within range. */
JF_INLINE JF_F JF_OWN(hypot)(JF_F x, JF_F y) {
    const JF_F a = JF_ABS(x), b = JF_ABS(y);
    const JF_F longer = a > b ? a : b, shorter = a > b ? b : a;
    const JF_F up = JF_BY_WIDTH(0x1p90f, 0x1p600), down = 1 / up;
    const bool is_large = longer > JF_BY_WIDTH(0x1p60f, 0x1p500);
    const bool is_small = longer < JF_BY_WIDTH(0x1p-40f, 0x1p-400);
    const JF_F scale = is_large ? down : is_small ? up : 1;
    const JF_F one = longer * scale, other = shorter * scale;
    const JF_F length = JF_OWN(root)(JF_FMA(one, one, other * other));
    const JF_F unscale = is_large ? up : is_small ? down : 1;
    return (a == INFINITY) | (b == INFINITY) ? INFINITY : length * unscale;
}

JF_INLINE JF_F JF_OWN(rsqrt)(JF_F x) {
    return 1 / JF_OWN(root)(x);
}

/* Takes part of an exponent that one float can't hold. A step down leaves more than a float's
 * digits still to go, so whatever it rounds off is past the last of the result. */
JF_INLINE i32 JF_OWN(first_step)(i32 exponent) {
    return exponent > JF_BIAS       ? JF_BIAS
           : exponent < 1 - JF_BIAS ? 2 - JF_BIAS + JF_FRACTION_BITS
                                    : 0;
}

JF_INLINE JF_F JF_OWN(ldexp)(JF_F x, i64 exponent) {
    const i32 most = 3 * JF_BIAS, least = 1 - 3 * JF_BIAS + 2 * JF_FRACTION_BITS + 4;
    const i32 whole = exponent > most ? most : exponent < least ? least : (i32)exponent;
    const i32 first = JF_OWN(first_step)(whole), second = JF_OWN(first_step)(whole - first);
    return x * JF_OWN(power_of_two)(first) * JF_OWN(power_of_two)(second) *
           JF_OWN(power_of_two)(whole - first - second);
}
#define JF_CALL_ldexp(type, x, exponent) jf_ldexp_##type((type)(x), (i64)(exponent))
