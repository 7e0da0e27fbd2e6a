/* The benchmark's row over MPI, on the CPU: mpirun -n 2 jitfold-bench-mpi */
#include <jitfold_mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum {
    ROUNDS = 51,
    LINES = 50 * 180,
    WIDTH = 180
};

static const int64_t SHAPE[] = {50, 180, WIDTH};

/* The columns from `first` up to `end` of every line, with no gaps. */
static double *make_block(int64_t first, int64_t end) {
    double *cells = malloc((size_t)(LINES * (end - first)) * sizeof *cells), *next = cells;
    if (cells == NULL)
        die("out of memory");
    for (uint64_t line = 0; line < LINES; line++)
        for (uint64_t x = (uint64_t)first; x < (uint64_t)end; x++)
            *next++ = (double)((line * WIDTH + x) * 0x9e3779b97f4a7c15U >> 11) * 0x1p-52 - 1;
    return cells;
}

static double sum_in_order(jf_reducer *sum, const double *cells, int64_t first, int64_t end) {
    const jf_input input = {.data = cells};
    jf_job job = {sizeof job, .ndim = 3, .shape = SHAPE, .inputs = &input, .input_count = 1};
    jf_partial *partial = NULL;
    double total = 0;
    require_ok(jf_partial_create_for(sum, &job, &partial));
    job.shape = (int64_t[]){SHAPE[0], SHAPE[1], end - first};
    require_ok(jf_partial_feed_block(partial, &job, (int64_t[]){0, 0, first}, NULL));
    require_ok(
        jf_mpi_allreduce(partial, MPI_COMM_WORLD, JF_ANY_COUNT, NULL, 0, &total, sizeof total));
    jf_partial_destroy(partial);
    return total;
}

static double sum_plainly(const double *cells, int64_t count) {
    double own = 0, total = 0;
    for (int64_t k = 0; k < count; k++)
        own += cells[k];
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv) {
    int rank = 0, ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t first = WIDTH * rank / ranks, end = WIDTH * (rank + 1) / ranks;
    double *cells = make_block(first, end), *whole = make_block(0, WIDTH), wanted = 0, ours[ROUNDS],
           rival[ROUNDS];
    jf_context *context = NULL;
    jf_reducer *sum = NULL;
    require_ok(jf_context_create(&(jf_options){sizeof(jf_options), .device = "cpu", .threads = 1},
                                 &context));
    require_ok(jf_reducer_create(
        context, &(jf_spec){sizeof(jf_spec), .inputs = "f64 x", .op = "sum"}, &sum));
    require_ok(jf_reduce(sum, (const void *[]){whole}, LINES * WIDTH, &wanted, sizeof wanted));
    for (size_t round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = microseconds_now(), got = sum_in_order(sum, cells, first, end),
                     middle = microseconds_now();
        sum_plainly(cells, LINES * (end - first));
        rival[round] = microseconds_now() - middle;
        ours[round] = middle - start;
        require_same_bits(&got, &wanted, sizeof got);
    }
    if (rank == 0)
        printf("mpi-blocks\t%.2f\t%.2f\n", median(ours, ROUNDS), median(rival, ROUNDS));
    jf_reducer_destroy(sum);
    jf_context_destroy(context);
    free(cells);
    free(whole);
    MPI_Finalize();
    return 0;
}
