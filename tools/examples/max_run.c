/* A reduction that no library has built in: the greatest sum of any run of neighbouring elements.
 * It is associative but does not commute. The answer is checked against Kadane's loop. */
#include <inttypes.h>
#include <jitfold.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 10000000
};

static int64_t best_run_by_loop(const int32_t *values) {
    int64_t best = values[0];
    int64_t ending_here = 0;
    for (size_t k = 0; k < COUNT; k++) {
        ending_here = values[k] + (ending_here > 0 ? ending_here : 0);
        best = ending_here > best ? ending_here : best;
    }
    return best;
}

static jf_status best_run_by_fold(const int32_t *values, int64_t *best, jf_device_info *device) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "i32 x";
    spec.acc = "i64 total, i64 head, i64 tail, i64 best";
    spec.map = "{x, x, x, x}";
    spec.combine = "r.total = a.total + b.total;"
                   "r.head = max(a.head, a.total + b.head);"
                   "r.tail = max(b.tail, a.tail + b.total);"
                   "r.best = max(max(a.best, b.best), a.tail + b.head);";
    spec.finish = "a.best";
    spec.out = "i64";

    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    const void *inputs[] = {values};
    jf_status status = jf_context_create(NULL, &context);
    if (status == JF_OK)
        status = jf_context_device(context, device);
    if (status == JF_OK)
        status = jf_reducer_create(context, &spec, &reducer);
    if (status == JF_OK)
        status = jf_reduce(reducer, inputs, COUNT, best, sizeof *best);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    return status;
}

int main(void) {
    static int32_t values[COUNT];
    uint32_t state = 1;
    for (size_t k = 0; k < COUNT; k++) {
        state = state * 1664525 + 1013904223;
        values[k] = (int32_t)(state >> 8) % 201 - 100;
    }

    int64_t best = 0;
    jf_device_info device = JF_DEVICE_INFO_INIT;
    if (best_run_by_fold(values, &best, &device) != JF_OK) {
        fprintf(stderr, "max_run: %s\n", jf_last_error());
        return EXIT_FAILURE;
    }
    const int64_t expected = best_run_by_loop(values);
    printf("The best run among %d values sums to %" PRId64
           " on %s (%s); a plain loop finds %" PRId64 ".\n",
           COUNT, best, device.id, device.name, expected);
    return best == expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
