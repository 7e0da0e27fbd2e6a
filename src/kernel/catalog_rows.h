/* A row for each kernel. The kinds, the entries, and the planner's functions and arguments are all
 * made from these, by files that define the two macros and then include this one.
 *
 *   PLANNED(KIND, word, entry...)  a GPU kernel that the planner may choose. Its steps come from
 *                                  jf_plan_<word>, and its arguments are a jf_<word>_arguments.
 *   KERNEL(KIND, entry...)         any other: a strided twin, the CPU's, or one that only prepares
 *                                  or ends another's work.
 *
 * The entry is a jf_kernel_entry, and catalog.c has the other names that it uses. */

KERNEL(TILES, "tiles",
       {"prelude/cut.h", "cpu/elements.h", "cpu/steps.h", "cpu/results.h", "cpu/transpose.h",
        "cpu/batches.c", "cpu/lanes.c", "cpu/tiles.c", "cpu/joins.c", "prelude/keys.h",
        "cpu/keys.c"},
       JF_KERNEL_TILES, .serves = always, .groupings = FOR_ANY, .is_for_cpu = true)

KERNEL(STRIPS, "strips",
       {"prelude/cut.h", "cpu/elements.h", "cpu/results.h", "cpu/strips.c", "cpu/joins.c",
        "prelude/keys.h", "cpu/keys.c"},
       JF_KERNEL_STRIPS, .serves = has_strips, .groupings = FOR_ANY & ~FOR_ALL, .is_for_cpu = true)

PLANNED(ROWS, rows, "rows", ROWS_FAMILY, .groupings = FOR_ALL | FOR_RUNS | JF_FOR_TALLIES)

KERNEL(ROWS_STRIDED, "rows-strided", ROWS_FAMILY, .groupings = FOR_ALL | FOR_RUNS,
       .is_strided = true)

PLANNED(RAGGED, ragged, "ragged", RAGGED_FAMILY, .groupings = FOR_RUNS | JF_FOR_KEYS)

KERNEL(RAGGED_STRIDED, "ragged-strided", RAGGED_FAMILY,
       .groupings = FOR_RUNS | FOR_GROUPS | JF_FOR_KEYS, .is_strided = true,
       .takes_permutation = true, .takes_blocks = true)

PLANNED(COLUMNS, columns, "columns", COLUMNS_FAMILY,
        .groupings = FOR_RUNS | FOR_GROUPS | JF_FOR_TALLIES)

KERNEL(COLUMNS_STRIDED, "columns-strided", COLUMNS_FAMILY,
       .groupings = FOR_RUNS | FOR_GROUPS | JF_FOR_TALLIES, .is_strided = true,
       .takes_blocks = true)

PLANNED(SHORT, short, "short", {"cuda/load.cuh", "cuda/index.cuh", "cuda/short.cu"},
        JF_KERNEL_SHORT, .serves = has_small_elements, .groupings = FOR_RUNS, .is_indexed = true)

PLANNED(BOXES, boxes, "boxes", {"cuda/load.cuh", "cuda/index.cuh", "cuda/boxes.cu"},
        JF_KERNEL_BOXES, .serves = has_small_elements, .put_settings = jf_put_boxes_settings,
        .groupings = FOR_ALL | FOR_RUNS, .is_indexed = true)

PLANNED(PAIRS, pairs, "pairs", {"cuda/load.cuh", "cuda/pairs.cu"}, JF_KERNEL_PAIRS,
        .serves = has_pairs, .groupings = FOR_RUNS, .takes_columns = true)

KERNEL(SEAMS, "seams", {"cuda/tiles.cuh", "cuda/seams.cu"}, JF_KERNEL_SEAMS,
       .serves = folds_in_order, .groupings = FOR_OFFSETS | FOR_GROUPS | JF_FOR_KEYS)

PLANNED(SELECT, select, "select",
        {"cuda/load.cuh", "cuda/tiles.cuh", "prelude/ranks.h", "cuda/select.cu"}, JF_KERNEL_SELECT,
        .serves = selects, .groupings = FOR_ANY, .takes_blocks = true, .takes_columns = true,
        .takes_permutation = true)

PLANNED(TABLES, tables, "tables",
        {"cuda/load.cuh", "prelude/keys.h", "cuda/keyed.cuh", "prelude/entries.h",
         "cuda/tables.cu"},
        JF_KERNEL_TABLES, .serves = has_tables, .groupings = FOR_ALL | FOR_RUNS | JF_FOR_KEYS,
        .takes_columns = true)

KERNEL(KEYS, "keys", {"cuda/load.cuh", "prelude/keys.h", "cuda/keyed.cuh", "cuda/keys.cu"},
       JF_KERNEL_KEYS, .serves = lacks_tables, .groupings = JF_FOR_KEYS, .takes_columns = true)

KERNEL(SORT, "sort",
       {"prelude/types.h", "cuda/sort_arguments.h", "cuda/launch.cuh", "cuda/sort.cu"},
       JF_KERNEL_SORT, .serves = needs_more_than_tables, .groupings = JF_FOR_KEYS,
       .serves_every_spec = true)

PLANNED(SCAN, scan, "scan",
        {"cuda/load.cuh", "cuda/index.cuh", "cuda/tiles.cuh", "cuda/scan_rounds.cuh",
         "cuda/scan_stage.cuh", "cuda/scan_lefts.cuh", "cuda/scan_shares.cuh", "cuda/scan.cu"},
        JF_KERNEL_SCAN, .serves = scans, .put_settings = jf_put_scan_settings,
        .groupings = JF_FOR_SCANS, .takes_columns = true, .takes_permutation = true)

KERNEL(TILES_SCAN, "tiles-scan",
       {"prelude/cut.h", "cpu/elements.h", "cpu/results.h", "cpu/scan.c", "prelude/keys.h",
        "cpu/keys.c"},
       JF_KERNEL_TILES_SCAN, .serves = scans, .groupings = JF_FOR_SCANS, .is_for_cpu = true)

#undef PLANNED
#undef KERNEL
