/* Takes the sum, the place of the minimum and the mean of each level of a 3-D field, and gets the
 * same bits however the ranks divide it: into slabs, pencils or boxes.
 *
 *     mpirun -n 8 mpi_field
 *
 * A rank's block has ghost cells around it, which its strides pass over. */
#include <jitfold_mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEVELS = 10,
    GHOSTS = 2
};

static const int64_t SHAPE[3] = {LEVELS, 45, 90};

typedef struct block {
    int64_t origin[3], shape[3], strides[3];
    double *cells, *interior;
} block;

typedef struct statistics {
    struct {
        double sum;
        int64_t argmin;
    } whole;
    double means[LEVELS];
} statistics;

/* Of many magnitudes, so that any other order of additions would show. */
static double field_at(int64_t z, int64_t y, int64_t x) {
    return sin((double)(7 * x + 3 * y + z)) * exp((double)((x * y + z) % 19));
}

/* The ranks divide the last `axes` of the three. `cells` is NULL if there is no memory. */
static block make_block(int axes) {
    int rank = 0, ranks = 1, grid[3] = {axes < 3, axes < 2, 0};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, grid);
    block own;
    int64_t count = 1, skipped = 0;
    for (int axis = 2; axis >= 0; rank /= grid[axis--]) {
        const int64_t place = rank % grid[axis];
        own.origin[axis] = SHAPE[axis] * place / grid[axis];
        own.shape[axis] = SHAPE[axis] * (place + 1) / grid[axis] - own.origin[axis];
        own.strides[axis] = count * (int64_t)sizeof(double);
        skipped += GHOSTS * count;
        count *= own.shape[axis] + 2 * GHOSTS;
    }
    if ((own.cells = malloc((size_t)count * sizeof(double))) == NULL)
        return own;
    own.interior = own.cells + skipped;
    const int64_t depth = own.shape[1] + 2 * GHOSTS, width = own.shape[2] + 2 * GHOSTS;
    for (int64_t k = 0; k < count; k++)
        own.cells[k] = field_at(own.origin[0] + k / width / depth - GHOSTS,
                                own.origin[1] + k / width % depth - GHOSTS,
                                own.origin[2] + k % width - GHOSTS);
    return own;
}

static jf_status feed(jf_reducer *reducer, uint64_t axes, const block *own, jf_partial **partial) {
    if (own->cells == NULL)
        return jf_set_last_error(JF_ERROR_MEMORY, "out of memory");
    jf_job job = JF_JOB_INIT;
    job.ndim = 3;
    job.shape = SHAPE;
    job.grouping = JF_GROUPING_AXES;
    job.axes = axes;
    const jf_status status = jf_partial_create_for(reducer, &job, partial);
    const jf_input input = {own->interior, own->strides, JF_TYPE_F64};
    job.shape = own->shape;
    job.inputs = &input;
    job.input_count = 1;
    return status == JF_OK ? jf_partial_feed_block(*partial, &job, own->origin, NULL) : status;
}

static jf_status reduce(jf_context *context, const char *op, uint64_t axes, const block *own,
                        void *results, size_t size) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f64 x";
    spec.op = op;
    jf_reducer *reducer = NULL;
    jf_partial *partial = NULL;
    jf_status status = jf_reducer_create(context, &spec, &reducer);
    if (status == JF_OK)
        status = feed(reducer, axes, own, &partial);
    /* Even a rank that has failed takes part, so that all hear of it and none waits. */
    status = status == JF_OK
                 ? jf_mpi_allreduce(partial, MPI_COMM_WORLD, JF_ANY_COUNT, NULL, 0, results, size)
                 : jf_mpi_fail(status, MPI_COMM_WORLD);
    jf_partial_destroy(partial);
    jf_reducer_destroy(reducer);
    return status;
}

static int measure(jf_context *context, int axes, statistics *found) {
    const uint64_t level = JF_AXIS(1) | JF_AXIS(2);
    const block own = make_block(axes);
    const int is_measured =
        reduce(context, "sum, argmin", JF_AXIS(0) | level, &own, &found->whole,
               sizeof found->whole) == JF_OK &&
        reduce(context, "mean", level, &own, found->means, sizeof found->means) == JF_OK;
    free(own.cells);
    return is_measured;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, agree = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jf_context *context = NULL;
    jf_context_create(NULL, &context);
    unsigned char first_bits[sizeof(statistics)];
    for (int axes = 1; agree && axes <= 3; axes++) {
        statistics found = {0};
        if (!measure(context, axes, &found)) {
            fprintf(stderr, "%s\n", jf_last_error());
            agree = 0;
            break;
        }
        if (rank == 0)
            printf("%d-D: sum %a, argmin %lld, mean of level 0 %a\n", axes, found.whole.sum,
                   (long long)found.whole.argmin, found.means[0]);
        if (axes == 1)
            memcpy(first_bits, &found, sizeof found);
        agree = memcmp(first_bits, (const unsigned char *)&found, sizeof found) == 0;
    }
    jf_context_destroy(context);
    MPI_Finalize();
    return agree ? 0 : 1;
}
