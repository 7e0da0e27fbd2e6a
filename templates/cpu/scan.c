/* The CPU's scan kernel. cuda/scan.cu tells what a result's lefts are. The library finds the
 * groups, gathers what is strided, and runs the threads.
 *
 * A stack holds the lefts of the next element, each at the level of its bit. Element 11 has those
 * at levels 0, 1 and 3. Once the first two are put before it, it is the subtree that level 2 keeps.
 *
 * Along one group, an aligned block of 64 is scanned by itself, and its lefts are then put before
 * all of it with SIMD. Across groups that lie side by side, each has a SIMD lane and a stack. */

/* src/backend/cpu/module.h describes it. */
typedef struct {
    const void *inputs[8];
    const i64 *indices;
    jf_indices first;
    i64 i_step, length, done;
    jf_acc *stack;
    i64 level_stride;
    const jf_init *init;
    i64 is_exclusive;
    char *results;
} jf_scan_part;

JF_INLINE int jf_lowest_bit(u64 bits) {
    return __builtin_ctzll(bits);
}

JF_INLINE void jf_put_result(const jf_params *params, jf_acc acc, const jf_init *init, i64 count,
                             i64 g, char *results, i64 k) {
    jf_write_result(params, &acc, init, count, g, results + k * sizeof(jf_result));
}

JF_INLINE jf_acc jf_prepend_lefts(const jf_params *params, const jf_acc *stack, i64 level_stride,
                                  u64 bits, jf_acc acc) {
    for (; bits != 0; bits &= bits - 1)
        acc = jf_combine(params, stack[jf_lowest_bit(bits) * level_stride], acc);
    return acc;
}

/* The fold of all that a stack holds. It is zeroes, and means nothing, if `done` is 0. */
static jf_acc jf_fold_stack(const jf_params *params, const jf_acc *stack, i64 level_stride,
                            u64 done) {
    const jf_acc none = JF_ZERO;
    return done == 0 ? none
                     : jf_prepend_lefts(params, stack, level_stride, done & (done - 1),
                                        stack[jf_lowest_bit(done) * level_stride]);
}

/* Pushes the subtree of `length` that follows `done` elements. Returns the bits of the lefts that
 * `acc` has not taken in. */
JF_INLINE u64 jf_push(const jf_params *params, jf_acc *stack, u64 done, u64 length, jf_acc *acc) {
    const u64 rest = done & (done + length);
    *acc = jf_prepend_lefts(params, stack, 1, done - rest, *acc);
    stack[jf_lowest_bit(done + length)] = *acc;
    return rest;
}

/* ---- Along one group ---- */

JF_INLINE jf_acc jf_map_in_part(const jf_params *params, const jf_scan_part *part, i64 k) {
    const jf_indices at = {part->indices ? part->indices[k] : part->first.jf_i + k * part->i_step,
                           part->first.jf_j + k, part->first.jf_g};
    return jf_map(params, jf_advance(jf_element_of(part->inputs), k), at);
}

JF_INLINE void jf_scan_in_steps(const jf_params *params, const jf_scan_part *part, i64 k, i64 end) {
    jf_acc before = jf_fold_stack(params, part->stack, 1, part->done + k);
    for (; k < end; k++) {
        const jf_acc own = jf_map_in_part(params, part, k);
        jf_acc acc = own;
        const u64 rest = jf_push(params, part->stack, part->done + k, 1, &acc);
        if (!part->results)
            continue;
        acc = JF_ASSOCIATES_EXACTLY && rest != 0
                  ? jf_combine(params, before, own)
                  : jf_prepend_lefts(params, part->stack, 1, rest, acc);
        jf_put_result(params, part->is_exclusive ? before : acc, part->init,
                      part->first.jf_j + k + !part->is_exclusive, part->first.jf_g, part->results,
                      k);
        before = acc;
    }
}

#if JF_UNROLLED

enum {
    JF_BLOCK = 64,
    JF_RUN = 8 /* is scanned with no SIMD */
};

#define JF_BLOCK_COLUMN(type, id, path) _Alignas(64) type leaf##id[JF_BLOCK];
typedef struct {
    JF_EACH_LEAF(JF_BLOCK_COLUMN)
} jf_block;

JF_INLINE jf_acc jf_block_get(const jf_block *level, int k) {
    jf_acc acc;
    JF_EACH_LEAF(JF_GET)
    return acc;
}

JF_INLINE void jf_block_put(jf_block *level, int k, jf_acc acc) {
    JF_EACH_LEAF(JF_PUT)
}

JF_INLINE void jf_prepend_to_some(const jf_params *params, jf_acc left, jf_block *block, int first,
                                  int count) {
    _Pragma("GCC unroll 1") for (int k = 0; k < count; k++)
        jf_block_put(block, first + k, jf_combine(params, left, jf_block_get(block, first + k)));
}

JF_INLINE void jf_scan_run(const jf_params *params, jf_block *block, int first) {
    jf_acc accs[JF_RUN];
    _Pragma("GCC unroll 8") for (int k = 0; k < JF_RUN; k++) accs[k] =
        jf_block_get(block, first + k);
    _Pragma("GCC unroll 3") for (int level = 0; 1 << level < JF_RUN; level++) {
        _Pragma("GCC unroll 8") for (int k = 0; k < JF_RUN; k++) {
            if (k >> level & 1)
                accs[k] = jf_combine(params, accs[(k >> level << level) - 1], accs[k]);
        }
    }
    _Pragma("GCC unroll 8") for (int k = 0; k < JF_RUN; k++)
        jf_block_put(block, first + k, accs[k]);
}

JF_INLINE void jf_join_halves(const jf_params *params, jf_block *block, int half) {
    for (int first = half; first < JF_BLOCK; first += 2 * half)
        jf_prepend_to_some(params, jf_block_get(block, first - 1), block, first, half);
}

/* Two lefts at a time halve the trips through the block. */
JF_INLINE void jf_prepend_to_block(const jf_params *params, const jf_acc *stack, u64 bits,
                                   jf_block *block) {
    for (; (bits & (bits - 1)) != 0; bits &= bits - 1, bits &= bits - 1) {
        const jf_acc near = stack[jf_lowest_bit(bits)];
        const jf_acc far = stack[jf_lowest_bit(bits & (bits - 1))];
        for (int k = 0; k < JF_BLOCK; k++)
            jf_block_put(block, k,
                         jf_combine(params, far, jf_combine(params, near, jf_block_get(block, k))));
    }
    if (bits != 0)
        jf_prepend_to_some(params, stack[jf_lowest_bit(bits)], block, 0, JF_BLOCK);
}

/* The first loop is the usual case, with no branch to keep it from vectorising. The mask shows the
 * compiler that no count is zero. */
JF_INLINE void jf_conclude_block(const jf_params *params, const jf_scan_part *part, i64 first,
                                 const jf_block *block, char *restrict results) {
    const i64 done = (part->first.jf_j + first) & (((i64)1 << 62) - 1), g = part->first.jf_g;
    const int count = JF_BLOCK - (int)part->is_exclusive;
    if (!part->init)
        for (int k = 0; k < count; k++)
            jf_put_result(params, jf_block_get(block, k), 0, done + k + 1, g, results, k);
    else
        for (int k = 0; k < count; k++)
            jf_put_result(params, jf_block_get(block, k), part->init, done + k + 1, g, results, k);
}

static void jf_scan_block(const jf_params *restrict params, const jf_scan_part *restrict part,
                          i64 first) {
    const u64 done = part->done + first;
    jf_block block;
    if (part->indices)
        for (int k = 0; k < JF_BLOCK; k++)
            jf_block_put(&block, k, jf_map_in_part(params, part, first + k));
    else
        for (int k = 0; k < JF_BLOCK; k++)
            jf_block_put(&block, k, jf_map_in_part(params, part, first + k));
    for (int run = 0; run < JF_BLOCK; run += JF_RUN)
        jf_scan_run(params, &block, run);
    jf_join_halves(params, &block, JF_RUN);
    jf_join_halves(params, &block, 2 * JF_RUN);
    jf_join_halves(params, &block, 4 * JF_RUN);
    jf_acc total = jf_block_get(&block, JF_BLOCK - 1);
    if (part->results) {
        if (!JF_ASSOCIATES_EXACTLY)
            jf_prepend_to_block(params, part->stack, done, &block);
        else if (done != 0)
            jf_prepend_to_some(params, jf_fold_stack(params, part->stack, 1, done), &block, 0,
                               JF_BLOCK);
        if (part->is_exclusive)
            jf_put_result(params, jf_fold_stack(params, part->stack, 1, done), part->init,
                          part->first.jf_j + first, part->first.jf_g, part->results, first);
        jf_conclude_block(params, part, first, &block,
                          part->results + (first + part->is_exclusive) * sizeof(jf_result));
    }
    jf_push(params, part->stack, done, JF_BLOCK, &total);
}

#endif

/* The entry points, which src/backend/cpu/module.h describes. */

JF_EXPORT void jf_cpu_scan_along(const jf_params *params, const jf_scan_part *part) {
    i64 k = 0;
#if JF_UNROLLED
    for (; k + JF_BLOCK <= part->length; k += JF_BLOCK)
        jf_scan_block(params, part, k);
#endif
    if (k < part->length)
        jf_scan_in_steps(params, part, k, part->length);
}

JF_EXPORT i64 jf_cpu_scan_segments(const jf_params *restrict params, const jf_scan_part *column,
                                   const jf_cut *given, i64 segment, i64 end, i64 longest) {
    const jf_cut cut = *given;
    jf_scan_part part = *column;
    for (i64 start = jf_segment_start(&cut, segment); segment < cut.segment_count && start < end;
         segment++) {
        const i64 next = jf_segment_start(&cut, segment + 1);
        if (next - start > longest)
            break;
        part.first.jf_i = cut.first_i - (cut.restarts_index ? start : 0);
        part.first.jf_j = part.done = -start;
        part.first.jf_g = cut.first_g + segment;
        jf_scan_in_steps(params, &part, start, next);
        start = next;
    }
    return segment;
}

JF_EXPORT void jf_cpu_prepend(const jf_params *restrict params, const jf_acc *restrict left,
                              jf_acc *restrict right, i64 width) {
    for (i64 k = 0; k < width; k++)
        right[k] = jf_combine(params, left[k], right[k]);
}

static void jf_prepend_rows(const jf_params *params, const jf_scan_part *part, u64 bits,
                            jf_acc *row) {
    for (; bits != 0; bits &= bits - 1)
        jf_cpu_prepend(params, part->stack + jf_lowest_bit(bits) * part->level_stride, row,
                       part->length);
}

/* An exclusive result is the top of the stack with the rest before it, and an inclusive one is the
 * same after the push. The row at level 63, which no subtree has, is room to work in. */
JF_EXPORT void jf_cpu_scan_across(const jf_params *restrict params,
                                  const jf_scan_part *restrict part) {
    const u64 done = part->done, seen = done + !part->is_exclusive;
    const i64 width = part->length, count = part->first.jf_j + !part->is_exclusive;
    const jf_element start = jf_element_of(part->inputs);
    const jf_indices first = part->first;
    jf_acc *restrict top = part->stack + jf_lowest_bit(done + 1) * part->level_stride;
    for (i64 k = 0; k < width; k++) {
        const jf_indices at = {first.jf_i, first.jf_j, first.jf_g + k};
        top[k] = jf_map(params, jf_advance(start, k), at);
    }
    jf_prepend_rows(params, part, done & ~(done + 1), top);
    if (!part->results)
        return;
    jf_acc *row = part->stack + 63 * part->level_stride;
    if (seen != 0)
        JF_COPY(row, part->stack + jf_lowest_bit(seen) * part->level_stride, width * sizeof *row);
    jf_prepend_rows(params, part, seen & (seen - 1), row);
    jf_cpu_conclude(params, row, part->init, count, first.jf_g, 1, width, part->results);
}
