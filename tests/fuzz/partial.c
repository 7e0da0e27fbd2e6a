/* An exported partial, as it is and with its size, hashes and checksum put right. */
#include "fuzz.h"

enum {
    SIZE_AT = 16,
    HEADER_SIZE = 56,
    CHECKSUM_SIZE = 16,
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

/* The jobs of the files in tests/data: a flat array, columns and keys. */
enum {
    KINDS = 3
};

static jf_partial *new_partial(int kind) {
    static jf_reducer *reducers[KINDS];
    const jf_spec custom = {
        sizeof custom,     .inputs = "f32 x",         .preamble = "#define HALF 0.5f",
        .where = "x != 0", .combine = "a * HALF - b", .empty = "0"};
    const jf_spec sums = {sizeof sums, .inputs = "u32 x", .op = "sum, count"};
    const jf_job whole = {sizeof whole,
                          .ndim = 2,
                          .shape = (int64_t[]){4, 3},
                          .grouping = kind == 1 ? JF_GROUPING_AXES : JF_GROUPING_ALL,
                          .axes = kind == 1,
                          .group_count = kind == 1 ? 0 : 3};
    jf_partial *partial = NULL;
    if (reducers[kind] == NULL)
        MUST_HOLD(jf_reducer_create(fuzz_context(), kind == 0 ? &custom : &sums, &reducers[kind]) ==
                  JF_OK);
    MUST_HOLD((kind == 0 ? jf_partial_create(reducers[kind], NULL, 0, &partial)
                         : jf_partial_create_for(reducers[kind], &whole, &partial)) == JF_OK);
    return partial;
}

static jf_partial *fed_partial(int kind) {
    const jf_input input = {.data = (float[]){1, 0, 3}},
                   keys = {(int32_t[]){0, 1, 1}, NULL, JF_TYPE_I32};
    const jf_job job = {sizeof job,       .ndim = 2,        .shape = (int64_t[]){1, 3},
                        .inputs = &input, .input_count = 1, .keys = kind == 2 ? &keys : NULL};
    jf_partial *partial = new_partial(kind);
    MUST_HOLD(jf_partial_feed_block(partial, &job, (int64_t[]){kind == 0 ? 5 : 0, 0}, NULL) ==
              JF_OK);
    return partial;
}

/* Bytes that are refused change nothing. After any others, the partial's own export opens, and
 * comes out as it went in. */
static void import_into(jf_partial *partial, int kind, const char *bytes, size_t size) {
    static exported before, after;
    int64_t results[6];
    export_to(partial, &before);
    const jf_status status = jf_partial_import(partial, bytes, size);
    MUST_HOLD(status == JF_OK ||
              (status == JF_ERROR_PARTIAL && exports(partial, before.bytes, before.size)));
    jf_partial *again = new_partial(kind);
    export_to(partial, &after);
    MUST_HOLD(jf_partial_import(again, after.bytes, after.size) == JF_OK &&
              exports(again, after.bytes, after.size));
    const jf_status finished =
        jf_partial_finish(partial, JF_ANY_COUNT, NULL, 0, results, sizeof results);
    MUST_HOLD(finished == JF_OK || finished == JF_ERROR_PARTIAL);
    jf_partial_destroy(again);
    jf_partial_destroy(partial);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static exported of_nothing;
    for (int kind = 0; kind < KINDS; kind++) {
        jf_partial *empty = new_partial(kind);
        export_to(empty, &of_nothing);
        char *mended = copy_of(bytes, size);
        import_into(empty, kind, mended, size);
        if (size >= HEADER_SIZE + CHECKSUM_SIZE) {
            memcpy(mended + SIZE_AT, of_nothing.bytes + SIZE_AT, HEADER_SIZE - SIZE_AT);
            memcpy(mended + SIZE_AT, &size, sizeof size);
            seal(mended, size);
            import_into(new_partial(kind), kind, mended, size);
            import_into(fed_partial(kind), kind, mended, size);
        }
        free(mended);
    }
    return 0;
}
