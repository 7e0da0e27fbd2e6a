/* The boxes kernel: loads in the order of memory, and folds in the order of the definition, so that
 * any layout is read in whole sectors.
 *
 *   line     a stretch of one group's positions. It is the whole group, unless an outer folded axis
 *            lies near in memory; then each index of the outer axes starts a line
 *   piece    an aligned 2^k positions, which belong to the line that they start in
 *   window   the neighbouring pieces of one line that a block folds
 *   tile     the windows of neighbouring lines
 *   share    the JF_LOADS neighbouring positions that one thread folds
 *
 * A block loads its tile once. Its threads lie over the tile as memory does, across the lines or
 * along them, and store what they load in shared memory. Lines that are packed and aligned are
 * loaded in vectors. Each thread then folds a share, and the shares of a piece are joined. A piece
 * is its group's result, or a partial.
 *
 * Take all of a column-major (64, 1001) array of f32, with pieces of 64. A line is a row. Row 1
 * starts at position 1001, so its first piece starts 23 further on: that is its skew. Its last
 * piece ends 46 elements into row 2. A tile is 32 rows by windows of 192. The 256 threads lie 32
 * across the rows and 8 along them, and so load 256 columns, 128 bytes of each. The shares of row 1
 * then start at columns 23, 55 and so on. */
namespace jf_kernel {

constexpr int SHARE_SHIFT = JF_LOADS == 32 ? 5 : JF_LOADS == 16 ? 4 : 3;

/* A line's window. Even one of no length starts at an element. */
struct Window {
    u32 origins[JF_INPUT_COUNT]; /* of its group, in scalars */
    u32 output;
    u32 first; /* position */
    u16 length, skew;
};
__shared__ Window windows[JF_BLOCK_SIZE];

/* Padding after each share spreads the shares over the banks: an element, or else a vector. */
__shared__ union {
    uint4 alignment;
    Elements<JF_STAGE_LENGTH> elements;
    jf_acc accs[JF_BLOCK_SIZE];
} stage;

struct Work {
    const jf_boxes_arguments &arguments;
    const jf_params *params;
    const jf_index_map &positions;
};

JF_INLINE Window find_window(const jf_boxes_arguments &arguments, const jf_index_map &lines) {
    const u32 slow = quotient(blockIdx.x, arguments.fast_tiles);
    const u32 fast = blockIdx.x - slow * arguments.fast_tiles.value;
    const u32 line =
        (arguments.lines_vary_fastest ? fast : slow) * arguments.tile_lines.value + threadIdx.x;
    const u32 done = (arguments.lines_vary_fastest ? slow : fast) * arguments.window_length;
    u32 found[JF_INPUT_COUNT + 2][1] = {};
    add_offsets(lines, found, {(u32)at_most((int)line, (int)arguments.line_count - 1)});

    const u32 rest = (1u << arguments.piece_shift) - 1;
    const u32 start = found[JF_INPUT_COUNT + 1][0];
    const u32 end = at_most((int)((start + arguments.line_length + rest) & ~rest),
                            (int)arguments.job.cut.length);
    Window window;
    JF_FOR(input, JF_INPUT_COUNT) window.origins[input] = found[input][0];
    window.output = found[JF_INPUT_COUNT][0];
    window.skew = (u16)(-start & rest);
    window.first = start + window.skew + done;
    window.length = line < arguments.line_count && window.first < end
                        ? (u16)at_most((int)(end - window.first), arguments.window_length)
                        : 0;
    if (window.length == 0)
        window.first = window.skew = 0;
    return window;
}

/* ---- Loading vectors ---- */

JF_INLINE jf_element staged_vector(int thread, int column) {
    return element_of(stage.elements, thread * (JF_LOADS + JF_VECTOR) + column);
}

template <class Scalar, int Count>
JF_INLINE void store_words(const void *to, const Scalar (&from)[Count]) {
    typedef decltype(widest_word<Scalar, Count>()) Word;
    Word words[sizeof from / sizeof(Word)];
    memcpy(words, from, sizeof from);
    JF_FOR(k, sizeof from / sizeof(Word))((Word *)to)[k] = words[k];
}

template <class Scalar, int Count>
JF_INLINE void fetch_words(const void *to, const void *from) {
    typedef decltype(widest_word<Scalar, Count>()) Word;
    Word words[Count * sizeof(Scalar) / sizeof(Word)];
    JF_FOR(k, sizeof words / sizeof(Word)) words[k] = ((const Word *)from)[k];
    memcpy((void *)to, words, sizeof words);
}

/* The block takes the tile's vectors line after line, and stages each share for its own thread. */
JF_INLINE void load_vectors(const Work &work) {
    constexpr int EACH = JF_LOADS / JF_VECTOR;
    const jf_boxes_arguments &arguments = work.arguments;
    const u32 lines = arguments.tile_lines.value;
    Vector vectors[EACH];
    int places[EACH];
    JF_FOR(k, EACH) {
        const u32 at = (threadIdx.x + k * blockDim.x) * JF_VECTOR;
        const u32 row = quotient(at >> SHARE_SHIFT, arguments.along);
        const u32 column = at - (row * arguments.along.value << SHARE_SHIFT);
        const u32 line = at_most((int)row, (int)lines - 1);
        const Window window = windows[line];
        u32 offsets[JF_INPUT_COUNT][1];
        JF_FOR(input, JF_INPUT_COUNT) offsets[input][0] = window.origins[input];
        add_offsets(work.positions, offsets,
                    {(u32)arguments.job.cut.first + window.first + column});
        const int share = (column >> SHARE_SHIFT) * lines + line;
        places[k] = row < lines ? share * (JF_LOADS + JF_VECTOR) + column % JF_LOADS : -1;
#define JF_LOAD_VECTOR(index, type, components)                                                    \
    if (column < window.length)                                                                    \
        load_aligned(vectors[k].input##index,                                                      \
                     (const type *)arguments.job.inputs[index] + (i32)offsets[index][0]);
        JF_EACH_INPUT(JF_LOAD_VECTOR)
    }
#define JF_STORE_VECTOR(index, type, components)                                                   \
    JF_FOR(k, EACH) {                                                                              \
        if (places[k] >= 0)                                                                        \
            store_words(element_of(stage.elements, places[k]).jf_input[index],                     \
                        vectors[k].input##index);                                                  \
    }
    JF_EACH_INPUT(JF_STORE_VECTOR)
}

/* ---- Loading scalars ---- */

/* A thread's first line, and its first column. Its number has four digits, which from the lowest
 * count columns, lines, columns and lines. */
JF_INLINE void place_thread(const jf_boxes_arguments &arguments, int &line, int &column) {
    const u32 upper = threadIdx.x >> arguments.inner_shift;
    const u32 outer = quotient(upper, arguments.across);
    const u32 outermost = quotient(outer << arguments.inner_shift, arguments.along);
    line = upper + (outermost - outer) * arguments.across.value;
    column = (threadIdx.x & ((1 << arguments.inner_shift) - 1)) + (outer << arguments.inner_shift) -
             outermost * arguments.along.value;
    column <<= arguments.load_step == 1 ? SHARE_SHIFT : 0;
}

/* Starts the loads of Count columns, in batches that keep their offsets in few registers. A column
 * past the window reads its last element instead, which is cheaper than a branch. */
template <int Count>
JF_INLINE void load_columns(const Work &work, const Window window, u32 column,
                            Elements<JF_LOADS> &elements, int first) {
    constexpr int BATCH = Count < 8 ? Count : 8;
    const jf_kernel_job &job = work.arguments.job;
    const u32 start = (u32)job.cut.first + window.first;
    const u32 last = start + window.length - (window.length > 0);
    JF_FOR(batch, Count / BATCH) {
        u32 positions[BATCH], offsets[JF_INPUT_COUNT][BATCH];
        JF_FOR(k, BATCH) {
            const u32 position =
                start - window.skew + column + (batch * BATCH + k) * work.arguments.load_step;
            positions[k] = position < last ? position : last;
            JF_FOR(input, JF_INPUT_COUNT) offsets[input][k] = window.origins[input];
        }
        add_offsets(work.positions, offsets, positions);
        JF_FOR(k, BATCH)
        load_element(job, elements, first + batch * BATCH + k,
                     [&](int input) { return offsets[input][k]; });
    }
}

JF_INLINE u32 padded(u32 at) {
    return at + (at >> SHARE_SHIFT);
}

/* A line has room for every column, so the steps between them are the same for all the threads. */
template <int Count>
JF_INLINE void store_columns(const Work &work, int line, u32 column,
                             const Elements<JF_LOADS> &elements, int first) {
    const jf_boxes_arguments &arguments = work.arguments;
    const u32 step = Count < JF_LOADS ? 1 : arguments.column_step;
    const jf_element own =
        element_of(stage.elements, line * arguments.pitch + padded(column) * step);
    JF_FOR(k, Count)
    copy_element(locate(own, Packed{}, padded(k * arguments.load_step) * step),
                 element_of(elements, first + k));
}

/* A thread loads from one line or, where windows are too short for a warp to lie along, from four.
 * Threads past the last line load it again, and store nothing. */
template <int Lines>
JF_INLINE void load_tile(const Work &work) {
    constexpr int EACH = JF_LOADS / Lines;
    const jf_boxes_arguments &arguments = work.arguments;
    int line, column;
    place_thread(arguments, line, column);
    const auto line_at = [&](int own) {
        return at_most(line + own * arguments.line_step, (int)arguments.tile_lines.value - 1);
    };
    Elements<JF_LOADS> elements;
    JF_FOR(own, Lines)
    load_columns<EACH>(work, windows[line_at(own)], column, elements, own * EACH);
    __syncwarp(); /* so that every load starts before any is awaited */
    JF_FOR(own, Lines) {
        if (line < arguments.line_step && line_at(own) == line + own * arguments.line_step)
            store_columns<EACH>(work, line_at(own), column, elements, own * EACH);
    }
}

/* ---- Folding ---- */

/* Fetches 8 elements from the stage, `done` after the start of this thread's share. */
JF_INLINE void fetch_batch(const Work &work, int line, int share, int done, Elements<8> &batch) {
    const jf_boxes_arguments &arguments = work.arguments;
    if (JF_VECTOR > 1 && arguments.loads_vectors) {
#define JF_FETCH(index, type, components)                                                          \
    JF_FOR(k, 8 / JF_VECTOR)                                                                       \
    fetch_words<type, JF_VECTOR * components>(                                                     \
        element_of(batch, k * JF_VECTOR).jf_input[index],                                          \
        staged_vector(threadIdx.x, done + k * JF_VECTOR).jf_input[index]);
        JF_EACH_INPUT(JF_FETCH)
    } else if (arguments.has_skew) {
        const u32 first = windows[line].skew + (share << SHARE_SHIFT) + done;
        JF_FOR(k, 8)
        copy_element(element_of(batch, k),
                     element_of(stage.elements, padded(first + k) * arguments.column_step + line));
    } else {
        const int first = line * arguments.pitch + share * (JF_LOADS + 1) + done;
        JF_FOR(k, 8) copy_element(element_of(batch, k), element_of(stage.elements, first + k));
    }
}

/* Folds 1 to 8 elements, `done` after the start of this thread's share. */
JF_INLINE jf_acc fold_batch(const Work &work, int line, int share, jf_indices first, int done,
                            int length) {
    Elements<8> batch;
    fetch_batch(work, line, share, done, batch);
    const auto mapped = [&](int k) {
        return jf_map(work.params, element_of(batch, k),
                      jf_indices{first.jf_i + done + k, first.jf_j + done + k, first.jf_g});
    };
    return length >= 8 ? fold_unrolled<0, 8>(work.params, mapped)
                       : fold_some<0, 8>(work.params, length, mapped);
}

/* Folds 1 to JF_LOADS elements. Unrolling a whole share lets the compiler work out the counts that
 * an operator keeps. Any other goes round a loop, whose stack is in registers. */
JF_INLINE jf_acc fold_share(const Work &work, int line, int share, jf_indices first, int length) {
    if (JF_LOADS > 8 && sizeof(jf_acc) <= 32 && length == JF_LOADS)
        return fold_unrolled<0, JF_LOADS / 8>(work.params, [&](int batch) {
            return fold_batch(work, line, share, first, 8 * batch, 8);
        });
    jf_acc open[2] = {};
    JF_ROLLED
    for (int done = 0;; done += 8) {
        jf_acc acc = fold_batch(work, line, share, first, done, length - done);
        const bool is_last = done + 8 >= length;
        if (JF_LOADS > 8 && done & 8)
            acc = jf_combine(work.params, open[0], acc);
        if (JF_LOADS > 16 && done & 16 && is_last)
            acc = jf_combine(work.params, open[1], acc);
        if (JF_LOADS == 8 || is_last)
            return acc;
        if (done & 8)
            open[1] = acc;
        else
            open[0] = acc;
    }
}

/* Trades the fold of share k of a line for that of its piece k. Each level's joins go to the lowest
 * threads, so that whole warps rest. Every thread must call. */
JF_INLINE void join_shares(const Work &work, int line, int k, int length, jf_acc &acc) {
    const int levels = work.arguments.piece_shift - SHARE_SHIFT;
    const int lines = work.arguments.tile_lines.value;
    if (levels == 0)
        return;
    __syncthreads();
    stage.accs[threadIdx.x] = acc;
    JF_ROLLED
    for (int level = 0; level < levels; level++) {
        __syncthreads();
        const int left = 2 * k << level, right = left + (1 << level);
        if (left << SHARE_SHIFT >= length)
            continue;
        acc = stage.accs[left * lines + line];
        if (right << SHARE_SHIFT < length)
            stage.accs[left * lines + line] = acc =
                jf_combine(work.params, acc, stage.accs[right * lines + line]);
    }
}

JF_INLINE void fold_tile(const Work &work, const Conclusion &conclusion) {
    const jf_boxes_arguments &arguments = work.arguments;
    const int k = quotient(threadIdx.x, arguments.tile_lines);
    const int line = threadIdx.x - k * arguments.tile_lines.value;
    const Window &window = windows[line];
    const int left = window.length - (k << SHARE_SHIFT);
    const u32 position = window.first + (k << SHARE_SHIFT);
    jf_acc acc = {};
    if (left > 0)
        acc = fold_share(work, line, k,
                         indices_in_job(arguments.job.cut, position, position, window.output),
                         at_most(left, JF_LOADS));
    join_shares(work, line, k, window.length, acc);
    if (k << arguments.piece_shift >= window.length)
        return;
    if (arguments.runs.partials)
        partial_of(arguments.runs, (window.first >> arguments.piece_shift) + k, window.output) =
            acc;
    else
        write_output(arguments.job, work.params, conclusion, acc, arguments.job.cut.length,
                     window.output);
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_boxes_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_index_map lines,
            JF_ARGUMENT jf_index_map positions) {
    const Work work = {arguments, &params, positions};
    if (threadIdx.x < arguments.tile_lines.value)
        windows[threadIdx.x] = find_window(arguments, lines);
    await_previous_launch();
    admit_next_launch();
    __syncthreads();
    if (JF_VECTOR > 1 && arguments.loads_vectors)
        load_vectors(work);
    else if (arguments.lines_per_thread == 1)
        load_tile<1>(work);
    else
        load_tile<4>(work);
    __syncthreads();
    fold_tile(work, conclusion);
}

} // namespace jf_kernel
