/* Counts the allocations of the library and of the tests, and makes them fail. The linker sends
 * both's calls here; those of the driver and of the C library go their usual way. */
#ifndef JITFOLD_TESTS_ALLOCATIONS_H
#define JITFOLD_TESTS_ALLOCATIONS_H

#include <stdatomic.h>

/* Counts down with each allocation; the one that reaches zero fails. */
extern atomic_long allocations_until_failure;

/* Only its changes mean anything. */
extern atomic_long live_allocations;

#endif
