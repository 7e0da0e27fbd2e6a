/* Random jobs on a GPU against the CPU back end, bit for bit: specs, types, shapes, strides,
 * groupings, scans, block sizes and strategies. $JITFOLD_TEST_SEED draws other specs.
 * $JITFOLD_TEST_JOBS gives each that many jobs, which are other ones for every count, so that
 * several runs can share their kernels. */
#include <math.h>

#include "support/draws.h"
#include "support/numbers.h"

#define ONE_OF(seed, array) ((array)[below(seed, (int64_t)COUNT_OF(array))])

enum {
    COMPLEX_SPEC = 2,
    LARGEST_SCAN = 8 << 20 /* in bytes of results */
};

typedef struct contest {
    jf_spec spec;
    jf_type types[2];
    size_t block_size;
    jf_context *contexts[2]; /* the GPU's, and the CPU's */
    jf_reducer *reducers[2];
} contest;

static const char *draw_operators(uint64_t *seed) {
    static const char *const groups[][6] = {
        {"sum", "compensated_sum", "mean", "norm1", "norm2", "prod"},
        {"min", "max", "absmax", "argmin", "argmax", "count"},
        {"var", "std", "sample_var", "sample_std", "any", "all"},
        {"logsumexp", "nansum", "nanmax", "nanargmin", "nanmean", "nanstd"}};
    const char *list = ONE_OF(seed, groups[0]);
    for (size_t k = 1; k < COUNT_OF(groups); k++)
        if (below(seed, 3) > 0)
            list = format_text("%s, %s", list, ONE_OF(seed, groups[k]));
    return list;
}

/* The first is for the atomic strategy, on integers, where its order can't show. Then operators
 * that tell one tree from another take turns with built-ins. */
static jf_spec draw_spec(uint64_t *seed, int number, jf_type of_x) {
    static const char *const maps[] = {
        "(f32)x - (f32)y / 3", "{(f64)x * (f64)y, (f64)(i - j + g)}", "y > 0 ? x : 1",
        "sin((f32)x) * log((f32)y) + pow((f32)y, 0.3f)",
        "{exp((f64)x / 99) + cos((f64)y), tanh((f64)y) - log1p((f64)x), hypot((f64)x, (f64)y)}"};
    const jf_spec in_any_order[] = {
        *SPEC(.acc = "u32", .map = "(u32)((f64)x > (f64)y) + (u32)i", .combine = "a + b",
              .empty = "0", .order = "any"),
        *SPEC(.acc = "i64", .map = "(f64)x > (f64)y ? j : -j", .op = "max", .order = "any")};
    const jf_spec own[] = {
        *SPEC(.acc = "f32", .map = "(f32)x + (f32)y", .combine = "a * 0.75f - b", .empty = "1"),
        *SPEC(.acc = "f64 sum, i64 at, u8 odd", .map = "{(f64)x - (f64)y, i + g, (u8)(j % 2)}",
              .combine = "{sqrt(fabs(a.sum)) - b.sum, a.sum < b.sum ? a.at : b.at, a.odd ^ b.odd}",
              .empty = "0"),
        *SPEC(.acc = "f32 v[26]",
              .map = "for (int k = 0; k < 26; k++) r.v[k] = (f32)x + k * (f32)y;",
              .combine = "for (int k = 0; k < 26; k++) r.v[k] = a.v[k] - b.v[25 - k] / 2;",
              .empty = "0")};
    if (number % 2 == 0)
        return number == 0 ? ONE_OF(seed, in_any_order) : own[(size_t)number / 2 % COUNT_OF(own)];
    const char *map = ONE_OF(seed, maps);
    const bool keeps_type =
        map == maps[2] && (!is_float_type(of_x) || jf_type_size(of_x) >= sizeof(float));
    const jf_type acc = keeps_type ? of_x : (jf_type)(JF_TYPE_F32 + below(seed, 2));
    return *SPEC(.op = number == 1 ? "sum, argmax, var" : draw_operators(seed), .map = map,
                 .acc = jf_type_name(acc));
}

/* Selections and exact sums, and operators of both kinds by a key. */
static jf_spec draw_keyed_spec(uint64_t *seed, int number) {
    const char *const ops[] = {format_text("top(%d)", 1 + (int)below(seed, 40)),
                               "exact_sum, count",
                               "min, argmax, count",
                               "sum, var",
                               "exact_sum",
                               format_text("bottom(%d)", 1 + (int)below(seed, 40))};
    return *SPEC(.op = ops[(size_t)number % COUNT_OF(ops)], .map = "sin((f32)x) - (f32)y / 3",
                 .acc = below(seed, 2) == 0 ? "f32" : "f64",
                 .key = number >= 2 ? "bin_of((f32)y + i % 5, -100, 200.5, 150)" : NULL);
}

/* So a precompiled folder must serve every job. The stand-in would take too long to fill one. */
static jf_context *context_with_no_compiler(const contest *drawn) {
    jf_reducer *reducer = reducer_for(&drawn->spec);
    assert_ok(jf_precompile(
        context, BATCH(.reducers = &reducer, .reducer_count = 1, .block_size = drawn->block_size)));
    return context_with(OPTIONS(.compile = JF_COMPILE_NEVER));
}

static contest draw_contest(uint64_t *seed, int number) {
    contest drawn = {.contexts = {context}};
    for (size_t k = 0; k < 2; k++)
        do
            drawn.types[k] = (jf_type)(JF_TYPE_BOOL + below(seed, JF_TYPE_F8E5M2));
        while (is_complex_type(drawn.types[k]));
    drawn.spec =
        number >= 0 ? draw_spec(seed, number, drawn.types[0]) : draw_keyed_spec(seed, -number - 1);
    if (number == COMPLEX_SPEC) {
        drawn.types[0] = (jf_type)(JF_TYPE_C64 + below(seed, 2));
        drawn.spec = *SPEC(.inputs = "x, y", .op = "sum, prod, var, norm1, nanmean");
    }
    drawn.spec.types =
        format_text("%s, %s", jf_type_name(drawn.types[0]), jf_type_name(drawn.types[1]));
    drawn.spec.where =
        drawn.spec.order == NULL && below(seed, 3) == 0 ? "y > 0 || i % 5 == 0" : NULL;
    drawn.block_size = below(seed, 3) == 0 ? 0 : (size_t)32 << below(seed, 6);
    if (stand_in == NULL)
        drawn.contexts[0] = context_with_no_compiler(&drawn);
    drawn.contexts[1] = context_with(OPTIONS(.device = "cpu"));
    for (size_t side = 0; side < 2; side++)
        drawn.reducers[side] = reducer_in(drawn.contexts[side], &drawn.spec);
    return drawn;
}

/* The CPU's is always in host memory. */
static void *put_for(size_t side, site where, void *bytes, size_t size) {
    return side == 1 || where == CALLBACK_SITE ? bytes : put_at(where, bytes, size);
}

static jf_input make_input(size_t side, const grouped_job *drawn, const placement *place,
                           jf_type type, uint64_t seed) {
    const reach span = reach_of(drawn, place);
    const int64_t size = (int64_t)jf_type_size(type);
    int64_t *strides = host_memory(sizeof place->strides);
    for (size_t axis = 0; axis < drawn->ndim; axis++)
        strides[axis] = place->strides[axis] * size;
    const char *data =
        put_for(side, place->where, random_numbers(type, seed, span.below + span.above),
                (size_t)((span.below + span.above) * size));
    return (jf_input){data + span.below * size, strides, type};
}

static void set_numbers(const contest *rivals, size_t side, const grouped_job *drawn, jf_job *job) {
    const int64_t count =
        drawn->grouping == JF_GROUPING_OFFSETS ? drawn->count + 1 : drawn->shape[0];
    const void *numbers =
        put_for(side, drawn->numbers_site, integers_as(drawn->number_type, drawn->numbers, count),
                (size_t)count * jf_type_size(drawn->number_type));
    if (drawn->grouping == JF_GROUPING_OFFSETS) {
        job->offsets = numbers;
        job->offset_type = drawn->number_type;
        job->segment_count = drawn->count;
        return;
    }
    jf_groups *groups = NULL;
    assert_ok(jf_groups_create(rivals->contexts[side],
                               KEYS(.data = numbers, .type = drawn->number_type, .count = count,
                                    .group_count = drawn->count, .skips_keys = 1),
                               &groups));
    job->groups = hold_groups(groups);
}

/* For the report, which shows what a run has covered. */
static struct {
    const char *name;
    int jobs;
} first_kernels[16];

static void tally_first_kernel(jf_reducer *reducer, const jf_job *job) {
    jf_plan plan = JF_PLAN_INIT;
    assert_ok(jf_prepare_job(reducer, job, &plan));
    size_t k = 0;
    while (first_kernels[k].name != NULL && strcmp(first_kernels[k].name, plan.kernel) != 0)
        k++;
    first_kernels[k].name = plan.kernel;
    first_kernels[k].jobs++;
}

static int64_t count_outputs(const contest *rivals, const grouped_job *drawn, jf_job job) {
    jf_plan plan = JF_PLAN_INIT;
    if (drawn->numbers != NULL)
        set_numbers(rivals, 1, drawn, &job);
    assert_ok(jf_prepare(rivals->reducers[1], &job, &plan));
    return plan.output_count;
}

static void give_workspace(jf_reducer *reducer, jf_job *job) {
    jf_plan plan = JF_PLAN_INIT;
    assert_ok(jf_prepare(reducer, job, &plan));
    job->workspace_size = plan.workspace_size;
    job->workspace = on_device(memset(host_memory(plan.workspace_size), 0xcd, plan.workspace_size),
                               plan.workspace_size);
}

static const char *describe_job(const contest *rivals, const jf_job *job) {
    const char *shape = "";
    for (size_t axis = 0; axis < job->ndim; axis++)
        shape = format_text("%s %lld", shape, (long long)job->shape[axis]);
    return format_text("%s over %s, shape%s, grouping %d, scan %d, strategy %d, block size %zu",
                       rivals->spec.op != NULL ? rivals->spec.op : rivals->spec.combine,
                       rivals->spec.types, shape, job->grouping, job->scan, job->strategy,
                       job->block_size);
}

static const char *run_side(const contest *rivals, size_t side, const grouped_job *drawn,
                            jf_job job, uint64_t seed) {
    const jf_input inputs[] = {make_input(side, drawn, &drawn->inputs[0], rivals->types[0], seed),
                               make_input(side, drawn, &drawn->inputs[1], rivals->types[1], ~seed)};
    char *results = memset(host_memory(job.output_size), (int)side, job.output_size);
    job.inputs = inputs;
    job.input_count = 2;
    job.output = put_for(side, drawn->output_site, results, job.output_size);
    if (drawn->numbers != NULL)
        set_numbers(rivals, side, drawn, &job);
    const jf_input keys = make_input(side, drawn, &drawn->inputs[2], JF_TYPE_I8, 3 * seed);
    job.keys = job.group_count != 0 && rivals->spec.key == NULL ? &keys : NULL;
    if (side == 0)
        tally_first_kernel(rivals->reducers[side], &job);
    if (side == 0 && drawn->brings_workspace)
        give_workspace(rivals->reducers[side], &job);
    if (jf_run(rivals->reducers[side], &job) != JF_OK ||
        jf_wait(rivals->contexts[side], NULL) != JF_OK)
        fail_msg("%s: %s", describe_job(rivals, &job), jf_last_error());
    if (job.output != results)
        assert_ok(jf_copy(context, results, job.output, job.output_size));
    return results;
}

/* Any but the default keeps a job from the kernels `short` and `boxes`. */
static jf_strategy draw_strategy(uint64_t *seed, bool is_whole) {
    return is_whole || below(seed, 4) == 0 ? (jf_strategy)below(seed, 3) : JF_STRATEGY_AUTO;
}

/* x varies only along the fold, and y only across it. */
static void make_all_pairs(grouped_job *drawn) {
    for (size_t axis = 0; axis < drawn->ndim; axis++)
        drawn->inputs[drawn->axes >> axis & 1].strides[axis] = 0;
}

/* Returns a bit for its grouping, and for a whole array one for its strategy. */
static unsigned compare_job(const contest *rivals, uint64_t *seed) {
    const int64_t budget = stand_in != NULL ? 5000 : INT64_C(4000) << below(seed, 8);
    grouped_job drawn = rivals->spec.key != NULL || below(seed, 4) == 0
                            ? draw_keyed_job(seed, budget, 18, 200)
                            : draw_job(seed, budget, 18);
    const bool is_whole = drawn.grouping == JF_GROUPING_AXES && below(seed, 2) == 0;
    if (drawn.grouping == JF_GROUPING_AXES && !is_whole && below(seed, 4) == 0)
        make_all_pairs(&drawn);
    const bool is_atomic = is_whole && rivals->spec.order != NULL && drawn.group_count == 0;
    jf_job job = JOB(.ndim = drawn.ndim, .shape = drawn.shape, .every = drawn.every,
                     .grouping = is_whole ? JF_GROUPING_ALL : drawn.grouping,
                     .axes = is_whole ? 0 : drawn.axes, .block_size = rivals->block_size,
                     .group_count = drawn.group_count, .skips_keys = drawn.group_count != 0,
                     .strategy = is_atomic ? JF_STRATEGY_ATOMIC : draw_strategy(seed, is_whole));
    const size_t size = jf_reducer_size(rivals->reducers[0], JF_ROLE_RESULT);
    if (!is_atomic && below(seed, 4) == 0 && (int64_t)size * budget < LARGEST_SCAN) {
        job.scan = (jf_scan)(JF_SCAN_INCLUSIVE + below(seed, 2));
        job.reverses = below(seed, 3) == 0;
    }
    job.output_size = (size_t)count_outputs(rivals, &drawn, job) * size;
    const char *on_gpu = run_side(rivals, 0, &drawn, job, *seed);
    const char *on_cpu = run_side(rivals, 1, &drawn, job, *seed);
    for (size_t at = 0; at < job.output_size; at += size)
        if (!are_same_results(rivals->reducers[0], on_gpu + at, on_cpu + at))
            fail_msg("%s: output %zu differs", describe_job(rivals, &job), at / size);
    return 1U << job.grouping | (unsigned)is_whole << (JF_GROUPING_GROUPS + 1 + job.strategy);
}

static uint64_t number_in(const char *variable, uint64_t otherwise) {
    const char *text = getenv(variable);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

TEST(random_jobs_give_the_cpus_bits) {
    uint64_t spec_seed = number_in("JITFOLD_TEST_SEED", 0);
    const int specs = stand_in != NULL ? 4 : 10;
    const int jobs = (int)number_in("JITFOLD_TEST_JOBS", stand_in != NULL ? 40 : 100);
    const int keyed_specs = stand_in != NULL ? 3 : 6;
    uint64_t seed = ~spec_seed + (uint64_t)jobs;
    unsigned reached = 0;
    for (int spec = -keyed_specs; spec < specs; spec++) {
        const contest rivals = draw_contest(&spec_seed, spec);
        for (int job = 0; job < jobs; job++)
            reached |= compare_job(&rivals, &seed);
        release_everything(NULL);
        print_message("%d jobs agree\n", (keyed_specs + spec + 1) * jobs);
    }
    assert_int_equal(reached, (2U << (JF_GROUPING_GROUPS + 1 + JF_STRATEGY_ATOMIC)) - 1);
    for (size_t k = 0; k < COUNT_OF(first_kernels) && first_kernels[k].name != NULL; k++)
        print_message("%d began with the %s kernel\n", first_kernels[k].jobs,
                      first_kernels[k].name);
}

SUITE(agreement, CASE(random_jobs_give_the_cpus_bits))
