/* Jobs along axes, over views in every order of memory: each way that the planner can take is
 * forced on small inputs, and compared with the recursive definition. */
#include "support/draws.h"

/* A few axes of any sizes, which lie in memory in any order and sometimes with gaps. */
static grouped_job draw_view(uint64_t *seed, int64_t budget) {
    grouped_job job = {.grouping = JF_GROUPING_AXES, .ndim = (size_t)(2 + below(seed, 3))};
    size_t order[JF_MAX_DIMS] = {0};
    for (size_t k = 0; k < job.ndim; k++) {
        const size_t other = (size_t)below(seed, (int64_t)k + 1);
        order[k] = order[other];
        order[other] = k;
        const int64_t most = k + 1 == job.ndim ? budget : 1 + (budget >> below(seed, 14)) / 8;
        job.shape[k] = most - below(seed, most) / 2;
        budget /= job.shape[k];
    }
    int64_t stride = 1;
    const size_t turn = (size_t)below(seed, (int64_t)job.ndim);
    const int64_t longest = job.shape[job.ndim - 1];
    job.shape[job.ndim - 1] = job.shape[turn];
    job.shape[turn] = below(seed, 3) == 0 ? (longest + 63) / 64 * 64 : longest;
    for (size_t k = 0; k < job.ndim; k++) {
        job.inputs[0].strides[order[k]] = below(seed, 9) == 0 ? -stride : stride;
        job.inputs[1].strides[order[k]] = below(seed, 4) == 0 ? 0 : stride;
        stride *= job.shape[order[k]] + (below(seed, 5) == 0);
    }
    job.axes = 1 + (uint64_t)below(seed, (1 << job.ndim) - 1);
    job.brings_workspace = below(seed, 2) == 0;
    job.inputs[0].where = below(seed, 12) == 0 ? PAGEABLE_SITE : DEVICE_SITE;
    return job;
}

static void check_views(const char *preferred, probe spec, uint64_t seed) {
    const int rounds = device_under_test == ON_STAND_IN ? 40 : 200;
    int reached = 0;
    set_variable("JITFOLD_PREFER", preferred);
    use_context(NULL);
    for (int round = 0; round < rounds; round++) {
        const grouped_job job =
            draw_view(&seed, stand_in == NULL && round % 20 == 0 ? 600000 : 24000);
        spec.has_init = round % 3 == 0;
        reached +=
            strcmp(check_grouped(reducer_for_probe(&spec), &spec, &job, seed), preferred) == 0;
    }
    assert_true(reached > 0 || device_under_test == ON_CPU);
}

TEST(boxes_of_words) {
    check_views("boxes", (probe){JF_TYPE_U32, .width = 1}, 1);
}

TEST(boxes_of_a_spec_that_does_not_see_g) {
    check_views("boxes", (probe){JF_TYPE_U64, .width = 2, .hides_g = true}, 8);
}

/* Rows of any whole number of vectors, and columns with a weight for each row. */
TEST(packed_and_aligned_views_are_loaded_in_vectors) {
    const int64_t lengths[] = {24, 40, 96, 168, 768, 2056, 8200};
    const probe spec = {JF_TYPE_U16, .has_y = true, .width = 1};
    for (uint64_t axis = 0; axis < 2; axis++) {
        const char *kernel = axis == 0 ? "columns" : "boxes";
        set_variable("JITFOLD_PREFER", kernel);
        use_context(NULL);
        for (size_t k = 0; k < COUNT_OF(lengths); k++) {
            grouped_job job = {
                2, {37, lengths[k]}, .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(axis)};
            pack_inputs(&job);
            job.inputs[1].strides[1 - axis] = 0;
            const char *planned = check_grouped(reducer_for_probe(&spec), &spec, &job, k);
            assert_contains(device_under_test == ON_CPU ? "tiles or strips" : kernel, planned);
        }
    }
}

TEST(boxes_of_two_inputs_with_holes) {
    check_views("boxes", (probe){JF_TYPE_U16, .has_y = true, .width = 3, .has_where = true}, 2);
}

TEST(boxes_of_an_array_input) {
    check_views("boxes", (probe){JF_TYPE_U8, 3, .has_y = true, .width = 24}, 3);
}

TEST(short_groups_of_words) {
    check_views("short", (probe){JF_TYPE_U32, .width = 1}, 4);
}

TEST(short_groups_of_two_inputs) {
    check_views("short", (probe){JF_TYPE_U64, .has_y = true, .width = 2, .has_where = true}, 5);
}

TEST(the_general_kernels_alone) {
    check_views("columns-strided", (probe){JF_TYPE_U32, .width = 1}, 6);
}

/* The CPU takes these in bands of lines, which start anywhere in a piece; 131 lines make two. */
TEST(the_transposes_of_tall_matrices) {
    if (stand_in != NULL)
        SKIP_BECAUSE("the stand-in would take minutes");
    const int64_t shapes[][3] = {{1, 17, 70001}, {1, 16, 65536}, {2, 9, 40961}, {1, 131, 33000}};
    const probe spec = {JF_TYPE_U32, .width = 1};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const int64_t *shape = shapes[k];
        grouped_job job = {3,
                           {shape[0], shape[1], shape[2]},
                           .grouping = JF_GROUPING_AXES,
                           .axes = JF_AXIS(1) | JF_AXIS(2)};
        pack_inputs(&job);
        job.inputs[0].strides[1] = 1;
        job.inputs[0].strides[2] = shape[1];
        check_grouped(reducer_for_probe(&spec), &spec, &job, k);
    }
}

/* ---- Long stretches with gaps between them, which the CPU folds where they lie ---- */

static void expect_sum(const member *members, int64_t count, int64_t g, void *result) {
    (void)g;
    uint64_t *sum = result;
    for (int64_t k = 0; k < count; k++)
        *sum += members[k].x;
}

static void expect_argmax(const member *members, int64_t count, int64_t g, void *result) {
    (void)g;
    int64_t best = 0;
    for (int64_t k = 1; k < count; k++)
        best = members[k].x > members[best].x ? k : best;
    *(int64_t *)result = count > 0 ? members[best].i : -1;
}

/* The longest have several tiles, and the largest array takes several threads. */
static void check_stretches(jf_reducer *reducer, const probe *spec) {
    const int64_t shapes[][3] = {
        {2, 3, 1024}, {3, 2, 3072}, {2, 2, 1025}, {2, 2, 20011}, {1, 37, 30000}};
    for (size_t k = 0; k < COUNT_OF(shapes) - (stand_in != NULL ? 2 : 0); k++) {
        const int64_t *shape = shapes[k];
        grouped_job job = {3, {shape[0], shape[1], shape[2]}, .grouping = JF_GROUPING_AXES};
        job.inputs[0] = (placement){{shape[1] * (shape[2] + 1), shape[2] + 1, 1}, .skipped = 1};
        for (job.axes = JF_AXIS(2); job.axes < JF_AXIS(3); job.axes++)
            check_grouped(reducer, spec, &job, k);
    }
}

TEST(long_stretches_in_the_fixed_order) {
    const probe spec = {JF_TYPE_U32, .width = 1};
    check_stretches(reducer_for_probe(&spec), &spec);
}

TEST(long_stretches_in_any_order) {
    check_stretches(reducer_for(SPEC(.inputs = "u32 x", .op = "sum")),
                    &(probe){JF_TYPE_U32, .expect = expect_sum});
}

/* With 12 bits left, most tiles hold the best value; with all 32, one does. */
TEST(the_first_best_of_long_stretches) {
    jf_reducer *argmax = reducer_for(SPEC(.inputs = "u32 x", .op = "argmax"));
    check_stretches(argmax, &(probe){JF_TYPE_U32, .expect = expect_argmax, .cleared_bits = 0x1f});
    check_stretches(argmax, &(probe){JF_TYPE_U32, .expect = expect_argmax});
}

/* ---- Data that is not on the device ---- */

/* The smallest chunks make bands of even these arrays, and cut their lines at odd places. */
TEST(transposed_host_data_in_bands) {
    uint64_t seed = 7;
    probe spec = {JF_TYPE_U16, .has_y = true, .width = 1};
    use_context(OPTIONS(.piece_size = 4096));
    for (int round = 0; round < (device_under_test == ON_STAND_IN ? 12 : 60); round++) {
        grouped_job job = draw_view(&seed, 24000);
        job.axes |= round % 2 == 0 ? (1U << job.ndim) - 1 : 0;
        job.inputs[0].where = round % 3 == 0 ? PAGEABLE_SITE : CALLBACK_SITE;
        job.inputs[1].where = (site)below(&seed, CALLBACK_SITE + 1);
        check_grouped(reducer_for_probe(&spec), &spec, &job, seed);
    }
}

static int count_bytes(void *total, size_t input, int64_t offset, size_t size, void *to) {
    (void)input, (void)offset;
    __atomic_fetch_add((size_t *)total, size, __ATOMIC_RELAXED);
    memset(to, 0, size);
    return 0;
}

TEST(a_column_major_file_is_read_about_once) {
    const int64_t shape[] = {20, 20011};
    const char *const ops[] = {"sum", "max"};
    use_context(OPTIONS(.piece_size = 128 << 10));
    for (size_t k = 0; k < COUNT_OF(ops); k++) {
        size_t total = 0;
        float got = 1;
        assert_ok(jf_run(reducer_for(SPEC(.inputs = "f32 x", .op = ops[k])),
                         &JOB(.ndim = 2, .shape = shape, .input_count = 1,
                              .inputs = &(jf_input){.strides = (int64_t[]){4, 4 * shape[0]}},
                              .output = &got, .output_size = sizeof got, .read = count_bytes,
                              .user = &total)));
        assert_true(got == 0);
        assert_int_equal(total, 4 * shape[0] * shape[1]);
    }
}

SUITE(views, CASE(transposed_host_data_in_bands), CASE(a_column_major_file_is_read_about_once),
      CASE(the_transposes_of_tall_matrices), CASE(boxes_of_words),
      CASE(boxes_of_a_spec_that_does_not_see_g),
      CASE(packed_and_aligned_views_are_loaded_in_vectors), CASE(boxes_of_two_inputs_with_holes),
      CASE(boxes_of_an_array_input), CASE(short_groups_of_words), CASE(short_groups_of_two_inputs),
      CASE(the_general_kernels_alone), CASE(long_stretches_in_the_fixed_order),
      CASE(long_stretches_in_any_order), CASE(the_first_best_of_long_stretches))
