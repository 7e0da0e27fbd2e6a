/* The rows kernel: folds one long run of elements, or of accumulators, in the fixed order.
 *
 * Any aligned run of 2^k elements is a subtree of that order, and so is what the end of the input
 * leaves of such a run. The work is therefore cut in powers of two, and every level may be short:
 *
 *   vector   JF_VECTOR neighbouring elements, which one lane loads at once and folds alone
 *   row      32 vectors, side by side, so that a warp's load is one contiguous stretch
 *   tile     JF_ROWS rows, all loaded before any is used, to keep the memory system full
 *   span     the tiles of one warp
 *   piece    the spans of one block; its fold is a partial
 *
 * Whole tiles of input take an unrolled path. Everything else (the last tile, accumulators, wide
 * operators, layouts of several axes) shares one rolled path, since each inlined copy of the
 * operator costs compile time. For the same reason, the block that finishes last goes round the
 * same loop again to fold the partials, and a second pass is this kernel again.
 *
 * Take 9001 f32 and 512 threads: a tile is 512 elements, a span one tile, a piece 8192. Block 0 is
 * full. In block 1, warp 0 has a whole tile, and warp 1 has 297 elements: 18 lanes fold 16 each,
 * one folds 9, and 13 idle. The two partials make the root, which splits at 8192 as it must. */
namespace jf_kernel {

constexpr int LANE_LENGTH = JF_ROWS * JF_VECTOR;
constexpr int TILE_LENGTH = JF_WARP_SIZE * LANE_LENGTH;

struct Pass {
    const jf_rows_arguments &arguments;
    const jf_params *params;
    const Layout &layout;
    const jf_acc *accumulators; /* null while the source is the inputs */
};

JF_INLINE int at_most(i64 value, int limit) {
    return value < limit ? (int)value : limit;
}

/* How many runs of 2^shift it takes to cover `length`. */
JF_INLINE i64 runs_in(i64 length, int shift) {
    return (length + ((i64)1 << shift) - 1) >> shift;
}

JF_OPERATOR void map_into(const jf_params *params, jf_element element, i64 position, jf_acc &acc) {
    acc = jf_map(params, element, jf_indices{position, position, 0});
}

#if JF_UNROLLED
JF_INLINE jf_acc fold_whole_tile(const Pass &pass, i64 start) {
    constexpr int ROW_LENGTH = JF_WARP_SIZE * JF_VECTOR;
    const i64 position = pass.arguments.first + start + lane() * JF_VECTOR;
    Vector vectors[JF_ROWS];
    JF_UNROLL
    for (int row = 0; row < JF_ROWS; row++)
        vectors[row] = load_vector(pass.arguments, pass.layout, position + row * ROW_LENGTH);

    return fold_rows<JF_ROWS>(pass.params, [&](int row) {
        return fold_unrolled<0, JF_VECTOR>(pass.params, [&](int k) {
            const i64 own = position + row * ROW_LENGTH + k;
            return jf_map(pass.params, element_of(vectors[row], k), jf_indices{own, own, 0});
        });
    });
}
#endif

/* Each lane takes as few neighbouring elements as will cover the tile. */
JF_INLINE void fold_any_tile(const Pass &pass, i64 start, int length, jf_acc &acc) {
    const int shift = 32 - __clz((length - 1) / JF_WARP_SIZE);
    const int live = (int)runs_in(length, shift);
    const int own = lane() << shift;
    if (lane() < live)
        fold_rolled<JF_LANE_DEPTH>(pass.params, at_most(length - own, 1 << shift), acc, [&](int k) {
            const i64 position = pass.arguments.first + start + own + k;
            if (pass.accumulators)
                acc = pass.accumulators[start + own + k];
            else
                map_into(pass.params, locate(pass.arguments, pass.layout, position), position, acc);
        });
    fold_lanes(pass.params, acc, live);
}

#if JF_UNROLLED
JF_INLINE void fold_span(const Pass &pass, i64 start, i64 length, jf_acc &acc) {
    const int tiles = (int)((u64)(length + TILE_LENGTH - 1) / TILE_LENGTH);
    fold_rolled<JF_SPAN_DEPTH>(pass.params, tiles, acc, [&](int tile) {
        const i64 done = (i64)tile * TILE_LENGTH;
        if (length - done >= TILE_LENGTH && !pass.accumulators && has_vectors(pass.layout))
            acc = fold_whole_tile(pass, start + done);
        else
            fold_any_tile(pass, start + done, at_most(length - done, TILE_LENGTH), acc);
    });
}
#else
/* With no unrolled path to feed, a span is one tile, however long. */
JF_INLINE void fold_span(const Pass &pass, i64 start, i64 length, jf_acc &acc) {
    fold_any_tile(pass, start, (int)length, acc);
}
#endif

/* Folds one piece of a source of `length` elements, in spans of 2^shift. */
JF_INLINE void fold_piece(const Pass &pass, unsigned piece, i64 length, int shift, jf_acc &acc) {
    const i64 first_span = (i64)piece * warp_count();
    const int live = at_most(runs_in(length, shift) - first_span, warp_count());
    const int own_warp = warp();
    if (own_warp < live) {
        const i64 start = (first_span + own_warp) << shift;
        const i64 span = (i64)1 << shift;
        fold_span(pass, start, length - start < span ? length - start : span, acc);
    }
    fold_warps(pass.params, acc, own_warp, live);
}

JF_INLINE void prefetch_first_tile(const Pass &pass) {
#if JF_UNROLLED && !JF_STRIDED
    const jf_rows_arguments &arguments = pass.arguments;
    const i64 start = ((i64)blockIdx.x * warp_count() + warp()) << arguments.span_shift;
    if (lane() != 0 || start + TILE_LENGTH > arguments.length)
        return;
    const jf_element first = locate(arguments, pass.layout, arguments.first + start);
#define JF_PREFETCH(index, type, components)                                                       \
    prefetch_into_l2(first.jf_input[index], TILE_LENGTH *components * sizeof(type));
    JF_EACH_INPUT(JF_PREFETCH)
#endif
}

JF_INLINE void hand_over(const Pass &pass, const jf_acc &acc) {
#if JF_ALLOWS_ATOMIC
    if (pass.arguments.handover == JF_HANDOVER_ATOMIC)
        return combine_atomically(pass.params, pass.arguments.partials, acc);
#endif
    ((jf_acc *)pass.arguments.partials)[blockIdx.x] = acc;
}

JF_INLINE void write_sink(const Pass &pass, jf_acc &acc, const jf_init &init) {
    const jf_rows_arguments &arguments = pass.arguments;
    if (arguments.finishes)
        jf_conclude(pass.params, &acc, arguments.has_init ? &init : nullptr, arguments.group_length,
                    0, (jf_result *)arguments.sink);
    else if (JF_ALLOWS_ATOMIC && arguments.length == 0)
        *(jf_acc *)arguments.sink = jf_identity(pass.params); /* the seed for the atomics */
    else
        *(jf_acc *)arguments.sink = acc;
}

/* Lets a kernel point at its arguments without each thread copying them first. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define JF_ARGUMENT const __grid_constant__
#else
#define JF_ARGUMENT const
#endif

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_rows_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT jf_init init, JF_ARGUMENT Layout layout) {
    Pass pass = {arguments, &params, layout, (const jf_acc *)arguments.accumulators};
    if (arguments.accumulators)
        admit_next_launch();
    else if (blockIdx.x < arguments.prefetching_blocks)
        prefetch_first_tile(pass);
    await_previous_launch();

    unsigned piece = blockIdx.x;
    i64 length = arguments.length;
    int shift = arguments.span_shift;
    for (bool is_alone = arguments.handover == JF_HANDOVER_NONE;; is_alone = true) {
        jf_acc acc = {};
        fold_piece(pass, piece, length, shift, acc);
        if (arguments.handover != JF_HANDOVER_LEAVE)
            admit_next_launch();
        if (is_alone) {
            if (threadIdx.x == 0)
                write_sink(pass, acc, init);
            return;
        }
        if (threadIdx.x == 0)
            hand_over(pass, acc);
        if (arguments.handover == JF_HANDOVER_LEAVE || !arrive_last(arguments.ticket))
            return;

        pass.accumulators = (const jf_acc *)arguments.partials;
        piece = 0;
        length = arguments.handover == JF_HANDOVER_ATOMIC ? 1 : gridDim.x;
        shift = arguments.last_span_shift;
    }
}

} // namespace jf_kernel
