/* Folds any number of packed elements whose order does not matter, with SIMD: lane l takes every
 * element whose place is l modulo the number of lanes, and in the end the lanes are folded in
 * halves. A round joins two elements before their lane takes them, so that it waits only half as
 * often for the round before.
 *
 * Take 140 f32, in 32 lanes. The lanes start with 32 of them, and a round takes 64. Then they take
 * 32 singly, and lanes 0 to 11 take the rest.
 *
 * argmin and argmax find each tile's best value so, and then look through one tile for the first
 * element that has the best of all. */
#if JF_TAKES_ANY_PART

/* Unrolled whole, a short loop would be lost to the vectoriser. */
#define JF_LANE_LOOP _Pragma("GCC unroll 4")

/* Four vectors of the narrowest scalar hide the latency of most operators. */
enum {
    JF_SHORTEST_TILE = 128 / JF_NARROWEST_SCALAR < 64 ? 128 / JF_NARROWEST_SCALAR : 64
};

#define JF_LANE_COLUMN(type, id, path) _Alignas(64) type leaf##id[JF_SHORTEST_TILE];
typedef struct {
    JF_EACH_LEAF(JF_LANE_COLUMN)
} jf_lanes;

JF_INLINE jf_acc jf_get(const jf_lanes *level, i64 k) {
    jf_acc acc = JF_ZERO;
#if JF_FINDS_EXTREME
    acc.JF_PART0(0).best = level->leaf0[k];
#else
    JF_EACH_LEAF(JF_GET)
#endif
    return acc;
}

JF_INLINE void jf_put(jf_lanes *level, i64 k, jf_acc acc) {
#if JF_FINDS_EXTREME
    level->leaf0[k] = acc.JF_PART0(0).best;
#else
    JF_EACH_LEAF(JF_PUT)
#endif
}

JF_INLINE jf_acc jf_fold_in_lanes(const jf_params *restrict params, jf_element start,
                                  jf_indices first, i64 length) {
    jf_lanes lanes;
#define JF_AT(k) jf_map_at(params, start, first, 0, k)
#define JF_TAKE(k, item) jf_put(&lanes, k, jf_combine(params, jf_get(&lanes, k), item))
    for (i64 k = 0; k < JF_SHORTEST_TILE; k++)
        jf_put(&lanes, k, JF_AT(k));
    i64 done = JF_SHORTEST_TILE;
    for (; done + 2 * JF_SHORTEST_TILE <= length; done += 2 * JF_SHORTEST_TILE)
        JF_LANE_LOOP for (i64 k = 0; k < JF_SHORTEST_TILE; k++)
            JF_TAKE(k, jf_combine(params, JF_AT(done + k), JF_AT(done + JF_SHORTEST_TILE + k)));
    for (; done < length; done += JF_SHORTEST_TILE) {
        const i64 taken = length - done < JF_SHORTEST_TILE ? length - done : JF_SHORTEST_TILE;
        for (i64 k = 0; k < taken; k++)
            JF_TAKE(k, JF_AT(done + k));
    }
    for (i64 half = JF_SHORTEST_TILE / 2; half > 0; half /= 2)
        for (i64 k = 0; k < half; k++)
            JF_TAKE(k, jf_get(&lanes, half + k));
    return jf_get(&lanes, 0);
}

#if JF_FINDS_EXTREME

/* Where any value is NaN, so is the best. */
JF_INLINE bool jf_is_as_good(jf_acc acc, jf_acc best) {
    return (acc.JF_PART0(0).best == best.JF_PART0(0).best) |
           (acc.JF_PART0(0).best != acc.JF_PART0(0).best);
}

/* The best value, with the start of the first tile that has it as its place. The last tile takes
 * what is left over, so that none is too short. */
JF_INLINE jf_acc jf_find_best_tile(const jf_params *params, jf_element start, jf_indices first,
                                   i64 length) {
    jf_acc best = JF_ZERO;
    for (i64 done = 0, taken = 0; done < length; done += taken) {
        taken = length - done < 2 * JF_TILE_LENGTH ? length - done : JF_TILE_LENGTH;
        jf_acc next =
            jf_fold_in_lanes(params, jf_advance(start, done), jf_further(first, done), taken);
        next.JF_PART0(0).at = done;
        best = done == 0 ? next : jf_combine(params, best, next);
    }
    return best;
}

static jf_acc jf_fold_with_simd(const jf_params *params, jf_element start, jf_indices first,
                                i64 length) {
    const jf_acc best = jf_find_best_tile(params, start, first, length);
    i64 done = best.JF_PART0(0).at;
    for (; done + JF_SHORTEST_TILE < length; done += JF_SHORTEST_TILE) {
        int found = 0;
        JF_LANE_LOOP for (i64 k = 0; k < JF_SHORTEST_TILE; k++) found +=
            jf_is_as_good(JF_AT(done + k), best);
        if (found > 0)
            break;
    }
    while (done + 1 < length && !jf_is_as_good(JF_AT(done), best))
        done++;
    return JF_AT(done);
}

#else

static jf_acc jf_fold_with_simd(const jf_params *params, jf_element start, jf_indices first,
                                i64 length) {
    return jf_fold_in_lanes(params, start, first, length);
}

#endif
#endif
