/* The binary files that the command reads and writes. */
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/folders.h"

static const int16_t SIX[] = {1, 2, 3, 4, 5, 6};

/* It spells out the order of its elements: (1, 2, 3) gives 123. */
#define DIGITS                                                                                     \
    "--acc", "i64 value, i64 scale", "--map", "{x, 10}", "--combine",                              \
        "{a.value * b.scale + b.value, a.scale * b.scale}"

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

TEST(bad_files_are_named_for_what_they_are) {
    const struct {
        const char *path, *words;
    } cases[] = {
        {"/no/such.npy", "can't read /no/such.npy: No such file"},
        {scratch_folder, "is a folder"},
        {TEXT_FILE(".npy", ""), "is empty"},
        {file_of(".bin", SIX, sizeof SIX), "give its --dtype"},
        {TEXT_FILE(".gz", "\x1f\x8b\x08"), "zcat"},
        {TEXT_FILE(".npy", "PK\3\4"), "zip archive"},
        {npy_with_header(9, "{}", "", 0), "version 9.0"},
        {npy_with_header(1, "{'descr': '<i2'}", "", 0), "damaged"},
        {file_of(".npy", "\x93NUMPY\2\0\xff\xff\xff\xff", 12), "claims to be 4294967295 bytes"},
        {npy_file("<i2", "-1,", SIX, 2), "damaged"},
        {npy_file("<i2", "99999999999999999999,", SIX, 2), "damaged"},
        {npy_file("<i2", "4611686018427387904, 4", SIX, 2), "more than 2^63 bytes"},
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

TEST(a_file_with_no_dimensions_has_one_element) {
    assert_prints(JITFOLD("reduce", "sum,argmax", npy_file("<f8", "", &(double){6.25}, 8)),
                  "6.25 0\n");
}

TEST(raw_files_take_a_type_a_shape_and_a_skip) {
    const char *file = file_of(".bin", SIX, sizeof SIX);
    assert_prints(JITFOLD("reduce", "sum", file, "--dtype", "i16"), "21\n");
    assert_prints(
        JITFOLD("reduce", "sum", file, "--dtype", "int16", "--shape", "2,-1", "--axis", "1"),
        "6\n15\n");
    assert_prints(JITFOLD("reduce", "first", file, "--dtype", ">u2", "--skip", "2"), "512\n");
    assert_prints(JITFOLD("reduce", "sum", file_of(".bin", "\xff\x01\x00\x02\x00", 5), "--dtype",
                          "u16", "--skip", "1"),
                  "3\n");
    assert_prints(JITFOLD("reduce", "sum", file_of(".bin", "\xc0\x3f", 2), "--dtype", "bf16"),
                  "1.5\n");
    assert_fails(JITFOLD("reduce", "sum", file, "--dtype", "f64"), 1, "ends inside an element");
    assert_fails(JITFOLD("reduce", "sum", file, "--dtype", "f4"), 2, "not 'f4'");
    assert_fails(JITFOLD("reduce", "sum", file, "--dtype", "u8", "--shape", "-1,-1"), 2,
                 "one may be -1");
    assert_fails(JITFOLD("reduce", "sum", TEXT_FILE(".txt", "1 2\n"), "--dtype", "f32"), 1,
                 "looks like text");
    assert_fails(JITFOLD("reduce", "sum", TEXT_FILE(".txt", "1 2\n"), "--dtype", "f8e4m3"), 1,
                 "looks like text");
    assert_fails(JITFOLD("reduce", "sum", npy_file("<i2", "1,", SIX, 2), "--dtype", "f32"), 2,
                 "has its own");
    assert_fails(JITFOLD("reduce", "sum", npy_file("<i2", "1,", SIX, 2), "--shape", "1"), 2,
                 "need --dtype");
}

TEST(complex_numbers_have_two_components) {
    const char *file = npy_file("<c8", "2,", (float[]){3, 4, 5, -12}, 16);
    assert_prints(JITFOLD("reduce", "sum", file), "8 -8\n");
    assert_prints(JITFOLD("reduce", "max", file, "--map", "sqrt(x[0] * x[0] + x[1] * x[1])"),
                  "13\n");
    assert_prints(JITFOLD("reduce", "sum", npy_file(">c8", "", "\x3f\x80\0\0\x40\0\0\0", 8)),
                  "1 2\n");
    assert_prints(JITFOLD("reduce", "norm1", file, "--inputs", "z"), "18\n");
    assert_prints(JITFOLD("reduce", "max", file, "--inputs", "z[2]"), "5 4\n");
    assert_fails(JITFOLD("reduce", "sum", file, "--inputs", "f32 z"), 1, "its parts as z[2]");
}

/* Two records of 21 bytes, so that no field is aligned. */
static char *orders(void) {
    static const char records[] = "a\0\0\0"
                                  "\0\3"
                                  "?"
                                  "\0\0\0\0\0\0\xf8\x3f"
                                  "\1\0\2\0"
                                  "\7"
                                  "\10"
                                  "b\0\0\0"
                                  "\0\5"
                                  "?"
                                  "\0\0\0\0\0\0\0\x40"
                                  "\3\0\4\0"
                                  "\11"
                                  "\12";
    return npy_with_header(
        3,
        "{'descr': [('name', '<U1'), ('qty', '>i2'), ('', '|V1'), (('title', 'Price'), '<f8'), "
        "('at', '<i2', (2,)), ('size', [('w', '|u1'), ('h', '|u1')])], 'fortran_order': False, "
        "'shape': (2,), }",
        records, sizeof records - 1);
}

TEST(the_fields_of_a_structured_array_are_inputs) {
    const char *file = orders();
    assert_prints(JITFOLD("reduce", "sum", file, "--map", "Price * qty"), "14.5\n");
    assert_prints(run_shell("cat %s | jitfold reduce sum - --map 'Price * qty'", file), "14.5\n");
    assert_prints(JITFOLD("reduce", "sum", file, "--column", "price"), "3.5\n");
    assert_prints(JITFOLD("reduce", "sum", file, "--column", "at"), "4 6\n");
    assert_prints(JITFOLD("reduce", "sum", file, "--column", "size_h,qty", "--map", "x - y"),
                  "10\n");
    assert_prints(
        JITFOLD("reduce", file, "--spec",
                TEXT_FILE(".jf", "[gap]\ninputs = price, qty\nmap = price - qty\nop = sum\n")),
        "-4.5\n");
    assert_fails(JITFOLD("reduce", "sum", file), 1,
                 "has the fields name, qty, Price, at, size_w, size_h");
    assert_fails(JITFOLD("reduce", "sum", file, "--column", "name"), 1,
                 "holds '<U1' in the field name");
    assert_fails(JITFOLD("reduce", "sum", file, "--column", "cost"), 1, "no column 'cost'");
    assert_fails(JITFOLD("reduce", "sum", npy_file("<i2", "1,", SIX, 2), "--column", "a"), 2,
                 "there is neither");
}

TEST(results_as_npy) {
    const char *file = npy_file("<i2", "2, 3", SIX, sizeof SIX);
    const char *saved = fresh_path(".npy");
    size_t size = 0;
    assert_prints(JITFOLD("reduce", "min,mean", file, "--axis", "0", "-o", saved), "");
    assert_contains(read_file(saved, &size) + 10,
                    "{'descr': [('min', '<i2'), ('', '|V6'), ('mean', '<f8'), ], 'fortran_order': "
                    "False, 'shape': (3, ), }");
    assert_int_equal(size % 64, 3 * 16);
    assert_prints(JITFOLD("reduce", "sum", saved, "--map", "mean"), "10.5\n");
    assert_prints(
        run_shell("jitfold reduce sum %s --inputs 'p[3]' -o - | jitfold reduce sum - --every 1",
                  file),
        "5\n7\n9\n");
    assert_fails(JITFOLD("reduce", "sum", file, "-o", fresh_path(".csv")), 2,
                 "redirect the output");
    assert_fails(JITFOLD("reduce", "sum", file, "-o", "/no/such.npy"), 1,
                 "can't write /no/such.npy");
    assert_fails(JITFOLD("reduce", "sum", file, "-o", "/dev/full"), 1, "No space left");

    if (run_shell("python3 -c 'import numpy'").status != 0 &&
        getenv("JITFOLD_TEST_NEEDS_NUMPY") == NULL)
        SKIP_BECAUSE("opening the file with NumPy needs NumPy");
    assert_prints(
        run_shell(
            "python3 -c 'import numpy; a = numpy.load(\"%s\"); print(a.dtype.names, a.tolist())'",
            saved),
        "('min', 'mean') [(1, 2.5), (2, 3.5), (3, 4.5)]\n");
}

TEST(a_failed_run_leaves_the_old_file_and_nothing_else) {
    const char *folder = fresh_path("");
    const char *saved = format_text("%s/out.npy", folder);
    assert_int_equal(mkdir(folder, 0700), 0);
    write_file(saved, "old", 3);
    assert_fails(JITFOLD("reduce", "sum", "--count", "9", "--map", "i +", "-o", saved), 1, "map:1");
    assert_fails(JITFOLD("reduce", "sum", "--count", "9", "--map", "100 % (i - 5)", "-o", saved), 1,
                 "divided by zero");
    assert_fails(
        JITFOLD("reduce", "sum", "--count", "9", "--map", "((const i64 *)(8 * i))[1]", "-o", saved),
        1, "crashed");
    assert_prints(JITFOLD("reduce", "sum", "--count", "1"), "0\n");
    assert_int_not_equal(
        run_shell("ulimit -f 200; jitfold reduce sum --count 999999 --every 1 -o %s", saved).status,
        0);
    assert_string_equal(read_file(saved, NULL), "old");
    assert_int_equal(list_folder(folder, NULL), 1);
}

TEST(results_as_json) {
    const char *odd = npy_file("<f8", "2, 2", (double[]){NAN, 1e300, -INFINITY, 0.5}, 32);
    assert_prints(JITFOLD("reduce", "max", odd, "--json"), "\"nan\"\n");
    assert_prints(JITFOLD("reduce", "min,any", odd, "--axis", "1", "--json"),
                  "[{\"min\": \"nan\", \"any\": true},\n {\"min\": \"-inf\", \"any\": true}]\n");
    assert_prints(JITFOLD("reduce", "max", odd, "--every", "1", "--json"),
                  "[[\"nan\", 1e+300],\n [\"-inf\", 0.5]]\n");
    assert_prints(
        JITFOLD("reduce", "sum", npy_file("<i2", "2, 3", SIX, 12), "--inputs", "p[3]", "--json"),
        "[5, 7, 9]\n");
    assert_prints(
        JITFOLD("reduce", "sum", npy_file("<i2", "2, 0, 3", SIX, 0), "--axis", "2", "--json"),
        "[[], []]\n");
}

SUITE(files, CASE(npy_files_of_every_version_and_order), CASE(files_broadcast_as_in_numpy),
      CASE(bad_files_are_named_for_what_they_are), CASE(a_file_with_no_dimensions_has_one_element),
      CASE(raw_files_take_a_type_a_shape_and_a_skip), CASE(complex_numbers_have_two_components),
      CASE(the_fields_of_a_structured_array_are_inputs), CASE(results_as_npy),
      CASE(a_failed_run_leaves_the_old_file_and_nothing_else), CASE(results_as_json))
