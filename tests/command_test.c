/* The jitfold command, run as a user would run it. */
#include <float.h>
#include <math.h>

#include "support/definition.h"
#include "support/process.h"

static const int16_t SIX[] = {1, 2, 3, 4, 5, 6};

TEST(a_custom_dot_product_and_a_sum) {
    const int64_t count = 100003;
    const float *x = random_floats(1, count);
    const float *y = random_floats(2, count);
    float *products = host_memory((size_t)count * sizeof *products);
    for (int64_t k = 0; k < count; k++)
        products[k] = x[k] * y[k];
    const char *x_file = npy_file("<f4", "100003,", x, (size_t)count * sizeof *x);
    const char *y_file = npy_file("<f4", "100003,", y, (size_t)count * sizeof *y);

    float wanted = 0;
    defined_fold(products, sizeof wanted, count, add_f32, &wanted);
    ending ended = JITFOLD("reduce", x_file, y_file, "--map", "x * y", "--combine", "a + b");
    assert_true(strtof(ended.out, NULL) == wanted);
    defined_fold(x, sizeof wanted, count, add_f32, &wanted);
    ended = JITFOLD("reduce", "sum", x_file);
    assert_true(strtof(ended.out, NULL) == wanted);
    assert_prints(JITFOLD("reduce", "sum", x_file, "--device", "cpu", "--threads", "3"), ended.out);
    assert_prints(JITFOLD("reduce", "--strategy=two-pass", "sum", "--block-size", "64", x_file),
                  ended.out);
    assert_prints(run_command(x_file, (const char *const[]){"reduce", "sum", "-", NULL}),
                  ended.out);
}

TEST(numbers_print_with_the_fewest_digits_that_read_back) {
    const double doubles[] = {0.1,     -0.0,    5000,   1e15,    1e16, 1e-4,      1.5e-5,
                              123.456, DBL_MAX, 5e-324, 0x1p-44, NAN,  -INFINITY, 1.0 / 3};
    assert_prints(JITFOLD("reduce", npy_file("<f8", "14,", doubles, sizeof doubles), "--inputs",
                          "v[14]", "--combine", "a"),
                  "0.1 -0 5000 1000000000000000 1e+16 0.0001 1.5e-05 123.456 "
                  "1.7976931348623157e+308 5e-324 5.684341886080802e-14 nan -inf "
                  "0.3333333333333333\n");
    assert_prints(JITFOLD("reduce", "--count", "1", "--acc", "f32 f[2], i8 s, u64 u, i64 l, bool t",
                          "--map", "{0.1, 16777216, -128, UINT64_MAX, INT64_MIN, 5}", "--combine",
                          "a"),
                  "0.1 16777216 -128 18446744073709551615 -9223372036854775808 1\n");
}

TEST(bad_usage_exits_with_2_and_other_failures_with_1) {
    const char *file = npy_file("<i2", "6,", SIX, sizeof SIX);
    assert_fails(run_command(NULL, (const char *const[]){NULL}), 2, "name a command");
    assert_fails(JITFOLD("fold"), 2, "unknown command 'fold'");
    assert_fails(JITFOLD("reduce", file), 2, "say what to fold with");
    assert_fails(JITFOLD("reduce", "sum"), 2, "name a file");
    assert_fails(JITFOLD("reduce", "sum", file, "--frob"), 2, "unknown flag '--frob'");
    assert_fails(JITFOLD("reduce", "sum", file, "--thr", "2"), 2, "unknown flag '--thr'");
    assert_fails(JITFOLD("reduce", "sum", file, "-vq"), 2, "unknown flag '-q'");
    assert_fails(JITFOLD("reduce", "sum", file, "--map"), 2, "--map needs a value");
    assert_fails(JITFOLD("reduce", "sum", file, "--map", "x", "--map", "x"), 2, "given twice");
    assert_fails(JITFOLD("reduce", "sum", file, "--threads", "0"), 2, "from 1 up, not '0'");
    assert_fails(JITFOLD("reduce", "sum", file, "--strategy", "fast"), 2, "not 'fast'");
    assert_fails(JITFOLD("reduce", "sum", file, "--arch", "sm_90"), 2, "takes no --arch");
    assert_fails(JITFOLD("devices", "extra"), 2, "unexpected 'extra'");

    assert_fails(
        JITFOLD("reduce", file, "--combine", "a + c"), 1,
        "combine:1:5: 'c' is not declared; this snippet sees a, b\n    a + c\n        ^\n");
    assert_fails(JITFOLD("reduce", "sum", file, "--acc", "f65"), 1, "unknown type 'f65'");
    assert_fails(JITFOLD("reduce", "sum", file, "--inputs", "f32 x"), 1, "its data is i16");
    assert_fails(JITFOLD("reduce", "sum", file, "--inputs", "m[4]"), 1, "must end in 4");
    assert_fails(JITFOLD("reduce", "sum", file, "--device", "cuda:99"), 1,
                 jf_device_count() > 1 ? "no cuda:99" : "can't use a GPU");
}

TEST(verbose_tells_the_device_the_cache_and_the_speed) {
    const char *file = npy_file("<i2", "6,", SIX, sizeof SIX);
    const char *folder = fresh_path("");
    assert_contains(JITFOLD("reduce", "sum", file, "-v", "--cache-dir", folder).err, "cache miss");
    const ending again = JITFOLD("reduce", "sum", file, "-v", "--cache-dir", folder);
    assert_string_equal(again.out, "21\n");
    assert_contains(again.err, format_text("device: %s", device_name()));
    assert_contains(again.err, "cache hit");
    assert_contains(again.err, device_under_test == ON_CPU ? "plan: tiles" : "plan: rows");
    assert_int_equal(strstr(again.err, "step 1: rows") != NULL, device_under_test != ON_CPU);
    assert_contains(again.err, "GB/s");
}

TEST(verbose_needs_no_more_kernels_than_the_fold) {
    const char *file = npy_file("<i2", "6,", SIX, sizeof SIX);
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    assert_prints(JITFOLD("reduce", "sum", file, "--every", "3"), "6\n15\n");
    set_variable("JITFOLD_COMPILE", "never");
    const ending verbose = JITFOLD("reduce", "sum", file, "--every", "3", "-v");
    assert_int_equal(verbose.status, 0);
    assert_string_equal(verbose.out, "6\n15\n");
}

TEST(source_is_for_the_first_device_of_a_list) {
    const char *alone = JITFOLD("source", "sum").out;
    set_variable("JITFOLD_DEVICE", format_text("%s , cpu", device_name()));
    assert_prints(JITFOLD("source", "sum"), alone);
    set_variable("JITFOLD_DEVICE", ",cpu");
    assert_fails(JITFOLD("source", "sum"), 2, "empty name");
}

TEST(devices_source_help_and_version) {
    assert_contains(JITFOLD("devices").out,
                    device_under_test == ON_CPU ? "cpu\tlinux-" : "cuda:0\tsm_");
    const ending cuda = JITFOLD("source", "--types", "f32", "--combine", "a + b /* mine */",
                                "--arch", "sm_90", "--block-size", "128");
    assert_contains(cuda.out, "--fmad=false");
    assert_contains(cuda.out, "#define JF_BLOCK_SIZE 128\n");
    assert_contains(cuda.out, "a + b");
    assert_contains(JITFOLD("source", "sum", "--types", "u8", "--arch", "cpu").out,
                    "-ffp-contract=off");
    assert_fails(JITFOLD("source", "sum", "--arch", "cpu", "--kernel", "rows"), 1, "it has tiles");
    assert_contains(JITFOLD("--help").out, "usage: jitfold reduce");
    assert_prints(JITFOLD("reduce", "--help"), JITFOLD("--help").out);
    assert_prints(JITFOLD("--version"), format_text("jitfold %d.%d.%d\n", JF_VERSION_MAJOR,
                                                    JF_VERSION_MINOR, JF_VERSION_PATCH));
}

/* Every flag in the table of options is in the help and in the man page. */
TEST(every_flag_is_documented) {
    const char *help = JITFOLD("--help").out;
    const char *page = run_shell("tr -d '\\\\' <docs/jitfold.1").out;
    size_t count = 0;
    for (const char *at = read_file("tools/command/options.c", NULL);
         (at = strstr(at, "\n    {\"")) != NULL; count++) {
        at += strlen("\n    {\"");
        const char *flag = format_text("--%.*s", (int)strcspn(at, "\""), at);
        assert_contains(help, flag);
        assert_contains(page, flag);
    }
    assert_true(count > 40);
}

SUITE(command, CASE(every_flag_is_documented), CASE(a_custom_dot_product_and_a_sum),
      CASE(numbers_print_with_the_fewest_digits_that_read_back),
      CASE(bad_usage_exits_with_2_and_other_failures_with_1),
      CASE(verbose_tells_the_device_the_cache_and_the_speed),
      CASE(verbose_needs_no_more_kernels_than_the_fold),
      CASE(source_is_for_the_first_device_of_a_list), CASE(devices_source_help_and_version))
