/* Random shapes, strides, lengths and keys: each group must have the bits of its flat array. */
#include "support/draws.h"

/* The draws must have reached each of the six kernels, or they prove less than they seem to. */
static void check_random_jobs(probe spec, uint64_t seed) {
    static const char *const kernels[] = {"rows",           "rows-strided", "ragged",
                                          "ragged-strided", "columns",      "columns-strided"};
    const int rounds = device_under_test == ON_STAND_IN ? 60 : 300;
    const int64_t budget = device_under_test == ON_STAND_IN ? 20000 : 60000;
    unsigned reached = 0;
    for (int round = 0; round < rounds; round++) {
        const grouped_job job =
            draw_job(&seed, round % 50 == 49 && stand_in == NULL ? 20 * budget : budget, 18);
        spec.has_init = !spec.is_padded && round % 3 == 0;
        const char *kernel = check_grouped(reducer_for_probe(&spec), &spec, &job, seed);
        for (size_t k = 0; k < COUNT_OF(kernels); k++)
            reached |= (unsigned)(strcmp(kernel, kernels[k]) == 0) << k;
        release_everything(NULL);
    }
    assert_int_equal(reached, device_under_test == ON_CPU ? 0 : (1U << COUNT_OF(kernels)) - 1);
}

/* The smallest pieces cut even these jobs along their segments, within them, and across their rows.
 * On a GPU they grow with the accumulator: a wide one would take 200,000 launches, which is too
 * many for compute-sanitizer. */
static void check_jobs_in_pieces(probe spec, uint64_t seed) {
    use_context(
        OPTIONS(.piece_size = 4096 * (device_under_test == ON_GPU ? (size_t)spec.width : 1)));
    for (int round = 0; round < (device_under_test == ON_STAND_IN ? 60 : 200); round++) {
        const grouped_job job = draw_job(&seed, device_under_test == ON_STAND_IN ? 6000 : 30000, 4);
        spec.has_init = round % 3 == 0;
        check_grouped(reducer_for_probe(&spec), &spec, &job, seed);
    }
}

TEST(words_in_pieces) {
    check_jobs_in_pieces((probe){JF_TYPE_U32, .width = 1}, 6);
}

TEST(two_inputs_and_a_wide_accumulator_in_pieces) {
    check_jobs_in_pieces((probe){JF_TYPE_U32, .has_y = true, .width = 26}, 7);
}

TEST(one_word_from_one_input) {
    check_random_jobs((probe){JF_TYPE_U32, .width = 1}, 1);
}

TEST(bytes_in_blocks_of_one_warp) {
    check_random_jobs((probe){JF_TYPE_U8, .width = 2, .block_size = 32}, 2);
}

TEST(two_inputs_with_holes_in_the_largest_blocks) {
    check_random_jobs(
        (probe){JF_TYPE_U16, .has_y = true, .width = 3, .has_where = true, .block_size = 1024}, 3);
}

TEST(an_array_input_of_odd_size) {
    check_random_jobs((probe){JF_TYPE_U64, 3, .has_y = true, .width = 12, .block_size = 64}, 4);
}

TEST(a_wide_accumulator) {
    check_random_jobs((probe){JF_TYPE_U32, .has_y = true, .width = 26}, 5);
}

TEST(an_accumulator_in_local_memory) {
    check_random_jobs((probe){JF_TYPE_U32, .width = 2, .is_padded = true}, 8);
}

SUITE(shapes, CASE(an_accumulator_in_local_memory), CASE(one_word_from_one_input),
      CASE(bytes_in_blocks_of_one_warp), CASE(two_inputs_with_holes_in_the_largest_blocks),
      CASE(an_array_input_of_odd_size), CASE(a_wide_accumulator), CASE(words_in_pieces),
      CASE(two_inputs_and_a_wide_accumulator_in_pieces))
