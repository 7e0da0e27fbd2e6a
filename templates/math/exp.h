/* exp, exp2, expm1 and tanh.
 *
 * e^x is 2^n e^r, where n is the whole number nearest x / ln 2, so that |r| is at most ln 2 / 2. A
 * polynomial gives e^r. Take x = 10: n is 14, r is 0.2959, and 1.3444 times 16384 is 22026. */

/* Past these, e^x is 0 or infinite. */
#define JF_LOWEST_POWER JF_BY_WIDTH(-104.0f, -746.0)
#define JF_HIGHEST_POWER JF_BY_WIDTH(89.0f, 710.0)

/* Times 2^n, where `shifted` is JF_SHIFTER + n, and n was rounded from a multiple of `power`. Two
 * steps reach past the normal range, and round once. Where the compiler knows the sign, as in
 * exp(-fabs(x)), one of them is a constant. */
JF_INLINE JF_F JF_OWN(scale)(JF_F value, JF_F shifted, JF_F power) {
    const JF_FLOAT_BITS last_step = power > 0 ? 64 : -64;
    return value * JF_OWN(power_of_two)(JF_TO_BITS(shifted) - last_step) *
           JF_OWN(power_of_two)(last_step);
}

JF_INLINE JF_F JF_OWN(exp)(JF_F x) {
    const JF_F within = JF_OWN(clamp)(x, JF_LOWEST_POWER, JF_HIGHEST_POWER);
    const JF_F shifted = JF_FMA(within, JF_K(LOG2_E_HIGH), JF_SHIFTER), n = shifted - JF_SHIFTER;
    const JF_F r = JF_FMA(n, -JF_K(LN2_LOW), JF_FMA(n, -JF_K(LN2_HIGH), within));
    return JF_OWN(scale)(JF_FMA(JF_FMA(JF_OWN(exp_series)(r), r, 1), r, 1), shifted, x);
}

JF_INLINE JF_F JF_OWN(exp2)(JF_F x) {
    const JF_F within = JF_OWN(clamp)(x, -2 - JF_BIAS - JF_FRACTION_BITS, 2 + JF_BIAS);
    const JF_F shifted = within + JF_SHIFTER, r = within - (shifted - JF_SHIFTER);
    return JF_OWN(scale)(JF_FMA(JF_OWN(exp2_series)(r), r, 1), shifted, x);
}

/* e^r - 1 as a pair, where x + tail is n ln 2 + r. `shifted` gets JF_SHIFTER + n. */
JF_INLINE JF_TWOFOLD JF_OWN(exp_in_pair)(JF_F x, JF_F tail, JF_F *shifted) {
    *shifted = JF_FMA(x, JF_K(LOG2_E_HIGH), JF_SHIFTER);
    const JF_F n = *shifted - JF_SHIFTER;
    JF_TWOFOLD r =
        JF_OWN(exact_sum)(JF_FMA(n, -JF_K(LN2_HIGH), x), JF_FMA(n, -JF_K(LN2_LOW), tail));
    r.low = JF_FMA(r.high * r.high, JF_OWN(expm1_series)(r.high), JF_FMA(r.low, r.high, r.low));
    return r;
}

/* It works on half of each term, since 2^n itself may overflow where the result does not. */
JF_INLINE JF_F JF_OWN(expm1)(JF_F x) {
    JF_F shifted;
    const JF_TWOFOLD rest =
        JF_OWN(exp_in_pair)(JF_OWN(clamp)(x, -40, JF_HIGHEST_POWER), 0, &shifted);
    const JF_F half = JF_OWN(power_of_two)(JF_TO_BITS(shifted) - 1);
    const JF_F result = 2 * JF_FMA(half, rest.low, JF_FMA(half, rest.high, half - (JF_F)0.5));
    return JF_ABS(x) < (JF_F)0x1p-60 ? x : result;
}

/* Near zero the quotient would cancel, so a polynomial serves. */
JF_INLINE JF_F JF_OWN(tanh)(JF_F x) {
    const JF_F size = JF_ABS(x), square = size * size;
    const JF_F near = JF_FMA(size * square, JF_OWN(tanh_series)(square), size);
    const JF_F far = 1 - 2 / (JF_OWN(exp)(2 * size) + 1);
    return JF_OWN(flip_by)(size < (JF_F)0.6875 ? near : far, x);
}
