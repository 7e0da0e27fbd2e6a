#include "backend/cpu/piece.h"

#include <string.h>

#include "base/numbers.h"

enum {
    /* Two threads never write to one cache line. */
    LINE_SIZE = 64,
    /* The top few rows of the stack should stay in a core's first cache. */
    STRIP_BYTES = 8 << 10,
    /* In a shorter row, the calls would cost more than the elements. */
    NARROWEST_ROW = 16
};

static int64_t stride_across(const jf_pass *pass, size_t input) {
    return pass->columns != NULL ? pass->columns->inputs[input].strides[pass->columns->ndim - 1]
                                 : 0;
}

static int64_t row_width(const jf_pass *pass) {
    return pass->columns != NULL ? pass->columns->extents[pass->columns->ndim - 1] : 1;
}

static void lay_out_bench(jf_folder *folder) {
    const jf_pass *pass = folder->pass;
    const size_t levels = (size_t)jf_log2((uint64_t)pass->length) + 2;
    const size_t gathered =
        (size_t)(folder->goes_by_rows ? folder->strip_width : folder->tile_length);
    folder->level_size = jf_round_up((size_t)folder->strip_width * folder->acc_size, LINE_SIZE);
    folder->indices_offset = levels * folder->level_size;
    folder->bench_size = folder->indices_offset;
    if (pass->cut.order_size != 0)
        folder->bench_size += (size_t)folder->tile_length * sizeof(int64_t);
    for (size_t input = 0; input < pass->layout->input_count; input++) {
        const int64_t size = pass->layout->inputs[input].element_size;
        folder->is_packed[input] =
            folder->goes_by_rows
                ? stride_across(pass, input) == size
                : pass->cut.order_size == 0 && jf_layout_is_packed(pass->layout, input);
        folder->room_offsets[input] = folder->bench_size;
        if (!folder->is_packed[input])
            folder->bench_size += jf_round_up(gathered * (size_t)size, LINE_SIZE);
    }
}

jf_folder jf_folder_for(const jf_cpu_module *module, const jf_kernel_set *kernels,
                        const jf_pass *pass) {
    const jf_tuning *tuning = &kernels->tuning;
    const int64_t row = JF_MAX(row_width(pass), 1);
    const int64_t widest = (int64_t)(STRIP_BYTES / JF_MAX(tuning->acc_size, tuning->element_size));
    jf_folder folder = {.module = module,
                        .pass = pass,
                        .acc_size = tuning->acc_size,
                        .tile_length = tuning->cpu_tile_length,
                        .strip_width = JF_MIN(row, JF_MAX(widest, NARROWEST_ROW)),
                        .goes_by_rows = row >= NARROWEST_ROW};
    folder.strips_per_row = jf_divide_up(row, folder.strip_width);
    folder.strip_count = pass->cut.column_count / row * folder.strips_per_row;
    lay_out_bench(&folder);
    return folder;
}

jf_strip jf_strip_at(const jf_folder *folder, int64_t number) {
    const jf_pass *pass = folder->pass;
    const size_t inputs = pass->layout->input_count;
    const int64_t done = number % folder->strips_per_row * folder->strip_width;
    jf_strip strip = {.first_column = number / folder->strips_per_row * row_width(pass) + done,
                      .width = JF_MIN(folder->strip_width, row_width(pass) - done)};
    if (pass->columns == NULL)
        return strip;
    for (size_t input = 0; input < inputs; input++)
        strip.displacements[input] = jf_layout_offset(pass->columns, input, strip.first_column);
    strip.output = jf_layout_offset(pass->columns, inputs, strip.first_column);
    strip.output_stride = stride_across(pass, inputs);
    return strip;
}

static int64_t index_at(const jf_cut *cut, int64_t position) {
    if (cut->order_size == 0)
        return position;
    return cut->order_size == sizeof(uint32_t) ? ((const uint32_t *)cut->order)[position]
                                               : ((const int64_t *)cut->order)[position];
}

static jf_cpu_indices indices_of(const jf_folder *folder, const jf_strip *strip, jf_piece piece) {
    const jf_cut *cut = &folder->pass->cut;
    const int64_t i = cut->restarts_index ? piece.j : index_at(cut, piece.position);
    return (jf_cpu_indices){cut->first_i + i, cut->first_j + piece.j,
                            cut->first_g + piece.segment * cut->column_count + strip->output};
}

static void map_row(const jf_folder *folder, const jf_strip *strip, jf_piece row, char *bench,
                    void *accs) {
    const jf_pass *pass = folder->pass;
    const int64_t index = pass->cut.first + index_at(&pass->cut, row.position);
    const void *inputs[JF_MAX_INPUTS];
    for (size_t input = 0; input < pass->layout->input_count; input++) {
        const jf_view *view = &pass->layout->inputs[input];
        const int64_t offset =
            strip->displacements[input] + jf_layout_offset(pass->layout, input, index);
        inputs[input] = (const void *)(view->origin + (uintptr_t)offset);
        if (folder->is_packed[input])
            continue;
        char *room = bench + folder->room_offsets[input];
        jf_copy_run(room, inputs[input], stride_across(pass, input), strip->width,
                    view->element_size);
        inputs[input] = room;
    }
    const jf_cpu_indices first = indices_of(folder, strip, row);
    folder->module->map_row(pass->params, inputs, &first, strip->output_stride, strip->width, accs);
}

/* Where a tile of one input lies packed, for the column that is `displacement` bytes on. */
static const void *find_tile(const jf_folder *folder, size_t input, int64_t displacement,
                             jf_piece tile, const int64_t *indices, char *bench) {
    const jf_layout *layout = folder->pass->layout;
    const jf_view *view = &layout->inputs[input];
    const int64_t position = folder->pass->cut.first + tile.position;
    char *room = bench + folder->room_offsets[input];
    if (folder->is_packed[input])
        return (const void *)((uintptr_t)jf_view_element(view, position) + (uintptr_t)displacement);
    if (indices != NULL)
        jf_copy_chosen(room, (const char *)(view->origin + (uintptr_t)displacement),
                       view->strides[0], indices, tile.length, view->element_size);
    else
        jf_layout_gather(layout, input, displacement, position, tile.length, room);
    return room;
}

static void fold_tiles(const jf_folder *folder, const jf_strip *strip, jf_piece tile, char *bench,
                       char *accs) {
    const jf_pass *pass = folder->pass;
    int64_t *indices = pass->cut.order_size != 0 ? (void *)(bench + folder->indices_offset) : NULL;
    for (int64_t k = 0; indices != NULL && k < tile.length; k++)
        indices[k] = index_at(&pass->cut, tile.position + k);
    jf_cpu_indices first = indices_of(folder, strip, tile);
    for (int64_t column = 0; column < strip->width; column++, first.g += strip->output_stride) {
        const void *inputs[JF_MAX_INPUTS];
        for (size_t input = 0; input < pass->layout->input_count; input++)
            inputs[input] = find_tile(
                folder, input, strip->displacements[input] + column * stride_across(pass, input),
                tile, indices, bench);
        folder->module->fold(pass->params, inputs, &first, indices, tile.length,
                             accs + (size_t)column * folder->acc_size);
    }
}

/* `stack` holds the open subtrees of items 0 to k, item k on top. This closes those that item k
 * completes, or all if it is the last, and returns the new height. */
static size_t close_subtrees(const jf_folder *folder, const jf_strip *strip, char *stack,
                             size_t height, int64_t k, bool is_last) {
    for (; height > 1 && (is_last || k % 2 == 1); k /= 2, height--)
        folder->module->join(folder->pass->params, stack + (height - 2) * folder->level_size,
                             stack + (height - 1) * folder->level_size, strip->width);
    return height;
}

void jf_fold_piece(const jf_folder *folder, const jf_strip *strip, jf_piece piece, char *bench) {
    const int64_t step_length = folder->goes_by_rows ? 1 : folder->tile_length;
    size_t height = 0;
    for (int64_t k = 0, done = 0; done < piece.length; k++, done += step_length) {
        const jf_piece step = {piece.segment, piece.position + done, piece.j + done,
                               JF_MIN(step_length, piece.length - done)};
        char *top = bench + height * folder->level_size;
        if (folder->goes_by_rows)
            map_row(folder, strip, step, bench, top);
        else
            fold_tiles(folder, strip, step, bench, top);
        height =
            close_subtrees(folder, strip, bench, height + 1, k, done + step_length >= piece.length);
    }
}

void jf_fold_partials(const jf_folder *folder, const jf_strip *strip, const char *partials,
                      size_t stride, int64_t count, char *bench) {
    size_t height = 0;
    for (int64_t k = 0; k < count; k++) {
        memcpy(bench + height * folder->level_size, partials + (size_t)k * stride,
               (size_t)strip->width * folder->acc_size);
        height = close_subtrees(folder, strip, bench, height + 1, k, k + 1 == count);
    }
}
