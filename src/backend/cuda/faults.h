/* Where jobs that were only enqueued report their faults: words of pinned host memory, which cost
 * nothing to look at.
 *
 * Streams have a word each, by their ids, so that one stream's wait does not take another's report.
 * A graph may be launched on any stream, so all graphs share one more. */
#ifndef JF_BACKEND_CUDA_FAULTS_H
#define JF_BACKEND_CUDA_FAULTS_H

#include <stdatomic.h>

#include "backend/cuda/driver.h"
#include "spec/fault.h"

/* Starts zeroed. The words are allocated when they are first needed. */
typedef struct jf_faults {
    _Atomic(jf_fault *) words;
} jf_faults;

jf_status jf_faults_open(jf_faults *faults);
void jf_faults_close(jf_faults *faults, bool has_driver);

jf_status jf_fault_word(jf_faults *faults, void *stream, bool is_capturing, jf_fault **word);

/* Fails once for what has been reported so far. The stream must have been waited for. */
jf_status jf_take_stream_fault(jf_faults *faults, void *stream);

/* These two need no wait, but the words must be there. */
jf_status jf_stream_has_fault(jf_faults *faults, void *stream, bool *has_fault);
jf_status jf_take_any_fault(jf_faults *faults);

#endif
