/* Kernels built ahead of time, and served where nothing may be compiled. */
#include <sys/stat.h>
#include <unistd.h>

#include "support/folders.h"
#include "support/groups.h"

static const char *own_target(void) {
    jf_device_info info = JF_DEVICE_INFO_INIT;
    assert_ok(jf_context_device(context, &info));
    return format_text("%s", info.target);
}

/* Enough for a small whole array, and so one compile. */
static const char *first_kernel(void) {
    return device_under_test == ON_CPU ? "tiles" : "rows";
}

static void take_compilers_away(void) {
    set_variable("JITFOLD_NVRTC", "/no/nvrtc");
    set_variable("JITFOLD_CC", "/no/cc");
}

/* ---- Serving ---- */

static const probe WORD = {JF_TYPE_U32, .width = 1};

static void run_every_grouping(void) {
    enum {
        ROWS = 3000
    };
    int64_t keys[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        keys[row] = (int64_t)(row % 7 % 3);
    const grouped_job cuts[] = {
        {.grouping = JF_GROUPING_AXES, .axes = 3},
        {.grouping = JF_GROUPING_AXES, .axes = 1},
        {.grouping = JF_GROUPING_AXES, .axes = 2},
        {.grouping = JF_GROUPING_EVERY, .every = 1000},
        {.grouping = JF_GROUPING_OFFSETS, .numbers = (int64_t[]){0, 2000, 2003, ROWS}, .count = 3},
        {.grouping = JF_GROUPING_GROUPS, .numbers = keys, .count = 3},
        {.grouping = JF_GROUPING_AXES, .axes = 1, .group_count = 5}};
    for (size_t k = 0; k < 4 * COUNT_OF(cuts); k++) {
        grouped_job job = cuts[k / 4];
        job.ndim = 2;
        job.shape[0] = ROWS;
        job.shape[1] = k % 2 == 0 ? 1 : 4;
        job.number_type = JF_TYPE_I32;
        pack_inputs(&job);
        job.inputs[0].skipped = (int64_t)(k / 2 % 2);
        for (; job.scan <= JF_SCAN_INCLUSIVE; job.scan++)
            check_grouped(reducer_for_probe(&WORD), &WORD, &job, k);
    }
}

static void check_served_by(const char *target) {
    const char *built = fresh_path("");
    const char *shipped = fresh_path("");
    jf_reducer *reducer = reducer_for_probe(&WORD);
    assert_ok(jf_precompile(context_with(OPTIONS(.device = "cpu", .cache_dir = built)),
                            BATCH(.reducers = &reducer, .reducer_count = 1, .targets = target)));
    assert_int_equal(rename(built, shipped), 0);
    take_compilers_away();
    use_context(OPTIONS(.cache_dir = shipped, .compile = JF_COMPILE_NEVER));
    run_every_grouping();
    assert_int_equal(stats_of(context).disk_hits, list_folder(shipped, NULL));
    assert_int_equal(stats_of(context).misses, 0);
}

TEST(a_folder_serves_every_grouping) {
    check_served_by(own_target());
}

TEST(so_does_one_for_an_older_target) {
    const char *level = strrchr(own_target(), '-');
    check_served_by(
        level != NULL
            ? format_text("%.*s-base", (int)(strlen(own_target()) - strlen(level)), own_target())
            : "compute_75");
}

/* Its folds are all by a table, but its partials are joined as any are. */
TEST(a_folder_serves_the_partials_of_a_histogram) {
    const char *folder = fresh_path("");
    const jf_spec *spec = SPEC(.op = "count", .key = "i % 5");
    jf_reducer *reducer = reducer_for(spec);
    assert_ok(jf_precompile(context_at(folder), BATCH(.reducers = &reducer, .reducer_count = 1,
                                                      .targets = own_target())));
    reducer =
        reducer_in(context_with(OPTIONS(.cache_dir = folder, .compile = JF_COMPILE_NEVER)), spec);
    for (int64_t groups = 1; groups <= 9; groups++) {
        int64_t counts[9];
        jf_partial *partial = NULL;
        jf_job job =
            JOB(.ndim = 1, .shape = (int64_t[]){20}, .group_count = groups, .skips_keys = 1);
        assert_ok(jf_partial_create_for(reducer, &job, &partial));
        job.shape = (int64_t[]){10};
        for (int64_t origin = 0; origin < 20; origin += 10)
            assert_ok(jf_partial_feed_block(partial, &job, &origin, NULL));
        assert_ok(jf_partial_finish(partial, 20, NULL, 0, counts, (size_t)groups * sizeof *counts));
        jf_partial_destroy(partial);
        for (int64_t k = 0; k < groups; k++)
            assert_int_equal(counts[k], k < 5 ? 4 : 0);
    }
}

static void check_hit(const char *folder, const char *target) {
    const ending ended = JITFOLD("reduce", "sum", "--count", "5", "-v", "--cache-dir", folder);
    assert_string_equal(ended.out, "10\n");
    assert_contains(ended.err, format_text("cache hit: rows/512 for %s\n", target));
}

static void keep_line(void *user, const char *line) {
    if (strstr(line, "cache") == line)
        *(char **)user = format_text("%s", line);
}

TEST(the_nearest_target_serves) {
    if (stand_in == NULL)
        SKIP_BECAUSE("only the stand-in can be any GPU");
    const char *const worst_first[] = {"compute_75", "compute_86", "sm_80", "sm_86", "sm_89"};
    const char *folder = fresh_path("");
    const int usual = stand_in->capability;
    char *line = NULL;
    for (size_t k = 0; k < COUNT_OF(worst_first); k++) {
        assert_int_equal(JITFOLD("precompile", "sum", "--types", "i32", "--map", "x * 2",
                                 "--kernels", "rows", "--arch",
                                 format_text("sm_75,sm_90,compute_90,%s", worst_first[k]),
                                 "--cache-dir", folder)
                             .status,
                         0);
        stand_in->capability = 89;
        fold_in(
            context_with(OPTIONS(.cache_dir = folder, .log = keep_line, .log_user = (void *)&line)),
            2);
        stand_in->capability = usual;
        assert_string_equal(line, format_text("cache hit: rows/512 for %s", worst_first[k]));
    }
}

/* ---- Never compiling ---- */

/* The job must miss, and the command that its message gives must then let it run. */
static void check_advice(const char *const *arguments, const char *result) {
    static const char lead[] = "to build it: jitfold ";
    const ending miss = run_command(NULL, arguments);
    assert_fails(miss, 1, lead);
    const char *advice = strstr(miss.err, lead) + strlen(lead);
    const char *kernel = strstr(miss.err, "the kernel ") + strlen("the kernel ");
    const char *script = script_file(format_text("%s %.*s --kernels %.*s", built_file("jitfold"),
                                                 (int)strlen(advice) - 1, advice,
                                                 (int)strcspn(kernel, "/ "), kernel));
    assert_contains(finish_program(start_program(script, NULL, NULL, ARGUMENTS(NULL))).out,
                    " built, 0 already there, 0 failed");
    assert_prints(run_command(NULL, arguments), result);
}

TEST(a_miss_gives_the_command_that_fills_it) {
    const char *x = npy_file("<i4", "3,", (int32_t[]){1, 2, 3}, 12);
    const char *y = npy_file("<f8", "3,", (double[]){0.5, 0.5, 2}, 24);
    const char *specs = fresh_path(" it's $HOME.jf");
    const char *text = "[weighed]\ninputs = w, v\nmap = w\n  * v\nop = sum\n";
    write_file(specs, text, strlen(text));
    set_variable("JITFOLD_CACHE_DIR", fresh_path(" a `folder`"));
    set_variable("JITFOLD_COMPILE", "never");
    check_advice(ARGUMENTS("reduce", "min,max", x, "--block-size", "64"), "1 3\n");
    check_advice(ARGUMENTS("reduce", "sum", "--count", "4"), "6\n");
    check_advice(ARGUMENTS("reduce", "sum", x, "--map", "i +\n'\\''"), "120\n");
    check_advice(ARGUMENTS("reduce", specs, x, y, "--finish", "-a"), "-7.5\n");
}

TEST(a_miss_says_what_the_folder_holds) {
    const char *folder = fresh_path("");
    const char *other = "sm_75";
    char *entry = NULL;
    set_variable("JITFOLD_COMPILE", "never");
    assert_fails(finish_program(start_fold(folder, 2)), 1,
                 format_text("for %s, of (i32 x) map = x * 2; op = sum\n    %s holds no kernels\n",
                             own_target(), folder));
    jf_context *builder = context_with(OPTIONS(.cache_dir = folder, .compile = JF_COMPILE_AUTO));
    fold_in(builder, 3);
    assert_fails(finish_program(start_fold(folder, 2)), 1, "holds 1 other kernel\n");

    size_t size = 0;
    list_folder(folder, &entry);
    char *bytes = read_file(entry, &size);
    *(strstr(bytes + 40, "jitfold: ") + strlen("jitfold: ")) = 'X';
    write_file(entry, bytes, size);
    assert_fails(finish_program(start_fold(folder, 2)), 1, "holds kernels of jitfold X.");
    assert_fails(finish_program(start_fold(folder, 3)), 1,
                 format_text("an unusable entry for %s: its checksum is wrong", own_target()));
    if (device_under_test == ON_CPU || strcmp(own_target(), other) == 0)
        return;
    JITFOLD("precompile", "sum", "--types", "i32", "--map", "x * 2", "--kernels", "rows", "--arch",
            other, "--cache-dir", folder);
    assert_fails(finish_program(start_fold(folder, 2)), 1, "holds it only for sm_75");
}

/* ---- The command ---- */

TEST(specs_times_types_are_built_once) {
    const char *specs =
        TEXT_FILE(".jf", "[typed]\ninputs = u8 x\nop = max\n[generic]\ncombine = a + b\n");
    const char *folder = fresh_path("");
    set_variable("JITFOLD_CACHE_DIR", folder);
#define PRECOMPILE(...)                                                                            \
    JITFOLD("precompile", "--kernels", first_kernel(), "--arch", own_target(), __VA_ARGS__)
    assert_contains(PRECOMPILE(specs, "--op", "min", "--op", "first", "--types", "f32,i64").out,
                    "kernels: 7 built, 0 already there, 0 failed; ");
    assert_contains(PRECOMPILE(specs, "last", "-j", "1").out, "1 built, 2 already there");
    assert_contains(PRECOMPILE(format_text("%s:typed", specs), "--force").out,
                    "1 built, 0 already there");
    assert_int_equal(list_folder(folder, NULL), 8);

    /* A spec is the same from a file and from C. */
    float got = 0;
    assert_ok(fold(reducer_in(context_with(OPTIONS(.compile = JF_COMPILE_NEVER)),
                              SPEC(.inputs = "f32 x", .combine = "a + b")),
                   JOB(), (float[]){1, 2}, 2, &got));
    assert_true(got == 3);

    set_variable("JITFOLD_CACHE_LIMIT", "1K");
    assert_contains(PRECOMPILE(specs).err, "past its limit of 1024");
    assert_int_equal(list_folder(folder, NULL), 8);
    set_variable("JITFOLD_CACHE_LIMIT", NULL);
    assert_contains(PRECOMPILE("last", "--block-size", "64").out, device_under_test == ON_CPU
                                                                      ? "0 built, 1 already there"
                                                                      : "1 built, 1 already there");
}

static jf_status stop_batch(void *user, const jf_batch_progress *progress) {
    ((size_t *)user)[progress->outcome]++;
    return JF_ERROR_ARGUMENT;
}

TEST(a_batch_can_be_stopped) {
    size_t outcomes[JF_BATCH_ABANDONED + 1] = {0};
    jf_reducer *reducers[] = {reducer_for(SPEC(.op = "min")), reducer_for(SPEC(.op = "max"))};
    assert_refused(
        jf_precompile(context_at(fresh_path("")),
                      BATCH(.reducers = reducers, .reducer_count = 2, .targets = "cpu",
                            .threads = 1, .progress = stop_batch, .progress_user = outcomes)),
        JF_ERROR_ARGUMENT, "stopped by its progress function");
    assert_int_equal(outcomes[JF_BATCH_BUILT], 1);
    assert_int_equal(outcomes[JF_BATCH_ABANDONED], 5);
}

TEST(bad_specs_are_told_once_and_the_rest_are_built) {
    const char *specs =
        TEXT_FILE(".jf", "[good]\nop = sum\n\n[typo]\ncombine = a + c\n[bare]\nmap = x\n");
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    const ending ended = PRECOMPILE(specs, "/no/such.jf", "max", "--types", "f32,i32");
    assert_int_equal(ended.status, 1);
    assert_contains(ended.out, "4 built, 0 already there, 2 failed");
    assert_contains(ended.err, "/no/such.jf");
    assert_contains(ended.err, format_text("%s:6: in [bare]: the spec needs an 'op'", specs));
    const char *typo = format_text("%s:5:15: combine: ", specs);
    assert_contains(ended.err, typo);
    assert_null(strstr(strstr(ended.err, typo) + 1, typo));
}

TEST(bad_batches_are_named) {
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    assert_fails(JITFOLD("precompile"), 2, "say what to compile");
    assert_fails(JITFOLD("precompile", "sum", "--types", "f32,"), 2, "--types takes types");
    assert_fails(JITFOLD("precompile", "sum", "-j", "0"), 2, "--jobs takes a whole number");
    assert_fails(JITFOLD("precompile", "sum", "--arch", "cpu,sm90"), 1, "unknown target 'sm90'");
    assert_fails(JITFOLD("precompile", "sum", "--arch", "sm_90", "--kernels", "row"), 1,
                 "sm_90 has no kernel 'row'; it has rows, ");
    assert_fails(JITFOLD("precompile", "sum", "--arch", "sm_90", "--kernels", "tables"), 1,
                 "no job of these specs would run");
    assert_refused(jf_precompile(context, BATCH(.reducer_count = 1)), JF_ERROR_ARGUMENT,
                   "reducer 0 of the batch is NULL");

    set_variable("JITFOLD_NVRTC", "/no/nvrtc");
    const ending ended = JITFOLD("precompile", "sum", "--arch", "sm_90,cpu");
    assert_contains(ended.out, "3 built, 0 already there, 12 failed");
    ended.out[0] = '\0';
    assert_fails(ended, 1, "/no/nvrtc");
}

TEST(only_the_default_targets_start_the_driver) {
    const char *folder = fresh_path("");
    const char *kernels = device_under_test == ON_CPU ? "tiles" : "rows,rows-strided";
    if (device_under_test == ON_CPU && jf_device_count() > 1)
        SKIP_BECAUSE("this machine's default is its GPU");
    set_variable("LD_DEBUG", "files");
    const ending named = JITFOLD("precompile", "max", "--kernels", first_kernel(), "--arch",
                                 own_target(), "--cache-dir", folder);
    const ending own = JITFOLD("precompile", "sum", "--types", "none", "--kernels", kernels,
                               "--cache-dir", folder);
    set_variable("LD_DEBUG", NULL);
    assert_contains(named.out, "1 built");
    assert_null(strstr(named.err, "file=libcuda.so"));
    assert_contains(own.err, "file=libcuda.so");

    take_compilers_away();
    if (device_under_test == ON_CPU)
        assert_prints(JITFOLD("reduce", "sum", "--count", "5", "--cache-dir", folder), "10\n");
    else
        check_hit(folder, own_target());
}

TEST(compiles_run_side_by_side_and_show_progress_on_a_terminal) {
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    require_two_compilers_at_once();
    assert_contains(JITFOLD("precompile", "min", "max", "--arch", "cpu", "-j", "2").out, "6 built");

    set_variable("JITFOLD_CC", script_file("sleep 0.4; exec cc \"$@\""));
    const ending shown = run_on_terminal(
        NULL, ARGUMENTS("precompile", "sum", "--arch", "cpu", "--kernels", "tiles"));
    assert_contains(shown.err, "] 1 of 1: tiles for ");
    assert_string_equal(strrchr(shown.err, '\r'), "\r\033[K");
    assert_string_equal(JITFOLD("precompile", "prod", "--arch", "cpu").err, "");
}

/* NVRTC opens its builtins by bare name. */
TEST(nvrtc_off_the_loaders_path_finds_its_builtins) {
    if (stand_in == NULL)
        SKIP_BECAUSE("only the stand-in's builtins are sure to be off that path");
    const char *folder = fresh_path("");
    const char *nvrtc = format_text("%s/libnvrtc.so.13", folder);
    assert_int_equal(mkdir(folder, 0700) | symlink(built_file("tests/sim/libnvrtc.so.13"), nvrtc),
                     0);
    set_variable("LD_LIBRARY_PATH", NULL);
    set_variable("JITFOLD_NVRTC", nvrtc);
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    assert_contains(PRECOMPILE("sum").err, "can't open libnvrtc-builtins.so.13.99");
    assert_int_equal(symlink(built_file("tests/sim/libnvrtc-builtins.so.13.99"),
                             format_text("%s/libnvrtc-builtins.so.13.99", folder)),
                     0);
    assert_contains(PRECOMPILE("sum").out, "1 built");
}

TEST(half_floats_need_no_toolkit_header) {
    const uint16_t halves[] = {0x3800, 0x3d00, 0x4000};
    assert_null(
        strstr(JITFOLD("source", "sum", "--types", "f16", "--arch", "sm_90").out, "\n#include <"));
    assert_prints(JITFOLD("reduce", "sum", npy_file("<f2", "3,", halves, sizeof halves)), "3.75\n");
}

SUITE(precompile, CASE(a_folder_serves_every_grouping), CASE(so_does_one_for_an_older_target),
      CASE(a_folder_serves_the_partials_of_a_histogram), CASE(the_nearest_target_serves),
      CASE(a_miss_gives_the_command_that_fills_it), CASE(a_miss_says_what_the_folder_holds),
      CASE(specs_times_types_are_built_once), CASE(bad_specs_are_told_once_and_the_rest_are_built),
      CASE(a_batch_can_be_stopped), CASE(bad_batches_are_named),
      CASE(only_the_default_targets_start_the_driver),
      CASE(compiles_run_side_by_side_and_show_progress_on_a_terminal),
      CASE(nvrtc_off_the_loaders_path_finds_its_builtins), CASE(half_floats_need_no_toolkit_header))
