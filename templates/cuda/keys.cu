/* The keys kernel: gives each element the number of its output, for the sort kernel to sort by.
 * Keys that the job brings packed, for one column, need no such step.
 *
 * The columns are laid end to end. Take 3 columns of 1000 positions, and 10 groups: item 2017 is
 * position 17 of column 2, so its key 4 becomes 24. An element in no group gets JF_NO_GROUP. */
namespace jf_kernel {

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_keys_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion, JF_ARGUMENT jf_kernel_layout positions,
            JF_ARGUMENT jf_kernel_layout columns) {
    const jf_cut &cut = arguments.job.cut;
    const i64 count = cut.length * cut.column_count;
    const i64 first = (i64)blockIdx.x * (JF_LOADS * JF_BLOCK_SIZE) + threadIdx.x;
    await_previous_launch();
    admit_next_launch();

    Batch<JF_LOADS> batch;
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++) {
        const i64 item = smaller(first + k * JF_BLOCK_SIZE, count - 1);
        const i64 column = quotient(item, arguments.length);
        const Place start = place_of_column(arguments.job, columns, column);
        load_one(arguments.keying, move_along(start, positions, item - column * cut.length), batch,
                 k);
    }
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++) {
        const i64 item = first + k * JF_BLOCK_SIZE;
        if (item >= count)
            return;
        const i64 column = quotient(item, arguments.length);
        u32 group = 0;
        ((u32 *)arguments.runs.partials)[item] =
            find_group(&params, arguments.keying, cut, batch, k, column, item - column * cut.length,
                       arguments.tiling.fault, group)
                ? (u32)(column * arguments.keying.group_count) + group
                : JF_NO_GROUP;
    }
}

} // namespace jf_kernel
