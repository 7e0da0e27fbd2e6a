/* A loaded CPU kernel: the entry points of templates/cpu/tiles.c. */
#ifndef JF_BACKEND_CPU_MODULE_H
#define JF_BACKEND_CPU_MODULE_H

#include "cache/entry.h"

typedef struct jf_cpu_module {
    void *library;
    /* Folds 1 to JF_TILE_LENGTH packed elements, the first of which has position `first`. */
    void (*fold)(const void *params, const void *const *inputs, int64_t first, int64_t length,
                 void *acc);
    void (*join)(const void *params, void *left, const void *right);
    void (*identity)(const void *params, void *acc);
    void (*conclude)(const void *params, void *acc, const void *init, int64_t length, void *result);
} jf_cpu_module;

jf_status jf_cpu_module_load(const jf_image *image, jf_cpu_module **module);
void jf_cpu_module_unload(jf_cpu_module *module);

#endif
