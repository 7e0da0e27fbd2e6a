/* A job by keys: its checks, and what kernels know of its keys. */
#ifndef JF_API_KEYING_H
#define JF_API_KEYING_H

#include "api/reducer.h"

/* Of a job whose grouping has been checked. Keys may be left out, as jf_prepare allows. */
jf_status jf_check_keying(const jf_program *program, const jf_job *job);

/* The type of the job's keys: i64 if they are left out, and JF_TYPE_NONE if it takes none. */
jf_type jf_type_of_keys(const jf_program *program, const jf_job *job);

jf_keying jf_keying_of(const jf_program *program, const jf_job *job);

#endif
