#include "plan/describe.h"

#include <inttypes.h>
#include <stdio.h>

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void log_cpu_plan(const jf_logger *logger, const jf_steps *plan) {
    const jf_step *step = &plan->items[0];
    const int64_t width = step->arguments.of_cpu.strip_width;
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

static const char *describe_table_work(const jf_tables_arguments *tables) {
    if (tables->phase != JF_FILL_TABLE)
        return tables->phase == JF_CLEAR_TABLE ? "clears the table" : "finishes each entry";
    return tables->tagged_entries > 0 ? "adds to the table, and keeps some entries in shared memory"
                                      : "adds to tables in shared memory";
}

/* NULL for a step that folds runs. */
static const char *describe_other_work(const jf_step *step) {
    switch (step->variant.kind) {
    case JF_KERNEL_SEAMS:
        return step->arguments.of_seams.fan_shift == 0 ? "finds the tiles" : "joins long segments";
    case JF_KERNEL_SELECT:
        return step->arguments.of_select.fills_slots ? "selects in each window"
                                                     : "selects in each group";
    case JF_KERNEL_TABLES:
        return describe_table_work(&step->arguments.of_tables);
    case JF_KERNEL_KEYS:
        return "finds each element's group";
    case JF_KERNEL_SORT:
        return "sorts by group";
    case JF_KERNEL_SCAN:
        return step->arguments.of_scan.finds_tiles ? "finds the tiles" : "scans each group";
    default:
        return NULL;
    }
}

static void describe_work(const jf_step *step, char *text, size_t size) {
    const jf_common_arguments *common = &step->arguments.common;
    const char *source = step->reads_scratch ? "partials" : "elements";
    if (describe_other_work(step) != NULL)
        snprintf(text, size, "%s", describe_other_work(step));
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
