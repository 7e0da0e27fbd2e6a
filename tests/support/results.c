#include "support/results.h"

#include <math.h>

char *result_text(const jf_reducer *reducer, const void *result) {
    char *text = format_text("%s", "");
    for (size_t index = 0; index < jf_reducer_field_count(reducer, JF_ROLE_RESULT); index++) {
        const jf_field field = result_field(reducer, index);
        const int digits = field.type == JF_TYPE_F32 || field.type == JF_TYPE_C64 ? 7
                           : is_float_type(field.type)                            ? 15
                                                                                  : 20;
        for (size_t k = 0; k < count_scalars(field); k++) {
            const long double value = result_number(reducer, result, index, (int64_t)k);
            text = format_text("%s %.*Lg", text, digits, isnan(value) ? fabsl(value) : value);
        }
    }
    return text + 1;
}

char *fold_every_way(jf_reducer *reducer, jf_job job, const void *values, int64_t count) {
    uint64_t result[128];
    memset(result, 0xab, sizeof result);
    assert_ok(fold(reducer, job, values, count, result));
    char *text = result_text(reducer, result);
    jf_field input = JF_FIELD_INIT;
    if (jf_reducer_field(reducer, JF_ROLE_INPUTS, 0, &input) != JF_OK || count == 0)
        return text;

    const size_t size = jf_type_size(input.type) * (input.length > 0 ? input.length : 1);
    char *reversed = host_memory((size_t)count * size);
    for (size_t k = 0; k < (size_t)count; k++)
        memcpy(reversed + ((size_t)count - 1 - k) * size, (const char *)values + k * size, size);
    const char *last =
        (char *)on_device(reversed, (size_t)count * size) + (size_t)(count - 1) * size;
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &(jf_input){last, (int64_t[]){-(int64_t)size}, input.type};
    job.input_count = 1;
    job.output = memset(result, 0xab, sizeof result);
    job.output_size = sizeof result;
    job.block_size = 64;
    assert_ok(jf_run(reducer, &job));
    assert_string_equal(result_text(reducer, result), text);
    return text;
}
