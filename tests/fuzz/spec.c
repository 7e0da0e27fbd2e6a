/* A spec from C. Its fields, in the order of jf_spec, are split by '@', which no spec may hold. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    jf_spec spec = JF_SPEC_INIT;
    const char **const slots[] = {&spec.inputs, &spec.params,       &spec.where,    &spec.map,
                                  &spec.op,     &spec.acc,          &spec.combine,  &spec.empty,
                                  &spec.finish, &spec.out,          &spec.preamble, &spec.order,
                                  &spec.types,  &spec.default_type, &spec.key};
    enum {
        FIELDS = sizeof slots / sizeof *slots
    };
    /* Each has an allocation of its own, so that reading past its end shows. */
    char *fields[FIELDS] = {NULL};
    for (size_t k = 0, at = 0; k < FIELDS && at < size; k++) {
        const uint8_t *end = memchr(bytes + at, '@', size - at);
        const size_t length = end != NULL ? (size_t)(end - bytes) - at : size - at;
        *slots[k] = fields[k] = copy_of(bytes + at, length);
        at += length + 1;
    }
    jf_reducer *reducer = NULL;
    const jf_status status = jf_reducer_create(fuzz_context(), &spec, &reducer);
    for (size_t k = 0; k < FIELDS; k++)
        free(fields[k]);
    check_reducer(status, reducer);
    return 0;
}
