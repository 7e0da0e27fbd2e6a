#include "kernel/build.h"

#include <stdio.h>

#include "compile/cc.h"
#include "compile/diagnostics.h"
#include "compile/nvrtc.h"

jf_status jf_kernel_source(const jf_program *program, jf_variant variant, jf_text *source) {
    jf_text flags = {0};
    for (const char *const *flag = jf_catalog[variant.kind].is_for_cpu ? jf_cc_flags
                                                                       : jf_nvrtc_flags;
         *flag != NULL; flag++)
        jf_text_printf(&flags, "%s%s", flags.length > 0 ? " " : "", *flag);
    jf_status status = jf_text_status(&flags);
    if (status == JF_OK)
        status = jf_generate_source(program, variant, flags.data, source);
    jf_text_free(&flags);
    return status;
}

jf_status jf_compile(const jf_program *program, const char *source, const jf_target *target,
                     jf_image *image) {
    jf_text log = {0};
    const jf_status status = target->kind == JF_TARGET_CPU
                                 ? jf_compile_with_cc(source, target, image, &log)
                                 : jf_compile_with_nvrtc(source, target, image, &log);
    if (status == JF_ERROR_COMPILE && program == NULL)
        jf_set_error("%s could not build a kernel: %s", image->compiler, jf_text_string(&log));
    if (status == JF_ERROR_COMPILE && program != NULL) {
        jf_explain_compiler_log(program, image->compiler, jf_text_string(&log));
        jf_spec_text_claim_error(&program->spec_text);
    }
    jf_text_free(&log);
    return status;
}

jf_label jf_label_of(jf_variant variant) {
    jf_label label;
    snprintf(label.text, sizeof label.text, variant.block_size > 0 ? "%s/%d" : "%s",
             jf_catalog[variant.kind].name, variant.block_size);
    return label;
}

const char *jf_summary_of(const jf_program *program) {
    return program != NULL ? program->summary : "any spec";
}

void jf_encode_kernel(const jf_program *program, jf_variant variant, const jf_hash *key,
                      const jf_image *image, jf_text *entry) {
    const jf_label label = jf_label_of(variant);
    jf_entry_encode(key, jf_summary_of(program), label.text, image, entry);
}
