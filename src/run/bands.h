/* Reads a transposed segment in about its own order.
 *
 * In a column-major (200, 2000000) array, a chunk of consecutive positions is 4 rows, so each cache
 * line or page would be read 50 times over. Call the positions of one row a line. A band is up to a
 * few hundred neighbouring lines, each with a stack of its own, and a chunk is the same stretch of
 * them all. When the band is done, its stacks go onto the segment's in order. */
#ifndef JF_RUN_BANDS_H
#define JF_RUN_BANDS_H

#include "run/chunker.h"

/* Sets the chunker's `band_axis` and `band_lines`; the second is 0 if bands would gain nothing.
 * Returns how many accumulators their stacks need. */
size_t jf_measure_bands(jf_chunker *chunker, const jf_task *task);

/* Pushes at most `length` positions from the start of a line; the first one's `i` is `first_i`.
 * `*taken` gets how many, and is 0 if no band starts there. */
jf_status jf_push_band(jf_chunker *chunker, jf_stack *stack, int64_t start, int64_t length,
                       int64_t first_i, int64_t *taken);

#endif
