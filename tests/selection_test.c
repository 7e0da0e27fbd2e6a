/* top(k) and bottom(k), against a sort of each group. */
#include <math.h>

#include "support/draws.h"
#include "support/process.h"
#include "support/results.h"

/* The one at hand, since neither qsort nor an expectation takes an argument for it. */
static struct selection {
    jf_type type;
    size_t k;
    bool is_bottom, has_where;
} wanted;

static long double value_of(const member *element) {
    return number_at(wanted.type, &element->x, 0);
}

static int compare_members(const void *left, const void *right) {
    const long double a = value_of(left), b = value_of(right);
    if (isnan(a) != isnan(b))
        return isnan(a) ? -1 : 1;
    if (a < b || a > b)
        return (a > b) != wanted.is_bottom ? -1 : 1;
    return ((const member *)left)->i < ((const member *)right)->i ? -1 : 1;
}

/* What `max` or `min` gives of nothing. */
static uint64_t worst_bits(void) {
    const uint64_t sign = UINT64_C(1) << (8 * jf_type_size(wanted.type) - 1);
    if (is_float_type(wanted.type))
        return (wanted.type == JF_TYPE_F32 ? 0x7f800000 : 0x7ff0000000000000) |
               (wanted.is_bottom ? 0 : sign);
    return (wanted.is_bottom ? UINT64_MAX : 0) ^ (wanted.type <= JF_TYPE_I64 ? sign : 0);
}

static void expect_selection(const member *members, int64_t count, int64_t g, void *result) {
    const size_t size = jf_type_size(wanted.type);
    member *sorted = malloc((size_t)(count + 1) * sizeof *sorted);
    size_t kept = 0;
    (void)g;
    assert_non_null(sorted);
    for (int64_t k = 0; k < count; k++)
        if (!wanted.has_where || members[k].y > 100)
            sorted[kept++] = members[k];
    qsort(sorted, kept, sizeof *sorted, compare_members);
    for (size_t k = 0; k < wanted.k; k++) {
        const member own = k < kept ? sorted[k] : (member){worst_bits(), 0, -1};
        memcpy((char *)result + k * size, &own.x, size);
        memcpy((char *)result + (wanted.k * size + 7) / 8 * 8 + 8 * k, &own.i, sizeof own.i);
    }
    free(sorted);
}

static jf_reducer *selector(const char *key) {
    return reducer_for(
        SPEC(.inputs = format_text("%s x, u8 y", jf_type_name(wanted.type)),
             .where = wanted.has_where ? "y > 100" : NULL, .key = key,
             .op = format_text("%s(%zu)", wanted.is_bottom ? "bottom" : "top", wanted.k)));
}

static int64_t outputs_of(const grouped_job *job) {
    int64_t count = job->group_count > 0   ? job->group_count
                    : job->numbers != NULL ? job->count + 1
                                           : 1;
    for (size_t axis = 0; axis < job->ndim; axis++) {
        if (job->grouping == JF_GROUPING_AXES ? (job->axes >> axis & 1) == 0 : axis > 0)
            count *= job->shape[axis];
        else if (job->grouping == JF_GROUPING_EVERY)
            count *= job->shape[0] / job->every + 1;
    }
    return count;
}

/* A job with too many slots of output is drawn again. */
static void check_random_jobs(struct selection selection, uint8_t cleared_bits, uint64_t seed) {
    const probe spec = {selection.type, .has_y = true, .expect = expect_selection,
                        .cleared_bits = cleared_bits};
    const int64_t most_outputs = stand_in != NULL ? 150 : 400000 / (int64_t)selection.k;
    wanted = selection;
    for (int round = 0; round < (stand_in != NULL ? 24 : 100); round++) {
        const bool is_chunked = round % 4 == 3;
        const int64_t budget = is_chunked                           ? 6000
                               : round % 4 == 0 && stand_in == NULL ? 300000
                                                                    : 40000;
        grouped_job job;
        do
            job = round % 5 == 4 ? draw_keyed_job(&seed, budget, 18, 30)
                                 : draw_job(&seed, budget, is_chunked ? 4 : 18);
        while (outputs_of(&job) > most_outputs);
        if (is_chunked)
            use_context(OPTIONS(.piece_size = 4096));
        check_grouped(selector(NULL), &spec, &job, seed);
        release_everything(NULL);
    }
}

TEST(a_few_floats_with_nans_and_both_zeros) {
    check_random_jobs((struct selection){JF_TYPE_F32, 5, .is_bottom = false}, 0, 1);
    check_random_jobs((struct selection){JF_TYPE_F32, 5, .is_bottom = false}, 0x7f, 2);
}

TEST(many_doubles_from_the_bottom_with_holes) {
    check_random_jobs((struct selection){JF_TYPE_F64, 300, .is_bottom = true, .has_where = true}, 0,
                      3);
}

TEST(bytes_that_tie) {
    check_random_jobs((struct selection){JF_TYPE_I8, 33, .is_bottom = true}, 0, 4);
}

TEST(the_most_there_may_be) {
    check_random_jobs((struct selection){JF_TYPE_U64, 1024, .is_bottom = false}, 0, 5);
}

TEST(ties_go_to_the_lowest_index_and_nan_wins) {
    const int32_t whole[] = {4, 9, 9, 1, 9};
    const float floats[] = {5, -NAN, 5, -INFINITY, NAN}, zeros[] = {-0.0F, 0, -1};
    assert_folds(SPEC(.types = "i32", .op = "top(4)"), whole, "9 9 9 4 1 2 4 0");
    assert_folds(SPEC(.types = "f32", .op = "top(6)"), floats,
                 "nan nan 5 5 -inf -inf 1 4 0 2 3 -1");
    assert_folds(SPEC(.types = "f32", .op = "top(6)"), zeros,
                 "-0 0 -1 -inf -inf -inf 0 1 2 -1 -1 -1");
}

TEST(a_finish_reads_the_list_and_the_count) {
    const int32_t values[] = {4, 9, 7, 1, 8};
    assert_folds(SPEC(.types = "i32", .op = "bottom(1000)", .where = "x > 1", .out = "i64",
                      .finish = "100 * a.value[(n - 1) >> 1] + a.at[0] + n"),
                 values, "704");
}

TEST(rising_falling_and_constant_data) {
    const int64_t count = stand_in != NULL ? 40000 : 3000000;
    const char *const maps[] = {"(f32)i", "(f32)-i", "1.0f"};
    for (size_t k = 0; k < COUNT_OF(maps); k++) {
        struct {
            float value[100];
            int64_t at[100];
        } got;
        assert_ok(jf_reduce(reducer_for(SPEC(.map = maps[k], .acc = "f32", .op = "top(100)")), NULL,
                            count, &got, sizeof got));
        for (int64_t place = 0; place < 100; place++)
            assert_int_equal(got.at[place], k == 0 ? count - 1 - place : place);
    }
}

TEST(partials_and_fields_hold_the_largest_lists) {
    const int64_t count = 5000, cut = 1777;
    const double *values = random_numbers(JF_TYPE_F64, 1, count);
    jf_reducer *reducer = reducer_for(SPEC(.types = "f64", .op = "top(1024)"));
    char *whole = host_memory(JF_MAX_RESULT_SIZE), *merged = host_memory(JF_MAX_RESULT_SIZE);
    char *fields = on_device(merged, JF_MAX_RESULT_SIZE);
    jf_partial *partial = NULL;
    assert_ok(jf_reduce(reducer, (const void *[]){values}, count, whole, JF_MAX_RESULT_SIZE));
    assert_ok(jf_partial_create(reducer, NULL, 0, &partial));
    hold_partial(partial);
    for (int64_t first = cut; first >= 0; first -= cut)
        assert_ok(
            jf_partial_feed(partial,
                            &JOB(.ndim = 1, .shape = &(int64_t){first > 0 ? count - cut : cut},
                                 .inputs = &(jf_input){.data = values + first}, .input_count = 1),
                            first));
    assert_ok(jf_partial_finish(partial, count, NULL, 0, merged, JF_MAX_RESULT_SIZE));
    assert_memory_equal(merged, whole, JF_MAX_RESULT_SIZE);

    assert_ok(
        jf_run(reducer, &JOB(.ndim = 1, .shape = &count, .inputs = &(jf_input){.data = values},
                             .input_count = 1, .field_count = 2,
                             .fields = (jf_field_array[]){{fields + 8192, NULL, JF_TYPE_F64},
                                                          {fields, NULL, JF_TYPE_I64}})));
    assert_ok(jf_copy(context, merged, fields, JF_MAX_RESULT_SIZE));
    assert_memory_equal(merged + 8192, whole, 8192);
    assert_memory_equal(merged, whole + 8192, 8192);
}

TEST(bad_selections_are_refused_with_their_cause) {
    const struct {
        const jf_spec *spec;
        const char *words;
    } cases[] = {{SPEC(.op = "top(0)"), "from 1 to 1024"},
                 {SPEC(.op = "bottom(1025)"), "from 1 to 1024"},
                 {SPEC(.op = "top(2.5)"), "from 1 to 1024"},
                 {SPEC(.op = "top"), "say how many"},
                 {SPEC(.op = "sum(3)"), "expected ','"},
                 {SPEC(.op = "top(3), sum"), "can't be fused"},
                 {SPEC(.op = "top(3)", .map = "{i, i}"), "ranks one value"},
                 {SPEC(.op = "top(3)", .empty = "0"), "takes no 'empty'"},
                 {SPEC(.op = "top(100)", .finish = "r = a;"), "limit of 1 KiB"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        jf_reducer *reducer = NULL;
        assert_refused(jf_reducer_create(context, cases[k].spec, &reducer), JF_ERROR_SPEC,
                       cases[k].words);
    }
    assert_prints(JITFOLD("reduce", "top(2)", "--count", "5", "--json"),
                  "{\"value\": [4, 3], \"at\": [4, 3]}\n");
}

TEST(bad_offsets_on_the_device_are_reported) {
    const int32_t offsets[] = {0, 30000, 20, 40000};
    const int64_t count = 40000;
    char results[3][32];
    assert_refused(
        jf_run(reducer_for(SPEC(.op = "top(2)")),
               &JOB(.ndim = 1, .shape = &count, .grouping = JF_GROUPING_OFFSETS, .segment_count = 3,
                    .offsets = on_device(offsets, sizeof offsets), .offset_type = JF_TYPE_I32,
                    .output = results, .output_size = sizeof results)),
        JF_ERROR_ARGUMENT, "offsets[2]");
}

SUITE(selection, CASE(a_few_floats_with_nans_and_both_zeros),
      CASE(many_doubles_from_the_bottom_with_holes), CASE(bytes_that_tie),
      CASE(the_most_there_may_be), CASE(ties_go_to_the_lowest_index_and_nan_wins),
      CASE(a_finish_reads_the_list_and_the_count), CASE(rising_falling_and_constant_data),
      CASE(partials_and_fields_hold_the_largest_lists),
      CASE(bad_selections_are_refused_with_their_cause),
      CASE(bad_offsets_on_the_device_are_reported))
