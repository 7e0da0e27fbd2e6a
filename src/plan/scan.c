/* Shapes the steps of templates/cuda/scan.cu. */
#include <stdlib.h>

#include "plan/index.h"
#include "plan/planner.h"
#include "plan/rewrite.h"

/* Measured on an H100; docs/performance.md. */
enum {
    BANKS = 32,
    LONGEST_STRIDE_SHIFT = 7,
    PREFETCH_BYTES = 4 << 20,
    /* A column with fewer threads along it than this would not fill their sectors. */
    FEWEST_WINDOWS_ALONG = 8,
    /* Columns that are shorter than this would leave a tile nearly empty. */
    SHORTEST_COLUMN = 8,
    /* With offsets, a tile is this share of a piece shorter than one. */
    SLACK_DIVISOR = 8,
    OFFSETS_PER_THREAD = 16,
    /* What is published may take this share of the input, and this many bytes more. */
    SCRATCH_DIVISOR = 32,
    FREE_SCRATCH = 8 << 20
};

/* ---- The problem ---- */

static bool lies_across(const jf_problem *problem, size_t first_view, size_t end_view) {
    const jf_layout *positions = &problem->positions;
    const jf_layout *columns = &problem->columns;
    uint64_t along = 0;
    uint64_t across = 0;
    for (size_t view = first_view; view < end_view; view++) {
        along += JF_MIN((uint64_t)llabs(positions->inputs[view].strides[positions->ndim - 1]),
                        UINT32_MAX);
        across +=
            JF_MIN((uint64_t)llabs(columns->inputs[view].strides[columns->ndim - 1]), UINT32_MAX);
    }
    return problem->cut.column_count > 1 && across < along;
}

bool jf_scan_reads_across(const jf_problem *problem) {
    return lies_across(problem, 0, jf_input_count(problem));
}

bool jf_scan_writes_across(const jf_problem *problem) {
    return lies_across(problem, jf_input_count(problem), problem->positions.input_count);
}

static bool wants_columns(const jf_problem *problem) {
    return jf_scan_reads_across(problem) || jf_scan_writes_across(problem);
}

/* Runs fill a tile whatever their length. But where they need a second axis, each element costs a
 * division, so long columns stay as they are. */
static bool suits_runs(const jf_planner *planner, const jf_problem *problem, bool has_one_axis) {
    const int64_t length = problem->cut.length;
    const int64_t few_windows =
        (int64_t)FEWEST_WINDOWS_ALONG / 2 * planner->tuning->of[JF_KERNEL_SCAN].loads;
    if (planner->machine->is_cpu)
        return has_one_axis && length > JF_SHORT_CPU_COLUMN;
    return wants_columns(problem) ? length < SHORTEST_COLUMN
                                  : has_one_axis || length <= few_windows;
}

void jf_rewrite_for_scan(const jf_planner *planner, jf_problem *problem) {
    const jf_cut *cut = &problem->cut;
    if (cut->column_count <= 1 || cut->length == 0 || !jf_folds_whole_columns(problem) ||
        cut->first_j != 0 || problem->scanning.leaves_carry)
        return;
    jf_problem joined = *problem;
    jf_join_columns(&joined);
    if (suits_runs(planner, problem, joined.positions.ndim == 1))
        *problem = joined;
}

/* ---- The tile ---- */

typedef struct tile {
    int64_t width, windows;
} tile;

static int64_t piece_length_of(const jf_planner *planner, tile shape) {
    return shape.windows * planner->geometry->loads;
}

static int64_t count_pieces(const jf_planner *planner, tile shape) {
    const jf_cut *cut = &planner->cut;
    return jf_divide_up(cut->offset_size != 0 ? cut->length : cut->every,
                        piece_length_of(planner, shape));
}

/* Rows of accumulators that pieces may publish; 0 if every segment is one piece. */
static int64_t count_slots(const jf_planner *planner, tile shape) {
    const int64_t pieces = count_pieces(planner, shape);
    if (pieces == 1)
        return 0;
    return pieces * (planner->cut.offset_size != 0 ? 2 : planner->cut.segment_count);
}

static size_t published_size(const jf_planner *planner) {
    return 2 * jf_round_up(planner->tuning->acc_size, sizeof(uint32_t));
}

/* The limit on scratch is for scalars, as a fold's is. */
static bool has_room(const jf_planner *planner, tile shape) {
    const jf_cut *cut = &planner->cut;
    const jf_tuning *tuning = planner->tuning;
    const int lefts =
        jf_log2_up(count_pieces(planner, shape)) + __builtin_popcountll((uint64_t)cut->first_j);
    const double published = (double)count_slots(planner, shape) *
                             (double)JF_MIN(published_size(planner), 2 * sizeof(double));
    const double input = (double)cut->length * (double)JF_MAX(tuning->element_size, 1);
    return (!tuning->scan.is_staged || lefts * shape.width <= tuning->scan.most_lefts) &&
           published <= input / SCRATCH_DIVISOR + (double)FREE_SCRATCH / (double)cut->column_count;
}

/* A warp's width of columns, or else one; then more if they are short, or fewer if they need
 * room. */
static tile shape_tile(const jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const int64_t threads = planner->geometry->block_size;
    const int64_t least =
        wants_columns(&planner->plan->problem) ? JF_MIN(cut->column_count, JF_WARP_SIZE) : 1;
    tile shape = {.windows = JF_MIN(jf_power_of_two_at_most(threads / least),
                                    jf_power_of_two_at_least(
                                        jf_divide_up(cut->length, planner->geometry->loads)))};
    for (;; shape.windows *= 2) {
        const int64_t strips = jf_divide_up(cut->column_count, threads / shape.windows);
        shape.width = jf_divide_up(cut->column_count, strips);
        if (shape.windows == threads || has_room(planner, shape))
            return shape;
    }
}

/* Neighbouring threads have neighbouring columns, and then the next window: all in other banks. */
static int choose_pitch(const jf_planner *planner, tile shape) {
    const int64_t least = shape.windows * (planner->geometry->loads + 1);
    const int64_t choices[] = {least + ((jf_divide_up(BANKS, shape.width) - least) & (BANKS - 1)),
                               least | 1};
    for (size_t k = 0; k < JF_COUNT_OF(choices); k++)
        if (choices[k] * shape.width <= planner->tuning->scan.stage_length)
            return (int)choices[k];
    return (int)least;
}

/* Only where a round is one stretch of each input. */
static int64_t choose_prefetch_distance(const jf_planner *planner, tile shape) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_layout *positions = &problem->positions;
    const int64_t row_size = shape.width * (int64_t)planner->tuning->element_size;
    bool is_dense = positions->ndim == 1 && problem->cut.permutation_size == 0 && row_size > 0 &&
                    shape.width == problem->cut.column_count;
    for (size_t input = 0; is_dense && input < jf_input_count(problem); input++)
        is_dense = positions->inputs[input].strides[0] ==
                       shape.width * positions->inputs[input].element_size &&
                   (shape.width == 1 || jf_layout_is_packed(&problem->columns, input));
    if (!is_dense)
        return 0;
    const bool goes_down = problem->scanning.is_reversed && problem->cut.segment_count == 1;
    return (goes_down ? -PREFETCH_BYTES : PREFETCH_BYTES) / row_size;
}

static void lay_out_tile(const jf_planner *planner, tile shape, jf_scan_arguments *scan) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_cut *cut = &problem->cut;
    scan->scanning = problem->scanning;
    scan->first_output = (int64_t)problem->positions.inputs[jf_input_count(problem)].origin;
    scan->piece_shift = jf_log2((uint64_t)piece_length_of(planner, shape));
    scan->strips =
        jf_short_divisor_of(JF_MIN(jf_divide_up(cut->column_count, shape.width), INT32_MAX));
    scan->width = jf_short_divisor_of(shape.width);
    scan->windows = (int)shape.windows;
    scan->pitch = choose_pitch(planner, shape);
    scan->loads_across = jf_scan_reads_across(problem);
    scan->stores_across = jf_scan_writes_across(problem);
    scan->is_packed = jf_is_packed(problem) && !problem->scanning.is_reversed;
    scan->prefetch_distance = choose_prefetch_distance(planner, shape);
}

/* ---- The steps ---- */

static void reserve_zeroes(const jf_planner *planner, tile shape, jf_scan_arguments *scan) {
    jf_steps *plan = planner->plan;
    const int64_t slots = count_slots(planner, shape);
    const int64_t columns = planner->cut.column_count;
    if (slots == 0 && planner->cut.offset_size == 0)
        return;
    scan->header = jf_reserve(planner, 1, sizeof *scan->header);
    if (planner->tuning->scan.is_staged)
        scan->recent_shift = JF_MIN(jf_log2((uint64_t)shape.windows), LONGEST_STRIDE_SHIFT);
    if (slots > 0) {
        scan->totals = jf_reserve(planner, scan->recent_shift > 0 ? slots * columns : 0,
                                  published_size(planner));
        scan->stride_nodes = jf_reserve(planner, ((slots >> scan->recent_shift) + 1) * columns,
                                        published_size(planner));
    }
    plan->zeroes_at = (uintptr_t)scan->header;
    plan->zeroes_size = plan->scratch_size - plan->zeroes_at;
}

static jf_step *add_step(jf_planner *planner, int64_t grid, int block_size,
                         jf_scan_arguments scan) {
    jf_step *step = jf_add_step(planner, grid, block_size);
    scan.job = step->arguments.common.job;
    step->arguments.of_scan = scan;
    return step;
}

static void plan_tiles_by_offsets(jf_planner *planner, int64_t piece_length,
                                  jf_scan_arguments *scan) {
    const int block_size = planner->geometry->block_size;
    scan->tile_length = piece_length - piece_length / SLACK_DIVISOR;
    const int64_t weight = (planner->cut.segment_count + 1) / JF_SEGMENTS_PER_POSITION;
    scan->tile_count = (planner->cut.length + weight) / scan->tile_length + 1;
    scan->tiles = jf_reserve(planner, scan->tile_count + 1, sizeof *scan->tiles);
    const int64_t threads =
        JF_MAX(scan->tile_count + 1, planner->cut.segment_count / OFFSETS_PER_THREAD);
    add_step(planner, jf_divide_up(threads, block_size), block_size, *scan)
        ->arguments.of_scan.finds_tiles = true;
}

void jf_plan_scan(jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const tile shape = shape_tile(planner);
    const int64_t piece_length = piece_length_of(planner, shape);
    jf_scan_arguments scan = {0};
    lay_out_tile(planner, shape, &scan);
    reserve_zeroes(planner, shape, &scan);
    if (cut->offset_size != 0) {
        plan_tiles_by_offsets(planner, piece_length, &scan);
    } else {
        scan.runs.pieces = jf_divisor_of(count_pieces(planner, shape));
        scan.runs_per_tile = JF_MAX(piece_length / cut->every, 1);
        scan.tile_count =
            jf_divide_up(cut->segment_count, scan.runs_per_tile) * scan.runs.pieces.value;
    }
    const int64_t grid = scan.tile_count * jf_divide_up(cut->column_count, shape.width);
    const int block_size = (int)jf_round_up((size_t)(shape.width * shape.windows), JF_WARP_SIZE);
    jf_summarise(planner, add_step(planner, grid, block_size, scan), piece_length);
    planner->is_done = true;
}
