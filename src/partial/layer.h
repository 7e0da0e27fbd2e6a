/* What a partial holds of its outputs, in order.
 *
 * A span is some neighbouring outputs, and the ranges of positions that each of them has. A range
 * has a row for each of its subtrees, and a row has an item for each output of the span. Take the
 * rows 3 to 12 of a matrix that is folded along axis 0: they are one span of all its columns, with
 * one range of four rows, for the positions 3, 4-7, 8-11 and 12. */
#ifndef JF_PARTIAL_LAYER_H
#define JF_PARTIAL_LAYER_H

#include "base/text.h"
#include "plan/subtrees.h"
#include "run/task.h"

typedef enum jf_items {
    JF_SUBTREES, /* each item is an accumulator */
    JF_TALLIES,  /* each is a tally of any elements, and a span has the one range from 0 to 1 */
    JF_NO_ITEMS  /* only the positions matter */
} jf_items;

typedef struct jf_range {
    int64_t first, end;
} jf_range;

typedef struct jf_span {
    int64_t first_output, width;
    size_t first_range, range_count;
    size_t first_item;
} jf_span;

/* Starts zeroed. No two spans overlap, and no two ranges of one touch. */
typedef struct jf_layer {
    jf_text spans, ranges, items;
    size_t item_count;
} jf_layer;

static inline size_t jf_span_count(const jf_layer *layer) {
    return layer->spans.length / sizeof(jf_span);
}

static inline const jf_span *jf_spans_of(const jf_layer *layer) {
    return (const jf_span *)layer->spans.data;
}

static inline const jf_range *jf_ranges_of(const jf_layer *layer, const jf_span *span) {
    return (const jf_range *)layer->ranges.data + span->first_range;
}

size_t jf_item_size(const jf_program *program, jf_items kind);

/* These two count the items, which the caller appends. jf_layer_status tells if there was room. */
void jf_start_span(jf_layer *layer, int64_t first_output, int64_t width);
void jf_add_range(jf_layer *layer, jf_range range);
jf_status jf_layer_status(const jf_layer *layer);

/* Free `copy` even if this fails. */
jf_status jf_copy_layer(const jf_layer *layer, jf_layer *copy);
void jf_layer_free(jf_layer *layer);

/* False if no output has a position in both. Otherwise it gives one, and some such positions. */
bool jf_find_overlap(const jf_layer *layer, const jf_layer *added, int64_t *output, jf_range *both);

/* Of two layers that don't overlap, but for tallies. The task has the kernels and the params, and
 * its device is entered. Free `merged` even if this fails. */
jf_status jf_merge_layers(const jf_task *task, jf_items kind, const jf_layer *one,
                          const jf_layer *other, jf_layer *merged);

#endif
