/* Writes the folds of strips to a step's sink. Where a strip's results lie far apart, those of
 * neighbouring rows are bundled and transposed, so that each cache line is written once. */
#ifndef JF_BACKEND_CPU_SINK_H
#define JF_BACKEND_CPU_SINK_H

#include "backend/cpu/piece.h"

/* One thread's. */
typedef struct jf_writer {
    const jf_cpu_step *step;
    const jf_bindings *bindings;
    char *bundle; /* has room for the step's `bundle_depth` strips of results */
    /* Of the strips that are there. */
    int64_t depth, width, first_output, output_stride;
} jf_writer;

/* `accs` are the folds of a segment of `length` elements, and may be overwritten. */
void jf_write_strip(jf_writer *writer, const jf_strip *strip, int64_t segment, int64_t length,
                    char *accs);

/* Writes what is still bundled. */
void jf_flush(jf_writer *writer);

#endif
