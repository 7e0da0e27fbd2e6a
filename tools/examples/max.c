/* The largest of a few integers, where hand-written kernels go wrong: when all are negative, and
 * when they fill only part of a warp. */
#include "example.h"

/* The last is the largest, so a fold that misses its end shows. */
static int is_right(jf_reducer *max, int64_t count, int32_t largest, jf_strategy strategy) {
    int32_t values[64];
    for (int32_t k = 0; k < count; k++)
        values[k] = k + 1 < count ? largest - 1 - k * 37 % 64 : largest;
    const jf_input input = {.data = values};
    int32_t got = 0;
    jf_job job = flat_job(&input, &count, &got, sizeof got);
    job.strategy = strategy;
    check(jf_run(max, &job));
    printf("%2d values, %s: %d\n", (int)count,
           strategy == JF_STRATEGY_ATOMIC ? "atomic" : "fixed order", got);
    return got == largest;
}

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "i32 x";
    spec.combine = "max(a, b)";
    spec.empty = "INT32_MIN"; /* not 0 */
    spec.order = "any";
    jf_context *context = NULL;
    jf_reducer *max = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &max));

    const int64_t counts[] = {64, 1, 31, 33};
    int all_right = 1;
    for (size_t k = 0; k < sizeof counts / sizeof counts[0]; k++) {
        for (int32_t largest = -5; largest < 100; largest += 100) {
            all_right &= is_right(max, counts[k], largest, JF_STRATEGY_AUTO);
            all_right &= is_right(max, counts[k], largest, JF_STRATEGY_ATOMIC);
        }
    }
    jf_reducer_destroy(max);
    jf_context_destroy(context);
    return !all_right;
}
