/* Partials are merged up a binomial tree. Then rank 0 finishes or, for a scan, what comes before
 * each rank goes down that tree. A rank that fails on the way goes on through every step, so that
 * nobody waits for it. This library uses only jitfold's public header. */
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jitfold_mpi.h"

enum {
    /* A rank with no memory for a partial can still take parts of this size, and drop them. */
    PART_SIZE = 32 << 10,
    MESSAGE_SIZE = 2048,
    MOST_CHILDREN = 31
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
    /* For a scan: what this rank had before each of its children's partials came. */
    bool scans;
    jf_partial *before_child[MOST_CHILDREN];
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
    for (int64_t child = 0, distance = 1; distance < state->ranks; child++, distance *= 2) {
        if ((state->rank & distance) != 0)
            return send_partial(state, (int)(state->rank - distance));
        if (state->rank + distance >= state->ranks)
            continue;
        if (state->scans && state->merged != NULL)
            check(state, jf_partial_copy(state->merged, &state->before_child[child]));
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
    jf_partial **before; /* for a scan */
    jf_status so_far;
} call;

/* SIZE_MAX if no memory could hold them. */
static size_t size_of_results(const jf_partial *partial) {
    size_t size = 0;
    return __builtin_mul_overflow(jf_reducer_size(jf_partial_reducer(partial), JF_ROLE_RESULT),
                                  jf_partial_output_count(partial), &size)
               ? SIZE_MAX
               : size;
}

static void start(exchange *state, const call *asked) {
    const size_t size = state->scans ? 0 : size_of_results(asked->partial);
    const size_t room = asked->result != NULL ? asked->result_size : 0;
    if (asked->so_far != JF_OK)
        check(state, asked->so_far);
    else if (asked->partial == NULL)
        fail(state, JF_ERROR_ARGUMENT, "its partial is NULL");
    else if (room < size)
        fail(state, JF_ERROR_ARGUMENT, "the result has %zu bytes, but its buffer only %zu", size,
             room);
    else
        check(state, jf_partial_copy(asked->partial, &state->merged));
}

/* Every call starts so, and one that fails ends there. So jf_mpi_fail can stand in for any. */
static int gather(exchange *state, const call *asked) {
    int64_t of_root[] = {asked->count, state->scans, asked->so_far};
    TRY_MPI(MPI_Comm_rank(state->communicator, &state->rank));
    TRY_MPI(MPI_Comm_size(state->communicator, &state->ranks));
    start(state, asked);
    TRY_MPI(MPI_Bcast(of_root, 3, MPI_INT64_T, 0, state->communicator));
    if (of_root[2] == JF_OK && of_root[1] != state->scans)
        fail(state, JF_ERROR_ARGUMENT, "it does not make the same call as rank 0");
    if (of_root[2] == JF_OK && of_root[0] != asked->count)
        fail(state, JF_ERROR_ARGUMENT, "its count is %" PRId64 ", but rank 0's is %" PRId64,
             asked->count, of_root[0]);
    return merge_to_root(state);
}

/* All have the same job, or a merge would have failed, and so results of the same size. */
static int share_results(exchange *state, const call *asked, char *results, size_t size) {
    if (state->rank == 0 && state->merged != NULL)
        check(state, jf_partial_finish(state->merged, asked->count, asked->init, asked->init_size,
                                       results, size));
    TRY_MPI(agree(state));
    for (size_t done = 0; state->own.status == JF_OK && done < size; done += INT_MAX)
        TRY_MPI(MPI_Bcast(results + done, size - done < INT_MAX ? (int)(size - done) : INT_MAX,
                          MPI_BYTE, 0, state->communicator));
    if (state->own.status == JF_OK)
        state->own.status =
            (int)jf_copy(jf_partial_context(asked->partial), asked->result, results, size);
    return MPI_SUCCESS;
}

static int reduce(exchange *state, const call *asked) {
    const size_t size = size_of_results(asked->partial);
    char *results = state->own.status == JF_OK ? malloc(size > 0 ? size : 1) : NULL;
    if (results == NULL)
        fail(state, JF_ERROR_MEMORY, "out of host memory");
    const int error = share_results(state, asked, results, size);
    free(results);
    return error;
}

/* A scan's job has no origin, so a rank whose block is out of turn could not tell by itself. */
static void check_order(exchange *state, const char *cause) {
    const jf_status status =
        state->merged != NULL ? jf_partial_next_position(state->merged, &(int64_t){0}) : JF_OK;
    if (status != JF_OK)
        fail(state, status, "%s, %s", cause, jf_last_error());
}

/* Before a child come the ranks before its parent, and those that the parent had merged by then. */
static int hand_down(exchange *state, jf_partial *before) {
    for (int child = MOST_CHILDREN; child-- > 0;) {
        if (state->before_child[child] == NULL)
            continue;
        state->merged = state->before_child[child];
        state->before_child[child] = NULL;
        check(state, before != NULL ? jf_partial_merge(state->merged, before) : JF_OK);
        if (before == NULL)
            give_up(state);
        TRY_MPI(send_partial(state, state->rank + (1 << child)));
        give_up(state);
    }
    return agree(state);
}

static int scan(exchange *state, const jf_partial *own, jf_partial **before) {
    if (state->rank == 0)
        check_order(state, "with the blocks of all the ranks");
    TRY_MPI(agree(state));
    if (state->own.status != JF_OK)
        return MPI_SUCCESS;
    give_up(state);
    check(state, jf_partial_create_like(own, &state->merged));
    if (state->rank > 0)
        TRY_MPI(receive_partial(state, state->rank & (state->rank - 1)));
    check_order(state, "the blocks are not in rank order: with those of the lower ranks");
    *before = state->merged;
    state->merged = NULL;
    return hand_down(state, *before);
}

/* ---- A communicator of our own, which is made once and goes with the caller's ---- */

static int key_of_copies = MPI_KEYVAL_INVALID;

static int free_copy(MPI_Comm communicator, int key, void *copy, void *unused) {
    (void)communicator, (void)key, (void)unused;
    MPI_Comm own = MPI_Comm_f2c((MPI_Fint)(intptr_t)copy);
    return MPI_Comm_free(&own);
}

static void create_key(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_copy, &key_of_copies, NULL);
}

/* Its handle is kept as an integer, so that no rank can fail alone for want of memory. */
static int find_copy(MPI_Comm communicator, MPI_Comm *own) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *copy = NULL;
    int has_copy = 0;
    pthread_once(&once, create_key);
    TRY_MPI(MPI_Comm_get_attr(communicator, key_of_copies, &copy, &has_copy));
    if (!has_copy) {
        TRY_MPI(MPI_Comm_dup(communicator, own));
        return MPI_Comm_set_attr(communicator, key_of_copies, (void *)(intptr_t)MPI_Comm_c2f(*own));
    }
    MPI_Errhandler handler;
    *own = MPI_Comm_f2c((MPI_Fint)(intptr_t)copy);
    TRY_MPI(MPI_Comm_get_errhandler(communicator, &handler));
    TRY_MPI(MPI_Comm_set_errhandler(*own, handler));
    return MPI_Errhandler_free(&handler);
}

static int take_part(exchange *state, MPI_Comm communicator, const call *asked) {
    TRY_MPI(find_copy(communicator, &state->communicator));
    TRY_MPI(gather(state, asked));
    return asked->before != NULL ? scan(state, asked->partial, asked->before)
                                 : reduce(state, asked);
}

/* ---- The calls ---- */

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
        return jf_set_last_error(
            JF_ERROR_MPI, "a call of jitfold_mpi must come between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL ||
        MPI_Comm_test_inter(communicator, &joins_groups) != MPI_SUCCESS || joins_groups)
        return jf_set_last_error(JF_ERROR_ARGUMENT,
                                 "the communicator is null, or is between two groups");

    exchange state = {.scans = asked->before != NULL};
    const int error = take_part(&state, communicator, asked);
    give_up(&state);
    for (size_t child = 0; child < MOST_CHILDREN; child++)
        jf_partial_destroy(state.before_child[child]);
    return error != MPI_SUCCESS ? report(error) : (jf_status)state.own.status;
}

jf_status jf_mpi_allreduce(const jf_partial *partial, MPI_Comm communicator, int64_t count,
                           const void *init, size_t init_size, void *result, size_t result_size) {
    return run(communicator,
               &(call){partial, count, init, init_size, result, result_size, NULL, JF_OK});
}

jf_status jf_mpi_exscan(const jf_partial *partial, MPI_Comm communicator, jf_partial **before) {
    if (before == NULL)
        return jf_mpi_fail(jf_set_last_error(JF_ERROR_ARGUMENT, "before is NULL"), communicator);
    *before = NULL;
    const jf_status status = run(communicator, &(call){.partial = partial, .before = before});
    if (status != JF_OK) {
        jf_partial_destroy(*before);
        *before = NULL;
    }
    return status;
}

jf_status jf_mpi_fail(jf_status status, MPI_Comm communicator) {
    return run(communicator, &(call){.so_far = status});
}
