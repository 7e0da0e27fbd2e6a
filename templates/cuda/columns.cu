/* The columns kernel: folds groups that lie side by side in memory, each in the fixed order.
 *
 * Neighbouring lanes take neighbouring columns, so that loads are coalesced with no staging, and
 * nothing passes between columns. A row is one position of every column.
 *
 *   vector   JF_VECTOR neighbouring columns, which one lane loads at once and folds side by side
 *   strip    the vectors of a warp's lanes across; in narrow rows its other lanes go down
 *   round    JF_LOADS neighbouring rows for each lane down, all loaded before any is used
 *   span     the rounds of one warp, joined through a stack
 *   piece    the spans of a team of warps
 *
 * Teams take the strips of one piece first, so the grid reads memory in order. A segment of several
 * pieces leaves a row of partials for each, and a later launch folds those as columns again.
 *
 * Take f32 along axis 0. Of (16384, 16384), a warp has 32 lanes across and spans of 32 rows, and a
 * team of 8 folds 256 rows of 128 columns; a second launch folds the 64 rows of partials. Of (2^26,
 * 4), a warp has one lane across and 32 down, so a round is 128 rows in one stretch of memory.
 *
 * Where segments are short, a team is a single lane. With offsets it is one warp, which takes a
 * strip of one tile (see tiles.cuh), and folds that tile's pieces one after another. */
namespace jf_kernel {

struct Accs {
    jf_acc of[JF_VECTOR];
};

/* Stores to a thread's own memory go on to the L2 cache, so the stack's busy levels are shared. */
constexpr int SHARED_LEVELS = (12 << 10) / (JF_BLOCK_SIZE * sizeof(Accs));

JF_INLINE void join(const jf_params *params, const Accs &left, const Accs &right, Accs &both) {
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        join(params, left.of[v], right.of[v], both.of[v]);
}

/* One lane's vector. */
struct Work {
    const jf_columns_arguments &arguments;
    const jf_params *params;
    const jf_kernel_layout &layout, &columns;
    i64 column;
    jf_element origin;
    i64 output; /* of its first column, among a segment's */
};

JF_INLINE i64 output_of(const Work &work, i64 segment, int v) {
    return segment * work.arguments.job.cut.column_count + work.output +
           v * work.columns.axes[0].strides[JF_INPUT_COUNT];
}

/* What a team does with one segment. */
struct Piece {
    i64 segment;
    i64 start, j; /* of its first row */
    int rows;
    i64 group_length;
    i64 slot; /* for its partials; -1 if it finishes its segment */
    bool is_real;
};

#if JF_UNROLLED
/* One of several inputs may be the same in all the columns of a vector, as weights are. */
JF_INLINE bool is_broadcast(const Work &work, int input) {
    return JF_VECTOR > 1 && JF_INPUT_COUNT > 1 && work.columns.axes[0].strides[input] == 0;
}

JF_INLINE void load_row(const Work &work, Vector &vector, jf_element first) {
#if JF_STRIDED
    load_vector(vector, first, work.layout);
#else
#define JF_LOAD_ROW(index, type, components)                                                       \
    if (is_broadcast(work, index)) {                                                               \
        JF_FOR(c, components)                                                                      \
        vector.input##index[c] = load_plainly((const type *)first.jf_input[index] + c);            \
    } else {                                                                                       \
        load_aligned(vector.input##index, first.jf_input[index]);                                  \
    }
    JF_EACH_INPUT(JF_LOAD_ROW)
#endif
}

/* This is apart from the loads, so that none of them waits for another. */
JF_INLINE void spread_broadcasts(const Work &work, Vector (&vectors)[JF_LOADS]) {
#define JF_SPREAD_INPUT(index, type, components)                                                   \
    if (is_broadcast(work, index))                                                                 \
        JF_FOR(row, JF_LOADS)                                                                      \
    JF_FOR(k, JF_VECTOR *components)                                                               \
    vectors[row].input##index[k] = vectors[row].input##index[k % components];
    JF_EACH_INPUT(JF_SPREAD_INPUT)
}

JF_INLINE void load_rows(const Work &work, i64 position, int rows, Vector (&vectors)[JF_LOADS]) {
    const jf_cut &cut = work.arguments.job.cut;
    if (work.layout.ndim == 1 && cut.permutation_size == 0) {
        jf_element element = step_along(work.origin, work.layout.axes[0], cut.first + position);
        JF_UNROLL
        for (int row = 0; row < JF_LOADS;
             row++, element = step_along(element, work.layout.axes[0], 1))
            if (row < rows)
                load_row(work, vectors[row], element);
        return;
    }
    i64 indices[JF_LOADS];
    JF_UNROLL
    for (int row = 0; row < JF_LOADS; row++)
        indices[row] = cut.first + index_at(cut, position + at_most(row, rows - 1));
    JF_UNROLL
    for (int row = 0; row < JF_LOADS; row++)
        load_row(work, vectors[row], locate(work.origin, work.layout, indices[row]));
}
#endif

/* 1 to JF_LOADS rows, `done` after the piece's start. */
JF_INLINE void fold_rows(const Work &work, const Piece &piece, int done, int rows, Accs &accs) {
    const jf_cut &cut = work.arguments.job.cut;
    const auto indices_at = [&](int row, int v) {
        return shifted(cut, piece.segment,
                       indices_in_job(cut, index_at(cut, piece.start + done + row),
                                      piece.j + done + row, output_of(work, piece.segment, v)));
    };
#if JF_UNROLLED
    Vector vectors[JF_LOADS];
    load_rows(work, piece.start + done, rows, vectors);
    spread_broadcasts(work, vectors);
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        accs.of[v] = fold_some<0, JF_LOADS>(work.params, rows, [&](int row) {
            return jf_map(work.params, element_of(vectors[row], v), indices_at(row, v));
        });
#else
    const i64 position = cut.first + index_at(cut, piece.start + done);
    map_into(work.params, locate(work.origin, work.layout, position), indices_at(0, 0), accs.of[0]);
#endif
}

/* A row of partials is in the order of the outputs, which is all that the seams kernel knows. */
JF_INLINE void load_partials(const Work &work, i64 row, Accs &accs) {
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        accs.of[v] = ((const jf_acc *)work.arguments.runs.accumulators)[output_of(work, row, v)];
}

/* A lane takes in those below it, up to the end of its subtree or of the `left` rows from its
 * own. */
JF_INLINE void join_lanes(const Work &work, int down, int left, int rows_each, Accs &accs) {
    const int reach = down > 0 ? at_most(left, (down & -down) * rows_each) : left;
    JF_ROLLED
    for (int level = 0; level < work.arguments.down_shift; level++) {
        Accs right;
        JF_UNROLL
        for (int v = 0; v < JF_VECTOR; v++)
            right.of[v] = exchange(accs.of[v], 1 << (work.arguments.across_shift + level));
        if (reach > rows_each << level)
            join(work.params, accs, right, accs);
    }
}

JF_INLINE int lane_down(const Work &work) {
    return (lane() >> work.arguments.across_shift) & ((1 << work.arguments.down_shift) - 1);
}

JF_INLINE bool has_vector(const Work &work) {
    return work.column < work.arguments.job.cut.column_count;
}

/* Of `rows` from `start` in the piece. A round of accumulators has one row for each lane down. */
JF_INLINE void fold_span(const Work &work, const Piece &piece, int start, int rows, Accs &accs) {
    const void *accumulators = work.arguments.runs.accumulators;
    const int rows_each = accumulators ? 1 : JF_LOADS;
    const int round_shift = __ffs(rows_each) - 1 + work.arguments.down_shift;
    const int down = lane_down(work);
    const int end = has_vector(work) ? start + rows : 0;
    Accs deep[JF_SPAN_DEPTH];
    const auto open = [&](int level) -> Accs & {
        if constexpr (SHARED_LEVELS > 0) {
            __shared__ Accs shallow[SHARED_LEVELS + !SHARED_LEVELS][JF_BLOCK_SIZE];
            if (level < SHARED_LEVELS)
                return shallow[level][threadIdx.x];
        }
        return deep[level];
    };
    fold_with_stack(work.params, ((rows - 1) >> round_shift) + 1, down == 0 && end > 0, accs, open,
                    [&](int round) {
                        const int own = start + (round << round_shift) + down * rows_each;
                        if (own < end && accumulators)
                            load_partials(work, piece.start + own, accs);
                        else if (own < end)
                            fold_rows(work, piece, own, end - own, accs);
                        join_lanes(work, down, end - own, rows_each, accs);
                    });
}

/* Joins the spans of a team's warps, of which `live` start with this one. All the block's threads
 * must call. Each warp's strip is passed on once. */
JF_INLINE void join_warps(const Work &work, int member, int live, Accs &accs) {
    __shared__ Accs passed[JF_BLOCK_SIZE / JF_WARP_SIZE][JF_WIDEST_TEAM];
    const bool holds_result = lane_down(work) == 0 && has_vector(work);
    const int own_warp = threadIdx.x / JF_WARP_SIZE;
    JF_ROLLED
    for (int distance = 1; distance < 1 << work.arguments.warps_shift; distance *= 2) {
        const int place = member & (2 * distance - 1);
        if (holds_result && place == distance)
            passed[own_warp][lane()] = accs;
        __syncthreads();
        if (holds_result && place == 0 && distance < live)
            join(work.params, accs, passed[own_warp + distance][lane()], accs);
    }
}

JF_INLINE Piece piece_of_run(const Work &work, i64 task) {
    const jf_cut &cut = work.arguments.job.cut;
    const jf_runs &runs = work.arguments.runs;
    const int shift = work.arguments.warps_shift + work.arguments.span_shift;
    const i64 segment = quotient(task, runs.pieces);
    const i64 j = (task - segment * runs.pieces.value) << shift;
    const i64 left = run_length(runs.length, runs.every, segment) - j;
    return {segment,
            segment * runs.every + j,
            j,
            at_most(larger(left, 0), 1 << shift),
            run_length(cut.length, cut.every, segment),
            runs.partials ? task : -1,
            segment < cut.segment_count && (j == 0 || left > 0)};
}

/* A tile is no longer than a piece, so it holds at most one of each segment. */
JF_INLINE Piece piece_in_tile(const Work &work, i64 number, i64 index) {
    const jf_tiling &tiling = work.arguments.tiling;
    const Tile tile = tile_of(tiling, number);
    const Segment segment = inspect_segment(work.arguments.job.cut, tiling, index);
    const bool starts_here = index >= tile.first_segment;
    const i64 start = starts_here ? segment.start : larger(tile.start, segment.start);
    const bool is_long = segment.end - segment.start > 1 << tiling.piece_shift;
    if (is_long && starts_here && work.column == 0 && lane_down(work) == 0)
        note_long_segment(tiling, number, tile, (int)(index - tile.first_segment), start);
    return {index,
            start,
            start - segment.start,
            at_most(larger(segment.end - start, 0), 1 << tiling.piece_shift),
            segment.end - segment.start,
            is_long ? slot_of(tiling, segment.start, start) : -1,
            starts_here || (start < segment.end && tile.length > 0)};
}

JF_INLINE void fold_piece(const Work &work, const Conclusion &conclusion, const Piece &piece) {
    const jf_columns_arguments &arguments = work.arguments;
    const int member = threadIdx.x / JF_WARP_SIZE & ((1 << arguments.warps_shift) - 1);
    const int start = member << arguments.span_shift;
    const int left = piece.is_real ? piece.rows - start : 0;
    Accs accs = {};
    if (left > 0)
        fold_span(work, piece, start, at_most(left, 1 << arguments.span_shift), accs);
    join_warps(work, member, ((left - 1) >> arguments.span_shift) + 1, accs);
    if (!piece.is_real || member > 0 || lane_down(work) > 0 || !has_vector(work))
        return;
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++) {
        if (piece.slot >= 0)
            partial_of(arguments.runs, piece.slot, output_of(work, 0, v)) = accs.of[v];
        else
            write_output(arguments.job, work.params, conclusion, accs.of[v], piece.group_length,
                         output_of(work, piece.segment, v));
    }
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_columns_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_kernel_layout layout,
            JF_ARGUMENT jf_kernel_layout columns) {
    const int team_shift = arguments.across_shift + arguments.down_shift + arguments.warps_shift;
    const i64 team = ((i64)blockIdx.x * blockDim.x + threadIdx.x) >> team_shift;
    const i64 task = quotient(team, arguments.strips);
    const i64 strip = team - task * arguments.strips.value;
    const int across = threadIdx.x & ((1 << arguments.across_shift) - 1);
    Work work = {arguments,
                 &params,
                 layout,
                 columns,
                 ((strip << arguments.across_shift) + across) * JF_VECTOR,
                 origin_of(arguments.job),
                 0};
    unravel(columns, work.column, [&](const jf_kernel_axis &axis, i64 steps) {
        work.origin = step_along(work.origin, axis, steps);
        work.output += steps * axis.strides[JF_INPUT_COUNT];
    });
    await_previous_launch();
    admit_next_launch();

    const bool has_offsets = arguments.job.cut.offset_size != 0;
    i64 segment = 0;
    i64 end = !has_offsets;
    if (has_offsets && task < arguments.tiling.count) {
        const Tile tile = tile_of(arguments.tiling, task);
        segment = larger(tile.first_segment - 1, 0);
        end = tile.end_segment;
    }
    JF_ROLLED
    for (; segment < end; segment++)
        fold_piece(work, conclusion,
                   has_offsets ? piece_in_tile(work, task, segment) : piece_of_run(work, task));
}

} // namespace jf_kernel
