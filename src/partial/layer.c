#include "partial/layer.h"

#include <stdlib.h>
#include <string.h>

#include "partial/joins.h"

size_t jf_item_size(const jf_program *program, jf_items kind) {
    return kind == JF_SUBTREES  ? program->acc_size
           : kind == JF_TALLIES ? jf_tally_size(program)
                                : 0;
}

void jf_start_span(jf_layer *layer, int64_t first_output, int64_t width) {
    const jf_span span = {first_output, width, layer->ranges.length / sizeof(jf_range), 0,
                          layer->item_count};
    jf_text_append(&layer->spans, &span, sizeof span);
}

void jf_add_range(jf_layer *layer, jf_range range) {
    if (layer->spans.failed)
        return;
    jf_span *span = (jf_span *)layer->spans.data + jf_span_count(layer) - 1;
    jf_text_append(&layer->ranges, &range, sizeof range);
    span->range_count++;
    layer->item_count += jf_subtree_count(range.first, range.end) * (size_t)span->width;
}

jf_status jf_layer_status(const jf_layer *layer) {
    return layer->spans.failed || layer->ranges.failed || layer->items.failed ? jf_out_of_memory()
                                                                              : JF_OK;
}

jf_status jf_copy_layer(const jf_layer *layer, jf_layer *copy) {
    *copy = (jf_layer){.item_count = layer->item_count};
    jf_text_append(&copy->spans, jf_text_string(&layer->spans), layer->spans.length);
    jf_text_append(&copy->ranges, jf_text_string(&layer->ranges), layer->ranges.length);
    jf_text_append(&copy->items, jf_text_string(&layer->items), layer->items.length);
    return jf_layer_status(copy);
}

void jf_layer_free(jf_layer *layer) {
    jf_text_free(&layer->spans);
    jf_text_free(&layer->ranges);
    jf_text_free(&layer->items);
    layer->item_count = 0;
}

/* ---- Overlaps ---- */

static int64_t end_of(const jf_span *span) {
    return span->first_output + span->width;
}

static size_t first_span_past(const jf_layer *layer, int64_t output) {
    size_t low = 0;
    for (size_t high = jf_span_count(layer); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (end_of(&jf_spans_of(layer)[middle]) <= output)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From `low` on. It gallops, so that a walk in order takes time in step with what it passes. */
static size_t first_range_past(const jf_range *ranges, size_t low, size_t count, int64_t position) {
    for (size_t step = 1; low < count && ranges[low].end <= position;) {
        const bool passes = low + step <= count && ranges[low + step - 1].end <= position;
        low += passes ? step : 0;
        step = passes ? 2 * step : step / 2;
    }
    return low;
}

static bool find_in_spans(const jf_range *held, size_t count, const jf_range *added,
                          size_t added_count, jf_range *both) {
    for (size_t k = 0, next = 0; k < added_count; k++) {
        next = first_range_past(held, next, count, added[k].first);
        if (next < count && held[next].first < added[k].end) {
            *both = (jf_range){JF_MAX(held[next].first, added[k].first),
                               JF_MIN(held[next].end, added[k].end)};
            return true;
        }
    }
    return false;
}

bool jf_find_overlap(const jf_layer *layer, const jf_layer *added, int64_t *output,
                     jf_range *both) {
    for (size_t k = 0; k < jf_span_count(added); k++) {
        const jf_span *own = &jf_spans_of(added)[k];
        for (size_t next = first_span_past(layer, own->first_output);
             next < jf_span_count(layer) && jf_spans_of(layer)[next].first_output < end_of(own);
             next++) {
            const jf_span *held = &jf_spans_of(layer)[next];
            *output = JF_MAX(held->first_output, own->first_output);
            if (find_in_spans(jf_ranges_of(layer, held), held->range_count,
                              jf_ranges_of(added, own), own->range_count, both))
                return true;
        }
    }
    return false;
}

/* ---- Merging ---- */

/* A row of the stack. It is an operand's own, or else the result of a join of the level below its
 * length's. */
typedef struct subtree {
    const char *row;
    int64_t length;
    size_t join;
} subtree;

static const size_t NO_JOIN = SIZE_MAX, DONE_JOIN = SIZE_MAX - 1;

/* The CPU runs this many at a time, so that their list stays in its cache. A GPU runs all in the
 * end, since each level of each run is a launch. */
static const size_t MOST_NOTED_JOINS = 4096;

typedef struct merger {
    jf_layer *merged;
    jf_joins joins;
    size_t noted; /* joins that have yet to run */
    jf_status status;
    size_t item_size;
    char *spare, *next_spare; /* rows for what is joined again */

    /* The range that is growing, for `width` outputs. */
    int64_t width;
    jf_range range;
    subtree stack[JF_MOST_SUBTREES + 1];
    size_t height;
} merger;

/* What is left of a span, for some of its outputs. */
typedef struct slice {
    const jf_range *range, *end;
    const char *row;
    size_t row_size;
} slice;

static bool has_more(const slice *of) {
    return of->range != NULL && of->range < of->end;
}

static void close_range(merger *work) {
    const size_t row_size = (size_t)work->width * work->item_size;
    char *to = work->merged->items.data + work->merged->item_count * work->item_size;
    for (const subtree *each = work->stack; each < work->stack + work->height;
         each++, to += row_size) {
        if (each->join == NO_JOIN || each->join == DONE_JOIN)
            memcpy(to, each->row, row_size);
        else
            jf_redirect_join(&work->joins, jf_log2((uint64_t)each->length) - 1, each->join, to);
    }
    if (work->range.end > work->range.first)
        jf_add_range(work->merged, work->range);
    work->height = 0;
}

/* A subtree joins the one before it if that is as long, and the two end where a longer one may. */
static void push_subtree(merger *work, subtree top) {
    work->range.end += top.length;
    for (; work->height > 0 && work->stack[work->height - 1].length == top.length &&
           (work->range.end & top.length) == 0;
         work->height--) {
        const subtree *left = &work->stack[work->height - 1];
        char *to = (char *)(uintptr_t)(left->join != NO_JOIN ? left->row : top.row);
        if (left->join == NO_JOIN && top.join == NO_JOIN) {
            to = work->next_spare;
            work->next_spare += (size_t)work->width * work->item_size;
        }
        const jf_join join = {left->row, top.row, to, work->width};
        top = (subtree){to, 2 * top.length,
                        jf_note_join(&work->joins, jf_log2((uint64_t)top.length), join)};
        work->noted++;
    }
    work->stack[work->height++] = top;
}

/* A failure ends no loop, but no more joins run after it. */
static void run_joins(merger *work) {
    if (work->status == JF_OK)
        work->status = jf_run_joins(&work->joins);
    else
        jf_forget_joins(&work->joins);
    work->noted = 0;
    for (subtree *each = work->stack; each < work->stack + work->height; each++)
        each->join = each->join == NO_JOIN ? NO_JOIN : DONE_JOIN;
}

static void take_range(merger *work, slice *from) {
    if (work->noted >= MOST_NOTED_JOINS && jf_device_of(work->joins.task)->is_host)
        run_joins(work);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it does not follow has_more. */
    const jf_range range = *from->range++;
    if (range.first != work->range.end) {
        close_range(work);
        work->range = (jf_range){range.first, range.first};
    }
    for (; work->item_size > 0 && work->range.end < range.end; from->row += from->row_size)
        push_subtree(work,
                     (subtree){from->row, jf_subtree_length(work->range.end, range.end), NO_JOIN});
    work->range.end = range.end;
}

static void merge_slices(merger *work, int64_t first_output, int64_t width, slice one,
                         slice other) {
    jf_start_span(work->merged, first_output, width);
    work->width = width;
    work->range = (jf_range){0};
    if (work->joins.are_of_tallies && has_more(&one) && has_more(&other)) {
        char *to = work->merged->items.data + work->merged->item_count * work->item_size;
        jf_note_join(&work->joins, 0, (jf_join){one.row, other.row, to, width});
        jf_add_range(work->merged, *one.range);
        return;
    }
    while (has_more(&one) || has_more(&other)) {
        const bool is_one_next =
            has_more(&one) && (!has_more(&other) || one.range->first < other.range->first);
        take_range(work, is_one_next ? &one : &other);
    }
    close_range(work);
}

/* Of a layer's outputs from `first` on, where `*next` is the first span that may have any. Lowers
 * `*end` to where they change. */
static slice slice_at(const jf_layer *layer, size_t item_size, size_t *next, int64_t first,
                      int64_t *end) {
    *next += *next < jf_span_count(layer) && end_of(&jf_spans_of(layer)[*next]) <= first;
    if (*next == jf_span_count(layer))
        return (slice){0};
    const jf_span *span = &jf_spans_of(layer)[*next];
    *end = JF_MIN(*end, span->first_output > first ? span->first_output : end_of(span));
    if (span->first_output > first)
        return (slice){0};
    const size_t item = span->first_item + (size_t)(first - span->first_output);
    return (slice){jf_ranges_of(layer, span), jf_ranges_of(layer, span) + span->range_count,
                   jf_text_string(&layer->items) + item * item_size,
                   (size_t)span->width * item_size};
}

jf_status jf_merge_layers(const jf_task *task, jf_items kind, const jf_layer *one,
                          const jf_layer *other, jf_layer *merged) {
    merger work = {merged,
                   {.task = task, .are_of_tallies = kind == JF_TALLIES},
                   .item_size = jf_item_size(task->kernels->program, kind)};
    const size_t most = one->items.length + other->items.length;
    *merged = (jf_layer){0};
    work.spare = work.next_spare = malloc(most / 2 + 1);
    if (work.spare == NULL || jf_text_extend(&merged->items, most) == NULL) {
        free(work.spare);
        return jf_out_of_memory();
    }
    size_t next[] = {0, 0};
    for (int64_t first = 0, end = 0; end != INT64_MAX; first = end) {
        end = INT64_MAX;
        const slice slices[] = {slice_at(one, work.item_size, &next[0], first, &end),
                                slice_at(other, work.item_size, &next[1], first, &end)};
        if (slices[0].range != NULL || slices[1].range != NULL)
            merge_slices(&work, first, end - first, slices[0], slices[1]);
    }
    run_joins(&work);
    free(work.spare);
    jf_text_shorten(&merged->items, merged->item_count * work.item_size);
    return work.status != JF_OK ? work.status : jf_layer_status(merged);
}
