#include "plan/describe.h"

#include <inttypes.h>
#include <stdio.h>

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void log_cpu_plan(const jf_logger *logger, const jf_steps *plan) {
    const jf_step *step = &plan->items[0];
    const int64_t width = step->arguments.cpu.strip_width;
    jf_log(logger,
           "plan: %s, %" PRId64 " thread%s, pieces of %" PRId64 ", strips of %" PRId64 " column%s",
           plan->summary.kernel, step->grid, plural(step->grid), plan->summary.piece_length, width,
           plural(width));
}

static void log_summary(const jf_logger *logger, const jf_plan *summary) {
    static const char *const strategies[] = {"", ", single-pass", ", two-pass", ", atomic"};
    jf_log(logger,
           "plan: %s%s, grid %zu, block %zu, pieces of %" PRId64 ", %zu registers, "
           "occupancy %.0f%%",
           summary->kernel, strategies[summary->strategy], summary->grid_size, summary->block_size,
           summary->piece_length, summary->registers, 100 * summary->occupancy);
}

static void describe_work(const jf_step *step, char *text, size_t size) {
    const jf_common_arguments *common = &step->arguments.common;
    const char *source = step->reads_scratch ? "partials" : "elements";
    if (step->variant.kind == JF_KERNEL_SEAMS)
        snprintf(text, size, "%s",
                 step->arguments.seams.fan_shift == 0 ? "finds the tiles" : "joins long segments");
    else if (common->runs.partials != NULL && common->tiling.count == 0)
        snprintf(text, size, "cuts each group's %s into %lld pieces", source,
                 common->runs.pieces.value);
    else
        snprintf(text, size, "folds each group's %s", source);
}

void jf_log_plan(const jf_logger *logger, const jf_steps *plan) {
    if (jf_catalog[plan->items[0].variant.kind].is_for_cpu) {
        log_cpu_plan(logger, plan);
        return;
    }
    log_summary(logger, &plan->summary);
    for (size_t k = 0; k < plan->count; k++) {
        const jf_step *step = &plan->items[k];
        char work[80];
        describe_work(step, work, sizeof work);
        jf_log(logger, "step %zu: %s, %" PRId64 " block%s of %d, %s", k + 1,
               jf_catalog[step->variant.kind].name, step->grid, plural(step->grid),
               step->block_size, work);
    }
}
