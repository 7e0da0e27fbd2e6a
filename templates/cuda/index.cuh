/* Finds elements with 32-bit arithmetic, for the kernels that take any layout scalar by scalar. */
namespace jf_kernel {

JF_INLINE u32 quotient(u32 dividend, const jf_short_divisor &divisor) {
    return __umulhi(2 * dividend, divisor.multiplier) >> divisor.shift;
}

/* Adds to each of Views sums what a map gives for each of Count indices. The loop over axes is the
 * outer one, so that a single axis costs one multiplication, and no shape needs code of its own. */
template <int Views, int Count>
JF_INLINE void add_offsets(const jf_index_map &map, u32 (&sums)[Views][Count],
                           const u32 (&indices)[Count]) {
    JF_FOR(view, Views) JF_FOR(k, Count) sums[view][k] += indices[k] * map.axes[0].steps[view];
    JF_ROLLED
    for (int d = 1; d < map.ndim; d++) {
        const jf_index_axis axis = map.axes[d];
        JF_FOR(k, Count) {
            const u32 outer = quotient(indices[k], axis.inner_count);
            JF_FOR(view, Views) sums[view][k] += outer * axis.steps[view];
        }
    }
}

/* Loads element k of `elements`, where offset_in(input) is its place in scalars. */
template <int Length, class Offset>
JF_INLINE void load_element(const jf_kernel_job &job, Elements<Length> &elements, int k,
                            Offset offset_in) {
#define JF_LOAD_ONE(index, type, components)                                                       \
    JF_FOR(c, components)                                                                          \
    elements.input##index[k * components + c] =                                                    \
        load_plainly((const type *)job.inputs[index] + (i32)offset_in(index) + c);
    JF_EACH_INPUT(JF_LOAD_ONE)
}

} // namespace jf_kernel
