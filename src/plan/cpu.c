/* Shares a problem out among the CPU's threads. jf_cpu_arguments has the terms. */
#include "plan/planner.h"
#include "plan/rewrite.h"

enum {
    /* Starting a thread costs about as much as folding a quarter of this. */
    LEAST_BYTES_FOR_A_THREAD = 2 << 20,
    /* Enough that a slow core holds nobody up for long. */
    TASKS_PER_THREAD = 16,
    /* A shorter row fills no SIMD register, and a row this wide makes its calls cheap. */
    NARROWEST_ROW = 8,
    GOOD_ROW = 16,
    GOOD_INNER_WIDTH = 64,
    NARROWEST_GATHERED_STRIP = 32,
    /* Rows that are gathered should stay in a core's first cache, and a transposed tile in its
     * second. */
    GATHERED_ROW_BYTES = 16 << 10,
    TRANSPOSED_TILE_BYTES = 2 << 20,
    /* Strips this narrow come back to a cache line while it is still there. */
    INTERLEAVED_WIDTH = 128,
    /* Of results: what a bundle writes in one place, and all that it holds. */
    BUNDLE_ROW_BYTES = 128,
    BUNDLE_BYTES = 128 << 10,
    /* Across a band; and along it, so that its cache lines stay in a core's second cache. */
    BAND_BYTES = 512,
    BAND_PIECE_LENGTH = 2048,
    /* A shorter stretch is quicker to gather with others than to fold by a call of its own. */
    SHORTEST_STRETCH_BYTES = 4 << 10,
    /* In a stretch of this many tiles, too few need gathering to be worth shorter parts. */
    MANY_TILES = 4,
    /* A shorter column is not worth gathering alone. */
    LONG_COLUMN = 512,
    CACHE_LINE_BYTES = 64
};

/* ---- Rewriting ---- */

static size_t axis_of_outputs(const jf_layout *columns) {
    size_t axis = columns->ndim - 1;
    while (axis > 0 && columns->inputs[columns->input_count - 1].strides[axis] != 1)
        axis--;
    return axis;
}

/* Whether a strip can run on from a narrow last axis into the one before. Only the outputs keep the
 * two apart, and so its columns' `g` are not evenly spaced. */
static bool spans_two_axes(const jf_tuning *tuning, const jf_layout *columns) {
    const size_t last = columns->ndim - 1;
    bool spans = last > 0 &&
                 columns->extents[last] < JF_MIN(GOOD_INNER_WIDTH, tuning->cpu_strip_width) &&
                 columns->extents[last] * columns->extents[last - 1] >= NARROWEST_ROW &&
                 tuning->cpu_uses_simd && !tuning->may_see_output;
    for (size_t input = 0; spans && input + 1 < columns->input_count; input++) {
        const jf_view *view = &columns->inputs[input];
        spans = view->strides[last] == view->element_size &&
                view->strides[last - 1] == columns->extents[last] * view->element_size;
    }
    return spans;
}

/* Strips lie along the last axis, so that becomes the nearest that is wide, or else the widest. The
 * one along which the outputs lie comes next, so that strips in turn fill their cache lines. */
static void choose_strip_axis(jf_layout *columns) {
    const size_t last = columns->ndim - 1;
    size_t best = last;
    for (size_t axis = last; axis-- > 0 && columns->extents[best] < GOOD_ROW;)
        best = columns->extents[axis] > columns->extents[best] ? axis : best;
    jf_layout_move_inwards(columns, best, last);
    if (last > 0 && best == last && axis_of_outputs(columns) != last)
        jf_layout_move_inwards(columns, axis_of_outputs(columns), last - 1);
}

static bool fill_lanes(const jf_tuning *tuning, int64_t groups, int64_t length) {
    return tuning->cpu_uses_simd && length > 0 && length < JF_SHORTEST_CPU_RUN &&
           groups >= NARROWEST_ROW;
}

static bool has_wide_rows(const jf_tuning *tuning, const jf_layout *columns) {
    return columns->extents[columns->ndim - 1] >= NARROWEST_ROW &&
           jf_spec_has_kernel(tuning, JF_KERNEL_STRIPS);
}

static uint64_t nearest_step(const jf_layout *layout) {
    const size_t inputs = layout->input_count;
    return jf_layout_step(layout, inputs, jf_layout_nearest_axis(layout, inputs), CACHE_LINE_BYTES);
}

/* Whether a cache line holds several positions of a long column, but only one column. A strip would
 * then load it again for each position. */
static bool has_columns_far_apart(const jf_problem *problem) {
    return problem->cut.column_count > 1 && problem->cut.length >= LONG_COLUMN &&
           problem->finishes && jf_folds_whole_columns(problem) &&
           nearest_step(&problem->columns) >= CACHE_LINE_BYTES &&
           nearest_step(&problem->positions) < CACHE_LINE_BYTES;
}

jf_kernel_kind jf_rewrite_for_cpu(const jf_tuning *tuning, jf_problem *problem) {
    const jf_cut *cut = &problem->cut;
    if (fill_lanes(tuning, cut->segment_count, cut->every) &&
        (cut->restarts_index || !tuning->may_see_index))
        jf_split_runs_into_columns(problem);
    const bool is_short =
        jf_folds_whole_columns(problem) && fill_lanes(tuning, cut->column_count, cut->length);
    if (!is_short)
        jf_join_columns_that_lie_apart(problem);
    if (has_columns_far_apart(problem))
        jf_join_columns(problem);
    jf_order_columns(problem);
    if (is_short && !spans_two_axes(tuning, &problem->columns))
        choose_strip_axis(&problem->columns);
    return spans_two_axes(tuning, &problem->columns) || has_wide_rows(tuning, &problem->columns)
               ? JF_KERNEL_STRIPS
               : JF_KERNEL_TILES;
}

/* ---- Strips and parts ---- */

static uint64_t step_of(const jf_problem *problem, const jf_layout *layout, size_t axis) {
    return jf_layout_step(layout, problem->positions.input_count, axis, UINT32_MAX);
}

static jf_cpu_arguments cut_across_two_axes(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *columns = &problem->columns;
    const int64_t inner = columns->extents[columns->ndim - 1];
    const int64_t row = inner * columns->extents[columns->ndim - 2];
    const int64_t width = JF_MIN(row, tuning->cpu_strip_width / inner * inner);
    return (jf_cpu_arguments){.strip_width = width,
                              .row_width = row,
                              .inner_width = inner,
                              .bundle_depth = 1,
                              .part_length = JF_MOST_CPU_ROWS};
}

/* Strips at one place of neighbouring rows take turns where they share cache lines, of inputs or of
 * outputs. */
static jf_cpu_arguments cut_into_strips(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *columns = &problem->columns;
    const size_t last = columns->ndim - 1;
    const int64_t row = columns->extents[last];
    const bool is_short = last > 0 && problem->cut.length < JF_SHORTEST_CPU_RUN;
    const bool shares_inputs =
        is_short && step_of(problem, columns, last - 1) < step_of(problem, columns, last);
    const bool shares_outputs = is_short && axis_of_outputs(columns) == last - 1;
    jf_cpu_arguments shape = {
        .row_width = row,
        .interleaves = shares_inputs || shares_outputs,
        .bundle_depth =
            shares_outputs ? jf_divide_up(BUNDLE_ROW_BYTES, (int64_t)tuning->result_size) : 1,
        .part_length = tuning->cpu_uses_simd ? JF_MOST_CPU_ROWS : 1};
    int64_t widest =
        JF_MIN(tuning->cpu_strip_width, shares_inputs    ? INTERLEAVED_WIDTH
                                        : shares_outputs ? BUNDLE_BYTES / BUNDLE_ROW_BYTES
                                                         : INT64_MAX);
    if (step_of(problem, columns, columns->ndim - 1) != tuning->element_size) {
        const int64_t rows = JF_MAX(JF_MIN(problem->cut.length, shape.part_length), 1);
        const int64_t bytes = rows * (int64_t)JF_MAX(tuning->element_size, 1);
        widest = JF_MIN(widest, jf_power_of_two_at_most(
                                    JF_MAX(GATHERED_ROW_BYTES / bytes, NARROWEST_GATHERED_STRIP)));
    }
    shape.strip_width = JF_MIN(row, widest);
    return shape;
}

/* Where an outer axis is the nearest in memory, a part covers a cache line of it. */
static int64_t tiles_part_length(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *positions = &problem->positions;
    const size_t near = jf_layout_nearest_axis(positions, positions->input_count);
    const int64_t size = (int64_t)JF_MAX(tuning->element_size, 1);
    if (near + 1 == positions->ndim || problem->cut.permutation_size != 0)
        return tuning->cpu_tile_length;
    const int64_t most = jf_power_of_two_at_most(TRANSPOSED_TILE_BYTES / size);
    const int64_t line = JF_MIN(jf_layout_inner_count(positions, near), most);
    const int64_t wanted =
        JF_MIN(line * jf_divide_up(4 * CACHE_LINE_BYTES, size), problem->cut.length);
    return JF_MAX(JF_MIN(jf_power_of_two_at_least(wanted), most), tuning->cpu_tile_length);
}

/* Lines may be so long that a part holds too few to use the cache lines that it loads, as in the
 * transpose of a tall matrix. Then pieces are short, and those at one place of neighbouring lines
 * go together. That leaves many partials, and lines that are very few gain nothing. */
static bool cut_into_bands(const jf_problem *problem, const jf_tuning *tuning,
                           jf_cpu_arguments *shape) {
    const jf_layout *positions = &problem->positions;
    const size_t near = jf_layout_nearest_axis(positions, positions->input_count);
    if (shape->goes_by_rows || !tuning->is_narrow || near + 1 == positions->ndim ||
        problem->cut.permutation_size != 0 || problem->cut.segment_count != 1 ||
        problem->cut.length == 0)
        return false;
    const int64_t line = jf_layout_inner_count(positions, near);
    const int64_t step = (int64_t)JF_MAX(step_of(problem, positions, near), 1);
    const int64_t lines =
        JF_MIN(JF_MIN(positions->extents[near], problem->cut.length / line), BAND_BYTES / step);
    if (shape->part_length / line >= CACHE_LINE_BYTES / step ||
        lines * step <= CACHE_LINE_BYTES / 2)
        return false;
    shape->piece_length = shape->part_length = BAND_PIECE_LENGTH;
    shape->band_lines = lines;
    shape->line_length = line;
    return true;
}

static void cut_into_windows(int64_t load, int64_t threads, jf_cpu_arguments *shape) {
    const int64_t windows = jf_divide_up(threads > 1 ? threads * TASKS_PER_THREAD : 1,
                                         jf_divide_up(shape->strip_count, shape->bundle_depth));
    const int64_t wanted =
        jf_power_of_two_at_least(JF_MIN(jf_divide_up(load + 1, windows), JF_MOST_ELEMENTS));
    shape->line_length = shape->piece_length = JF_MAX(wanted, shape->part_length);
    shape->band_lines = 1;
}

/* Long stretches are folded where they lie. In the fixed order, only their aligned parts can be. */
static void fit_parts_to_stretches(const jf_problem *problem, const jf_tuning *tuning,
                                   jf_cpu_arguments *shape) {
    const jf_layout *positions = &problem->positions;
    const int64_t stretch = positions->extents[positions->ndim - 1];
    const int64_t part = tuning->cpu_takes_any_part ? stretch : stretch & -stretch;
    if (shape->goes_by_rows || !tuning->cpu_uses_simd || problem->cut.permutation_size != 0 ||
        problem->has_accumulators || !jf_layout_has_stretches(positions) ||
        part < jf_divide_up(SHORTEST_STRETCH_BYTES, (int64_t)JF_MAX(tuning->element_size, 1)))
        return;
    shape->follows_stretches = tuning->cpu_takes_any_part;
    if (!shape->follows_stretches && positions->ndim > 1 && stretch != problem->cut.every &&
        stretch < MANY_TILES * shape->part_length)
        shape->part_length = JF_MIN(shape->part_length, part);
}

void jf_plan_cpu(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_tuning *tuning = planner->tuning;
    const int64_t load = jf_source_length(problem) + problem->cut.segment_count - 1;
    const double bytes = (double)load * (double)problem->cut.column_count *
                         (double)JF_MAX(tuning->element_size, tuning->acc_size);
    const int64_t threads = (int64_t)JF_MAX(
        JF_MIN(bytes / LEAST_BYTES_FOR_A_THREAD, (double)planner->machine->processors), 1);

    jf_cpu_arguments shape =
        (spans_two_axes(tuning, &problem->columns) ? cut_across_two_axes : cut_into_strips)(problem,
                                                                                            tuning);
    shape.strips_per_row = jf_divide_up(shape.row_width, shape.strip_width);
    shape.strip_count = problem->cut.column_count / shape.row_width * shape.strips_per_row;
    shape.goes_by_rows = planner->variant.kind == JF_KERNEL_STRIPS;
    if (!shape.goes_by_rows)
        shape.part_length = tiles_part_length(problem, tuning);
    if (!cut_into_bands(problem, tuning, &shape))
        cut_into_windows(load, threads, &shape);
    fit_parts_to_stretches(problem, tuning, &shape);
    shape.window_count = load / shape.piece_length + 1;

    jf_step *step = jf_add_step(planner, threads, 1);
    step->arguments.of_cpu = shape;
    jf_summarise(planner, step, shape.piece_length);
    planner->is_done = true;
}
