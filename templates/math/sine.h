/* sin and cos.
 *
 * The angle is n quarter turns plus r, where |r| is at most about pi / 4. By n modulo 4, its sine
 * is sin r, cos r, -sin r or -cos r, and its cosine is the sine of one more. Take 10: n is 6, r is
 * 0.5752, and the sine is -sin r. */

/* r as a pair, and JF_SHIFTER + n. */
#define JF_ANGLE JF_BY_WIDTH(jf_angle_f32, jf_angle_f64)
typedef struct {
    JF_F high, low, shifted;
} JF_ANGLE;

/* Three floats of pi / 2 serve up to here. */
#define JF_HUGE_ANGLE JF_BY_WIDTH(0x1p16f, 0x1p30)

JF_INLINE JF_ANGLE JF_OWN(reduce_angle)(JF_F x) {
    const JF_F shifted = JF_FMA(x, JF_K(TWO_OVER_PI_HIGH), JF_SHIFTER), n = shifted - JF_SHIFTER;
    const JF_TWOFOLD middle = JF_OWN(exact_product)(n, -JF_K(HALF_PI_LOW));
    const JF_TWOFOLD sum = JF_OWN(exact_sum)(JF_FMA(n, -JF_K(HALF_PI_HIGH), x), middle.high);
    const JF_TWOFOLD r =
        JF_OWN(ordered_sum)(sum.high, sum.low + JF_FMA(n, -JF_K(HALF_PI_LOWEST), middle.low));
    const JF_ANGLE angle = {r.high, r.low, shifted};
    return angle;
}

/* A GPU branches to this, and keeps one copy of it. */
#ifdef __CUDA_ARCH__
static __attribute__((noinline))
#else
JF_INLINE
#endif
JF_ANGLE
JF_OWN(reduce_huge_angle)(JF_F x) {
    const jf_turns turns = jf_count_turns(x, JF_BY_WIDTH(true, false));
    const f64 r = turns.high * JF_HALF_PI_HIGH_f64;
    const f64 low = JF_LIBM(fma)(turns.high, JF_HALF_PI_HIGH_f64, -r) +
                    (turns.high * JF_HALF_PI_LOW_f64 + turns.low * JF_HALF_PI_HIGH_f64);
    const JF_ANGLE angle = {(JF_F)r, (JF_F)((r - (JF_F)r) + low),
                            (JF_F)turns.quarters + JF_SHIFTER};
    return angle;
}

JF_INLINE JF_ANGLE JF_OWN(reduce_any_angle)(JF_F x) {
    const bool is_huge = JF_ABS(x) > JF_HUGE_ANGLE;
    return is_huge ? JF_OWN(reduce_huge_angle)(x) : JF_OWN(reduce_angle)(x);
}

/* Of x plus so many quarter turns. */
JF_INLINE JF_F JF_OWN(turned_sine)(JF_F x, JF_FLOAT_BITS quarters) {
    const JF_ANGLE r = JF_OWN(reduce_any_angle)(x);
    const JF_TWOFOLD square = JF_OWN(exact_product)(r.high, r.high);
    const JF_F t = square.high;
    const JF_F sine = r.high + JF_FMA(t, JF_FMA(r.high, JF_OWN(sin_series)(t), -r.low / 2), r.low);
    const JF_TWOFOLD near = JF_OWN(ordered_sum)(1, -t / 2);
    const JF_F missed = JF_FMA(r.high, r.low, square.low / 2);
    const JF_F cosine = near.high + JF_FMA(t * t, JF_OWN(cos_series)(t), near.low - missed);
    const JF_FLOAT_BITS n = JF_TO_BITS(r.shifted) + quarters;
    return JF_OWN(flip_by)((n & 1) != 0 ? cosine : sine, JF_TO_FLOAT(n << (8 * sizeof x - 2)));
}

JF_INLINE JF_F JF_OWN(sin)(JF_F x) {
    const JF_F result = JF_OWN(turned_sine)(x, 0);
    return x == 0 ? x : result;
}

JF_INLINE JF_F JF_OWN(cos)(JF_F x) {
    return JF_OWN(turned_sine)(x, 1);
}
