/* How top(k) and bottom(k) compare elements. Each becomes a candidate: its rank is an unsigned
 * integer that is greater for a better value, and its tag settles ties.
 *
 * Both zeros have one rank, as they are equal to argmax, and every NaN has the greatest. The tag is
 * twice the index, plus 1 for -0, so that the value can be had again. */

#if JF_VALUE_SIZE == 8
typedef u64 jf_rank;
#define JF_BITS_OF jf_f64_bits
#define JF_FROM_BITS jf_f64_from_bits
#else
typedef u32 jf_rank;
#define JF_BITS_OF jf_f32_bits
#define JF_FROM_BITS jf_f32_from_bits
#endif

#define JF_TOP_BIT ((jf_rank)1 << (8 * sizeof(jf_rank) - 1))
#define JF_FLIP (JF_SELECTS_LEAST ? ~(jf_rank)0 : 0)
#define JF_NO_TAG (~(u64)0)

typedef struct __attribute__((aligned(16))) {
    u64 tag;
    jf_rank rank;
} jf_candidate;

/* It loses to every element. */
JF_INLINE jf_candidate jf_no_candidate(void) {
    const jf_candidate none = {JF_NO_TAG, 0};
    return none;
}

JF_INLINE bool jf_beats(jf_candidate one, jf_candidate other) {
    return one.rank > other.rank || (one.rank == other.rank && one.tag < other.tag);
}

JF_INLINE jf_candidate jf_candidate_of(jf_value value, i64 index) {
    jf_candidate made = {2 * (u64)index, 0};
#if JF_VALUE_IS_FLOAT
    const jf_rank bits = JF_BITS_OF(value + 0);
    made.tag += JF_BITS_OF(value) == JF_TOP_BIT;
    made.rank = value != value ? ~(jf_rank)0
                               : bits ^ (bits & JF_TOP_BIT ? ~(jf_rank)0 : JF_TOP_BIT) ^ JF_FLIP;
#else
    made.rank = (jf_rank)value ^ (JF_VALUE_IS_SIGNED ? JF_TOP_BIT : 0) ^ JF_FLIP;
#endif
    return made;
}

/* No candidate gives the worst value of the type, and the index -1. */
JF_INLINE jf_value jf_value_of(jf_candidate of) {
    const jf_rank rank = of.rank ^ JF_FLIP;
#if JF_VALUE_IS_FLOAT
    if (of.tag == JF_NO_TAG)
        return (jf_value)(f32)(JF_SELECTS_LEAST ? 1e300 : -1e300);
    return JF_FROM_BITS(of.tag & 1 ? JF_TOP_BIT
                                   : rank ^ (rank & JF_TOP_BIT ? JF_TOP_BIT : ~(jf_rank)0));
#else
    const jf_rank sign = of.tag == JF_NO_TAG ? (jf_rank)1 << (8 * JF_VALUE_SIZE - 1) : JF_TOP_BIT;
    return (jf_value)(rank ^ (JF_VALUE_IS_SIGNED ? sign : 0));
#endif
}

JF_INLINE i64 jf_index_of(jf_candidate of) {
    return (i64)of.tag >> 1;
}

JF_INLINE jf_candidate jf_candidate_for(const jf_params *params, jf_element element,
                                        jf_indices at) {
    if (JF_HAS_WHERE && !jf_user_where(params, element, 0, at))
        return jf_no_candidate();
    return jf_candidate_of(jf_user_map(params, element, 0, at), at.jf_i);
}
