/* Each allocation and each driver call fails in turn. A status must come back, nothing may leak,
 * and the same call must then work, or say that the device is lost.
 *
 * A story is a few calls that end in some bytes, which must be those of a run with no failure. It
 * holds what it makes in `now`, and takes no memory from the harness, whose allocations would
 * count. */
#include "support/allocations.h"
#include "support/definition.h"

enum {
    COUNT = 1500,
    OUT_OF_MEMORY = 2,
    ILLEGAL_ADDRESS = 700
};

typedef enum fault {
    NO_FAULT,
    ALLOCATION_FAILS,
    DRIVER_REFUSES,
    DEVICE_IS_LOST
} fault;

static struct {
    fault kind;
    long at;
    jf_compile_policy compile;
    const char *folder;
    const float *values;
} setting;

static struct {
    jf_context *context;
    jf_reducer *reducer;
    jf_groups *groups;
    jf_partial *partials[2];
    void *memory;
    char bytes[1024];
} now;

static void start_counting(void) {
    if (setting.kind == ALLOCATION_FAILS) {
        allocations_until_failure = setting.at;
    } else if (setting.kind != NO_FAULT) {
        stand_in->injected_status =
            setting.kind == DEVICE_IS_LOST ? ILLEGAL_ADDRESS : OUT_OF_MEMORY;
        stand_in->calls_until_failure = setting.at;
    }
}

/* Returns whether the failure was reached. */
static bool stop_counting(void) {
    const long left =
        allocations_until_failure + (stand_in != NULL ? stand_in->calls_until_failure : 0);
    allocations_until_failure = 0;
    if (stand_in != NULL)
        stand_in->calls_until_failure = 0;
    return left == 0;
}

static bool is_lost(void) {
    return stand_in != NULL && stand_in->is_lost;
}

/* A kernel that can't be read or loaded is a miss, and a GPU that can't be opened is not there. */
static void check_failure(jf_status status) {
    const char *message = jf_last_error();
    assert_contains(message, is_lost() ? "the device is lost" : "memory");
    if (now.context == NULL && setting.kind != ALLOCATION_FAILS)
        assert_int_equal(status, JF_ERROR_NO_DEVICE);
    else if (is_lost())
        assert_int_equal(status, JF_ERROR_DEVICE_LOST);
    else if (strstr(message, "compiling is turned off") != NULL)
        assert_int_equal(status, JF_ERROR_NO_COMPILER);
    else
        assert_int_equal(status, JF_ERROR_MEMORY);
}

/* Makes a call and, if that fails, makes it again. A story ends where the device is lost. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        const jf_status first_status = (call);                                                     \
        if (first_status == JF_OK)                                                                 \
            break;                                                                                 \
        check_failure(first_status);                                                               \
        if (is_lost()) {                                                                           \
            check_failure(call);                                                                   \
            return;                                                                                \
        }                                                                                          \
        assert_ok(call);                                                                           \
    } while (0)

#define OWN_OPTIONS                                                                                \
    OPTIONS(.cache_dir = setting.folder, .compile = setting.compile, .piece_size = 4096)
#define SUBTRACTION SPEC(.inputs = "f32 x", .combine = "a - b", .empty = "0")

static void open_reducer(const jf_spec *spec) {
    assert_ok(jf_context_create(OWN_OPTIONS, &now.context));
    assert_ok(jf_reducer_create(now.context, spec, &now.reducer));
    start_counting();
}

static void open_subtraction(void) {
    open_reducer(SUBTRACTION);
}

static jf_status run_over(const void *values, size_t ndim, const int64_t *shape, jf_job job) {
    const jf_input input = {.data = values};
    job.ndim = ndim;
    job.shape = shape;
    job.inputs = &input;
    job.input_count = 1;
    job.output = now.bytes;
    job.output_size = sizeof now.bytes;
    return jf_run(now.reducer, &job);
}

static void load_specs(void) {
    const jf_spec fused =
        *SPEC(.types = "f32, i8", .params = "f32 limit", .where = "x < limit", .map = "{x, y}",
              .op = "argmax, var", .finish = "a.var[0]", .out = "f64", .preamble = "#define TWO 2");
    char *source = NULL;
    start_counting();
    STEP(jf_context_create(OWN_OPTIONS, &now.context));
    STEP(jf_reducer_load(now.context, "tools/examples/gallery.jf", "top4",
                         SPEC(.default_type = "f32"), &now.reducer));
    jf_reducer_destroy(now.reducer);
    STEP(jf_reducer_create(now.context, &fused, &now.reducer));
    STEP(jf_reducer_source(now.reducer, NULL, &source));
    for (size_t at = 0; source[at] != '\0'; at++)
        ((unsigned char *)now.bytes)[at % sizeof now.bytes] ^= (unsigned char)source[at];
    jf_source_free(source);
}

/* It takes more than one block, and so scratch. */
static void fold_device_data(void) {
    open_subtraction();
    STEP(jf_alloc(now.context, COUNT * sizeof(float), &now.memory));
    STEP(jf_copy(now.context, now.memory, setting.values, COUNT * sizeof(float)));
    STEP(run_over(now.memory, 1, (int64_t[]){COUNT}, JOB(.block_size = 32)));
    STEP(jf_wait(now.context, NULL));
}

static void fold_host_columns(void) {
    open_subtraction();
    STEP(run_over(setting.values, 2, (int64_t[]){COUNT / 3, 3},
                  JOB(.grouping = JF_GROUPING_AXES, .axes = 1)));
}

static int read_values(void *user, size_t input, int64_t offset, size_t size, void *to) {
    (void)user;
    const void *from =
        input == JF_OFFSETS_INPUT ? (const void *)(int32_t[]){0, 3, 3, 700} : setting.values;
    memcpy(to, (const char *)from + offset, size);
    return 0;
}

static void fold_segments_that_are_read(void) {
    open_subtraction();
    STEP(jf_run(now.reducer,
                &JOB(.ndim = 1, .shape = (int64_t[]){COUNT / 2}, .input_count = 1,
                     .inputs = &(jf_input){.strides = (int64_t[]){8}}, .read = read_values,
                     .grouping = JF_GROUPING_OFFSETS, .offset_type = JF_TYPE_I32,
                     .segment_count = 3, .output = now.bytes, .output_size = sizeof now.bytes)));
}

static void fold_by_keys(void) {
    const uint8_t keys[] = {2, 0, 2, 9, 0, 2};
    open_subtraction();
    STEP(jf_groups_create(
        now.context,
        KEYS(.data = keys, .type = JF_TYPE_U8, .count = 6, .group_count = 3, .skips_keys = 1),
        &now.groups));
    STEP(run_over(setting.values, 1, (int64_t[]){6},
                  JOB(.grouping = JF_GROUPING_GROUPS, .groups = now.groups)));
}

static void fill_a_table(void) {
    open_reducer(SPEC(.inputs = "f32 x", .op = "count, exact_sum", .key = "i % 5"));
    STEP(run_over(setting.values, 1, (int64_t[]){COUNT}, JOB(.group_count = 5)));
}

static void select_into_fields(void) {
    const jf_field_array fields[] = {{now.bytes, NULL, JF_TYPE_F32},
                                     {now.bytes + 64, NULL, JF_TYPE_I64}};
    const jf_job job =
        JOB(.ndim = 2, .shape = (int64_t[]){2, COUNT / 2}, .grouping = JF_GROUPING_AXES, .axes = 2,
            .inputs = &(jf_input){.data = setting.values}, .input_count = 1, .fields = fields,
            .field_count = 2);
    open_reducer(SPEC(.inputs = "f32 x", .op = "top(3)"));
    STEP(jf_prepare_job(now.reducer, &job, NULL));
    STEP(jf_run(now.reducer, &job));
}

static void scan_segments_and_keys(void) {
    const uint8_t keys[] = {2, 0, 2, 1, 0, 2};
    open_subtraction();
    STEP(run_over(setting.values, 1, (int64_t[]){6},
                  JOB(.scan = JF_SCAN_EXCLUSIVE, .keys = &(jf_input){keys, NULL, JF_TYPE_U8},
                      .group_count = 3)));
    STEP(run_over(setting.values, 1, (int64_t[]){250},
                  JOB(.scan = JF_SCAN_INCLUSIVE, .reverses = 1, .grouping = JF_GROUPING_OFFSETS,
                      .offsets = (int32_t[]){6, 9, 200}, .offset_type = JF_TYPE_I32,
                      .segment_count = 2)));
}

static jf_status feed(jf_partial *partial, int64_t first, int64_t count) {
    return jf_partial_feed(partial,
                           &JOB(.ndim = 1, .shape = &count, .input_count = 1,
                                .inputs = &(jf_input){.data = setting.values + first}),
                           first);
}

static void scan_after_a_partial(void) {
    open_subtraction();
    STEP(jf_partial_create(now.reducer, NULL, 0, &now.partials[0]));
    STEP(feed(now.partials[0], 0, 3));
    STEP(run_over(setting.values, 1, (int64_t[]){9},
                  JOB(.scan = JF_SCAN_INCLUSIVE, .after = now.partials[0])));
}

static void fold_in_parts(void) {
    size_t size = 0;
    open_subtraction();
    STEP(jf_partial_create(now.reducer, NULL, 0, &now.partials[0]));
    STEP(jf_partial_copy(now.partials[0], &now.partials[1]));
    STEP(feed(now.partials[0], 6, 1));
    STEP(feed(now.partials[0], 0, 3));
    STEP(feed(now.partials[1], 3, 3));
    STEP(jf_partial_export(now.partials[1], now.bytes, sizeof now.bytes, &size));
    STEP(jf_partial_import(now.partials[0], now.bytes, size));
    STEP(jf_partial_finish(now.partials[0], 7, NULL, 0, now.bytes, sizeof(float)));
    jf_partial_destroy(now.partials[1]);
    STEP(jf_partial_create(now.reducer, NULL, 0, &now.partials[1]));
    STEP(jf_partial_merge(now.partials[1], now.partials[0]));
    STEP(
        jf_partial_export(now.partials[1], now.bytes + sizeof(float), sizeof now.bytes / 2, &size));
}

/* Two devices share the first block, and each block has two ranges of each of two outputs. */
static void fold_in_blocks(void) {
    const jf_input input = {setting.values, (int64_t[]){0, 4, 4}, JF_TYPE_F32};
    const jf_job block =
        JOB(.ndim = 3, .shape = (int64_t[]){2, 2, 3}, .inputs = &input, .input_count = 1);
    open_subtraction();
    STEP(jf_partial_create_for(
        now.reducer,
        &JOB(.ndim = 3, .shape = (int64_t[]){2, 2, 6}, .grouping = JF_GROUPING_AXES, .axes = 6),
        &now.partials[0]));
    STEP(jf_partial_create_like(now.partials[0], &now.partials[1]));
    STEP(jf_partial_feed_shared(now.partials, 2, &block, (int64_t[]){0, 0, 3}, NULL));
    STEP(jf_partial_feed_block(now.partials[0], &block, (int64_t[]){0, 0, 0}, NULL));
    STEP(jf_partial_finish(now.partials[0], 24, NULL, 0, now.bytes, 2 * sizeof(float)));
}

static int read_ones(void *user, size_t input, int64_t offset, size_t size, void *to) {
    (void)user, (void)input, (void)offset;
    memset(to, 1, size);
    return 0;
}

static int write_result(void *user, const void *results, size_t count) {
    memcpy(user, results, count * sizeof(uint64_t));
    return 0;
}

/* Enough bytes for a crew of threads to gather them, in few elements. */
static void fold_on_threads(void) {
    assert_ok(jf_context_create(
        OPTIONS(.cache_dir = setting.folder, .compile = setting.compile, .threads = 2),
        &now.context));
    assert_ok(jf_reducer_create(
        now.context, SPEC(.inputs = "u64 x[128]", .map = "x[127]", .op = "sum"), &now.reducer));
    const jf_job job =
        JOB(.ndim = 1, .shape = (int64_t[]){4100}, .inputs = &(jf_input){NULL}, .input_count = 1,
            .read = read_ones, .write = write_result, .user = now.bytes);
    start_counting();
    STEP(jf_prepare(now.reducer, &job, NULL));
    STEP(jf_run(now.reducer, &job));
}

/* With no memory for the counter-example, the verdict still comes. */
static jf_status find_broken_law(void) {
    const jf_status status = jf_reducer_check(now.reducer, NULL, 0);
    assert_int_not_equal(status, JF_OK);
    return status == JF_ERROR_LAW ? JF_OK : status;
}

static void check_laws(void) {
    assert_ok(jf_context_create(
        OPTIONS(.device = "cpu", .cache_dir = setting.folder, .compile = setting.compile),
        &now.context));
    assert_ok(jf_reducer_create(now.context, SUBTRACTION, &now.reducer));
    start_counting();
    STEP(find_broken_law());
}

static void note_entry(void *user, const jf_cache_entry *entry) {
    (void)user, (void)entry;
    now.bytes[0] = 1;
}

static void keep_the_cache(void) {
    const char *kernel = stand_in != NULL ? "rows" : "tiles";
    open_subtraction();
    STEP(jf_precompile(now.context,
                       BATCH(.reducers = &now.reducer, .reducer_count = 1,
                             .targets = stand_in != NULL ? "sm_90" : "cpu", .kernels = kernel)));
    STEP(jf_cache_verify(now.context, note_entry, NULL));
    STEP(jf_cache_prune(now.context, NULL));
}

static void compile_afresh(void) {
    assert_ok(jf_context_create(OPTIONS(.cache_dir = setting.folder), &now.context));
    assert_ok(jf_cache_clear(now.context, NULL));
    assert_ok(jf_reducer_create(now.context, SUBTRACTION, &now.reducer));
    start_counting();
    STEP(run_over(setting.values, 1, (int64_t[]){3}, JOB(.block_size = 32)));
}

/* Returns whether the failure was reached. */
static bool tell(void (*story)(void), char *bytes) {
    const long allocations = live_allocations;
    const long objects = stand_in != NULL ? stand_in->live_objects : 0;
    memset(&now, 0, sizeof now);
    story();
    const bool was_reached = stop_counting();
    if (!is_lost())
        memcpy(bytes, now.bytes, sizeof now.bytes);
    jf_free(now.context, now.memory);
    jf_partial_destroy(now.partials[0]);
    jf_partial_destroy(now.partials[1]);
    jf_groups_destroy(now.groups);
    jf_reducer_destroy(now.reducer);
    jf_context_destroy(now.context);
    if (stand_in != NULL)
        stand_in->is_lost = false;
    if (setting.kind != NO_FAULT) {
        assert_int_equal(live_allocations, allocations);
        assert_int_equal(stand_in != NULL ? stand_in->live_objects : 0, objects);
    }
    return was_reached;
}

/* The first telling fills the cache. The others may not compile, only because that takes long. */
static void fail_in_turn(void (*story)(void), fault last_kind) {
    char wanted[sizeof now.bytes], got[sizeof now.bytes];
    setting.folder =
        format_text("%s/%s", scratch_folder, story == compile_afresh ? "fresh" : "kept");
    setting.values = random_floats(1, COUNT);
    setting.kind = NO_FAULT;
    setting.compile = JF_COMPILE_AUTO;
    tell(story, wanted);
    memcpy(got, wanted, sizeof got);
    setting.compile = JF_COMPILE_NEVER;
    for (setting.kind = ALLOCATION_FAILS;
         setting.kind <= (stand_in != NULL ? last_kind : ALLOCATION_FAILS); setting.kind++) {
        for (setting.at = 1; tell(story, got); setting.at++)
            assert_memory_equal(got, wanted, sizeof got);
        assert_true(setting.at > 3);
    }
}

static int tear_down(void **state) {
    stop_counting();
    if (stand_in != NULL)
        stand_in->is_lost = false;
    return release_everything(state);
}

#define STORY(name, story, last_kind)                                                              \
    TEST(name) {                                                                                   \
        fail_in_turn(story, last_kind);                                                            \
    }
STORY(contexts_and_specs, load_specs, DEVICE_IS_LOST)
STORY(device_data, fold_device_data, DEVICE_IS_LOST)
STORY(host_data, fold_host_columns, DEVICE_IS_LOST)
STORY(read_functions_and_offsets, fold_segments_that_are_read, DEVICE_IS_LOST)
STORY(keys, fold_by_keys, DEVICE_IS_LOST)
STORY(scans, scan_segments_and_keys, DEVICE_IS_LOST)
STORY(tables, fill_a_table, DEVICE_IS_LOST)
STORY(selections, select_into_fields, DEVICE_IS_LOST)
STORY(continued_scans, scan_after_a_partial, DEVICE_IS_LOST)
STORY(partials, fold_in_parts, DEVICE_IS_LOST)
STORY(blocks, fold_in_blocks, DEVICE_IS_LOST)
STORY(threads, fold_on_threads, ALLOCATION_FAILS)
STORY(laws, check_laws, ALLOCATION_FAILS)
STORY(the_cache, keep_the_cache, ALLOCATION_FAILS)
STORY(a_compile, compile_afresh, ALLOCATION_FAILS)

/* Memory is freed after a launch has failed, and on a lost device that fails too. */
TEST(the_first_failure_keeps_its_message) {
    if (stand_in == NULL)
        SKIP_BECAUSE("only the stand-in can be lost");
    const uint8_t numbers[] = {2, 0, 1};
    const jf_keys *keys = KEYS(.data = numbers, .type = JF_TYPE_U8, .count = 3, .group_count = 3);
    jf_groups *groups = NULL;
    assert_ok(jf_groups_create(context, keys, &groups));
    hold_groups(groups);
    int launches_named = 0;
    setting.kind = DEVICE_IS_LOST;
    for (setting.at = 1;; setting.at++) {
        start_counting();
        if (jf_groups_create(context, keys, &groups) == JF_OK)
            break;
        launches_named += strstr(jf_last_error(), "launching a kernel") != NULL;
        stand_in->is_lost = false;
    }
    hold_groups(groups);
    assert_true(launches_named > 0);
}

#define STORY_CASE(name) cmocka_unit_test_teardown(name, tear_down)
SUITE(failures, STORY_CASE(contexts_and_specs), STORY_CASE(device_data), STORY_CASE(host_data),
      STORY_CASE(read_functions_and_offsets), STORY_CASE(keys), STORY_CASE(scans),
      STORY_CASE(tables), STORY_CASE(selections), STORY_CASE(continued_scans), STORY_CASE(partials),
      STORY_CASE(blocks), STORY_CASE(threads), STORY_CASE(laws), STORY_CASE(the_cache),
      STORY_CASE(a_compile), STORY_CASE(the_first_failure_keeps_its_message))
