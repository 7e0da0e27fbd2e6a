/* The strips kernel: folds a strip of neighbouring columns, with one column in each SIMD lane. That
 * serves groups that lie side by side and, once the library has transposed them, short groups of
 * any layout.
 *
 * Four rows at a time are folded in registers, and a binary counter of strips joins those. A strip
 * keeps one array for each scalar of the accumulator, so that structs vectorise too.
 *
 * Take 11 rows: 0-3 and 4-7 are folded and joined, and 8-9 folded. Row 10 is the last, so it is
 * joined to 8-9, and that to 0-7. Wide operators take one row in each call. */

/* A row's inputs, and the `i` of its elements. */
typedef struct {
    const void *inputs[8];
    i64 i;
} jf_strip_row;

JF_INLINE jf_acc jf_map_in_row(const jf_params *params, jf_element row, i64 i, i64 j, i64 g,
                               i64 column) {
    const jf_indices at = {i, j, g};
    return jf_map(params, jf_advance(row, column), at);
}

#if JF_UNROLLED

#define JF_STRIP_COLUMN(type, id, path) _Alignas(64) type leaf##id[JF_STRIP_WIDTH];
typedef struct {
    JF_EACH_LEAF(JF_STRIP_COLUMN)
} jf_strip;

JF_INLINE jf_acc jf_strip_get(const jf_strip *level, i64 k) {
    jf_acc acc;
    JF_EACH_LEAF(JF_GET)
    return acc;
}

JF_INLINE void jf_strip_put(jf_strip *level, i64 k, jf_acc acc) {
    JF_EACH_LEAF(JF_PUT)
}

/* Of 1, 2 or 4 rows. `j` and `g` are those of the first row's first column. */
static __attribute__((noinline)) void jf_fold_few_rows(const jf_params *restrict params,
                                                       const jf_strip_row *rows, i64 count, i64 j,
                                                       i64 g, i64 output_stride, i64 width,
                                                       jf_strip *restrict strip) {
#define JF_START(k) jf_element_of(rows[k < count ? k : 0].inputs)
#define JF_INDEX(k) rows[k < count ? k : 0].i
    const jf_element starts[] = {JF_START(0), JF_START(1), JF_START(2), JF_START(3)};
    const i64 indices[] = {JF_INDEX(0), JF_INDEX(1), JF_INDEX(2), JF_INDEX(3)};
#define JF_IN_ROW(k) jf_map_in_row(params, starts[k], indices[k], j + k, g, column)
#define JF_EACH_COLUMN(acc)                                                                        \
    for (i64 column = 0; column < width; column++, g += output_stride)                             \
    jf_strip_put(strip, column, acc)
    if (count == 4)
        JF_EACH_COLUMN(JF_FOLD_FOUR(JF_IN_ROW));
    else if (count == 2)
        JF_EACH_COLUMN(jf_combine(params, JF_IN_ROW(0), JF_IN_ROW(1)));
    else
        JF_EACH_COLUMN(JF_IN_ROW(0));
}

static __attribute__((noinline)) void jf_join_strips(const jf_params *restrict params,
                                                     jf_strip *restrict left,
                                                     const jf_strip *restrict right, i64 width) {
    for (i64 k = 0; k < width; k++)
        jf_strip_put(left, k, jf_combine(params, jf_strip_get(left, k), jf_strip_get(right, k)));
}

JF_EXPORT void jf_cpu_fold_rows(const jf_params *params, const jf_strip_row *rows, i64 count,
                                const jf_indices *first, i64 output_stride, i64 width,
                                jf_acc *restrict accs) {
    jf_strip open[7]; /* no call has more than 64 rows */
    int height = 0;
    if (count < 1)
        return;
    for (i64 done = 0; done < count;) {
        const i64 taken = done + 4 <= count ? 4 : done + 2 <= count ? 2 : 1;
        i64 carries = taken == 4 ? done / 4 : 0;
        jf_fold_few_rows(params, rows + done, taken, first->jf_j + done, first->jf_g, output_stride,
                         width, &open[height]);
        done += taken;
        for (carries = done == count ? (1 << height) - 1 : carries; carries & 1;
             carries >>= 1, height--)
            jf_join_strips(params, &open[height - 1], &open[height], width);
        height++;
    }
    for (i64 k = 0; k < width; k++)
        accs[k] = jf_strip_get(&open[0], k);
}

#else

JF_EXPORT void jf_cpu_fold_rows(const jf_params *params, const jf_strip_row *rows, i64 count,
                                const jf_indices *first, i64 output_stride, i64 width,
                                jf_acc *accs) {
    for (i64 k = 0; k < width; k++)
        accs[k] = jf_map_in_row(params, jf_element_of(rows->inputs), rows->i, first->jf_j,
                                first->jf_g + k * output_stride, k);
}

#endif
