/* The ragged kernel: folds many segments of one column or a few, of any lengths, each in the fixed
 * order.
 *
 * A block takes one tile (see tiles.cuh) and stages its elements in shared memory, so that memory
 * is read in order and in whole vectors wherever the segments start. A permutation makes that a
 * gather. A few columns take turns, and the later ones find their sectors in a cache.
 *
 *   share    JF_SHARE neighbouring elements, which one lane folds alone
 *   team     1, 2, 4 ... 32 neighbouring lanes, with a share each
 *   piece    what a team folds: a segment, or 32 shares of a longer one
 *
 * Each piece gets the smallest team that covers it, so at least half of the lanes have work,
 * whatever the lengths. While the loads are in flight, the pieces are sorted into a queue for each
 * size of team. A warp then takes 32 lanes' worth from one queue at a time. Teams of one need no
 * queue, and with no offsets all teams are alike, and no segment is longer than a piece.
 *
 * Take f32 segments of 5, 0, 40 and 600: a share is 16, a piece 512. The first two get a lane each.
 * The third gets four, which fold 16, 16, 8 and nothing. The last is long: its pieces of 512 and 88
 * get a warp each, and leave partials for the seams kernel.
 *
 * Wide operators and huge elements are not staged, and fold their shares in a rolled loop. */
namespace jf_kernel {

constexpr int PIECE_LENGTH = JF_WARP_SIZE * JF_SHARE;
constexpr int LONGEST_TILE = (JF_MOST_PIECES_PER_TILE + 1) * PIECE_LENGTH;
constexpr int WARP_SHIFT = 5;

/* Positions count from `origin`, the start of the vector that holds the tile's first element, and
 * segments from the tile's first. So all but a few numbers take 32 bits. */
struct Work {
    const jf_ragged_arguments &arguments;
    const jf_params *params;
    const Conclusion &conclusion;
    const Layout &layout;
    Tile tile;
    i64 origin;
    int start, end;
    unsigned column;
};

JF_INLINE bool has_offsets(const jf_ragged_arguments &arguments) {
    return arguments.job.cut.offset_size != 0;
}

JF_INLINE unsigned column_count(const jf_ragged_arguments &arguments) {
    return JF_STRIDED ? (unsigned)arguments.job.cut.column_count : 1;
}

JF_INLINE i64 output_of(const Work &work, i64 segment) {
    return segment * column_count(work.arguments) + work.column;
}

JF_INLINE jf_element element_at(const Work &work, int at) {
    const jf_kernel_job &job = work.arguments.job;
    jf_element origin = origin_of(job);
#define JF_STEP_ACROSS(index, type, components)                                                    \
    origin.jf_input[index] = job.inputs[index] + work.column * work.arguments.column_strides[index];
    JF_EACH_INPUT(JF_STEP_ACROSS)
    return locate(origin, work.layout, job.cut.first + index_at(job.cut, work.origin + at));
}

/* ---- Staging ---- */

#if JF_UNROLLED

/* Lanes read a share apart. A word of padding after every two spreads them over the banks. */
constexpr int PADDED_LENGTH = JF_SHARE < 8 ? 16 : 2 * JF_SHARE;
template <class Scalar, int Components>
constexpr int PADDING = (3 + Components * sizeof(Scalar)) / (Components * sizeof(Scalar));

struct Stage {
#define JF_ROOM(index, type, components)                                                           \
    alignas(8) type input##index[((LONGEST_TILE + JF_VECTOR + JF_SHARE) / PADDED_LENGTH + 1) *     \
                                 (PADDED_LENGTH + PADDING<type, components>)*components];
    JF_EACH_INPUT(JF_ROOM)
};
__shared__ Stage stage;

/* Element `at` + k, for k below PADDED_LENGTH. With k a constant, that is one select. */
JF_INLINE jf_element staged(unsigned at, int k) {
    jf_element element = {};
    const bool is_past_padding = k > 0 && k >= (int)(PADDED_LENGTH - at % PADDED_LENGTH);
#define JF_FIND(index, type, components)                                                           \
    {                                                                                              \
        constexpr int padding = PADDING<type, components> * components;                            \
        const type *first = stage.input##index + at * components + at / PADDED_LENGTH * padding;   \
        element.jf_input[index] = (is_past_padding ? first + padding : first) + k * components;    \
    }
    JF_EACH_INPUT(JF_FIND)
    return element;
}

/* Stores `further` elements on from `to`, a whole number of rounds of padding. Small scalars go in
 * words: taken apart, each would need a register while the other loads are in flight. */
template <int Components, class Scalar, int Count>
JF_INLINE void store_scalars(const void *to, int further, const Scalar (&from)[Count]) {
    constexpr int padding = PADDING<Scalar, Components> * Components;
    Scalar *place = (Scalar *)to + further * Components + further / PADDED_LENGTH * padding;
    if constexpr (sizeof(Scalar) < 4 && sizeof from % 4 == 0 && padding * sizeof(Scalar) % 4 == 0) {
        u32 words[sizeof from / 4];
        memcpy(words, from, sizeof from);
        JF_FOR(k, sizeof from / 4)((u32 *)place)[k] = words[k];
    } else {
        JF_FOR(k, Count) place[k] = from[k];
    }
}

JF_INLINE void store_vector(jf_element to, int further, const Vector &vector) {
#define JF_STORE(index, type, components)                                                          \
    store_scalars<components>(to.jf_input[index], further, vector.input##index);
    JF_EACH_INPUT(JF_STORE)
}

constexpr int STRIPE_LENGTH = JF_BLOCK_SIZE * JF_VECTOR;

/* Loads a vector at `own` in each stripe, up to `end`. Along a single axis with no permutation,
 * each is a fixed step from the first. */
JF_INLINE void load_stripes(const Work &work, int own, int end, Vector (&vectors)[JF_LOADS]) {
    const auto load_each = [&](auto find) {
        JF_FOR(stripe, JF_LOADS) {
            if (own < end - stripe * STRIPE_LENGTH)
                load_vector(vectors[stripe], find(stripe * STRIPE_LENGTH), work.layout);
        }
    };
#if JF_STRIDED
    if (work.layout.ndim > 1 || work.arguments.job.cut.permutation_size != 0)
        return load_each([&](int further) { return element_at(work, own + further); });
    const jf_element first = element_at(work, own);
    load_each([&](int further) { return step_along(first, work.layout.axes[0], further); });
#else
    load_each([&](int further) { return locate(element_at(work, own), Packed{}, further); });
#endif
}

/* Calls `meanwhile` once, with the first loads in flight. */
template <class Meanwhile>
JF_INLINE void stage_tile(const Work &work, Meanwhile meanwhile) {
    constexpr int BATCH_LENGTH = JF_LOADS * STRIPE_LENGTH;
    /* A vector may reach past the tile, but not past the input. */
    const int end =
        at_most((work.arguments.job.cut.length & -(i64)JF_VECTOR) - work.origin, work.end);
    int done = 0;
    do {
        const int own = done + threadIdx.x * JF_VECTOR;
        Vector vectors[JF_LOADS];
        load_stripes(work, own, end, vectors);
        if (done == 0)
            meanwhile();
        JF_UNROLL
        for (int stripe = 0; stripe < JF_LOADS; stripe++) {
            /* Whole rounds of padding are a constant, and cost nothing to skip. */
            const int skipped = stripe * STRIPE_LENGTH / PADDED_LENGTH * PADDED_LENGTH;
            if (own < end - stripe * STRIPE_LENGTH)
                store_vector(staged(own + stripe * STRIPE_LENGTH - skipped, 0), skipped,
                             vectors[stripe]);
        }
        done += BATCH_LENGTH;
    } while (BATCH_LENGTH < LONGEST_TILE + JF_VECTOR && done < end);

    JF_ROLLED
    for (int at = end + threadIdx.x; JF_VECTOR > 1 && at < work.end; at += JF_BLOCK_SIZE)
        copy_element(staged(at, 0), element_at(work, at));
}

#else

template <class Meanwhile>
JF_INLINE void stage_tile(const Work &, Meanwhile meanwhile) {
    meanwhile();
}

#endif

/* ---- Queues ---- */

struct alignas(8) Piece {
    i16 segment; /* -1 is the one before the tile's first */
    u16 start, length;
    u16 is_part; /* of a long segment */
};

/* A tile holds this many pieces of more than a share, half as many of more than two, and so on. The
 * queue for whole warps has twice its share, for the short ends of long segments. The length for
 * teams of one is that of the tile if any segment is for them. */
constexpr int MOST_PAIRS = LONGEST_TILE / JF_SHARE;
__shared__ Piece queues[2 * MOST_PAIRS];
__shared__ int queue_lengths[WARP_SHIFT + 1];

JF_INLINE int queue_start(int team_shift) {
    return 2 * MOST_PAIRS - (4 * MOST_PAIRS >> team_shift);
}

/* Only offsets in disorder can overfill a queue. */
JF_INLINE int queue_capacity(int team_shift) {
    return team_shift == 0 ? LONGEST_TILE : 2 * MOST_PAIRS >> at_most(team_shift, WARP_SHIFT - 1);
}

JF_INLINE void enqueue(int team_shift, Piece piece) {
    const int place = atomicAdd(&queue_lengths[team_shift], 1);
    if (place < queue_capacity(team_shift))
        queues[queue_start(team_shift) + place] = piece;
}

/* Offsets in disorder may give pieces that were not staged. */
JF_INLINE void enqueue_parts(const Work &work, int own, Segment segment) {
    if (own >= 0)
        note_long_segment(work.arguments.tiling, blockIdx.x, work.tile, own, segment.start);
    const int end = at_most(larger(segment.end - work.origin, 0), work.end);
    int at = at_most(larger(segment.start - work.origin, work.start), end);
    const int count = (unsigned)(end - at + PIECE_LENGTH - 1) / PIECE_LENGTH;
    int place = atomicAdd(&queue_lengths[WARP_SHIFT], count);
    JF_ROLLED
    for (; at < end && place < queue_capacity(WARP_SHIFT); at += PIECE_LENGTH)
        queues[queue_start(WARP_SHIFT) + place++] = {(i16)own, (u16)at,
                                                     (u16)at_most(end - at, PIECE_LENGTH), true};
}

JF_INLINE bool is_staged(const Work &work, unsigned start, unsigned length) {
    return start <= (unsigned)work.end && length <= work.end - start;
}

JF_INLINE void sort_into_queues(const Work &work) {
    const i64 count = work.tile.end_segment - work.tile.first_segment;
    bool has_short = false;
    JF_ROLLED
    for (i64 own = (int)threadIdx.x - (work.tile.first_segment > 0); own < count;
         own += JF_BLOCK_SIZE) {
        const Segment segment = inspect_segment(work.arguments.job.cut, work.arguments.tiling,
                                                work.tile.first_segment + own);
        const int length = at_most(segment.end - segment.start, PIECE_LENGTH + 1);
        const unsigned start = (unsigned)(segment.start - work.origin);
        if (length <= JF_SHARE)
            has_short = true;
        else if (length > PIECE_LENGTH)
            enqueue_parts(work, (i16)own, segment);
        else if (is_staged(work, start, length) && (i16)own >= 0)
            enqueue(32 - __clz((unsigned)(length - 1) / JF_SHARE),
                    {(i16)own, (u16)start, (u16)length});
    }
    if (has_short)
        atomicMax(&queue_lengths[0], at_most(count, LONGEST_TILE));
}

/* ---- Folding ---- */

/* What a team folds. */
struct Task {
    int segment, start, length;
    bool is_part, is_real;
};

/* The low halves of the offsets are enough. If they make a huge segment look short, the seams
 * kernel writes its output again. */
JF_INLINE Task short_segment(const Work &work, int number) {
    const jf_cut &cut = work.arguments.job.cut;
    const char *first = (const char *)cut.offsets + work.tile.first_segment * cut.offset_size;
    const u32 start = *(const u32 *)(first + number * cut.offset_size);
    const u32 length = *(const u32 *)(first + (number + 1) * cut.offset_size) - start;
    const u32 at = start - (u32)work.origin;
    return {number, (int)at, (int)length, false, length <= JF_SHARE && is_staged(work, at, length)};
}

JF_INLINE Task find_task(const Work &work, int team_shift, int number) {
    if (!has_offsets(work.arguments)) {
        const int every = (int)work.arguments.job.cut.every;
        const int start = work.start + number * every;
        return {number, start, at_most(work.end - start, every), false, true};
    }
    if (team_shift == 0)
        return short_segment(work, number);
    const Piece piece = queues[queue_start(team_shift) + number];
    return {piece.segment, piece.start, piece.length, piece.is_part != 0, true};
}

/* Of 1 to JF_SHARE elements, `done` after the task's start. */
JF_INLINE void fold_share(const Work &work, const Task &task, int done, int length, jf_acc &acc) {
    const jf_cut &cut = work.arguments.job.cut;
    const int at = task.start + done;
    const i64 g = work.tile.first_segment + task.segment;
    const i64 i = cut.restarts_index ? done : work.origin + at;
    const i64 j = task.is_part ? work.origin + at - offset_of(cut, g) : done;
    const jf_indices own = shifted(cut, g, indices_in_job(cut, 0, j, output_of(work, g)));
    const auto indices_at = [&](int k) {
        return jf_indices{own.jf_i + index_seen_at(cut, i + k), own.jf_j + k, own.jf_g};
    };
#if JF_UNROLLED
    /* Reading a whole batch is cheaper than a test for each load. The excess is never mapped. */
    constexpr int BATCH = JF_SHARE < 4 ? JF_SHARE : 4;
    acc = fold_some<0, JF_SHARE / BATCH>(work.params, (length + BATCH - 1) / BATCH, [&](int batch) {
        const int first = batch * BATCH;
        Elements<BATCH> elements;
        JF_UNROLL
        for (int k = 0; k < BATCH; k++)
            copy_element(element_of(elements, k), staged(at, first + k));
        return fold_some<0, BATCH>(work.params, length - first, [&](int k) {
            return jf_map(work.params, element_of(elements, k), indices_at(first + k));
        });
    });
#else
    fold_rolled<JF_SPAN_DEPTH>(work.params, length, acc, [&](int k) {
        map_into(work.params, element_at(work, at + k), indices_at(k), acc);
    });
#endif
}

JF_INLINE void hand_over(const Work &work, const Task &task, jf_acc &acc) {
    const jf_ragged_arguments &arguments = work.arguments;
    const i64 g = work.tile.first_segment + task.segment;
    if (task.is_part)
        ((jf_acc *)arguments.tiling
             .partials)[output_of(work, slot_of(arguments.tiling, offset_of(arguments.job.cut, g),
                                                work.origin + task.start))] = acc;
    else
        write_output(arguments.job, work.params, work.conclusion, acc, (unsigned)task.length,
                     output_of(work, g));
}

/* All 32 lanes must call. The block's `slot` says which of `count` tasks is this lane's team's. */
JF_INLINE void fold_piece(const Work &work, int team_shift, int slot, int count) {
    const int number = slot >> team_shift;
    const int member = slot - (number << team_shift);
    Task task = {};
    if (number < count)
        task = find_task(work, team_shift, number);
    const int left = task.is_real ? task.length - member * JF_SHARE : 0;
    jf_acc acc = {};
    if (left > 0)
        fold_share(work, task, member * JF_SHARE, at_most(left, JF_SHARE), acc);

    /* A lane takes in those on its right, up to the end of its subtree or of the piece. */
    const int reach = member > 0 ? at_most(left, (member & -member) * JF_SHARE) : left;
    JF_FOR(level, WARP_SHIFT) {
        if (level >= team_shift)
            break;
        const jf_acc right = exchange(acc, 1 << level);
        if (reach > JF_SHARE << level)
            join(work.params, acc, right, acc);
    }
    if (task.is_real && member == 0)
        hand_over(work, task, acc);
}

/* The warps take turns, and each size of team starts with the warp after the last one's last. Lane
 * s holds the count of tasks for teams of 2^s. */
JF_INLINE void fold_tile(const Work &work) {
    int counts = lane() == work.arguments.team_shift
                     ? (int)(work.tile.end_segment - work.tile.first_segment)
                     : 0;
    if (has_offsets(work.arguments))
        counts = lane() <= WARP_SHIFT ? at_most(queue_lengths[lane()], queue_capacity(lane())) : 0;
    int warp_slot = warp() * JF_WARP_SIZE;
    JF_ROLLED
    for (unsigned sizes = __ballot_sync(ALL_LANES, counts > 0); sizes != 0; sizes &= sizes - 1) {
        const int team_shift = __ffs(sizes) - 1;
        const int count = __shfl_sync(ALL_LANES, counts, team_shift);
        const int slots = ((count << team_shift) + JF_WARP_SIZE - 1) & -JF_WARP_SIZE;
        JF_ROLLED
        for (; warp_slot < slots; warp_slot += JF_BLOCK_SIZE)
            fold_piece(work, team_shift, warp_slot + lane(), count);
        warp_slot -= slots;
    }
}

JF_INLINE Tile even_tile(const jf_ragged_arguments &arguments) {
    const jf_cut &cut = arguments.job.cut;
    const i64 first = (i64)blockIdx.x * arguments.segments_per_tile;
    const int count = at_most(cut.segment_count - first, arguments.segments_per_tile);
    const i64 start = first * cut.every;
    return {first, first + count, start, at_most(cut.length - start, count * (int)cut.every)};
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_ragged_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT Layout layout) {
    await_previous_launch();
    admit_next_launch();
    const Tile tile =
        has_offsets(arguments) ? tile_of(arguments.tiling, blockIdx.x) : even_tile(arguments);
    if (has_offsets(arguments)) {
        if (threadIdx.x <= WARP_SHIFT)
            queue_lengths[threadIdx.x] = 0;
        __syncthreads();
    }

    const int start = (int)tile.start & (JF_VECTOR - 1);
    Work work = {arguments,          &params, conclusion,          layout, tile,
                 tile.start - start, start,   start + tile.length, 0};
    JF_ROLLED
    for (;; __syncthreads()) {
        stage_tile(work, [&] {
            if (has_offsets(arguments) && work.column == 0)
                sort_into_queues(work);
        });
        __syncthreads();
        fold_tile(work);
        if (++work.column == column_count(arguments))
            return;
    }
}

} // namespace jf_kernel
