/* A program that never calls MPI_Init, and takes its communicator from a session of MPI 4. */
#include <jitfold_mpi.h>

#include "support/harness.h"

char scratch_folder[] = "";

/* Open MPI 5 has sessions, though its MPI_VERSION is 3. */
#ifdef MPI_SESSION_NULL

static MPI_Comm communicator;

static jf_partial *rank_plus_one(int rank) {
    jf_partial *partial = NULL;
    assert_ok(
        jf_partial_create(reducer_for(SPEC(.inputs = "i32 x", .op = "sum")), NULL, 0, &partial));
    assert_ok(jf_partial_feed(hold_partial(partial),
                              &JOB(.ndim = 1, .shape = &(int64_t){1}, .input_count = 1,
                                   .inputs = &(jf_input){.data = &(int32_t){rank + 1}}),
                              rank));
    return partial;
}

TEST(a_sessions_communicator_serves) {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
    int64_t got = 0;
    assert_ok(
        jf_mpi_allreduce(rank_plus_one(rank), communicator, ranks, NULL, 0, &got, sizeof got));
    assert_int_equal(got, ranks * (ranks + 1) / 2);
    jf_set_last_error(JF_ERROR_FILE, "the disk is on fire");
    assert_refused(jf_mpi_fail(JF_ERROR_FILE, communicator), JF_ERROR_FILE, "rank 0: the disk");
}

TEST(the_world_still_needs_mpi_init) {
    assert_refused(jf_mpi_fail(JF_ERROR_FILE, MPI_COMM_WORLD), JF_ERROR_MPI, "MPI_Init");
    assert_refused(jf_mpi_fail(JF_ERROR_FILE, MPI_COMM_SELF), JF_ERROR_MPI, "MPI_Init");
    assert_refused(jf_mpi_fail(JF_ERROR_FILE, MPI_COMM_NULL), JF_ERROR_ARGUMENT, "is null");
}

SUITE(sessions, CASE(a_sessions_communicator_serves), CASE(the_world_still_needs_mpi_init))

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "jitfold.tests", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &communicator);
    const bool has_passed =
        jf_context_create(OPTIONS(.device = "cpu"), &context) == JF_OK && sessions_suite() == 0;
    jf_context_destroy(context);
    MPI_Comm_free(&communicator);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    return has_passed ? 0 : 1;
}

#else

int main(void) {
    printf("skipped: this is MPI %d.%d, and sessions came with MPI 4\n", MPI_VERSION,
           MPI_SUBVERSION);
    return 77;
}

#endif
