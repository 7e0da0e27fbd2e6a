#include "backend/cuda/faults.h"

#include <string.h>

enum {
    STREAMS = 4095,
    GRAPH_WORD = 2 * STREAMS
};

jf_status jf_faults_open(jf_faults *faults) {
    const size_t size = (GRAPH_WORD + 1) * sizeof(unsigned long long);
    void *fresh = NULL;
    if (faults->words != NULL)
        return JF_OK;
    JF_TRY(jf_cuda_check(alloc_pinned(&fresh, size), "allocating pinned memory"));
    memset(fresh, 0, size);
    unsigned long long *none = NULL;
    if (!atomic_compare_exchange_strong(&faults->words, &none, (unsigned long long *)fresh))
        jf_cuda.free_pinned(fresh);
    return JF_OK;
}

void jf_faults_close(jf_faults *faults, bool has_driver) {
    if (has_driver && faults->words != NULL)
        jf_cuda.free_pinned(faults->words);
}

jf_status jf_fault_word(jf_faults *faults, void *stream, bool is_capturing, bool is_awaited,
                        unsigned long long **word) {
    if (is_capturing && faults->words == NULL)
        return jf_refuse_argument("call jf_prepare before this job is captured");
    unsigned long long id = 0;
    JF_TRY(jf_faults_open(faults));
    if (!is_capturing)
        JF_TRY(jf_cuda_check(stream_id(stream, &id), "identifying the stream"));
    *word = &faults->words[is_capturing ? GRAPH_WORD : id % STREAMS * 2 + is_awaited];
    return JF_OK;
}

jf_status jf_take_fault(jf_faults *faults, void *stream, bool is_awaited) {
    unsigned long long *word = NULL;
    if (faults->words == NULL)
        return JF_OK;
    JF_TRY(jf_fault_word(faults, stream, false, is_awaited, &word));
    unsigned long long report = __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
    if (report == 0 && !is_awaited)
        report = __atomic_exchange_n(&faults->words[GRAPH_WORD], 0, __ATOMIC_RELAXED);
    if (report == 0)
        return JF_OK;
    return jf_refuse_argument(
        "a job's offsets[%llu] and offsets[%llu], in device memory, are out of order or "
        "outside its input, so its outputs mean nothing",
        report - 1, report);
}
