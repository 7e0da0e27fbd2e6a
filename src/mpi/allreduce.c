/* Partials are merged up a binomial tree, and rank 0 finishes. A rank that fails on the way goes on
 * through every step, so that nobody waits for it. This library uses only jitfold's public header.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jitfold_mpi.h"

enum {
    /* A rank with no memory for a partial can still take it in parts of this size, and drop them.
     */
    PART_SIZE = 32 << 10,
    MESSAGE_SIZE = 2048
};

typedef struct failure {
    int status;
    char message[MESSAGE_SIZE];
} failure;

typedef struct exchange {
    MPI_Comm communicator; /* our own, so that no message of the caller's is ever taken */
    int rank, ranks;
    jf_partial *merged; /* NULL once this rank, or one that sends to it, has failed */
    failure own;
} exchange;

#define TRY_MPI(call)                                                                              \
    do {                                                                                           \
        const int tried = (call);                                                                  \
        if (tried != MPI_SUCCESS)                                                                  \
            return tried;                                                                          \
    } while (0)

static void give_up(exchange *state) {
    jf_partial_destroy(state->merged);
    state->merged = NULL;
}

__attribute__((format(printf, 3, 4))) static void fail(exchange *state, jf_status status,
                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (state->own.status == JF_OK) {
        state->own.status = (int)status;
        vsnprintf(state->own.message, MESSAGE_SIZE, format, arguments);
    }
    va_end(arguments);
    give_up(state);
}

static void check(exchange *state, jf_status status) {
    if (status != JF_OK)
        fail(state, status, "%s", jf_last_error());
}

static int part_size(uint64_t size, uint64_t done) {
    return size - done < PART_SIZE ? (int)(size - done) : PART_SIZE;
}

/* A size of 0 says that there is no partial to send. */
static int send_partial(exchange *state, int to) {
    size_t size = 0;
    char *bytes = NULL;
    if (state->merged != NULL)
        check(state, jf_partial_export(state->merged, NULL, 0, &size));
    if (state->merged != NULL && (bytes = malloc(size)) == NULL)
        fail(state, JF_ERROR_MEMORY, "out of host memory");
    if (state->merged != NULL)
        check(state, jf_partial_export(state->merged, bytes, size, &size));

    const uint64_t sent = state->merged != NULL ? size : 0;
    int error = MPI_Send(&sent, 1, MPI_UINT64_T, to, 0, state->communicator);
    for (uint64_t done = 0; error == MPI_SUCCESS && done < sent; done += PART_SIZE)
        error = MPI_Send(bytes + done, part_size(sent, done), MPI_BYTE, to, 0, state->communicator);
    free(bytes);
    return error;
}

static int receive_partial(exchange *state, int from) {
    char dropped[PART_SIZE];
    uint64_t size = 0;
    TRY_MPI(MPI_Recv(&size, 1, MPI_UINT64_T, from, 0, state->communicator, MPI_STATUS_IGNORE));
    if (size == 0)
        give_up(state);
    char *bytes = state->merged != NULL ? malloc(size) : NULL;
    if (state->merged != NULL && bytes == NULL)
        fail(state, JF_ERROR_MEMORY, "out of host memory");

    int error = MPI_SUCCESS;
    for (uint64_t done = 0; error == MPI_SUCCESS && done < size; done += PART_SIZE)
        error = MPI_Recv(bytes != NULL ? bytes + done : dropped, part_size(size, done), MPI_BYTE,
                         from, 0, state->communicator, MPI_STATUS_IGNORE);
    const jf_status status = error == MPI_SUCCESS && bytes != NULL
                                 ? jf_partial_import(state->merged, bytes, size)
                                 : JF_OK;
    if (status != JF_OK)
        fail(state, status, "with what came from rank %d: %s", from, jf_last_error());
    free(bytes);
    return error;
}

static int merge_to_root(exchange *state) {
    for (int64_t distance = 1; distance < state->ranks; distance *= 2) {
        if ((state->rank & distance) != 0)
            return send_partial(state, (int)(state->rank - distance));
        if (state->rank + distance < state->ranks)
            TRY_MPI(receive_partial(state, (int)(state->rank + distance)));
    }
    return MPI_SUCCESS;
}

/* Gives every rank the failure of the lowest that has one. */
static int agree(exchange *state) {
    const int own = state->own.status != JF_OK ? state->rank : state->ranks;
    int lowest = 0;
    TRY_MPI(MPI_Allreduce(&own, &lowest, 1, MPI_INT, MPI_MIN, state->communicator));
    if (lowest == state->ranks)
        return MPI_SUCCESS;
    TRY_MPI(MPI_Bcast(&state->own, sizeof state->own, MPI_BYTE, lowest, state->communicator));
    char message[MESSAGE_SIZE + 32];
    snprintf(message, sizeof message, "rank %d: %s", lowest, state->own.message);
    jf_set_last_error((jf_status)state->own.status, message);
    return MPI_SUCCESS;
}

typedef struct call {
    const jf_partial *partial;
    int64_t count;
    const void *init;
    size_t init_size;
    void *result;
    size_t result_size;
    jf_status so_far;
} call;

static void start(exchange *state, const call *asked, size_t size) {
    if (asked->so_far != JF_OK)
        check(state, asked->so_far);
    else if (asked->partial == NULL)
        fail(state, JF_ERROR_ARGUMENT, "its partial is NULL");
    else if (asked->result == NULL || asked->result_size < size)
        fail(state, JF_ERROR_ARGUMENT, "the result has %zu bytes, but its buffer only %zu", size,
             asked->result != NULL ? asked->result_size : 0);
    else
        check(state, jf_partial_copy(asked->partial, &state->merged));
}

static int take_part(exchange *state, const call *asked) {
    const size_t size = jf_reducer_size(jf_partial_reducer(asked->partial), JF_ROLE_RESULT);
    _Alignas(8) char result[JF_MAX_RESULT_SIZE];
    int64_t of_root[] = {asked->count, asked->so_far};
    TRY_MPI(MPI_Comm_rank(state->communicator, &state->rank));
    TRY_MPI(MPI_Comm_size(state->communicator, &state->ranks));
    start(state, asked, size);
    TRY_MPI(MPI_Bcast(of_root, 2, MPI_INT64_T, 0, state->communicator));
    if (of_root[0] != asked->count && of_root[1] == JF_OK)
        fail(state, JF_ERROR_ARGUMENT, "its count is %" PRId64 ", but rank 0's is %" PRId64,
             asked->count, of_root[0]);

    TRY_MPI(merge_to_root(state));
    if (state->rank == 0 && state->merged != NULL)
        check(state, jf_partial_finish(state->merged, asked->count, asked->init, asked->init_size,
                                       result, sizeof result));
    TRY_MPI(agree(state));
    if (state->own.status != JF_OK)
        return MPI_SUCCESS;
    /* All have the same spec, or a merge would have failed, and so the same size. */
    TRY_MPI(MPI_Bcast(result, (int)size, MPI_BYTE, 0, state->communicator));
    if (asked->result != NULL) /* always, which an analyser can't see */
        memcpy(asked->result, result, size);
    return MPI_SUCCESS;
}

static jf_status report(int error) {
    char cause[MPI_MAX_ERROR_STRING] = "";
    char message[sizeof cause + 32];
    MPI_Error_string(error, cause, &(int){0});
    snprintf(message, sizeof message, "MPI failed: %s", cause);
    return jf_set_last_error(JF_ERROR_MPI, message);
}

/* A session makes communicators with no MPI_Init, and no call tells whether one is open. Open MPI 5
 * has sessions, though its MPI_VERSION is 3. */
static bool needs_init(MPI_Comm communicator) {
#ifdef MPI_SESSION_NULL
    return communicator == MPI_COMM_WORLD || communicator == MPI_COMM_SELF;
#else
    (void)communicator;
    return true;
#endif
}

static jf_status run(MPI_Comm communicator, const call *asked) {
    int has_started = 0, has_ended = 0, joins_groups = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if ((!has_started || has_ended) && needs_init(communicator))
        return jf_set_last_error(JF_ERROR_MPI,
                                 "jf_mpi_allreduce must come between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL ||
        MPI_Comm_test_inter(communicator, &joins_groups) != MPI_SUCCESS || joins_groups)
        return jf_set_last_error(JF_ERROR_ARGUMENT,
                                 "the communicator is null, or is between two groups");

    exchange state = {0};
    int error = MPI_Comm_dup(communicator, &state.communicator);
    if (error != MPI_SUCCESS)
        return report(error);
    error = take_part(&state, asked);
    give_up(&state);
    MPI_Comm_free(&state.communicator);
    return error != MPI_SUCCESS ? report(error) : (jf_status)state.own.status;
}

jf_status jf_mpi_allreduce(const jf_partial *partial, MPI_Comm communicator, int64_t count,
                           const void *init, size_t init_size, void *result, size_t result_size) {
    return run(communicator, &(call){partial, count, init, init_size, result, result_size, JF_OK});
}

jf_status jf_mpi_fail(jf_status status, MPI_Comm communicator) {
    return run(communicator, &(call){.so_far = status});
}
