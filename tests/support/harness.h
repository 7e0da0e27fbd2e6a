/* What every suite needs: cmocka, a context on the device under test, and short ways to fold. */
#ifndef JITFOLD_TESTS_HARNESS_H
#define JITFOLD_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <jitfold.h>

#include "sim/control.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Defines the function that main.c lists. */
#define SUITE(name, ...)                                                                           \
    int name##_suite(void);                                                                        \
    int name##_suite(void) {                                                                       \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests_name(#name, tests, NULL, NULL);                              \
    }
#define CASE(name) cmocka_unit_test_teardown(name, release_everything)

typedef enum device_kind {
    ON_CPU,
    ON_STAND_IN,
    ON_GPU
} device_kind;

extern device_kind device_under_test;
extern jf_context *context;
extern sim_controls *stand_in; /* NULL unless it is under test */

/* A folder of this process's own, removed when it ends. */
extern char scratch_folder[];

/* "cpu" or "cuda". */
const char *device_name(void);

#define SKIP_BECAUSE(reason)                                                                       \
    do {                                                                                           \
        print_message("skipped: %s\n", reason);                                                    \
        skip();                                                                                    \
    } while (0)

#define SPEC(...) (&(jf_spec){.struct_size = sizeof(jf_spec), __VA_ARGS__})
#define JOB(...) ((jf_job){.struct_size = sizeof(jf_job), __VA_ARGS__})
#define OPTIONS(...) (&(jf_options){.struct_size = sizeof(jf_options), __VA_ARGS__})
#define KEYS(...) (&(jf_keys){.struct_size = sizeof(jf_keys), __VA_ARGS__})
#define BATCH(...) (&(jf_batch){.struct_size = sizeof(jf_batch), __VA_ARGS__})
#define BUILD(...) (&(jf_build){.struct_size = sizeof(jf_build), __VA_ARGS__})

#define assert_ok(call) check_status(call, JF_OK, "", __FILE__, __LINE__)
#define assert_refused(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
void check_status(jf_status got, jf_status wanted, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* What these give lasts until the end of the test, pass or fail. */
void *host_memory(size_t size);
void *on_device(const void *bytes, size_t size);
jf_reducer *reducer_for(const jf_spec *spec);
jf_reducer *reducer_in(jf_context *own_context, const jf_spec *spec);
jf_reducer *reducer_from(const char *path, const char *name, const jf_spec *overrides);
jf_context *context_with(const jf_options *options);
void use_context(const jf_options *options);         /* in place of the global one */
void *pinned_memory(const void *bytes, size_t size); /* plain memory on the CPU */
jf_partial *hold_partial(jf_partial *partial);
jf_groups *hold_groups(jf_groups *groups);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
void set_variable(const char *name, const char *value); /* NULL unsets it */
int release_everything(void **state);

/* A path in the scratch folder that nothing has used. */
char *fresh_path(const char *suffix);
void write_file(const char *path, const void *bytes, size_t size);
char *read_file(const char *path, size_t *size);

/* Runs `job` over `count` elements of one contiguous input, into host memory. */
jf_status fold(jf_reducer *reducer, jf_job job, const void *data, int64_t count, void *result);

jf_stats stats_of(const jf_context *of);

#endif
