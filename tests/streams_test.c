/* The command on pipes, on large files and on several devices. */
#include <unistd.h>

#include "support/definition.h"
#include "support/process.h"

#define DIFFERENCE "--map 'x + (f32)(i %% 3)' --combine 'a - b'"

typedef struct sample {
    const char *raw, *npy, *wanted;
} sample;

static sample make_sample(int64_t count) {
    const float *values = random_floats(1, count);
    const size_t size = (size_t)count * sizeof *values;
    float *mapped = host_memory(size);
    float wanted = 0;
    for (int64_t k = 0; k < count; k++)
        mapped[k] = values[k] + (float)(k % 3);
    defined_fold(mapped, sizeof wanted, count, subtract_f32, &wanted);
    sample made = {file_of(".bin", values, size),
                   npy_file("<f4", format_text("%lld,", (long long)count), values, size), NULL};
    made.wanted = run_shell("jitfold reduce %s " DIFFERENCE, made.npy).out;
    assert_true(strtof(made.wanted, NULL) == wanted);
    return made;
}

/* More than one chunk of a pipe, except on the stand-in. */
TEST(files_and_pipes_give_the_same_bits) {
    const sample data = make_sample(stand_in != NULL ? 30003 : 9000003);
    assert_prints(run_shell("jitfold reduce %s --dtype f32 " DIFFERENCE, data.raw), data.wanted);
    assert_prints(run_shell("cat %s | jitfold reduce - " DIFFERENCE, data.npy), data.wanted);
    assert_prints(run_shell("cat %s | jitfold reduce - --dtype f32 " DIFFERENCE, data.raw),
                  data.wanted);
    assert_prints(
        run_shell("cat %s | jitfold reduce - --dtype float32 --skip 128 --shape -1,3 " DIFFERENCE,
                  data.npy),
        data.wanted);
    assert_prints(
        run_shell("cat %s | jitfold reduce - --dtype f32 --every 99999999 " DIFFERENCE, data.raw),
        data.wanted);
    assert_prints(run_shell("cat %s | jitfold reduce sum - %s --dtype f32 --map 'x != y'", data.raw,
                            data.npy),
                  "0\n");
}

TEST(pipes_may_share_a_writer_and_be_broadcast) {
    const sample data = make_sample(stand_in != NULL ? 30003 : 3000003);
    const char *flags[] = {"", "--every 99999999"};
    for (size_t k = 0; k < COUNT_OF(flags); k++)
        assert_prints(run_shell("f=%s; mkfifo $f; tee $f <%s | timeout 100 jitfold reduce sum $f - "
                                "--dtype f32 --map 'x != y' %s",
                                fresh_path(""), data.raw, flags[k]),
                      "0\n");
    assert_prints(run_shell("printf '\\2' | jitfold reduce sum %s - --dtype u8 --map 'x * y'",
                            file_of("", "\1\2\3", 3)),
                  "12\n");
    assert_fails(run_shell("echo 1 | TMPDIR=/no/such jitfold reduce sum -"), 1, "set TMPDIR");
}

TEST(several_devices_give_the_bits_of_one) {
    const char *devices = stand_in != NULL              ? "cuda:0,cuda:1,cuda:2,cpu"
                          : device_under_test == ON_GPU ? "cuda:0,cpu"
                                                        : "cpu,cpu,cpu";
    const sample data = make_sample(stand_in != NULL ? 30003 : 9000003);
    const ending told =
        run_shell("jitfold reduce %s --device %s -v " DIFFERENCE, data.npy, devices);
    assert_string_equal(told.out, data.wanted);
    assert_contains(told.err, "cpu folded ");
    assert_null(strstr(told.err, "folded 0 elements"));
    assert_prints(run_shell("cat %s | JITFOLD_DEVICE=%s jitfold reduce - --dtype f32 " DIFFERENCE,
                            data.raw, devices),
                  data.wanted);

    const char *table = npy_file("<i2", "3,", (int16_t[]){1, 10, 100}, 6);
    const char *column = npy_file("<i2", "5, 1", (int16_t[]){1, 2, 3, 4, 5}, 10);
    assert_prints(JITFOLD("reduce", "sum", column, table, "--map", "x * y", "--device", devices,
                          "--init", "1"),
                  "1666\n");
    assert_prints(JITFOLD("reduce", "sum", "--count", "7", "--params", "const i16 *t", "--param",
                          format_text("t=%s", table), "--map", "t[i % 3]", "--device", devices),
                  "223\n");
    assert_prints(JITFOLD("reduce", "sum", "--count", "0", "--device", devices), "0\n");
    assert_fails(JITFOLD("reduce", "sum", column, "--map", "x +", "--device", devices), 1,
                 "map:1:");
    assert_prints(JITFOLD("reduce", "sum", column, "--axis", "0", "--device", devices), "15\n");
    assert_fails(JITFOLD("reduce", "sum", column, "--device", "cpu,"), 2, "empty name");
}

TEST(a_pipe_of_the_wrong_length_is_an_error) {
    const char *file = npy_file("<i4", "3,", (int32_t[]){1, 2, 3}, 12);
#define ZEROS(count) "head -c " #count " /dev/zero | jitfold reduce sum - --dtype i32"
    assert_prints(run_shell(ZEROS(0)), "0\n");
    assert_fails(run_shell(ZEROS(11)), 1,
                 "standard input ends inside an element: 3 bytes are left over");
    assert_fails(run_shell(ZEROS(11) " --every 2"), 1, "ends inside an element");
    assert_fails(run_shell(ZEROS(16) " --shape -1,3"), 1, "ends inside a row of --shape");
    assert_fails(run_shell(ZEROS(16) " --shape 5"), 1, "cut short: --shape promises 20 bytes");
    assert_fails(run_shell(ZEROS(16) " --shape 3"), 1, "4 bytes after the array");
    assert_fails(run_shell(ZEROS(16) " --skip 17"), 1, "only 16 bytes, fewer than --skip");
    assert_fails(run_shell(ZEROS(8) " %s --map 'x * y'", file), 1, "lengths differ");
    assert_fails(run_shell(ZEROS(16) " %s --map 'x * y'", file), 1, "lengths differ");
    assert_fails(run_shell("head -c 135 %s | jitfold reduce sum -", file), 1,
                 "promises 12 bytes of data, but 7 follow");
    assert_fails(run_shell("cat %s /dev/zero 2>&- | jitfold reduce sum -", file), 1,
                 "goes on after 3 elements");
}

static void check_memory(ending ended, const char *wanted) {
    assert_prints(ended, wanted);
    assert_in_range(ended.most_resident, 0, 512 << 10);
}

TEST(memory_stays_flat_however_large_the_input) {
    if (stand_in != NULL)
        SKIP_BECAUSE("the stand-in would take hours");
    const char *file = npy_file("<u4", "16384, 16384", "", 0);
    const char *columns = npy_with_header(
        1, "{'descr': '>u4', 'fortran_order': True, 'shape': (67108864, 4)}", "", 0);
    const char *results = fresh_path(".npy");
    assert_int_equal(truncate(file, 128 + (1 << 30)) | truncate(columns, 128 + (1 << 30)), 0);
    check_memory(run_shell("head -c 1073741824 /dev/zero | jitfold reduce count - --dtype u64"),
                 "134217728\n");
    check_memory(JITFOLD("reduce", "count", file), "268435456\n");
    check_memory(JITFOLD("reduce", "count", file, "--axis", "0", "-o", results), "");
    check_memory(JITFOLD("reduce", "count", columns, "--axis", "0"),
                 "67108864\n67108864\n67108864\n67108864\n");
    check_memory(JITFOLD("reduce", "max", file, "--every", "1", "-o", "/dev/null"), "");
}

TEST(long_work_shows_progress_on_a_terminal) {
    const char *pipe = fresh_path("");
    const char *writer =
        script_file(format_text("{ head -c 20000000 /dev/zero; sleep 1; } >%s", pipe));
    if (stand_in != NULL)
        SKIP_BECAUSE("the stand-in would take too long");
    assert_prints(run_shell("mkfifo %s", pipe), "");
    const process writing = start_program(writer, NULL, NULL, ARGUMENTS(NULL));
    const ending shown = run_on_terminal(
        NULL, ARGUMENTS("reduce", "count", pipe, "--dtype", "u8", "--shape", "20000001"));
    assert_prints(finish_program(writing), "");
    assert_contains(shown.err, "#] 19.1 MiB of 19.1 MiB");
    assert_contains(shown.err, "\r\033[Kjitfold: ");
}

SUITE(streams, CASE(files_and_pipes_give_the_same_bits),
      CASE(pipes_may_share_a_writer_and_be_broadcast), CASE(several_devices_give_the_bits_of_one),
      CASE(a_pipe_of_the_wrong_length_is_an_error), CASE(memory_stays_flat_however_large_the_input),
      CASE(long_work_shows_progress_on_a_terminal))
