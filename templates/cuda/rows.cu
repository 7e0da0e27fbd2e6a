/* The rows kernel: folds long runs of elements, or of accumulators, each in the fixed order.
 *
 * Any aligned run of 2^k elements is a subtree of that order, and so is what the end of the input
 * leaves of such a run. The work is therefore cut in powers of two, and every level may be short:
 *
 *   vector   JF_VECTOR neighbouring elements, which one lane loads at once and folds alone
 *   stripe   32 vectors, side by side, so that a warp's load is one contiguous stretch
 *   tile     JF_LOADS stripes, all loaded before any is used, to keep the memory system full
 *   span     the tiles of one warp
 *   piece    the spans of one block; its fold is a partial
 *
 * Each run has its own blocks. Whole tiles of input take an unrolled path. Everything else (the
 * last tile, accumulators, wide operators, a tile that crosses an axis's end) shares one rolled
 * path, since each inlined copy of the operator costs compile time. For the same reason, the block
 * that finishes last goes round the same loop again to fold the partials, and a second pass is this
 * kernel again.
 *
 * Take 9001 f32 and 512 threads: a tile is 512 elements, a span one tile, a piece 8192. Block 0 is
 * full. In block 1, warp 0 has a whole tile, and warp 1 has 297 elements: 18 lanes fold 16 each,
 * one folds 9, and 13 idle. The two partials make the root, which splits at 8192 as it must. */
namespace jf_kernel {

constexpr int LANE_LENGTH = JF_LOADS * JF_VECTOR;
constexpr int TILE_LENGTH = JF_WARP_SIZE * LANE_LENGTH;

/* One run. */
struct Work {
    const jf_rows_arguments &arguments;
    const jf_params *params;
    const Layout &layout;
    i64 segment;
    i64 start;                  /* of the run, in the source */
    const jf_acc *accumulators; /* null while the source is the inputs */
};

JF_INLINE jf_element element_at(const Work &work, i64 k) {
    return locate(origin_of(work.arguments.job), work.layout,
                  work.arguments.job.cut.first + work.start + k);
}

JF_INLINE jf_indices indices_at(const Work &work, i64 k) {
    const jf_cut &cut = work.arguments.job.cut;
    return indices_in_job(cut, cut.restarts_index ? k : work.start + k, k, work.segment);
}

#if JF_UNROLLED

#if JF_STRIDED
/* Vectors can be loaded where one stride leads from each element of a tile to the next. */
JF_INLINE bool has_vectors(const Work &work, i64 start) {
    const jf_divisor &extent = work.layout.axes[0].extent;
    const i64 position = work.arguments.job.cut.first + work.start + start;
    return work.layout.ndim == 1 ||
           position - quotient(position, extent) * extent.value + TILE_LENGTH <= extent.value;
}

JF_INLINE jf_element advance(const Work &work, jf_element element, int count) {
    return step_along(element, work.layout.axes[0], count);
}

/* Whether this tile happens to be packed and aligned, as those of an image's channels are. */
JF_INLINE bool is_aligned(const Work &work, jf_element first) {
    bool is = true;
#define JF_CHECK_INPUT(index, type, components)                                                    \
    is &= work.layout.axes[0].strides[index] == sizeof(type) * components &&                       \
          (u64)first.jf_input[index] % sizeof(widest_word<type, JF_VECTOR * components>()) == 0;
    JF_EACH_INPUT(JF_CHECK_INPUT)
    return is;
}
#else
JF_INLINE bool has_vectors(const Work &, i64) {
    return true;
}

JF_INLINE jf_element advance(const Work &work, jf_element element, int count) {
    return locate(element, work.layout, count);
}

JF_INLINE bool is_aligned(const Work &, jf_element) {
    return true;
}
#endif

JF_INLINE jf_acc fold_whole_tile(const Work &work, i64 start) {
    constexpr int STRIPE_LENGTH = JF_WARP_SIZE * JF_VECTOR;
    const i64 own = start + lane() * JF_VECTOR;
    const jf_element first = element_at(work, own);
    Vector vectors[JF_LOADS];
    if (is_aligned(work, first)) {
        JF_FOR(stripe, JF_LOADS)
        load_vector(vectors[stripe], locate(first, Packed{}, stripe * STRIPE_LENGTH), Packed{});
    } else {
        JF_FOR(stripe, JF_LOADS)
        load_vector(vectors[stripe], advance(work, first, stripe * STRIPE_LENGTH), work.layout);
    }

    const jf_indices at = indices_at(work, own);
    return fold_stripes<JF_LOADS>(work.params, [&](int stripe) {
        return fold_unrolled<0, JF_VECTOR>(work.params, [&](int k) {
            const int further = stripe * STRIPE_LENGTH + k;
            return jf_map(work.params, element_of(vectors[stripe], k),
                          jf_indices{at.jf_i + further, at.jf_j + further, at.jf_g});
        });
    });
}

#endif

/* A step is four items, unless the operator is wide. Their loads are in flight together, and the
 * lowest two levels of the fold stay in registers, where the stack is in memory. */
constexpr int STEP_SHIFT = JF_WIDE ? 0 : 2;

JF_INLINE void fold_step(const Work &work, i64 start, int count, jf_acc &acc) {
#if JF_UNROLLED
    /* Past the end, the last item is read again, so that no load waits for a branch. */
    jf_acc items[1 << STEP_SHIFT];
    if (work.accumulators) {
        JF_UNROLL
        for (int k = 0; k < 1 << STEP_SHIFT; k++)
            items[k] = work.accumulators[work.start + start + at_most(k, count - 1)];
    } else {
        JF_UNROLL
        for (int k = 0; k < 1 << STEP_SHIFT; k++) {
            const i64 own = start + at_most(k, count - 1);
            items[k] = jf_map(work.params, element_at(work, own), indices_at(work, own));
        }
    }
    acc = fold_some<0, 1 << STEP_SHIFT>(work.params, count, [&](int k) { return items[k]; });
#else
    const auto get = [&](int k, jf_acc &item) {
        if (work.accumulators)
            item = work.accumulators[work.start + start + k];
        else
            map_into(work.params, element_at(work, start + k), indices_at(work, start + k), item);
    };
    if constexpr (JF_WIDE)
        get(0, acc);
    else
        acc = fold_some<0, 1 << STEP_SHIFT>(work.params, count, [&](int k) {
            jf_acc item;
            get(k, item);
            return item;
        });
#endif
}

/* Each lane takes as few neighbouring elements as will cover the tile. */
JF_INLINE void fold_any_tile(const Work &work, i64 start, int length, jf_acc &acc) {
    const int shift = 32 - __clz((length - 1) / JF_WARP_SIZE);
    const int live = (int)runs_in(length, shift);
    const int own = lane() << shift;
    const int count = at_most(length - own, 1 << shift);
    if (count > 0)
        fold_rolled<JF_LANE_DEPTH>(work.params, (int)runs_in(count, STEP_SHIFT), acc,
                                   [&](int step) {
                                       const int done = step << STEP_SHIFT;
                                       fold_step(work, start + own + done, count - done, acc);
                                   });
    fold_lanes(work.params, acc, live);
}

/* One lane asks for a whole tile of its warp's, if there is one at `start` and it lies packed. */
JF_INLINE void prefetch_tile(const Work &work, i64 start, i64 end) {
#if JF_UNROLLED && !JF_STRIDED
    if (lane() != 0 || start + TILE_LENGTH > end || work.accumulators)
        return;
    const jf_element first = element_at(work, start);
#define JF_PREFETCH(index, type, components)                                                       \
    prefetch_into_l2(first.jf_input[index], TILE_LENGTH *components * sizeof(type));
    JF_EACH_INPUT(JF_PREFETCH)
#endif
}

#if JF_UNROLLED
/* Many spans are of two tiles, and the second should not wait until the first is folded. */
JF_INLINE void fold_span(const Work &work, i64 start, i64 length, jf_acc &acc) {
    if (length > TILE_LENGTH && length <= 2 * TILE_LENGTH)
        prefetch_tile(work, start + TILE_LENGTH, start + length);
    const int tiles = (int)((u64)(length + TILE_LENGTH - 1) / TILE_LENGTH);
    fold_rolled<JF_SPAN_DEPTH>(work.params, tiles, acc, [&](int tile) {
        const i64 done = (i64)tile * TILE_LENGTH;
        if (length - done >= TILE_LENGTH && !work.accumulators && has_vectors(work, start + done))
            acc = fold_whole_tile(work, start + done);
        else
            fold_any_tile(work, start + done, at_most(length - done, TILE_LENGTH), acc);
    });
}
#else
/* With no unrolled path to feed, a span is one tile, however long. */
JF_INLINE void fold_span(const Work &work, i64 start, i64 length, jf_acc &acc) {
    fold_any_tile(work, start, (int)length, acc);
}
#endif

/* Folds one piece of a run of `length` elements, in spans of 2^shift. */
JF_INLINE void fold_piece(const Work &work, unsigned piece, i64 length, int shift, jf_acc &acc) {
    const i64 first_span = (i64)piece * warp_count();
    const int live = at_most(runs_in(length, shift) - first_span, warp_count());
    const int own_warp = warp();
    if (own_warp < live) {
        const i64 start = (first_span + own_warp) << shift;
        const i64 span = (i64)1 << shift;
        fold_span(work, start, length - start < span ? length - start : span, acc);
    }
    fold_warps(work.params, acc, own_warp, live);
}

/* Moves `work` to the run that a block works on, and says which piece of it that block has. */
JF_INLINE unsigned enter_run(Work &work, unsigned block, i64 &length) {
    const jf_runs &runs = work.arguments.runs;
    length = runs.length;
    if (work.arguments.job.cut.segment_count <= 1)
        return block;
    work.segment = quotient(block, runs.pieces);
    work.start = work.segment * runs.every;
    length = run_length(runs.length, runs.every, work.segment);
    return block - (unsigned)(work.segment * runs.pieces.value);
}

/* Blocks that start while the launch ahead is ending fetch for one block in every few. Were they to
 * fetch for themselves, the whole first wave would then read the cache, and memory lie idle. */
JF_INLINE void prefetch_for_a_later_block(Work work) {
    i64 length;
    const unsigned block = (blockIdx.x + 1) * work.arguments.prefetch_spacing - 1;
    const unsigned piece = enter_run(work, block, length);
    prefetch_tile(work, ((i64)piece * warp_count() + warp()) << work.arguments.span_shift, length);
}

JF_INLINE void hand_over(const Work &work, const jf_acc &acc) {
#if JF_ALLOWS_ATOMIC
    if (work.arguments.handover == JF_HANDOVER_ATOMIC)
        return combine_atomically(work.params, work.arguments.runs.partials, acc);
#endif
    ((jf_acc *)work.arguments.runs.partials)[blockIdx.x] = acc;
}

JF_INLINE void write_sink(const Work &work, jf_acc &acc, const Conclusion &conclusion) {
    const jf_kernel_job &job = work.arguments.job;
    if (JF_ALLOWS_ATOMIC && !job.finishes && work.arguments.runs.length == 0)
        acc = jf_identity(work.params); /* the seed for the atomics */
    write_output(job, work.params, conclusion, acc,
                 run_length(job.cut.length, job.cut.every, work.segment), work.segment);
    if (work.arguments.arrival) {
        __threadfence_system();
        *(volatile unsigned *)work.arguments.arrival = 1;
    }
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_rows_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT Layout layout) {
    const jf_runs &runs = arguments.runs;
    Work work = {arguments, &params, layout, 0, 0, (const jf_acc *)runs.accumulators};
    if (blockIdx.x < arguments.prefetching_blocks)
        prefetch_for_a_later_block(work);
    i64 length;
    unsigned piece = enter_run(work, blockIdx.x, length);
    await_previous_launch();
    if (runs.accumulators)
        admit_next_launch();

    int shift = arguments.span_shift;
    for (bool is_alone = arguments.handover == JF_HANDOVER_NONE;; is_alone = true) {
        jf_acc acc = {};
        fold_piece(work, piece, length, shift, acc);
        if (arguments.handover != JF_HANDOVER_LEAVE)
            admit_next_launch();
        if (is_alone) {
            if (threadIdx.x == 0)
                write_sink(work, acc, conclusion);
            return;
        }
        if (threadIdx.x == 0)
            hand_over(work, acc);
        if (arguments.handover == JF_HANDOVER_LEAVE || !arrive_last(arguments.ticket))
            return;

        work.accumulators = (const jf_acc *)runs.partials;
        piece = 0;
        length = arguments.handover == JF_HANDOVER_ATOMIC ? 1 : gridDim.x;
        shift = arguments.last_span_shift;
    }
}

} // namespace jf_kernel
