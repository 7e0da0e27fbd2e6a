#include "support/allocations.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

atomic_long allocations_until_failure, live_allocations;

/* The names are those of the linker's --wrap. */
#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

static bool must_fail(void) {
    if (allocations_until_failure <= 0 || --allocations_until_failure != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    live_allocations += memory != NULL;
    return memory;
}

WRAP(void *, malloc, size_t size) {
    return must_fail() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return must_fail() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return must_fail() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *old, size_t size) {
    void *memory = must_fail() ? NULL : __real_realloc(old, size);
    return old == NULL ? counted(memory) : memory;
}

WRAP(void *, reallocarray, void *old, size_t count, size_t size) {
    void *memory = must_fail() ? NULL : __real_reallocarray(old, count, size);
    return old == NULL ? counted(memory) : memory;
}

/* A terabyte is refused here, since a sanitizer would abort, and a kernel might grant it. */
WRAP(int, posix_memalign, void **memory, size_t alignment, size_t size) {
    const int error =
        must_fail() || size >> 40 != 0 ? ENOMEM : __real_posix_memalign(memory, alignment, size);
    live_allocations += error == 0;
    return error;
}

WRAP(int, vasprintf, char **text, const char *format, va_list arguments) {
    const int length = must_fail() ? -1 : __real_vasprintf(text, format, arguments);
    live_allocations += length >= 0;
    return length;
}

/* What vasprintf becomes where the compiler fortifies it. */
WRAP(int, __vasprintf_chk, char **text, int level, const char *format, va_list arguments) {
    (void)level;
    return __wrap_vasprintf(text, format, arguments);
}

WRAP(void, free, void *memory) {
    live_allocations -= memory != NULL;
    __real_free(memory);
}
