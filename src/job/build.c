/* A reducer's kernels as text, and trial compiles of them, for any target. */
#include <stdlib.h>
#include <string.h>

#include "base/sized.h"
#include "job/reducer.h"
#include "job/request.h"

static jf_status choose_kind(const char *name, const jf_target *target, jf_kernel_kind *kind) {
    const bool is_cpu = target->kind == JF_TARGET_CPU;
    *kind = is_cpu ? JF_KERNEL_TILES : JF_KERNEL_ROWS;
    if (name == NULL)
        return JF_OK;
    jf_text names = {0};
    bool is_found = false;
    for (int k = 0; k < JF_KERNEL_KIND_COUNT; k++) {
        if ((k == JF_KERNEL_TILES) != is_cpu)
            continue;
        jf_text_printf(&names, "%s%s", names.length > 0 ? ", " : "", jf_kernel_names[k]);
        if (strcmp(name, jf_kernel_names[k]) == 0) {
            *kind = (jf_kernel_kind)k;
            is_found = true;
        }
    }
    if (!is_found)
        jf_set_error("%s has no kernel '%s'; it has %s", target->name, name,
                     jf_text_string(&names));
    jf_text_free(&names);
    return is_found ? JF_OK : JF_ERROR_ARGUMENT;
}

static jf_status generate(const jf_reducer *reducer, const jf_build *build, jf_target *target,
                          jf_text *source) {
    jf_build given;
    jf_variant variant = {0};
    JF_TRY(jf_sized_read(&given, sizeof given, build, "jf_build"));
    *target = reducer->context->device->target;
    if (given.target != NULL)
        JF_TRY(jf_target_parse(given.target, target));
    JF_TRY(choose_kind(given.kernel, target, &variant.kind));
    JF_TRY(jf_check_block_size(given.block_size));
    if (target->kind != JF_TARGET_CPU)
        variant.block_size = given.block_size > 0
                                 ? (int)given.block_size
                                 : reducer->kernels.tuning.of[variant.kind].block_size;
    return jf_kernel_source(&reducer->program, variant, source);
}

jf_status jf_reducer_source(const jf_reducer *reducer, const jf_build *build, char **source) {
    JF_REQUIRE(source);
    *source = NULL;
    JF_REQUIRE(reducer);
    jf_target target;
    jf_text text = {0};
    const jf_status status = generate(reducer, build, &target, &text);
    if (status == JF_OK)
        *source = text.data;
    else
        jf_text_free(&text);
    return status;
}

void jf_source_free(char *source) {
    free(source);
}

jf_status jf_reducer_compile(const jf_reducer *reducer, const jf_build *build) {
    JF_REQUIRE(reducer);
    jf_target target;
    jf_text source = {0};
    jf_image image = {0};
    jf_status status = generate(reducer, build, &target, &source);
    if (status == JF_OK)
        status = jf_compile(&reducer->program, source.data, &target, &image);
    jf_text_free(&image.code);
    jf_text_free(&source);
    return status;
}
