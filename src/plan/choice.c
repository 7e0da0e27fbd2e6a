/* Rewrites a problem, and chooses the kernel for each of its steps. */
#include "plan/index.h"
#include "plan/planner.h"
#include "plan/rewrite.h"

/* Measured on an H100; docs/performance.md. */
enum {
    SMALL_BYTES = 8 << 20,
    LARGE_BYTES = 64 << 20,
    /* Up to here, each sector is read too few times to matter, though once for each column. */
    MOST_RAGGED_COLUMNS = 4,
    LONG_RUN = 8192,
    LONG_COLUMN = 1024,
    WIDE_ROW = 32
};

static jf_kernel_kind choose_family(const jf_tuning *tuning, const jf_problem *problem) {
    const jf_cut *cut = &problem->cut;
    const bool has_few_features = cut->offset_size != 0 && problem->columns.ndim == 1 &&
                                  cut->column_count <= MOST_RAGGED_COLUMNS;
    if (cut->column_count != 1 && !has_few_features)
        return JF_KERNEL_COLUMNS;
    const bool are_short = cut->segment_count > 1 && cut->every <= JF_WARP_SIZE * tuning->share;
    return cut->offset_size != 0 || are_short ? JF_KERNEL_RAGGED : JF_KERNEL_ROWS;
}

static bool input_has_vectors(const jf_problem *problem, const jf_tuning *tuning,
                              jf_kernel_kind family, size_t input) {
    const jf_layout *positions = &problem->positions;
    const jf_view *view = &positions->inputs[input];
    const jf_cut *cut = &problem->cut;
    const int64_t alignment = (int64_t)jf_vector_alignment(tuning, family, input);
    const int64_t first = family == JF_KERNEL_COLUMNS ? 0 : cut->first;
    const size_t last = problem->columns.ndim - 1;
    if (family == JF_KERNEL_COLUMNS && positions->input_count > 1 &&
        problem->columns.inputs[input].strides[last] == 0)
        return true; /* it is broadcast across the vector */
    if ((uintptr_t)jf_view_element(view, first) % (uintptr_t)alignment != 0)
        return false;
    if (family == JF_KERNEL_COLUMNS) {
        const int64_t across = problem->columns.inputs[input].strides[last];
        return across == view->element_size &&
               jf_layout_steps_aligned(&problem->columns, last, input, alignment) &&
               jf_layout_steps_aligned(positions, positions->ndim, input, alignment);
    }
    const bool starts_at_runs = family == JF_KERNEL_ROWS && cut->segment_count > 1;
    return jf_layout_is_packed(positions, input) &&
           (!starts_at_runs || cut->every % alignment * view->element_size % alignment == 0);
}

static bool has_vectors(const jf_problem *problem, const jf_tuning *tuning, jf_kernel_kind family) {
    const jf_layout *columns = &problem->columns;
    if (problem->cut.shifts != NULL || problem->cut.lengths != NULL)
        return false; /* only the strided twins take those */
    if (family == JF_KERNEL_COLUMNS
            ? columns->extents[columns->ndim - 1] % tuning->of[family].vector != 0
            : problem->cut.permutation_size != 0 || problem->cut.column_count > 1)
        return false;
    for (size_t input = 0; input < problem->positions.input_count; input++)
        if (!input_has_vectors(problem, tuning, family, input))
            return false;
    return true;
}

/* Of rows, ragged and columns, which serve every problem. */
static jf_kernel_kind choose_general(const jf_tuning *tuning, jf_problem *problem) {
    jf_join_columns_that_lie_apart(problem);
    jf_order_columns(problem);
    const jf_kernel_kind family = choose_family(tuning, problem);
    return has_vectors(problem, tuning, family) ? family : jf_strided_twin(family);
}

static bool has_long_packed_runs(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *positions = &problem->positions;
    const size_t last = positions->ndim - 1;
    return JF_MIN(positions->extents[last], problem->cut.every) >= LONG_RUN &&
           jf_layout_step(positions, positions->input_count, last, LONG_RUN) <=
               tuning->element_size;
}

static bool has_wide_packed_rows(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *columns = &problem->columns;
    const size_t last = columns->ndim - 1;
    return columns->extents[last] >= WIDE_ROW &&
           columns->inputs[0].strides[last] == (int64_t)tuning->element_size;
}

/* Whether a general kernel is quicker than the boxes kernel. They are for long stretches, and start
 * and end more slowly: above all the rows kernel, where a struct meets a short last tile. The boxes
 * kernel stages each element by itself, which costs the most where elements are narrow. */
static bool suits(jf_kernel_kind general, const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *columns = &problem->columns;
    const jf_cut *cut = &problem->cut;
    const jf_geometry *rows = &tuning->of[JF_KERNEL_ROWS];
    const double bytes = jf_input_bytes(cut, tuning->element_size);
    const bool is_large = bytes >= LARGE_BYTES;
    const bool is_scalar = tuning->acc_size <= sizeof(double);
    const bool has_narrow_elements = tuning->element_size < sizeof(float);
    const bool has_long_columns = is_scalar && is_large && cut->length >= LONG_COLUMN;
    switch (general) {
    case JF_KERNEL_ROWS:
        return is_scalar || bytes >= SMALL_BYTES ||
               cut->every % ((int64_t)JF_WARP_SIZE * rows->vector * rows->loads) == 0;
    case JF_KERNEL_ROWS_STRIDED:
        return is_large && (is_scalar || !has_narrow_elements) &&
               has_long_packed_runs(problem, tuning);
    case JF_KERNEL_RAGGED:
        return tuning->acc_size <= 2 * sizeof(double) && !has_narrow_elements &&
               !(is_large && tuning->element_size == sizeof(double));
    case JF_KERNEL_COLUMNS:
        if (columns->ndim > 1 && !(has_narrow_elements && has_wide_packed_rows(problem, tuning)))
            return false;
        return has_long_columns && problem->positions.ndim == 1 &&
               (has_narrow_elements || cut->column_count >= WIDE_ROW);
    case JF_KERNEL_COLUMNS_STRIDED:
        return has_long_columns && tuning->element_size == sizeof(double) &&
               tuning->inputs->count == 1 && has_wide_packed_rows(problem, tuning);
    default:
        return false;
    }
}

/* A caller who asks for a block size or a strategy is tuning the general kernels. */
static bool allows_indexed(const jf_planner *planner, const jf_problem *given) {
    const jf_kernel_kind preferred = planner->machine->preferred;
    return planner->tuning->has_indexed_kernels && given->block_size == 0 &&
           given->strategy == JF_STRATEGY_AUTO && jf_output_count(given) > 0 &&
           (preferred == JF_KERNEL_KIND_COUNT || jf_catalog[preferred].is_indexed);
}

/* `general` was chosen for the plan's problem. The indexed kernels want its columns left whole. */
static jf_kernel_kind choose_among_all(jf_planner *planner, const jf_problem *given,
                                       jf_kernel_kind general) {
    const jf_tuning *tuning = planner->tuning;
    const jf_kernel_kind preferred = planner->machine->preferred;
    const bool is_short = given->cut.column_count > 1 && preferred != JF_KERNEL_BOXES &&
                          given->cut.length <= tuning->of[JF_KERNEL_SHORT].loads;
    if (!is_short && preferred == JF_KERNEL_KIND_COUNT &&
        suits(general, &planner->plan->problem, tuning))
        return general;
    if (!jf_has_short_indices(given, tuning))
        return general;
    jf_problem indexed;
    jf_take_problem(given, tuning->is_exact, &indexed);
    jf_order_columns(&indexed);
    if (!is_short && !jf_choose_box(&indexed, tuning, &planner->box))
        return general;
    planner->plan->problem = indexed;
    return is_short ? JF_KERNEL_SHORT : JF_KERNEL_BOXES;
}

jf_kernel_kind jf_choose_first_kernel(jf_planner *planner, const jf_problem *given) {
    jf_problem *problem = &planner->plan->problem;
    if (given->scanning.is_on) {
        *problem = *given;
        jf_rewrite_for_scan(planner, problem);
        return planner->machine->is_cpu ? JF_KERNEL_TILES_SCAN : JF_KERNEL_SCAN;
    }
    jf_take_problem(given, planner->tuning->is_exact, problem);
    if (planner->machine->is_cpu)
        return jf_rewrite_for_cpu(planner->tuning, problem);
    if (planner->tuning->selected > 0)
        return JF_KERNEL_SELECT;
    if (given->block_size == 0 && jf_rewrite_for_pairs(planner, given))
        return JF_KERNEL_PAIRS;
    const jf_kernel_kind general = choose_general(planner->tuning, problem);
    return allows_indexed(planner, given) ? choose_among_all(planner, given, general) : general;
}

jf_kernel_kind jf_choose_next_kernel(const jf_planner *planner) {
    const jf_kernel_kind last = planner->variant.kind;
    const int64_t columns = planner->cut.column_count;
    const jf_kernel_kind family = columns > 1 ? JF_KERNEL_COLUMNS : JF_KERNEL_ROWS;
    if (jf_catalog[last].family == family)
        return last;
    return columns == 1 || columns % planner->tuning->of[family].vector == 0
               ? family
               : jf_strided_twin(family);
}
