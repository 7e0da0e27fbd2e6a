#include "spec/fault.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

enum {
    KIND_SHIFT = 61,
    CODE_SHIFT = 50,
    OFFSET_SHIFT = 31,
    /* Kernels cut an index to this, either side of zero. */
    LARGEST_INDEX = (1 << 30) - 1
};

jf_fault jf_fault_in_code(jf_fault_kind kind, size_t code, size_t offset) {
    return (jf_fault)kind << KIND_SHIFT | (jf_fault)code << CODE_SHIFT |
           (jf_fault)offset << OFFSET_SHIFT;
}

jf_fault jf_fault_of_keys(void) {
    return jf_fault_in_code(JF_FAULT_KEY, 0, 0);
}

const void *jf_params_for_kernel(const jf_program *program, const void *params, jf_fault *word,
                                 jf_kernel_params *room) {
    if (!program->may_fault)
        return params;
    memcpy(room, params, program->params.size);
    memcpy((char *)room + jf_round_up(program->params.size, sizeof word), (void *)&word,
           sizeof word);
    return room;
}

static size_t bits_of(jf_fault fault, int low, int high) {
    return (size_t)(fault >> low & (((jf_fault)1 << (high - low)) - 1));
}

static void describe_check(jf_fault fault, char *text, size_t size) {
    const long index = (long)bits_of(fault, 0, OFFSET_SHIFT) - LARGEST_INDEX;
    if (fault >> KIND_SHIFT == JF_FAULT_DIVISION)
        snprintf(text, size, "an integer was divided by zero");
    else if (fault >> KIND_SHIFT == JF_FAULT_RANGE)
        snprintf(text, size, "%s",
                 "a value that may be negative was too large for an i64: cast an operand to (u64) "
                 "or (f64)");
    else if (fault >> KIND_SHIFT == JF_FAULT_BINS)
        snprintf(
            text, size, "bin_of was given %s",
            (fault & 1) != 0
                ? "a count of bins below 1"
                : "a range that is empty or not finite: high - low must be above 0, and finite");
    else if (index == LARGEST_INDEX || index == -LARGEST_INDEX)
        snprintf(text, size, "an index was far outside its array");
    else
        snprintf(text, size, "the index %ld is outside its array", index);
}

jf_status jf_report_fault(const jf_program *program, jf_fault fault) {
    const size_t position = bits_of(fault, 0, KIND_SHIFT) - 1;
    if (fault == 0)
        return JF_OK;
    if (fault >> KIND_SHIFT == JF_FAULT_OFFSETS)
        return jf_refuse_argument(
            "a job's offsets[%zu] and offsets[%zu], in device memory, are out of order or "
            "outside its input, so its outputs mean nothing",
            position, position + 1);
    if (fault >> KIND_SHIFT == JF_FAULT_KEY)
        return jf_refuse_argument(
            "an element's key is %zu%s, which is past the last group: they are numbered from 0. "
            "Give more groups, or leave such elements out with skips_keys (--skip-keys; skip_keys "
            "in Python)",
            position + 1, ~fault << (64 - KIND_SHIFT) == 0 ? " or more" : "");
    if (fault >> KIND_SHIFT == JF_FAULT_UNGROUPED)
        return jf_fail(JF_ERROR_EMPTY,
                       "an element of a scan is in no group, so it gets the result of no elements, "
                       "and for that the spec needs an 'empty' or the job an init");
    char text[128];
    describe_check(fault, text, sizeof text);
    if (program == NULL)
        return jf_refuse_argument("in a job's snippet %s, so its outputs mean nothing", text);
    jf_set_error_at(
        &jf_program_code(program, bits_of(fault, CODE_SHIFT, KIND_SHIFT), NULL)->source_text,
        bits_of(fault, OFFSET_SHIFT, CODE_SHIFT), "%s", text);
    return JF_ERROR_ARGUMENT;
}
