#include "kernel/source.h"

#include "kernel/declarations.h"
#include "kernel/functions.h"
#include "kernel/library.h"
#include "kernel/settings.h"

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

jf_status jf_generate_source(const jf_program *program, jf_variant variant, const char *flags,
                             jf_text *source) {
    const jf_kernel_entry *kernel = &jf_catalog[variant.kind];
    const bool is_cuda = !kernel->is_for_cpu;
    jf_text_printf(source,
                   "/* jitfold's %s kernel, in %s.\n * Flags, besides the target's: %s */\n",
                   kernel->name, is_cuda ? "CUDA C++" : "C", flags);
    if (kernel->serves_every_spec) {
        jf_put_setting(source, "WIDE", false);
        put_templates(source, kernel->templates);
        return jf_text_status(source);
    }
    const jf_tuning tuning = jf_tune(program);
    jf_put_settings(source, program, &tuning, variant);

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
