/* The bytes that a job touches, and where they are. */
#ifndef JF_API_REACH_H
#define JF_API_REACH_H

#include "backend/backend.h"

typedef struct jf_reach {
    const char *what, *name; /* "input " and "x", or "the output" and "" */
    const void *address;
    int64_t below, above;
} jf_reach;

/* Fills in the address and the reach of a view that has elements. */
jf_status jf_measure_view(const jf_layout *layout, size_t input, jf_reach *bytes);

/* Refuses bytes that are NULL, out of the GPU's reach on another, or known to overrun its
 * allocation. */
jf_status jf_locate(jf_device *device, jf_reach bytes, jf_region *region);

/* For a message about a type that the caller gave. */
const char *jf_describe_type(jf_type type);

#endif
