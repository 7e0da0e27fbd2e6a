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

enum {
    JF_PIECE_COUNT = 25,
    JF_PIECES_USED = 5
};

/* Drops the first `count` pieces, and scales the angle to match, if they make a multiple of 4 with
 * it. That is done by selects, since a compiler would not vectorise an index. */
JF_INLINE f64 jf_skip_pieces(f64 *pieces, int count, f64 angle, bool is_narrow) {
    const f64 unit = jf_f64_from_bits((u64)(1023 - 48 * count) << 52);
    const bool skips = JF_LIBM(fabs)(angle) * unit >= (is_narrow ? 0x1p25 : 0x1p54);
#ifdef __CUDA_ARCH__
    JF_UNROLL
#else
    _Pragma("GCC unroll 25")
#endif
    for (int k = 0; k < JF_PIECE_COUNT; k++) {
        if (k < count - 1 + JF_PIECES_USED && k + count < JF_PIECE_COUNT)
            pieces[k] = skips ? pieces[k + count] : pieces[k];
    }
    return angle * (skips ? unit : 1);
}

/* `is_narrow` if the angle is an f32. */
JF_INLINE jf_turns jf_count_turns(f64 angle, bool is_narrow) {
    f64 pieces[JF_PIECE_COUNT] = {JF_TWO_OVER_PI_PIECES};
    if (!is_narrow) {
        angle = jf_skip_pieces(pieces, 16, angle, is_narrow);
        angle = jf_skip_pieces(pieces, 8, angle, is_narrow);
        angle = jf_skip_pieces(pieces, 4, angle, is_narrow);
    }
    angle = jf_skip_pieces(pieces, 2, angle, is_narrow);
    angle = jf_skip_pieces(pieces, 1, angle, is_narrow);
    jf_turns turns = {0, 0, 0};
    turns = jf_add_piece(turns, angle * 0x1p-48, pieces[0], is_narrow);
    turns = jf_add_piece(turns, angle * 0x1p-96, pieces[1], is_narrow);
    turns = jf_add_piece(turns, angle * 0x1p-144, pieces[2], is_narrow);
    if (is_narrow)
        return turns;
    turns = jf_add_piece(turns, angle * 0x1p-192, pieces[3], is_narrow);
    return jf_add_piece(turns, angle * 0x1p-240, pieces[4], is_narrow);
}
