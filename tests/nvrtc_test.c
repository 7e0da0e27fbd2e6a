/* The real NVRTC, which needs no GPU, compiles the real kernels. */
#include <locale.h>
#include <signal.h>

#include "support/definition.h"

/* CI sets JITFOLD_TEST_NEEDS_NVRTC, so that these can't be skipped there. */
static void require_nvrtc(jf_status status) {
    if (status == JF_ERROR_NO_COMPILER && getenv("JITFOLD_TEST_NEEDS_NVRTC") == NULL)
        SKIP_BECAUSE(jf_last_error());
    assert_ok(status);
}

static jf_status compile_sum(const char *target) {
    return jf_reducer_compile(reducer_for(SPEC(.inputs = "f32 x", .op = "sum")),
                              BUILD(.target = target));
}

static void on_interrupt(int number, siginfo_t *details, void *machine) {
    (void)number, (void)details, (void)machine;
}

/* This comes first, since it is NVRTC's first compile that disturbs them. */
TEST(signal_handlers_and_the_locale_are_left_as_they_were) {
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO};
    struct sigaction before;
    sigaction(SIGINT, &action, &before);
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    const jf_status status = compile_sum("sm_90");
    const char *locale = format_text("%s", setlocale(LC_ALL, NULL));
    setlocale(LC_ALL, "C");
    sigaction(SIGINT, &before, &action);
    require_nvrtc(status);
    assert_string_equal(locale, "C.UTF-8");
    assert_true(action.sa_sigaction == on_interrupt);
    assert_int_equal(action.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
}

/* Between them, these specs reach every conditional part of the templates. */
TEST(every_kernel_compiles_for_three_generations) {
    const jf_spec *specs[] = {
        SPEC(.inputs = "f32 x", .op = "sum", .order = "any"),
        SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT),
        SPEC(.inputs = "f16 x, bool y, u8 z[3]", .params = "f32 limit", .where = "y && x < limit",
             .map = "max(x, z[1])", .op = "min, argmax", .finish = "sqrt(a.min) / n", .out = "f64"),
        SPEC(.acc = "u32 bins[256]", .map = "r.bins[i % 256] = 1;",
             .combine = "for (int k = 0; k < 256; k++) r.bins[k] = a.bins[k] + b.bins[k];")};
    const char *const targets[] = {"sm_75", "sm_90", "sm_120"};
    const char *const kernels[] = {"rows",    "rows-strided",    "ragged", "ragged-strided",
                                   "columns", "columns-strided", "seams"};
    require_nvrtc(compile_sum("compute_75"));
    for (size_t target = 0; target < COUNT_OF(targets); target++) {
        assert_ok(jf_reducer_compile(reducer_for(specs[0]),
                                     BUILD(.target = targets[target], .kernel = "sort")));
        for (size_t spec = 0; spec < COUNT_OF(specs); spec++)
            for (size_t kernel = 0; kernel < COUNT_OF(kernels); kernel++)
                assert_ok(
                    jf_reducer_compile(reducer_for(specs[spec]),
                                       BUILD(.target = targets[target], .kernel = kernels[kernel],
                                             .block_size = (kernel + target) % 2 * 1024)));
    }
}

/* These inputs have the most bytes to stage, and these accumulators the most to pass between warps.
 */
TEST(the_largest_blocks_fit_in_shared_memory) {
    const char *const inputs[] = {"u8 x[63]", "f64 x[16]", "u8 x[31]", "u8 x[3]", "u8 x"};
    require_nvrtc(compile_sum("sm_90"));
    for (size_t k = 0; k < COUNT_OF(inputs); k++)
        assert_ok(jf_reducer_compile(
            reducer_for(SPEC(.inputs = inputs[k], .acc = "u8",
                             .map = k < 4 ? "(u8)x[0] + (u8)x[1]" : "x", .combine = "a + b")),
            BUILD(.target = "sm_90", .kernel = "ragged", .block_size = 1024)));
    for (int width = 16; width <= 256; width *= 16)
        assert_ok(
            jf_reducer_compile(reducer_for(SPEC(.acc = format_text("u32 v[%d]", width),
                                                .where = width > 16 ? "i > 0" : NULL,
                                                .map = "r.v[0] = 1;", .combine = "b")),
                               BUILD(.target = "sm_90", .kernel = "columns", .block_size = 1024)));
}

TEST(an_unknown_architecture_is_named) {
    require_nvrtc(compile_sum("sm_80"));
    assert_refused(compile_sum("sm_999"), JF_ERROR_NO_COMPILER, "does not know sm_999");
    assert_refused(compile_sum("sm90"), JF_ERROR_ARGUMENT, "unknown target 'sm90'");
}

SUITE(nvrtc, CASE(signal_handlers_and_the_locale_are_left_as_they_were),
      CASE(every_kernel_compiles_for_three_generations),
      CASE(the_largest_blocks_fit_in_shared_memory), CASE(an_unknown_architecture_is_named))
