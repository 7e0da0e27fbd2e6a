/* What the files of the planner share. Each family of kernels has one, which shapes its steps. */
#ifndef JF_PLAN_PLANNER_H
#define JF_PLAN_PLANNER_H

#include "base/numbers.h"
#include "plan/box.h"

enum {
    JF_WARP_SHIFT = 5,
    JF_SECTOR_BYTES = 32, /* the least that a GPU reads from memory */
    /* Partials may take this share of the input, and this many bytes more. */
    JF_SCRATCH_DIVISOR = 125,
    JF_FREE_SCRATCH = 768 << 10,
    /* In a scan on the CPU, columns no longer than this share SIMD lanes, however they lie. */
    JF_SHORT_CPU_COLUMN = 16
};

typedef struct jf_planner {
    jf_steps *plan;
    const jf_tuning *tuning;
    const jf_machine *machine;

    /* The kernel at hand. */
    jf_variant variant;
    const jf_geometry *geometry;
    jf_kernel_limits limits;
    jf_occupancy occupancy;
    int64_t resident_blocks; /* on the whole GPU: a wave */
    jf_box box;              /* if it is the boxes kernel */

    /* What is left to fold: at first the problem's source, and then the last step's partials. */
    jf_cut cut;
    jf_runs runs;
    bool is_done;
} jf_planner;

static inline bool jf_reads_elements(const jf_planner *planner) {
    return planner->runs.accumulators == NULL && !planner->plan->problem.has_accumulators;
}

/* As a double, since a broadcast input may have more than an integer holds. */
static inline double jf_input_bytes(const jf_cut *cut, size_t element_size) {
    return (double)cut->length * (double)cut->column_count * (double)element_size;
}

/* The first puts the problem in the plan, rewritten for the kernel that it chooses. The second is
 * for partials. */
jf_kernel_kind jf_choose_first_kernel(jf_planner *planner, const jf_problem *given);
jf_kernel_kind jf_choose_next_kernel(const jf_planner *planner);

/* Whether tables suit the problem. If so, it is in the plan, rewritten for them. */
bool jf_rewrite_for_tables(const jf_planner *planner, const jf_problem *given);

/* The same for the pairs kernel. */
bool jf_rewrite_for_pairs(const jf_planner *planner, const jf_problem *given);

/* For any other problem by keys: plans their sort, and poses the problem that is left after it. */
jf_status jf_plan_sort(jf_planner *planner, const jf_problem *keyed, jf_problem *sorted);

/* Lays whole columns end to end where that suits a scan. */
void jf_rewrite_for_scan(const jf_planner *planner, jf_problem *problem);

/* Whether a scan's neighbouring columns lie nearer than its neighbouring positions: in the inputs,
 * or in the output. */
bool jf_scan_reads_across(const jf_problem *problem);
bool jf_scan_writes_across(const jf_problem *problem);

/* Short groups become columns, whatever their layout, so that each gets a SIMD lane. Returns the
 * kernel for the result. */
jf_kernel_kind jf_rewrite_for_cpu(const jf_tuning *tuning, jf_problem *problem);

jf_status jf_use_kernel(jf_planner *planner, jf_kernel_kind kind);

/* Appends a step of the kernel at hand, which folds what is left. Its own arguments are zero. */
jf_step *jf_add_step(jf_planner *planner, int64_t grid, int block_size);

/* Makes the summary describe that step, unless it describes an earlier one. */
void jf_summarise(const jf_planner *planner, const jf_step *step, int64_t piece_length);

/* The offset of new scratch, as a pointer that is never null. */
void *jf_reserve(const jf_planner *planner, int64_t count, size_t size);

/* Cuts the runs that are left into pieces. Unless each is one piece, the next step is to leave
 * partials, and they get scratch. */
void jf_cut_into_pieces(jf_planner *planner, int64_t piece_length);

/* After that step: its partials are what is left, or nothing is. */
void jf_go_on_to_partials(jf_planner *planner, int64_t piece_length);

/* Each adds the steps for what is left, or for its next round. */
#define KERNEL(...)
#define PLANNED(kind, word, ...) void jf_plan_##word(jf_planner *planner);
#include "kernel/catalog_rows.h"
void jf_plan_cpu(jf_planner *planner);
void jf_plan_cpu_scan(jf_planner *planner);

/* These put the steps of the seams kernel before and after the fold of a cut by offsets, and leave
 * the kernel at hand as it is. The first fills in `tiling`, whose two shifts must be set;
 * templates/cuda/tiles.cuh. */
void jf_plan_tiling(jf_planner *planner, jf_tiling *tiling);
void jf_plan_joins(jf_planner *planner, const jf_tiling *tiling);

#endif
