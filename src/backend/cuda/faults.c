#include "backend/cuda/faults.h"

#include <string.h>

enum {
    STREAMS = 4095,
    GRAPH_WORD = STREAMS
};

jf_status jf_faults_open(jf_faults *faults) {
    const size_t size = (GRAPH_WORD + 1) * sizeof(jf_fault);
    void *fresh = NULL;
    if (faults->words != NULL)
        return JF_OK;
    JF_TRY(jf_cuda_check(alloc_pinned(&fresh, size), "allocating pinned memory"));
    memset(fresh, 0, size);
    jf_fault *none = NULL;
    if (!atomic_compare_exchange_strong(&faults->words, &none, (jf_fault *)fresh))
        jf_cuda.free_pinned(fresh);
    return JF_OK;
}

void jf_faults_close(jf_faults *faults, bool has_driver) {
    if (has_driver && faults->words != NULL)
        jf_cuda.free_pinned(faults->words);
}

jf_status jf_fault_word(jf_faults *faults, void *stream, bool is_capturing, jf_fault **word) {
    if (is_capturing && faults->words == NULL)
        return jf_refuse_argument("call jf_prepare before this job is captured");
    unsigned long long id = 0;
    JF_TRY(jf_faults_open(faults));
    if (!is_capturing)
        JF_TRY(jf_cuda_check(stream_id(stream, &id), "identifying the stream"));
    *word = &faults->words[is_capturing ? GRAPH_WORD : id % STREAMS];
    return JF_OK;
}

jf_status jf_take_stream_fault(jf_faults *faults, void *stream) {
    jf_fault *word = NULL;
    if (faults->words == NULL)
        return JF_OK;
    JF_TRY(jf_fault_word(faults, stream, false, &word));
    JF_TRY(jf_report_fault(NULL, jf_take_fault(word)));
    return jf_report_fault(NULL, jf_take_fault(&faults->words[GRAPH_WORD]));
}

jf_status jf_stream_has_fault(jf_faults *faults, void *stream, bool *has_fault) {
    jf_fault *word = NULL;
    JF_TRY(jf_fault_word(faults, stream, false, &word));
    *has_fault = __atomic_load_n(word, __ATOMIC_RELAXED) != 0 ||
                 __atomic_load_n(&faults->words[GRAPH_WORD], __ATOMIC_RELAXED) != 0;
    return JF_OK;
}

jf_status jf_take_any_fault(jf_faults *faults) {
    for (size_t k = 0; k <= GRAPH_WORD; k++)
        JF_TRY(jf_report_fault(NULL, jf_take_fault(&faults->words[k])));
    return JF_OK;
}
