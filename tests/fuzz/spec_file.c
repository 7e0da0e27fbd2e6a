/* A .jf file, and the last spec in it, which may name the others. */
#include "fuzz.h"

static void keep_name(void *last, const char *name, const char *summary) {
    MUST_HOLD(name[0] != '\0' && strchr(summary, '\n') == NULL);
    free(*(char **)last);
    *(char **)last = copy_of(name, strlen(name));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = path_to(bytes, size, false);
    const jf_spec overrides = {sizeof overrides, .default_type = size % 2 == 0 ? "f32" : "i16"};
    char *name = NULL;
    jf_reducer *reducer = NULL;
    jf_status status = jf_list_specs(path, keep_name, (void *)&name);
    if (status == JF_OK)
        status = jf_reducer_load(fuzz_context(), path, name, &overrides, &reducer);
    free(name);
    check_reducer(status, reducer);
    return 0;
}
