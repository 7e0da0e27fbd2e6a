/* Takes the whole quarter turns out of a huge angle, by the method of Payne and Hanek.
 *
 * The angle times 2 / pi counts quarter turns, and only that modulo 4 matters. The early bits of
 * 2 / pi make a multiple of 4 and the late ones too little to count, so a few pieces of 48 bits
 * will do. Each product is split into two floats that lose nothing. Take 1e22, whose last bit is
 * worth 2^21: pieces 0 to 4 serve. For 1e300 those from 19 on do. */

typedef struct {
    f64 quarters;  /* whole, and few */
    f64 high, low; /* what is left of one: at most a half */
} jf_turns;

/* What is left may cancel to 2^-62, but only once the terms are small, so it loses no digits. An
 * f32's cancels to 2^-30, and needs no low part. */
JF_INLINE jf_turns jf_add_quarters(jf_turns turns, f64 term, bool is_narrow) {
    const f64 within = JF_LIBM(fma)(JF_LIBM(rint)(term / 4), -4.0, term);
    const f64 whole = JF_LIBM(rint)(within), part = within - whole;
    const f64 sum = turns.high + part, from_part = sum - turns.high;
    const f64 carried = JF_LIBM(rint)(sum), left = sum - carried;
    const f64 low = turns.low + ((turns.high - (sum - from_part)) + (part - from_part));
    const f64 high = is_narrow ? left : left + low;
    const jf_turns added = {turns.quarters + (whole + carried), high,
                            is_narrow ? 0 : (left - high) + low};
    return added;
}

JF_INLINE jf_turns jf_add_piece(jf_turns turns, f64 angle, f64 piece, bool is_narrow) {
    const f64 product = angle * piece;
    return jf_add_quarters(jf_add_quarters(turns, product, is_narrow),
                           JF_LIBM(fma)(angle, piece, -product), is_narrow);
}

/* `is_narrow` if the angle is an f32. The division by 48 is a product, which vectorises. */
JF_INLINE jf_turns jf_count_turns(f64 angle, bool is_narrow) {
    static const f64 pieces[] = {JF_TWO_OVER_PI_PIECES};
    const i32 last_bit = (i32)(jf_f64_bits(angle) >> 52 & 2047) - 1023 - (is_narrow ? 23 : 52);
    const i32 reach = last_bit < 2 ? 0 : last_bit < 962 ? last_bit - 2 : 960;
    const i32 first = reach * 1366 >> 16;
    const f64 scaled = angle * jf_f64_from_bits((u64)(1023 - 48 - 48 * first) << 52);
    jf_turns turns = {0, 0, 0};
    turns = jf_add_piece(turns, scaled, pieces[first], is_narrow);
    turns = jf_add_piece(turns, scaled * 0x1p-48, pieces[first + 1], is_narrow);
    turns = jf_add_piece(turns, scaled * 0x1p-96, pieces[first + 2], is_narrow);
    if (is_narrow)
        return turns;
    turns = jf_add_piece(turns, scaled * 0x1p-144, pieces[first + 3], is_narrow);
    return jf_add_piece(turns, scaled * 0x1p-192, pieces[first + 4], is_narrow);
}
