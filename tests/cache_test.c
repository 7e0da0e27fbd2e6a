/* The cache, in memory and on disk. */
#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/process.h"

static const int32_t VALUES[] = {1, 2, 3, 4};

static jf_context *context_at(const char *folder) {
    return context_with(OPTIONS(.cache_dir = folder));
}

/* Checks a sum of `x * scale`, which is another kernel for each scale. */
static jf_stats fold_in(jf_context *own, int scale) {
    int64_t got = 0;
    assert_ok(fold(
        reducer_in(own, SPEC(.inputs = "i32 x", .map = format_text("x * %d", scale), .op = "sum")),
        JOB(), VALUES, 4, &got));
    assert_int_equal(got, 10 * scale);
    return stats_of(own);
}

/* How many files the folder holds, and the path of the first. */
static size_t list_folder(const char *folder, char **first) {
    glob_t found = {0};
    glob(format_text("%s/*", folder), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    if (first != NULL)
        *first = format_text("%s", count > 0 ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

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
    const char *nvrtc = getenv("JITFOLD_NVRTC") ? format_text("%s", getenv("JITFOLD_NVRTC")) : "";
    assert_prints(JITFOLD("reduce", "sum", file, "--cache-dir", folder), "10\n");
    setenv("JITFOLD_CC", "/no/cc", 1);
    setenv("JITFOLD_NVRTC", "/no/nvrtc", 1);
    const ending hit = JITFOLD("reduce", "sum", file, "--cache-dir", folder);
    const ending miss = JITFOLD("reduce", "prod", file, "--cache-dir", folder);
    unsetenv("JITFOLD_CC");
    setenv("JITFOLD_NVRTC", nvrtc, 1);
    assert_prints(hit, "10\n");
    assert_fails(miss, 1, "/no/");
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

TEST(no_usable_folder_is_no_error) {
    const char *file = fresh_path("");
    write_file(file, "mine", 4);
    const char *folders[] = {"", file, format_text("%s/below", file)};
    for (size_t k = 0; k < COUNT_OF(folders); k++)
        assert_int_equal(fold_in(context_at(folders[k]), 2).compiles, 1);
    assert_string_equal(read_file(file, NULL), "mine");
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
}

TEST(the_default_folder_follows_the_environment) {
    const char *ours = format_text("%s", getenv("JITFOLD_CACHE_DIR"));
    const char *home = fresh_path("");
    const char *xdg = fresh_path("");
    unsetenv("JITFOLD_CACHE_DIR");
    setenv("HOME", home, 1);
    setenv("XDG_CACHE_HOME", xdg, 1);
    jf_context *by_xdg = context_at(NULL);
    unsetenv("XDG_CACHE_HOME");
    jf_context *by_home = context_at(NULL);
    setenv("JITFOLD_CACHE_DIR", ours, 1);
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

TEST(threads_that_want_one_kernel_compile_it_once) {
    jf_context *own = context_at("");
    pthread_t threads[6];
    for (size_t k = 0; k < COUNT_OF(threads); k++)
        assert_int_equal(pthread_create(&threads[k], NULL, sum_on_thread,
                                        reducer_in(own, SPEC(.inputs = "i32 x", .op = "sum"))),
                         0);
    size_t right = 0;
    for (size_t k = 0; k < COUNT_OF(threads); k++) {
        void *answer = NULL;
        pthread_join(threads[k], &answer);
        right += answer != NULL;
    }
    assert_int_equal(right, COUNT_OF(threads));
    assert_int_equal(stats_of(own).compiles, 1);
}

SUITE(cache, CASE(memory_comes_first_and_then_disk), CASE(a_hit_needs_no_compiler),
      CASE(a_damaged_entry_is_a_miss_and_is_replaced),
      CASE(an_entry_under_another_name_does_not_serve), CASE(no_usable_folder_is_no_error),
      CASE(a_folder_that_anyone_can_write_to_is_not_trusted),
      CASE(the_default_folder_follows_the_environment),
      CASE(threads_that_want_one_kernel_compile_it_once))
