/* The CPU kernel: folds contiguous elements in the fixed order, a tile at a time. The library cuts
 * the input into parts, gathers those that are strided, runs the threads and joins the results.
 *
 * The order joins neighbours, which SIMD instructions are poor at. But aligned runs of JF_STEPS
 * elements are independent subtrees of one shape, so each SIMD lane can fold a run of its own. Once
 * a batch of runs is transposed, every loop over its lanes is the plainest kind there is, and the
 * compiler vectorises it for any operator that it can. The runs' results, a sixteenth of the work,
 * are then folded level by level. Accumulators are kept as one array for each scalar, so that
 * structs vectorise too.
 *
 * Take 3001 f32, in 8 lanes: 23 batches give 184 results. The last 57 elements are folded in steps
 * into another; since 184 is a multiple of 8, passing it through the levels as an odd one out
 * joins it where the definition does. Wide operators always go in steps.
 *
 * Groups that lie side by side need none of this: see strips.c. */

#define JF_EXPORT __attribute__((visibility("default")))

JF_INLINE jf_element jf_advance(jf_element element, i64 count) {
#define JF_ADVANCE(index, type, components)                                                        \
    element.jf_input[index] = (const type *)element.jf_input[index] + count * components;
    JF_EACH_INPUT(JF_ADVANCE)
    return element;
}

JF_INLINE jf_indices jf_further(jf_indices at, i64 count) {
    const jf_indices further = {at.jf_i + count, at.jf_j + count, at.jf_g};
    return further;
}

#define JF_FOLD_FOUR(Get)                                                                          \
    jf_combine(params, jf_combine(params, Get(0), Get(1)), jf_combine(params, Get(2), Get(3)))

/* `indices`, if it is not null, has each element's `i`. */
JF_INLINE jf_acc jf_map_at(const jf_params *params, jf_element start, jf_indices first,
                           const i64 *indices, i64 k) {
    jf_indices at = jf_further(first, k);
    if (indices)
        at.jf_i = indices[k];
    return jf_map(params, jf_advance(start, k), at);
}

/* Takes four elements at a time while it can, and then one. The stack is a binary counter of
 * finished subtrees: each step closes one for each trailing 1 in its number, and the last closes
 * all that are open. */
JF_INLINE jf_acc jf_take_steps(const jf_params *params, jf_element start, jf_indices first,
                               const i64 *indices, i64 length) {
    jf_acc open[16]; /* no tile is as long as 2^16 */
    int height = 0;
    for (i64 done = 0;;) {
        const bool has_four = JF_UNROLLED && done + 4 <= length;
        i64 carries = has_four ? done / 4 : done;
#define JF_NEXT(k) jf_map_at(params, start, first, indices, done + k)
        jf_acc acc = has_four ? JF_FOLD_FOUR(JF_NEXT) : JF_NEXT(0);
        done += has_four ? 4 : 1;
        for (carries = done == length ? (1 << height) - 1 : carries; carries & 1; carries >>= 1)
            acc = jf_combine(params, open[--height], acc);
        if (done == length)
            return acc;
        open[height++] = acc;
    }
}

static jf_acc jf_fold_in_steps(const jf_params *params, jf_element start, jf_indices first,
                               const i64 *indices, i64 length) {
    return jf_take_steps(params, start, first, indices, length);
}

#if JF_UNROLLED

/* Room for a tile's runs, and for a batch's quarters. */
#define JF_COLUMN(type, id, path)                                                                  \
    _Alignas(64) type                                                                              \
        leaf##id[JF_TILE_LENGTH > 4 * JF_BATCH_LENGTH ? JF_TILE_LENGTH / JF_STEPS : 4 * JF_LANES];
typedef struct {
    JF_EACH_LEAF(JF_COLUMN)
} jf_level;

JF_INLINE jf_acc jf_get(const jf_level *level, i64 k) {
    jf_acc acc;
#define JF_GET(type, id, path) acc.path = level->leaf##id[k];
    JF_EACH_LEAF(JF_GET)
    return acc;
}

JF_INLINE void jf_put(jf_level *level, i64 k, jf_acc acc) {
#define JF_PUT(type, id, path) level->leaf##id[k] = acc.path;
    JF_EACH_LEAF(JF_PUT)
}

/* While a batch is folded nothing is loaded, and the hardware's prefetcher falls idle. Asking for
 * what lies a page ahead, a few lines at a time, keeps memory busy. */
JF_INLINE void jf_prefetch_quarter(jf_element start) {
#define JF_PREFETCH(index, type, components)                                                       \
    for (u64 at = 0; at < JF_BATCH_LENGTH / 4 * components * sizeof(type); at += 64)               \
        __builtin_prefetch((const void *)((u64)start.jf_input[index] + 4096 + at));
    JF_EACH_INPUT(JF_PREFETCH)
}

/* Leaves the fold of each run in `level`, from `slot` on. Two rounds of four keep the code small.
 */
JF_INLINE void jf_fold_batch(const jf_params *restrict params, jf_element start, jf_indices first,
                             jf_level *restrict level, i64 slot) {
    jf_element rows = JF_ZERO;
#define JF_TRANSPOSE(index, type, components)                                                      \
    _Alignas(64) type input##index[JF_BATCH_LENGTH * components];                                  \
    jf_transpose((char *)input##index, start.jf_input[index], components * sizeof(type));          \
    rows.jf_input[index] = input##index;
    JF_EACH_INPUT(JF_TRANSPOSE)

    jf_level quarters;
    for (i64 quarter = 0; quarter < 4; quarter++) {
        jf_prefetch_quarter(jf_advance(start, quarter * JF_BATCH_LENGTH / 4));
#define JF_ELEMENT(k)                                                                              \
    jf_map(params, jf_advance(rows, (4 * quarter + k) * JF_LANES + lane),                          \
           jf_further(first, lane *JF_STEPS + 4 * quarter + k))
        for (i64 lane = 0; lane < JF_LANES; lane++)
            jf_put(&quarters, quarter * JF_LANES + lane, JF_FOLD_FOUR(JF_ELEMENT));
    }
#define JF_QUARTER(k) jf_get(&quarters, k *JF_LANES + lane)
    for (i64 lane = 0; lane < JF_LANES; lane++)
        jf_put(level, slot + lane, JF_FOLD_FOUR(JF_QUARTER));
}

/* Joins neighbours 2k and 2k + 1. An odd one out passes through. */
static __attribute__((noinline)) void jf_next_level(const jf_params *restrict params,
                                                    const jf_level *restrict below, i64 length,
                                                    jf_level *restrict level) {
    for (i64 k = 0; k < length / 2; k++)
        jf_put(level, k, jf_combine(params, jf_get(below, 2 * k), jf_get(below, 2 * k + 1)));
    if (length % 2 != 0)
        jf_put(level, length / 2, jf_get(below, length - 1));
}

static jf_acc jf_fold_tile(const jf_params *params, jf_element tile, jf_indices first, i64 length) {
    jf_level levels[2];
    i64 done = 0;
    for (; done + JF_BATCH_LENGTH <= length; done += JF_BATCH_LENGTH)
        jf_fold_batch(params, jf_advance(tile, done), jf_further(first, done), &levels[0],
                      done / JF_STEPS);
    i64 count = done / JF_STEPS;
    if (done < length)
        jf_put(&levels[0], count++,
               jf_fold_in_steps(params, jf_advance(tile, done), jf_further(first, done), 0,
                                length - done));

    int top = 0;
    for (; count > 1; count = (count + 1) / 2, top ^= 1)
        jf_next_level(params, &levels[top], count, &levels[top ^ 1]);
    return jf_get(&levels[top], 0);
}

#endif

JF_INLINE jf_element jf_element_of(const void *const *inputs) {
    jf_element element = JF_ZERO;
    for (int input = 0; input < JF_INPUT_COUNT; input++)
        element.jf_input[input] = inputs[input];
    return element;
}

JF_INLINE jf_acc jf_fold_any_tile(const jf_params *params, jf_element tile, jf_indices first,
                                  const i64 *indices, i64 length) {
#if JF_UNROLLED
    if (length >= JF_BATCH_LENGTH && !indices)
        return jf_fold_tile(params, tile, first, length);
#endif
    return jf_fold_in_steps(params, tile, first, indices, length);
}

/* The caller's buffer need not be aligned. */
JF_INLINE void jf_write_result(const jf_params *params, jf_acc *acc, const jf_init *init,
                               i64 length, i64 g, char *to) {
    jf_result result;
    jf_conclude(params, acc, init, length, g, &result);
    JF_COPY(to, &result, sizeof result);
}

JF_INLINE i64 jf_segment_start(const jf_cut *cut, i64 segment) {
    if (cut->offset_size == 0)
        return segment < cut->segment_count ? segment * cut->every : cut->length;
    return cut->offset_size == 4 ? ((const i32 *)cut->offsets)[segment]
                                 : ((const i64 *)cut->offsets)[segment];
}

/* The entry points, which src/backend/cpu/module.h describes. */

JF_EXPORT void jf_cpu_fold(const jf_params *params, const void *const *inputs,
                           const jf_indices *first, const i64 *indices, i64 length, jf_acc *acc) {
    jf_acc open[16]; /* no part has 2^16 tiles */
    int height = 0;
    for (i64 done = 0, tile = 0;; done += JF_TILE_LENGTH, tile++) {
        const bool is_last = done + JF_TILE_LENGTH >= length;
        *acc = jf_fold_any_tile(params, jf_advance(jf_element_of(inputs), done),
                                jf_further(*first, done), indices,
                                is_last ? length - done : JF_TILE_LENGTH);
        for (i64 carries = is_last ? (1 << height) - 1 : tile; carries & 1; carries >>= 1)
            *acc = jf_combine(params, open[--height], *acc);
        if (is_last)
            return;
        open[height++] = *acc;
    }
}

JF_EXPORT i64 jf_cpu_fold_segments(const jf_params *restrict params, const void *const *inputs,
                                   const jf_cut *given, const jf_init *init, i64 segment, i64 end,
                                   i64 longest, char *restrict results) {
    const jf_cut cut = *given;
    const jf_element origin = jf_element_of(inputs);
    for (i64 start = jf_segment_start(&cut, segment); segment < end; segment++) {
        const i64 length = jf_segment_start(&cut, segment + 1) - start;
        if (length > longest)
            break;
        const jf_indices first = {cut.first_i + (cut.restarts_index ? 0 : start), cut.first_j,
                                  cut.first_g + segment};
        jf_acc acc = JF_ZERO;
        if (length > 0)
            acc = jf_take_steps(params, jf_advance(origin, cut.first + start), first, 0, length);
        jf_write_result(params, &acc, init, length, first.jf_g,
                        results + segment * sizeof(jf_result));
        start += length;
    }
    return segment;
}

JF_EXPORT void jf_cpu_identity(const jf_params *params, jf_acc *acc) {
    *acc = jf_identity(params);
}
