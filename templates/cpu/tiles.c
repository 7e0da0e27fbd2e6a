/* The CPU kernel: folds one tile of contiguous elements in the fixed order. The library cuts the
 * input into tiles, gathers those that are strided, runs the threads and joins the results.
 *
 * The order joins neighbours, which SIMD instructions are poor at. But aligned runs of JF_STEPS
 * elements are independent subtrees of one shape, so each SIMD lane can fold a run of its own. Once
 * a batch of runs is transposed, every loop over its lanes is the plainest kind there is, and the
 * compiler vectorises it for any operator that it can. The runs' results, a sixteenth of the work,
 * are then folded level by level. Accumulators are kept as one array for each scalar, so that
 * structs vectorise too.
 *
 * Take 3001 elements: five batches give 160 results. The last 441 elements are folded one by one
 * into another; since 160 is a multiple of 32, passing it through the levels as an odd one out
 * joins it where the definition does. Wide operators always go one by one. */

#define JF_EXPORT __attribute__((visibility("default")))

JF_INLINE jf_element jf_advance(jf_element element, i64 count) {
#define JF_ADVANCE(index, type, components)                                                        \
    element.jf_input[index] = (const type *)element.jf_input[index] + count * components;
    JF_EACH_INPUT(JF_ADVANCE)
    return element;
}

JF_INLINE jf_acc jf_map_at(const jf_params *params, jf_element element, i64 position) {
    const jf_indices at = {position, position, 0};
    return jf_map(params, element, at);
}

/* The stack is a binary counter of finished subtrees: element k closes one for each trailing 1 in
 * k, and the last closes all that are open. */
static jf_acc jf_fold_one_by_one(const jf_params *params, jf_element start, i64 first, i64 length) {
    jf_acc open[16]; /* no tile is as long as 2^16 */
    int height = 0;
    for (i64 k = 0;; k++) {
        jf_acc acc = jf_map_at(params, jf_advance(start, k), first + k);
        const bool is_last = k + 1 == length;
        for (i64 carries = is_last ? (1 << height) - 1 : k; carries & 1; carries >>= 1)
            acc = jf_combine(params, open[--height], acc);
        if (is_last)
            return acc;
        open[height++] = acc;
    }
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

#define JF_FOLD_FOUR(Get)                                                                          \
    jf_combine(params, jf_combine(params, Get(0), Get(1)), jf_combine(params, Get(2), Get(3)))

/* Leaves the fold of each run in `level`, from `slot` on. Two rounds of four keep the code small.
 */
JF_INLINE void jf_fold_batch(const jf_params *restrict params, jf_element start, i64 first,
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
    jf_map_at(params, jf_advance(rows, (4 * quarter + k) * JF_LANES + lane),                       \
              first + lane * JF_STEPS + 4 * quarter + k)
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

static jf_acc jf_fold_tile(const jf_params *params, jf_element tile, i64 first, i64 length) {
    jf_level levels[2];
    i64 done = 0;
    for (; done + JF_BATCH_LENGTH <= length; done += JF_BATCH_LENGTH)
        jf_fold_batch(params, jf_advance(tile, done), first + done, &levels[0], done / JF_STEPS);
    i64 count = done / JF_STEPS;
    if (done < length)
        jf_put(&levels[0], count++,
               jf_fold_one_by_one(params, jf_advance(tile, done), first + done, length - done));

    int top = 0;
    for (; count > 1; count = (count + 1) / 2, top ^= 1)
        jf_next_level(params, &levels[top], count, &levels[top ^ 1]);
    return jf_get(&levels[top], 0);
}

#else
#define jf_fold_tile jf_fold_one_by_one
#endif

/* The entry points, whose types src/backend/cpu/module.h repeats. */

JF_EXPORT void jf_cpu_fold(const jf_params *params, const void *const *inputs, i64 first,
                           i64 length, jf_acc *acc) {
    jf_element tile = JF_ZERO;
    for (int input = 0; input < JF_INPUT_COUNT; input++)
        tile.jf_input[input] = inputs[input];
    *acc = jf_fold_tile(params, tile, first, length);
}

JF_EXPORT void jf_cpu_join(const jf_params *params, jf_acc *left, const jf_acc *right) {
    *left = jf_combine(params, *left, *right);
}

JF_EXPORT void jf_cpu_identity(const jf_params *params, jf_acc *acc) {
    *acc = jf_identity(params);
}

JF_EXPORT void jf_cpu_conclude(const jf_params *params, jf_acc *acc, const jf_init *init,
                               i64 length, jf_result *result) {
    jf_conclude(params, acc, init, length, 0, result);
}
