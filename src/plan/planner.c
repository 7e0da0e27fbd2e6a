#include "plan/planner.h"

#include <string.h>

_Static_assert(JF_KERNEL_MAX_INPUTS == JF_MAX_INPUTS && JF_KERNEL_MAX_DIMS == JF_MAX_DIMS,
               "the kernel's limits are the header's");

/* Measured on an H100; docs/performance.md. */
enum {
    MOST_PARTIAL_ROWS = 32,
    FEW_RUNS = 1024,
    MANY_RUNS = 8192
};

/* A size that no device has, and that can be added to without wrapping. */
#define TOO_MANY_BYTES ((size_t)1 << 58)

/* Only the rows kernel can run in narrower blocks than it was compiled for. */
jf_status jf_use_kernel(jf_planner *planner, jf_kernel_kind kind) {
    const int asked = planner->plan->problem.block_size;
    planner->variant = jf_variant_for(planner->tuning, kind, asked);
    planner->geometry = &planner->tuning->of[kind];
    JF_TRY(planner->machine->measure(planner->machine->user, planner->variant, &planner->limits));
    const bool may_narrow = asked == 0 && jf_catalog[kind].family == JF_KERNEL_ROWS;
    planner->occupancy = may_narrow ? planner->limits.best : planner->limits.as_compiled;
    planner->resident_blocks =
        planner->occupancy.blocks_per_multiprocessor * planner->machine->processors;
    return JF_OK;
}

jf_step *jf_add_step(jf_planner *planner, int64_t grid, int block_size) {
    const jf_problem *problem = &planner->plan->problem;
    jf_step *step = memset(&planner->plan->items[planner->plan->count++], 0, sizeof *step);
    step->variant = planner->variant;
    step->grid = grid;
    step->block_size = block_size;
    step->reads_scratch = planner->runs.accumulators != NULL;
    jf_common_arguments *common = &step->arguments.common;
    common->job.cut = planner->cut;
    common->job.finishes = problem->finishes;
    common->runs = planner->runs;
    for (size_t input = 0; input < jf_input_count(problem); input++)
        common->job.inputs[input] = (const char *)problem->positions.inputs[input].origin;
    return step;
}

void jf_summarise(const jf_planner *planner, const jf_step *step, int64_t piece_length) {
    jf_plan *summary = &planner->plan->summary;
    const jf_occupancy *occupancy = &planner->occupancy;
    if (summary->block_size != 0)
        return;
    summary->block_size = (size_t)step->block_size;
    summary->grid_size = (size_t)step->grid;
    summary->piece_length = piece_length;
    summary->registers = (size_t)planner->limits.registers;
    summary->occupancy = (double)(occupancy->block_size * occupancy->blocks_per_multiprocessor) /
                         JF_MAX(planner->limits.threads_per_multiprocessor, 1);
}

void *jf_reserve(const jf_planner *planner, int64_t count, size_t size) {
    size_t *total = &planner->plan->scratch_size;
    const size_t offset = JF_MAX(*total, JF_SCRATCH_ALIGNMENT);
    const size_t bytes =
        (size_t)count < TOO_MANY_BYTES / size ? (size_t)count * size : TOO_MANY_BYTES;
    *total = offset + jf_round_up(bytes, JF_SCRATCH_ALIGNMENT);
    return (void *)(uintptr_t)offset;
}

/* The partials of a few columns are best left end to end, for the rows kernel: it folds thousands
 * of each in one step, where the columns kernel folds tens. */
static bool leaves_runs(const jf_planner *planner, int64_t pieces) {
    const jf_cut *cut = &planner->cut;
    const int64_t most_columns = pieces > MOST_PARTIAL_ROWS ? MANY_RUNS : FEW_RUNS;
    return jf_reads_elements(planner) && cut->segment_count == 1 && cut->column_count > 1 &&
           cut->column_count <= most_columns;
}

void jf_cut_into_pieces(jf_planner *planner, int64_t piece_length) {
    jf_runs *runs = &planner->runs;
    const jf_cut *cut = &planner->cut;
    const int64_t pieces = JF_MAX(jf_divide_up(runs->every, piece_length), 1);
    const bool is_in_runs = leaves_runs(planner, pieces);
    runs->pieces = jf_divisor_of(pieces);
    runs->piece_stride = is_in_runs ? 1 : cut->column_count;
    runs->column_stride = is_in_runs ? pieces : 1;
    runs->partials = pieces > 1
                         ? jf_reserve(planner, pieces * cut->segment_count * cut->column_count,
                                      planner->tuning->acc_size)
                         : NULL;
}

void jf_go_on_to_partials(jf_planner *planner, int64_t piece_length) {
    jf_runs runs = planner->runs;
    jf_cut *cut = &planner->cut;
    if (runs.column_stride > 1) {
        runs.length *= cut->column_count;
        cut->every = cut->length;
        cut->length *= cut->column_count;
        cut->segment_count = cut->column_count;
        cut->column_count = 1;
    }
    const int64_t whole_runs = cut->segment_count - 1;
    const int64_t last = runs.length - whole_runs * runs.every;
    planner->is_done = runs.partials == NULL;
    planner->runs =
        (jf_runs){.accumulators = runs.partials,
                  .length = whole_runs * runs.pieces.value + jf_divide_up(last, piece_length),
                  .every = runs.pieces.value};
}

/* Granlund and Montgomery's rounded-up reciprocal, exact for dividends under 2^62. */
jf_divisor jf_divisor_of(int64_t value) {
    __extension__ typedef unsigned __int128 wide;
    const int shift = jf_log2_up(value);
    return (jf_divisor){
        value, (uint64_t)(((wide)1 << (62 + shift)) / (uint64_t)JF_MAX(value, 1)) + 1, shift};
}
