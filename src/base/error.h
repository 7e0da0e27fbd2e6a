/* Failure is a status for the caller and a per-thread message for the person behind it. */
#ifndef JF_BASE_ERROR_H
#define JF_BASE_ERROR_H

#include "jitfold.h"

#define JF_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum {
    JF_MESSAGE_CAPACITY = 2048
};

/* The arguments may include jf_last_error(), to add context to an earlier message. */
void jf_set_error(const char *format, ...) JF_PRINTF(1);

/* A macro, so that compilers and analysers see which status comes back. */
#define jf_fail(status, ...) (jf_set_error(__VA_ARGS__), (jf_status)(status))
#define jf_refuse_argument(...) jf_fail(JF_ERROR_ARGUMENT, __VA_ARGS__)
#define jf_out_of_memory() jf_fail(JF_ERROR_MEMORY, "out of host memory")

/* Returns early, so it belongs only in functions that hold nothing. */
#define JF_TRY(call)                                                                               \
    do {                                                                                           \
        const jf_status tried = (call);                                                            \
        if (tried != JF_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

/* For the first line of a public call. */
#define JF_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if ((pointer) == NULL)                                                                     \
            return jf_refuse_argument("%s: '%s' is NULL", __func__, #pointer);                     \
    } while (0)

/* The status for an errno value: `usual`, unless memory has run out. */
jf_status jf_errno_status(int number, jf_status usual);

/* strerror for any thread. The text lasts until that thread's next call. */
const char *jf_describe_errno(int number);

#endif
