/* The pairs kernel: folds over all pairs of two sets, as in kernel sums, N-body forces and nearest
 * neighbours. Each input is either an output's own, and is broadcast along the fold, or is common
 * to neighbouring outputs. So a pair costs no trip to memory.
 *
 *   strip   neighbouring columns, of which each thread has JF_VECTOR and keeps their own inputs
 *   piece   the positions of a strip that one block folds
 *   tile    those whose common inputs are in shared memory at once
 *   batch   JF_LOADS positions, which are folded in registers. A stack joins the batches
 *
 * Which inputs are common decides what stays in registers, so the loop has a copy for each choice
 * that JF_SERVES_ROLES allows.
 *
 * Take the squared distances of 2^17 points x to 2^15 points y, summed for each x. A block of 128
 * threads has 512 of the x, and folds a piece of 1024 of the y in 4 tiles of 8 batches. A second
 * launch folds the 32 partials of each x. */
namespace jf_kernel {

constexpr int TILE_LENGTH = JF_PAIRS_TILE_LENGTH;
constexpr int BATCH_DEPTH = 5;

__shared__ union {
    uint4 alignment;
    Elements<TILE_LENGTH> elements;
} tile;

struct Accs {
    jf_acc of[JF_VECTOR];
};

JF_INLINE void join(const jf_params *params, const Accs &left, const Accs &right, Accs &both) {
    JF_FOR(v, JF_VECTOR) join(params, left.of[v], right.of[v], both.of[v]);
}

struct Work {
    const jf_pairs_arguments &arguments;
    const jf_params *params;
    const jf_kernel_layout &positions;
    jf_element top; /* of the strip's first column */
    i64 start;      /* the piece's first position */
    int length;
    /* Of this thread's columns. Any past the strip's end repeat its last, and write nothing. */
    Elements<JF_VECTOR> own;
    i64 outputs[JF_VECTOR];
};

/* Common has a bit for each input that is. Every thread must call. */
template <unsigned Common>
JF_INLINE void load_tile(const Work &work, int done) {
    const i64 first = work.arguments.job.cut.first + work.start + done;
    __syncthreads();
    JF_ROLLED
    for (int k = threadIdx.x; k < at_most(work.length - done, TILE_LENGTH); k += blockDim.x) {
        const jf_element from = locate(work.top, work.positions, first + k);
#define JF_LOAD_IF_COMMON(index, type, components)                                                 \
    if (Common >> index & 1)                                                                       \
        JF_FOR(c, components)                                                                      \
    tile.elements.input##index[k * components + c] =                                               \
        load_plainly((const type *)from.jf_input[index] + c);
        JF_EACH_INPUT(JF_LOAD_IF_COMMON)
    }
    __syncthreads();
}

/* Folds Count positions of the tile, from `first` in the piece, for all of this thread's
 * columns. */
template <unsigned Common, int Count>
JF_INLINE Accs fold_positions(const Work &work, int first, int in_tile) {
    Accs accs;
    if constexpr (Count == 1) {
        const i64 position = work.start + first;
        JF_FOR(v, JF_VECTOR) {
            jf_element pair = element_of(work.own, v);
            JF_FOR(input, JF_INPUT_COUNT) {
                if (Common >> input & 1)
                    pair.jf_input[input] = element_of(tile.elements, in_tile).jf_input[input];
            }
            accs.of[v] =
                jf_map(work.params, pair,
                       indices_in_job(work.arguments.job.cut, position, position, work.outputs[v]));
        }
    } else {
        accs = fold_positions<Common, Count / 2>(work, first, in_tile);
        join(work.params, accs,
             fold_positions<Common, Count / 2>(work, first + Count / 2, in_tile + Count / 2), accs);
    }
    return accs;
}

/* A last batch that is short goes position by position. */
template <unsigned Common>
JF_INLINE void fold_batch(const Work &work, int batch, Accs &accs) {
    const int first = batch * JF_LOADS, in_tile = (u32)batch % (TILE_LENGTH / JF_LOADS) * JF_LOADS;
    if (in_tile == 0)
        load_tile<Common>(work, first);
    if (JF_LOADS == 1 || work.length - first >= JF_LOADS) {
        accs = fold_positions<Common, JF_LOADS>(work, first, in_tile);
        return;
    }
    Accs stack[BATCH_DEPTH];
    fold_with_stack(
        work.params, work.length - first, true, accs,
        [&](int level) -> Accs & { return stack[level]; },
        [&](int k) { accs = fold_positions<Common, 1>(work, first + k, in_tile + k); });
}

template <unsigned Common>
JF_INLINE void fold_batch_by_roles(const Work &work, int batch, Accs &accs) {
    if constexpr (Common < 1u << JF_INPUT_COUNT) {
        if constexpr (JF_SERVES_ROLES(Common, JF_INPUT_COUNT)) {
            if (work.arguments.common_inputs == Common)
                return fold_batch<Common>(work, batch, accs);
        }
        fold_batch_by_roles<Common + 1>(work, batch, accs);
    }
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_pairs_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_kernel_layout positions,
            JF_ARGUMENT jf_kernel_layout columns) {
    const jf_kernel_axis &across = columns.axes[0];
    const i64 strip = quotient(blockIdx.x, arguments.runs.pieces),
              row = quotient(strip, arguments.strips_per_row);
    const i64 piece = blockIdx.x - strip * arguments.runs.pieces.value;
    const i64 done = (strip - row * arguments.strips_per_row.value) * blockDim.x * JF_VECTOR;
    const i64 width = across.extent.value - done, first = row * across.extent.value + done;
    Work work = {arguments, &params, positions, locate(origin_of(arguments.job), columns, first),
                 piece << arguments.piece_shift};
    work.length = at_most(arguments.job.cut.length - work.start, 1 << arguments.piece_shift);
    i64 output = 0;
    unravel(columns, first, [&](const jf_kernel_axis &axis, i64 steps) {
        output += steps * axis.strides[JF_INPUT_COUNT];
    });
    await_previous_launch();
    admit_next_launch();

    const jf_element origin = locate(work.top, positions, arguments.job.cut.first);
    JF_FOR(v, JF_VECTOR) {
        const i64 column = smaller(threadIdx.x + v * blockDim.x, width - 1);
        copy_element(element_of(work.own, v), step_along(origin, across, column));
        work.outputs[v] = output + column * across.strides[JF_INPUT_COUNT];
    }
    Accs accs, stack[JF_SPAN_DEPTH];
    fold_with_stack(
        &params, (work.length + JF_LOADS - 1) / JF_LOADS, true, accs,
        [&](int level) -> Accs & { return stack[level]; },
        [&](int batch) { fold_batch_by_roles<1>(work, batch, accs); });
    JF_FOR(v, JF_VECTOR) {
        if (threadIdx.x + v * blockDim.x >= width)
            return;
        if (arguments.runs.partials)
            partial_of(arguments.runs, piece, work.outputs[v]) = accs.of[v];
        else
            write_output(arguments.job, &params, conclusion, accs.of[v], arguments.job.cut.length,
                         work.outputs[v]);
    }
}

} // namespace jf_kernel
