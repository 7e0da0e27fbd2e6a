#include "backend/cpu/sink.h"

#include "backend/gather.h"

void jf_flush(jf_writer *writer) {
    const int64_t size = (int64_t)writer->step->result_size;
    const jf_plane bundle = {.rows = writer->width,
                             .row_stride = size,
                             .packed_row_stride = writer->output_stride * size,
                             .columns = writer->depth,
                             .column_stride = writer->width * size};
    if (writer->depth > 0)
        jf_copy_plane((char *)writer->bindings->sink + writer->first_output * size, writer->bundle,
                      bundle, size);
    writer->depth = 0;
}

/* Where a strip's results go, side by side. */
static char *room_for(jf_writer *writer, const jf_strip *strip, int64_t output) {
    const int64_t size = (int64_t)writer->step->result_size;
    if (strip->output_stride == 1 || strip->width == 1)
        return (char *)writer->bindings->sink + output * size;
    if (writer->depth == writer->step->shape.bundle_depth || strip->width != writer->width ||
        output != writer->first_output + writer->depth)
        jf_flush(writer);
    if (writer->depth == 0) {
        writer->width = strip->width;
        writer->first_output = output;
        writer->output_stride = strip->output_stride;
    }
    return writer->bundle + writer->depth++ * strip->width * size;
}

/* Copies a strip's results or accumulators to the sink, one by one. */
static void scatter(const jf_writer *writer, const jf_strip *strip, int64_t output,
                    const char *items, int64_t size) {
    const jf_layout *columns = &writer->step->problem->columns;
    const int64_t inner = writer->step->shape.inner_width;
    char *sink = (char *)writer->bindings->sink + output * size;
    if (inner == 0)
        jf_copy_strided(sink, strip->output_stride * size, items, size, strip->width, size);
    for (int64_t k = 0; k < inner; k++)
        jf_copy_strided(sink + k * strip->output_stride * size,
                        columns->inputs[columns->input_count - 1].strides[columns->ndim - 2] * size,
                        items + k * size, inner * size, strip->width / inner, size);
}

void jf_write_strip(jf_writer *writer, const jf_strip *strip, int64_t segment, int64_t length,
                    char *accs) {
    const jf_cpu_step *step = writer->step;
    const jf_cut *cut = &step->problem->cut;
    const int64_t output = segment * cut->column_count + strip->output;
    if (!step->problem->finishes) {
        scatter(writer, strip, output, accs, (int64_t)step->acc_size);
        return;
    }
    for (int64_t k = 0; cut->lengths != NULL && k < strip->width; k++)
        step->module->conclude(
            step->params, accs + (size_t)k * step->acc_size, writer->bindings->init,
            cut->lengths[output + k], cut->first_g + output + k, 1, 1,
            (char *)writer->bindings->sink + (size_t)(output + k) * step->result_size);
    if (cut->lengths != NULL)
        return;
    const bool spans_two_axes = step->shape.inner_width > 0;
    step->module->conclude(step->params, accs, writer->bindings->init, length,
                           cut->first_g + output, strip->output_stride, strip->width,
                           spans_two_axes ? writer->bundle : room_for(writer, strip, output));
    if (spans_two_axes)
        scatter(writer, strip, output, writer->bundle, (int64_t)step->result_size);
}
