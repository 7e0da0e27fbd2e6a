/* bin_of(x, low, high, count), with the edges of numpy.histogram.
 *
 * Edge k is k * step + low, worked out in f64 and then, for an f32 x, rounded to f32. A bin holds
 * its left edge, and the last one holds `high` too. Scaling x gives the bin but for rounding, and
 * so is checked against the edges on either side. Take 1 with 49 bins from 0 to 49: scaling may
 * give 0.99999, but edge 1 is not above 1, so the bin is 1. */

JF_INLINE f64 jf_as_edge(f64 value, bool is_f32) {
    return is_f32 ? (f32)value : value;
}

/* Where bins are narrower than the gaps between floats, rounding can put any number of edges in one
 * place, and scaling tells little. This finds the last edge that is not above x. */
static __attribute__((noinline)) i64 jf_search_edges(f64 x, f64 low, f64 step, i64 end,
                                                     bool is_f32) {
    i64 bin = 0;
    while (end - bin > 1) {
        const i64 middle = bin + ((end - bin) >> 1);
        if (x >= jf_as_edge((f64)middle * step + low, is_f32))
            bin = middle;
        else
            end = middle;
    }
    return bin;
}

JF_INLINE i64 jf_bin_by_edges(f64 x, f64 low, f64 high, i64 count, bool is_f32) {
    if (!(x >= jf_as_edge(low, is_f32) && x <= jf_as_edge(high, is_f32)))
        return -1;
    const f64 step = (high - low) / (f64)count, scale = (f64)count / (high - low);
    const f64 furthest = -low > high ? -low : high;
    if (step < (is_f32 ? furthest * 0x1p-21 + FLT_MIN : furthest * 0x1p-50 + DBL_MIN))
        return jf_search_edges(x, low, step, count, is_f32);
    const f64 scaled = (x - low) * scale;
    const i64 bin = scaled >= (f64)count ? count - 1 : scaled > 0 ? (i64)scaled : 0;
    if (bin > 0 && x < jf_as_edge((f64)bin * step + low, is_f32))
        return bin - 1;
    return bin + (bin + 1 < count && x >= jf_as_edge((f64)(bin + 1) * step + low, is_f32));
}

JF_INLINE bool jf_has_bins(const jf_params *params, u64 check, f64 low, f64 high, i64 count) {
    if (count > 0 && low < high && high - low < INFINITY)
        return true;
    jf_report(params, check | (count <= 0));
    return false;
}

JF_INLINE i64 jf_bin_of_f64(const jf_params *params, u64 check, f64 x, f64 low, f64 high,
                            i64 count) {
    return jf_has_bins(params, check, low, high, count)
               ? jf_bin_by_edges(x, low, high, count, false)
               : -1;
}

static __attribute__((noinline)) i64 jf_bin_near_edge(f32 x, f64 low, f64 high, i64 count) {
    return jf_bin_by_edges(x, low, high, count, true);
}

/* Nearly every x is so far inside its bin that f32 arithmetic can tell. `doubt` bounds the six
 * roundings here and in the edges, in bins. Adding 1.5 * 2^23 rounds to an integer, and leaves it
 * in the low bits. All that does not depend on x leaves the kernel's loop. */
JF_INLINE i64 jf_bin_of_f32(const jf_params *params, u64 check, f32 x, f64 low, f64 high,
                            i64 count) {
    if (!jf_has_bins(params, check, low, high, count))
        return -1;
    const f64 scale = (f64)count / (high - low);
    const f64 doubt = 0x1p-22 * ((f64)count + ((-low > high ? -low : high) + FLT_MIN) * scale);
    const f32 sure = scale > 0x1p-120 ? (f32)(0.5 - 0x1p-24 - doubt) : -1;
    const f32 centred = (x - (f32)low) * (f32)scale - 0.5f, rounded = centred + 0x1.8p23f;
    const u32 bin = jf_f32_bits(rounded) - jf_f32_bits(0x1.8p23f);
    if (JF_LIBM(fabsf)(centred - (rounded - 0x1.8p23f)) < sure && bin < (u32)count)
        return bin;
    return x >= (f32)low && x <= (f32)high ? jf_bin_near_edge(x, low, high, count) : -1;
}

/* The translator supplies the first two arguments. */
#ifdef __cplusplus
JF_INLINE i64 jf_bin_of(const jf_params *params, u64 check, f32 x, f64 low, f64 high, i64 count) {
    return jf_bin_of_f32(params, check, x, low, high, count);
}
template <class Number>
JF_INLINE i64 jf_bin_of(const jf_params *params, u64 check, Number x, f64 low, f64 high,
                        i64 count) {
    return jf_bin_of_f64(params, check, (f64)x, low, high, count);
}
#define bin_of(params, check, x, low, high, count) jf_bin_of(params, check, x, low, high, count)
#else
#define bin_of(params, check, x, low, high, count)                                                 \
    _Generic(+(x), f32: jf_bin_of_f32, default: jf_bin_of_f64)(params, check, x, low, high, count)
#endif
