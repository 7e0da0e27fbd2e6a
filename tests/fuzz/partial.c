/* An exported partial, as it is and with its size, hashes and checksum put right. */
#include "fuzz.h"

enum {
    VERSION_AT = 8,
    VERSION = 2,
    SIZE_AT = 16,
    HEADER_SIZE = 56,
    MOST_BYTES = 1 << 20
};

typedef struct exported {
    char bytes[MOST_BYTES];
    size_t size;
} exported;

static void export_to(const jf_partial *partial, exported *to) {
    MUST_HOLD(jf_partial_export(partial, to->bytes, sizeof to->bytes, &to->size) == JF_OK);
}

static bool exports(const jf_partial *partial, const void *bytes, size_t size) {
    static exported now;
    export_to(partial, &now);
    return now.size == size && memcmp(now.bytes, bytes, size) == 0;
}

/* The spec of tests/data/custom-v1.jfp. */
static jf_partial *new_partial(void) {
    static jf_reducer *reducer;
    const jf_spec spec = {
        sizeof spec,       .inputs = "f32 x",         .preamble = "#define HALF 0.5f",
        .where = "x != 0", .combine = "a * HALF - b", .empty = "0"};
    jf_partial *partial = NULL;
    if (reducer == NULL)
        MUST_HOLD(jf_reducer_create(fuzz_context(), &spec, &reducer) == JF_OK);
    MUST_HOLD(jf_partial_create(reducer, NULL, 0, &partial) == JF_OK);
    return partial;
}

/* Bytes that are refused change nothing, and those that are taken come out as they went in, but
 * for the version, which is today's. */
static void import_into(jf_partial *partial, bool is_empty, const char *bytes, size_t size) {
    static exported before;
    float result = 0;
    export_to(partial, &before);
    const jf_status status = jf_partial_import(partial, bytes, size);
    if (status != JF_OK)
        MUST_HOLD(status == JF_ERROR_PARTIAL && exports(partial, before.bytes, before.size));
    else if (is_empty) {
        char *current = copy_of((const uint8_t *)bytes, size);
        current[VERSION_AT] = VERSION;
        seal(current, size);
        MUST_HOLD(exports(partial, current, size));
        free(current);
    }
    const jf_status finished =
        jf_partial_finish(partial, JF_ANY_COUNT, NULL, 0, &result, sizeof result);
    MUST_HOLD(finished == JF_OK || finished == JF_ERROR_PARTIAL);
    jf_partial_destroy(partial);
}

static jf_partial *partial_of_5_to_7(void) {
    const jf_input input = {.data = (float[]){1, 0, 3}};
    const jf_job job = {sizeof job, .ndim = 1, .shape = &(int64_t){3}, .inputs = &input,
                        .input_count = 1};
    jf_partial *partial = new_partial();
    MUST_HOLD(jf_partial_feed(partial, &job, 5) == JF_OK);
    return partial;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static exported of_nothing;
    jf_partial *empty = new_partial();
    export_to(empty, &of_nothing);
    char *mended = copy_of(bytes, size);
    import_into(empty, true, mended, size);
    if (size >= of_nothing.size) {
        memcpy(mended + SIZE_AT, of_nothing.bytes + SIZE_AT, HEADER_SIZE - SIZE_AT);
        memcpy(mended + SIZE_AT, &size, sizeof size);
        seal(mended, size);
        import_into(new_partial(), true, mended, size);
        import_into(partial_of_5_to_7(), false, mended, size);
    }
    free(mended);
    return 0;
}
