/* The ragged kernel: folds many segments of one column, of any lengths, each in the fixed order.
 *
 * A block takes one tile (see tiles.cuh) and stages its elements in shared memory, so that memory
 * is read in order and in whole vectors wherever the segments start. An order makes that a gather.
 *
 *   chunk    JF_CHUNK neighbouring elements, which one lane folds alone
 *   team     1, 2, 4 ... 32 neighbouring lanes, with a chunk each
 *   piece    what a team folds: a segment, or 32 chunks of a longer one
 *
 * Each piece gets the smallest team that covers it, so at least half of the lanes have work,
 * whatever the lengths. While the loads are in flight, the pieces are sorted into a queue for each
 * size of team. A warp then takes 32 lanes' worth from one queue at a time. Teams of one need no
 * queue, and with no offsets all teams are alike, and no segment is longer than a piece.
 *
 * Take f32 segments of 5, 0, 40 and 600: a chunk is 16, a piece 512. The first two get a lane each.
 * The third gets four, which fold 16, 16, 8 and nothing. The last is long: its pieces of 512 and 88
 * get a warp each, and leave partials for the seams kernel.
 *
 * Wide operators and huge elements are not staged, and fold their chunks in a rolled loop. */
namespace jf_kernel {

constexpr int PIECE_LENGTH = JF_WARP_SIZE * JF_CHUNK;
constexpr int LONGEST_TILE = (JF_MOST_PIECES_PER_TILE + 1) * PIECE_LENGTH;
constexpr int WARP_SHIFT = 5;

struct Pass {
    const jf_ragged_arguments &arguments;
    const jf_params *params;
    const jf_init &init;
    const Layout &layout;
    Tile tile;
};

JF_INLINE jf_element element_at(const Pass &pass, i64 position) {
    const jf_kernel_job &job = pass.arguments.job;
    return locate(origin_of(job), pass.layout, index_at(job.cut, position));
}

/* ---- Staging ---- */

#if JF_UNROLLED

/* Lanes read a chunk apart. A word of padding after every two spreads them over the banks. */
constexpr int PADDED_LENGTH = JF_CHUNK < 8 ? 16 : 2 * JF_CHUNK;
template <class Scalar, int Components>
constexpr int PADDING = (3 + Components * sizeof(Scalar)) / (Components * sizeof(Scalar));

/* Starts at the vector that holds the tile's first element. */
struct Stage {
#define JF_ROOM(index, type, components)                                                           \
    type input##index[((LONGEST_TILE + JF_VECTOR) / PADDED_LENGTH + 1) *                           \
                      (PADDED_LENGTH + PADDING<type, components>)*components];
    JF_EACH_INPUT(JF_ROOM)
};
__shared__ Stage stage;

/* Element `at` + k, for k below PADDED_LENGTH. With k a constant, that is one select. */
JF_INLINE jf_element staged(unsigned at, int k) {
    jf_element element = {};
    const bool is_past_padding = k >= (int)(PADDED_LENGTH - at % PADDED_LENGTH);
#define JF_FIND(index, type, components)                                                           \
    {                                                                                              \
        constexpr int padding = PADDING<type, components> * components;                            \
        const type *first = stage.input##index + at * components + at / PADDED_LENGTH * padding;   \
        element.jf_input[index] = (is_past_padding ? first + padding : first) + k * components;    \
    }
    JF_EACH_INPUT(JF_FIND)
    return element;
}

JF_INLINE void copy_element(jf_element to, jf_element from) {
#define JF_COPY_INPUT(index, type, components)                                                     \
    JF_FOR(c, components)((type *)to.jf_input[index])[c] = ((const type *)from.jf_input[index])[c];
    JF_EACH_INPUT(JF_COPY_INPUT)
}

JF_INLINE i64 stage_start(const Tile &tile) {
    return tile.start & -(i64)JF_VECTOR;
}

/* Calls `meanwhile` once, with the first loads in flight. */
template <class Meanwhile>
JF_INLINE void stage_tile(const Pass &pass, Meanwhile meanwhile) {
    constexpr int ROW_LENGTH = JF_BLOCK_SIZE * JF_VECTOR;
    const i64 start = stage_start(pass.tile);
    /* A vector may reach past the tile, but not past the input. */
    const i64 last_vector_end = pass.arguments.job.cut.length & -(i64)JF_VECTOR;
    const int length = (int)larger(smaller(pass.tile.end, last_vector_end) - start, 0);
    int done = 0;
    do {
        const int own = done + threadIdx.x * JF_VECTOR;
        Vector vectors[JF_ROWS];
        JF_UNROLL
        for (int row = 0; row < JF_ROWS; row++)
            if (own + row * ROW_LENGTH < length)
                vectors[row] =
                    load_vector(element_at(pass, start + own + row * ROW_LENGTH), pass.layout);
        if (done == 0)
            meanwhile();
        JF_UNROLL
        for (int k = 0; k < JF_ROWS * JF_VECTOR; k++)
            if (own + k / JF_VECTOR * ROW_LENGTH < length)
                copy_element(staged(own + k / JF_VECTOR * ROW_LENGTH, k % JF_VECTOR),
                             element_of(vectors[k / JF_VECTOR], k % JF_VECTOR));
        done += JF_ROWS * ROW_LENGTH;
    } while (done < length);

    const i64 position = last_vector_end + threadIdx.x;
    if (JF_VECTOR > 1 && position < pass.tile.end)
        copy_element(staged((unsigned)(position - start), 0), element_at(pass, position));
}

#else

template <class Meanwhile>
JF_INLINE void stage_tile(const Pass &, Meanwhile meanwhile) {
    meanwhile();
}

#endif

/* ---- Queues ---- */

/* Both count from the tile's first. The segment before it is -1. */
struct alignas(4) Piece {
    i16 segment;
    u16 start;
};

/* A tile holds this many pieces of more than a chunk, half as many of more than two, and so on. The
 * queue for whole warps has twice its share, for the short ends of long segments. */
constexpr int MOST_PAIRS = LONGEST_TILE / JF_CHUNK;
__shared__ Piece queues[2 * MOST_PAIRS];
__shared__ int queue_lengths[WARP_SHIFT + 1];

JF_INLINE int queue_start(int team_shift) {
    return 2 * MOST_PAIRS - (4 * MOST_PAIRS >> team_shift);
}

JF_INLINE int queue_capacity(int team_shift) {
    return 2 * MOST_PAIRS >> (team_shift < WARP_SHIFT ? team_shift : WARP_SHIFT - 1);
}

/* Only offsets in disorder can overfill a queue. */
JF_INLINE void enqueue(const Tile &tile, int team_shift, int segment, i64 start) {
    const int place = atomicAdd(&queue_lengths[team_shift], 1);
    if (place < queue_capacity(team_shift))
        queues[queue_start(team_shift) + place] = {(i16)segment, (u16)(start - tile.start)};
}

JF_INLINE void sort_into_queues(const Pass &pass) {
    const jf_tiling &tiling = pass.arguments.tiling;
    const Tile &tile = pass.tile;
    const i64 first = tile.first_segment - (tile.first_segment > 0);
    JF_ROLLED
    for (i64 index = first + threadIdx.x; index < tile.end_segment; index += JF_BLOCK_SIZE) {
        const Segment segment = inspect_segment(pass.arguments.job.cut, tiling, index);
        const i64 length = segment.end - segment.start;
        const i64 own = index - tile.first_segment;
        if (length <= JF_CHUNK || own >= LONGEST_TILE)
            continue;
        if (length > PIECE_LENGTH && own >= 0)
            note_long_segment(tiling, blockIdx.x, tile, index, segment.start);
        const int team_shift = 32 - __clz((at_most(length, PIECE_LENGTH) - 1) / JF_CHUNK);
        const i64 end = smaller(segment.end, tile.end);
        JF_ROLLED
        for (i64 start = larger(segment.start, tile.start); start < end; start += PIECE_LENGTH)
            enqueue(tile, team_shift, (int)own, start);
    }
}

/* ---- Folding ---- */

/* Of 1 to JF_CHUNK elements from `position`, the first of which is element `j` of group `g`. */
JF_INLINE void fold_chunk(const Pass &pass, i64 position, int length, i64 j, i64 g, jf_acc &acc) {
    const jf_cut &cut = pass.arguments.job.cut;
    const i64 first = cut.restarts_index ? j : position;
#if JF_UNROLLED
    const unsigned at = (unsigned)(position - stage_start(pass.tile));
    acc = fold_some<0, JF_CHUNK>(pass.params, length, [&](int k) {
        return jf_map(pass.params, staged(at, k), jf_indices{index_at(cut, first + k), j + k, g});
    });
#else
    fold_rolled<JF_SPAN_DEPTH>(pass.params, length, acc, [&](int k) {
        map_into(pass.params, element_at(pass, position + k),
                 jf_indices{index_at(cut, first + k), j + k, g}, acc);
    });
#endif
}

/* All 32 lanes must call. The block's `slot` says which of `count` pieces is this lane's team's. */
JF_INLINE void fold_piece(const Pass &pass, int team_shift, int slot, int count) {
    const jf_ragged_arguments &arguments = pass.arguments;
    const bool has_offsets = arguments.job.cut.offset_size != 0;
    const bool is_queued = has_offsets && team_shift > 0;
    const int number = at_most(slot >> team_shift, count - 1);
    const Piece piece = is_queued ? queues[queue_start(team_shift) + number] : Piece{(i16)number};
    const i64 g = pass.tile.first_segment + piece.segment;
    const Segment segment = segment_of(arguments.job.cut, g);
    const i64 start = is_queued ? pass.tile.start + piece.start : segment.start;
    const i64 group_length = larger(segment.end - segment.start, 0);
    const int length = at_most(larger(segment.end - start, 0), PIECE_LENGTH);
    /* Teams of one see every segment. Offsets in disorder may point outside the tile. */
    const bool is_ours =
        slot >> team_shift < count && length <= JF_CHUNK << team_shift &&
        (length == 0 || (start >= pass.tile.start && start + length <= pass.tile.end));

    const int member = slot & ((1 << team_shift) - 1);
    const int left = is_ours ? length - member * JF_CHUNK : 0;
    const i64 position = start + member * JF_CHUNK;
    jf_acc acc = {};
    if (left > 0)
        fold_chunk(pass, position, at_most(left, JF_CHUNK), position - segment.start, g, acc);
    JF_ROLLED
    for (int distance = 1; distance < 1 << team_shift; distance *= 2) {
        const jf_acc right = exchange(acc, distance);
        if ((member & (2 * distance - 1)) == 0 && left > distance * JF_CHUNK)
            join(pass.params, acc, right, acc);
    }

    if (!is_ours || member > 0)
        return;
    if (group_length > PIECE_LENGTH)
        ((jf_acc *)arguments.tiling.partials)[slot_of(arguments.tiling, segment, start)] = acc;
    else
        conclude(arguments.job, pass.params, pass.init, acc, group_length, g);
}

/* The warps take turns, and each size of team starts with the warp after the last one's last. */
JF_INLINE void fold_tile(const Pass &pass) {
    const bool has_offsets = pass.arguments.job.cut.offset_size != 0;
    const int segments = at_most(pass.tile.end_segment - pass.tile.first_segment, LONGEST_TILE);
    int warp_slot = warp() * JF_WARP_SIZE;
    JF_ROLLED
    for (int team_shift = pass.arguments.team_shift; team_shift >= 0; team_shift--) {
        const int count = has_offsets && team_shift > 0
                              ? at_most(queue_lengths[team_shift], queue_capacity(team_shift))
                              : segments;
        const int slots = ((count << team_shift) + JF_WARP_SIZE - 1) & -JF_WARP_SIZE;
        JF_ROLLED
        for (; warp_slot < slots; warp_slot += JF_BLOCK_SIZE)
            fold_piece(pass, team_shift, warp_slot + lane(), count);
        warp_slot -= slots;
        if (!has_offsets)
            break;
    }
}

JF_INLINE Tile even_tile(const jf_ragged_arguments &arguments) {
    const jf_cut &cut = arguments.job.cut;
    const i64 first = (i64)blockIdx.x * arguments.segments_per_tile;
    const i64 end = smaller(first + arguments.segments_per_tile, cut.segment_count);
    return {first, end, first * cut.every, smaller(end * cut.every, cut.length)};
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE)
    jf_main(JF_ARGUMENT jf_ragged_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT jf_init init, JF_ARGUMENT Layout layout) {
    const bool has_offsets = arguments.job.cut.offset_size != 0;
    if (has_offsets) {
        if (threadIdx.x <= WARP_SHIFT)
            queue_lengths[threadIdx.x] = 0;
        __syncthreads();
    }
    admit_next_launch();
    await_previous_launch();

    const Pass pass = {arguments, &params, init, layout,
                       has_offsets ? tile_of(arguments.tiling, blockIdx.x) : even_tile(arguments)};
    stage_tile(pass, [&] {
        if (has_offsets)
            sort_into_queues(pass);
    });
    __syncthreads();
    fold_tile(pass);
}

} // namespace jf_kernel
