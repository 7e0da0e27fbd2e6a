#include "job/stream/splitter.h"

#include "base/numbers.h"
#include "job/grouping.h"
#include "job/offsets.h"

/* As shares of a piece of input. Two trays, 63 rows on the stack and a window of offsets come to
 * under eight pieces. */
enum {
    RESULTS_DIVISOR = 4,
    ROW_DIVISOR = 16
};

static const jf_request *request_of(const jf_splitter *splitter) {
    return splitter->loader.request;
}

/* ---- Measuring ---- */

static bool is_sent(const jf_request *request, size_t input) {
    return request->input_sites[input] != JF_SITE_DEVICE;
}

static int64_t how_many(size_t room, size_t each) {
    return (int64_t)JF_MAX(room / JF_MAX(each, 1), 1);
}

static void measure(jf_splitter *splitter, const jf_reducer *reducer, const jf_request *request,
                    jf_load *load) {
    const jf_program *program = &reducer->program;
    const size_t piece_size = reducer->context->piece_size;
    const jf_cut *cut = &request->pass.cut;
    size_t element_size = 0;
    bool any_varies = false;
    for (size_t input = 0; input < request->layout.input_count; input++) {
        element_size +=
            is_sent(request, input) ? (size_t)request->layout.inputs[input].element_size : 0;
        any_varies |= is_sent(request, input) && !jf_layout_is_constant(&request->positions, input);
    }
    const size_t widest = JF_MAX(element_size, JF_MAX(program->acc_size, program->result->size));
    const int64_t columns = JF_MIN(cut->column_count, how_many(piece_size / ROW_DIVISOR, widest));
    const size_t segment_size =
        (size_t)columns * program->result->size + (cut->offset_size != 0 ? sizeof(int64_t) : 0);
    splitter->most_columns = columns;
    splitter->most_segments =
        JF_MIN(cut->segment_count, how_many(piece_size / RESULTS_DIVISOR, segment_size));
    splitter->most_rows =
        any_varies ? jf_power_of_two_at_most(how_many(piece_size, (size_t)columns * element_size))
                   : JF_MOST_ELEMENTS;

    for (size_t input = 0; input < request->layout.input_count; input++) {
        const bool is_constant = jf_layout_is_constant(&request->positions, input);
        if (is_sent(request, input))
            load->elements[input] =
                columns * (is_constant ? 1 : JF_MIN(splitter->most_rows, cut->length));
    }
    load->offsets = cut->offset_size != 0 ? splitter->most_segments + 1 : 0;
    load->results = splitter->most_segments * columns;
}

jf_status jf_splitter_open(jf_splitter *splitter, jf_reducer *reducer, const jf_request *request,
                           size_t subtrees) {
    jf_load load = {0};
    measure(splitter, reducer, request, &load);
    load.shelf_size = subtrees * (size_t)splitter->most_columns * reducer->program.acc_size;

    /* The caller's workspace was sized for the whole job as one pass, not for these. */
    splitter->model = request->pass;
    splitter->model.workspace = NULL;
    splitter->model.sink_is_on_host = false;
    JF_TRY(jf_loader_open(&splitter->loader, reducer, request, &load));
    splitter->model.fault = splitter->loader.conveyor->fault;
    return JF_OK;
}

/* ---- One slab ---- */

/* A pass over inputs that are all on the device. It points into itself. */
typedef struct slab {
    jf_pass pass;
    jf_layout positions, columns;
} slab;

/* The input goes row after row. An axis along which it is broadcast stays so, and costs nothing. */
static jf_status send_input(jf_splitter *splitter, size_t input, slab *part) {
    const jf_cut *cut = &part->pass.cut;
    const bool is_constant = jf_layout_is_constant(&part->positions, input);
    jf_view *view = &part->positions.inputs[input];
    jf_layout source = jf_layout_of_input(&part->positions, input);
    if (is_constant)
        source.ndim = 0;
    const int64_t width =
        part->pass.columns != NULL ? jf_layout_move_axes(&part->columns, input, &source) : 1;
    jf_layout_simplify(&source);

    char *to = jf_loader_room(&splitter->loader, input);
    view->origin = (uintptr_t)to;
    if (is_constant)
        return jf_loader_send_input(&splitter->loader, input, &source, 0, width, to);
    jf_layout_pack_rows(&part->positions, input, width * view->element_size);
    view->origin -= (uintptr_t)cut->first * (uintptr_t)(width * view->element_size);
    return jf_loader_send_input(&splitter->loader, input, &source, cut->first * width,
                                cut->length * width, to);
}

/* Takes a tray for it. It is one segment, until the caller says otherwise. */
static jf_status load_slab(jf_splitter *splitter, int64_t start, int64_t length, slab *part) {
    const jf_pass *model = &splitter->model;
    part->pass = *model;
    part->pass.length = length;
    part->pass.cut = (jf_cut){.length = length,
                              .every = length,
                              .segment_count = 1,
                              .column_count = model->cut.column_count,
                              .first = start,
                              .first_g = model->cut.first_g};
    part->positions = *model->layout;
    part->pass.layout = &part->positions;
    if (model->columns != NULL) {
        part->columns = *model->columns;
        part->pass.columns = &part->columns;
    }
    JF_TRY(jf_loader_take_tray(&splitter->loader));
    for (size_t input = 0; length > 0 && input < part->positions.input_count; input++)
        if (is_sent(request_of(splitter), input))
            JF_TRY(send_input(splitter, input, part));
    jf_layout_simplify(&part->positions);
    return JF_OK;
}

static jf_status run_pass(const jf_splitter *splitter, const jf_pass *pass) {
    jf_reducer *reducer = splitter->loader.reducer;
    return reducer->context->device->backend->run(reducer->context->device, &reducer->kernels,
                                                  pass);
}

/* ---- One segment, in subtrees ---- */

jf_subtrees jf_splitter_stack(const jf_splitter *splitter, int64_t first) {
    return (jf_subtrees){splitter->loader.reducer, &splitter->model,
                         splitter->loader.conveyor->shelf, first, first};
}

static jf_status push_slab(jf_splitter *splitter, jf_subtrees *stack, int64_t start, int64_t length,
                           int64_t first_i) {
    slab part;
    jf_pass *pass = &part.pass;
    JF_TRY(load_slab(splitter, start, length, &part));
    pass->finishes = false;
    pass->cut.first_i = first_i;
    for (const int64_t end = stack->end + length; stack->end < end;) {
        pass->length = pass->cut.length = pass->cut.every = jf_subtree_length(stack->end, end);
        pass->cut.first_j = stack->end;
        pass->sink = jf_subtrees_next(stack);
        JF_TRY(run_pass(splitter, pass));
        JF_TRY(jf_subtrees_push(stack, pass->length));
        pass->cut.first += pass->length;
        pass->cut.first_i += pass->length;
    }
    return jf_loader_dispatch(&splitter->loader, NULL, 0);
}

jf_status jf_splitter_push(jf_splitter *splitter, jf_subtrees *stack, int64_t start, int64_t length,
                           int64_t first_i) {
    const int64_t most = splitter->most_rows;
    for (int64_t done = 0, taken = 0; done < length; done += taken) {
        taken = length - done <= most ? length - done : most - stack->end % most;
        JF_TRY(push_slab(splitter, stack, start + done, taken, first_i + done));
    }
    return JF_OK;
}

jf_status jf_splitter_finish(jf_splitter *splitter, const jf_subtrees *stack) {
    JF_TRY(jf_loader_take_tray(&splitter->loader));
    void *results = jf_loader_sink(&splitter->loader);
    JF_TRY(jf_subtrees_finish(stack, results));
    return jf_loader_dispatch(&splitter->loader, results, splitter->model.cut.column_count);
}

/* Makes the model the most columns from `first` on, in the outputs' order, that form a box. */
static void choose_columns(jf_splitter *splitter, int64_t first) {
    const jf_request *request = request_of(splitter);
    const uint64_t kept = jf_kept_axes(&request->job);
    jf_layout block = request->layout;
    jf_layout_take_box(&block, kept, first, splitter->most_columns);
    splitter->positions = request->positions;
    for (size_t input = 0; input < block.input_count; input++)
        splitter->positions.inputs[input].origin = block.inputs[input].origin;
    splitter->model.cut.column_count = jf_make_columns(&block, kept, &splitter->columns);
    splitter->model.layout = &splitter->positions;
    splitter->model.columns = splitter->model.cut.column_count > 1 ? &splitter->columns : NULL;
}

static jf_status fold_one_segment(jf_splitter *splitter, int64_t start, int64_t length) {
    const jf_cut *whole = &request_of(splitter)->pass.cut;
    for (int64_t done = 0; done < whole->column_count; done += splitter->model.cut.column_count) {
        if (whole->column_count > splitter->most_columns)
            choose_columns(splitter, done);
        splitter->model.cut.first_g = splitter->loader.results_dispatched;
        jf_subtrees stack = jf_splitter_stack(splitter, 0);
        JF_TRY(
            jf_splitter_push(splitter, &stack, start, length, whole->restarts_index ? 0 : start));
        JF_TRY(jf_splitter_finish(splitter, &stack));
    }
    return JF_OK;
}

/* ---- Many segments ---- */

static int64_t segments_that_fit(const jf_splitter *splitter, const jf_cut *cut, int64_t first) {
    int64_t low = 0;
    if (cut->column_count > splitter->most_columns)
        return 0;
    for (int64_t high = JF_MIN(cut->segment_count - first, splitter->most_segments); low < high;) {
        const int64_t middle = high - (high - low) / 2;
        if (jf_segment_start(cut, first + middle) - jf_segment_start(cut, first) <=
            splitter->most_rows)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static jf_status fold_whole_segments(jf_splitter *splitter, const jf_cut *cut, int64_t first,
                                     int64_t count) {
    const int64_t start = jf_segment_start(cut, first);
    slab part;
    jf_cut *own = &part.pass.cut;
    JF_TRY(load_slab(splitter, start, jf_segment_start(cut, first + count) - start, &part));
    own->segment_count = count;
    own->every = JF_MIN(cut->every, own->length);
    own->restarts_index = cut->restarts_index;
    own->first_i = cut->restarts_index ? 0 : start;
    own->first_g = splitter->loader.results_dispatched;
    if (cut->offset_size != 0)
        JF_TRY(jf_loader_send_offsets(&splitter->loader, cut, first, own));
    part.pass.sink = jf_loader_sink(&splitter->loader);
    JF_TRY(run_pass(splitter, &part.pass));
    return jf_loader_dispatch(&splitter->loader, part.pass.sink, jf_output_count(&part.pass));
}

static jf_status fold_segments(void *opaque, const jf_cut *cut) {
    jf_splitter *splitter = opaque;
    for (int64_t segment = 0, count = 0; segment < cut->segment_count;
         segment += JF_MAX(count, 1)) {
        const int64_t start = jf_segment_start(cut, segment);
        count = segments_that_fit(splitter, cut, segment);
        JF_TRY(count > 0
                   ? fold_whole_segments(splitter, cut, segment, count)
                   : fold_one_segment(splitter, start, jf_segment_start(cut, segment + 1) - start));
    }
    return JF_OK;
}

jf_status jf_run_split(jf_reducer *reducer, const jf_request *request) {
    const jf_cut *cut = &request->pass.cut;
    jf_splitter splitter;
    JF_TRY(
        jf_splitter_open(&splitter, reducer, request, (size_t)jf_log2((uint64_t)cut->length) + 2));
    return jf_loader_close(&splitter.loader, cut->offset_size != 0
                                                 ? jf_visit_offsets(reducer->context, request,
                                                                    fold_segments, &splitter)
                                                 : fold_segments(&splitter, cut));
}
