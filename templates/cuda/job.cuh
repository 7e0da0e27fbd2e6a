/* What every kernel that folds does with its job: find groups and elements, map, and finish. */
namespace jf_kernel {

JF_INLINE i64 quotient(i64 dividend, const jf_divisor &divisor) {
    return __umul64hi((u64)dividend * 4, divisor.multiplier) >> divisor.shift;
}

JF_INLINE i64 smaller(i64 a, i64 b) {
    return b < a ? b : a;
}

JF_INLINE i64 larger(i64 a, i64 b) {
    return b > a ? b : a;
}

JF_INLINE int at_most(i64 value, int limit) {
    return value < limit ? (int)value : limit;
}

JF_INLINE int at_most(int value, int limit) {
    return value < limit ? value : limit;
}

/* How many runs of 2^shift it takes to cover `length`. */
JF_INLINE i64 runs_in(i64 length, int shift) {
    return (length + ((i64)1 << shift) - 1) >> shift;
}

/* Of run `number`, where `length` items are cut into runs of `every`. */
JF_INLINE i64 run_length(i64 length, i64 every, i64 number) {
    return smaller(every, length - number * every);
}

/* Where in its column the element for a position lies. */
JF_INLINE i64 index_at(const jf_cut &cut, i64 position) {
    if (!JF_TAKES_PERMUTATION || cut.permutation_size == 0)
        return position;
    return cut.permutation_size == 4 ? ((const u32 *)cut.permutation)[position]
                                     : ((const u64 *)cut.permutation)[position];
}

/* The `i` of that element. */
JF_INLINE i64 index_seen_at(const jf_cut &cut, i64 position) {
    const i64 index = index_at(cut, position);
    return JF_TAKES_PERMUTATION && cut.index_period != 0 ? index % cut.index_period : index;
}

JF_INLINE jf_element origin_of(const jf_kernel_job &job) {
    jf_element element = {};
#define JF_ORIGIN(index, type, components) element.jf_input[index] = job.inputs[index];
    JF_EACH_INPUT(JF_ORIGIN)
    return element;
}

JF_INLINE jf_element step_along(jf_element element, const jf_kernel_axis &axis, i64 steps) {
#define JF_STEP(index, type, components)                                                           \
    element.jf_input[index] = (const char *)element.jf_input[index] + steps * axis.strides[index];
    JF_EACH_INPUT(JF_STEP)
    return element;
}

/* Calls visit(axis, steps) for each axis, with the steps along it that lead to a row-major
 * index. */
template <class Visit>
JF_INLINE void unravel(const jf_kernel_layout &layout, i64 index, Visit visit) {
    if (layout.ndim == 1)
        return visit(layout.axes[0], index);
    JF_ROLLED
    for (int d = 0; d < layout.ndim; d++) {
        const jf_kernel_axis &axis = layout.axes[d];
        const i64 outer = quotient(index, axis.extent);
        visit(axis, index - outer * axis.extent.value);
        index = outer;
    }
}

JF_INLINE jf_element locate(jf_element origin, const jf_kernel_layout &layout, i64 index) {
    unravel(layout, index, [&](const jf_kernel_axis &axis, i64 steps) {
        origin = step_along(origin, axis, steps);
    });
    return origin;
}

/* The layout of inputs that are simply contiguous. */
struct Packed {};

JF_INLINE jf_element locate(jf_element origin, const Packed &, i64 index) {
#define JF_ADDRESS(input, type, components)                                                        \
    origin.jf_input[input] = (const type *)origin.jf_input[input] + index * components;
    JF_EACH_INPUT(JF_ADDRESS)
    return origin;
}

#if JF_STRIDED
typedef jf_kernel_layout Layout;
#else
typedef Packed Layout;
#endif

/* From those within the cut to those that snippets see. */
JF_INLINE jf_indices indices_in_job(const jf_cut &cut, i64 i, i64 j, i64 g) {
    return {cut.first_i + i, cut.first_j + j, cut.first_g + g};
}

JF_INLINE jf_indices shifted(const jf_cut &cut, i64 segment, jf_indices at) {
    if (!JF_TAKES_BLOCKS || !cut.shifts)
        return at;
    const jf_shift shift = cut.shifts[segment];
    return {at.jf_i + shift.i, at.jf_j + shift.j, at.jf_g + shift.g};
}

JF_OPERATOR void map_into(const jf_params *params, jf_element element, jf_indices at, jf_acc &acc) {
    acc = jf_map(params, element, at);
}

/* What takes a group's fold to its output, besides the params. */
struct Conclusion {
#if JF_TAKES_FIELDS
    jf_output_shape shape;
    jf_kernel_field fields[JF_FIELD_COUNT];
#endif
    jf_init init;
};

#if JF_TAKES_FIELDS
JF_INLINE void find_fields(const Conclusion &conclusion, i64 g, char *(&places)[JF_FIELD_COUNT]) {
    JF_FOR(k, JF_FIELD_COUNT) places[k] = conclusion.fields[k].data;
    JF_ROLLED
    for (int d = 0; d < conclusion.shape.ndim; d++) {
        const i64 outer = quotient(g, conclusion.shape.extents[d]);
        const i64 steps = g - outer * conclusion.shape.extents[d].value;
        JF_FOR(k, JF_FIELD_COUNT) places[k] += steps * conclusion.fields[k].strides[d];
        g = outer;
    }
}

JF_INLINE void write_fields(const Conclusion &conclusion, i64 g, const jf_result result) {
    char *places[JF_FIELD_COUNT];
    find_fields(conclusion, g, places);
#define JF_WRITE_FIELD(index, type, components, path)                                              \
    JF_FOR(c, components)((type *)places[index])[c] = ((const type *)&result path)[c];
    JF_EACH_FIELD(JF_WRITE_FIELD)
}
#endif

JF_INLINE void write_result(const jf_kernel_job &job, const Conclusion &conclusion,
                            const jf_result &result, i64 g) {
#if JF_TAKES_FIELDS
    if (conclusion.shape.ndim > 0)
        return write_fields(conclusion, job.cut.first_g + g, result);
#endif
    ((jf_result *)job.sink)[g] = result;
    jf_clear_gaps((char *)((jf_result *)job.sink + g));
}

/* Writes output `g` from the fold of a whole group of `length` elements, or that fold itself if the
 * job wants it. */
JF_INLINE void write_output(const jf_kernel_job &job, const jf_params *params,
                            const Conclusion &conclusion, jf_acc &acc, i64 length, i64 g) {
    if (!job.finishes) {
        ((jf_acc *)job.sink)[g] = acc;
        return;
    }
    jf_result result;
    if (JF_TAKES_BLOCKS && job.cut.lengths)
        length = job.cut.lengths[g];
    jf_conclude(params, &acc, job.has_init ? &conclusion.init : nullptr, length,
                job.cut.first_g + g, &result);
    write_result(job, conclusion, result, g);
}

/* `piece` counts those of all the segments. */
JF_INLINE jf_acc &partial_of(const jf_runs &runs, i64 piece, i64 column) {
    return ((jf_acc *)runs.partials)[piece * runs.piece_stride + column * runs.column_stride];
}

} // namespace jf_kernel
