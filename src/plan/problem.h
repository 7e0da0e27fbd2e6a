/* A problem says what to fold, and nothing of how or where.
 *
 * Its elements form columns of positions. A cut divides every column into the same segments, and
 * each segment of each column is a group. Take the shape (5, 6, 7), folded along axes 0 and 2: it
 * has 6 columns of 35 positions, and one segment. Cut by offsets, it has 42 columns of 5 positions.
 */
#ifndef JF_PLAN_PROBLEM_H
#define JF_PLAN_PROBLEM_H

#include "plan/layout.h"
#include "prelude/cut.h"

#define JF_MOST_ELEMENTS ((int64_t)1 << 62)

typedef struct jf_problem {
    /* The folded axes in the order of the fold, with the inputs' origins; and the kept axes. Those
     * are in the order of the outputs, unless they have a last view that gives a column's output.
     */
    jf_layout positions, columns;
    jf_cut cut;

    /* In place of the elements, the source may be rows of accumulators that cover one segment. A
     * row has one for each column, in the order of the outputs. */
    bool has_accumulators;
    int64_t accumulator_rows;

    /* The sink gets a result for each group if this is set, and otherwise one such row. */
    bool finishes;

    /* The caller's wishes, which are 0 for none. */
    int block_size;
    jf_strategy strategy;
} jf_problem;

/* Folds the axes that have a bit in `folded`, as one segment, into results. */
void jf_problem_of_axes(const jf_layout *whole, uint64_t folded, jf_problem *problem);

/* Folds `rows` rows of accumulators, which cover groups of `length` elements. */
void jf_problem_of_accumulators(int64_t rows, int64_t columns, int64_t length, jf_problem *problem);

static inline int64_t jf_output_count(const jf_problem *problem) {
    return problem->cut.segment_count * problem->cut.column_count;
}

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

#endif
