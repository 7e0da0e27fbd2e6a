/* A loaded CPU kernel: the entry points of templates/cpu. */
#ifndef JF_BACKEND_CPU_MODULE_H
#define JF_BACKEND_CPU_MODULE_H

#include "cache/entry.h"
#include "prelude/cut.h"
#include "spec/fault.h"

typedef struct jf_cpu_indices {
    int64_t i, j, g;
} jf_cpu_indices;

typedef struct jf_cpu_row {
    const void *inputs[JF_MAX_INPUTS];
    int64_t i;
} jf_cpu_row;

/* Packed elements for a scan: `length` positions of one group, or one position of `length`
 * groups. */
typedef struct jf_cpu_scan_part {
    const void *inputs[JF_MAX_INPUTS];
    const int64_t *indices; /* NULL, or the `i` of each position */
    jf_cpu_indices first;
    int64_t i_step, length;
    /* The stack has the subtrees of `done` earlier elements, and takes in the part's. It has 64
     * levels, `level_stride` accumulators apart. Along a group that is 1, and `done` is a multiple
     * of 64 or of a power of two no less than the length. */
    int64_t done;
    void *stack;
    int64_t level_stride;
    const void *init;
    int64_t is_exclusive;
    void *results; /* packed; NULL if only the stack is wanted */
} jf_cpu_scan_part;

/* A row is `width` accumulators, one for each of some neighbouring columns, whose outputs are
 * `output_stride` apart. */
typedef struct jf_cpu_module {
    void *library;
    /* Folds packed elements, at least one. `indices` is NULL or, for one tile, has the `i` of
     * each. */
    void (*fold)(const void *params, const void *const *inputs, const jf_cpu_indices *first,
                 const int64_t *indices, int64_t length, void *acc);
    /* Folds the segments of one column, from `first` up to `end` or to one that is longer than a
     * tile, and returns where it stopped. Each is packed: the first is at `inputs`, and each next
     * one `gaps` bytes past the end of the one before. The sink gets their results or, unless it
     * `finishes`, their accumulators. */
    int64_t (*fold_segments)(const void *params, const void *const *inputs, const int64_t *gaps,
                             const jf_cut *cut, const void *init, int64_t first, int64_t end,
                             bool finishes, void *sink);
    /* The strips kernel has this in place of those two. It folds 1 to JF_MOST_CPU_ROWS packed
     * rows of a strip; only one, if the operator is not unrolled. */
    void (*fold_rows)(const void *params, const jf_cpu_row *rows, int64_t count,
                      const jf_cpu_indices *first, int64_t output_stride, int64_t width, void *row);
    void (*join)(const void *params, void *left_row, const void *right_row, int64_t width);
    void (*identity)(const void *params, void *acc);
    /* Writes output `g`, of a group of `length` elements, at `results`, and the others packed after
     * it. */
    void (*conclude)(const void *params, void *row, const void *init, int64_t length, int64_t g,
                     int64_t output_stride, int64_t width, void *results);

    /* Gives each packed element its group, or UINT32_MAX. Any keys of the job follow the inputs. */
    void (*find_groups)(const void *params, const void *const *inputs, const jf_cpu_indices *first,
                        const jf_keying *keying, int64_t length, uint32_t *groups, jf_fault *fault);
    /* These five are NULL unless the spec has tables. `count` is of entries, and `g` is the output
     * of the table's first. */
    void (*clear_table)(const void *params, void *table, int64_t count);
    void (*fill_table)(const void *params, const void *const *inputs, const jf_cpu_indices *first,
                       const uint32_t *groups, int64_t length, void *table);
    void (*merge_tables)(const void *params, void *table, const void *from, int64_t count);
    void (*finish_table)(const void *params, const void *table, const void *init, int64_t g,
                         int64_t count, void *results);
    void (*tally_table)(const void *table, int64_t count, void *tallies);

    /* The kernel for scans has these four, `conclude` and `find_groups`, and no others. */
    void (*scan_along)(const void *params, const jf_cpu_scan_part *part);
    void (*scan_across)(const void *params, const jf_cpu_scan_part *part);
    /* Scans the segments of one packed column, whose part is from position 0, from `first` up to
     * one that starts at or after `end`, or is longer than `longest`. Returns where it stopped. */
    int64_t (*scan_segments)(const void *params, const jf_cpu_scan_part *column, const jf_cut *cut,
                             int64_t first, int64_t end, int64_t longest);
    void (*prepend)(const void *params, const void *left_row, void *right_row, int64_t width);
} jf_cpu_module;

jf_status jf_cpu_module_load(const jf_image *image, jf_cpu_module **module);
void jf_cpu_module_unload(jf_cpu_module *module);

#endif
