#include "kernel/catalog.h"

#include <string.h>

#include "jitfold.h"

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

#define ROWS_FAMILY                                                                                \
    {"cuda/load.cuh", "cuda/block.cuh", "cuda/rows.cu"}, JF_KERNEL_ROWS, .takes_block_size = true
#define RAGGED_FAMILY                                                                              \
    {"cuda/load.cuh", "cuda/tiles.cuh", "cuda/ragged.cu"}, JF_KERNEL_RAGGED,                       \
        .takes_block_size = true
#define COLUMNS_FAMILY                                                                             \
    {"cuda/load.cuh", "cuda/tiles.cuh", "cuda/columns.cu"}, JF_KERNEL_COLUMNS,                     \
        .takes_block_size = true, .takes_permutation = true, .takes_columns = true

const jf_kernel_entry jf_catalog[JF_KERNEL_KIND_COUNT] = {
    [JF_KERNEL_TILES] = {"tiles",
                         {"prelude/cut.h", "cpu/elements.h", "cpu/steps.h", "cpu/results.h",
                          "cpu/transpose.h", "cpu/batches.c", "cpu/lanes.c", "cpu/tiles.c",
                          "cpu/strips.c", "prelude/keys.h", "cpu/keys.c"},
                         JF_KERNEL_TILES,
                         .groupings = FOR_ANY,
                         .is_for_cpu = true},
    [JF_KERNEL_ROWS] = {"rows", ROWS_FAMILY, .groupings = FOR_ALL | FOR_RUNS},
    [JF_KERNEL_ROWS_STRIDED] = {"rows-strided", ROWS_FAMILY, .groupings = FOR_ALL | FOR_RUNS,
                                .is_strided = true},
    [JF_KERNEL_RAGGED] = {"ragged", RAGGED_FAMILY, .groupings = FOR_RUNS | JF_FOR_KEYS},
    [JF_KERNEL_RAGGED_STRIDED] = {"ragged-strided", RAGGED_FAMILY,
                                  .groupings = FOR_RUNS | FOR_GROUPS | JF_FOR_KEYS,
                                  .is_strided = true, .takes_permutation = true,
                                  .takes_blocks = true},
    [JF_KERNEL_COLUMNS] = {"columns", COLUMNS_FAMILY, .groupings = FOR_RUNS | FOR_GROUPS},
    [JF_KERNEL_COLUMNS_STRIDED] = {"columns-strided", COLUMNS_FAMILY,
                                   .groupings = FOR_RUNS | FOR_GROUPS, .is_strided = true,
                                   .takes_blocks = true},
    [JF_KERNEL_SHORT] = {"short",
                         {"cuda/load.cuh", "cuda/index.cuh", "cuda/short.cu"},
                         JF_KERNEL_SHORT,
                         .groupings = FOR_RUNS,
                         .is_indexed = true},
    [JF_KERNEL_BOXES] = {"boxes",
                         {"cuda/load.cuh", "cuda/index.cuh", "cuda/boxes.cu"},
                         JF_KERNEL_BOXES,
                         .groupings = FOR_ALL | FOR_RUNS,
                         .is_indexed = true},
    [JF_KERNEL_PAIRS] = {"pairs",
                         {"cuda/load.cuh", "cuda/pairs.cu"},
                         JF_KERNEL_PAIRS,
                         .groupings = FOR_RUNS,
                         .takes_columns = true},
    [JF_KERNEL_SEAMS] = {"seams",
                         {"cuda/tiles.cuh", "cuda/seams.cu"},
                         JF_KERNEL_SEAMS,
                         .groupings = FOR_OFFSETS | FOR_GROUPS | JF_FOR_KEYS},
    [JF_KERNEL_SELECT] = {"select",
                          {"cuda/load.cuh", "cuda/tiles.cuh", "prelude/ranks.h", "cuda/select.cu"},
                          JF_KERNEL_SELECT,
                          .groupings = FOR_ANY,
                          .takes_blocks = true,
                          .takes_columns = true,
                          .takes_permutation = true},
    [JF_KERNEL_TABLES] = {"tables",
                          {"cuda/load.cuh", "prelude/keys.h", "cuda/keyed.cuh", "prelude/entries.h",
                           "cuda/tables.cu"},
                          JF_KERNEL_TABLES,
                          .groupings = FOR_ALL | FOR_RUNS | JF_FOR_KEYS,
                          .takes_columns = true},
    [JF_KERNEL_KEYS] = {"keys",
                        {"cuda/load.cuh", "prelude/keys.h", "cuda/keyed.cuh", "cuda/keys.cu"},
                        JF_KERNEL_KEYS,
                        .groupings = JF_FOR_KEYS,
                        .takes_columns = true},
    [JF_KERNEL_SORT] = {"sort",
                        {"prelude/types.h", "cuda/sort_arguments.h", "cuda/launch.cuh",
                         "cuda/sort.cu"},
                        JF_KERNEL_SORT,
                        .groupings = JF_FOR_KEYS,
                        .serves_every_spec = true},
    [JF_KERNEL_SCAN] = {"scan",
                        {"cuda/load.cuh", "cuda/index.cuh", "cuda/tiles.cuh",
                         "cuda/scan_rounds.cuh", "cuda/scan_stage.cuh", "cuda/scan_lefts.cuh",
                         "cuda/scan_shares.cuh", "cuda/scan.cu"},
                        JF_KERNEL_SCAN,
                        .groupings = JF_FOR_SCANS,
                        .takes_columns = true,
                        .takes_permutation = true},
    [JF_KERNEL_TILES_SCAN] = {"tiles-scan",
                              {"prelude/cut.h", "cpu/elements.h", "cpu/results.h", "cpu/scan.c",
                               "prelude/keys.h", "cpu/keys.c"},
                              JF_KERNEL_TILES_SCAN,
                              .groupings = JF_FOR_SCANS,
                              .is_for_cpu = true}};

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
