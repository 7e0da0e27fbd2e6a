#include "kernel/source.h"

#include <string.h>

#include "base/numbers.h"
#include "kernel/declarations.h"
#include "kernel/functions.h"
#include "kernel/library.h"
#include "spec/traits.h"

/* What every GPU kernel of a spec starts with. */
static const char *const COMMON_CUDA_TEMPLATES[] = {"prelude/cut.h",
                                                    "cuda/arguments.h",
                                                    "cuda/launch.cuh",
                                                    "cuda/thread.cuh",
                                                    "cuda/warp.cuh",
                                                    "cuda/job.cuh",
                                                    NULL};

static void put_templates(jf_text *source, const char *const *paths) {
    for (; *paths != NULL; paths++)
        jf_put_template(source, *paths);
}

static void put_setting(jf_text *source, const char *name, int value) {
    jf_text_printf(source, "#define JF_%s %d\n", name, value);
}

/* Whether the whole accumulator is one number that is only added, as a hardware atomic can. */
static bool is_plain_sum(const jf_program *program) {
    const jf_operator *op = &program->operators[0];
    return op->acc.size == program->acc_size && jf_operator_adds(op);
}

static void put_rows_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                              const jf_geometry *geometry) {
    put_setting(source, "LANE_DEPTH",
                tuning->is_unrolled
                    ? JF_MAX(jf_log2((uint64_t)geometry->vector * (uint64_t)geometry->loads), 1)
                    : geometry->span_depth);
    put_setting(source, "ALLOWS_ATOMIC", jf_allows_atomic(program));
    put_setting(source, "PLAIN_SUM", is_plain_sum(program));
}

static void put_selection_settings(jf_text *source, const jf_program *program,
                                   const jf_tuning *tuning) {
    const jf_type t = program->variables.type[JF_VARIABLE_T];
    put_setting(source, "SELECTS_LEAST", strcmp(program->operators[0].name, "bottom") == 0);
    put_setting(source, "VALUE_SIZE", (int)jf_type_size(t));
    put_setting(source, "VALUE_IS_FLOAT", jf_type_is_float(t));
    put_setting(source, "VALUE_IS_SIGNED", jf_type_is_signed(t));
    put_setting(source, "MOST_CANDIDATES", tuning->most_candidates);
    put_setting(source, "HAS_FINISH", jf_snippet_is_given(&program->finish));
}

static void put_scan_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning) {
    const jf_scan_shape *scan = &tuning->scan;
    bool has_pointers = false;
    for (size_t k = 0; k < program->params.count; k++)
        has_pointers |= program->params.members[k].is_pointer;
    put_setting(source, "HAS_POINTERS", has_pointers);
    put_setting(source, "SEES_OUTPUT", tuning->may_see_output);
    put_setting(source, "STAGED", scan->is_staged);
    put_setting(source, "STAGE_LENGTH", scan->stage_length);
    put_setting(source, "MOST_LEFTS", scan->most_lefts);
}

static void put_cuda_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                              jf_variant variant) {
    const jf_kernel_entry *kernel = &jf_catalog[variant.kind];
    const jf_geometry *geometry = &tuning->of[variant.kind];
    const jf_kernel_kind family = kernel->family;
    put_setting(source, "BLOCK_SIZE", variant.block_size);
    put_setting(source, "TAKES_FIELDS", jf_takes_fields(program));
    put_setting(source, "FIELD_COUNT", (int)program->result->count);
    put_setting(source, "STRIDED", kernel->is_strided);
    put_setting(source, "LOADS_SHARE_LINES", family == JF_KERNEL_COLUMNS);
    put_setting(source, "TAKES_PERMUTATION", kernel->takes_permutation);
    put_setting(source, "TAKES_BLOCKS", kernel->takes_blocks);
    put_setting(source, "VECTOR", geometry->vector);
    put_setting(source, "LOADS", geometry->loads);
    put_setting(source, "SPAN_DEPTH", geometry->span_depth);
    put_setting(source, "RESIDENT_THREADS", geometry->resident_threads);
    put_setting(source, "UNROLLED", tuning->is_unrolled);
    if (family == JF_KERNEL_ROWS)
        put_rows_settings(source, program, tuning, geometry);
    else if (family == JF_KERNEL_RAGGED)
        put_setting(source, "SHARE", tuning->share);
    else if (family == JF_KERNEL_BOXES)
        put_setting(source, "STAGE_LENGTH", jf_stage_length(geometry));
    else if (family == JF_KERNEL_SCAN)
        put_scan_settings(source, program, tuning);
    else if (family == JF_KERNEL_COLUMNS)
        put_setting(source, "WIDEST_TEAM",
                    jf_widest_team(tuning, variant.kind, variant.block_size));
}

static void put_operator_settings(jf_text *source, const jf_program *program,
                                  const jf_tuning *tuning) {
    put_setting(source, "INPUT_COUNT", (int)program->inputs.count);
    put_setting(source, "WIDE", tuning->is_wide);
    put_setting(source, "HAS_WHERE", jf_program_has_holes(program));
    put_setting(source, "HAS_KEY", tuning->has_key);
    put_setting(source, "WHERE_GUARDS_KEY",
                tuning->has_key && jf_snippet_is_given(&program->where));
    put_setting(source, "COUNTS_KEPT", program->kept_type == JF_TYPE_I64);
    put_setting(source, "MAY_FAULT", program->may_fault);
    put_setting(source, "TAKES_INIT", jf_program_takes_init(program));
    put_setting(source, "HAS_OWN_EMPTY", jf_snippet_is_given(&program->empty));
    put_setting(source, "SUMS_EXACTLY", tuning->entry.sums_exactly);
    put_setting(source, "ASSOCIATES_EXACTLY", jf_program_associates_exactly(program));
    put_setting(source, "SELECTED", tuning->selected);
    if (tuning->selected > 0)
        put_selection_settings(source, program, tuning);
    if (tuning->has_tables)
        jf_put_entry(source, program);
}

static void put_cpu_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning) {
    put_setting(source, "UNROLLED", tuning->cpu_uses_simd);
    put_setting(source, "EXACT", tuning->is_exact);
    put_setting(source, "FINDS_EXTREME", jf_program_finds_extreme(program));
    put_setting(source, "TILE_LENGTH", tuning->cpu_tile_length);
    put_setting(source, "STRIP_WIDTH", tuning->cpu_strip_width);
}

jf_status jf_generate_source(const jf_program *program, jf_variant variant, const char *flags,
                             jf_text *source) {
    const jf_kernel_entry *kernel = &jf_catalog[variant.kind];
    const bool is_cuda = !kernel->is_for_cpu;
    jf_text_printf(source,
                   "/* jitfold's %s kernel, in %s.\n * Flags, besides the target's: %s */\n",
                   kernel->name, is_cuda ? "CUDA C++" : "C", flags);
    if (kernel->serves_every_spec) {
        put_setting(source, "WIDE", false);
        put_templates(source, kernel->templates);
        return jf_text_status(source);
    }
    const jf_tuning tuning = jf_tune(program);
    put_operator_settings(source, program, &tuning);
    if (is_cuda)
        put_cuda_settings(source, program, &tuning, variant);
    else
        put_cpu_settings(source, program, &tuning);

    jf_put_template(source, "prelude/types.h");
    jf_put_declarations(source, program, tuning.is_wide);
    jf_put_template(source, "prelude/operator.h");
    if (is_cuda)
        put_templates(source, COMMON_CUDA_TEMPLATES);
    put_templates(source, kernel->templates);
    if (variant.kind == JF_KERNEL_TILES && tuning.selected > 0)
        put_templates(source, (const char *[]){"prelude/ranks.h", "cpu/select.c", NULL});
    if (variant.kind == JF_KERNEL_TILES && tuning.has_tables)
        put_templates(source, (const char *[]){"prelude/entries.h", "cpu/tables.c", NULL});
    jf_put_template(source, "prelude/library.h");
    jf_put_template(source, "prelude/checks.h");
    if (program->may_fault && jf_program_names(program, "bin_of"))
        jf_put_template(source, "prelude/bins.h");
    jf_put_functions(source, program, is_cuda);
    return jf_text_status(source);
}
