/* A program written from release 0.1's manual, and built on its header. It must keep working. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jitfold.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == JF_OK)

static jf_context *context;
static const float VALUES[] = {1, 2, 4, 8, 16, 32};

static void check(int holds, const char *text, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: %s does not hold; %s\n", line, text, jf_last_error());
    exit(1);
}

static jf_reducer *builtin(const char *op) {
    jf_spec spec = JF_SPEC_INIT;
    jf_reducer *reducer = NULL;
    spec.types = "f32";
    spec.op = op;
    OK(jf_reducer_create(context, &spec, &reducer));
    return reducer;
}

static jf_job job_over_values(void *output, size_t output_size) {
    static const jf_input input = {VALUES, NULL, JF_TYPE_F32};
    static const int64_t count = 6;
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = 1;
    job.output = output;
    job.output_size = output_size;
    return job;
}

static void own_operator(void) {
    jf_spec spec = JF_SPEC_INIT;
    jf_reducer *reducer = NULL;
    spec.inputs = "f32 x";
    spec.params = "f32 target";
    spec.acc = "f32 distance, i64 at";
    spec.map = "{abs(x - target), i}";
    spec.combine = "b.distance < a.distance ? b : a";
    OK(jf_reducer_create(context, &spec, &reducer));
    const float target = 7;
    struct {
        float distance;
        int64_t at;
    } nearest;
    jf_job job = job_over_values(&nearest, sizeof nearest);
    job.params = &target;
    job.params_size = sizeof target;
    OK(jf_run(reducer, &job));
    CHECK(nearest.distance == 1 && nearest.at == 3);

    jf_field field = JF_FIELD_INIT;
    OK(jf_reducer_field(reducer, JF_ROLE_RESULT, 1, &field));
    CHECK(strcmp(field.name, "at") == 0 && field.offset == 8 && field.type == JF_TYPE_I64);
    jf_reducer_destroy(reducer);
}

static void groupings(jf_reducer *sum) {
    float got[3];
    jf_job job = job_over_values(got, sizeof got);
    job.ndim = 2;
    job.shape = (int64_t[]){2, 3};
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(0);
    jf_plan plan = JF_PLAN_INIT;
    OK(jf_prepare(sum, &job, &plan));
    OK(jf_run(sum, &job));
    CHECK(plan.output_count == 3 && got[0] == 9 && got[1] == 18 && got[2] == 36);

    job = job_over_values(got, sizeof got);
    job.grouping = JF_GROUPING_OFFSETS;
    job.offsets = (int32_t[]){0, 1, 1, 6};
    job.offset_type = JF_TYPE_I32;
    job.segment_count = 3;
    OK(jf_run(sum, &job));
    CHECK(got[0] == 1 && got[1] == 0 && got[2] == 62);

    jf_keys keys = JF_KEYS_INIT;
    jf_groups *groups = NULL;
    keys.data = (int32_t[]){2, 0, 2, 1, -1, 0};
    keys.type = JF_TYPE_I32;
    keys.count = 6;
    keys.group_count = 3;
    OK(jf_groups_create(context, &keys, &groups));
    job = job_over_values(got, sizeof got);
    job.grouping = JF_GROUPING_GROUPS;
    job.groups = groups;
    OK(jf_run(sum, &job));
    CHECK(got[0] == 34 && got[1] == 8 && got[2] == 5);
    jf_groups_destroy(groups);
}

static void device_memory(jf_reducer *sum) {
    void *values = NULL;
    float got = 0;
    OK(jf_alloc(context, sizeof VALUES, &values));
    OK(jf_copy(context, values, VALUES, sizeof VALUES));
    OK(jf_reduce(sum, (const void *[]){values}, 6, &got, sizeof got));
    OK(jf_wait(context, NULL));
    OK(jf_free(context, values));
    CHECK(got == 63);
}

static void partials(void) {
    jf_reducer *mean = builtin("mean");
    jf_partial *partial = NULL;
    jf_partial *other = NULL;
    const jf_job job = job_over_values(NULL, 0);
    char bytes[1024];
    size_t size = 0;
    float got = 0;
    OK(jf_partial_create(mean, NULL, 0, &partial));
    OK(jf_partial_copy(partial, &other));
    OK(jf_partial_feed(partial, &job, 0));
    OK(jf_partial_feed(other, &job, 6));
    OK(jf_partial_export(other, bytes, sizeof bytes, &size));
    OK(jf_partial_import(partial, bytes, size));
    OK(jf_partial_finish(partial, 12, NULL, 0, &got, sizeof got));
    CHECK(got == 10.5F);
    jf_partial_destroy(partial);
    jf_partial_destroy(other);
    jf_reducer_destroy(mean);
}

/* Both hold for a product of doubles, whose accumulator was its result. */
static void init_and_the_atomic_strategy(void) {
    jf_spec spec = JF_SPEC_INIT;
    jf_reducer *product = NULL;
    spec.inputs = "f32 x";
    spec.acc = "f64";
    spec.op = "prod";
    spec.order = "any";
    OK(jf_reducer_create(context, &spec, &product));
    const double init = 3;
    double got = 0;
    jf_job job = job_over_values(&got, sizeof got);
    job.init = &init;
    job.init_size = sizeof init;
    job.strategy = JF_STRATEGY_ATOMIC;
    OK(jf_run(product, &job));
    CHECK(got == 3 * 32768);
    jf_reducer_destroy(product);
}

static void compile_from_file(void *path, const char *name, const char *summary) {
    (void)summary;
    jf_spec overrides = JF_SPEC_INIT;
    jf_reducer *reducer = NULL;
    overrides.default_type = "f32";
    OK(jf_reducer_load(context, path, name, &overrides, &reducer));
    jf_build build = JF_BUILD_INIT;
    build.target = "cpu";
    OK(jf_reducer_compile(reducer, &build));
    jf_reducer_destroy(reducer);
}

static void precompile(jf_reducer *sum) {
    jf_batch batch = JF_BATCH_INIT;
    batch.reducers = &sum;
    batch.reducer_count = 1;
    batch.targets = "cpu";
    batch.kernels = "tiles";
    OK(jf_precompile(context, &batch));
    OK(jf_cache_verify(context, NULL, NULL));
    jf_stats stats = JF_STATS_INIT;
    OK(jf_context_stats(context, &stats));
    CHECK(stats.misses + stats.disk_hits > 0);
}

int main(int argc, char **argv) {
    const jf_options options = JF_OPTIONS_INIT;
    CHECK(argc == 2 && JF_VERSION_MINOR == 1);
    OK(jf_context_create(&options, &context));
    jf_reducer *sum = builtin("sum");
    own_operator();
    groupings(sum);
    device_memory(sum);
    partials();
    init_and_the_atomic_strategy();
    OK(jf_list_specs(argv[1], compile_from_file, argv[1]));
    precompile(sum);
    jf_reducer_destroy(sum);
    jf_context_destroy(context);
    return 0;
}
