/* A partial is a frame, which says what whole job it is of, and the layers that have been added.
 *
 * A new layer is merged at once only with those that are not much larger. So there are few, and
 * feeds in any order take n log n steps in all. Whatever reads a partial first merges the rest. */
#ifndef JF_PARTIAL_PARTIAL_H
#define JF_PARTIAL_PARTIAL_H

#include "partial/layer.h"
#include "spec/identity.h"

typedef struct jf_frame {
    /* One with no shape is of a flat array, whose length is told only in the end. */
    bool has_shape;
    size_t ndim;
    int64_t shape[JF_MAX_DIMS];
    jf_grouping grouping;
    uint64_t folded;      /* a bit for each axis that is folded or cut */
    jf_cut cut;           /* any offsets are i64, and the partial's own */
    int64_t table_length; /* for each column, where keys are folded in any order; else 0 */
    jf_hash hash;         /* of all that; zero with no shape */
} jf_frame;

/* By keys, the outputs don't show which of the whole's positions have come, and `fed` does. Its
 * outputs are the columns. */
typedef struct jf_holding {
    jf_layer folds, fed;
} jf_holding;

struct jf_partial {
    jf_reducer *reducer; /* which it keeps alive, and with it the kernels */
    jf_kernel_set *kernels;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    jf_identity identity;
    jf_frame frame;
    jf_holding *layers; /* each is under half the size of the one before */
    size_t layer_count;
};

static inline bool jf_frame_has_keys(const jf_frame *frame) {
    return frame->table_length != 0 || frame->grouping == JF_GROUPING_GROUPS;
}

static inline bool jf_frame_is_grouped(const jf_frame *frame) {
    return frame->table_length != 0 || frame->grouping != JF_GROUPING_ALL;
}

static inline jf_items jf_items_of(const jf_frame *frame) {
    return frame->table_length != 0 ? JF_TALLIES : JF_SUBTREES;
}

static inline int64_t jf_frame_outputs(const jf_frame *frame) {
    return frame->cut.column_count *
           (frame->table_length != 0 ? frame->table_length : frame->cut.segment_count);
}

void jf_holding_free(jf_holding *holding);

/* A task with no data, for the kernels and the params. */
jf_task jf_task_of_stored(const jf_partial *partial);

/* `whose` names the other in a message. Of its frame, only the hash and the grouping count. */
jf_status jf_check_identity(const jf_program *program, const jf_identity *own,
                            const jf_identity *other, const char *whose);
jf_status jf_check_frame(const jf_frame *own, const jf_hash *hash, bool is_grouped,
                         const char *whose);

/* These two enter the device if they need it. The first takes `added` over, even if it fails. */
jf_status jf_partial_add(jf_partial *partial, jf_holding *added);

/* Merges all its layers, which changes nothing that a caller can see. `*whole` is the partial's
 * own. */
jf_status jf_partial_settle(const jf_partial *partial, const jf_holding **whole);

/* Free `copy` even if this fails. */
jf_status jf_copy_holding(const jf_partial *partial, jf_holding *copy);

/* ---- feed.c and finish.c ---- */

/* The rows that a scan after a partial starts with, each with an accumulator for every output.
 * They last until the partial changes. */
jf_status jf_partial_carries(const jf_partial *partial, int64_t *length, const char **rows);

/* For the rest, the device must be entered. */

/* Where a block lies in the whole. With no shape, the only origin is its first position. */
typedef struct jf_block {
    size_t ndim;
    const int64_t *shape, *origin;
    const jf_cut *sorted; /* the groups of its keys, if those are sorted */
    const int64_t *earlier_counts;
} jf_block;

/* The task folds the frame's axes of the block, as one segment. It is spoilt. */
jf_status jf_partial_fold(jf_partial *partial, jf_task *task, const jf_block *block);

/* `whole` is from jf_partial_settle, and the task has the output and any init. `count` is as in
 * jf_partial_finish. */
jf_status jf_partial_write_results(const jf_partial *partial, const jf_holding *whole,
                                   int64_t count, jf_task *task);

#endif
