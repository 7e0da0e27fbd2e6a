/* A loaded CPU kernel: the entry points of templates/cpu/tiles.c. */
#ifndef JF_BACKEND_CPU_MODULE_H
#define JF_BACKEND_CPU_MODULE_H

#include "cache/entry.h"

typedef struct jf_cpu_indices {
    int64_t i, j, g;
} jf_cpu_indices;

/* A row is `width` accumulators, one for each of some neighbouring columns, whose outputs are
 * `output_stride` apart. */
typedef struct jf_cpu_module {
    void *library;
    /* Folds 1 to JF_TILE_LENGTH packed elements. `indices` has the `i` of each, or is NULL. */
    void (*fold)(const void *params, const void *const *inputs, const jf_cpu_indices *first,
                 const int64_t *indices, int64_t length, void *acc);
    void (*map_row)(const void *params, const void *const *inputs, const jf_cpu_indices *first,
                    int64_t output_stride, int64_t width, void *row);
    void (*join)(const void *params, void *left_row, const void *right_row, int64_t width);
    void (*identity)(const void *params, void *acc);
    /* Writes output `g`, of a group of `length` elements, at `results`, and the others after it. */
    void (*conclude)(const void *params, void *row, const void *init, int64_t length, int64_t g,
                     int64_t output_stride, int64_t width, void *results);
} jf_cpu_module;

jf_status jf_cpu_module_load(const jf_image *image, jf_cpu_module **module);
void jf_cpu_module_unload(jf_cpu_module *module);

#endif
