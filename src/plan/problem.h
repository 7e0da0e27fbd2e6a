/* A problem says what to fold, and nothing of how or where.
 *
 * Its elements form columns of positions. A cut divides every column into the same segments, and
 * each segment of each column is a group. Take the shape (5, 6, 7), folded along axes 0 and 2: it
 * has 6 columns of 35 positions, and one segment. Cut by offsets, it has 42 columns of 5
 * positions. */
#ifndef JF_PLAN_PROBLEM_H
#define JF_PLAN_PROBLEM_H

#include "plan/layout.h"
#include "prelude/cut.h"

#define JF_MOST_ELEMENTS ((int64_t)1 << 62)
/* Kernels hold a key, or the number of groups, in 32 bits. */
#define JF_MOST_GROUPS ((int64_t)UINT32_MAX)

/* A job by keys whose data comes in chunks keeps its table where accumulators would be, and is a
 * problem for each use. One that clears or finishes it has a column for each entry. */
typedef enum jf_table_use {
    JF_OWN_TABLE,
    JF_ONLY_CLEARS,
    JF_ONLY_FILLS,
    JF_ONLY_FINISHES
} jf_table_use;

typedef struct jf_problem {
    /* The folded axes in the order of the fold, with the inputs' origins; and the kept axes. Those
     * are in the order of the outputs, unless they have a last view that gives a column's
     * output. */
    jf_layout positions, columns;
    jf_cut cut;
    jf_keying keying;
    jf_table_use table_use;
    /* In a scan, both layouts have a last view that gives each element's output. */
    jf_scanning scanning;

    /* In place of the elements, the source may be rows of accumulators that cover one segment. A
     * row has one for each column, in the order of the outputs. */
    bool has_accumulators;
    int64_t accumulator_rows;

    /* The sink gets a result for each group if this is set, and otherwise its accumulator or, from
     * a table, its jf_tally. */
    bool finishes;

    /* The caller's wishes, which are 0 for none. */
    int block_size;
    jf_strategy strategy;
} jf_problem;

/* Folds the axes that have a bit in `folded`, as one segment, into results. */
void jf_problem_of_axes(const jf_layout *whole, uint64_t folded, jf_problem *problem);

/* Folds `rows` rows of accumulators, which cover groups of `length` elements. */
void jf_problem_of_accumulators(int64_t rows, int64_t columns, int64_t length, jf_problem *problem);

/* Quicker than an assignment, since most of a problem is room for views that it does not have. */
void jf_copy_problem(const jf_problem *from, jf_problem *to);

static inline bool jf_has_keys(const jf_problem *problem) {
    return problem->keying.group_count != 0;
}

/* The views of its positions that are read, keys included. */
static inline size_t jf_input_count(const jf_problem *problem) {
    return problem->positions.input_count - (size_t)problem->scanning.is_on;
}

static inline int64_t jf_group_count(const jf_problem *problem) {
    return (jf_has_keys(problem) ? problem->keying.group_count : problem->cut.segment_count) *
           problem->cut.column_count;
}

static inline int64_t jf_output_count(const jf_problem *problem) {
    return problem->scanning.is_on ? problem->cut.length * problem->cut.column_count
                                   : jf_group_count(problem);
}

/* Whether its offsets or its keys may turn out to be bad while it runs. */
static inline bool jf_may_report(const jf_problem *problem) {
    return problem->cut.offset_size != 0 || jf_has_keys(problem);
}

/* Narrows it to the most columns from `first` on, up to `most`, that form a box. */
void jf_take_columns(jf_problem *problem, int64_t first, int64_t most);

/* Of a scan's segments, -1 and `segment_count` are the elements in no group, before and after the
 * others. Two past the last gives the end. The host must be able to read any offsets. */
int64_t jf_scanned_start(const jf_cut *cut, int64_t segment);

/* Whether the positions of each input lie side by side, in order. */
bool jf_is_packed(const jf_problem *problem);

/* The positions or the rows of accumulators that it reads. */
static inline int64_t jf_source_length(const jf_problem *problem) {
    return problem->has_accumulators ? problem->accumulator_rows : problem->cut.length;
}

/* One past the last segment gives the end. The host must be able to read any offsets. */
static inline int64_t jf_segment_start(const jf_cut *cut, int64_t segment) {
    if (cut->offset_size == 0)
        return segment < cut->segment_count ? segment * cut->every : cut->length;
    return cut->offset_size == sizeof(int32_t) ? ((const int32_t *)cut->offsets)[segment]
                                               : ((const int64_t *)cut->offsets)[segment];
}

/* Where in its column the element for a position lies. The host must be able to read any
 * permutation. */
static inline int64_t jf_index_at(const jf_cut *cut, int64_t position) {
    if (cut->permutation_size == 0)
        return position;
    return cut->permutation_size == sizeof(uint32_t)
               ? ((const uint32_t *)cut->permutation)[position]
               : ((const int64_t *)cut->permutation)[position];
}

/* How many whole segments from `first` on, up to `most`, lie within `length` positions. */
int64_t jf_segments_within(const jf_cut *cut, int64_t first, int64_t most, int64_t length);

#endif
