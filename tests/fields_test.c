/* Jobs whose output is one array for each field of the result. */
#include "support/draws.h"

enum {
    UNTOUCHED = 0xab
};

typedef struct summary {
    int32_t low;
    int64_t at;
    uint8_t any;
} summary;

static const size_t OFFSETS[] = {offsetof(summary, low), offsetof(summary, at),
                                 offsetof(summary, any)};
static const jf_type TYPES[] = {JF_TYPE_I32, JF_TYPE_I64, JF_TYPE_BOOL};

static jf_reducer *summariser(void) {
    return reducer_for(SPEC(.inputs = "i32 x", .op = "min, argmax, any"));
}

/* Outputs of the shape (rows, columns): the first field is column-major, the second upside down
 * with gaps, and the third has no strides given. */
static void check_fields(jf_job job, int64_t rows, int64_t columns, site where) {
    const size_t count = (size_t)(rows * columns);
    const int64_t strides[][2] = {{4, 4 * rows}, {-16 * columns, 16}, {columns, 1}};
    const int64_t origins[] = {0, 16 * columns * (rows - 1), 0};
    summary *wanted = host_memory(count * sizeof *wanted);
    jf_job plain = job;
    plain.output = wanted;
    plain.output_size = count * sizeof *wanted;
    assert_ok(jf_run(summariser(), &plain));

    jf_field_array fields[3];
    for (size_t k = 0; k < 3; k++) {
        char *array =
            put_at(where, memset(host_memory(16 * count), UNTOUCHED, 16 * count), 16 * count);
        fields[k] = (jf_field_array){array + origins[k], k < 2 ? strides[k] : NULL, TYPES[k]};
    }
    job.fields = fields;
    job.field_count = 3;
    assert_ok(jf_run(summariser(), &job));
    for (size_t k = 0; k < 3; k++) {
        char *expected = memset(host_memory(16 * count), UNTOUCHED, 16 * count);
        char *got = host_memory(16 * count);
        for (int64_t g = 0; g < rows * columns; g++)
            memcpy(expected + origins[k] + g / columns * strides[k][0] +
                       g % columns * strides[k][1],
                   (char *)&wanted[g] + OFFSETS[k], jf_type_size(TYPES[k]));
        assert_ok(jf_copy(context, got, (char *)fields[k].data - origins[k], 16 * count));
        assert_memory_equal(got, expected, 16 * count);
    }
}

static int32_t *random_values(size_t count) {
    int32_t *values = host_memory(count * sizeof *values);
    uint64_t seed = count;
    for (size_t k = 0; k < count; k++)
        values[k] = (int32_t)below(&seed, 7) - 3;
    return values;
}

static void check_every_grouping(site inputs, site fields) {
    const int64_t cubes[][3] = {{3, 5, 7}, {40, 31, 6}, {2, 3, 9000}};
    for (size_t k = 0; k < COUNT_OF(cubes); k++) {
        const int64_t *shape = cubes[k];
        const size_t count = (size_t)(shape[0] * shape[1] * shape[2]);
        const jf_input x = {.data = put_at(inputs, random_values(count), 4 * count)};
        jf_job job = JOB(.ndim = 3, .shape = shape, .inputs = &x, .input_count = 1,
                         .grouping = JF_GROUPING_AXES);
        for (size_t axis = 0; axis < 3; axis++) {
            job.axes = JF_AXIS(axis);
            check_fields(job, shape[axis == 0], shape[axis == 2 ? 1 : 2], fields);
        }
        const int64_t flat[] = {shape[1] * shape[2], shape[0]};
        const int64_t offsets[] = {0, 2, 2, flat[0]};
        int32_t *keys = random_values((size_t)flat[0]);
        job = JOB(.ndim = 2, .shape = flat, .inputs = &x, .input_count = 1,
                  .grouping = JF_GROUPING_EVERY, .every = 4);
        check_fields(job, (flat[0] + 3) / 4, flat[1], fields);
        job = JOB(.ndim = 2, .shape = flat, .inputs = &x, .input_count = 1,
                  .grouping = JF_GROUPING_OFFSETS, .offsets = offsets, .offset_type = JF_TYPE_I64,
                  .segment_count = 3);
        check_fields(job, 3, flat[1], fields);
        job = JOB(.ndim = 2, .shape = flat, .inputs = &x, .input_count = 1,
                  .grouping = JF_GROUPING_GROUPS,
                  .groups = groups_for(keys, JF_TYPE_I32, flat[0], 5));
        check_fields(job, 5, flat[1], fields);
        check_fields(JOB(.ndim = 2, .shape = flat, .inputs = &x, .input_count = 1), 1, 1, fields);
    }
}

TEST(fields_on_the_device_get_what_an_output_gets) {
    check_every_grouping(DEVICE_SITE, DEVICE_SITE);
}

TEST(so_do_fields_and_inputs_in_host_memory) {
    use_context(OPTIONS(.piece_size = 16 << 10));
    check_every_grouping(DEVICE_SITE, PAGEABLE_SITE);
    check_every_grouping(PAGEABLE_SITE, DEVICE_SITE);
}

TEST(fields_may_interleave_but_not_overlap) {
    int32_t values[] = {1, 2, 3, 4, 0, 0};
    int32_t both[6] = {0};
    const int64_t shape[] = {3, 2}, apart[] = {8}, together[] = {0};
    jf_field_array fields[] = {{both, apart, JF_TYPE_I32}, {both + 1, apart, JF_TYPE_I32}};
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "i32 x", .op = "max, min"));
    const jf_job job =
        JOB(.ndim = 2, .shape = shape, .inputs = &(jf_input){.data = values}, .input_count = 1,
            .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(1), .fields = fields, .field_count = 2);
    assert_ok(jf_run(reducer, &job));
    assert_memory_equal(both, ((int32_t[]){2, 1, 4, 3, 0, 0}), sizeof both);
    fields[1].strides = NULL;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "overlap");
    fields[1].strides = together;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "don't keep its outputs apart");
    fields[1] = (jf_field_array){values, NULL, JF_TYPE_I32};
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "overlap");
    assert_int_equal(values[0], 1);
}

TEST(bad_fields_are_refused_with_their_cause) {
    const int32_t value = 5;
    int32_t results[4];
    jf_field_array fields[] = {{results, NULL, JF_TYPE_I32}, {results + 1, NULL, JF_TYPE_F32}};
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "i32 x", .op = "max, min"));
    jf_job job = JOB(.inputs = &(jf_input){.data = &value}, .input_count = 1, .fields = fields,
                     .field_count = 2);
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "'min' is i32 in the spec, but f32");
    fields[1] = (jf_field_array){(char *)results + 5, NULL, JF_TYPE_I32};
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "multiples of the 4 bytes");
    fields[1].data = NULL;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "NULL");
    job.field_count = 1;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "has 2 fields");
    job.output = results;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "both fields and an output");
}

/* A launch has room for 4 KiB of arguments. */
TEST(the_largest_params_leave_room_for_a_few_fields) {
    const int64_t shape[] = {3, 5};
    const uint8_t params[JF_MAX_RECORD_SIZE] = {[1023] = 2};
    const int32_t *values = random_values(15);
    int32_t got[5];
    const jf_field_array field = {on_device(values, sizeof got), NULL, JF_TYPE_I32};
    assert_ok(jf_run(reducer_for(SPEC(.inputs = "i32 x", .params = "u8 p[1024]",
                                      .map = "x * p[1023]", .op = "first")),
                     &JOB(.ndim = 2, .shape = shape, .inputs = &(jf_input){.data = values},
                          .input_count = 1, .params = params, .params_size = sizeof params,
                          .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(0), .fields = &field,
                          .field_count = 1)));
    assert_ok(jf_copy(context, got, field.data, sizeof got));
    for (size_t k = 0; k < 5; k++)
        assert_int_equal(got[k], 2 * values[k]);
}

SUITE(fields, CASE(fields_on_the_device_get_what_an_output_gets),
      CASE(so_do_fields_and_inputs_in_host_memory), CASE(fields_may_interleave_but_not_overlap),
      CASE(bad_fields_are_refused_with_their_cause),
      CASE(the_largest_params_leave_room_for_a_few_fields))
