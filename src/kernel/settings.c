#include "kernel/settings.h"

#include <string.h>

#include "base/numbers.h"
#include "spec/traits.h"

void jf_put_setting(jf_text *source, const char *name, int value) {
    jf_text_printf(source, "#define JF_%s %d\n", name, value);
}

/* ---- Of one family ---- */

/* Whether the whole accumulator is one number that is only added, as a hardware atomic can. */
static bool is_plain_sum(const jf_program *program) {
    const jf_operator *op = &program->operators[0];
    return op->acc.size == program->acc_size && jf_operator_adds(op);
}

void jf_put_rows_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                          jf_variant variant) {
    const jf_geometry *geometry = &tuning->of[variant.kind];
    jf_put_setting(source, "LANE_DEPTH",
                   tuning->is_unrolled
                       ? JF_MAX(jf_log2((uint64_t)geometry->vector * (uint64_t)geometry->loads), 1)
                       : geometry->span_depth);
    jf_put_setting(source, "ALLOWS_ATOMIC", jf_allows_atomic(program));
    jf_put_setting(source, "PLAIN_SUM", is_plain_sum(program));
}

void jf_put_ragged_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                            jf_variant variant) {
    (void)program, (void)variant;
    jf_put_setting(source, "SHARE", tuning->share);
}

void jf_put_columns_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                             jf_variant variant) {
    (void)program;
    jf_put_setting(source, "WIDEST_TEAM", jf_widest_team(tuning, variant.kind, variant.block_size));
}

void jf_put_boxes_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                           jf_variant variant) {
    (void)program;
    jf_put_setting(source, "STAGE_LENGTH", jf_stage_length(&tuning->of[variant.kind]));
}

void jf_put_scan_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                          jf_variant variant) {
    (void)variant;
    const jf_scan_shape *scan = &tuning->scan;
    bool has_pointers = false;
    for (size_t k = 0; k < program->params.count; k++)
        has_pointers |= program->params.members[k].is_pointer;
    jf_put_setting(source, "HAS_POINTERS", has_pointers);
    jf_put_setting(source, "SEES_OUTPUT", tuning->may_see_output);
    jf_put_setting(source, "STAGED", scan->is_staged);
    jf_put_setting(source, "STAGE_LENGTH", scan->stage_length);
    jf_put_setting(source, "MOST_LEFTS", scan->most_lefts);
}

/* ---- What several kernels share ---- */

static void put_selection_settings(jf_text *source, const jf_program *program,
                                   const jf_tuning *tuning) {
    const jf_type t = program->variables.type[JF_VARIABLE_T];
    jf_put_setting(source, "SELECTS_LEAST", strcmp(program->operators[0].name, "bottom") == 0);
    jf_put_setting(source, "VALUE_SIZE", (int)jf_type_size(t));
    jf_put_setting(source, "VALUE_IS_FLOAT", jf_type_is_float(t));
    jf_put_setting(source, "VALUE_IS_SIGNED", jf_type_is_signed(t));
    jf_put_setting(source, "MOST_CANDIDATES", tuning->most_candidates);
    jf_put_setting(source, "HAS_FINISH", jf_snippet_is_given(&program->finish));
}

static void put_cuda_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                              jf_variant variant) {
    const jf_kernel_entry *kernel = &jf_catalog[variant.kind];
    const jf_geometry *geometry = &tuning->of[variant.kind];
    jf_put_setting(source, "BLOCK_SIZE", variant.block_size);
    jf_put_setting(source, "TAKES_FIELDS", jf_takes_fields(program));
    jf_put_setting(source, "FIELD_COUNT", (int)program->result->count);
    jf_put_setting(source, "STRIDED", kernel->is_strided);
    jf_put_setting(source, "LOADS_SHARE_LINES", kernel->family == JF_KERNEL_COLUMNS);
    jf_put_setting(source, "TAKES_PERMUTATION", kernel->takes_permutation);
    jf_put_setting(source, "TAKES_BLOCKS", kernel->takes_blocks);
    jf_put_setting(source, "VECTOR", geometry->vector);
    jf_put_setting(source, "LOADS", geometry->loads);
    jf_put_setting(source, "SPAN_DEPTH", geometry->span_depth);
    jf_put_setting(source, "RESIDENT_THREADS", geometry->resident_threads);
    jf_put_setting(source, "UNROLLED", tuning->is_unrolled);
}

static void put_operator_settings(jf_text *source, const jf_program *program,
                                  const jf_tuning *tuning) {
    jf_put_setting(source, "INPUT_COUNT", (int)program->inputs.count);
    jf_put_setting(source, "WIDE", tuning->is_wide);
    jf_put_setting(source, "HAS_WHERE", jf_program_has_holes(program));
    jf_put_setting(source, "HAS_KEY", tuning->has_key);
    jf_put_setting(source, "WHERE_GUARDS_KEY",
                   tuning->has_key && jf_snippet_is_given(&program->where));
    jf_put_setting(source, "COUNTS_KEPT", program->kept_type == JF_TYPE_I64);
    jf_put_setting(source, "MAY_FAULT", program->may_fault);
    jf_put_setting(source, "TAKES_INIT", jf_program_takes_init(program));
    jf_put_setting(source, "HAS_OWN_EMPTY", jf_snippet_is_given(&program->empty));
    jf_put_setting(source, "SUMS_EXACTLY", tuning->entry.sums_exactly);
    jf_put_setting(source, "ASSOCIATES_EXACTLY", jf_program_associates_exactly(program));
    jf_put_setting(source, "SELECTED", tuning->selected);
    if (tuning->selected > 0)
        put_selection_settings(source, program, tuning);
    if (tuning->has_tables)
        jf_put_entry(source, program);
}

static void put_cpu_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                             jf_kernel_kind kind) {
    jf_put_setting(source, "HAS_WIDE_ROWS", kind == JF_KERNEL_STRIPS);
    jf_put_setting(source, "UNROLLED", tuning->cpu_uses_simd);
    jf_put_setting(source, "TAKES_ANY_PART", tuning->cpu_takes_any_part);
    jf_put_setting(source, "FINDS_EXTREME", jf_program_finds_extreme(program));
    jf_put_setting(source, "TILE_LENGTH", tuning->cpu_tile_length);
    jf_put_setting(source, "STRIP_WIDTH", tuning->cpu_strip_width);
}

void jf_put_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                     jf_variant variant) {
    const jf_kernel_entry *kernel = &jf_catalog[variant.kind];
    put_operator_settings(source, program, tuning);
    if (kernel->is_for_cpu)
        put_cpu_settings(source, program, tuning, variant.kind);
    else
        put_cuda_settings(source, program, tuning, variant);
    if (kernel->put_settings != NULL)
        kernel->put_settings(source, program, tuning, variant);
}
