/* Partials, and data that comes through callbacks: any cut gives the bits of one call. */
#include <errno.h>

#include "support/definition.h"

enum {
    MOST_CUTS = 12
};

static jf_partial *partial_for(jf_reducer *reducer) {
    jf_partial *made = NULL;
    assert_ok(jf_partial_create(reducer, NULL, 0, &made));
    return hold_partial(made);
}

/* `values` is the whole array. */
static jf_status feed(jf_partial *partial, const float *values, int64_t first, int64_t end) {
    const int64_t count = end - first;
    const jf_input input = {.data = values != NULL ? values + first : NULL};
    return jf_partial_feed(
        partial, &JOB(.ndim = 1, .shape = &count, .inputs = &input, .input_count = values != NULL),
        first);
}

typedef struct exported {
    char *bytes;
    size_t size;
} exported;

static exported export_of(const jf_partial *partial) {
    exported made = {0};
    assert_ok(jf_partial_export(partial, NULL, 0, &made.size));
    made.bytes = host_memory(made.size + 1);
    assert_ok(jf_partial_export(partial, made.bytes, made.size, &made.size));
    return made;
}

static void assert_same_export(const jf_partial *partial, exported wanted) {
    const exported got = export_of(partial);
    assert_int_equal(got.size, wanted.size);
    assert_memory_equal(got.bytes, wanted.bytes, got.size);
}

/* Neither commutes nor associates, sees `i` and `j`, and has padding. */
static jf_reducer *difference_in(jf_context *own) {
    return reducer_in(own, SPEC(.inputs = "f32 x", .acc = "u8 small, f64 value",
                                .map = "{1, x + (3 * i - 2 * j)}",
                                .combine = "{a.small + b.small, a.value - b.value}",
                                .finish = "a.value + n", .out = "f64"));
}

static void subtract_f64(void *left, const void *right) {
    *(double *)left -= *(const double *)right;
}

static double defined_difference(const float *values, int64_t count) {
    double *mapped = host_memory((size_t)count * sizeof *mapped);
    double result = 0;
    for (int64_t k = 0; k < count; k++)
        mapped[k] = values[k] + (float)k;
    defined_fold(mapped, sizeof result, count, subtract_f64, &result);
    return result + (double)count;
}

static int compare_cuts(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The ranges come in any order, from any memory, to three partials, of which one is on the CPU. */
static void check_random_cuts(jf_reducer *const reducers[3], uint64_t *seed) {
    const int64_t count = 1 + (int64_t)(next_random(seed) % (2U << next_random(seed) % 14));
    const float *values = random_floats(next_random(seed), count);
    const size_t size = (size_t)count * sizeof *values;
    const float *places[] = {values, pinned_memory(values, size), on_device(values, size)};
    jf_partial *partials[] = {partial_for(reducers[0]), partial_for(reducers[1]),
                              partial_for(reducers[2])};
    int64_t cuts[MOST_CUTS + 1] = {0, count};
    for (size_t k = 2; k <= MOST_CUTS; k++)
        cuts[k] = (int64_t)(next_random(seed) % (uint64_t)(count + 1));
    qsort(cuts, COUNT_OF(cuts), sizeof *cuts, compare_cuts);
    for (size_t k = 0, start = next_random(seed) % MOST_CUTS; k < MOST_CUTS; k++) {
        const size_t range = (start + 5 * k) % MOST_CUTS;
        const size_t owner = next_random(seed) % 3;
        assert_ok(feed(partials[owner], places[owner < 2 ? next_random(seed) % 3 : 0], cuts[range],
                       cuts[range + 1]));
    }
    const exported second = export_of(partials[1]);
    assert_ok(jf_partial_merge(partials[0], partials[2]));
    assert_ok(jf_partial_import(partials[0], second.bytes, second.size));

    double got = 0;
    const double wanted = defined_difference(values, count);
    assert_ok(jf_partial_finish(partials[0], count, NULL, 0, &got, sizeof got));
    assert_memory_equal(&got, &wanted, sizeof got);
    jf_partial *on_cpu = partial_for(reducers[2]);
    assert_ok(feed(on_cpu, values, 0, count));
    assert_same_export(partials[0], export_of(on_cpu));
}

TEST(any_cuts_give_the_bits_of_one_call_and_the_same_export) {
    jf_reducer *const reducers[] = {difference_in(context),
                                    difference_in(context_with(OPTIONS(.piece_size = 4096))),
                                    difference_in(context_with(OPTIONS(.device = "cpu")))};
    uint64_t seed = 11;
    for (int round = 0; round < (stand_in != NULL ? 8 : 60); round++)
        check_random_cuts(reducers, &seed);
}

TEST(a_strided_block_is_fed_in_row_major_order) {
    const float *values = random_floats(3, 37 * 50);
    float *transposed = host_memory(37 * 50 * sizeof *values);
    for (size_t k = 0; k < 37 * 50; k++)
        transposed[k % 50 * 37 + k / 50] = values[k];
    const float *data = on_device(transposed, 37 * 50 * sizeof *values);
    jf_partial *partial = partial_for(difference_in(context));
    const int64_t strides[] = {4, 37 * 4};
    double got = 0;
    for (int64_t row = 0; row < 37; row += 13)
        assert_ok(jf_partial_feed(partial,
                                  &JOB(.ndim = 2, .shape = (int64_t[]){row < 26 ? 13 : 11, 50},
                                       .input_count = 1,
                                       .inputs = &(jf_input){data + row, strides, JF_TYPE_F32}),
                                  row * 50));
    assert_ok(jf_partial_finish(partial, JF_ANY_COUNT, NULL, 0, &got, sizeof got));
    assert_true(got == defined_difference(values, 37 * 50));
}

TEST(positions_reach_the_limit) {
    const int64_t end = INT64_C(1) << 62;
    jf_partial *partial = partial_for(reducer_for(SPEC(.op = "sum")));
    int64_t last = 0;
    assert_ok(feed(partial, NULL, end - 1, end));
    const exported bytes = export_of(partial);
    memcpy(&last, bytes.bytes + bytes.size - 16 - sizeof last, sizeof last);
    assert_int_equal(last, end - 1);
    assert_refused(feed(partial, NULL, end, end + 1), JF_ERROR_ARGUMENT, "from 0 to 2^62 - 1");
    assert_refused(feed(partial, NULL, -1, 0), JF_ERROR_ARGUMENT, "the first position is -1");
}

TEST(init_where_and_no_elements_are_as_in_one_call) {
    const float values[] = {1, -2, 3, -4, 5};
    const float init = 50;
    float got = 0;
    jf_reducer *reducer = NULL;
    assert_ok(jf_reducer_create(
        context,
        SPEC(.inputs = "f32 x", .where = "x > 0", .combine = "a + b", .finish = "a + 100 * n"),
        &reducer));
    jf_partial *partial = partial_for(reducer);
    jf_reducer_destroy(reducer);
    assert_ok(jf_partial_finish(partial, 0, &init, sizeof init, &got, sizeof got));
    assert_true(got == 50);
    assert_refused(jf_partial_finish(partial, 0, NULL, 0, &got, sizeof got), JF_ERROR_EMPTY,
                   "needs an 'empty'");
    for (int64_t k = 0; k < 5; k++) {
        assert_ok(feed(partial, values, k, k + 1));
        assert_ok(jf_partial_finish(partial, k + 1, &init, sizeof init, &got, sizeof got));
    }
    assert_true(got == 359);
}

TEST(overlaps_and_gaps_are_named_and_change_nothing) {
    const float *values = random_floats(1, 100);
    jf_reducer *reducer = difference_in(context);
    jf_partial *partial = partial_for(reducer);
    jf_partial *other = partial_for(reducer);
    double got = 0;
    assert_ok(feed(partial, values, 10, 20) | feed(partial, values, 30, 40));
    assert_ok(feed(other, values, 0, 10) | feed(other, values, 35, 50));
    const exported before = export_of(partial);
    assert_refused(feed(partial, values, 19, 30), JF_ERROR_PARTIAL,
                   "already holds positions 19 to 19");
    assert_refused(feed(partial, values, 0, 100), JF_ERROR_PARTIAL,
                   "already holds positions 10 to 19");
    assert_refused(jf_partial_merge(partial, other), JF_ERROR_PARTIAL, "positions 35 to 39");
    assert_refused(jf_partial_merge(partial, partial), JF_ERROR_PARTIAL, "overlap");
    assert_refused(jf_partial_finish(partial, 40, NULL, 0, &got, 8), JF_ERROR_PARTIAL,
                   "lacks positions 0 to 9");
    assert_refused(jf_partial_feed(partial, &JOB(.output = &got), 0), JF_ERROR_ARGUMENT,
                   "in jf_partial_finish");
    assert_refused(jf_partial_feed(partial, &JOB(.grouping = JF_GROUPING_AXES), 0),
                   JF_ERROR_ARGUMENT, "no grouping");
    assert_refused(jf_partial_export(partial, &got, 8, &(size_t){0}), JF_ERROR_ARGUMENT,
                   "has only 8");
    assert_same_export(partial, before);

    assert_ok(feed(partial, values, 0, 10));
    assert_refused(jf_partial_finish(partial, JF_ANY_COUNT, NULL, 0, &got, 8), JF_ERROR_PARTIAL,
                   "lacks positions 20 to 29");
    assert_ok(feed(partial, values, 20, 30));
    assert_refused(jf_partial_finish(partial, 41, NULL, 0, &got, 8), JF_ERROR_PARTIAL,
                   "lacks positions 40 to 40");
    assert_refused(jf_partial_finish(partial, 39, NULL, 0, &got, 8), JF_ERROR_PARTIAL,
                   "holds position 39");
    assert_refused(jf_partial_finish(partial, 40, NULL, 0, &got, 4), JF_ERROR_ARGUMENT,
                   "its buffer only 4");
    assert_ok(jf_partial_finish(partial, 40, NULL, 0, &got, 8));
    assert_true(got == defined_difference(values, 40));
}

static jf_status merge_with(jf_partial *partial, const jf_spec *spec, const void *params) {
    jf_reducer *reducer = reducer_for(spec);
    jf_partial *other = NULL;
    assert_ok(jf_partial_create(reducer, params, jf_reducer_size(reducer, JF_ROLE_PARAMS), &other));
    const exported bytes = export_of(hold_partial(other));
    const jf_status status = jf_partial_merge(partial, other);
    assert_int_equal(jf_partial_import(partial, bytes.bytes, bytes.size), status);
    return status;
}

TEST(only_the_same_spec_and_params_merge) {
#define SCALED(...) SPEC(.params = "u8 shift, f32 scale", __VA_ARGS__)
    const unsigned char params[8] = {1, 0, 0, 0, 0, 0, 0x80, 0x3f};
    const unsigned char other_padding[8] = {1, 9, 9, 9, 0, 0, 0x80, 0x3f};
    const unsigned char other_value[8] = {2, 0, 0, 0, 0, 0, 0x80, 0x3f};
    jf_partial *partial = NULL;
    assert_ok(
        jf_partial_create(reducer_for(SCALED(.inputs = "f32 x", .map = "x*scale", .op = "min")),
                          params, 8, &partial));
    hold_partial(partial);
    assert_ok(merge_with(partial,
                         SCALED(.types = "float", .map = " x * scale /* alike */", .op = "min"),
                         other_padding));
    assert_refused(
        merge_with(partial, SCALED(.inputs = "f32 x", .map = "x*scale", .op = "min"), other_value),
        JF_ERROR_PARTIAL, "other params");
    const jf_spec *others[] = {
        SCALED(.inputs = "f32 x", .map = "x*scale", .op = "max"),
        SCALED(.inputs = "f16 x", .map = "x*scale", .op = "min"),
        SCALED(.inputs = "f32 x", .map = "x+scale", .op = "min"),
        SCALED(.inputs = "f32 x", .map = "x*scale", .op = "min", .finish = "-a")};
    const char *const pairs[][2] = {
        {"f32 t(f32 v) { return --v; }", "f32 t(f32 v) { return - -v; }"},
        {"#define F(x)", "#define F (x)"},
        {"#define A\nf32 v;", "#define A f32 v;"}};
    for (size_t k = 0; k < COUNT_OF(pairs); k++)
        assert_refused(
            merge_with(partial_for(reducer_for(SPEC(.op = "sum", .preamble = pairs[k][0]))),
                       SPEC(.op = "sum", .preamble = pairs[k][1]), NULL),
            JF_ERROR_PARTIAL, "of another spec");
    for (size_t k = 0; k < COUNT_OF(others); k++)
        assert_refused(merge_with(partial, others[k], params), JF_ERROR_PARTIAL, "of another spec");
}

TEST(damaged_bytes_are_refused) {
    jf_reducer *reducer = difference_in(context);
    jf_partial *source = partial_for(reducer);
    jf_partial *partial = partial_for(reducer);
    const float *values = random_floats(1, 20);
    assert_ok(feed(source, values, 3, 13) | feed(partial, values, 13, 20));
    const exported bytes = export_of(source);
    const exported before = export_of(partial);
    for (size_t at = 0; at < bytes.size; at++) {
        assert_refused(jf_partial_import(partial, bytes.bytes, at), JF_ERROR_PARTIAL, "cut short");
        bytes.bytes[at] ^= 0x10;
        assert_refused(jf_partial_import(partial, bytes.bytes, bytes.size), JF_ERROR_PARTIAL,
                       at < 8                ? "not an exported partial"
                       : at < 12             ? "format version"
                       : at < 16 || at >= 24 ? "checksum"
                                             : "it states");
        bytes.bytes[at] ^= 0x10;
    }
    assert_refused(jf_partial_import(partial, bytes.bytes, bytes.size + 1), JF_ERROR_PARTIAL,
                   "more after its end");
    assert_same_export(partial, before);
}

/* Users have such files, so these must never be made again. Each holds positions 3 to 10, and 20 to
 * 28, of the values below. Between them they pin the accumulator of every built-in operator. */
TEST(files_of_version_1_still_open) {
    const struct {
        const char *path;
        const jf_spec *spec;
    } files[] = {
        {"tests/data/floats-v1.jfp",
         SPEC(.inputs = "f32 x", .op = "sum, prod, min, max, absmax, argmin, argmax, first, last, "
                                       "count, any, all, mean, var, std, "
                                       "sample_var, sample_std, norm1, norm2, compensated_sum")},
        {"tests/data/logsumexp-v1.jfp",
         SPEC(.inputs = "f32 x", .map = "i == 5 ? x : -INFINITY", .op = "logsumexp", .acc = "f32")},
        {"tests/data/integers-v1.jfp",
         SPEC(.inputs = "f32 x", .where = "x > -3", .map = "(i32)x", .acc = "i32",
              .op = "bit_and, bit_or, bit_xor, mean, var")},
        {"tests/data/custom-v1.jfp",
         SPEC(.inputs = "f32 x", .preamble = "#define HALF 0.5f", .where = "x != 0",
              .combine = "a * HALF - b", .empty = "0")}};
    float values[32];
    for (size_t k = 0; k < COUNT_OF(values); k++)
        values[k] = (float)(k * k % 13) * 0.75F - 4.25F;
    for (size_t k = 0; k < COUNT_OF(files); k++) {
        jf_reducer *reducer = reducer_for(files[k].spec);
        jf_partial *partial = partial_for(reducer);
        char got[1024], wanted[1024];
        size_t size = 0;
        const char *bytes = read_file(files[k].path, &size);
        assert_ok(jf_partial_import(partial, bytes, size));
        assert_ok(feed(partial, values, 0, 3) | feed(partial, values, 11, 20) |
                  feed(partial, values, 29, 32));
        assert_ok(jf_partial_finish(partial, 32, NULL, 0, got, sizeof got));
        assert_ok(fold(reducer, JOB(), values, 32, wanted));
        assert_memory_equal(got, wanted, jf_reducer_size(reducer, JF_ROLE_RESULT));
    }
}

/* ---- Host data ---- */

/* Large enough for many threads to fill each piece while the last is on its way. */
TEST(large_host_arrays_give_the_devices_bits) {
    const int64_t count = stand_in != NULL ? 1200007 : 30000001;
    const float *values = random_floats(5, count);
    const size_t size = (size_t)count * sizeof *values;
    const float *places[] = {values, pinned_memory(values, size), on_device(values, size)};
    jf_reducer *reducer = reducer_in(context_with(OPTIONS(.piece_size = 4 << 20)),
                                     SPEC(.inputs = "f32 x", .combine = "a - b"));
    float wanted = 0;
    defined_fold(values, sizeof wanted, count, subtract_f32, &wanted);
    for (size_t k = 0; k < (stand_in != NULL ? 1 : 4 * COUNT_OF(places)); k++) {
        float got = 0;
        assert_ok(fold(reducer, JOB(), places[k % COUNT_OF(places)], count, &got));
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

static int read_until_limit(void *user, size_t input, int64_t offset, size_t size, void *to) {
    (void)input;
    memset(to, 0, size);
    return offset + (int64_t)size > *(const int64_t *)user ? EIO : 0;
}

static int refuse_results(void *user, const void *results, size_t count) {
    (void)user, (void)results, (void)count;
    return ENOSPC;
}

TEST(a_failed_callback_ends_the_job_and_loses_nothing) {
    jf_reducer *sum =
        reducer_in(context_with(OPTIONS(.piece_size = 4096)), SPEC(.inputs = "f32 x", .op = "sum"));
    jf_partial *partial = partial_for(sum);
    const exported before = export_of(partial);
    int64_t limit = 10000;
    float got = 1;
    jf_job job = JOB(.ndim = 1, .shape = &(int64_t){5000}, .inputs = &(jf_input){0},
                     .input_count = 1, .read = read_until_limit, .user = &limit);
    assert_refused(jf_partial_feed(partial, &job, 0), JF_ERROR_FILE,
                   "can't read input 'x': Input/output error");
    assert_same_export(partial, before);
    limit = 20000;
    job.write = refuse_results;
    assert_refused(jf_run(sum, &job), JF_ERROR_FILE, "can't write the results: No space");
    assert_refused(fold(sum, job, NULL, 5000, &got), JF_ERROR_ARGUMENT,
                   "both an output and a write function");
    job.write = NULL;
    assert_ok(fold(sum, job, NULL, 5000, &got));
    assert_true(got == 0);
    assert_refused(jf_context_create(OPTIONS(.piece_size = 100), &(jf_context *){NULL}),
                   JF_ERROR_ARGUMENT, "the piece size is 100");
}

SUITE(partials, CASE(any_cuts_give_the_bits_of_one_call_and_the_same_export),
      CASE(a_strided_block_is_fed_in_row_major_order), CASE(positions_reach_the_limit),
      CASE(init_where_and_no_elements_are_as_in_one_call),
      CASE(overlaps_and_gaps_are_named_and_change_nothing),
      CASE(only_the_same_spec_and_params_merge), CASE(damaged_bytes_are_refused),
      CASE(files_of_version_1_still_open), CASE(large_host_arrays_give_the_devices_bits),
      CASE(a_failed_callback_ends_the_job_and_loses_nothing))
