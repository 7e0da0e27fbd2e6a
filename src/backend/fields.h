/* An output that is one array for each field of the result. A GPU's kernels write those that are on
 * the device, and the host spreads staged results over the others. */
#ifndef JF_BACKEND_FIELDS_H
#define JF_BACKEND_FIELDS_H

#include "plan/plan.h"

/* A kernel takes the shape, and as many fields as its result has. */
typedef struct jf_fields {
    jf_output_shape shape;
    jf_kernel_field of[JF_MOST_BYTES_WITH_FIELDS / sizeof(jf_kernel_field)];
} jf_fields;

/* Each layout has one view, and all have the same extents. Simplifying merges the axes that all
 * `count` fields step through evenly. */
void jf_set_field(jf_fields *fields, size_t field, const jf_layout *layout);
void jf_simplify_fields(jf_fields *fields, size_t count);

/* Copies `count` packed results, of the outputs from `first` on, to fields in host memory. */
void jf_spread_results(const jf_fields *fields, const jf_record *result, const char *results,
                       int64_t first, int64_t count);

#endif
