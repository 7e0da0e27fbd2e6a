/* The environment, the clock and shared libraries. */
#ifndef JF_BASE_SYSTEM_H
#define JF_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* NULL if the variable is unset or empty, or if the program runs with raised privileges: our
 * variables choose code to run. */
const char *jf_environment(const char *name);

/* Monotonic. */
double jf_milliseconds(void);

/* Looks `name` up and stores it in the function pointer at `slot`. False if it is missing. */
bool jf_bind_symbol(void *library, const char *name, void *slot);

#endif
