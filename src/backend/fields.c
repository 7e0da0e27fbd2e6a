#include "backend/fields.h"

#include "backend/gather.h"
#include "base/numbers.h"

void jf_set_field(jf_fields *fields, size_t field, const jf_layout *layout) {
    fields->shape = (jf_output_shape){(int)JF_MAX(layout->ndim, 1), {{.value = 1}}};
    fields->of[field] = (jf_kernel_field){.data = (char *)layout->inputs[0].origin};
    for (size_t d = 0; d < layout->ndim; d++) {
        fields->shape.extents[d].value = layout->extents[layout->ndim - 1 - d];
        fields->of[field].strides[d] = layout->inputs[0].strides[layout->ndim - 1 - d];
    }
}

static bool steps_evenly(const jf_fields *fields, size_t count, int inner, int outer) {
    for (const jf_kernel_field *field = fields->of; field < fields->of + count; field++)
        if (field->strides[outer] != field->strides[inner] * fields->shape.extents[inner].value)
            return false;
    return true;
}

void jf_simplify_fields(jf_fields *fields, size_t count) {
    jf_divisor *extents = fields->shape.extents;
    int last = 0;
    for (int d = 1; d < fields->shape.ndim; d++) {
        if (extents[d].value == 1 || steps_evenly(fields, count, last, d)) {
            extents[last].value *= extents[d].value;
            continue;
        }
        last += extents[last].value > 1;
        extents[last] = extents[d];
        for (size_t k = 0; k < count; k++)
            fields->of[k].strides[last] = fields->of[k].strides[d];
    }
    fields->shape.ndim = last + 1;
    for (int d = 0; d <= last; d++)
        extents[d] = jf_divisor_of(extents[d].value);
}

static char *place_of(const jf_output_shape *shape, const jf_kernel_field *field, int64_t output) {
    int64_t offset = 0;
    for (int d = 0; d < shape->ndim; output /= shape->extents[d++].value)
        offset += output % shape->extents[d].value * field->strides[d];
    return field->data + offset;
}

void jf_spread_results(const jf_fields *fields, const jf_record *result, const char *results,
                       int64_t first, int64_t count) {
    const int64_t row = fields->shape.extents[0].value;
    for (int64_t done = 0, run = 0; done < count; done += run) {
        run = JF_MIN(count - done, row - (first + done) % row);
        for (size_t k = 0; k < result->count; k++)
            jf_copy_strided(
                place_of(&fields->shape, &fields->of[k], first + done), fields->of[k].strides[0],
                results + (size_t)done * result->size + result->members[k].offset,
                (int64_t)result->size, run, (int64_t)jf_member_size(&result->members[k]));
    }
}
