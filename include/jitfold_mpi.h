/* jitfold over MPI: every rank gets the bits that one machine would, however the array is spread.
 * Link with libjitfold_mpi, which is built where CMake finds MPI. */
#ifndef JITFOLD_MPI_H
#define JITFOLD_MPI_H

#include <mpi.h>

#include "jitfold.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Merges the partials of all the ranks of `communicator`, and finishes them as jf_partial_finish
 * does. Every rank must call it, with the same `count`; rank 0's `init` is the one that is used.
 * `result` gets all the outputs, and may be on the host or on the partial's device. A rank may hold
 * any blocks or none, and its partial is left as it was. The communicator may come from a session
 * of MPI 4, with no MPI_Init. The first call on it makes a duplicate, which is freed with it.
 *
 * If any rank fails, all return the status and the message of the lowest that did, and write no
 * result. Faults of MPI itself go to the communicator's error handler; if that returns, the status
 * is JF_ERROR_MPI. */
JF_API jf_status jf_mpi_allreduce(const jf_partial *partial, MPI_Comm communicator, int64_t count,
                                  const void *init, size_t init_size, void *result,
                                  size_t result_size);

/* Makes `*before` a new partial of all that the lower ranks hold, for a scan's `after`; on rank 0
 * it is empty. Each rank holds nothing, or the positions just after those of the lower ranks, in a
 * partial that can serve as `after`; anything else is JF_ERROR_PARTIAL. Failures are as above, and
 * leave it NULL. */
JF_API jf_status jf_mpi_exscan(const jf_partial *partial, MPI_Comm communicator,
                               jf_partial **before);

/* What a rank that has already failed calls in place of either, so that none waits for it. All then
 * return that status, which must not be JF_OK, and this thread's jf_last_error. */
JF_API jf_status jf_mpi_fail(jf_status status, MPI_Comm communicator);

#ifdef __cplusplus
}
#endif

#endif
