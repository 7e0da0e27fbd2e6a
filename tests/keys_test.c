/* Jobs by keys: through tables for exact operators, and through a sort for the others. */
#include <math.h>

#include "support/draws.h"
#include "support/driver.h"
#include "support/process.h"
#include "support/results.h"

/* ---- Random jobs against the definition ---- */

/* Every third is cut into the smallest chunks, and has most of its arrays on the host. */
static void check_random_jobs(const jf_spec *own, probe spec, uint64_t seed, const char *kernel) {
    for (int round = 0; round < (stand_in != NULL ? 36 : 150); round++) {
        const bool is_chunked = round % 3 == 2;
        const int64_t budget = round % 12 == 0 && stand_in == NULL ? 1500000
                               : is_chunked                        ? 4000
                                                                   : 30000;
        const int64_t most = spec.key_range != 0 ? spec.key_range : 40000;
        if (is_chunked)
            use_context(OPTIONS(.piece_size = 4096));
        const grouped_job job = draw_keyed_job(&seed, budget, is_chunked ? 4 : 18, most);
        spec.has_init = own == NULL && round % 4 == 0;
        jf_spec keyed = own != NULL ? *own : *SPEC();
        keyed.key = key_for_probe(&spec);
        const char *planned = check_grouped(
            own != NULL ? reducer_for(&keyed) : reducer_for_probe(&spec), &spec, &job, seed);
        if (device_under_test != ON_CPU && kernel != NULL)
            assert_string_equal(planned, kernel);
        release_everything(NULL);
    }
}

TEST(sorted_values_keep_the_fixed_order) {
    check_random_jobs(NULL, (probe){JF_TYPE_U32, .width = 1, .hides_i = true}, 1, NULL);
}

TEST(sorted_indices_keep_it_too_and_holes_stay) {
    check_random_jobs(NULL, (probe){JF_TYPE_U16, .has_y = true, .width = 3, .has_where = true}, 2,
                      NULL);
}

TEST(a_key_is_sorted_and_its_where_leaves_no_holes) {
    const probe spec = {JF_TYPE_U64,       .has_y = true,   .width = 2,
                        .has_where = true, .hides_i = true, .key_range = 700};
    check_random_jobs(NULL, spec, 3, NULL);
}

static void expect_count(const member *members, int64_t count, int64_t g, void *result) {
    (void)members, (void)g;
    memcpy(result, &count, sizeof count);
}

TEST(counts_by_a_key) {
    const probe spec = {JF_TYPE_U8, .has_y = true, .key_range = 30000, .expect = expect_count};
    check_random_jobs(SPEC(.inputs = "u8 x, u8 y", .op = "count"), spec, 4, "tables");
}

typedef struct atomics {
    int64_t sum;
    int64_t max, bit_xor;
    bool all;
    int64_t prod;
} atomics;

static void expect_atomics(const member *members, int64_t count, int64_t g, void *result) {
    atomics *own = result;
    own->max = INT64_MIN;
    own->prod = own->all = true;
    for (const member *each = members; each < members + count; each++) {
        const int32_t value = (int32_t)((uint32_t)each->x ^ (uint32_t)(each->i + 3 * g));
        own->sum += value;
        own->max = value > own->max ? value : own->max;
        own->bit_xor ^= value;
        own->all &= value != 0;
        own->prod = (int64_t)((uint64_t)own->prod * (uint64_t)(int64_t)value);
    }
}

TEST(fused_operators_that_take_atomics) {
    check_random_jobs(SPEC(.inputs = "i32 x", .map = "(i32)((u32)x ^ (u32)(i + 3 * g))",
                           .op = "sum, max, bit_xor, all, prod"),
                      (probe){JF_TYPE_I32, .expect = expect_atomics}, 5, "tables");
}

static void expect_extremes(const member *members, int64_t count, int64_t g, void *result) {
    int64_t *own = result;
    const member *least = NULL, *greatest = NULL;
    (void)g;
    for (const member *each = members; each < members + count; each++) {
        least = each->y > 50 && (least == NULL || each->x < least->x) ? each : least;
        greatest = each->y > 50 && (greatest == NULL || each->x > greatest->x) ? each : greatest;
        own[2] += each->y > 50;
    }
    own[0] = least != NULL ? least->i : -1;
    own[1] = greatest != NULL ? greatest->i : -1;
}

TEST(extremes_take_the_lowest_index_of_a_tie) {
    check_random_jobs(
        SPEC(.inputs = "u8 x, u8 y", .where = "y > 50", .op = "argmin, argmax, count"),
        (probe){JF_TYPE_U8, .has_y = true, .expect = expect_extremes, .cleared_bits = 0xf8}, 6,
        "tables");
}

static void expect_struct(const member *members, int64_t count, int64_t g, void *result) {
    uint64_t *own = result;
    for (const member *each = members; each < members + count; each++) {
        own[0] += each->x * each->x;
        own[1] = each->x > own[1] ? each->x : own[1];
    }
    own[1] += (uint64_t)(count + 5 * g);
}

TEST(an_exact_struct_of_your_own) {
    check_random_jobs(SPEC(.inputs = "u32 x", .acc = "u64 squares, u64 most", .order = "exact",
                           .map = "{(u64)x * x, x}", .empty = "0",
                           .combine = "{a.squares + b.squares, max(a.most, b.most)}",
                           .finish = "{a.squares, a.most + n + 5 * g}"),
                      (probe){JF_TYPE_U32, .expect = expect_struct}, 7, "tables");
}

/* ---- Known answers ---- */

/* The results of a job over one packed input, split by '|'. */
static const char *by_keys(const jf_spec *spec, jf_job job, const void *values, int64_t count) {
    jf_reducer *reducer = reducer_for(spec);
    const size_t size = jf_reducer_size(reducer, JF_ROLE_RESULT);
    char *results = host_memory(size * (size_t)job.group_count);
    job.ndim = job.input_count = 1;
    job.shape = &count;
    job.inputs = &(jf_input){.data = values};
    job.output = results;
    job.output_size = size * (size_t)job.group_count;
    if (jf_run(reducer, &job) != JF_OK)
        return format_text("%s", jf_last_error());
    const char *text = "";
    for (int64_t g = 0; g < job.group_count; g++)
        text = format_text("%s%s%s", text, g > 0 ? "|" : "",
                           result_text(reducer, results + (size_t)g * size));
    return text;
}

#define BY_KEYS(spec, values, ...) by_keys(spec, JOB(__VA_ARGS__), values, COUNT_OF(values))

TEST(the_last_bin_holds_its_right_edge_and_nothing_outside_counts) {
    const float values[] = {0, 8, NAN, 3.999F, 4, -1, INFINITY};
    assert_string_equal(BY_KEYS(SPEC(.types = "f32", .op = "count", .key = "bin_of(x, 0, 8, 4)"),
                                values, .group_count = 4),
                        "1|1|1|1");
}

/* A linear search among the edges as numpy.linspace makes them. */
static int64_t bin_by_definition(double x, const double range[2], int64_t count, bool is_f32) {
    const double step = (range[1] - range[0]) / (double)count;
    int64_t bin = -1;
    for (int64_t k = 0; k < count; k++) {
        const volatile double along = (double)k * step;
        bin += x >= (is_f32 ? (float)(along + range[0]) : along + range[0]);
    }
    return x <= (is_f32 ? (float)range[1] : range[1]) ? bin : -1;
}

/* Each edge, the floats on either side of it, and a value between two. `every` makes each a
 * group. */
static void check_edges(jf_type type, const double range[2], int64_t count) {
    const struct {
        double low, high;
        int64_t count;
    } params = {range[0], range[1], count};
    const int64_t length = 4 * (count + 1);
    double *wide = host_memory((size_t)length * sizeof *wide);
    float *narrow = host_memory((size_t)length * sizeof *narrow);
    int64_t *bins = host_memory((size_t)length * sizeof *bins);
    for (int64_t k = 0; k < length; k++) {
        const int64_t edge = k / 4;
        const double near = range[0] + ((double)edge + (k % 4 == 3 ? 0.4 : 0)) *
                                           ((range[1] - range[0]) / (double)count);
        const double towards = k % 4 == 1 ? -INFINITY : k % 4 == 2 ? INFINITY : near;
        narrow[k] = nextafterf((float)near, (float)towards);
        wide[k] = type == JF_TYPE_F32 ? narrow[k] : nextafter(near, towards);
    }
    assert_ok(jf_run(
        reducer_for(SPEC(.types = jf_type_name(type), .params = "f64 low, f64 high, i64 count",
                         .map = "bin_of(x, low, high, count)", .acc = "i64", .op = "max")),
        &JOB(.ndim = 1, .shape = &length, .input_count = 1,
             .inputs = &(jf_input){.data = type == JF_TYPE_F32 ? (void *)narrow : (void *)wide},
             .params = &params, .params_size = sizeof params, .grouping = JF_GROUPING_EVERY,
             .every = 1, .output = bins, .output_size = (size_t)length * sizeof *bins)));
    for (int64_t k = 0; k < length; k++)
        assert_int_equal(bins[k], bin_by_definition(wide[k], range, count, type == JF_TYPE_F32));
}

TEST(bins_have_numpys_edges) {
    const double ranges[][2] = {{0, 49},
                                {-1, 1},
                                {0.1, 0.7},
                                {1e6, 1e6 + 333},
                                {-3e38, 3e38},
                                {0, 1e-40},
                                /* In these, floats are further apart than the bins are wide. */
                                {1e8, 1e8 + 32},
                                {-1e17 - 64, -1e17},
                                {0, 1e-43},
                                {0, 1e-320}};
    const int64_t counts[] = {1, 49, 1000};
    for (size_t k = 0; k < COUNT_OF(ranges) * COUNT_OF(counts); k++) {
        check_edges(JF_TYPE_F32, ranges[k / COUNT_OF(counts)], counts[k % COUNT_OF(counts)]);
        check_edges(JF_TYPE_F64, ranges[k / COUNT_OF(counts)], counts[k % COUNT_OF(counts)]);
    }
}

TEST(each_integer_has_a_bin_to_itself) {
    const char *text = "";
    const char *ones = "";
    for (int k = 0; k < 49; k++) {
        text = format_text("%s%d\n", text, k);
        ones = format_text("%s1\n", ones);
    }
    assert_prints(JITFOLD("reduce", "count", TEXT_FILE(".txt", text), "--key",
                          "bin_of(x, 0, 49, 49)", "--groups", "49"),
                  ones);
}

TEST(a_count_passes_two_to_the_32) {
    if (stand_in != NULL)
        SKIP_BECAUSE("it would take the stand-in hours");
    const int64_t shape[] = {(INT64_C(1) << 32) + 5};
    const uint8_t value = 7;
    int64_t count = 0;
    assert_ok(jf_run(reducer_for(SPEC(.inputs = "u8 x", .op = "count", .key = "x / 8")),
                     &JOB(.ndim = 1, .shape = shape, .input_count = 1, .group_count = 1,
                          .inputs = &(jf_input){on_device(&value, 1), (int64_t[]){0}, JF_TYPE_U8},
                          .output = &count, .output_size = sizeof count)));
    assert_int_equal(count, 4294967301);
}

TEST(an_init_joins_every_group_and_an_empty_stands_for_none) {
    const int32_t values[] = {0, 2, 2, 5};
    const int32_t init = 3;
    assert_string_equal(BY_KEYS(SPEC(.types = "i32", .op = "max", .key = "x >> 1"), values,
                                .group_count = 4, .init = &init, .init_size = sizeof init),
                        "3|3|5|3");
    assert_string_equal(BY_KEYS(SPEC(.types = "i32", .op = "max", .key = "x >> 1", .empty = "-7"),
                                values, .group_count = 4),
                        "0|2|5|-7");
}

/* A kept axis that is empty leaves no outputs, and a folded one leaves empty groups. */
static void check_empty_plans(jf_reducer *reducer, const int64_t *shape, const jf_input *keys) {
    const jf_input input = {.type = JF_TYPE_F32};
    for (uint64_t axes = 1; axes < JF_AXIS(3); axes++) {
        int64_t groups = 7;
        for (size_t axis = 0; axis < 3; axis++)
            groups *= (axes & JF_AXIS(axis)) != 0 ? 1 : shape[axis];
        for (jf_scan scan = JF_SCAN_NONE; scan <= JF_SCAN_INCLUSIVE; scan++) {
            const jf_job job = JOB(.ndim = 3, .shape = shape, AXES(axes), .inputs = &input,
                                   .input_count = 1, .keys = keys, .group_count = 7, .scan = scan);
            jf_plan plan = JF_PLAN_INIT;
            assert_ok(jf_prepare_job(reducer, &job, &plan));
            assert_int_equal(plan.output_count, scan == JF_SCAN_NONE ? groups : 0);
            assert_non_null(plan.kernel);
            assert_true(plan.output_count > 0 || plan.launches + plan.workspace_size == 0);
        }
    }
}

TEST(a_job_with_no_elements_can_be_prepared) {
    const int64_t shapes[][3] = {{0, 8, 16}, {8, 0, 16}, {8, 16, 0}, {0, 1, 0}};
    jf_reducer *reducers[] = {
        reducer_for(SPEC(.inputs = "f32 x", .op = "sum")),
        reducer_for(SPEC(.inputs = "f32 x", .op = "max")),
        reducer_for(SPEC(.inputs = "f32 x", .acc = "f32 v[26]", .map = "r.v[0] = x;",
                         .combine = "b", .empty = "0"))};
    for (size_t k = 0; k < COUNT_OF(shapes) * COUNT_OF(reducers); k++)
        check_empty_plans(reducers[k % COUNT_OF(reducers)], shapes[k / COUNT_OF(reducers)],
                          &(jf_input){.type = JF_TYPE_I32});
}

TEST(a_where_guards_the_key_and_no_group_guards_the_map) {
    const int32_t values[] = {0, 4, 2, -1};
    assert_string_equal(
        BY_KEYS(SPEC(.inputs = "i32 x", .op = "count", .where = "x != 0", .key = "4 / x"), values,
                .group_count = 3),
        "0|1|1");
    assert_string_equal(
        BY_KEYS(SPEC(.inputs = "i32 x", .op = "sum", .map = "8 / x", .key = "x / 2 - 1"), values,
                .group_count = 2),
        "4|2");
}

TEST(the_command_takes_keys_of_any_shape_and_as_people_save_them) {
    const int64_t values[] = {1, 2, 3, 4, 5, 6}, keys[] = {0, 0, 1, 2, 1, 1};
    const char *matrix = npy_file("<i8", "2, 3", values, sizeof values);
    const char *flat = npy_file("<i8", "6,", values, sizeof values);
    const char *of_each = npy_file("<i8", "2, 3", keys, sizeof keys);
    const char *bools = npy_file("|b1", "6,", (bool[]){0, 1, 1, 0, 0, 0}, 6);
    const char *two_saved =
        TEXT_FILE(".txt", "1.000000000000000000e+00\n0.000000000000000000e+00\n");
    assert_prints(JITFOLD("reduce", "sum", matrix, "--keys", of_each), "3\n14\n4\n");
    assert_prints(JITFOLD("reduce", "sum", matrix, "--keys", of_each, "--axis", "1", "--json"),
                  "[[3, 3, 0],\n [0, 11, 4]]\n");
    assert_prints(JITFOLD("reduce", "mean", flat, "--keys", bools), "4\n2.5\n");
    assert_prints(JITFOLD("reduce", "sum", matrix, "--keys", two_saved), "4\n5\n6\n1\n2\n3\n");
    assert_prints(JITFOLD("reduce", "sum", matrix, "--keys", two_saved, "--axis", "0", "--json"),
                  "[[4, 1],\n [5, 2],\n [6, 3]]\n");
    assert_fails(JITFOLD("reduce", "sum", matrix, "--keys", two_saved, "--axis", "1"), 1,
                 "there are 2 keys, but axis 1 has the length 3");
    assert_prints(JITFOLD("reduce", "sum", flat, "--keys",
                          TEXT_FILE(".txt", "0.0\n1.0\n-1.0\n0.0\n1.0\n1.0\n")),
                  "5\n13\n");
    assert_fails(
        JITFOLD("reduce", "sum", flat, "--keys", TEXT_FILE(".txt", "0\n1.5\n0\n0\n0\n0\n")), 1,
        "number 2 is not whole");
}

/* ---- Bad input ---- */

TEST(bad_keys_are_refused_with_their_cause_and_the_context_still_works) {
    const float values[] = {0.5F, 1.5F, 2.5F};
    const jf_input keys = {.data = on_device((int16_t[]){0, 9, 1}, 6), .type = JF_TYPE_I16};
    const char *const ops[] = {"max", "sum"};
    for (size_t k = 0; k < COUNT_OF(ops); k++) {
        const jf_spec *plain = SPEC(.types = "f32", .op = ops[k]);
        const jf_spec *keyed = SPEC(.types = "f32", .op = ops[k], .key = "(i64)x");
        assert_contains(BY_KEYS(keyed, values, .group_count = 0), "needs a count of groups");
        assert_contains(BY_KEYS(keyed, values, .group_count = 2),
                        "key is 2, which is past the last group");
        assert_contains(BY_KEYS(plain, values, .group_count = 2, .keys = &keys),
                        "key is 9, which is past");
        assert_contains(by_keys(plain, JOB(.group_count = 2, .keys = &keys),
                                on_device(values, sizeof values), 3),
                        "key is 9, which is past");
        assert_contains(BY_KEYS(plain, values, .group_count = 2), "but no keys");
        assert_contains(BY_KEYS(keyed, values, .group_count = 2, .keys = &keys), "takes no keys");
        assert_contains(
            BY_KEYS(keyed, values, .group_count = 2, .grouping = JF_GROUPING_EVERY, .every = 2),
            "take none");
        assert_string_equal(
            BY_KEYS(plain, values, .group_count = 2, .keys = &keys, .skips_keys = 1), "0.5|2.5");
    }
    assert_contains(
        BY_KEYS(SPEC(.types = "f32", .op = "first", .key = "0"), values, .group_count = 2),
        "keys may leave a group empty");
    assert_contains(BY_KEYS(SPEC(.types = "u64", .op = "count", .key = "x"),
                            ((uint64_t[]){UINT64_MAX}), .group_count = 2),
                    "or more, which is past");
}

TEST(bad_bins_and_specs_are_refused_with_their_cause) {
    const float values[] = {0.5F};
    const char *const keys[][2] = {
        {"bin_of(x, 1, 1, 4)", "range that is empty or not finite"},
        {"bin_of(x, 0, INFINITY, 4)", "range that is empty or not finite"},
        {"bin_of(x, -1e308, 1e308, 4)", "high - low must be above 0, and finite"},
        {"bin_of(x, 0, 1, 0)", "count of bins below 1"}};
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        assert_contains(BY_KEYS(SPEC(.types = "f32", .op = "count", .key = keys[k][0]), values,
                                .group_count = 4),
                        keys[k][1]);
    jf_reducer *reducer = NULL;
    jf_partial *partial = NULL;
    assert_refused(
        jf_reducer_create(context, SPEC(.types = "f32", .op = "count", .key = "x * 4"), &reducer),
        JF_ERROR_SPEC, "a key must be an integer");
    assert_refused(
        jf_reducer_create(context, SPEC(.types = "f32", .op = "sum", .order = "exact"), &reducer),
        JF_ERROR_SPEC, "'sum' of f32, so it is not exact");
    assert_refused(
        jf_partial_create(reducer_for(SPEC(.op = "count", .key = "i")), NULL, 0, &partial),
        JF_ERROR_ARGUMENT, "takes no 'key'");
}

TEST(slips_with_keys_and_components_are_named) {
    const struct {
        const jf_spec *spec;
        const char *words;
    } cases[] = {{SPEC(.op = "count", .key = "bin_of(i, 0, 9)"), "takes four values"},
                 {SPEC(.op = "count", .key = "bin_of(i, 0, 9, 3, 1)"), "takes four values"},
                 {SPEC(.op = "count", .key = "i", .where = "j == 0"), "there is no 'j' yet"},
                 {SPEC(.op = "count", .key = "i", .where = "g < 2"), "there is no 'g' yet"},
                 {SPEC(.types = "f32", .op = "sum", .map = "r[0] = x;"), "acc = f64[3]"}};
    jf_reducer *reducer = NULL;
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(jf_reducer_create(context, cases[k].spec, &reducer), JF_ERROR_SPEC,
                       cases[k].words);
    assert_string_equal(
        BY_KEYS(SPEC(.inputs = "i32 g", .op = "sum", .key = "g % 2", .where = "g > 1"),
                ((int32_t[]){1, 2, 3}), .group_count = 2),
        "2|3");
}

static int drop_results(void *user, const void *results, size_t count) {
    (void)user, (void)results, (void)count;
    return 0;
}

TEST(a_table_that_can_not_fit_is_named) {
    const jf_spec *spec =
        SPEC(.acc = "u64 v[128]", .map = "r.v[0] = 1;", .order = "exact", .empty = "0",
             .combine = "for (int k = 0; k < 128; k++) r.v[k] = a.v[k] + b.v[k];", .key = "i");
    assert_refused(
        jf_run(reducer_for(spec), &JOB(.group_count = UINT32_MAX, .write = drop_results)),
        JF_ERROR_MEMORY, "the table of 4294967295 groups does not fit");
    assert_string_equal(
        by_keys(SPEC(.types = "u8", .op = "count", .key = "x"), JOB(.group_count = 2), "\1", 1),
        "0|1");
}

/* ---- Graphs ---- */

TEST(a_graph_captures_a_job_by_keys) {
    if (device_under_test != ON_GPU)
        SKIP_BECAUSE("only a real driver has graphs");
    const int64_t count = 100000;
    int32_t *ones = host_memory((size_t)count * sizeof *ones);
    for (int64_t k = 0; k < count; k++)
        ones[k] = 1;
    const char *const accs[] = {"i32", "f32"};
    for (size_t k = 0; k < COUNT_OF(accs); k++) {
        jf_reducer *reducer = reducer_for(SPEC(.inputs = "i32 x", .op = "sum", .acc = accs[k]));
        void *keys = on_device(memset(host_memory((size_t)count), 0, (size_t)count), (size_t)count);
        void *graph = NULL, *replay = NULL;
        char got[3 * sizeof(int32_t)] = {0};
        jf_plan plan = JF_PLAN_INIT;
        jf_job job =
            JOB(.ndim = 1, .shape = &count, .input_count = 1, .stream = stream_on(0),
                .inputs = &(jf_input){.data = on_device(ones, (size_t)count * sizeof *ones)},
                .keys = &(jf_input){.data = keys, .type = JF_TYPE_U8}, .group_count = 3,
                .output = on_device(got, sizeof got), .output_size = sizeof got);
        assert_ok(jf_prepare(reducer, &job, &plan));
        job.workspace =
            on_device(host_memory(plan.workspace_size), job.workspace_size = plan.workspace_size);
        enter_device(0);
        assert_int_equal(driver()->begin_capture(job.stream, 0), 0);
        assert_ok(jf_run(reducer, &job));
        assert_int_equal(driver()->end_capture(job.stream, &graph), 0);
        assert_int_equal(driver()->instantiate(&replay, graph, 0), 0);
        for (int key = 3; key >= 1; key--) {
            assert_ok(jf_copy(context, keys, memset(host_memory((size_t)count), key, (size_t)count),
                              (size_t)count));
            assert_int_equal(driver()->launch_graph(replay, job.stream), 0);
            assert_int_equal(jf_wait(context, job.stream), key == 3 ? JF_ERROR_ARGUMENT : JF_OK);
            assert_ok(jf_copy(context, got, job.output, sizeof got));
            assert_string_equal(result_text(reducer, got + sizeof(int32_t)),
                                key == 1 ? "100000" : "0");
        }
        driver()->destroy_stream(job.stream);
        leave_device(0);
    }
}

SUITE(keys, CASE(sorted_values_keep_the_fixed_order),
      CASE(sorted_indices_keep_it_too_and_holes_stay),
      CASE(a_key_is_sorted_and_its_where_leaves_no_holes), CASE(counts_by_a_key),
      CASE(fused_operators_that_take_atomics), CASE(extremes_take_the_lowest_index_of_a_tie),
      CASE(an_exact_struct_of_your_own),
      CASE(the_last_bin_holds_its_right_edge_and_nothing_outside_counts),
      CASE(bins_have_numpys_edges), CASE(each_integer_has_a_bin_to_itself),
      CASE(a_count_passes_two_to_the_32),
      CASE(an_init_joins_every_group_and_an_empty_stands_for_none),
      CASE(a_job_with_no_elements_can_be_prepared),
      CASE(a_where_guards_the_key_and_no_group_guards_the_map),
      CASE(the_command_takes_keys_of_any_shape_and_as_people_save_them),
      CASE(bad_keys_are_refused_with_their_cause_and_the_context_still_works),
      CASE(bad_bins_and_specs_are_refused_with_their_cause),
      CASE(slips_with_keys_and_components_are_named), CASE(a_table_that_can_not_fit_is_named),
      CASE(a_graph_captures_a_job_by_keys))
