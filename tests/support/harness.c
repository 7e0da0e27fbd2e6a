#include "support/harness.h"

#include "support/driver.h"

device_kind device_under_test;
jf_context *context;
sim_controls *stand_in;

const char *device_name(void) {
    return device_under_test == ON_CPU ? "cpu" : "cuda";
}

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (strstr(text, words) != NULL)
        return;
    print_error("expected \"%s\" in:\n%s\n", words, text);
    _fail(file, line);
}

void check_status(jf_status got, jf_status wanted, const char *words, const char *file, int line) {
    if (got != wanted) {
        print_error("status %d, not %d: %s\n", got, wanted, jf_last_error());
        _fail(file, line);
    }
    if (wanted != JF_OK)
        check_contains(jf_last_error(), words, file, line);
}

typedef enum holding_kind {
    HOST_MEMORY,
    DEVICE_MEMORY,
    REDUCER,
    GROUPS,
    VARIABLE,
    PINNED_MEMORY,
    PARTIAL,
    REPLACED_CONTEXT,
    CONTEXT
} holding_kind;

typedef struct holding {
    struct holding *older;
    holding_kind kind;
    void *thing;
} holding;

static holding *holdings;

static void *hold(holding_kind kind, void *thing) {
    holding *newest = malloc(sizeof *newest);
    if (newest == NULL || thing == NULL)
        abort();
    *newest = (holding){holdings, kind, thing};
    holdings = newest;
    return thing;
}

static void free_pinned(void *memory) {
    enter_device(0);
    driver()->free_pinned(memory);
    leave_device(0);
}

void *pinned_memory(const void *bytes, size_t size) {
    void *memory = NULL;
    if (device_under_test == ON_CPU)
        return memcpy(host_memory(size), bytes, size);
    enter_device(0);
    assert_int_equal(driver()->allocate_pinned(&memory, size + (size == 0)), 0);
    leave_device(0);
    return memcpy(hold(PINNED_MEMORY, memory), bytes, size);
}

/* Takes its name, a NUL, and then "=value" if it had one. */
static void restore_variable(const char *saved) {
    const char *value = saved + strlen(saved) + 1;
    if (value[0] == '=')
        setenv(saved, value + 1, 1);
    else
        unsetenv(saved);
}

void set_variable(const char *name, const char *value) {
    const char *old = getenv(name);
    hold(VARIABLE,
         format_text("%s%c%s%s", name, '\0', old != NULL ? "=" : "", old != NULL ? old : ""));
    assert_int_equal(value != NULL ? setenv(name, value, 1) : unsetenv(name), 0);
}

int release_everything(void **state) {
    (void)state;
    while (holdings != NULL) {
        holding *newest = holdings;
        holdings = newest->older;
        if (newest->kind == HOST_MEMORY)
            free(newest->thing);
        else if (newest->kind == DEVICE_MEMORY)
            jf_free(context, newest->thing);
        else if (newest->kind == REDUCER)
            jf_reducer_destroy(newest->thing);
        else if (newest->kind == GROUPS)
            jf_groups_destroy(newest->thing);
        else if (newest->kind == PINNED_MEMORY)
            free_pinned(newest->thing);
        else if (newest->kind == PARTIAL)
            jf_partial_destroy(newest->thing);
        else if (newest->kind == REPLACED_CONTEXT)
            context = newest->thing;
        else if (newest->kind == VARIABLE)
            restore_variable(newest->thing);
        else
            jf_context_destroy(newest->thing);
        free(newest);
    }
    return 0;
}

void *host_memory(size_t size) {
    return hold(HOST_MEMORY, calloc(size > 0 ? size : 1, 1));
}

void *on_device(const void *bytes, size_t size) {
    void *memory = NULL;
    assert_ok(jf_alloc(context, size > 0 ? size : 1, &memory));
    hold(DEVICE_MEMORY, memory);
    assert_ok(jf_copy(context, memory, bytes, size));
    return memory;
}

jf_reducer *reducer_in(jf_context *own_context, const jf_spec *spec) {
    jf_reducer *reducer = NULL;
    assert_ok(jf_reducer_create(own_context, spec, &reducer));
    return hold(REDUCER, reducer);
}

jf_reducer *reducer_for(const jf_spec *spec) {
    return reducer_in(context, spec);
}

jf_reducer *reducer_from(const char *path, const char *name, const jf_spec *overrides) {
    jf_reducer *reducer = NULL;
    assert_ok(jf_reducer_load(context, path, name, overrides, &reducer));
    return hold(REDUCER, reducer);
}

jf_context *context_with(const jf_options *options) {
    jf_context *made = NULL;
    assert_ok(jf_context_create(options, &made));
    return hold(CONTEXT, made);
}

void use_context(const jf_options *options) {
    jf_context *own = context_with(options);
    hold(REPLACED_CONTEXT, context);
    context = own;
}

jf_partial *hold_partial(jf_partial *partial) {
    return hold(PARTIAL, partial);
}

jf_groups *hold_groups(jf_groups *groups) {
    return hold(GROUPS, groups);
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return hold(HOST_MEMORY, length >= 0 ? text : NULL);
}

char *fresh_path(const char *suffix) {
    static int made;
    return format_text("%s/%d%s", scratch_folder, made++, suffix);
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    fseek(file, 0, SEEK_END);
    const long end = ftell(file);
    const size_t length = end > 0 ? (size_t)end : 0;
    char *bytes = host_memory(length + 1);
    fseek(file, 0, SEEK_SET);
    assert_int_equal(fread(bytes, 1, length, file), length);
    fclose(file);
    if (size != NULL)
        *size = length;
    return bytes;
}

jf_status fold(jf_reducer *reducer, jf_job job, const void *data, int64_t count, void *result) {
    const jf_input input = {.data = data};
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = jf_reducer_field_count(reducer, JF_ROLE_INPUTS);
    job.output = result;
    job.output_size = jf_reducer_size(reducer, JF_ROLE_RESULT);
    return jf_run(reducer, &job);
}

jf_stats stats_of(const jf_context *of) {
    jf_stats stats = JF_STATS_INIT;
    assert_ok(jf_context_stats(of, &stats));
    return stats;
}
