#include "api/reach.h"

#include <inttypes.h>

/* Takes in the reservations that lie next to the region, as far as the bytes reach. */
static void extend_region(jf_device *device, jf_reach bytes, jf_region *region) {
    const uintptr_t address = (uintptr_t)bytes.address;
    jf_region next;
    while ((uintptr_t)bytes.above > region->end - address &&
           device->backend->locate(device, (const void *)region->end, &next) == JF_OK &&
           next.may_continue && next.end > region->end)
        region->end = next.end;
    while ((uintptr_t)bytes.below > address - region->begin &&
           device->backend->locate(device, (const void *)(region->begin - 1), &next) == JF_OK &&
           next.may_continue && next.begin < region->begin)
        region->begin = next.begin;
}

/* Knowing the allocation can prove an overrun, though not its absence. On a GPU an overrun would
 * cost the whole process its device. */
jf_status jf_locate(jf_device *device, jf_reach bytes, jf_region *region) {
    const char *quote = bytes.name[0] != '\0' ? "'" : "";
    if (bytes.address == NULL)
        return jf_refuse_argument("%s%s%s%s is NULL", bytes.what, quote, bytes.name, quote);
    const jf_status status = device->backend->locate(device, bytes.address, region);
    if (status != JF_OK)
        return jf_fail(status, "%s%s%s%s: %s", bytes.what, quote, bytes.name, quote,
                       jf_last_error());
    if (region->may_continue)
        extend_region(device, bytes, region);
    const uintptr_t address = (uintptr_t)bytes.address;
    const bool overruns =
        region->end > region->begin && ((uintptr_t)bytes.below > address - region->begin ||
                                        (uintptr_t)bytes.above > region->end - address);
    region->is_pinned &= !overruns;
    if (overruns && region->is_on_device)
        return jf_refuse_argument(
            "%s%s%s%s would reach bytes %" PRId64 " to %" PRId64
            " of a device allocation of %" PRIuPTR,
            bytes.what, quote, bytes.name, quote, (int64_t)(address - region->begin) - bytes.below,
            (int64_t)(address - region->begin) + bytes.above, region->end - region->begin);
    return JF_OK;
}

jf_status jf_measure_view(const jf_layout *layout, size_t input, jf_reach *bytes) {
    const jf_view *view = &layout->inputs[input];
    bytes->address = (const void *)view->origin;
    bytes->above = view->element_size;
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(view->strides[axis], layout->extents[axis] - 1, &reach) ||
            (reach < 0 ? __builtin_sub_overflow(bytes->below, reach, &bytes->below)
                       : __builtin_add_overflow(bytes->above, reach, &bytes->above)) ||
            bytes->below > JF_MOST_ELEMENTS || bytes->above > JF_MOST_ELEMENTS - bytes->below)
            return jf_refuse_argument("%s'%s' would span more than 2^62 bytes", bytes->what,
                                      bytes->name);
    }
    return JF_OK;
}

const char *jf_describe_type(jf_type type) {
    if (type == JF_TYPE_NONE)
        return "not set";
    return jf_type_name(type) != NULL ? jf_type_name(type) : "of an unknown type";
}
