/* Where the data lies never changes a result: host or device, any alignment, strides and shape. */
#include "support/definition.h"

static jf_reducer *difference_of_products(void) {
    return reducer_for(SPEC(.inputs = "f32 x, f32 y", .map = "x * y", .combine = "a - b"));
}

TEST(every_alignment_of_each_input) {
    const int64_t count = 9001;
    const float *x = random_floats(1, count + 4);
    const float *y = random_floats(2, count + 4);
    const float *device_x = on_device(x, (size_t)(count + 4) * sizeof *x);
    const float *device_y = on_device(y, (size_t)(count + 4) * sizeof *y);
    float *products = host_memory((size_t)count * sizeof *products);
    jf_reducer *reducer = difference_of_products();
    for (int offsets = 0; offsets < 16; offsets++) {
        float wanted = 0;
        float got = 0;
        for (int64_t k = 0; k < count; k++)
            products[k] = x[k + offsets / 4] * y[k + offsets % 4];
        defined_fold(products, sizeof wanted, count, subtract_f32, &wanted);
        assert_ok(jf_reduce(reducer,
                            (const void *[]){device_x + offsets / 4, device_y + offsets % 4}, count,
                            &got, sizeof got));
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

/* An array in memory of exactly its own span, so that a sanitizer sees any step outside it. */
typedef struct strided {
    int64_t strides[JF_MAX_DIMS];
    const char *host;
    jf_input input;
} strided;

/* Axes nest in a random order, each contiguous, padded, reversed or broadcast. */
static void scatter(uint64_t *seed, size_t ndim, const int64_t *shape, strided *array) {
    int64_t step = (int64_t)(sizeof(float) * (1 + next_random(seed) % 4 / 3));
    int64_t below = 0;
    int64_t above = sizeof(float);
    const size_t turn = next_random(seed) % 2 == 0 ? 0 : next_random(seed);
    for (size_t k = 0; k < ndim; k++) {
        const size_t axis = (ndim - 1 - k + turn % ndim) % ndim;
        const uint64_t kind = next_random(seed) % 8;
        array->strides[axis] = kind == 0 ? 0 : kind == 1 ? -step : step;
        *(kind == 1 ? &below : &above) += llabs(array->strides[axis]) * (shape[axis] - 1);
        step *= kind == 0 ? 1 : shape[axis] + (kind == 2);
    }
    const size_t size = (size_t)(below + above);
    const char *host = (const char *)random_floats(next_random(seed), (int64_t)(size / 4));
    const char *data = next_random(seed) % 3 == 0 ? host : on_device(host, size);
    array->host = host + below;
    array->input = (jf_input){data + below, array->strides, JF_TYPE_F32};
}

static float element_of(const strided *array, size_t ndim, const int64_t *shape, int64_t position) {
    const char *at = array->host;
    for (size_t axis = ndim; axis-- > 0; position /= shape[axis])
        at += position % shape[axis] * array->strides[axis];
    return *(const float *)at;
}

static void check_shape(jf_reducer *reducer, uint64_t *seed, size_t ndim, const int64_t *shape) {
    int64_t count = 1;
    for (size_t axis = 0; axis < ndim; axis++)
        count *= shape[axis];
    strided x;
    strided y;
    scatter(seed, ndim, shape, &x);
    scatter(seed, ndim, shape, &y);
    float *products = host_memory((size_t)count * sizeof *products);
    for (int64_t k = 0; k < count; k++)
        products[k] = element_of(&x, ndim, shape, k) * element_of(&y, ndim, shape, k);

    float wanted = 0;
    float got = 0;
    defined_fold(products, sizeof wanted, count, subtract_f32, &wanted);
    assert_ok(
        jf_run(reducer, &JOB(.ndim = ndim, .shape = shape, .inputs = (jf_input[]){x.input, y.input},
                             .input_count = 2, .output = &got, .output_size = sizeof got)));
    assert_memory_equal(&got, &wanted, sizeof got);
}

TEST(random_shapes_and_strides_on_host_and_device) {
    static const uint64_t longest_axis[] = {1, 30000, 200, 30, 12, 8, 6, 5, 4};
    uint64_t seed = 7;
    for (size_t round = 0; round < 180; round++) {
        const size_t ndim = round % (JF_MAX_DIMS + 1);
        int64_t shape[JF_MAX_DIMS];
        for (size_t axis = 0; axis < ndim; axis++)
            shape[axis] = (int64_t)(1 + next_random(&seed) % longest_axis[ndim]);
        check_shape(difference_of_products(), &seed, ndim, shape);
        release_everything(NULL);
    }
}

/* Two host inputs of this size go to a GPU in several pieces, whose edges fall inside rows. */
TEST(host_data_larger_than_the_staging_buffer) {
    uint64_t seed = 11;
    for (int round = 0; round < (device_under_test == ON_GPU ? 8 : 2); round++) {
        check_shape(difference_of_products(), &seed, 2, (int64_t[]){3, 2900011});
        release_everything(NULL);
    }
}

TEST(staged_pieces_keep_their_indices_and_take_init_once) {
    const int64_t count = (1 << 22) + 1001;
    int64_t *values = host_memory((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = k;
    const int64_t init = 50;
    int64_t got[2] = {0};
    assert_ok(fold(reducer_for(SPEC(.inputs = "i64 x", .map = "x == i", .combine = "a + b",
                                    .finish = "{a, n}", .out = "i64 matches, i64 n")),
                   JOB(.init = &init, .init_size = sizeof init), values, count, got));
    assert_int_equal(got[0], count + init);
    assert_int_equal(got[1], count);
}

static jf_status fold_strided(jf_reducer *reducer, const void *data, int64_t stride, int64_t count,
                              void *result) {
    return jf_run(reducer, &JOB(.ndim = 1, .shape = &count, .inputs = &(jf_input){data, &stride, 0},
                                .input_count = 1, .output = result,
                                .output_size = jf_reducer_size(reducer, JF_ROLE_RESULT)));
}

TEST(counts_around_two_to_the_31_and_32) {
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in would take hours");
    const uint8_t one = 1;
    const int64_t counts[] = {INT32_MAX, INT64_C(1) << 31, (INT64_C(1) << 31) + 1,
                              (INT64_C(1) << 32) + 1};
    jf_reducer *sum = reducer_for(SPEC(.inputs = "u8 x", .op = "sum"));
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        uint64_t got = 0;
        assert_ok(fold_strided(sum, k % 2 ? &one : on_device(&one, 1), 0, counts[k], &got));
        assert_int_equal(got, counts[k]);
    }
}

/* Its bytes are more than an integer holds, which UndefinedBehaviorSanitizer would see. */
TEST(the_largest_broadcast_is_planned_or_refused) {
    const int64_t strides[] = {0, 0};
    const jf_input input = {on_device(&(double){1}, sizeof(double)), strides, JF_TYPE_NONE};
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f64 x", .op = "sum"));
    for (int shift = 2; shift <= 32; shift += 10)
        for (int axis = 0; axis < 2; axis++) {
            int64_t shape[2];
            shape[axis] = INT64_C(1) << (61 - shift);
            shape[1 - axis] = INT64_C(1) << shift;
            jf_plan plan = JF_PLAN_INIT;
            const jf_status status =
                jf_prepare(sum,
                           &JOB(.ndim = 2, .shape = shape, .inputs = &input, .input_count = 1,
                                .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(axis)),
                           &plan);
            if (status == JF_OK)
                assert_int_equal(plan.output_count, shape[1 - axis]);
            else
                assert_refused(status, JF_ERROR_ARGUMENT, "more blocks than one launch");
        }
}

TEST(array_inputs_with_gaps_between_elements) {
    const int64_t count = 3001;
    const uint32_t *matrices = random_matrices(3, count);
    uint32_t *spread = host_memory((size_t)count * 20);
    for (int64_t k = 0; k < count; k++)
        memcpy(&spread[5 * k], &matrices[4 * k], 16);
    uint32_t wanted[4];
    defined_fold(matrices, sizeof wanted, count, multiply_matrices, wanted);
    jf_reducer *chain = reducer_for(SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT));
    const void *places[] = {spread, on_device(spread, (size_t)count * 20)};
    for (size_t k = 0; k < COUNT_OF(places); k++) {
        uint32_t got[4];
        assert_ok(fold_strided(chain, places[k], 20, count, got));
        assert_memory_equal(got, wanted, sizeof got);
    }
}

TEST(results_in_device_memory_and_in_unaligned_host_memory) {
    const int64_t count = 70001;
    const float *values = random_floats(4, count);
    const void *places[] = {values, on_device(values, (size_t)count * sizeof *values)};
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
    float wanted = 0;
    defined_fold(values, sizeof wanted, count, add_f32, &wanted);
    for (size_t k = 0; k < COUNT_OF(places); k++) {
        char bytes[12] = "abcdefghijk";
        char *result = on_device(bytes, sizeof bytes);
        assert_ok(fold(sum, JOB(), places[k], count, result + 4));
        assert_ok(jf_wait(context, NULL));
        assert_ok(jf_copy(context, bytes, result, sizeof bytes));
        assert_memory_equal(bytes, "abcd", 4);
        assert_memory_equal(bytes + 4, &wanted, sizeof wanted);
        assert_string_equal(bytes + 8, "ijk");

        assert_ok(jf_reduce(sum, &places[k], count, bytes + 1, sizeof bytes - 1));
        assert_memory_equal(bytes + 1, &wanted, sizeof wanted);
        assert_string_equal(bytes + 8, "ijk");
    }
}

/* The workspace has exactly the size asked for, and starts out full of noise. */
static void check_workspace(jf_reducer *reducer, const int32_t *ones, int64_t count,
                            jf_strategy strategy) {
    jf_job job = JOB(.ndim = 1, .shape = &count, .strategy = strategy, .block_size = 32);
    jf_plan plan = JF_PLAN_INIT;
    assert_ok(jf_prepare(reducer, &job, &plan));
    const uint64_t compiles = stats_of(context).compiles;
    job.workspace_size = plan.workspace_size;
    job.workspace = on_device(random_floats(5, (int64_t)plan.workspace_size), plan.workspace_size);
    for (int offset = 0; offset < 2; offset++) {
        int64_t got = 0;
        assert_ok(fold(reducer, job, ones + offset, count, &got));
        assert_int_equal(got, count);
    }
    assert_int_equal(stats_of(context).compiles, compiles);
    assert_true(plan.piece_length * (int64_t)plan.grid_size >= count);
}

TEST(a_prepared_job_needs_no_compiler_and_fits_its_workspace) {
    const int64_t most = 512 * 32 * 17;
    int32_t *ones = host_memory((size_t)(most + 2) * sizeof *ones);
    for (int64_t k = 0; k < most + 2; k++)
        ones[k] = 1;
    const int32_t *data = on_device(ones, (size_t)(most + 2) * sizeof *ones);
    jf_reducer *sum = reducer_for(SPEC(.inputs = "i32 x", .op = "sum", .order = "any"));
    for (jf_strategy strategy = JF_STRATEGY_AUTO; strategy <= JF_STRATEGY_ATOMIC; strategy++) {
        check_workspace(sum, data, 100, strategy);
        for (int64_t beside = -1; beside <= 1; beside++) {
            check_workspace(sum, data, INT64_C(512) * 32 + beside, strategy);
            check_workspace(sum, data, most + beside, strategy);
        }
    }
}

SUITE(layouts, CASE(every_alignment_of_each_input),
      CASE(random_shapes_and_strides_on_host_and_device),
      CASE(host_data_larger_than_the_staging_buffer),
      CASE(staged_pieces_keep_their_indices_and_take_init_once),
      CASE(counts_around_two_to_the_31_and_32), CASE(the_largest_broadcast_is_planned_or_refused),
      CASE(array_inputs_with_gaps_between_elements),
      CASE(results_in_device_memory_and_in_unaligned_host_memory),
      CASE(a_prepared_job_needs_no_compiler_and_fits_its_workspace))
