/* Bad calls get a status and a message that names the cause, and leave everything working. */
#include <signal.h>

#include "support/harness.h"

static const float VALUES[] = {1, 2, 3, 4};

static jf_reducer *sum(void) {
    return reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
}

static void assert_still_works(jf_reducer *reducer) {
    float got = 0;
    assert_ok(jf_reduce(reducer, (const void *[]){VALUES}, 4, &got, sizeof got));
    assert_true(got == 10);
}

TEST(a_snippet_that_does_not_compile) {
    jf_reducer *broken = reducer_for(SPEC(.inputs = "f32 x", .combine = "a + c"));
    float got = 7;
    for (int attempt = 0; attempt < 2; attempt++)
        assert_refused(fold(broken, JOB(), VALUES, 4, &got), JF_ERROR_COMPILE,
                       "combine:1:5: 'c' is not declared");
    assert_refused(jf_prepare(broken, &JOB(), NULL), JF_ERROR_COMPILE, "'c'");
    assert_true(got == 7);
    assert_still_works(sum());
}

TEST(a_bad_spec_leaves_no_reducer) {
    jf_reducer *reducer = sum();
    assert_refused(jf_reducer_create(context, SPEC(.inputs = "f33 x", .op = "sum"), &reducer),
                   JF_ERROR_SPEC, "unknown type 'f33'; did you mean 'f32'?");
    assert_null(reducer);
    assert_refused(jf_reducer_create(context, SPEC(.inputs = "f32 x"), &reducer), JF_ERROR_SPEC,
                   "needs an 'op'");
    assert_still_works(sum());
}

TEST(bad_jobs) {
    jf_reducer *reducer = sum();
    const int64_t four = 4;
    const jf_input good = {VALUES, NULL, JF_TYPE_F32};
    float got = 7;
#define GOOD_SHAPE .ndim = 1, .shape = &four
#define GOOD_INPUTS .inputs = &good, .input_count = 1
#define GOOD_OUTPUT .output = &got, .output_size = sizeof got
#define WITH_INPUT(...)                                                                            \
    JOB(GOOD_SHAPE, .inputs = &(jf_input){__VA_ARGS__}, .input_count = 1, GOOD_OUTPUT)
#define WITH(...) JOB(GOOD_SHAPE, GOOD_INPUTS, GOOD_OUTPUT, __VA_ARGS__)
    const struct {
        jf_job job;
        const char *words;
    } cases[] = {
        {JOB(GOOD_SHAPE, GOOD_INPUTS, .output = &got, .output_size = 3),
         "the result has 4 bytes, but its buffer only 3"},
        {JOB(GOOD_SHAPE, GOOD_INPUTS, .output_size = 4), "the result's buffer is NULL"},
        {JOB(GOOD_SHAPE, GOOD_OUTPUT), "the spec has 1 input, but the job's input_count is 0"},
        {JOB(GOOD_SHAPE, .input_count = 1, GOOD_OUTPUT), "inputs are NULL"},
        {JOB(.ndim = 9, .shape = &four, GOOD_INPUTS, GOOD_OUTPUT), "past the limit of 8"},
        {JOB(.ndim = 1, GOOD_INPUTS, GOOD_OUTPUT), "shape is NULL"},
        {JOB(.ndim = 2, .shape = (int64_t[]){2, -2}, GOOD_INPUTS, GOOD_OUTPUT),
         "axis 1 has the length -2"},
        {JOB(.ndim = 2, .shape = (int64_t[]){INT64_MAX, 3}, GOOD_INPUTS, GOOD_OUTPUT),
         "2^62 elements"},
        {WITH_INPUT(NULL, NULL, 0), "input 'x' is NULL"},
        {WITH_INPUT(VALUES, NULL, JF_TYPE_I32), "'x' is f32 in the spec, but i32 in the job"},
        {WITH_INPUT(VALUES, NULL, (jf_type)99), "unknown type"},
        {WITH_INPUT((const char *)VALUES + 1, NULL, 0), "not aligned to the 4 bytes of f32"},
        {WITH_INPUT(VALUES, (int64_t[]){1}, 0), "strides are in bytes"},
        {WITH_INPUT(VALUES, (int64_t[]){INT64_MIN}, 0), "more than 2^62 bytes"},
        {WITH(.block_size = 48), "the block size is 48"},
        {WITH(.block_size = 2048), "from 32 to 1024"},
        {WITH(.strategy = JF_STRATEGY_ATOMIC), "'order = any'"},
        {WITH(.strategy = (jf_strategy)9), "unknown strategy 9"},
        {WITH(.grouping = (jf_grouping)99), "unknown grouping 99"},
        {WITH(.params = &got, .params_size = 4), "params_size is 4, but the spec needs 0"},
        {WITH(.init = &got, .init_size = 8), "init_size is 8, but the spec needs 4"},
        {WITH(.init_size = 4), "init is NULL"},
        {{0}, "jf_job.struct_size is 0"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(jf_run(reducer, &cases[k].job), JF_ERROR_ARGUMENT, cases[k].words);
    assert_refused(jf_reduce(reducer, (const void *[]){VALUES}, -1, &got, 4), JF_ERROR_ARGUMENT,
                   "the count is -1");
    assert_refused(
        jf_run(reducer_for(SPEC(.inputs = "f32 x", .map = "{x, x, x, x}", .acc = "f32 v[4]",
                                .combine = "for (int k = 0; k < 4; k++) r.v[k] = a.v[k] + b.v[k];",
                                .empty = "0", .order = "any")),
               &WITH(.strategy = JF_STRATEGY_ATOMIC)),
        JF_ERROR_ARGUMENT, "at most 8 bytes, but this one has 16");
    assert_true(got == 7);
    assert_still_works(reducer);
}

static jf_status sum_rows(const float *table, const int64_t *strides, void *output, size_t size) {
    return jf_run(sum(), &JOB(.ndim = 2, .shape = (int64_t[]){3, 2}, .input_count = 1,
                              .inputs = &(jf_input){.data = table, .strides = strides},
                              .grouping = JF_GROUPING_AXES, .axes = 2, .output = output,
                              .output_size = size));
}

TEST(eight_bytes_for_each_narrower_result_is_a_mistaken_type) {
    const float table[6] = {1, 2, 3, 4, 5, 6};
    double got[4] = {0};
    assert_refused(jf_reduce(sum(), (const void *[]){VALUES}, 4, got, sizeof got[0]),
                   JF_ERROR_ARGUMENT, "a result is f32, of 4 bytes, but the buffer has 8");
    assert_refused(sum_rows(table, NULL, got, 3 * sizeof got[0]), JF_ERROR_ARGUMENT, "8 for each");
    assert_true(got[0] == 0);
    assert_ok(jf_reduce(sum(), (const void *[]){VALUES}, 4, got, sizeof got));
    assert_ok(sum_rows(table, NULL, got, sizeof got));
}

TEST(an_output_may_not_overlap_what_the_job_reads) {
    float table[16] = {1, 2, 0, 0, 0, 3, 4, 0, 0, 0, 5, 6};
    const int64_t gapped[] = {5 * sizeof(float), sizeof(float)};
    const int64_t reversed[] = {-gapped[0], gapped[1]};
    const size_t size = 3 * sizeof(float);
    assert_refused(sum_rows(table, NULL, table + 5, size), JF_ERROR_ARGUMENT, "overlaps input 'x'");
    assert_refused(sum_rows(table, gapped, table + 3, size), JF_ERROR_ARGUMENT, "overlaps input");
    assert_refused(sum_rows(table + 10, reversed, table + 1, size), JF_ERROR_ARGUMENT, "overlaps");
    assert_ok(sum_rows(table, gapped, table + 2, size));
    assert_memory_equal(table, ((float[]){1, 2, 3, 7, 11, 3, 4}), 7 * sizeof(float));

    float *weights = on_device(table, sizeof table);
    assert_refused(fold(reducer_for(SPEC(.inputs = "f32 x", .params = "const f32 *w",
                                         .map = "x * w[i]", .op = "sum")),
                        JOB(.params = (const void *)&weights, .params_size = sizeof weights),
                        VALUES, 4, weights),
                   JF_ERROR_ARGUMENT, "overlaps what param 'w' points to");
}

/* Unchecked, each of these would fault on the GPU and cost the process its device. */
TEST(device_memory_that_is_too_short_or_misplaced) {
    if (device_under_test == ON_CPU)
        SKIP_BECAUSE("host allocations have no known size");
    const int64_t count = 1 << 20;
    const size_t size = (size_t)count * sizeof(float);
    char *longer = on_device(host_memory(size), size);
    const void *shorter = on_device(VALUES, sizeof VALUES);
    jf_reducer *dot = reducer_for(SPEC(.inputs = "f32 x, f32 y", .map = "x * y", .op = "sum"));
    float got = 0;
    assert_refused(jf_reduce(dot, (const void *[]){longer, shorter}, count, &got, sizeof got),
                   JF_ERROR_ARGUMENT, "input 'y' would reach bytes 0 to 4194304");

    jf_reducer *reducer = sum();
    assert_refused(fold(reducer, JOB(), shorter, 4, longer + 2), JF_ERROR_ARGUMENT, "not aligned");
    assert_refused(fold(reducer, JOB(.workspace = &got, .workspace_size = 4), longer, count, &got),
                   JF_ERROR_ARGUMENT, "must be device memory");
    assert_refused(fold(reducer, JOB(.workspace = on_device(VALUES, 8), .workspace_size = 8),
                        longer, count, &got),
                   JF_ERROR_ARGUMENT, "the workspace has 8 bytes, but this job needs");
    assert_refused(fold(reducer, JOB(.init = longer, .init_size = 4), longer, count, &got),
                   JF_ERROR_ARGUMENT, "init must be in host memory");
    assert_still_works(reducer);
}

TEST(null_arguments) {
    jf_reducer *reducer = NULL;
    float got = 0;
    assert_refused(jf_context_create(NULL, NULL), JF_ERROR_ARGUMENT, "'context' is NULL");
    assert_refused(jf_reducer_create(NULL, SPEC(.op = "sum"), &reducer), JF_ERROR_ARGUMENT,
                   "'context' is NULL");
    assert_refused(jf_reducer_create(context, NULL, &reducer), JF_ERROR_ARGUMENT, "'spec' is NULL");
    assert_refused(jf_reduce(NULL, NULL, 0, &got, 4), JF_ERROR_ARGUMENT, "'reducer' is NULL");
    assert_refused(jf_reduce(sum(), NULL, 4, &got, 4), JF_ERROR_ARGUMENT, "'inputs' is NULL");
    assert_refused(jf_run(sum(), NULL), JF_ERROR_ARGUMENT, "'job' is NULL");
    assert_refused(jf_copy(context, NULL, &got, 4), JF_ERROR_ARGUMENT, "'to' is NULL");
    assert_refused(jf_context_stats(context, NULL), JF_ERROR_ARGUMENT, "jf_stats");
    assert_ok(jf_free(context, NULL));
    jf_reducer_destroy(NULL);
    jf_context_destroy(NULL);
}

TEST(devices_that_are_not_there) {
    jf_context *made = context;
    assert_refused(jf_context_create(OPTIONS(.device = "cuda:99"), &made), JF_ERROR_NO_DEVICE,
                   jf_device_count() > 1 ? "there is no cuda:99" : "can't use a GPU: ");
    assert_null(made);
    const char *const misspelt[] = {"gpu", "cuda:", "cuda:-1", "cuda:0x", "cuda0", "CPU"};
    for (size_t k = 0; k < COUNT_OF(misspelt); k++)
        assert_refused(jf_context_create(OPTIONS(.device = misspelt[k]), &made), JF_ERROR_ARGUMENT,
                       misspelt[k]);
    assert_refused(jf_device_describe(99, &(jf_device_info)JF_DEVICE_INFO_INIT), JF_ERROR_ARGUMENT,
                   "no device 99");
}

TEST(more_memory_than_there_is) {
    void *memory = &memory;
    assert_refused(jf_alloc(context, SIZE_MAX / 2 + 1, &memory), JF_ERROR_MEMORY,
                   "9223372036854775808 bytes");
    assert_null(memory);
    assert_still_works(sum());
}

TEST(structs_from_older_and_newer_headers) {
    struct {
        jf_spec spec;
        const char *newer;
    } longer = {{.struct_size = sizeof longer, .inputs = "f32 x", .op = "sum"}, NULL};
    assert_still_works(reducer_for(&longer.spec));
    jf_reducer *reducer = NULL;
    longer.newer = "set";
    assert_refused(jf_reducer_create(context, &longer.spec, &reducer), JF_ERROR_ARGUMENT,
                   "needs a newer jitfold");

    const jf_spec shorter = {
        .struct_size = offsetof(jf_spec, acc), .inputs = "f32 x", .op = "sum", .acc = "never read"};
    assert_still_works(reducer_for(&shorter));
    jf_stats stats = {.struct_size = offsetof(jf_stats, compiles), .compiles = 12345};
    assert_ok(jf_context_stats(context, &stats));
    assert_int_equal(stats.compiles, 12345);
}

TEST(a_reducer_may_outlive_its_context) {
    jf_context *own = NULL;
    assert_ok(jf_context_create(NULL, &own));
    jf_reducer *reducer = reducer_in(own, SPEC(.inputs = "f32 x", .op = "sum"));
    jf_context_destroy(own);
    assert_still_works(reducer);
}

static jf_status compile_with(const char *variable, const char *value, const char *target) {
    const char *before = getenv(variable) != NULL ? format_text("%s", getenv(variable)) : "";
    setenv(variable, value, 1);
    const jf_status status = jf_reducer_compile(sum(), BUILD(.target = target));
    setenv(variable, before, 1);
    return status;
}

TEST(missing_and_broken_compilers) {
    assert_refused(compile_with("JITFOLD_CC", "/no/such/cc; true", "cpu"), JF_ERROR_NO_COMPILER,
                   "can't start the C compiler '/no/such/cc; true'");
    assert_refused(compile_with("JITFOLD_CC", "false", "cpu"), JF_ERROR_COMPILE,
                   "false could not build the kernel");
    assert_refused(compile_with("JITFOLD_CC", "true", "cpu"), JF_ERROR_COMPILE,
                   "true could not build the kernel");
    assert_refused(compile_with("TMPDIR", "/no/such/folder", "cpu"), JF_ERROR_FILE,
                   "/no/such/folder");
    assert_refused(compile_with("JITFOLD_NVRTC", "/no/such/libnvrtc.so", "sm_90"),
                   JF_ERROR_NO_COMPILER, "/no/such/libnvrtc.so");
    assert_refused(compile_with("JITFOLD_NVRTC", "libm.so.6", "sm_90"), JF_ERROR_NO_COMPILER,
                   "has no nvrtcVersion");
}

TEST(a_program_that_ignores_its_children_can_still_compile) {
    signal(SIGCHLD, SIG_IGN);
    const jf_status status = jf_reducer_compile(sum(), BUILD(.target = "cpu"));
    signal(SIGCHLD, SIG_DFL);
    assert_ok(status);
}

SUITE(errors, CASE(a_snippet_that_does_not_compile), CASE(a_bad_spec_leaves_no_reducer),
      CASE(bad_jobs), CASE(eight_bytes_for_each_narrower_result_is_a_mistaken_type),
      CASE(an_output_may_not_overlap_what_the_job_reads),
      CASE(device_memory_that_is_too_short_or_misplaced), CASE(null_arguments),
      CASE(devices_that_are_not_there), CASE(more_memory_than_there_is),
      CASE(structs_from_older_and_newer_headers), CASE(a_reducer_may_outlive_its_context),
      CASE(missing_and_broken_compilers),
      CASE(a_program_that_ignores_its_children_can_still_compile))
