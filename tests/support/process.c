#include "support/process.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_ARGUMENTS = 40
};

char *built_file(const char *name) {
    char self[PATH_MAX] = "";
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    return format_text("%.*s/%s", (int)(strrchr(self, '/') - self), self, name);
}

process start_program(const char *path, const char *input, const char *error_path,
                      const char *const *arguments) {
    char *argv[MOST_ARGUMENTS] = {format_text("%s", path)};
    for (size_t k = 0; arguments[k] != NULL && k + 2 < MOST_ARGUMENTS; k++)
        argv[k + 1] = format_text("%s", arguments[k]);
    const char *out = fresh_path(".out");
    const char *err = fresh_path(".err");

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input != NULL ? input : "/dev/null",
                                     O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT, 0600);
    if (error_path != NULL)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, error_path, O_WRONLY | O_NOCTTY,
                                         0);
    pid_t child = 0;
    assert_int_equal(posix_spawn(&child, argv[0], &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    return (process){child, out, err};
}

ending finish_program(process started) {
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(started.id, &status, 0, &usage), started.id);
    return (ending){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                    read_file(started.out, NULL), read_file(started.err, NULL), usage.ru_maxrss};
}

ending run_command(const char *input, const char *const *arguments) {
    return finish_program(start_program(built_file("jitfold"), input, NULL, arguments));
}

ending run_on_terminal(const char *input, const char *const *arguments) {
    enum {
        MOST_SHOWN = 1 << 16
    };
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0)
        SKIP_BECAUSE("this machine has no terminals");
    const process started =
        start_program(built_file("jitfold"), input, ptsname(terminal), arguments);
    char *shown = host_memory(MOST_SHOWN + 1);
    ssize_t got = 0;
    for (size_t size = 0; (got = read(terminal, shown + size, MOST_SHOWN - size)) > 0;)
        size += (size_t)got;
    close(terminal);
    ending ended = finish_program(started);
    ended.err = shown;
    return ended;
}

char *script_file(const char *body) {
    char *path = fresh_path(".sh");
    const char *text = format_text("#!/bin/sh\n%s\n", body);
    write_file(path, text, strlen(text));
    assert_int_equal(chmod(path, 0700), 0);
    return path;
}

ending run_shell(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const char *script = script_file(format_text("PATH='%s':$PATH\n%s", built_file(""), line));
    return finish_program(start_program(script, NULL, NULL, ARGUMENTS(NULL)));
}

char *file_of(const char *suffix, const void *bytes, size_t size) {
    char *path = fresh_path(suffix);
    write_file(path, bytes, size);
    return path;
}

/* Success prints exactly `text` and no message. Failure prints only one message, holding `text`. */
void check_ending(ending ended, int status, const char *text, const char *file, int line) {
    const bool is_one_message =
        strncmp(ended.err, "jitfold: ", 9) == 0 && strstr(ended.err, "\njitfold: ") == NULL;
    const bool is_right =
        status == 0 ? strcmp(ended.out, text) == 0 && ended.err[0] == '\0'
                    : ended.out[0] == '\0' && is_one_message && strstr(ended.err, text) != NULL;
    if (ended.status == status && is_right)
        return;
    print_error("expected status %d and \"%s\", but got %d\nout: %s\nerr: %s\n", status, text,
                ended.status, ended.out, ended.err);
    _fail(file, line);
}

char *npy_with_header(int version, const char *dict, const void *data, size_t size) {
    const size_t start = version == 1 ? 10 : 12;
    const size_t data_at = (start + strlen(dict) + 1 + 63) / 64 * 64;
    const size_t length = data_at - start;
    unsigned char *bytes = host_memory(data_at + size + 1);
    memcpy(bytes, (unsigned char[]){0x93, 'N', 'U', 'M', 'P', 'Y', (unsigned char)version, 0}, 8);
    bytes[8] = (unsigned char)length;
    bytes[9] = (unsigned char)(length >> 8);
    snprintf((char *)bytes + start, length + 1, "%-*s\n", (int)length - 1, dict);
    memcpy(bytes + data_at, data, size);
    char *path = fresh_path(".npy");
    write_file(path, bytes, data_at + size);
    return path;
}

char *npy_file(const char *descr, const char *shape, const void *data, size_t size) {
    return npy_with_header(
        1, format_text("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape),
        data, size);
}
