// Sums the indices 0 to 4 over MPI, from C++, where mpi.h may bring bindings of its own.
#include <jitfold_mpi.h>

#include <cstdio>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    jf_spec spec = JF_SPEC_INIT;
    spec.op = "sum";
    spec.map = "i";
    const int64_t count = 5;
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = &count;

    jf_context *context = nullptr;
    jf_reducer *reducer = nullptr;
    jf_partial *partial = nullptr;
    long long sum = 0;
    if (jf_context_create(nullptr, &context) == JF_OK &&
        jf_reducer_create(context, &spec, &reducer) == JF_OK &&
        jf_partial_create(reducer, nullptr, 0, &partial) == JF_OK &&
        jf_partial_feed(partial, &job, 0) == JF_OK &&
        jf_mpi_allreduce(partial, MPI_COMM_SELF, count, nullptr, 0, &sum, sizeof sum) == JF_OK)
        std::printf("%lld\n", sum);
    else
        std::puts(jf_last_error());
    jf_partial_destroy(partial);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    MPI_Finalize();
}
