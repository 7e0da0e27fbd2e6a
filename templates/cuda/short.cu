/* The short kernel: folds groups of at most JF_LOADS elements, in any layout.
 *
 * A thread loads whole groups straight into registers, and finishes them alone, so there is no
 * stack, no shuffle and no shared memory. The shorter the groups, the more of them it takes, to
 * keep as many loads in flight. Neighbouring threads take neighbouring groups, in an order that the
 * planner chose, and the host has worked out where each position lies.
 *
 * Take (3, 2^21) along axis 0, with 16 loads and 256 threads: a thread takes 4 groups, 256 apart.
 * So block 0 has groups 0 to 1023, and its thread 7 loads 3 elements each of 7, 263, 519 and
 * 775. */
namespace jf_kernel {

template <int Groups>
JF_INLINE void fold_groups(const jf_short_arguments &arguments, const jf_params *params,
                           const Conclusion &conclusion, const jf_index_map &groups,
                           const jf_position_table &positions) {
    constexpr int LONGEST = JF_LOADS / Groups;
    const jf_cut &cut = arguments.job.cut;
    const int length =
        1 + (((int)cut.length - 1) & (LONGEST - 1)); /* so the compiler knows its range */
    const u32 count = (u32)cut.column_count;
    const u32 first = blockIdx.x * (Groups * JF_BLOCK_SIZE) + threadIdx.x;

    /* Past the end, the last group is loaded again, so that no load waits for a branch. */
    u32 origins[JF_INPUT_COUNT + 1][Groups] = {};
    u32 numbers[Groups];
    JF_FOR(own, Groups) numbers[own] = at_most((int)first + own * JF_BLOCK_SIZE, (int)count - 1);
    add_offsets(groups, origins, numbers);
    await_previous_launch();
    admit_next_launch();

    Elements<JF_LOADS> elements;
    JF_FOR(k, LONGEST) JF_FOR(own, Groups) {
        if (k < length)
            load_element(arguments.job, elements, own * LONGEST + k,
                         [&](int input) { return origins[input][own] + positions.of[input][k]; });
    }
    JF_FOR(own, Groups) {
        if (first + own * JF_BLOCK_SIZE >= count)
            return;
        const u32 g = origins[JF_INPUT_COUNT][own];
        jf_acc acc = fold_some<0, LONGEST>(params, length, [&](int k) {
            return jf_map(params, element_of(elements, own * LONGEST + k),
                          indices_in_job(cut, k, k, g));
        });
        write_output(arguments.job, params, conclusion, acc, length, g);
    }
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_short_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_index_map groups,
            JF_ARGUMENT jf_position_table positions) {
    if (arguments.groups_per_thread == 8)
        fold_groups<8>(arguments, &params, conclusion, groups, positions);
    else if (arguments.groups_per_thread == 4)
        fold_groups<4>(arguments, &params, conclusion, groups, positions);
    else if (arguments.groups_per_thread == 2)
        fold_groups<2>(arguments, &params, conclusion, groups, positions);
    else
        fold_groups<1>(arguments, &params, conclusion, groups, positions);
}

} // namespace jf_kernel
