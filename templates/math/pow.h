/* pow, as e^(y ln x). That power may be as large as 745, and its absolute error is the result's
 * relative one. So the logarithm takes some 11 bits more than a float holds, and its cubic term too
 * is a pair. The error before the last rounding is under half a step, so a power that a float can
 * hold comes out exact. */

JF_INLINE JF_TWOFOLD JF_OWN(log_in_pair)(JF_F x) {
    JF_F octaves;
    const JF_TWOFOLD s = JF_OWN(reduce_for_log)(x, &octaves);
    const JF_TWOFOLD square = JF_OWN(exact_product)(s.high, s.high);
    const JF_TWOFOLD cube = JF_OWN(pair_product)(square, s.high, 0);
    const JF_TWOFOLD factor = JF_OWN(ordered_sum)(
        JF_K(TWO_THIRDS_HIGH),
        JF_FMA(square.high, JF_OWN(log_series)(square.high), JF_K(TWO_THIRDS_LOW)));
    const JF_TWOFOLD tail = JF_OWN(pair_product)(cube, factor.high, factor.low);
    const JF_F slope = 2 * JF_FMA(square.high, 1 + square.high, 1); /* of 2 atanh s */
    JF_TWOFOLD rest = JF_OWN(ordered_sum)(2 * s.high, tail.high);
    rest.low += JF_FMA(s.low, slope, tail.low);
    const JF_TWOFOLD sum = JF_OWN(add_octaves)(octaves, JF_K(LN2_HIGH), JF_K(LN2_LOW), rest);
    return JF_OWN(ordered_sum)(sum.high, sum.low);
}

/* Of an x that is not negative. */
JF_INLINE JF_F JF_OWN(pow_of_size)(JF_F x, JF_F y) {
    JF_TWOFOLD logarithm = JF_OWN(log_in_pair)(x);
    logarithm.high = (x > 0) & (x < INFINITY) ? logarithm.high : x == 0 ? -INFINITY : x;
    const JF_TWOFOLD power = JF_OWN(pair_product)(logarithm, y, 0);
    const JF_F within = JF_OWN(clamp)(power.high, JF_LOWEST_POWER, JF_HIGHEST_POWER);
    JF_F shifted;
    const JF_TWOFOLD rest =
        JF_OWN(exp_in_pair)(within, within == power.high ? power.low : 0, &shifted);
    const JF_TWOFOLD sum = JF_OWN(ordered_sum)(1, rest.high);
    const JF_F result = JF_OWN(scale)(sum.high + (sum.low + rest.low), shifted, within);
    return (x == 1) | (y == 0) ? 1 : result;
}

JF_INLINE JF_F JF_OWN(pow)(JF_F x, JF_F y) {
    const JF_F size = JF_OWN(pow_of_size)(JF_ABS(x), y);
    const bool is_whole = JF_OWN(nearest_whole)(y) == y;
    const bool is_odd = is_whole & (JF_OWN(nearest_whole)(y / 2) != y / 2);
    const JF_F result = JF_OWN(flip_by)(size, is_odd ? x : 0);
    return (x < 0) & (x > -INFINITY) & !is_whole ? NAN : result;
}
