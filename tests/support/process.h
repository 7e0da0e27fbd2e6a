/* Runs the jitfold command, and writes the files that it reads. */
#ifndef JITFOLD_TESTS_PROCESS_H
#define JITFOLD_TESTS_PROCESS_H

#include <sys/types.h>

#include "support/harness.h"

typedef struct ending {
    int status; /* 128 plus the signal, if one ended it */
    char *out, *err;
    long most_resident; /* KiB, in it or in any one of its children */
} ending;

/* A file of the build, which lies beside this program. */
char *built_file(const char *name);

/* `arguments` ends in NULL. `input` is a file for standard input, or NULL. The command inherits
 * the device under test and a cache of this process's own. */
ending run_command(const char *input, const char *const *arguments);
#define JITFOLD(...) run_command(NULL, (const char *const[]){__VA_ARGS__, NULL})

/* The same in two steps, for any program. `error_path` may be NULL. */
typedef struct process {
    pid_t id;
    const char *out, *err;
} process;
process start_program(const char *path, const char *input, const char *error_path,
                      const char *const *arguments);
ending finish_program(process started);
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* As run_command, with a terminal for standard error. */
ending run_on_terminal(const char *input, const char *const *arguments);

/* Runs a line of shell, in which `jitfold` is the command. */
ending run_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

char *file_of(const char *suffix, const void *bytes, size_t size);
#define TEXT_FILE(suffix, text) file_of(suffix, text, strlen(text))

/* A shell script, which can be run. */
char *script_file(const char *body);

#define assert_prints(ended, text) check_ending(ended, 0, text, __FILE__, __LINE__)
#define assert_fails(ended, status, words) check_ending(ended, status, words, __FILE__, __LINE__)
void check_ending(ending ended, int status, const char *text, const char *file, int line);

/* A .npy file of any version, whose header is `dict` as it stands. */
char *npy_with_header(int version, const char *dict, const void *data, size_t size);

/* `shape` is the inside of a Python tuple. */
char *npy_file(const char *descr, const char *shape, const void *data, size_t size);

#endif
