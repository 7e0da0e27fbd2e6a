/* The functions on the bits of an integer, which work in its own width, and on those of a float. */

#ifdef __CUDA_ARCH__
#define JF_ONES(bits, width) (width > 32 ? __popcll(bits) : __popc((u32)(bits)))
#define JF_ZEROS_IN_64(bits) __clzll((i64)(bits))
#else
#define JF_ONES(bits, width) __builtin_popcountll(bits)
#define JF_ZEROS_IN_64(bits) (bits == 0 ? 64 : __builtin_clzll(bits))
#endif

JF_INLINE u64 jf_lowest_bits(u64 bits, int width) {
    return bits & ~(u64)0 >> (64 - width);
}

JF_INLINE i32 jf_popcount(u64 bits, int width) {
    return JF_ONES(jf_lowest_bits(bits, width), width);
}

JF_INLINE i32 jf_clz(u64 bits, int width) {
    const u64 own = jf_lowest_bits(bits, width);
    return JF_ZEROS_IN_64(own) - (64 - width);
}

JF_INLINE i32 jf_ctz(u64 bits, int width) {
    return jf_popcount(~bits & (bits - 1), width);
}

JF_INLINE u64 jf_rotl(u64 bits, u64 count, int width) {
    return bits << (count & (width - 1)) |
           jf_lowest_bits(bits, width) >> ((0 - count) & (width - 1));
}

#define JF_CALL_popcount(type, x) jf_popcount((u64)(x), 8 * sizeof(type))
#define JF_CALL_clz(type, x) jf_clz((u64)(x), 8 * sizeof(type))
#define JF_CALL_ctz(type, x) jf_ctz((u64)(x), 8 * sizeof(type))
#define JF_CALL_rotl(type, x, count) ((type)jf_rotl((u64)(x), (u64)(count), 8 * sizeof(type)))

#define JF_CALL_f32_bits(type, x) jf_f32_bits((f32)(x))
#define JF_CALL_f64_bits(type, x) jf_f64_bits((f64)(x))
#define JF_CALL_f32_from_bits(type, x) jf_f32_from_bits((u32)(x))
#define JF_CALL_f64_from_bits(type, x) jf_f64_from_bits((u64)(x))
