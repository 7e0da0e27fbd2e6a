/* What the CPU's kernels share: finding elements, and keeping accumulators for SIMD. */

#define JF_EXPORT __attribute__((visibility("default")))

JF_INLINE jf_element jf_element_of(const void *const *inputs) {
    jf_element element = JF_ZERO;
    for (int input = 0; input < JF_INPUT_COUNT; input++)
        element.jf_input[input] = inputs[input];
    return element;
}

JF_INLINE jf_element jf_advance(jf_element element, i64 count) {
#define JF_ADVANCE(index, type, components)                                                        \
    element.jf_input[index] = (const type *)element.jf_input[index] + count * components;
    JF_EACH_INPUT(JF_ADVANCE)
    return element;
}

JF_INLINE jf_indices jf_further(jf_indices at, i64 count) {
    const jf_indices further = {at.jf_i + count, at.jf_j + count, at.jf_g};
    return further;
}

JF_INLINE i64 jf_segment_start(const jf_cut *cut, i64 segment) {
    if (cut->offset_size == 0)
        return segment < cut->segment_count ? segment * cut->every : cut->length;
    return cut->offset_size == 4 ? ((const i32 *)cut->offsets)[segment]
                                 : ((const i64 *)cut->offsets)[segment];
}

#define JF_FOLD_FOUR(Get)                                                                          \
    jf_combine(params, jf_combine(params, Get(0), Get(1)), jf_combine(params, Get(2), Get(3)))

/* Accumulators in SIMD lanes are kept as one array for each scalar, so that structs vectorise too.
 * With JF_EACH_LEAF, these move `acc` from and to place `k` of such a `level`. */
#define JF_GET(type, id, path) acc.path = level->leaf##id[k];
#define JF_PUT(type, id, path) level->leaf##id[k] = acc.path;

#if JF_UNROLLED
#define JF_INPUT_SIZE(index, type, components) | sizeof(type)
#define JF_LEAF_SIZE(type, id, path) | sizeof(type)
enum {
    JF_SIZES = 0 JF_EACH_INPUT(JF_INPUT_SIZE) JF_EACH_LEAF(JF_LEAF_SIZE),
    JF_NARROWEST_SCALAR = JF_SIZES & -JF_SIZES
};
#endif
