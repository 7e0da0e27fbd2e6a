#include "backend/cpu/scan_piece.h"

#include <stdlib.h>

#include "backend/gather.h"
#include "base/numbers.h"

enum {
    LEVELS = 64,
    LINE_SIZE = 64,
    LONGEST_SHORT_SEGMENT = 63 /* from there on the kernel uses SIMD */
};

/* ---- Views: each input, and then the output ---- */

static size_t output_view(const jf_scanner *scanner) {
    return jf_input_count(scanner->problem);
}

/* The output's view counts results, and the others bytes. */
static int64_t unit_of(const jf_scanner *scanner, size_t view) {
    return view == output_view(scanner) ? (int64_t)scanner->call->tuning->result_size : 1;
}

static int64_t size_of(const jf_scanner *scanner, size_t view) {
    return scanner->problem->positions.inputs[view].element_size * unit_of(scanner, view);
}

static int64_t last_stride(const jf_scanner *scanner, const jf_layout *layout, size_t view) {
    return layout->inputs[view].strides[layout->ndim - 1] * unit_of(scanner, view);
}

static bool lies_packed(const jf_scanner *scanner, size_t view) {
    const jf_problem *problem = scanner->problem;
    if (scanner->shape->goes_by_rows)
        return last_stride(scanner, &problem->columns, view) == size_of(scanner, view);
    return problem->cut.permutation_size == 0 && !problem->scanning.is_reversed &&
           jf_layout_is_packed(&problem->positions, view);
}

bool jf_scanner_open(jf_scanner *scanner, const jf_cpu_call *call, const jf_problem *problem) {
    const jf_cpu_arguments *shape = &call->step->arguments.of_cpu;
    const size_t count =
        (size_t)(JF_MIN(shape->part_length, problem->cut.length) * shape->strip_width);
    *scanner = (jf_scanner){call, problem, shape,
                            .row_size = (size_t)shape->strip_width * call->tuning->acc_size};
    const size_t indices_at = jf_round_up(LEVELS * scanner->row_size, LINE_SIZE);
    size_t size = indices_at + jf_round_up(count * sizeof(int64_t), LINE_SIZE);
    size_t rooms_at[JF_MAX_INPUTS + 1];
    for (size_t view = 0; view <= output_view(scanner); view++) {
        scanner->is_packed[view] = lies_packed(scanner, view);
        rooms_at[view] = size;
        size += scanner->is_packed[view]
                    ? 0
                    : jf_round_up(count * (size_t)size_of(scanner, view), LINE_SIZE);
    }
    if ((scanner->stack = aligned_alloc(LINE_SIZE, size)) == NULL)
        return false;
    scanner->indices = (int64_t *)(scanner->stack + indices_at);
    for (size_t view = 0; view <= output_view(scanner); view++)
        scanner->rooms[view] = scanner->stack + rooms_at[view];
    return true;
}

void jf_scanner_close(jf_scanner *scanner) {
    free(scanner->stack);
}

void jf_scanner_take_strip(jf_scanner *scanner, int64_t number) {
    const jf_problem *problem = scanner->problem;
    const jf_cpu_arguments *shape = scanner->shape;
    const int64_t done = number % shape->strips_per_row * shape->strip_width;
    scanner->column = number / shape->strips_per_row * shape->row_width + done;
    scanner->width = JF_MIN(shape->strip_width, shape->row_width - done);
    for (size_t view = 0; view <= output_view(scanner); view++)
        scanner->origins[view] =
            (problem->positions.inputs[view].origin +
             (uintptr_t)jf_layout_offset(&problem->columns, view, scanner->column)) *
            (uintptr_t)unit_of(scanner, view);
    scanner->origins[output_view(scanner)] += (uintptr_t)scanner->call->bindings->sink;
}

/* ---- Parts ---- */

/* `length` positions, from `position` on in the direction of the scan. */
typedef struct span {
    int64_t position, step, length;
} span;

static char *address_of(const jf_scanner *scanner, size_t view, int64_t position) {
    const jf_problem *problem = scanner->problem;
    const int64_t offset = jf_layout_offset(
        &problem->positions, view, problem->cut.first + jf_index_at(&problem->cut, position));
    return (char *)(scanner->origins[view] + (uintptr_t)(offset * unit_of(scanner, view)));
}

/* How many positions from there on lie at equal steps in memory. */
static int64_t run_at(const jf_scanner *scanner, int64_t position, int64_t step) {
    const jf_problem *problem = scanner->problem;
    const int64_t extent = problem->positions.extents[problem->positions.ndim - 1];
    if (problem->cut.permutation_size != 0 || problem->positions.ndim == 1)
        return problem->cut.permutation_size != 0 ? 1 : INT64_MAX;
    const int64_t index = (problem->cut.first + position) % extent;
    return step > 0 ? extent - index : index + 1;
}

/* Gathers an input into its room, or scatters the results from theirs. */
static void move(const jf_scanner *scanner, size_t view, span part) {
    const jf_problem *problem = scanner->problem;
    const bool goes_by_rows = scanner->shape->goes_by_rows;
    const int64_t size = size_of(scanner, view);
    const int64_t stride = goes_by_rows
                               ? last_stride(scanner, &problem->columns, view)
                               : part.step * last_stride(scanner, &problem->positions, view);
    for (int64_t done = 0, run = 0; done < part.length * scanner->width; done += run) {
        const int64_t position = part.position + done * part.step;
        char *spread = address_of(scanner, view, position);
        char *packed = scanner->rooms[view] + done * size;
        run = goes_by_rows ? scanner->width
                           : JF_MIN(run_at(scanner, position, part.step), part.length - done);
        if (view == output_view(scanner))
            jf_copy_strided(spread, stride, packed, size, run, size);
        else
            jf_copy_run(packed, spread, stride, run, size);
    }
}

static char *packed_place(const jf_scanner *scanner, size_t view, span part) {
    return scanner->is_packed[view] ? address_of(scanner, view, part.position)
                                    : scanner->rooms[view];
}

static int64_t index_seen_at(const jf_cut *cut, const jf_scan_piece *piece, int64_t position) {
    const int64_t index = jf_index_at(cut, position) - (cut->restarts_index ? piece->start : 0);
    return cut->first_i + (cut->index_period != 0 ? index % cut->index_period : index);
}

static void scan_part(const jf_scanner *scanner, const jf_scan_piece *piece, span at,
                      jf_cpu_scan_part *part) {
    const jf_cpu_call *call = scanner->call;
    const jf_cut *cut = &scanner->problem->cut;
    const bool goes_by_rows = scanner->shape->goes_by_rows;
    for (size_t input = 0; input < output_view(scanner); input++) {
        part->inputs[input] = packed_place(scanner, input, at);
        if (!scanner->is_packed[input])
            move(scanner, input, at);
    }
    part->first.i = index_seen_at(cut, piece, at.position);
    part->indices =
        cut->permutation_size != 0 && call->tuning->may_see_index ? scanner->indices : NULL;
    for (int64_t k = 0; part->indices != NULL && k < at.length; k++)
        scanner->indices[k] = index_seen_at(cut, piece, at.position + k * at.step);
    part->length = at.length * scanner->width;
    (goes_by_rows ? call->module->scan_across : call->module->scan_along)(call->params, part);
}

/* The stack's rows serve as accumulators that are never read. */
static void conclude_ungrouped(const jf_scanner *scanner, span at, char *results) {
    const jf_cpu_call *call = scanner->call;
    for (int64_t k = 0; k < at.length; k++)
        call->module->conclude(call->params, scanner->stack, call->bindings->init, 0, -1, 0,
                               scanner->width, results + (size_t)k * call->tuning->result_size);
}

static void go_through(const jf_scanner *scanner, const jf_scan_piece *piece, bool writes) {
    const jf_problem *problem = scanner->problem;
    const jf_cut *cut = &problem->cut;
    const int64_t step = problem->scanning.is_reversed ? -1 : 1;
    const size_t output = output_view(scanner);
    jf_cpu_scan_part part = {.i_step = step,
                             .stack = scanner->stack,
                             .level_stride = scanner->shape->strip_width,
                             .init = scanner->call->bindings->init,
                             .is_exclusive = problem->scanning.is_exclusive};
    part.first.g = cut->first_g + piece->segment * cut->column_count + scanner->column;
    for (int64_t done = 0; done < piece->length; done += scanner->shape->part_length) {
        const int64_t j = piece->j + done;
        const span at = {step > 0 ? piece->start + j : piece->end - 1 - j, step,
                         JF_MIN(scanner->shape->part_length, piece->length - done)};
        part.first.j = cut->first_j + j;
        part.done = writes ? part.first.j : done;
        part.results = writes ? packed_place(scanner, output, at) : NULL;
        if (piece->segment >= 0 && piece->segment < cut->segment_count)
            scan_part(scanner, piece, at, &part);
        else
            conclude_ungrouped(scanner, at, part.results);
        if (writes && !scanner->is_packed[output])
            move(scanner, output, at);
    }
}

int64_t jf_scan_short_segments(const jf_scanner *scanner, int64_t first, int64_t end) {
    const jf_cpu_call *call = scanner->call;
    const jf_problem *problem = scanner->problem;
    jf_cpu_scan_part column = {.i_step = 1,
                               .stack = scanner->stack,
                               .init = call->bindings->init,
                               .is_exclusive = problem->scanning.is_exclusive};
    if (problem->cut.column_count > 1 || problem->cut.segment_count < 2 || first < 0)
        return first;
    for (size_t view = 0; view <= output_view(scanner); view++) {
        if (!scanner->is_packed[view])
            return first;
        if (view < output_view(scanner))
            column.inputs[view] = address_of(scanner, view, 0);
    }
    column.results = address_of(scanner, output_view(scanner), 0);
    return call->module->scan_segments(call->params, &column, &problem->cut, first, end,
                                       LONGEST_SHORT_SEGMENT);
}

void jf_scan_piece_of(const jf_scanner *scanner, const jf_scan_piece *piece) {
    go_through(scanner, piece, true);
}

void jf_total_piece(const jf_scanner *scanner, const jf_scan_piece *piece) {
    go_through(scanner, piece, false);
}
