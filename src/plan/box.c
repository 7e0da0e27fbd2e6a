/* Tries each way to cut a problem into tiles, and estimates its cost from the sectors that a tile
 * touches, the cache lines that a warp's load touches, the idle loads and the partials. */
#include "plan/box.h"

#include <math.h>

#include "plan/planner.h"
#include "plan/rewrite.h"

enum {
    CACHE_LINE_BYTES = 128,
    FAR_BYTES = 1 << 20,
    /* A transposed view may have more scratch than others: this share of the input, and 16 MiB. */
    TRANSPOSED_SCRATCH_DIVISOR = 21,
    TRANSPOSED_FREE_SCRATCH = 15 << 20
};

/* Fitted on an H100; docs/performance.md. Each is in bytes that memory could deliver meanwhile. */
static const double BYTES_FOR_A_STRETCH = 4;
static const double BYTES_FOR_A_TRANSPOSED_STRETCH = 48;
static const double BYTES_FOR_A_CACHE_LINE = 18;
static const double BYTES_FOR_A_LOAD = 8;
static const double BYTES_FOR_A_PARTIAL = 16;
static const double BYTES_FOR_A_SKEWED_PARTIAL = 112; /* each is written to a sector of its own */
static const double TRIPS_FOR_A_PARTIAL = 16;
static const double BYTES_FOR_A_LAUNCH = 12e6;

/* One way to divide the axes between lines and their positions. */
typedef struct division {
    const jf_problem *problem;
    const jf_tuning *tuning;
    jf_layout lines, positions;
} division;

void jf_lines_of(const jf_problem *problem, size_t outer_axes, jf_layout *lines) {
    const size_t inputs = problem->positions.input_count;
    jf_layout numbered = problem->positions;
    numbered.input_count = inputs + 2;
    numbered.inputs[inputs] = (jf_view){0};
    jf_layout_pack_rows(&numbered, inputs + 1, 1);

    *lines = problem->columns;
    lines->ndim = problem->cut.column_count > 1 ? lines->ndim : 0;
    lines->input_count = inputs + 2;
    lines->inputs[inputs + 1] = (jf_view){0};
    jf_layout_append(&numbered, JF_AXIS(outer_axes) - 1, lines);
    jf_layout_sort(lines, inputs);
    jf_layout_simplify(lines);
}

/* ---- The cost of a tile ---- */

static int64_t step_of(const division *axes, const jf_layout *layout, size_t axis) {
    return layout->extents[axis] > 1
               ? (int64_t)jf_layout_step(layout, axes->tuning->inputs->count, axis, FAR_BYTES)
               : INT64_MAX;
}

typedef struct side {
    int64_t step, length;
} side;

/* Appends the sides of the box that `count` neighbouring indices of a layout make. */
static size_t add_sides(const division *axes, const jf_layout *layout, int64_t count, side *sides) {
    size_t added = 0;
    for (size_t axis = layout->ndim; axis-- > 0 && count > 1;
         count = jf_divide_up(count, layout->extents[axis]))
        sides[added++] = (side){step_of(axes, layout, axis), JF_MIN(count, layout->extents[axis])};
    return added;
}

/* A box falls into stretches of memory that have no gap as long as a sector. */
typedef struct stretch {
    double bytes, elements;
} stretch;

static stretch stretch_of(const division *axes, int64_t lines, int64_t positions) {
    side sides[2 * JF_MAX_DIMS];
    size_t count = add_sides(axes, &axes->lines, lines, sides);
    count += add_sides(axes, &axes->positions, positions, sides + count);
    int64_t bytes = (int64_t)axes->tuning->element_size;
    int64_t elements = 1;
    for (size_t k = 0; k < count;) {
        if (sides[k].step > bytes + JF_SECTOR_BYTES) {
            k++;
            continue;
        }
        bytes += sides[k].step * (sides[k].length - 1);
        elements *= sides[k].length;
        sides[k] = sides[--count];
        k = 0;
    }
    return (stretch){(double)bytes, (double)elements};
}

/* For each element, in bytes. */
static double cost_of_loads(const division *axes, const jf_box *box, int64_t columns) {
    const stretch of_tile = stretch_of(axes, box->tile_lines, JF_MIN(columns, box->line_length));
    const int64_t across = JF_MIN(box->across, JF_MAX(JF_WARP_SIZE / box->inner, 1));
    const int64_t along = JF_MIN(box->along, JF_WARP_SIZE / across);
    const stretch of_warp = stretch_of(axes, JF_WARP_SIZE / along, along);
    const double start = box->outer_axes > 0 ? BYTES_FOR_A_TRANSPOSED_STRETCH : BYTES_FOR_A_STRETCH;
    return (of_tile.bytes + start) / of_tile.elements +
           JF_MAX(of_warp.bytes / CACHE_LINE_BYTES, 1) / of_warp.elements * BYTES_FOR_A_CACHE_LINE;
}

/* For each element, in bytes; infinite past the limit on scratch, which is for scalars. */
static double cost_of_partials(const division *axes, const jf_box *box) {
    const jf_cut *whole = &axes->problem->cut;
    const jf_tuning *tuning = axes->tuning;
    if (whole->length <= box->piece_length)
        return 0;
    const double count =
        (double)jf_divide_up(whole->length, box->piece_length) * (double)whole->column_count;
    const double input = jf_input_bytes(whole, tuning->element_size);
    const double allowed = box->outer_axes > 0
                               ? input / TRANSPOSED_SCRATCH_DIVISOR + TRANSPOSED_FREE_SCRATCH
                               : input / JF_SCRATCH_DIVISOR + JF_FREE_SCRATCH;
    if (count * (double)JF_MIN(tuning->acc_size, sizeof(double)) > allowed)
        return INFINITY;
    const double each = (double)tuning->acc_size * TRIPS_FOR_A_PARTIAL +
                        (box->has_skew ? BYTES_FOR_A_SKEWED_PARTIAL : BYTES_FOR_A_PARTIAL);
    const double bytes = count * each + BYTES_FOR_A_LAUNCH;
    return bytes / input * (double)tuning->element_size;
}

/* ---- The tiles ---- */

/* The threads follow memory: along the lines as far as their positions are near, and then
 * across. */
static void lay_threads(const division *axes, int64_t shares, jf_box *box) {
    const size_t last = axes->lines.ndim - 1;
    const int64_t width = axes->lines.extents[last];
    const int64_t step = step_of(axes, &axes->positions, axes->positions.ndim - 1);
    const int64_t most = axes->tuning->of[JF_KERNEL_BOXES].block_size / shares;
    box->lies_along_lines = step < step_of(axes, &axes->lines, last);
    box->tile_lines = JF_MIN(most, box->line_count);
    box->lines_per_thread = box->lies_along_lines && box->outer_axes == 0 && !box->loads_vectors &&
                                    shares <= JF_WARP_SIZE / 4 && box->tile_lines >= 4
                                ? 4
                                : 1;
    box->along = shares * box->lines_per_thread;
    const int64_t near = axes->positions.extents[axes->positions.ndim - 1];
    box->inner = box->lies_along_lines ? JF_MIN(box->along, jf_power_of_two_at_least(near)) : 1;
    box->across = jf_divide_up(box->tile_lines, box->lines_per_thread);
    const bool is_narrow = !box->lies_along_lines &&
                           width < JF_MIN(box->tile_lines, JF_WARP_SIZE) &&
                           step < step_of(axes, &axes->lines, last - 1);
    if (is_narrow) {
        box->across = width;
        box->tile_lines -= box->tile_lines % width;
    }
}

/* Lines start anywhere in a piece, unless their length has its power of two as a factor. A window
 * leaves room for that skew among the columns that are loaded. */
static bool fit_window(int64_t columns, jf_box *box) {
    const int64_t piece = box->piece_length;
    const int64_t factor = box->line_length & -box->line_length;
    const int64_t skew = box->outer_axes > 0 ? piece - JF_MIN(factor, piece) : 0;
    box->has_skew = skew > 0;
    box->window_length =
        JF_MIN((jf_power_of_two_at_least(columns) - skew) / piece * piece, columns);
    box->window_count = jf_divide_up(box->line_length, JF_MAX(box->window_length, 1));
    return box->window_length > 0;
}

/* Whether a line's threads need not be a power of two: they load vectors, or a warp lies across the
 * lines, so that each thread may as well load its own share. */
static bool takes_any_shares(const division *axes, const jf_box *box, int64_t most_shares) {
    jf_box laid = *box;
    lay_threads(axes, most_shares, &laid);
    return box->loads_vectors ||
           (box->outer_axes == 0 && !laid.lies_along_lines && laid.across >= JF_WARP_SIZE);
}

static void try_tiles(const division *axes, int64_t most_shares, jf_box box, jf_box *best) {
    const int64_t share = axes->tuning->of[JF_KERNEL_BOXES].loads;
    const int64_t shares = takes_any_shares(axes, &box, most_shares)
                               ? JF_MIN(most_shares, jf_divide_up(box.line_length, share))
                               : most_shares;
    const int64_t longest = most_shares * share;
    const int64_t columns = shares * share;
    lay_threads(axes, shares, &box);
    const double loads = cost_of_loads(axes, &box, columns);
    for (box.piece_length = box.outer_axes > 0 ? share : longest; box.piece_length <= longest;
         box.piece_length *= 2) {
        if (!fit_window(columns, &box))
            continue;
        const double slots = (double)(box.window_count * columns) / (double)box.line_length;
        const double reread = box.outer_axes > 0 ? (double)columns / (double)box.window_length : 1;
        box.cost =
            (loads * (1 + reread) / 2 + slots * BYTES_FOR_A_LOAD + cost_of_partials(axes, &box)) /
            (double)axes->tuning->element_size;
        if (box.cost < best->cost)
            *best = box;
    }
}

/* Whether each aligned JF_VECTOR positions are packed, and aligned in memory, in every input. */
static bool has_vectors(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_layout *positions = &problem->positions;
    const int64_t vector = tuning->of[JF_KERNEL_BOXES].vector;
    const size_t last = positions->ndim - 1;
    bool has = vector > 1 && problem->cut.first % vector == 0 &&
               problem->cut.length % vector == 0 &&
               (last == 0 || positions->extents[last] % vector == 0);
    for (size_t input = 0; has && input < positions->input_count; input++) {
        const jf_view *view = &positions->inputs[input];
        const int64_t alignment = (int64_t)jf_vector_alignment(tuning, JF_KERNEL_BOXES, input);
        has = view->strides[last] == view->element_size &&
              view->origin % (uintptr_t)alignment == 0 &&
              jf_layout_steps_aligned(positions, last, input, alignment) &&
              jf_layout_steps_aligned(&problem->columns, problem->columns.ndim, input, alignment);
    }
    return has;
}

static void try_division(const jf_problem *problem, const jf_tuning *tuning, size_t outer_axes,
                         jf_box *best) {
    const jf_geometry *geometry = &tuning->of[JF_KERNEL_BOXES];
    division axes = {problem, tuning, .positions.ndim = 0};
    jf_lines_of(problem, outer_axes, &axes.lines);
    jf_layout_start(&problem->positions, &axes.positions);
    jf_layout_append(&problem->positions, ~(JF_AXIS(outer_axes) - 1), &axes.positions);
    const int64_t length = outer_axes > 0 ? jf_layout_count(&axes.positions) : problem->cut.length;
    const int64_t lines = problem->cut.column_count * (problem->cut.length / length);
    if (lines > INT32_MAX / 2 && outer_axes > 0)
        return;
    const jf_box box = {outer_axes, lines, .line_length = length,
                        .loads_vectors = outer_axes == 0 && has_vectors(problem, tuning)};
    const int64_t longest = outer_axes > 0 ? 4 * length : 2 * length;
    for (int64_t shares = 1;
         shares <= geometry->block_size && (shares == 1 || shares * geometry->loads < longest);
         shares *= 2)
        try_tiles(&axes, shares, box, best);
}

bool jf_choose_box(const jf_problem *problem, const jf_tuning *tuning, jf_box *best) {
    const jf_layout *positions = &problem->positions;
    const size_t inputs = positions->input_count;
    const uint64_t innermost = jf_layout_step(positions, inputs, positions->ndim - 1, FAR_BYTES);
    best->cost = INFINITY;
    try_division(problem, tuning, 0, best);
    for (size_t outer = 1; outer < positions->ndim && jf_folds_whole_columns(problem); outer++)
        if (jf_layout_step(positions, inputs, outer - 1, FAR_BYTES) < innermost)
            try_division(problem, tuning, outer, best);
    return isfinite(best->cost);
}
