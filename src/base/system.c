#include "base/system.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *jf_environment(const char *name) {
    const char *value = secure_getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

double jf_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool jf_bind_symbol(void *library, const char *name, void *slot) {
    /* ISO C has no cast from an object pointer to a function pointer; POSIX promises this copy. */
    void *address = dlsym(library, name);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}
