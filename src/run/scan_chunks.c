#include "run/scan_chunks.h"

#include "plan/rewrite.h"
#include "plan/subtrees.h"
#include "run/offsets.h"
#include "run/transfer.h"

/* As shares of a chunk of input. */
enum {
    OFFSETS_DIVISOR = 4,
    CARRIES_DIVISOR = 2
};

typedef struct scanner {
    jf_transfer transfer;
    const jf_task *task;
    int64_t most_rows, most_columns, most_segments; /* of a chunk */
    int64_t grouped_start, grouped_end;             /* the positions that segments cover */
    int64_t segments_done;
    /* The chunk at hand and, if its results are staged, which outputs they are. */
    jf_problem chunk;
    jf_layout outputs;
} scanner;

/* ---- Measuring ---- */

static bool stages_results(const jf_task *task) {
    return task->output_site != JF_SITE_DEVICE;
}

/* The columns that lie between neighbouring positions in the output. A chunk that has them all is
 * one stretch of it. */
static int64_t count_inner_columns(const jf_problem *problem) {
    const size_t view = jf_input_count(problem);
    int64_t count = 1;
    for (size_t axis = 0; axis < problem->columns.ndim; axis++)
        if (problem->columns.inputs[view].strides[axis] <
            problem->positions.inputs[view].strides[0])
            count *= problem->columns.extents[axis];
    return count;
}

static void measure(scanner *self, jf_room *room) {
    const jf_task *task = self->task;
    const jf_program *program = task->kernels->program;
    const jf_cut *cut = &task->problem.cut;
    const int64_t chunk_size = (int64_t)jf_device_of(task)->chunk_size;
    const int64_t levels = jf_log2((uint64_t)(task->earlier_count + cut->length)) + 1;
    const int64_t size = JF_MAX(jf_sent_element_size(task),
                                stages_results(task) ? (int64_t)program->result->size : 0);
    const int64_t elements = size > 0 ? JF_MAX(chunk_size / size, 1) : JF_MOST_ELEMENTS;
    const int64_t carried =
        JF_MAX(chunk_size / CARRIES_DIVISOR / levels / (int64_t)program->acc_size, 1);
    const int64_t wanted = JF_MAX(count_inner_columns(&task->problem), elements / cut->length);
    self->most_columns = JF_MIN(JF_MIN(cut->column_count, wanted), JF_MIN(carried, elements));
    self->most_rows = elements / self->most_columns;
    self->most_segments =
        cut->offset_size != 0 ? chunk_size / OFFSETS_DIVISOR / (int64_t)sizeof(int64_t) : INT64_MAX;

    room->results = JF_MIN(self->most_rows, cut->length) * self->most_columns;
    for (size_t input = 0; input < jf_input_count(&task->problem); input++)
        room->elements[input] = task->input_sites[input] != JF_SITE_DEVICE ? room->results : 0;
    room->offsets = cut->offset_size != 0 ? JF_MIN(self->most_segments, cut->segment_count) + 1 : 0;
    room->stack_size = (size_t)(levels * self->most_columns) * program->acc_size;
}

/* ---- One chunk ---- */

/* Takes a buffer for `length` positions of a block of columns. They must form a box. */
static jf_status load_chunk(scanner *self, const jf_problem *block, int64_t start, int64_t length) {
    jf_transfer *transfer = &self->transfer;
    jf_problem *chunk = &self->chunk;
    *chunk = *block;
    jf_layout_take_box(&chunk->positions, UINT64_MAX, start, length);
    chunk->cut.length = chunk->cut.every = length;
    chunk->cut.first_i += start;
    JF_TRY(jf_transfer_take_buffer(transfer));
    JF_TRY(jf_transfer_send_box(transfer, chunk));
    if (stages_results(self->task)) {
        jf_lay_out_copy(chunk, jf_input_count(chunk), &self->outputs);
        chunk->positions.inputs[jf_input_count(chunk)].origin = 0;
    }
    jf_layout_simplify(&chunk->positions);
    return JF_OK;
}

static void *sink_of(const scanner *self) {
    return stages_results(self->task) ? jf_transfer_sink(&self->transfer)
                                      : self->task->bindings.sink;
}

static jf_status dispatch(scanner *self) {
    return stages_results(self->task)
               ? jf_transfer_dispatch_to(&self->transfer, sink_of(self), &self->outputs)
               : jf_transfer_dispatch(&self->transfer, NULL, 0);
}

/* The task's next columns from `first`, as one segment whose first group is that of `segment`. */
static jf_problem take_block(const scanner *self, int64_t segment, int64_t first) {
    jf_problem block = self->task->problem;
    block.cut = (jf_cut){.segment_count = 1,
                         .first_i = self->task->earlier_count,
                         .first_g = segment * block.cut.column_count + first};
    jf_take_columns(&block, first, self->most_columns);
    return block;
}

/* ---- One segment ---- */

/* Scans the chunk's elements as those from `j` on of a group of `total`. Only a group's last
 * subtree may be cut short, since no carry need come of it. */
static jf_status scan_subtrees(scanner *self, int64_t j, int64_t total) {
    jf_problem part = self->chunk;
    jf_cut *cut = &part.cut;
    const int64_t length = self->chunk.cut.length;
    for (int64_t done = 0; done < length; done += cut->length) {
        const int64_t left = length - done;
        cut->first_j = j + done;
        const bool is_last =
            j + length == total && (cut->first_j == 0 || left <= (cut->first_j & -cut->first_j));
        cut->length = cut->every = is_last ? left : jf_subtree_length(cut->first_j, j + length);
        cut->first = part.scanning.is_reversed ? left - cut->length : done;
        cut->first_i = self->chunk.cut.first_i + cut->first;
        part.scanning.leaves_carry = !is_last;
        JF_TRY(jf_transfer_run(&self->transfer, &part, sink_of(self)));
    }
    return dispatch(self);
}

/* Of the next chunk, after `done` of a segment's `length`. Where it can, it ends as the longest
 * subtrees do. Boxes counted from the end of a layout are those counted from its start,
 * mirrored. */
static int64_t measure_chunk(const scanner *self, int64_t done, int64_t length) {
    const int64_t most = jf_power_of_two_at_most(self->most_rows);
    const int64_t left = length - done;
    const int64_t wanted =
        left <= self->most_rows ? left : most - (self->task->earlier_count + done) % most;
    jf_layout positions = self->task->problem.positions;
    return positions.ndim == 1 ? wanted : jf_layout_take_box(&positions, UINT64_MAX, done, wanted);
}

static jf_status scan_block(scanner *self, const jf_problem *block, int64_t start, int64_t length) {
    const int64_t earlier = self->task->earlier_count;
    for (int64_t done = 0, taken = 0; done < length; done += taken) {
        taken = measure_chunk(self, done, length);
        JF_TRY(load_chunk(self, block,
                          start + (block->scanning.is_reversed ? length - done - taken : done),
                          taken));
        JF_TRY(scan_subtrees(self, earlier + done, earlier + length));
    }
    return JF_OK;
}

static jf_status send_earlier_carries(const scanner *self, int64_t column, int64_t width) {
    const jf_task *task = self->task;
    jf_device *device = jf_device_of(task);
    const size_t acc_size = task->kernels->program->acc_size, size = (size_t)width * acc_size;
    size_t row = 0;
    for (int level = jf_log2((uint64_t)task->earlier_count); level >= 0; level--) {
        if ((task->earlier_count >> level & 1) == 0)
            continue;
        const size_t first = row++ * (size_t)task->problem.cut.column_count + (size_t)column;
        JF_TRY(device->backend->copy(
            device, self->transfer.staging->stack_memory + (size_t)level * size,
            task->earlier_subtrees + first * acc_size, size, task->bindings.stream));
    }
    return JF_OK;
}

static jf_status scan_one_segment(scanner *self, int64_t segment, int64_t start, int64_t length) {
    for (int64_t column = 0; column < self->task->problem.cut.column_count;) {
        const jf_problem block = take_block(self, segment, column);
        JF_TRY(send_earlier_carries(self, column, block.cut.column_count));
        JF_TRY(scan_block(self, &block, start, length));
        column += block.cut.column_count;
    }
    return JF_OK;
}

/* ---- Many segments, or none ---- */

/* Scans `count` segments of a window from `first`, which cover `length` positions from `start`. */
static jf_status scan_whole_segments(scanner *self, const jf_problem *block, const jf_cut *window,
                                     int64_t first, int64_t count, int64_t start, int64_t length) {
    jf_cut *cut = &self->chunk.cut;
    if (length == 0)
        return JF_OK;
    JF_TRY(load_chunk(self, block, start, length));
    cut->segment_count = count;
    cut->every = JF_MIN(window->every, length);
    if (window->offset_size != 0)
        JF_TRY(jf_transfer_send_offsets(&self->transfer, window, first, cut));
    JF_TRY(jf_transfer_run(&self->transfer, &self->chunk, sink_of(self)));
    return dispatch(self);
}

static jf_status scan_segments(void *opaque, const jf_cut *window) {
    scanner *self = opaque;
    const bool has_all_columns = window->column_count <= self->most_columns;
    for (int64_t first = 0, count = 0; first < window->segment_count; first += JF_MAX(count, 1)) {
        const int64_t segment = self->segments_done + first;
        const int64_t start = jf_segment_start(window, first);
        count = has_all_columns && window->segment_count > 1
                    ? jf_segments_within(window, first, self->most_segments, self->most_rows)
                    : 0;
        const int64_t length = jf_segment_start(window, first + JF_MAX(count, 1)) - start;
        const jf_problem block = take_block(self, segment, 0);
        JF_TRY(count > 0 ? scan_whole_segments(self, &block, window, first, count, start, length)
                         : scan_one_segment(self, segment, start, length));
    }
    self->segments_done += window->segment_count;
    return JF_OK;
}

/* Elements in no group are chunks whose offsets make no segment. */
static jf_status scan_ungrouped(scanner *self, int64_t start, int64_t end) {
    static const int64_t zero = 0;
    const jf_cut none = {.offsets = &zero, .offset_size = sizeof zero};
    for (int64_t column = 0; start < end && column < self->task->problem.cut.column_count;) {
        const jf_problem block = take_block(self, 0, column);
        for (int64_t at = start; at < end; at += self->most_rows)
            JF_TRY(scan_whole_segments(self, &block, &none, 0, 0, at,
                                       JF_MIN(self->most_rows, end - at)));
        column += block.cut.column_count;
    }
    return JF_OK;
}

static jf_status note_grouped(void *opaque, const jf_cut *window) {
    scanner *self = opaque;
    self->grouped_start = JF_MIN(self->grouped_start, jf_segment_start(window, 0));
    self->grouped_end = jf_segment_start(window, window->segment_count);
    return JF_OK;
}

/* The offsets are all checked before any result is written, as it may replace an input. */
static jf_status scan_by_offsets(scanner *self) {
    const jf_problem *problem = &self->task->problem;
    self->grouped_start = problem->cut.length;
    JF_TRY(jf_visit_offsets(self->task, note_grouped, self));
    if (self->grouped_end - self->grouped_start < problem->cut.length)
        JF_TRY(jf_report_fault(NULL, problem->scanning.ungrouped_fault));
    JF_TRY(scan_ungrouped(self, 0, self->grouped_start));
    JF_TRY(jf_visit_offsets(self->task, scan_segments, self));
    return scan_ungrouped(self, self->grouped_end, problem->cut.length);
}

/* ---- The whole ---- */

jf_status jf_scan_in_chunks(const jf_task *task) {
    const jf_cut *cut = &task->problem.cut;
    scanner self = {.task = task};
    jf_room room = {0};
    measure(&self, &room);
    JF_TRY(jf_transfer_open(&self.transfer, task, &room));
    self.transfer.bindings.accumulators = self.transfer.staging->stack_memory;
    return jf_transfer_close(&self.transfer, cut->offset_size != 0 ? scan_by_offsets(&self)
                                                                   : scan_segments(&self, cut));
}
