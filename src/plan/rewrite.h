/* Rewrites: each turns a problem into another with the same outputs, bit for bit. */
#ifndef JF_PLAN_REWRITE_H
#define JF_PLAN_REWRITE_H

#include "plan/problem.h"

/* Whether each column is one group of all its positions, as in a job along axes. */
bool jf_folds_whole_columns(const jf_problem *problem);

/* For an exact program: puts the positions of whole columns in the order of memory. */
void jf_order_positions(jf_problem *problem);

/* The copy of a problem that a fold's other rewrites start from, in that order if it may be. */
void jf_take_problem(const jf_problem *given, bool is_exact, jf_problem *problem);

/* Puts the columns in the order of memory, and gives them a last view for the output's index. */
void jf_order_columns(jf_problem *problem);

/* Whether a neighbouring column is nearer in memory than the next position is. */
bool jf_columns_lie_side_by_side(const jf_problem *problem);

/* Whether each input is broadcast along the fold or along some kept axis, as in a fold over all
 * pairs. */
bool jf_broadcasts_every_input(const jf_problem *problem);

/* Lays whole columns end to end, as the runs of one column. The second does so unless they lie side
 * by side. So rows of a matrix become runs, and its columns stay as they are. */
void jf_join_columns(jf_problem *problem);
void jf_join_columns_that_lie_apart(jf_problem *problem);

/* The reverse, for runs of one length along one axis. A snippet's `i` then restarts in each. */
void jf_split_runs_into_columns(jf_problem *problem);

/* For a copy of one input with no gaps: gives it the copy's strides, and makes `source` the layout
 * to copy from. Returns its elements. An axis along which the input is broadcast stays so. The copy
 * keeps the order of memory or, if rows are to be gathered from it, goes row after row. */
int64_t jf_lay_out_copy(jf_problem *problem, size_t input, jf_layout *source);

#endif
