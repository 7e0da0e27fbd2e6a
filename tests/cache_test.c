/* The cache, in memory and on disk. */
#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/folders.h"

static const int32_t VALUES[] = {1, 2, 3, 4};

TEST(memory_comes_first_and_then_disk) {
    const char *folder = fresh_path("/made/on/demand");
    jf_context *first = context_at(folder);
    assert_int_equal(fold_in(first, 2).compiles, 1);
    assert_int_equal(fold_in(first, 2).memory_hits, 1);
    assert_int_equal(fold_in(first, 3).compiles, 2);
    assert_int_equal(list_folder(folder, NULL), 2);

    const jf_stats second = fold_in(context_at(folder), 3);
    assert_int_equal(second.disk_hits, 1);
    assert_int_equal(second.misses + second.compiles + second.memory_hits, 0);
    struct stat status;
    assert_int_equal(stat(folder, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
}

TEST(a_hit_needs_no_compiler) {
    const char *folder = fresh_path("");
    const char *file = npy_file("<i4", "4,", VALUES, sizeof VALUES);
    assert_prints(JITFOLD("reduce", "sum", file, "--cache-dir", folder), "10\n");
    set_variable("JITFOLD_CC", "/no/cc");
    set_variable("JITFOLD_NVRTC", "/no/nvrtc");
    assert_prints(JITFOLD("reduce", "sum", file, "--cache-dir", folder), "10\n");
    assert_fails(JITFOLD("reduce", "prod", file, "--cache-dir", folder), 1, "/no/");
}

TEST(one_job_from_five_folders_compiles_once) {
    const char *cache = fresh_path("");
    const char *script =
        script_file(format_text("mkdir $1 && cd $1 && printf '[s]\\nop = sum\\n' >s.jf &&\n"
                                "exec %s reduce $1/s.jf --count 5 -v --cache-dir %s",
                                built_file("jitfold"), cache));
    for (int k = 0; k < 5; k++) {
        const ending ended =
            finish_program(start_program(script, NULL, NULL, ARGUMENTS(fresh_path(""))));
        assert_string_equal(ended.out, "10\n");
        assert_null(strstr(ended.err, k == 0 ? "cache hit" : "cache miss"));
        assert_contains(ended.err, k == 0 ? "cache miss" : "cache hit");
    }
}

static void check_damage(const char *folder, const char *path, const char *bytes, size_t size) {
    write_file(path, bytes, size);
    const long offered = stand_in != NULL ? stand_in->modules_offered : 0;
    assert_int_equal(fold_in(context_at(folder), 2).compiles, 1);
    if (stand_in != NULL)
        assert_int_equal(stand_in->modules_offered, offered + 1);
    assert_int_equal(fold_in(context_at(folder), 2).disk_hits, 1);
    assert_int_equal(list_folder(folder, NULL), 1);
}

TEST(a_damaged_entry_is_a_miss_and_is_replaced) {
    const char *folder = fresh_path("");
    char *path = NULL;
    size_t size = 0;
    fold_in(context_at(folder), 2);
    list_folder(folder, &path);
    char *entry = read_file(path, &size);
    assert_contains(entry + 40, "spec: (i32 x) map = x * 2; op = sum\n");

    check_damage(folder, path, entry, 0);
    check_damage(folder, path, entry, size / 2);
    check_damage(folder, path, entry, size + 1);
    /* The format version, the code's length, the key, the code, and the checksum. */
    const size_t places[] = {8, 23, 24, size / 2, size - 1};
    for (size_t k = 0; k < COUNT_OF(places); k++) {
        entry[places[k]] ^= 0x40;
        check_damage(folder, path, entry, size);
        entry[places[k]] ^= 0x40;
    }
}

TEST(an_entry_under_another_name_does_not_serve) {
    const char *folders[] = {fresh_path(""), fresh_path("")};
    char *paths[2];
    for (int k = 0; k < 2; k++) {
        fold_in(context_at(folders[k]), 2 + k);
        list_folder(folders[k], &paths[k]);
    }
    size_t size = 0;
    const char *other = read_file(paths[1], &size);
    check_damage(folders[0], paths[0], other, size);
}

static void check_unusable(const char *folder, const char *words) {
    assert_prints(finish_program(start_fold(folder, 2)), "20\n");
    const ending ended = JITFOLD("precompile", "sum", "--arch", "cpu", "--cache-dir", folder);
    assert_int_equal(ended.status, 1);
    assert_contains(ended.err, folder);
    assert_contains(ended.err, words);
    assert_int_equal(folder[0] != '\0' ? list_folder(folder, NULL) : 0, 0);
}

TEST(no_usable_folder_stops_only_precompile) {
    const char *file = fresh_path("");
    write_file(file, "mine", 4);
    check_unusable("", "there is no cache folder");
    check_unusable(file, "it is not a folder");
    check_unusable(format_text("%s/below", file), "Not a directory");
    assert_string_equal(read_file(file, NULL), "mine");

    const char *folder = fresh_path("");
    set_fault(folder, "mkdir", EROFS);
    check_unusable(folder, "Read-only file system");
    set_fault(folder, "write", ENOSPC);
    check_unusable(folder, "No space left");

    set_variable("JITFOLD_CACHE_DIR", NULL);
    set_variable("XDG_CACHE_HOME", NULL);
    set_variable("HOME", NULL);
    assert_int_equal(fold_in(context_at(NULL), 2).compiles, 1);
    assert_fails(JITFOLD("precompile", "sum", "--arch", "cpu"), 1, "there is no cache folder");
    assert_fails(JITFOLD("cache", "dir"), 1, "there is no cache folder");
}

TEST(a_read_only_folder_serves) {
    const char *folder = fresh_path("");
    fold_in(context_at(folder), 2);
    const char *mark = set_fault(folder, "utimensat", EROFS);
    set_variable("JITFOLD_COMPILE", "never");
    assert_int_equal(chmod(folder, 0555), 0);
    const ending ended = finish_program(start_fold(folder, 2));
    assert_int_equal(chmod(folder, 0700), 0);
    assert_prints(ended, "20\n");
    assert_int_equal(access(mark, F_OK), 0);
}

static void keep_log(void *user, const char *line) {
    char **log = user;
    *log = format_text("%s%s\n", *log, line);
}

TEST(a_folder_that_anyone_can_write_to_is_not_trusted) {
    const char *folder = fresh_path("");
    char *log = format_text("%s", "");
    fold_in(context_at(folder), 2);
    assert_int_equal(chmod(folder, 0777), 0);
    jf_context *wary =
        context_with(OPTIONS(.cache_dir = folder, .log = keep_log, .log_user = &log));
    assert_int_equal(fold_in(wary, 2).disk_hits, 0);
    assert_int_equal(fold_in(wary, 3).compiles, 2);
    assert_int_equal(list_folder(folder, NULL), 1);
    assert_contains(log, "anyone can write to it");

    char *entry = NULL;
    list_folder(folder, &entry);
    assert_int_equal(chmod(folder, 0700) | chmod(entry, 0666), 0);
    assert_int_equal(fold_in(context_at(folder), 2).disk_hits, 0);
    assert_int_equal(fold_in(context_at(folder), 2).disk_hits, 1);
}

TEST(the_default_folder_follows_the_environment) {
    const char *home = fresh_path("");
    const char *xdg = fresh_path("");
    set_variable("JITFOLD_CACHE_DIR", NULL);
    set_variable("HOME", home);
    set_variable("XDG_CACHE_HOME", xdg);
    jf_context *by_xdg = context_at(NULL);
    assert_prints(JITFOLD("cache", "dir"), format_text("%s/jitfold\n", xdg));
    set_variable("XDG_CACHE_HOME", NULL);
    jf_context *by_home = context_at(NULL);
    fold_in(by_xdg, 2);
    fold_in(by_home, 2);
    assert_int_equal(list_folder(format_text("%s/jitfold", xdg), NULL), 1);
    assert_int_equal(list_folder(format_text("%s/.cache/jitfold", home), NULL), 1);
}

static void *sum_on_thread(void *reducer) {
    int64_t got = 0;
    const jf_status status = jf_reduce(reducer, (const void *[]){VALUES}, 4, &got, sizeof got);
    return status == JF_OK && got == 10 ? reducer : NULL;
}

/* Each thread has a reducer of its own, of one of `kinds` specs that give the same sum. */
static void sum_on_threads(jf_context *own, size_t kinds) {
    pthread_t threads[6];
    for (size_t k = 0; k < COUNT_OF(threads); k++) {
        jf_reducer *sum =
            reducer_in(own, SPEC(.inputs = "i32 x", .map = format_text("x + 0 * %zu", k % kinds),
                                 .op = "sum"));
        assert_int_equal(pthread_create(&threads[k], NULL, sum_on_thread, sum), 0);
    }
    size_t right = 0;
    for (size_t k = 0; k < COUNT_OF(threads); k++) {
        void *answer = NULL;
        pthread_join(threads[k], &answer);
        right += answer != NULL;
    }
    assert_int_equal(right, COUNT_OF(threads));
    assert_int_equal(stats_of(own).compiles, kinds);
}

TEST(threads_that_want_one_kernel_compile_it_once) {
    sum_on_threads(context_at(""), 1);
}

/* Only `cc` can be watched, but all that comes before the compiler is common to both. */
TEST(different_kernels_compile_side_by_side) {
    require_two_compilers_at_once();
    sum_on_threads(context_at(""), 2);
}

typedef struct listener {
    pthread_t thread;
    uint64_t compiles_heard, lines_elsewhere;
} listener;

static void hear(void *user, const char *line) {
    listener *own = user;
    if (pthread_equal(pthread_self(), own->thread))
        own->compiles_heard += strstr(line, "cache miss") == line;
    else
        __atomic_add_fetch(&own->lines_elsewhere, 1, __ATOMIC_RELAXED);
}

/* So a program with one thread needs no lock in its log function. */
TEST(the_log_hears_of_every_compile_on_the_calling_thread) {
    require_two_compilers_at_once();
    listener heard = {.thread = pthread_self()};
    jf_context *own =
        context_with(OPTIONS(.cache_dir = "", .threads = 4, .log = hear, .log_user = &heard));
    jf_job job =
        JOB(.ndim = 2, .shape = (int64_t[]){3, 4}, .grouping = JF_GROUPING_AXES, .axes = 1);
    assert_ok(jf_prepare(reducer_in(own, SPEC(.inputs = "i32 x", .op = "sum")), &job, NULL));
    assert_true(stats_of(own).compiles >= 2);
    assert_int_equal(heard.lines_elsewhere, 0);
    assert_int_equal(heard.compiles_heard, stats_of(own).compiles);
}

/* Counts each use of a context on another thread than the test's, and each line that came late. */
typedef struct inner_uses {
    pthread_t test_thread;
    int elsewhere, late;
} inner_uses;

static _Thread_local int lines_heard;

static void count_line(void *user, const char *line) {
    (void)user, (void)line;
    lines_heard++;
}

static void use_a_context(inner_uses *uses) {
    jf_context *inner = NULL;
    lines_heard = 0;
    jf_context_create(OPTIONS(.device = "cpu", .cache_dir = "", .log = count_line), &inner);
    jf_context_destroy(inner);
    __atomic_add_fetch(&uses->elsewhere, !pthread_equal(pthread_self(), uses->test_thread),
                       __ATOMIC_RELAXED);
    __atomic_add_fetch(&uses->late, lines_heard == 0, __ATOMIC_RELAXED);
}

static jf_status progress_with_a_context(void *uses, const jf_batch_progress *progress) {
    (void)progress;
    use_a_context(uses);
    return JF_OK;
}

/* The test's own thread waits for another, so that it can't do all the reading. */
static int read_with_a_context(void *user, size_t input, int64_t offset, size_t size, void *to) {
    inner_uses *uses = user;
    (void)input, (void)offset;
    use_a_context(uses);
    for (int k = 0; k < 60000 && __atomic_load_n(&uses->elsewhere, __ATOMIC_RELAXED) == 0; k++)
        usleep(1000);
    memset(to, 0, size);
    return 0;
}

/* A later line could find its `log_user` freed. */
TEST(a_call_from_a_callback_is_logged_before_it_returns) {
    inner_uses in_progress = {pthread_self(), 0, 0}, in_reads = in_progress;
    jf_context *own =
        context_with(OPTIONS(.device = "cpu", .cache_dir = fresh_path(""), .threads = 2));
    jf_reducer *sum = reducer_in(own, SPEC(.inputs = "i32 x", .op = "sum"));
    require_two_compilers_at_once();
    assert_ok(jf_precompile(own, BATCH(.reducers = &sum, .reducer_count = 1, .targets = "cpu",
                                       .threads = 2, .progress = progress_with_a_context,
                                       .progress_user = &in_progress)));
    int64_t got = 1;
    const jf_job job =
        JOB(.ndim = 1, .shape = (int64_t[]){1 << 24}, .input_count = 1,
            .inputs = &(jf_input){.strides = (int64_t[]){4}}, .output = &got,
            .output_size = sizeof got, .read = read_with_a_context, .user = &in_reads);
    assert_ok(jf_run(sum, &job));
    assert_true(in_progress.elsewhere > 0 && in_reads.elsewhere > 0);
    assert_int_equal(in_progress.late, 0);
    assert_int_equal(in_reads.late, 0);
}

SUITE(cache, CASE(memory_comes_first_and_then_disk), CASE(a_hit_needs_no_compiler),
      CASE(one_job_from_five_folders_compiles_once),
      CASE(a_damaged_entry_is_a_miss_and_is_replaced),
      CASE(an_entry_under_another_name_does_not_serve),
      CASE(no_usable_folder_stops_only_precompile), CASE(a_read_only_folder_serves),
      CASE(a_folder_that_anyone_can_write_to_is_not_trusted),
      CASE(the_default_folder_follows_the_environment),
      CASE(threads_that_want_one_kernel_compile_it_once),
      CASE(different_kernels_compile_side_by_side),
      CASE(the_log_hears_of_every_compile_on_the_calling_thread),
      CASE(a_call_from_a_callback_is_logged_before_it_returns))
