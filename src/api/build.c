/* A reducer's kernels as text, and trial compiles of them, for any target. */
#include <stdlib.h>

#include "api/precompile/tasks.h"
#include "api/reducer.h"
#include "api/request.h"
#include "base/sized.h"

static jf_status generate(const jf_reducer *reducer, const jf_build *build, jf_target *target,
                          jf_text *source) {
    jf_build given;
    JF_TRY(jf_sized_read(&given, sizeof given, build, "jf_build"));
    *target = reducer->context->device->target;
    if (given.target != NULL)
        JF_TRY(jf_target_parse(given.target, target));
    const jf_tuning *tuning = &reducer->kernels.tuning;
    const jf_job whole = {.group_count = tuning->has_key};
    jf_kernel_kind kind = (jf_kernel_kind)__builtin_ctz(
        jf_kernels_for(tuning, target->kind == JF_TARGET_CPU, &whole));
    if (given.kernel != NULL)
        JF_TRY(jf_kernel_named(given.kernel, target, 1, &kind));
    if (!jf_spec_has_kernel(tuning, kind))
        return jf_refuse_argument(
            "this spec has no kernel '%s', since none of its jobs would run it", given.kernel);
    JF_TRY(jf_check_block_size(given.block_size));
    return jf_kernel_source(&reducer->program, jf_variant_for(tuning, kind, (int)given.block_size),
                            source);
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
