/* The parts of a float, and sums and products that lose nothing. */

#define JF_F JF_BY_WIDTH(f32, f64)
#define JF_FLOAT_BITS JF_BY_WIDTH(u32, u64)
#define JF_FRACTION_BITS JF_BY_WIDTH(23, 52)
#define JF_BIAS JF_BY_WIDTH(127, 1023)
#define JF_LEAST_NORMAL JF_BY_WIDTH(FLT_MIN, DBL_MIN)
/* Adding this rounds a small float to a whole number, which then lies in the sum's lowest bits. */
#define JF_SHIFTER JF_BY_WIDTH(0x1.8p23f, 0x1.8p52)

#define JF_OWN(name) JF_BY_WIDTH(jf_##name##_f32, jf_##name##_f64)
#define JF_ABS JF_BY_WIDTH(JF_LIBM(fabsf), JF_LIBM(fabs))
#define JF_K(name) JF_BY_WIDTH(JF_##name##_f32, JF_##name##_f64)
#define JF_TO_BITS JF_BY_WIDTH(jf_f32_bits, jf_f64_bits)
#define JF_TO_FLOAT JF_BY_WIDTH(jf_f32_from_bits, jf_f64_from_bits)
#define JF_TWOFOLD JF_BY_WIDTH(jf_twofold_f32, jf_twofold_f64)

/* A number of twice the precision, as a sum. */
typedef struct {
    JF_F high, low;
} JF_TWOFOLD;

JF_INLINE JF_F JF_OWN(fused)(JF_F a, JF_F b, JF_F c) {
    return JF_BY_WIDTH(JF_LIBM(fmaf), JF_LIBM(fma))(a, b, c);
}
#define JF_FMA(a, b, c) JF_OWN(fused)((JF_F)(a), (JF_F)(b), (JF_F)(c))

JF_INLINE JF_F JF_OWN(root)(JF_F x) {
    return JF_BY_WIDTH(JF_LIBM(sqrtf), JF_LIBM(sqrt))(x);
}

JF_INLINE JF_F JF_OWN(nearest_whole)(JF_F x) {
    return JF_BY_WIDTH(JF_LIBM(rintf), JF_LIBM(rint))(x);
}

/* Flips the sign of x if `sign` has one. */
JF_INLINE JF_F JF_OWN(flip_by)(JF_F x, JF_F sign) {
    return JF_TO_FLOAT(JF_TO_BITS(x) ^ (JF_TO_BITS(sign) & JF_TO_BITS((JF_F)-0.0)));
}

/* A NaN stays one. */
JF_INLINE JF_F JF_OWN(clamp)(JF_F x, JF_F low, JF_F high) {
    x = x > high ? high : x;
    return x < low ? low : x;
}

/* For an exponent that a normal float can have. */
JF_INLINE JF_F JF_OWN(power_of_two)(JF_FLOAT_BITS exponent) {
    return JF_TO_FLOAT((exponent + JF_BIAS) << JF_FRACTION_BITS);
}

JF_INLINE JF_TWOFOLD JF_OWN(exact_sum)(JF_F a, JF_F b) {
    const JF_F sum = a + b, from_b = sum - a;
    const JF_TWOFOLD both = {sum, (a - (sum - from_b)) + (b - from_b)};
    return both;
}

/* The same, where a is zero or its exponent is no less than b's. */
JF_INLINE JF_TWOFOLD JF_OWN(ordered_sum)(JF_F a, JF_F b) {
    const JF_TWOFOLD both = {a + b, (a - (a + b)) + b};
    return both;
}

JF_INLINE JF_TWOFOLD JF_OWN(exact_product)(JF_F a, JF_F b) {
    const JF_TWOFOLD both = {a * b, JF_FMA(a, b, -(a * b))};
    return both;
}

/* The product of two pairs, less that of their low parts. */
JF_INLINE JF_TWOFOLD JF_OWN(pair_product)(JF_TWOFOLD a, JF_F high, JF_F low) {
    JF_TWOFOLD product = JF_OWN(exact_product)(a.high, high);
    product.low = JF_FMA(a.low, high, JF_FMA(a.high, low, product.low));
    return product;
}
