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

/* Each rank has a few columns of every row, and some have none. */
TEST(blocks_give_all_the_outputs_in_one_call) {
    const int64_t rows = 37, columns = 5, first = columns * rank / ranks,
                  end = columns * (rank + 1) / ranks;
    const float *values = random_floats(2, rows * columns);
    const jf_input input = {values + first, (int64_t[]){columns * 4, 4}, JF_TYPE_F32};
    float wanted[37], got[37] = {0};
    jf_partial *partial = NULL;
    void *results = on_device(got, sizeof got);
    assert_ok(jf_partial_create_for(difference("a - b"),
                                    &JOB(.ndim = 2, .shape = (int64_t[]){rows, columns},
                                         .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(1)),
                                    &partial));
    assert_ok(jf_partial_feed_block(hold_partial(partial),
                                    &JOB(.ndim = 2, .shape = (int64_t[]){rows, end - first},
                                         .inputs = &input, .input_count = 1),
                                    (int64_t[]){0, first}, NULL));
    assert_refused(
        jf_mpi_allreduce(partial, MPI_COMM_WORLD, JF_ANY_COUNT, NULL, 0, results, sizeof got - 1),
        JF_ERROR_ARGUMENT, "148 bytes");
    assert_ok(
        jf_mpi_allreduce(partial, MPI_COMM_WORLD, JF_ANY_COUNT, NULL, 0, results, sizeof got));
    assert_ok(jf_copy(context, got, results, sizeof got));
    for (int64_t row = 0; row < rows; row++)
        defined_fold(values + row * columns, sizeof *wanted, columns, subtract_f32, &wanted[row]);
    assert_memory_equal(got, wanted, sizeof got);
}

TEST(a_scan_goes_on_from_rank_to_rank) {
    const int64_t first = (int64_t)rank * rank, count = 2 * rank + 1;
    const float *values = random_floats(3, (int64_t)ranks * ranks);
    float *got = host_memory((size_t)count * sizeof *got), wanted = 0;
    jf_reducer *reducer = difference("a - b");
    jf_partial *own = partial_for(reducer), *before = NULL;
    feed(own, values, first, first + count);
    assert_ok(jf_mpi_exscan(own, MPI_COMM_WORLD, &before));
    assert_ok(jf_run(reducer, &JOB(.ndim = 1, .shape = &count,
                                   .inputs = &(jf_input){.data = values + first}, .input_count = 1,
                                   .output = got, .output_size = (size_t)count * sizeof *got,
                                   .scan = JF_SCAN_INCLUSIVE, .after = hold_partial(before))));
    for (int64_t k = 0; k < count; k++) {
        defined_fold(values, sizeof wanted, first + k + 1, subtract_f32, &wanted);
        assert_memory_equal(&got[k], &wanted, sizeof wanted);
    }
    assert_refused(jf_mpi_exscan(rank == ranks / 2 ? NULL : own, MPI_COMM_WORLD, &before),
                   JF_ERROR_ARGUMENT, "its partial is NULL");
    assert_null(before);
}

static void refuse_block(int64_t first, const char *cause) {
    jf_partial *own = partial_for(difference("a - b")), *before = NULL;
    feed(own, random_floats(3, first + 4), first, first + 4);
    assert_refused(jf_mpi_exscan(own, MPI_COMM_WORLD, &before), JF_ERROR_PARTIAL, cause);
    assert_null(before);
}

/* Otherwise a rank would scan its block as that of other positions. */
TEST(a_scan_refuses_blocks_out_of_turn) {
    refuse_block(4 * rank + (rank == ranks - 1), "all the ranks, the partial has a gap");
    for (int swapped = 1; swapped < ranks; swapped++)
        refuse_block(4 * (rank + (rank == swapped - 1) - (rank == swapped)),
                     format_text("rank %d: the blocks are not in rank order", swapped));
}

static int duplicates;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    duplicates++;
    return PMPI_Comm_dup(comm, newcomm);
}

TEST(a_communicator_is_duplicated_once) {
    const jf_partial *partial = partial_for(difference("a + b"));
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    duplicates = 0;
    for (int call = 0; call < 3; call++)
        assert_ok(jf_mpi_allreduce(partial, half, 0, NULL, 0, &(float){0}, sizeof(float)));
    assert_int_equal(duplicates, 1);
    MPI_Comm_free(&half);
}

SUITE(ranks, CASE(blocks_give_all_the_outputs_in_one_call), CASE(a_scan_goes_on_from_rank_to_rank),
      CASE(a_scan_refuses_blocks_out_of_turn), CASE(a_communicator_is_duplicated_once),
      CASE(any_split_gives_the_bits_of_one_machine), CASE(elements_dealt_out_one_by_one),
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
