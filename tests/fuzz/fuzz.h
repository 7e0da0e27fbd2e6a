/* What the libFuzzer targets share. Besides surviving the sanitizers, each checks a few things that
 * must hold of any input, and aborts if one does not. */
#ifndef JITFOLD_TESTS_FUZZ_H
#define JITFOLD_TESTS_FUZZ_H

#include <jitfold.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The sanitizer's trace names the line. */
#define MUST_HOLD(condition) ((condition) ? (void)0 : abort())

/* On the CPU, with no cache folder. It lasts as long as the process. */
jf_context *fuzz_context(void);

/* Followed by a NUL. The caller frees it. */
char *copy_of(const void *bytes, size_t size);

/* A path at which the bytes can be read, until the next call. A pipe holds at most 64 KiB. */
const char *path_to(const void *bytes, size_t size, bool is_pipe);

/* Takes what came of a spec: a message, or a reducer with sound records and sources. Destroys
 * it. */
void check_reducer(jf_status status, jf_reducer *reducer);

/* Ends the bytes in the checksum of the rest, which a fuzzer would never guess. */
void seal(char *bytes, size_t size);

#endif
