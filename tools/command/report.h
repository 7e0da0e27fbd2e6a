/* How the command fails: one message on standard error, and an exit status. */
#ifndef JITFOLD_COMMAND_REPORT_H
#define JITFOLD_COMMAND_REPORT_H

#include <jitfold.h>

typedef enum outcome {
    SUCCEEDED = 0,
    FAILED = 1,
    MISUSED = 2
} outcome;

/* Prints one line, after the command's name. Lines from several threads stay whole. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Such as "812 bytes" or "3.4 MiB". */
typedef struct size_text {
    char text[24];
} size_text;
size_text describe_size(uint64_t bytes);

#define fail(...) (say(__VA_ARGS__), (outcome)FAILED)
#define misuse(...) (say(__VA_ARGS__), (outcome)MISUSED)

/* Reports the library's message if `status` is an error. */
static inline outcome checked(jf_status status) {
    return status == JF_OK ? SUCCEEDED : fail("%s", jf_last_error());
}

/* Returns early, so it belongs only in functions that hold nothing. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const outcome tried = (call);                                                              \
        if (tried != SUCCEEDED)                                                                    \
            return tried;                                                                          \
    } while (0)

#endif
