/* Tables on the CPU, where one thread has each at a time. prelude/entries.h has the entries, and
 * src/backend/cpu/module.h the entry points.
 *
 * Take `count` by the keys 2, 0, 2: the elements add 1 to the counts of entries 2, 0 and 2. */

#if JF_SUMS_EXACTLY
/* Any fold of a tile is a table of one entry, which few elements have to touch. */
static jf_acc jf_take_steps(const jf_params *params, jf_element start, jf_indices first,
                            const i64 *indices, i64 length) {
    _Alignas(8) u32 entry[JF_ENTRY_WORDS];
    jf_pending held;
    jf_clear_pending(params, &held);
    jf_clear_entry(params, entry, false);
    for (i64 k = 0; k < length; k++) {
        jf_pending own;
        if (!jf_start_pending(params, jf_advance(start, k), jf_indices_at(first, indices, k),
                              &own) ||
            jf_join_pending(params, &held, &own))
            continue;
        jf_add_pending(params, entry, false, &held);
        held = own;
    }
    jf_add_pending(params, entry, false, &held);
    jf_acc acc = JF_ZERO;
    jf_read_entry(entry, jf_count_in(entry, false), &acc);
    return acc;
}
#endif

JF_EXPORT void jf_cpu_clear_table(const jf_params *params, u32 *table, i64 count) {
    for (i64 k = 0; k < count; k++)
        jf_clear_entry(params, table + k * JF_ENTRY_WORDS, false);
}

JF_EXPORT void jf_cpu_fill_table(const jf_params *restrict params, const void *const *inputs,
                                 const jf_indices *first, const u32 *groups, i64 length,
                                 u32 *restrict table) {
    const jf_element start = jf_element_of(inputs);
    for (i64 k = 0; k < length; k++) {
        const jf_indices at = {first->jf_i + k, first->jf_j + k, first->jf_g + groups[k]};
        jf_pending own;
        if (groups[k] != JF_NO_GROUP && jf_start_pending(params, jf_advance(start, k), at, &own))
            jf_add_pending(params, table + (i64)groups[k] * JF_ENTRY_WORDS, false, &own);
    }
}

JF_EXPORT void jf_cpu_merge_tables(const jf_params *params, u32 *table, const u32 *from,
                                   i64 count) {
    for (i64 at = 0; at < count * JF_ENTRY_WORDS; at += JF_ENTRY_WORDS)
        jf_merge_entry(params, table + at, false, from + at, jf_count_in(from + at, false));
}

JF_EXPORT void jf_cpu_finish_table(const jf_params *params, const u32 *table, const jf_init *init,
                                   i64 g, i64 count, char *results) {
    for (i64 k = 0; k < count; k++) {
        const u64 length = jf_count_in(table + k * JF_ENTRY_WORDS, false);
        jf_acc acc = JF_ZERO;
        jf_read_entry(table + k * JF_ENTRY_WORDS, length, &acc);
        jf_write_result(params, &acc, init, (i64)length, g + k, results + k * sizeof(jf_result));
    }
}

JF_EXPORT void jf_cpu_tally_table(const u32 *table, i64 count, jf_tally *tallies) {
    for (i64 k = 0; k < count; k++)
        jf_read_tally(table + k * JF_ENTRY_WORDS, tallies + k);
}
