/* Gives each element of a packed tile its group; src/backend/cpu/module.h has the entry point. */

JF_EXPORT void jf_cpu_find_groups(const jf_params *restrict params, const void *const *inputs,
                                  const jf_indices *first, const jf_keying *given, i64 length,
                                  u32 *restrict groups, u64 *fault) {
    const jf_keying keying = *given;
    const jf_element start = jf_element_of(inputs);
    const char *keys = JF_HAS_KEY ? 0 : inputs[JF_INPUT_COUNT];
    for (i64 k = 0; k < length; k++) {
        const u64 key = JF_HAS_KEY ? 0 : jf_stored_key(keys + k * keying.key_size, keying.key_size);
        if (!jf_find_group(params, &keying, jf_advance(start, k), jf_further(*first, k), key, fault,
                           groups + k))
            groups[k] = JF_NO_GROUP;
    }
}
