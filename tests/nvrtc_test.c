/* The real NVRTC, which needs no GPU, compiles the real kernels. */
#include <locale.h>
#include <signal.h>

#include "support/definition.h"
#include "support/folders.h"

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

static const char *const GENERATIONS[] = {"sm_75", "sm_90", "sm_120"};

/* The generations take turns, so that each pair of a spec, a kernel and a generation is met. */
static void compile_in_turns(const jf_spec *const *specs, size_t spec_count,
                             const char *const *kernels, size_t kernel_count) {
    require_nvrtc(compile_sum("compute_75"));
    for (size_t spec = 0; spec < spec_count; spec++)
        for (size_t kernel = 0; kernel < kernel_count; kernel++)
            assert_ok(jf_reducer_compile(
                reducer_for(specs[spec]),
                BUILD(.target = GENERATIONS[(spec + kernel) % COUNT_OF(GENERATIONS)],
                      .kernel = kernels[kernel], .block_size = (spec + kernel / 2) % 2 * 1024)));
}

/* Between them, these specs reach every conditional part of the templates. */
TEST(every_kernel_compiles_for_three_generations) {
    const jf_spec *specs[] = {
        SPEC(.inputs = "f32 x", .op = "sum", .order = "any"),
        SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT),
        SPEC(.inputs = "f16 x, bool y, u8 z[3]", .params = "f32 limit", .where = "y && x < limit",
             .map = "max(x, z[1])", .op = "min, argmax", .finish = "sqrt(a.min) / n", .out = "f64"),
        SPEC(.acc = "u16 bins[512]", .map = "r.bins[i % 512] = 1;",
             .combine = "for (int k = 0; k < 512; k++) r.bins[k] = a.bins[k] + b.bins[k];")};
    const char *const kernels[] = {"rows",           "rows-strided", "ragged",
                                   "ragged-strided", "columns",      "columns-strided",
                                   "seams",          "scan",         "sort"};
    compile_in_turns(specs, COUNT_OF(specs), kernels, COUNT_OF(kernels));
}

TEST(so_do_the_kernels_for_small_elements) {
    const jf_spec *specs[] = {SPEC(.inputs = "f32 x, f32 y", .map = "x * y", .op = "sum"),
                              SPEC(.inputs = "u32 m[3], u8 y", .map = "{m[0], m[1], m[2], y}",
                                   .acc = "u32 m[4]", .combine = MATRIX_PRODUCT),
                              SPEC(.inputs = "f16 x, bool y, f64 z", .where = "y", .map = "x * z",
                                   .op = "min, argmax, var")};
    const char *const kernels[] = {"short", "boxes", "pairs"};
    compile_in_turns(specs, COUNT_OF(specs), kernels, COUNT_OF(kernels));
}

TEST(so_do_the_kernels_for_keys_selections_and_exact_sums) {
    const struct {
        const jf_spec *spec;
        const char *kernel;
    } cases[] = {{SPEC(.inputs = "f16 x", .op = "count", .key = "bin_of(x, 0, 1, 9)"), "tables"},
                 {SPEC(.inputs = "f64 x", .op = "argmax, exact_sum", .where = "x > 0"), "tables"},
                 {SPEC(.inputs = "f32 x, u8 y", .op = "mean", .key = "y"), "keys"},
                 {SPEC(.inputs = "f64 x", .op = "bottom(1024)", .where = "x > 0"), "select"}};
    require_nvrtc(compile_sum("compute_75"));
    for (size_t target = 0; target < COUNT_OF(GENERATIONS); target++)
        for (size_t k = 0; k < COUNT_OF(cases); k++)
            assert_ok(
                jf_reducer_compile(reducer_for(cases[k].spec), BUILD(.target = GENERATIONS[target],
                                                                     .kernel = cases[k].kernel)));
}

/* These inputs have the most bytes to stage, and these accumulators the most to pass between
 * warps. */
TEST(the_largest_blocks_fit_in_shared_memory) {
    const char *const inputs[] = {"u8 x[63]", "f64 x[16]", "u8 x[31]", "u8 x[3]", "u8 x"};
    require_nvrtc(compile_sum("sm_90"));
    for (size_t k = 0; k < COUNT_OF(inputs); k++)
        assert_ok(jf_reducer_compile(
            reducer_for(SPEC(.inputs = inputs[k], .acc = "u8",
                             .map = k < 4 ? "(u8)x[0] + (u8)x[1]" : "x", .combine = "a + b")),
            BUILD(.target = "sm_90", .kernel = "ragged", .block_size = 1024)));
    const jf_spec *specs[] = {
        SPEC(.acc = "u32 v[24]", .map = "r.v[0] = 1;", .combine = "b"),
        SPEC(.acc = "u32 v[256]", .where = "i > 0", .map = "r.v[0] = 1;", .combine = "b"),
        SPEC(.inputs = "f64 x[128]", .where = "i > 0", .op = "mean")};
    const char *const kernels[] = {"rows", "ragged", "columns"};
    for (size_t k = 0; k < COUNT_OF(specs) * COUNT_OF(kernels); k++)
        assert_ok(
            jf_reducer_compile(reducer_for(specs[k / COUNT_OF(kernels)]),
                               BUILD(.target = "sm_90", .kernel = kernels[k % COUNT_OF(kernels)],
                                     .block_size = 1024)));
}

/* The machine code of one kernel for sm_90, from its cache entry. */
static const char *disassemble(const jf_spec *spec, const char *kernel) {
    if (getenv("JITFOLD_TEST_NEEDS_NVRTC") == NULL && run_shell("command -v nvdisasm").status != 0)
        SKIP_BECAUSE("reading machine code needs nvdisasm");
    const char *folder = fresh_path("");
    jf_reducer *reducer = reducer_for(spec);
    require_nvrtc(jf_precompile(context_at(folder), BATCH(.reducers = &reducer, .reducer_count = 1,
                                                          .targets = "sm_90", .kernels = kernel)));
    char *path = NULL;
    size_t size = 0;
    assert_int_equal(list_folder(folder, &path), 1);
    const char *entry = read_file(path, &size);
    const char *cubin = memmem(entry, size, "\177ELF", 4);
    assert_non_null(cubin);
    const ending ended =
        run_shell("nvdisasm -c %s", file_of(".cubin", cubin, size - (size_t)(cubin - entry)));
    assert_int_equal(ended.status, 0);
    return ended.out;
}

/* ACQBULK is the wait for the launch ahead, and PREEXIT lets the next one start. ptxas takes a load
 * marked CONSTANT to be free of any order. */
static void check_waits_first(const jf_spec *spec, const char *kernel) {
    const char *const after_the_wait[] = {" LDG", " LD.", " STG", " ST.", " ATOM", " PREEXIT"};
    const char *code = disassemble(spec, kernel);
    const char *wait = strstr(code, " ACQBULK");
    assert_non_null(wait);
    assert_non_null(strstr(wait, " LDG"));
    assert_null(strstr(code, ".CONSTANT"));
    for (size_t op = 0; op < COUNT_OF(after_the_wait); op++)
        assert_null(
            memmem(code, (size_t)(wait - code), after_the_wait[op], strlen(after_the_wait[op])));
}

TEST(no_kernel_reads_or_admits_the_next_before_it_has_waited) {
    const jf_spec *specs[] = {SPEC(.inputs = "f32 x", .op = "sum"),
                              SPEC(.inputs = "u8 x, f64 y", .params = "const f64 *w",
                                   .map = "w[0] + x * y", .op = "max")};
    const char *const kernels[] = {
        "rows",  "rows-strided", "ragged", "ragged-strided", "columns", "columns-strided",
        "seams", "sort",         "short",  "boxes"};
    for (size_t k = 0; k < COUNT_OF(specs) * COUNT_OF(kernels); k++)
        check_waits_first(specs[k / COUNT_OF(kernels)], kernels[k % COUNT_OF(kernels)]);
    check_waits_first(specs[0], "keys");
    check_waits_first(specs[1], "tables");
    check_waits_first(specs[1], "pairs");
    check_waits_first(specs[0], "scan");
    check_waits_first(SPEC(.inputs = "f32 x", .op = "top(9)"), "select");
}

static size_t count_stores(const char *map) {
    const char *code = disassemble(SPEC(.inputs = "f32 v[4]", .op = "sum", .map = map), "rows");
    size_t count = 0;
    for (; (code = strstr(code + 1, " ST")) != NULL; count++)
        ;
    return count;
}

/* A check is a store, of its report. */
TEST(nothing_is_left_of_a_check_that_can_not_fail) {
    const size_t unchecked = count_stores("r += v[0]; r += v[1]; r += v[2]; r += v[3];");
    assert_int_equal(count_stores("for (int k = 0; k < 4; k++) r += v[k];"), unchecked);
    assert_true(count_stores("for (int k = 0; k <= 4; k++) r += v[k];") > unchecked);
}

/* Its registers are capped, and a spill makes it wait for one load before it starts the next. */
TEST(the_ragged_kernel_of_a_scalar_spills_nothing) {
    assert_null(strstr(disassemble(SPEC(.inputs = "f32 x", .op = "sum"), "ragged"), " STL"));
}

TEST(an_unknown_architecture_is_named) {
    require_nvrtc(compile_sum("sm_80"));
    assert_refused(compile_sum("sm_999"), JF_ERROR_NO_COMPILER, "does not know sm_999");
    assert_refused(compile_sum("sm90"), JF_ERROR_ARGUMENT, "unknown target 'sm90'");
}

SUITE(nvrtc, CASE(signal_handlers_and_the_locale_are_left_as_they_were),
      CASE(every_kernel_compiles_for_three_generations), CASE(so_do_the_kernels_for_small_elements),
      CASE(so_do_the_kernels_for_keys_selections_and_exact_sums),
      CASE(the_largest_blocks_fit_in_shared_memory),
      CASE(no_kernel_reads_or_admits_the_next_before_it_has_waited),
      CASE(nothing_is_left_of_a_check_that_can_not_fail),
      CASE(the_ragged_kernel_of_a_scalar_spills_nothing), CASE(an_unknown_architecture_is_named))
