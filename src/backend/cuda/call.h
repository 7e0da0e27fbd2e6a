/* One pass on its way to a GPU. Each family of kernels has one function that lays out its scratch
 * and makes its launches. A rehearsal goes through the same function, but only takes measurements.
 */
#ifndef JF_BACKEND_CUDA_CALL_H
#define JF_BACKEND_CUDA_CALL_H

#include "backend/cuda/device.h"
#include "cuda/arguments.h"

typedef struct jf_cuda_call {
    jf_cuda_device *gpu;
    jf_kernel_set *kernels;
    const jf_pass *pass;

    /* The kernel that reads the inputs. */
    jf_kernel_kind kind;
    const jf_geometry *geometry;
    const jf_cuda_kernel *kernel;
    jf_occupancy occupancy;

    bool is_rehearsal;
    bool is_capturing;
    char *workspace;
    void *sink;
    jf_fault *fault;
    unsigned *arrival; /* see jf_rows_arguments */
    jf_plan plan;      /* grows with each launch and reservation */
} jf_cuda_call;

jf_status jf_enqueue_rows(jf_cuda_call *call);
jf_status jf_enqueue_ragged(jf_cuda_call *call);
jf_status jf_enqueue_columns(jf_cuda_call *call);

/* The two steps around the fold of a cut by offsets; templates/cuda/tiles.cuh. The survey fills in
 * `tiling`, whose two shifts must be set. */
jf_status jf_enqueue_survey(jf_cuda_call *call, jf_tiling *tiling);
jf_status jf_enqueue_joins(jf_cuda_call *call, const jf_tiling *tiling);

/* Part of the workspace, whose first word is never given out. NULL in a rehearsal. */
void *jf_call_reserve(jf_cuda_call *call, int64_t count, size_t size);

jf_kernel_job jf_call_job(const jf_cuda_call *call);
jf_divisor jf_divisor_of(int64_t value);

/* The runs of a cut with no offsets. Then, once they are cut into pieces, those of their
 * partials. */
jf_runs jf_first_runs(const jf_pass *pass);
jf_runs jf_runs_of_partials(const jf_runs *runs, int64_t segment_count, int64_t piece_length);

jf_status jf_call_launch(jf_cuda_call *call, const jf_cuda_kernel *kernel, int64_t grid,
                         int block_size, const void *arguments);

#endif
