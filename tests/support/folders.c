#include "support/folders.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <time.h>

static const int32_t VALUES[] = {1, 2, 3, 4};

jf_context *context_at(const char *folder) {
    return context_with(OPTIONS(.cache_dir = folder));
}

jf_stats fold_in(jf_context *own, int scale) {
    int64_t got = 0;
    assert_ok(fold(
        reducer_in(own, SPEC(.types = "i32", .map = format_text("x * %d", scale), .op = "sum")),
        JOB(), VALUES, 4, &got));
    assert_int_equal(got, 10 * scale);
    return stats_of(own);
}

process start_fold(const char *folder, int scale) {
    return start_program(built_file("jitfold"), NULL, NULL,
                         ARGUMENTS("reduce", "sum", npy_file("<i4", "4,", VALUES, sizeof VALUES),
                                   "--map", format_text("x * %d", scale), "--cache-dir", folder));
}

size_t list_folder(const char *folder, char **first) {
    glob_t found = {0};
    glob(format_text("%s/*", folder), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    if (first != NULL)
        *first = format_text("%s", count > 0 ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

void age_file(const char *path, int seconds) {
    const struct timespec then = {time(NULL) - seconds, 0};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

char *set_fault(const char *folder, const char *call, int error) {
    char *mark = fresh_path(".mark");
    const char *options = getenv("ASAN_OPTIONS");
    if (options == NULL || strstr(options, "link_order") == NULL)
        set_variable("ASAN_OPTIONS",
                     format_text("verify_asan_link_order=0:%s", options ? options : ""));
    set_variable("LD_PRELOAD", built_file("libsim_files.so"));
    set_variable("SIM_FOLDER", folder);
    set_variable("SIM_FAULT", format_text("%s %d", call, error));
    set_variable("SIM_MARK", mark);
    return mark;
}

void require_two_compilers_at_once(void) {
    const char *folder = fresh_path("");
    assert_int_equal(mkdir(folder, 0700), 0);
    set_variable("JITFOLD_CC",
                 script_file(format_text("touch %s/$$\n"
                                         "for try in $(seq 600); do\n"
                                         "    [ $(ls %s | wc -l) -ge 2 ] && exec cc \"$@\"\n"
                                         "    sleep 0.1\n"
                                         "done\n"
                                         "exit 1",
                                         folder, folder)));
}
