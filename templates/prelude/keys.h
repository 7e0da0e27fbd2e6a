/* Finds an element's group, from the spec's `key` or from the job's keys. */

#define JF_NO_GROUP 0xffffffffu

JF_INLINE u64 jf_stored_key(const void *address, int size) {
    return size == 8   ? *(const u64 *)address
           : size == 4 ? *(const u32 *)address
           : size == 2 ? *(const u16 *)address
                       : *(const u8 *)address;
}

/* Any thread may write the word, and one report is as good as another. */
JF_INLINE void jf_report_key(const jf_keying *keying, u64 key, u64 *word) {
    const u64 largest = ((u64)1 << 61) - 1;
#ifdef __CUDA_ARCH__
    *word = keying->fault | (key < largest ? key : largest);
#else
    __atomic_store_n(word, keying->fault | (key < largest ? key : largest), __ATOMIC_RELAXED);
#endif
}

/* False if the element is in no group. `key` is the job's, unless the spec has its own, and `at`
 * has the element's column as its `g`. */
JF_INLINE bool jf_find_group(const jf_params *params, const jf_keying *keying, jf_element element,
                             jf_indices at, u64 key, u64 *fault, u32 *group) {
#if JF_HAS_KEY
    if (JF_WHERE_GUARDS_KEY && !jf_user_where(params, element, 0, at))
        return false;
    key = (u64)jf_user_key(params, element, 0, at);
#else
    key = keying->are_bools ? key != 0 : key;
#endif
    *group = (u32)key;
    if (key < (u32)keying->limit)
        return true;
    if ((JF_HAS_KEY ? (i64)key >= 0 : key <= keying->greatest) && keying->fault != 0)
        jf_report_key(keying, key, fault);
    return false;
}
