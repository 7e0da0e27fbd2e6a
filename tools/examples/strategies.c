/* Sums 2^20 floats by each strategy and several block sizes. Only `atomic` may change a bit. */
#include <math.h>
#include <time.h>

#include "example.h"

static const int64_t COUNT = 1 << 20;
static const char *const NAMES[] = {"auto", "single-pass", "two-pass", "atomic"};

static double microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static float time_sum(jf_reducer *reducer, const void *values, jf_strategy strategy,
                      size_t block_size) {
    const int calls = 20;
    const jf_input input = {.data = values};
    float sum = 0;
    jf_job job = flat_job(&input, &COUNT, &sum, sizeof sum);
    job.strategy = strategy;
    job.block_size = block_size;
    jf_plan plan = JF_PLAN_INIT;
    check(jf_prepare(reducer, &job, &plan)); /* compiles, so that the calls below don't */
    check(jf_run(reducer, &job));

    const double start = microseconds();
    for (int call = 0; call < calls; call++)
        check(jf_run(reducer, &job));
    printf("%-11s  block %4zu  grid %4zu  occupancy %3.0f%%  %7.1f us  %a\n", NAMES[strategy],
           plan.block_size, plan.grid_size, 100 * plan.occupancy, (microseconds() - start) / calls,
           sum);
    return sum;
}

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x";
    spec.op = "sum";
    spec.order = "any"; /* which allows the atomic strategy */
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &reducer));

    const size_t size = (size_t)COUNT * sizeof(float);
    float *values = allocate(size);
    void *on_device = NULL;
    uint64_t state = 1;
    for (int64_t k = 0; k < COUNT; k++)
        values[k] = random_float(&state);
    check(jf_alloc(context, size, &on_device));
    check(jf_copy(context, on_device, values, size));

    const float first = time_sum(reducer, on_device, JF_STRATEGY_AUTO, 0);
    int is_right = fabsf(first / (float)COUNT - 0.5F) < 0.01F;
    for (size_t block_size = 64; block_size <= 1024; block_size *= 4) {
        is_right &= time_sum(reducer, on_device, JF_STRATEGY_SINGLE_PASS, block_size) == first;
        is_right &= time_sum(reducer, on_device, JF_STRATEGY_TWO_PASS, block_size) == first;
        is_right &=
            fabsf(time_sum(reducer, on_device, JF_STRATEGY_ATOMIC, block_size) / first - 1) < 1e-4F;
    }
    free(values);
    check(jf_free(context, on_device));
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    return !is_right;
}
