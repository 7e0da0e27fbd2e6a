#include "codegen/source.h"

#include "base/embedded.h"
#include "base/numbers.h"
#include "codegen/declarations.h"
#include "codegen/functions.h"

static const char *const CUDA_TEMPLATES[] = {
    "cuda/arguments.h", "cuda/thread.cuh",  "cuda/warp.cuh", "cuda/block.cuh",
    "cuda/load.cuh",    "cuda/overlap.cuh", "cuda/rows.cu"};

static const char *const CPU_TEMPLATES[] = {"cpu/transpose.h", "cpu/tiles.c"};

static void put_template(jf_text *source, const char *path) {
    jf_text_printf(source, "\n/* ======== templates/%s ======== */\n\n", path);
    jf_text_put(source, jf_embedded_file(path));
}

static void put_setting(jf_text *source, const char *name, int value) {
    jf_text_printf(source, "#define JF_%s %d\n", name, value);
}

static bool has_tokens(const jf_tokens *tokens, const char *const *texts, size_t count) {
    if ((size_t)(tokens->end - tokens->first) != count)
        return false;
    for (size_t k = 0; k < count; k++)
        if (!jf_token_is(tokens->first + k, texts[k]))
            return false;
    return true;
}

/* Whether the whole accumulator is one number that is only added, as a hardware atomic can. */
static bool is_plain_sum(const jf_program *program) {
    static const char *const plus[] = {"a", "+", "b"};
    static const char *const wrapping[] = {"wrapping_add", "(", "a", ",", "b", ")"};
    const jf_operator *op = &program->operators[0];
    return op->acc.is_scalar && op->acc.size == program->acc_size &&
           !jf_is_hidden(program, &op->combine, "a") && !jf_is_hidden(program, &op->combine, "b") &&
           (has_tokens(&op->combine.tokens, plus, JF_COUNT_OF(plus)) ||
            (op->is_builtin && has_tokens(&op->combine.tokens, wrapping, JF_COUNT_OF(wrapping))));
}

static void put_cuda_settings(jf_text *source, const jf_program *program, const jf_tuning *tuning,
                              jf_variant variant) {
    put_setting(source, "BLOCK_SIZE", variant.block_size);
    put_setting(source, "STRIDED", variant.kind == JF_KERNEL_ROWS_STRIDED);
    put_setting(source, "VECTOR", tuning->vector);
    put_setting(source, "ROWS", tuning->rows);
    put_setting(source, "LANE_DEPTH",
                tuning->is_unrolled
                    ? JF_MAX(jf_log2((uint64_t)tuning->vector * (uint64_t)tuning->rows), 1)
                    : tuning->span_depth);
    put_setting(source, "SPAN_DEPTH", tuning->span_depth);
    put_setting(source, "ALLOWS_ATOMIC", jf_allows_atomic(program));
    put_setting(source, "PLAIN_SUM", is_plain_sum(program));
}

static void put_operator_settings(jf_text *source, const jf_program *program,
                                  const jf_tuning *tuning) {
    put_setting(source, "INPUT_COUNT", (int)program->inputs.count);
    put_setting(source, "WIDE", tuning->is_wide);
    put_setting(source, "UNROLLED", tuning->is_unrolled);
    put_setting(source, "HAS_WHERE", jf_snippet_is_given(&program->where));
    put_setting(source, "COUNTS_KEPT", program->kept_type == JF_TYPE_I64);
    put_setting(source, "TAKES_INIT", jf_program_takes_init(program));
    put_setting(source, "HAS_OWN_EMPTY", jf_snippet_is_given(&program->empty));
}

jf_status jf_generate_source(const jf_program *program, jf_variant variant, const char *flags,
                             jf_text *source) {
    const jf_tuning tuning = jf_tune(program);
    const bool is_cuda = variant.kind != JF_KERNEL_TILES;
    jf_text_printf(source,
                   "/* jitfold's %s kernel, in %s.\n * Flags, besides the target's: %s */\n",
                   jf_kernel_names[variant.kind], is_cuda ? "CUDA C++" : "C", flags);
    put_operator_settings(source, program, &tuning);
    if (is_cuda)
        put_cuda_settings(source, program, &tuning, variant);
    else
        put_setting(source, "TILE_LENGTH", tuning.cpu_tile_length);

    put_template(source, "prelude/types.h");
    jf_put_declarations(source, program, tuning.is_wide);
    put_template(source, "prelude/operator.h");
    for (size_t k = 0; is_cuda && k < JF_COUNT_OF(CUDA_TEMPLATES); k++)
        put_template(source, CUDA_TEMPLATES[k]);
    for (size_t k = 0; !is_cuda && k < JF_COUNT_OF(CPU_TEMPLATES); k++)
        put_template(source, CPU_TEMPLATES[k]);
    put_template(source, "prelude/library.h");
    jf_put_functions(source, program, is_cuda);
    return jf_text_status(source);
}
