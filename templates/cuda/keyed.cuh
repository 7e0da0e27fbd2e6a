/* Loads elements together with the job's keys, which lie like one more input. */
namespace jf_kernel {

template <int Length>
struct Batch {
    Elements<Length> elements;
    u64 keys[Length];
};

struct Place {
    jf_element element;
    const char *key;
};

JF_INLINE Place move_along(Place place, const jf_kernel_layout &layout, i64 index) {
    unravel(layout, index, [&](const jf_kernel_axis &axis, i64 steps) {
        place.element = step_along(place.element, axis, steps);
        place.key += steps * axis.strides[JF_INPUT_COUNT];
    });
    return place;
}

/* Of position 0. A spec with as many inputs as there can be gets no keys. */
JF_INLINE Place place_of_column(const jf_kernel_job &job, const jf_kernel_layout &columns,
                                i64 column) {
    return move_along({origin_of(job), job.inputs[JF_INPUT_COUNT % JF_KERNEL_MAX_INPUTS]}, columns,
                      column);
}

JF_INLINE bool has_stored_keys(const jf_keying &keying) {
    return !JF_HAS_KEY && keying.key_size != 0;
}

template <int Length>
JF_INLINE void load_one(const jf_keying &keying, Place place, Batch<Length> &batch, int k) {
    copy_element(element_of(batch.elements, k), place.element);
    batch.keys[k] = has_stored_keys(keying) ? jf_stored_key(place.key, keying.key_size) : 0;
}

template <int Length>
JF_INLINE bool find_group(const jf_params *params, const jf_keying &keying, const jf_cut &cut,
                          const Batch<Length> &batch, int k, i64 column, i64 position, u64 *fault,
                          u32 &group) {
    const jf_indices at = {cut.first_i + position, cut.first_i + position,
                           keying.first_column + column};
    return jf_find_group(params, &keying, element_of(batch.elements, k), at, batch.keys[k], fault,
                         &group);
}

} // namespace jf_kernel
