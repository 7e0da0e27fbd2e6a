/* jitfold beside the CUDA runtime: on its memory, on its stream, and inside its graph. */
#include <cuda_runtime_api.h>

#include "example.h"

enum {
    COUNT = 100000,
    SKIPPED = 77
};

static void check_cuda(cudaError_t status) {
    check(status == cudaSuccess ? JF_OK
                                : jf_set_last_error(JF_ERROR_DEVICE, cudaGetErrorString(status)));
}

static void fill(void *values, float value, cudaStream_t stream) {
    static float copy[COUNT];
    for (int k = 0; k < COUNT; k++)
        copy[k] = value;
    check_cuda(cudaMemcpyAsync(values, copy, sizeof copy, cudaMemcpyDefault, stream));
}

static float fetch(const void *result, cudaStream_t stream) {
    float sum = 0;
    check_cuda(cudaMemcpyAsync(&sum, result, sizeof sum, cudaMemcpyDefault, stream));
    check_cuda(cudaStreamSynchronize(stream));
    printf("%g\n", sum);
    return sum;
}

/* Nothing may be compiled or allocated in a capture, so the job is prepared, and brings its
 * scratch. */
static cudaGraphExec_t capture(jf_reducer *sum, jf_job *job) {
    jf_plan plan = JF_PLAN_INIT;
    check(jf_prepare(sum, job, &plan));
    job->workspace_size = plan.workspace_size;
    check_cuda(cudaMalloc(&job->workspace, plan.workspace_size));

    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    check_cuda(cudaStreamBeginCapture(job->stream, cudaStreamCaptureModeGlobal));
    check(jf_run(sum, job));
    check_cuda(cudaStreamEndCapture(job->stream, &graph));
    check_cuda(cudaGraphInstantiate(&replay, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
    return replay;
}

int main(void) {
    jf_options options = JF_OPTIONS_INIT;
    options.device = "cuda";
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *sum = NULL;
    if (jf_context_create(&options, &context) != JF_OK) {
        printf("skipped: %s\n", jf_last_error());
        return SKIPPED;
    }
    check(jf_reducer_create(context, &spec, &sum));

    cudaStream_t stream = NULL;
    void *values = NULL, *result = NULL;
    check_cuda(cudaStreamCreate(&stream));
    check_cuda(cudaMalloc(&values, COUNT * sizeof(float)));
    check_cuda(cudaMalloc(&result, sizeof(float)));
    const int64_t count = COUNT;
    const jf_input input = {.data = values};
    jf_job job = flat_job(&input, &count, result, sizeof(float));
    job.stream = stream;

    fill(values, 3, stream);
    check(jf_run(sum, &job)); /* only enqueues */
    int is_right = fetch(result, stream) == 3 * COUNT;
    cudaGraphExec_t replay = capture(sum, &job);
    for (int value = 1; value <= 2; value++) {
        fill(values, (float)value, stream);
        check_cuda(cudaGraphLaunch(replay, stream));
        is_right &= fetch(result, stream) == (float)(value * COUNT);
    }

    check_cuda(cudaGraphExecDestroy(replay)); /* before the context, which holds its kernel */
    check_cuda(cudaFree(job.workspace));
    check_cuda(cudaFree(result));
    check_cuda(cudaFree(values));
    check_cuda(cudaStreamDestroy(stream));
    jf_reducer_destroy(sum);
    jf_context_destroy(context);
    return !is_right;
}
