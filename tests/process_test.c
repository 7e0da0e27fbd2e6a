/* What lies around the library in a process: signals, descriptors, limits, a full disk, and the
 * places where compilers are found. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/folders.h"

#undef fail /* the command has one too */
#include "report.h"

enum {
    PATIENCE = 60000 /* milliseconds, which only a failing test waits out */
};

/* With no cache, this compiles every time. */
#define SUM "jitfold reduce sum --count 5 --cache-dir ''"

static const char *const COMPILERS[] = {"gcc", "clang"};

static bool use_compiler(const char *name) {
    set_variable("JITFOLD_CC", name);
    return run_shell("command -v %s", name).status == 0;
}

static const char *new_folder(void) {
    const char *folder = fresh_path("");
    assert_int_equal(mkdir(folder, 0700), 0);
    return folder;
}

static const char *use_new_tmpdir(void) {
    const char *folder = new_folder();
    set_variable("TMPDIR", folder);
    return folder;
}

static void check_becomes_empty(const char *folder) {
    for (int waited = 0; waited < PATIENCE && list_folder(folder, NULL) > 0; waited += 10)
        poll(NULL, 0, 10);
    assert_int_equal(list_folder(folder, NULL), 0);
}

static jf_reducer *new_sum(void) {
    return reducer_in(context_at(""), SPEC(.inputs = "i32 x", .op = "sum"));
}

static jf_status compile_sum(void) {
    return jf_reducer_compile(new_sum(), BUILD(.target = "cpu"));
}

/* ---- Signals and forks ---- */

/* Two named pipes, by which a test's compiler says that it runs, and is told to go on. */
typedef struct leash {
    const char *pause; /* the lines of shell that do both */
    int running, go_on;
} leash;

static leash new_leash(void) {
    const char *running = fresh_path("");
    const char *go_on = fresh_path("");
    assert_int_equal(mkfifo(running, 0600) | mkfifo(go_on, 0600), 0);
    return (leash){format_text("exec 8<%s 9>%s; echo >&9; head -n 1 <&8", go_on, running),
                   open(running, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                   open(go_on, O_RDWR | O_CLOEXEC)};
}

/* 1 once the compiler runs, and then 0 once it and all its children have ended. */
static ssize_t hear(int descriptor) {
    struct pollfd waited = {descriptor, POLLIN, 0};
    return poll(&waited, 1, PATIENCE) == 1 ? read(descriptor, &(char){0}, 1) : -1;
}

static void drop_leash(leash held) {
    close(held.running);
    close(held.go_on);
}

static void check_signal(int number, const char *first_line) {
    const char *folder = use_new_tmpdir();
    const leash held = new_leash();
    set_variable("JITFOLD_CC", script_file(format_text("%s\nmktemp\n%s", first_line, held.pause)));
    const process host = start_fold("", 1);
    assert_int_equal(hear(held.running), 1);
    assert_int_equal(kill(host.id, number), 0);
    const int status = finish_program(host).status;
    const ssize_t heard = hear(held.running);
    drop_leash(held);
    assert_int_equal(status, 128 + number);
    assert_int_equal(heard, 0);
    check_becomes_empty(folder);
}

TEST(a_signal_to_the_host_ends_the_compiler_and_leaves_no_files) {
    signal(SIGINT, SIG_DFL); /* a job in a shell's background starts with it ignored */
    check_signal(SIGINT, "");
    check_signal(SIGTERM, "");
    check_signal(SIGKILL, "");
    check_signal(SIGKILL, "trap '' TERM");
}

TEST(a_host_that_is_killed_as_it_writes_the_source_leaves_no_files) {
    const char *folder = use_new_tmpdir();
    set_fault(folder, "write", 0);
    assert_int_equal(finish_program(start_fold("", 1)).status, 128 + SIGKILL);
    check_becomes_empty(folder);
}

TEST(what_a_compiler_leaves_is_gone_when_the_call_returns) {
    const char *folder = use_new_tmpdir();
    set_variable("JITFOLD_CC", script_file("mktemp -d; exec cc \"$@\""));
    assert_ok(compile_sum());
    assert_int_equal(list_folder(folder, NULL), 0);
}

typedef struct errand {
    jf_reducer *reducer;
    jf_status status;
    int done[2];
} errand;

static void *compile_and_tell(void *opaque) {
    errand *work = opaque;
    work->status = jf_reducer_compile(work->reducer, BUILD(.target = "cpu"));
    return write(work->done[1], "", 1) == 1 ? work : NULL;
}

TEST(a_compile_does_not_wait_for_a_child_that_was_forked_meanwhile) {
    const leash held = new_leash();
    set_variable("JITFOLD_CC", script_file(format_text("%s; exec cc \"$@\"", held.pause)));
    errand work = {.reducer = new_sum()};
    pthread_t thread;
    assert_int_equal(pipe2(work.done, O_CLOEXEC), 0);
    assert_int_equal(pthread_create(&thread, NULL, compile_and_tell, &work), 0);
    assert_int_equal(hear(held.running), 1);
    const pid_t child = fork();
    if (child == 0)
        _exit(pause());
    assert_true(child > 0);

    const bool has_ended = write(held.go_on, "\n", 1) == 1 && hear(work.done[0]) == 1;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    pthread_join(thread, NULL);
    drop_leash(held);
    close(work.done[0]);
    close(work.done[1]);
    assert_true(has_ended);
    assert_ok(work.status);
}

static int64_t sum_of_three(jf_reducer *reducer) {
    int64_t got = 0;
    return fold(reducer, JOB(), (int32_t[]){1, 2, 3}, 3, &got) == JF_OK ? got : -1;
}

static void *sum_in_thread(void *reducer) {
    return sum_of_three(reducer) == 6 ? reducer : NULL;
}

/* The child asks for the very kernel whose lock a thread that it lacks was holding. */
TEST(a_child_that_was_forked_during_a_compile_can_fold) {
    const leash held = new_leash();
    set_variable("JITFOLD_CC", script_file(format_text("%s; exec cc \"$@\"", held.pause)));
    jf_reducer *reducer = new_sum();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, sum_in_thread, reducer), 0);
    assert_int_equal(hear(held.running), 1);
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE / 1000);
        unsetenv("JITFOLD_CC");
        _exit((int)sum_of_three(reducer));
    }
    int status = 0;
    void *summed = NULL;
    waitpid(child, &status, 0);
    assert_int_equal(write(held.go_on, "\n", 1), 1);
    pthread_join(thread, &summed);
    drop_leash(held);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 6);
    assert_non_null(summed);
}

static jf_status compile_while_deaf(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGXCPU, SIG_IGN);
    const jf_status status = compile_sum();
    signal(SIGXCPU, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

TEST(ignored_and_blocked_signals_do_not_reach_the_compiler) {
    for (size_t k = 0; k < COUNT_OF(COMPILERS); k++)
        if (use_compiler(COMPILERS[k]))
            assert_ok(compile_while_deaf());
    set_variable("JITFOLD_CC", script_file("kill -s XCPU $$; exec cc \"$@\""));
    assert_refused(compile_while_deaf(), JF_ERROR_COMPILE, "CPU time");
}

TEST(the_exit_status_is_known_though_children_are_ignored) {
    set_variable("JITFOLD_CC", script_file("cc \"$@\"; exit 3"));
    assert_refused(compile_while_deaf(), JF_ERROR_COMPILE, "status 3");
}

TEST(a_compile_ends_if_the_shell_around_it_is_killed) {
    set_variable("JITFOLD_CC", script_file("kill -s KILL $PPID"));
    const char *folder = use_new_tmpdir();
    assert_fails(run_shell(SUM), 1, "was killed");
    check_becomes_empty(folder);
}

TEST(no_name_is_read_as_shell) {
    const char *folder = format_text("%s/a b;'\"$(false)*", new_folder());
    const char *compiler = format_text("%s/c c", folder);
    assert_int_equal(mkdir(folder, 0700) | symlink(script_file("exec cc \"$@\""), compiler), 0);
    set_variable("TMPDIR", folder);
    set_variable("JITFOLD_CC", compiler);
    assert_ok(compile_sum());
    assert_int_equal(unlink(compiler) | rmdir(folder), 0);
}

/* ---- Many specs ---- */

static size_t count_mapped_kernels(void) {
    const ending ended = run_shell("grep -c 'r-xp.*jitfold-kernel' /proc/%d/maps", getpid());
    return strtoul(ended.out, NULL, 10);
}

/* This compiler builds once, and then appends each source to a copy, which makes another
 * library. */
TEST(kernels_that_no_reducer_uses_are_unloaded) {
    const char *built = fresh_path(".so");
    set_variable(
        "JITFOLD_CC",
        script_file(format_text(
            "o=%s; [ -e $o ] || { cc \"$@\" && cp \"$3\" $o; }; cat $o \"$1\" >\"$3\"", built)));
    jf_context *own = context_at("");
    jf_reducer *kept = reducer_in(own, SPEC(.inputs = "i32 x", .op = "sum"));
    assert_int_equal(sum_of_three(kept), 6);
    const size_t before = count_mapped_kernels();
    for (int k = 1; k <= 700; k++) {
        jf_reducer *reducer = NULL;
        assert_ok(jf_reducer_create(
            own, SPEC(.inputs = "i32 x", .op = "sum", .map = format_text("x + 0 * %d", k)),
            &reducer));
        assert_int_equal(sum_of_three(reducer), 6);
        jf_reducer_destroy(reducer);
    }
    assert_in_range(count_mapped_kernels() - before, 256, 512);
    assert_int_equal(sum_of_three(kept), 6);
}

/* ---- A full disk ---- */

/* Runs the command with a TMPDIR that is mounted with `limit`, where only it can see that. */
static ending sum_in_small_folder(const char *limit) {
    const char *folder = new_folder();
    return run_shell("unshare -Urm sh -c \"mount -t tmpfs -o %s none %s && TMPDIR=%s " SUM "\"",
                     limit, folder, folder);
}

/* With more and more room, each write in turn is the one that fails. */
static void check_until_there_is_room(const char *option, int step) {
    int room = step;
    for (ending ended; (ended = sum_in_small_folder(format_text("%s=%d", option, room))).status;
         room += step) {
        assert_fails(ended, 1, ": No space left on device; set TMPDIR");
        assert_true(room < 100 * step);
    }
    assert_true(room > 2 * step);
}

TEST(a_full_folder_is_named_whichever_write_meets_it) {
    if (run_shell("unshare -Urm mount -t tmpfs none %s", new_folder()).status != 0)
        SKIP_BECAUSE("this user may not mount a small file system in a namespace");
    for (size_t k = 0; k < COUNT_OF(COMPILERS); k++) {
        if (!use_compiler(COMPILERS[k]))
            continue;
        check_until_there_is_room("size", 8 << 10);
        check_until_there_is_room("nr_inodes", 1);
    }
}

TEST(a_text_that_can_not_be_spooled_gives_the_true_cause) {
    assert_fails(run_shell("trap '' XFSZ; seq 100000 | (ulimit -f 8; jitfold reduce sum -)"), 1,
                 "File too large");
}

TEST(a_compilers_failed_write_is_an_error_of_files) {
    set_variable("JITFOLD_CC", script_file("ln -s /dev/full \"$3\"; exec cc -S \"$@\""));
    assert_refused(compile_sum(), JF_ERROR_FILE, "No space left on device; set TMPDIR");
    set_variable("JITFOLD_CC", script_file("ulimit -f 1; exec cc \"$@\""));
    assert_refused(compile_sum(), JF_ERROR_FILE, "File too large");
}

TEST(a_snippet_that_quotes_a_cause_is_still_to_blame) {
    const jf_spec *spec = SPEC(.inputs = "i32 x", .op = "sum",
                               .map = "x + nothing // out of memory: No space left on device");
    for (size_t k = 0; k < COUNT_OF(COMPILERS); k++)
        if (use_compiler(COMPILERS[k]))
            assert_refused(jf_reducer_compile(reducer_for(spec), BUILD(.target = "cpu")),
                           JF_ERROR_COMPILE, "'nothing' is not declared");
}

TEST(a_parent_folder_that_can_not_be_made_gives_its_own_cause) {
    const char *parent = fresh_path("");
    const char *cache = format_text("%s/cache", parent);
    for (int call = 1;; call++) {
        const char *mark = set_fault(parent, format_text("%d", call), ENOSPC);
        const ending ended = JITFOLD("precompile", "sum", "--arch", "cpu", "--cache-dir", cache);
        assert_int_equal(access(mark, F_OK), 0);
        if (access(parent, F_OK) != 0) {
            assert_contains(ended.err, "No space left on device");
            return;
        }
        assert_prints(run_shell("LD_PRELOAD= rm -r %s", parent), "");
    }
}

/* ---- Limits ---- */

TEST(the_compiler_has_five_minutes_and_eight_gibibytes) {
    if (strcmp(run_shell("ulimit -t; ulimit -d").out, "unlimited\nunlimited\n") != 0)
        SKIP_BECAUSE("this process has limits of its own");
    set_variable("JITFOLD_CC", script_file("echo $(ulimit -t) s, $(ulimit -d) KiB; exit 1"));
    assert_refused(compile_sum(), JF_ERROR_COMPILE, "300 s, 8388608 KiB");
    set_variable("LD_PRELOAD", "/no/such/libasan.so.8");
    assert_refused(compile_sum(), JF_ERROR_COMPILE, "300 s, unlimited KiB");
}

/* A header that has the compiler read 2^40 copies of `text`. */
static const char *endless_header(const char *text) {
    const char *header = format_text("#define M0 %s\n", text);
    for (int k = 1; k <= 40; k++)
        header = format_text("%s#define M%d M%d M%d\n", header, k, k - 1, k - 1);
    return TEXT_FILE(".h", format_text("%sint many[] = {M40};\n", header));
}

/* The host's own limit holds where it is the lower, which saves waiting for ours. */
TEST(a_compiler_that_runs_out_of_time_is_stopped) {
    const char *header = endless_header("");
    for (size_t k = 0; k < COUNT_OF(COMPILERS); k++) {
        if (!use_compiler(COMPILERS[k]))
            continue;
        set_variable("JITFOLD_CC",
                     script_file(format_text("exec %s \"$@\" -include %s", COMPILERS[k], header)));
        assert_fails(run_shell("ulimit -S -t 1; " SUM), 1, "past its limit of 1 s of CPU time");
    }
}

TEST(a_compiler_that_runs_out_of_memory_is_stopped) {
    const char *header = endless_header("1,");
    for (size_t k = 0; k < COUNT_OF(COMPILERS); k++) {
        if (!use_compiler(COMPILERS[k]))
            continue;
        set_variable("JITFOLD_CC",
                     script_file(format_text("ulimit -d 100000; exec %s \"$@\" -include %s",
                                             COMPILERS[k], header)));
        assert_refused(compile_sum(), JF_ERROR_COMPILE, "ran out of memory, of which it may take");
    }
}

TEST(a_count_past_the_limit_is_refused) {
    assert_fails(run_shell("ulimit -t 10; jitfold reduce sum --count 4611686018427387905"), 2,
                 "past the limit of 2^62");
    assert_fails(JITFOLD("reduce", "sum", "--count", "4611686018427387904", "--device", "none"), 1,
                 "'none'");
}

/* ---- Closed descriptors ---- */

TEST(a_host_with_closed_descriptors_can_compile) {
    const char *const closings[] = {"<&-",      ">&-",      "2>&-",        "<&- >&-",
                                    "<&- 2>&-", ">&- 2>&-", "<&- >&- 2>&-"};
    for (size_t k = 0; k < COUNT_OF(closings); k++) {
        const char *cache = fresh_path("");
        run_shell("JITFOLD_LOG=1 JITFOLD_CACHE_DIR=%s jitfold-host r %s", cache, closings[k]);
        assert_int_equal(list_folder(cache, NULL), 1);
    }
}

TEST(closed_descriptors_do_not_spoil_the_output) {
    const char *const closings[] = {"2>&-", "<&- 2>&-", ">&- 2>&-", "<&- >&- 2>&-"};
    const char *wanted = fresh_path(".npy");
    assert_prints(JITFOLD("reduce", "sum", "--count", "5", "-o", wanted), "");
    for (size_t k = 0; k < COUNT_OF(closings); k++) {
        const char *got = fresh_path(".npy");
        assert_prints(run_shell("jitfold reduce sum --count 5 -v -o %s %s && cmp %s %s", got,
                                closings[k], got, wanted),
                      "");
    }
    assert_prints(run_shell("jitfold reduce sum --count 5 -o /dev/null >&-"), "");
}

TEST(a_closed_descriptor_that_is_needed_is_an_error) {
    const char *values = TEXT_FILE(".txt", "1\n2\n");
    /* Not /dev/stdout itself, since a faulty command that root runs would replace it. */
    const char *link = fresh_path("");
    assert_int_equal(symlink("/proc/self/fd/1", link), 0);
    const char *const writers[] = {"reduce sum --count 5", "reduce sum --count 5 -o -",
                                   format_text("reduce sum --count 5 -o %s", link), "--version",
                                   format_text("reduce sum %s", values)};
    for (size_t k = 0; k < COUNT_OF(writers); k++)
        assert_fails(run_shell("jitfold %s >&-", writers[k]), 1, "Bad file descriptor");
    assert_fails(run_shell("jitfold reduce sum - <&-"), 1, "standard input: Bad file descriptor");
    assert_fails(run_shell("jitfold reduce sum --map 'x * y' %s - <&-", values), 1,
                 "standard input: Bad file descriptor");
    assert_fails(run_shell("jitfold reduce sum /dev/stdin --dtype u8 <&-"), 1,
                 "can't read /dev/stdin");
}

/* ---- Finding NVRTC ---- */

/* The stand-in's NVRTC 12 knows sm_70, as no 13 does. */
static ending check_for_sm_70(void) {
    return JITFOLD("precompile", "sum", "--arch", "sm_70", "--kernels", "seams", "--cache-dir",
                   fresh_path(""));
}

TEST(nvrtc_is_found_in_a_toolkit_or_a_conda_environment) {
    const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
    set_variable("JITFOLD_NVRTC", NULL);
    set_variable("LD_LIBRARY_PATH", NULL);
    for (size_t k = 0; k < COUNT_OF(variables); k++)
        set_variable(variables[k], NULL);
    if (check_for_sm_70().status == 0)
        SKIP_BECAUSE("this machine has an NVRTC 12 of its own");
    for (size_t k = 0; k < 2 * COUNT_OF(variables); k++) {
        const char *prefix = new_folder();
        const char *libraries = format_text("%s/%s", prefix, k % 2 == 0 ? "lib64" : "lib");
        assert_int_equal(symlink(built_file("tests/sim/older"), libraries), 0);
        set_variable(variables[k / 2], prefix);
        assert_contains(check_for_sm_70().out, "1 built");
        set_variable(variables[k / 2], NULL);
    }
}

/* What the command logs on the stand-in's GPU, an sm_90, which its NVRTC 12 does not know. */
static const char *log_with(const char *driver_version, const char *older_folder) {
    set_variable("JITFOLD_NVRTC", NULL);
    set_variable("LD_LIBRARY_PATH", format_text("%s:%s", built_file("tests/sim"), older_folder));
    set_variable("SIM_DRIVER_VERSION", driver_version);
    return run_shell(SUM " --device cuda -v").err;
}

TEST(ptx_from_the_drivers_major_is_chosen_over_a_cubin_from_a_later_one) {
    const char *log = log_with("12080", built_file("tests/sim/older"));
    assert_contains(log, "for compute_89");
    assert_contains(log, "with NVRTC 12.99");
    assert_contains(log_with("13000", built_file("tests/sim/older")), "with NVRTC 13.99");
}

TEST(an_nvrtc_of_a_later_major_is_the_last_resort) {
    const char *folder = new_folder(); /* its NVRTC 12 is no NVRTC, and hides the machine's own */
    assert_int_equal(symlink(built_file("tests/sim/libnvrtc-builtins.so.13.99"),
                             format_text("%s/libnvrtc.so.12", folder)),
                     0);
    const char *log = log_with("12080", folder);
    if (strstr(log, "with NVRTC 12") != NULL)
        SKIP_BECAUSE("this machine has a toolkit with NVRTC 12");
    assert_contains(log, "with NVRTC 13.99");
}

enum {
    SPEAKERS = 4,
    LINES_EACH = 5000
};

static void *say_many_lines(void *unused) {
    for (int k = 0; k < LINES_EACH; k++)
        say("no %s", "file");
    return unused;
}

/* The command reads several pipes side by side, and each may be at fault. */
TEST(the_commands_lines_stay_whole_when_threads_say_them_at_once) {
    static const char line[] = "jitfold: no file\n";
    const char *path = fresh_path(".err");
    const int own = dup(STDERR_FILENO), file = creat(path, 0600);
    pthread_t speakers[SPEAKERS];
    assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
    for (size_t k = 0; k < SPEAKERS; k++)
        assert_int_equal(pthread_create(&speakers[k], NULL, say_many_lines, NULL), 0);
    for (size_t k = 0; k < SPEAKERS; k++)
        pthread_join(speakers[k], NULL);
    assert_int_equal(dup2(own, STDERR_FILENO), STDERR_FILENO);
    close(own);
    close(file);

    size_t size = 0;
    const char *said = read_file(path, &size);
    assert_int_equal(size, strlen(line) * SPEAKERS * LINES_EACH);
    for (size_t at = 0; at < size; at += strlen(line))
        assert_memory_equal(said + at, line, strlen(line));
}

SUITE(process, CASE(a_signal_to_the_host_ends_the_compiler_and_leaves_no_files),
      CASE(a_host_that_is_killed_as_it_writes_the_source_leaves_no_files),
      CASE(what_a_compiler_leaves_is_gone_when_the_call_returns),
      CASE(a_compile_does_not_wait_for_a_child_that_was_forked_meanwhile),
      CASE(ignored_and_blocked_signals_do_not_reach_the_compiler),
      CASE(the_exit_status_is_known_though_children_are_ignored),
      CASE(a_compile_ends_if_the_shell_around_it_is_killed), CASE(no_name_is_read_as_shell),
      CASE(a_full_folder_is_named_whichever_write_meets_it),
      CASE(a_child_that_was_forked_during_a_compile_can_fold),
      CASE(kernels_that_no_reducer_uses_are_unloaded),
      CASE(a_text_that_can_not_be_spooled_gives_the_true_cause),
      CASE(a_compilers_failed_write_is_an_error_of_files),
      CASE(a_snippet_that_quotes_a_cause_is_still_to_blame),
      CASE(a_parent_folder_that_can_not_be_made_gives_its_own_cause),
      CASE(the_compiler_has_five_minutes_and_eight_gibibytes),
      CASE(a_compiler_that_runs_out_of_time_is_stopped),
      CASE(a_compiler_that_runs_out_of_memory_is_stopped), CASE(a_count_past_the_limit_is_refused),
      CASE(a_host_with_closed_descriptors_can_compile),
      CASE(closed_descriptors_do_not_spoil_the_output),
      CASE(a_closed_descriptor_that_is_needed_is_an_error),
      CASE(the_commands_lines_stay_whole_when_threads_say_them_at_once),
      CASE(nvrtc_is_found_in_a_toolkit_or_a_conda_environment),
      CASE(ptx_from_the_drivers_major_is_chosen_over_a_cubin_from_a_later_one),
      CASE(an_nvrtc_of_a_later_major_is_the_last_resort))
