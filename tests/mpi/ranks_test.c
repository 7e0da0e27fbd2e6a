/* Every rank runs these in step. A failed assertion ends the whole job, so that no rank hangs. */
#include <jitfold_mpi.h>

#include "support/definition.h"

enum {
    RANGES = 23
};

static int rank, ranks;

static jf_reducer *difference(const char *combine) {
    return reducer_for(SPEC(.inputs = "f32 x", .combine = combine, .empty = "0"));
}

static jf_partial *partial_for(jf_reducer *reducer) {
    jf_partial *made = NULL;
    assert_ok(jf_partial_create(reducer, NULL, 0, &made));
    return hold_partial(made);
}

static void feed(jf_partial *partial, const float *values, int64_t first, int64_t end) {
    assert_ok(jf_partial_feed(partial,
                              &JOB(.ndim = 1, .shape = &(int64_t){end - first}, .input_count = 1,
                                   .inputs = &(jf_input){.data = values + first}),
                              first));
}

static void check_result(const jf_partial *partial, MPI_Comm communicator, const float *values,
                         int64_t count) {
    float wanted = 0, got = 0;
    defined_fold(values, sizeof wanted, count, subtract_f32, &wanted);
    assert_ok(jf_mpi_allreduce(partial, communicator, count, NULL, 0, &got, sizeof got));
    assert_memory_equal(&got, &wanted, sizeof got);
}

/* Ranges go to ranks at random, and in some rounds to only a few of them. */
TEST(any_split_gives_the_bits_of_one_machine) {
    jf_reducer *reducer = difference("a - b");
    uint64_t seed = 3;
    for (uint64_t round = 0; round < 12; round++) {
        const int64_t count = 1 + (int64_t)(next_random(&seed) % (4U << round));
        const float *values = random_floats(round, count);
        jf_partial *partial = partial_for(reducer);
        for (int64_t first = 0, end = 0; first < count; first = end) {
            end = first + 1 + (int64_t)(next_random(&seed) % (uint64_t)(2 * count / RANGES + 1));
            end = end < count ? end : count;
            if ((next_random(&seed) % (round + 1) + round) % (uint64_t)ranks == (uint64_t)rank)
                feed(partial, values, first, end);
        }
        check_result(partial, MPI_COMM_WORLD, values, count);
        check_result(partial, MPI_COMM_WORLD, values, count);
    }
}

/* The partials are sent in several parts. */
TEST(elements_dealt_out_one_by_one) {
    const int64_t count = device_under_test == ON_STAND_IN ? 40 : 4000;
    const float *values = random_floats(1, count);
    jf_partial *partial = partial_for(difference("a - b"));
    for (int64_t k = rank; k < count; k += ranks)
        feed(partial, values, k, k + 1);
    check_result(partial, MPI_COMM_WORLD, values, count);
}

TEST(init_counts_once_and_no_elements_are_empty) {
    const jf_partial *partial = partial_for(difference("a + b"));
    const float init = 50;
    float got = 1;
    assert_ok(jf_mpi_allreduce(partial, MPI_COMM_WORLD, 0, NULL, 0, &got, sizeof got));
    assert_true(got == 0);
    assert_ok(jf_mpi_allreduce(partial, MPI_COMM_WORLD, JF_ANY_COUNT, &init, sizeof init, &got,
                               sizeof got));
    assert_true(got == 50);
    assert_refused(jf_mpi_allreduce(partial, MPI_COMM_NULL, 0, NULL, 0, &got, sizeof got),
                   JF_ERROR_ARGUMENT, "is null");
}

static void check_failure(const jf_partial *partial, int64_t count, size_t result_size,
                          jf_status status, const char *words) {
    float got = 7;
    assert_refused(jf_mpi_allreduce(partial, MPI_COMM_WORLD, count, NULL, 0, &got, result_size),
                   status, words);
    assert_true(got == 7);
}

TEST(a_failure_on_any_rank_is_returned_on_all) {
    const int64_t count = 10 * (int64_t)ranks;
    const float *values = random_floats(1, count);
    jf_reducer *reducer = difference("a - b");
    jf_partial *sound = partial_for(reducer);
    jf_partial *overlapping = partial_for(reducer);
    const jf_partial *lacking = partial_for(reducer);
    const jf_partial *foreign = partial_for(difference("a + b"));
    feed(sound, values, 10 * rank, 10 * rank + 10);
    feed(overlapping, values, 0, count);
    for (int culprit = 0; culprit < ranks; culprit++) {
        const bool is_me = rank == culprit;
        jf_set_last_error(JF_ERROR_FILE, "the disk is on fire");
        assert_refused(
            is_me ? jf_mpi_fail(JF_ERROR_FILE, MPI_COMM_WORLD)
                  : jf_mpi_allreduce(sound, MPI_COMM_WORLD, count, NULL, 0, &(float){0}, 4),
            JF_ERROR_FILE, format_text("rank %d: the disk is on fire", culprit));
        check_failure(is_me ? NULL : sound, count, 4, JF_ERROR_ARGUMENT, "its partial is NULL");
        check_failure(sound, count, is_me ? 3 : 4, JF_ERROR_ARGUMENT,
                      format_text("rank %d: the result has 4 bytes", culprit));
        check_failure(is_me ? lacking : sound, count, 4, JF_ERROR_PARTIAL,
                      format_text("lacks positions %d to", 10 * culprit));
        if (ranks == 1)
            continue;
        check_failure(is_me ? overlapping : sound, count, 4, JF_ERROR_PARTIAL, "overlap");
        check_failure(is_me ? foreign : sound, count, 4, JF_ERROR_PARTIAL, "another spec");
        check_failure(sound, is_me ? JF_ANY_COUNT : count, 4, JF_ERROR_ARGUMENT, "but rank 0's is");
    }
    check_result(sound, MPI_COMM_WORLD, values, count);
}

SUITE(ranks, CASE(any_split_gives_the_bits_of_one_machine), CASE(elements_dealt_out_one_by_one),
      CASE(init_counts_once_and_no_elements_are_empty),
      CASE(a_failure_on_any_rank_is_returned_on_all))

char scratch_folder[] = "";

/* On the stand-in, the ranks take its three GPUs in turn. */
int main(int argc, char **argv) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *device = argc > 1 ? argv[1] : "cpu";
    device_under_test = strcmp(device, "cpu") == 0   ? ON_CPU
                        : strcmp(device, "gpu") == 0 ? ON_GPU
                                                     : ON_STAND_IN;
    char name[24];
    snprintf(name, sizeof name, "cuda:%d", device_under_test == ON_STAND_IN ? rank % 3 : 0);

    int status = device_under_test == ON_GPU ? 77 : 1; /* skipped, as ctest is told to read it */
    if (jf_context_create(OPTIONS(.device = device_under_test == ON_CPU ? "cpu" : name),
                          &context) == JF_OK)
        status = ranks_suite() != 0;
    else
        printf("%s: %s\n", device_under_test == ON_GPU ? "skipped" : "failed", jf_last_error());
    jf_context_destroy(context);
    MPI_Finalize();
    return status;
}
