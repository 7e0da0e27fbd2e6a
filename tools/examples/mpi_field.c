/* Sums one field under two decompositions, and gets the same bits from both.
 *
 *     mpirun -n 6 mpi_field
 *
 * A rank holds first a band of whole rows, which is one range of the field, and then a band of
 * columns, which is a range in every row. */
#include <jitfold_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 90,
    COLUMNS = 1001
};

/* Of many magnitudes, so that any other order of additions would show. */
static float field_at(int64_t position) {
    return (float)(position % 7 - 3) / (float)(position % 1013 + 1);
}

static jf_status feed(jf_partial *partial, int64_t first, int64_t count) {
    float *values = malloc((size_t)(count + 1) * sizeof *values);
    if (values == NULL)
        return jf_set_last_error(JF_ERROR_MEMORY, "out of memory");
    for (int64_t k = 0; k < count; k++)
        values[k] = field_at(first + k);
    const jf_input input = {.data = values};
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = 1;
    const jf_status status = jf_partial_feed(partial, &job, first);
    free(values);
    return status;
}

static jf_status sum_field(jf_reducer *reducer, int by_columns, float *sum) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t length = by_columns ? COLUMNS : ROWS;
    const int64_t first = length * rank / ranks, count = length * (rank + 1) / ranks - first;

    jf_partial *partial = NULL;
    jf_status status =
        reducer != NULL ? jf_partial_create(reducer, NULL, 0, &partial) : JF_ERROR_ARGUMENT;
    if (status == JF_OK && !by_columns)
        status = feed(partial, first * COLUMNS, count * COLUMNS);
    for (int64_t row = 0; status == JF_OK && by_columns && row < ROWS; row++)
        status = feed(partial, row * COLUMNS + first, count);

    /* Even a rank that has failed takes part, so that all hear of it and none waits. */
    status = status == JF_OK ? jf_mpi_allreduce(partial, MPI_COMM_WORLD, ROWS * COLUMNS, NULL, 0,
                                                sum, sizeof *sum)
                             : jf_mpi_fail(status, MPI_COMM_WORLD);
    jf_partial_destroy(partial);
    return status;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    if (jf_context_create(NULL, &context) == JF_OK)
        jf_reducer_create(context, &spec, &reducer);

    float by_rows = 0, by_columns = 0;
    const int has_sums =
        sum_field(reducer, 0, &by_rows) == JF_OK && sum_field(reducer, 1, &by_columns) == JF_OK;
    if (rank == 0 && has_sums)
        printf("by rows    %a\nby columns %a\n", by_rows, by_columns);
    else if (rank == 0)
        fprintf(stderr, "%s\n", jf_last_error());
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    MPI_Finalize();
    return has_sums && by_rows == by_columns ? 0 : 1;
}
