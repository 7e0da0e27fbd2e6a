/* log, log2, log10 and log1p.
 *
 * x is 2^k m, where m is from sqrt(1/2) to sqrt(2). With s = (m - 1) / (m + 1), ln m is 2 atanh s,
 * or 2 s + 2 s^3 / 3 + ..., and a polynomial gives the rest. Take x = 10: k is 3, m is 1.25, s is
 * 1/9, and 3 ln 2 + 0.2231 is 2.3026. The parts are added as pairs, so a logarithm that is whole
 * comes out so. */

/* s as a pair, of a positive and finite x. `octaves` gets k. */
JF_INLINE JF_TWOFOLD JF_OWN(reduce_for_log)(JF_F x, JF_F *octaves) {
    const bool is_subnormal = x < JF_LEAST_NORMAL;
    const JF_FLOAT_BITS least = JF_TO_BITS(JF_K(SQRT_HALF_HIGH));
    const JF_FLOAT_BITS bits =
        JF_TO_BITS(x * (JF_F)(is_subnormal ? 0x1p64 : 1)) + (JF_TO_BITS(1) - least);
    const JF_F biased = JF_TO_FLOAT(JF_TO_BITS(JF_SHIFTER) + (bits >> JF_FRACTION_BITS));
    *octaves = biased - (is_subnormal ? JF_SHIFTER + JF_BIAS + 64 : JF_SHIFTER + JF_BIAS);

    const JF_F f = JF_TO_FLOAT((bits & (((JF_FLOAT_BITS)1 << JF_FRACTION_BITS) - 1)) + least) - 1;
    const JF_F s = f / (2 + f);
    const JF_TWOFOLD both = {s, JF_FMA(-s, f, JF_FMA(-2, s, f)) * JF_FMA(-0.5, s, 0.5)};
    return both;
}

/* ln m, to some 5 bits more than a float holds. */
JF_INLINE JF_TWOFOLD JF_OWN(log_of_rest)(JF_TWOFOLD s) {
    const JF_F square = s.high * s.high;
    const JF_F tail = JF_FMA(square, JF_OWN(log_series)(square), JF_K(TWO_THIRDS_HIGH));
    const JF_TWOFOLD both = {2 * s.high, JF_FMA(s.high * square, tail, 2 * s.low)};
    return both;
}

/* k times the logarithm of 2, which is high + low, plus that of m. */
JF_INLINE JF_TWOFOLD JF_OWN(add_octaves)(JF_F octaves, JF_F high, JF_F low, JF_TWOFOLD rest) {
    const JF_TWOFOLD whole = JF_OWN(exact_product)(octaves, high);
    JF_TWOFOLD sum = JF_OWN(ordered_sum)(whole.high, rest.high);
    sum.low += rest.low + JF_FMA(octaves, low, whole.low);
    return sum;
}

JF_INLINE JF_F JF_OWN(end_log)(JF_F x, JF_TWOFOLD sum) {
    const JF_F special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return (x > 0) & (x < INFINITY) ? sum.high + sum.low : special;
}

/* Of x times 1 + `excess`, which is at most about the precision. */
JF_INLINE JF_F JF_OWN(log_of_more)(JF_F x, JF_F excess) {
    JF_F octaves;
    JF_TWOFOLD rest = JF_OWN(log_of_rest)(JF_OWN(reduce_for_log)(x, &octaves));
    rest.low += excess;
    return JF_OWN(end_log)(x, JF_OWN(add_octaves)(octaves, JF_K(LN2_HIGH), JF_K(LN2_LOW), rest));
}

JF_INLINE JF_F JF_OWN(log)(JF_F x) {
    return JF_OWN(log_of_more)(x, (JF_F)-0.0);
}

JF_INLINE JF_F JF_OWN(log1p)(JF_F x) {
    const JF_TWOFOLD sum = JF_OWN(exact_sum)(1, x);
    const JF_F result = JF_OWN(log_of_more)(sum.high, sum.low / sum.high);
    return x == 0 ? x : result;
}

/* In a base whose logarithms of 2 and of e are given. */
JF_INLINE JF_F JF_OWN(log_in_base)(JF_F x, JF_F two_high, JF_F two_low, JF_F e_high, JF_F e_low) {
    JF_F octaves;
    const JF_TWOFOLD rest = JF_OWN(log_of_rest)(JF_OWN(reduce_for_log)(x, &octaves));
    return JF_OWN(end_log)(x, JF_OWN(add_octaves)(octaves, two_high, two_low,
                                                  JF_OWN(pair_product)(rest, e_high, e_low)));
}

JF_INLINE JF_F JF_OWN(log2)(JF_F x) {
    return JF_OWN(log_in_base)(x, 1, 0, JF_K(LOG2_E_HIGH), JF_K(LOG2_E_LOW));
}

JF_INLINE JF_F JF_OWN(log10)(JF_F x) {
    return JF_OWN(log_in_base)(x, JF_K(LOG10_2_HIGH), JF_K(LOG10_2_LOW), JF_K(LOG10_E_HIGH),
                               JF_K(LOG10_E_LOW));
}
