/* The jitfold command, run as a user would run it. */
#include <float.h>
#include <math.h>
#include <unistd.h>

#include "support/definition.h"
#include "support/process.h"

static const int16_t SIX[] = {1, 2, 3, 4, 5, 6};

/* It spells out the order of its elements: (1, 2, 3) gives 123. */
#define DIGITS                                                                                     \
    "--acc", "i64 value, i64 scale", "--map", "{x, 10}", "--combine",                              \
        "{a.value * b.scale + b.value, a.scale * b.scale}"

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

TEST(npy_files_of_every_version_and_order) {
    const char *dict = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }";
    for (int version = 1; version <= 3; version++)
        assert_prints(JITFOLD("reduce", npy_with_header(version, dict, SIX, sizeof SIX), DIGITS),
                      "123456 1000000\n");
    const char *fortran = "{\"shape\":(2L,3L),\"fortran_order\":True,\"descr\":\"<i2\"}";
    assert_prints(JITFOLD("reduce", npy_with_header(1, fortran, SIX, sizeof SIX), DIGITS),
                  "135246 1000000\n");
    assert_prints(JITFOLD("reduce", npy_file(">i2", "2,", "\0\7\0\3", 4), DIGITS), "73 100\n");
    assert_prints(JITFOLD("reduce", "sum", npy_file("<i2", "", SIX, 2)), "1\n");
    assert_prints(JITFOLD("reduce", "sum", npy_file("<i2", "5, 0", SIX, 0)), "0\n");
    assert_prints(
        JITFOLD("reduce", "sum", "--inputs", "p[3]", npy_with_header(1, fortran, SIX, 12)),
        "3 7 11\n");
}

TEST(files_broadcast_as_in_numpy) {
    const char *column = npy_file("<i2", "2, 1", SIX, 4);
    const char *row = npy_file("<i2", "3,", SIX, 6);
    assert_prints(JITFOLD("reduce", column, row, "--acc", "i64 value, i64 scale", "--map",
                          "{x * y, 10}", "--combine",
                          "{a.value * b.scale + b.value, a.scale * b.scale}"),
                  "123246 1000000\n");
    assert_fails(JITFOLD("reduce", "sum", row, npy_file("<i2", "6,", SIX, 12), "--map", "x * y"), 1,
                 "has the shape (3,), but");
}

static char *text_file(const char *text) {
    char *path = fresh_path(".npy");
    write_file(path, text, strlen(text));
    return path;
}

TEST(bad_files_are_named_for_what_they_are) {
    const struct {
        const char *path, *words;
    } cases[] = {
        {"/no/such.npy", "can't read /no/such.npy: No such file"},
        {scratch_folder, "Is a directory"},
        {text_file(""), "is empty"},
        {text_file("1 2 3\n"), "is not a .npy file"},
        {text_file("PK\3\4"), "zip archive"},
        {npy_with_header(9, "{}", "", 0), "version 9.0"},
        {npy_with_header(1, "{'descr': '<i2'}", "", 0), "damaged"},
        {npy_with_header(1, "{'descr': [('a', '<i2')]}", "", 0), "structured array"},
        {npy_file("<i2", "-1,", SIX, 2), "damaged"},
        {npy_file("<i2", "99999999999999999999,", SIX, 2), "damaged"},
        {npy_file("<i2", "4611686018427387904, 4", SIX, 2), "more than 2^64 bytes"},
        {npy_file("<i2", "7,", SIX, 12), "promises 14 bytes of data, but 12 follow"},
        {npy_file("<i2", "5,", SIX, 12), "2 bytes after the array"},
        {npy_file("<i2", "1,1,1,1,1,1,1,1,1", SIX, 2), "9 dimensions"},
        {npy_file("|O", "1,", SIX, 8), "Python objects"},
        {npy_file("<U3", "1,", SIX, 12), "'<U3'"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_fails(JITFOLD("reduce", "sum", cases[k].path), 1, cases[k].words);

    const char *whole = npy_file("<i2", "6,", SIX, sizeof SIX);
    for (off_t size = 75; size > 0; size -= size > 13 ? 7 : 1) {
        assert_int_equal(truncate(whole, size), 0);
        assert_fails(JITFOLD("reduce", "sum", whole), 1, "cut short");
    }
}

TEST(bad_usage_exits_with_2_and_other_failures_with_1) {
    const char *file = npy_file("<i2", "6,", SIX, sizeof SIX);
    assert_fails(run_command(NULL, (const char *const[]){NULL}), 2, "name a command");
    assert_fails(JITFOLD("fold"), 2, "unknown command 'fold'");
    assert_fails(JITFOLD("reduce", file), 2, "say what to fold with");
    assert_fails(JITFOLD("reduce", "sum"), 2, "name a .npy file");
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
    assert_contains(again.err, "GB/s");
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

SUITE(command, CASE(a_custom_dot_product_and_a_sum),
      CASE(numbers_print_with_the_fewest_digits_that_read_back),
      CASE(npy_files_of_every_version_and_order), CASE(files_broadcast_as_in_numpy),
      CASE(bad_files_are_named_for_what_they_are),
      CASE(bad_usage_exits_with_2_and_other_failures_with_1),
      CASE(verbose_tells_the_device_the_cache_and_the_speed), CASE(devices_source_help_and_version))
