#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"

jf_context *fuzz_context(void) {
    static jf_context *context;
    const jf_options options = {.struct_size = sizeof options, .device = "cpu", .cache_dir = ""};
    if (context == NULL)
        MUST_HOLD(jf_context_create(&options, &context) == JF_OK);
    return context;
}

char *copy_of(const void *bytes, size_t size) {
    char *copy = calloc(size + 1, 1);
    MUST_HOLD(copy != NULL);
    return memcpy(copy, bytes, size);
}

const char *path_to(const void *bytes, size_t size, bool is_pipe) {
    static int ends[2] = {-1, -1};
    static char path[32];
    if (ends[0] >= 0)
        close(ends[0]);
    if (is_pipe)
        MUST_HOLD(pipe2(ends, O_NONBLOCK) == 0);
    else
        ends[0] = ends[1] = memfd_create("input", 0);
    MUST_HOLD(write(ends[1], bytes, size) >= 0);
    if (is_pipe)
        close(ends[1]);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    return path;
}

static void check_record(const jf_reducer *reducer, jf_role role) {
    size_t end = 0;
    for (size_t k = 0; k < jf_reducer_field_count(reducer, role); k++) {
        jf_field field = JF_FIELD_INIT;
        MUST_HOLD(jf_reducer_field(reducer, role, k, &field) == JF_OK);
        const size_t size = field.is_pointer ? sizeof(void *) : jf_type_size(field.type);
        MUST_HOLD(size > 0 && field.offset >= end && field.offset % size == 0);
        end = field.offset + size * (field.length > 0 ? field.length : 1);
    }
    MUST_HOLD(end <= jf_reducer_size(reducer, role) &&
              end <= (role == JF_ROLE_PARAMS ? JF_MAX_RECORD_SIZE : JF_MAX_RESULT_SIZE));
}

/* The first kernel that the spec has for that target. */
static void check_source(const jf_reducer *reducer, const char *target) {
    char *source = NULL;
    MUST_HOLD(jf_reducer_source(reducer, &(jf_build){sizeof(jf_build), target, NULL, 0}, &source) ==
              JF_OK);
    jf_source_free(source);
}

void check_reducer(jf_status status, jf_reducer *reducer) {
    static const max_align_t params[1024 / sizeof(max_align_t)];
    if (status != JF_OK) {
        MUST_HOLD(reducer == NULL && jf_last_error()[0] != '\0');
        return;
    }
    for (jf_role role = JF_ROLE_RESULT; role <= JF_ROLE_INIT; role++)
        check_record(reducer, role);
    check_source(reducer, "cpu");
    check_source(reducer, "sm_90");

    /* This hashes every token. */
    jf_partial *partial = NULL;
    MUST_HOLD(jf_partial_create(reducer, params, jf_reducer_size(reducer, JF_ROLE_PARAMS),
                                &partial) == JF_OK ||
              strstr(jf_last_error(), "takes no 'key'") != NULL);
    jf_partial_destroy(partial);
    jf_reducer_destroy(reducer);
}

void seal(char *bytes, size_t size) {
    if (size < sizeof(jf_hash))
        return;
    const jf_hash checksum = jf_hash_bytes(bytes, size - sizeof checksum);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
}
