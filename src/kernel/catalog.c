#include "kernel/catalog.h"

#include <string.h>

#include "kernel/settings.h"

enum {
    FOR_ALL = 1 << JF_GROUPING_ALL,
    FOR_AXES = 1 << JF_GROUPING_AXES,
    FOR_EVERY = 1 << JF_GROUPING_EVERY,
    FOR_OFFSETS = 1 << JF_GROUPING_OFFSETS,
    FOR_GROUPS = 1 << JF_GROUPING_GROUPS,
    /* Host data comes in chunks, and a chunk of a long segment is a problem with no offsets. */
    FOR_RUNS = FOR_AXES | FOR_EVERY | FOR_OFFSETS,
    FOR_ANY = FOR_ALL | FOR_RUNS | FOR_GROUPS | JF_FOR_KEYS
};

/* ---- Which specs a kernel serves ---- */

static bool always(const jf_tuning *tuning) {
    (void)tuning;
    return true;
}

static bool has_tables(const jf_tuning *tuning) {
    return tuning->has_tables;
}

static bool lacks_tables(const jf_tuning *tuning) {
    return !tuning->has_tables;
}

/* An exact spec with a `key` of its own never folds in any other way. */
static bool needs_more_than_tables(const jf_tuning *tuning) {
    return !tuning->has_key || !tuning->has_tables;
}

static bool selects(const jf_tuning *tuning) {
    return tuning->selected > 0;
}

static bool folds_in_order(const jf_tuning *tuning) {
    return !selects(tuning) && needs_more_than_tables(tuning);
}

static bool has_strips(const jf_tuning *tuning) {
    return folds_in_order(tuning) && !tuning->entry.sums_exactly;
}

static bool has_small_elements(const jf_tuning *tuning) {
    return folds_in_order(tuning) && tuning->has_indexed_kernels;
}

static bool has_pairs(const jf_tuning *tuning) {
    return folds_in_order(tuning) && tuning->has_pairs_kernel;
}

static bool scans(const jf_tuning *tuning) {
    return tuning->scan.is_possible;
}

/* ---- The kernels ---- */

#define ROWS_FAMILY                                                                                \
    {"cuda/load.cuh", "cuda/block.cuh", "cuda/rows.cu"}, JF_KERNEL_ROWS, .serves = folds_in_order, \
        .put_settings = jf_put_rows_settings, .takes_block_size = true
#define RAGGED_FAMILY                                                                              \
    {"cuda/load.cuh", "cuda/tiles.cuh", "cuda/ragged.cu"}, JF_KERNEL_RAGGED,                       \
        .serves = folds_in_order, .put_settings = jf_put_ragged_settings, .takes_block_size = true
#define COLUMNS_FAMILY                                                                             \
    {"cuda/load.cuh", "cuda/tiles.cuh", "cuda/columns.cu"}, JF_KERNEL_COLUMNS,                     \
        .serves = folds_in_order, .put_settings = jf_put_columns_settings,                         \
        .takes_block_size = true, .takes_permutation = true, .takes_columns = true

const jf_kernel_entry jf_catalog[JF_KERNEL_KIND_COUNT] = {
#define KERNEL(kind, ...) {__VA_ARGS__},
#define PLANNED(kind, word, ...) {__VA_ARGS__},
#include "kernel/catalog_rows.h"
};

jf_kernel_kind jf_kernel_called(const char *name) {
    jf_kernel_kind kind = name != NULL ? JF_KERNEL_TILES : JF_KERNEL_KIND_COUNT;
    while (kind < JF_KERNEL_KIND_COUNT && strcmp(name, jf_catalog[kind].name) != 0)
        kind++;
    return kind;
}

jf_kernel_kind jf_strided_twin(jf_kernel_kind family) {
    jf_kernel_kind kind = family;
    while (jf_catalog[kind].family != family || !jf_catalog[kind].is_strided)
        kind++;
    return kind;
}

/* ---- Which kernels a job needs ---- */

static bool may_fold_with(const jf_tuning *tuning, const jf_kernel_entry *kernel) {
    const unsigned uses = tuning->has_key ? JF_FOR_KEYS : FOR_ANY;
    return (kernel->groupings & uses) != 0 && kernel->serves(tuning);
}

/* A scan by keys sorts them, whatever its operator. */
static unsigned kernels_for_scan(bool is_cpu, bool has_keys) {
    if (is_cpu)
        return 1U << JF_KERNEL_TILES_SCAN;
    return 1U << JF_KERNEL_SCAN | (has_keys ? 1U << JF_KERNEL_KEYS | 1U << JF_KERNEL_SORT : 0);
}

bool jf_spec_has_kernel(const jf_tuning *tuning, jf_kernel_kind kind) {
    const unsigned scanning = kernels_for_scan(jf_catalog[kind].is_for_cpu, true);
    return may_fold_with(tuning, &jf_catalog[kind]) ||
           (tuning->has_tables && (jf_catalog[kind].groupings & JF_FOR_TALLIES) != 0) ||
           (scans(tuning) && (scanning >> kind & 1) != 0);
}

unsigned jf_kernels_for(const jf_tuning *tuning, bool is_cpu, const jf_job *job) {
    const bool has_keys = job->group_count != 0;
    const unsigned use = has_keys ? JF_FOR_KEYS : 1U << job->grouping;
    if (job->scan != JF_SCAN_NONE)
        return kernels_for_scan(is_cpu, has_keys);
    if (has_keys && tuning->has_tables)
        return 1U << (is_cpu ? JF_KERNEL_TILES : JF_KERNEL_TABLES);
    unsigned kinds = 0;
    for (jf_kernel_kind kind = 0; kind < JF_KERNEL_KIND_COUNT; kind++) {
        const jf_kernel_entry *kernel = &jf_catalog[kind];
        if (kernel->is_for_cpu == is_cpu && (kernel->groupings & use) != 0 &&
            may_fold_with(tuning, kernel) &&
            (kind != JF_KERNEL_TABLES || tuning->entry.sums_exactly))
            kinds |= 1U << kind;
    }
    return kinds;
}
