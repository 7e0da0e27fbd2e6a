/* Sums i / 100 over 2^30 indices, wrapping in u32: as one fold, and as three passes that each fold
 * runs of 1024, as a hand-written kernel would. */
#include <inttypes.h>

#include "example.h"

enum {
    RUN = 1024
};

static void fold_runs(jf_reducer *reducer, const void *values, int64_t count, void *sums) {
    const jf_input input = {.data = values};
    jf_job job = flat_job(values != NULL ? &input : NULL, &count, sums,
                          (size_t)(count / RUN) * sizeof(uint32_t));
    job.grouping = JF_GROUPING_EVERY;
    job.every = RUN;
    check(jf_run(reducer, &job));
}

int main(void) {
    const int64_t count = INT64_C(1) << 30;
    jf_spec spec = JF_SPEC_INIT;
    spec.op = "sum";
    spec.acc = "u32";
    jf_context *context = NULL;
    jf_reducer *of_indices = NULL, *of_sums = NULL;
    check(jf_context_create(NULL, &context));
    spec.map = "(u32)i / 100";
    check(jf_reducer_create(context, &spec, &of_indices));
    spec.map = NULL;
    spec.inputs = "u32 x";
    check(jf_reducer_create(context, &spec, &of_sums));

    uint32_t at_once = 0, in_passes = 0;
    void *many = NULL, *few = NULL;
    check(jf_reduce(of_indices, NULL, count, &at_once, sizeof at_once));
    check(jf_alloc(context, RUN * RUN * sizeof(uint32_t), &many));
    check(jf_alloc(context, RUN * sizeof(uint32_t), &few));
    fold_runs(of_indices, NULL, count, many); /* on a GPU, these two only enqueue */
    fold_runs(of_sums, many, RUN * RUN, few);
    fold_runs(of_sums, few, RUN, &in_passes);
    printf("one fold %" PRIu32 ", three passes %" PRIu32 "\n", at_once, in_passes);

    check(jf_free(context, many));
    check(jf_free(context, few));
    jf_reducer_destroy(of_indices);
    jf_reducer_destroy(of_sums);
    jf_context_destroy(context);
    return at_once != 665719940 || in_passes != at_once;
}
