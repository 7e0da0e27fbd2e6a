/* The columns kernel: folds groups that lie side by side in memory, each in the fixed order.
 *
 * Neighbouring lanes take neighbouring columns, so that loads are coalesced with no staging, and
 * nothing passes between columns. A row is one position of every column.
 *
 *   vector   JF_VECTOR neighbouring columns, which one thread loads at once and folds side by side
 *   step     JF_ROWS neighbouring rows, all loaded before any is used
 *   span     the steps of one thread, joined through a stack
 *   team     threads across, whose vectors make a strip, by threads down, whose spans make a piece
 *
 * Teams take the strips of one piece first, so the grid reads memory in order. A segment of several
 * pieces leaves a row of partials for each, and a later launch folds those as columns again.
 *
 * Take (16384, 16384) f32 along axis 0, and teams 8 across and 32 down with spans of 16: a team
 * folds 512 rows of 32 columns. 32 rows of partials are left, and the second launch finishes them.
 *
 * With offsets, a team is one thread. It takes a vector of one tile (see tiles.cuh), and folds that
 * tile's pieces one after another. */
namespace jf_kernel {

struct Accs {
    jf_acc of[JF_VECTOR];
};

JF_INLINE void join(const jf_params *params, const Accs &left, const Accs &right, Accs &both) {
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        join(params, left.of[v], right.of[v], both.of[v]);
}

/* One thread's vector. */
struct Pass {
    const jf_columns_arguments &arguments;
    const jf_params *params;
    const jf_kernel_layout &layout;
    i64 column;
    jf_element origin;
    i64 output, output_stride; /* of its first column in a segment's outputs, and to the next */
};

JF_INLINE i64 output_of(const Pass &pass, i64 segment, int v) {
    return segment * pass.arguments.job.cut.column_count + pass.output + v * pass.output_stride;
}

/* 1 to JF_ROWS rows from `position`, the first of which is element `j` of its groups. */
JF_INLINE void fold_step(const Pass &pass, i64 segment, i64 position, i64 j, int rows, Accs &accs) {
    i64 indices[JF_ROWS];
    JF_UNROLL
    for (int row = 0; row < JF_ROWS; row++)
        if (row < rows)
            indices[row] = index_at(pass.arguments.job.cut, position + row);
#if JF_UNROLLED
    Vector vectors[JF_ROWS];
    JF_UNROLL
    for (int row = 0; row < JF_ROWS; row++)
        if (row < rows)
            vectors[row] = load_vector(locate(pass.origin, pass.layout, indices[row]), pass.layout);
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        accs.of[v] = fold_some<0, JF_ROWS>(pass.params, rows, [&](int row) {
            return jf_map(pass.params, element_of(vectors[row], v),
                          jf_indices{indices[row], j + row, output_of(pass, segment, v)});
        });
#else
    map_into(pass.params, locate(pass.origin, pass.layout, indices[0]),
             jf_indices{indices[0], j, output_of(pass, segment, 0)}, accs.of[0]);
#endif
}

JF_INLINE Accs *row_of(const Pass &pass, const void *accumulators, i64 row) {
    return (Accs *)((const jf_acc *)accumulators + row * pass.arguments.job.cut.column_count +
                    pass.column);
}

JF_INLINE void fold_span(const Pass &pass, i64 segment, i64 position, i64 j, int rows, Accs &accs) {
    const void *accumulators = pass.arguments.runs.accumulators;
    const int steps = accumulators ? rows : (rows + JF_ROWS - 1) / JF_ROWS;
    fold_rolled<JF_SPAN_DEPTH>(pass.params, steps, accs, [&](int step) {
        const int done = step * JF_ROWS;
        if (accumulators)
            accs = *row_of(pass, accumulators, position + step);
        else
            fold_step(pass, segment, position + done, j + done, rows - done, accs);
    });
}

/* Joins the spans of a team's threads down, of which `live` start with this one. All the block's
 * threads must call. Inside a warp they meet by shuffles; beyond it, each warp's first row of the
 * team is passed on once, through shared memory. */
JF_INLINE void join_down(const Pass &pass, int down, int live, Accs &accs) {
    __shared__ Accs passed[JF_BLOCK_SIZE / JF_WARP_SIZE][JF_WIDEST_TEAM];
    const int across_shift = pass.arguments.across_shift;
    JF_ROLLED
    for (int distance = 1; distance < 1 << pass.arguments.down_shift; distance *= 2) {
        const int threads_apart = distance << across_shift;
        const int place = down & (2 * distance - 1);
        const bool takes = place == 0 && distance < live;
        Accs right;
        if (threads_apart < JF_WARP_SIZE) {
            JF_UNROLL
            for (int v = 0; v < JF_VECTOR; v++)
                right.of[v] = exchange(accs.of[v], threads_apart);
        } else {
            if (place == distance)
                passed[threadIdx.x / JF_WARP_SIZE][lane()] = accs;
            __syncthreads();
            if (takes)
                right = passed[(threadIdx.x + threads_apart) / JF_WARP_SIZE][lane()];
        }
        if (takes)
            join(pass.params, accs, right, accs);
    }
}

/* What a team does with one segment. */
struct Piece {
    i64 start, j;
    int rows;
    i64 group_length;
    Accs *partials; /* null if the piece is all of its segment */
    bool is_ours;
};

JF_INLINE Piece piece_of_run(const Pass &pass, i64 segment, i64 task) {
    const jf_cut &cut = pass.arguments.job.cut;
    const jf_runs &runs = pass.arguments.runs;
    const int shift = pass.arguments.down_shift + pass.arguments.span_shift;
    const i64 j = (task - segment * runs.pieces.value) << shift;
    const i64 left = run_length(runs.length, runs.every, segment) - j;
    return {segment * runs.every + j,
            j,
            at_most(larger(left, 0), 1 << shift),
            run_length(cut.length, cut.every, segment),
            runs.pieces.value > 1 ? row_of(pass, runs.partials, task) : nullptr,
            segment < cut.segment_count && (j == 0 || left > 0)};
}

/* A tile is no longer than a piece, so it holds at most one of each segment. */
JF_INLINE Piece piece_in_tile(const Pass &pass, i64 index, i64 number, const Tile &tile) {
    const jf_tiling &tiling = pass.arguments.tiling;
    const Segment segment = inspect_segment(pass.arguments.job.cut, tiling, index);
    const bool starts_here = index >= tile.first_segment;
    const i64 length = larger(segment.end - segment.start, 0);
    const i64 start = starts_here ? segment.start : larger(tile.start, segment.start);
    const bool is_long = length > (i64)1 << tiling.piece_shift;
    if (is_long && starts_here && pass.column == 0)
        note_long_segment(tiling, number, tile, index, start);
    return {start,
            start - segment.start,
            at_most(larger(segment.end - start, 0), 1 << tiling.piece_shift),
            length,
            is_long ? row_of(pass, tiling.partials, slot_of(tiling, segment, start)) : nullptr,
            starts_here || start < smaller(segment.end, tile.end)};
}

JF_INLINE void fold_piece(const Pass &pass, const jf_init &init, i64 segment, const Piece &piece,
                          int down) {
    const int span_shift = pass.arguments.span_shift;
    const int done = down << span_shift;
    const int left = piece.is_ours ? piece.rows - done : 0;
    Accs accs = {};
    if (left > 0)
        fold_span(pass, segment, piece.start + done, piece.j + done, at_most(left, 1 << span_shift),
                  accs);
    join_down(pass, down, (int)runs_in(left, span_shift), accs);
    if (!piece.is_ours || down > 0)
        return;
    if (piece.partials) {
        *piece.partials = accs;
        return;
    }
    JF_UNROLL
    for (int v = 0; v < JF_VECTOR; v++)
        conclude(pass.arguments.job, pass.params, init, accs.of[v], piece.group_length,
                 output_of(pass, segment, v));
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_columns_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT jf_init init, JF_ARGUMENT jf_kernel_layout layout,
            JF_ARGUMENT jf_kernel_layout columns) {
    const jf_cut &cut = arguments.job.cut;
    const i64 thread = (i64)blockIdx.x * JF_BLOCK_SIZE + threadIdx.x;
    const int across = threadIdx.x & ((1 << arguments.across_shift) - 1);
    const int down = (threadIdx.x >> arguments.across_shift) & ((1 << arguments.down_shift) - 1);
    const i64 team = thread >> (arguments.across_shift + arguments.down_shift);
    const i64 task = quotient(team, arguments.strips);
    const i64 strip = team - task * arguments.strips.value;

    Pass pass = {arguments,
                 &params,
                 layout,
                 ((strip << arguments.across_shift) + across) * JF_VECTOR,
                 origin_of(arguments.job),
                 0,
                 columns.axes[0].strides[JF_INPUT_COUNT]};
    unravel(columns, pass.column, [&](const jf_kernel_axis &axis, i64 steps) {
        pass.origin = step_along(pass.origin, axis, steps);
        pass.output += steps * axis.strides[JF_INPUT_COUNT];
    });
    admit_next_launch();
    await_previous_launch();

    const bool has_offsets = cut.offset_size != 0;
    if (has_offsets && task >= arguments.tiling.count)
        return;
    const Tile tile = has_offsets ? tile_of(arguments.tiling, task) : Tile{};
    const i64 first =
        has_offsets ? larger(tile.first_segment - 1, 0) : quotient(task, arguments.runs.pieces);
    JF_ROLLED
    for (i64 segment = first; segment < (has_offsets ? tile.end_segment : first + 1); segment++) {
        Piece piece = has_offsets ? piece_in_tile(pass, segment, task, tile)
                                  : piece_of_run(pass, segment, task);
        piece.is_ours &= pass.column < cut.column_count;
        fold_piece(pass, init, segment, piece, down);
    }
}

} // namespace jf_kernel
