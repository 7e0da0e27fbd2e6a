/* A job must not write what it reads, since its blocks and threads run in any order. */
#ifndef JF_API_OVERLAPS_H
#define JF_API_OVERLAPS_H

#include "api/request.h"

/* Refuses an output or a workspace that shares a byte with an input, the offsets or the other. Of
 * what a pointer param points to, only the first element is known. The finish of a partial
 * reads no elements: its inputs, and what only `map` took from a param, may be gone by then. */
jf_status jf_check_overlaps(const jf_program *program, const jf_request *request,
                            bool reads_elements);

#endif
