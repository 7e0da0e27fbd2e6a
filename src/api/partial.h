/* The checks that the calls on partials share. */
#ifndef JF_API_PARTIAL_H
#define JF_API_PARTIAL_H

#include "api/request.h"
#include "partial/partial.h"

/* A job for a partial may repeat its grouping and its params, or leave them out. The device must be
 * entered. */
jf_status jf_check_same_job(const jf_partial *partial, const jf_job *job);

jf_status jf_check_mergeable(const jf_partial *partial, const jf_partial *other);

#endif
