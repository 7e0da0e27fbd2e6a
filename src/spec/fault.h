/* What a kernel reports when a job's data makes it go wrong: one 64-bit word, which is 0 while all
 * is well. Its top three bits are the kind. Below them is a position plus 1, or a key or, for a
 * check in a snippet, that check's place in the code and then 31 bits of the bad index. */
#ifndef JF_SPEC_FAULT_H
#define JF_SPEC_FAULT_H

#include "spec/program.h"

typedef enum jf_fault_kind {
    JF_FAULT_OFFSETS,
    JF_FAULT_INDEX,
    JF_FAULT_DIVISION,
    JF_FAULT_RANGE,
    JF_FAULT_BINS,
    JF_FAULT_KEY,
    JF_FAULT_UNGROUPED
} jf_fault_kind;

typedef unsigned long long jf_fault;

/* `code` is numbered as by jf_program_code, and `offset` counts bytes of its text. */
jf_fault jf_fault_in_code(jf_fault_kind kind, size_t code, size_t offset);

/* A kernel adds the key to this. A key that does not fit beside the kind gives all the bits. */
jf_fault jf_fault_of_keys(void);

/* The params as a kernel takes them. */
typedef struct jf_kernel_params {
    max_align_t bytes[JF_MAX_RECORD_SIZE / sizeof(max_align_t) + 1];
} jf_kernel_params;

/* `params` themselves or, if the program has checks, a copy in `room` that points them to
 * `word`. */
const void *jf_params_for_kernel(const jf_program *program, const void *params, jf_fault *word,
                                 jf_kernel_params *room);

/* JF_OK for 0. `program` is NULL where the job is no longer known, and then no line is shown. */
jf_status jf_report_fault(const jf_program *program, jf_fault fault);

/* Takes a report from where a kernel may be writing, and leaves 0. */
static inline jf_fault jf_take_fault(jf_fault *word) {
    return __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
}

#endif
