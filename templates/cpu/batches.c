/* Folds a packed tile in the fixed order, with SIMD.
 *
 * The order joins neighbours, which SIMD instructions are poor at. But aligned runs of JF_STEPS
 * elements are independent subtrees of one shape, so each SIMD lane can fold a run of its own. Once
 * a batch of runs is transposed, every loop over its lanes is the plainest kind there is, and the
 * compiler vectorises it for any operator that it can. The runs' results, a sixteenth of the work,
 * are then folded level by level.
 *
 * Take 3001 f32, in 8 lanes: 23 batches give the results of runs 0 to 183. One more, of runs 179 to
 * 186, gives the next three. The last 9 elements are folded in steps, as a run that is short. */
#if JF_UNROLLED && !JF_TAKES_ANY_PART

enum {
    JF_SHORTEST_TILE = JF_BATCH_LENGTH
};

/* Room for a tile's runs, and for a batch's quarters. */
#define JF_COLUMN(type, id, path)                                                                  \
    _Alignas(64) type                                                                              \
        leaf##id[JF_TILE_LENGTH > 4 * JF_BATCH_LENGTH ? JF_TILE_LENGTH / JF_STEPS : 4 * JF_LANES];
typedef struct {
    JF_EACH_LEAF(JF_COLUMN)
} jf_level;

JF_INLINE jf_acc jf_get(const jf_level *level, i64 k) {
    jf_acc acc;
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it takes a tile to be empty. */
    JF_EACH_LEAF(JF_GET)
    return acc;
}

JF_INLINE void jf_put(jf_level *level, i64 k, jf_acc acc) {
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

/* Leaves the fold of each run in `level`, from `slot` on. Two rounds of four keep the code
 * small. */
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

static jf_acc jf_fold_with_simd(const jf_params *params, jf_element tile, jf_indices first,
                                i64 length) {
    jf_level levels[2];
    i64 count = length / JF_STEPS;
    for (i64 next = 0; next < count; next += JF_LANES) {
        const i64 run = next + JF_LANES <= count ? next : count - JF_LANES;
        jf_fold_batch(params, jf_advance(tile, run * JF_STEPS), jf_further(first, run * JF_STEPS),
                      &levels[0], run);
    }
    const i64 done = count * JF_STEPS;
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
