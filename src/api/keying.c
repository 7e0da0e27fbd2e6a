#include "api/keying.h"

#include <inttypes.h>

#include "api/reach.h"
#include "base/numbers.h"

static jf_status check_keys(const jf_program *program, const jf_job *job) {
    if (jf_snippet_is_given(&program->key))
        return job->keys == NULL
                   ? JF_OK
                   : jf_refuse_argument("the spec has a 'key', so the job takes no keys");
    if (program->inputs.count == JF_MAX_INPUTS)
        return jf_refuse_argument("a job with keys may have %d inputs, but this one has %d",
                                  JF_MAX_INPUTS - 1, JF_MAX_INPUTS);
    if (job->keys != NULL && (job->keys->type < JF_TYPE_BOOL || job->keys->type > JF_TYPE_U64))
        return jf_refuse_argument("the keys' type must be an integer one or bool, but is %s",
                                  jf_describe_type(job->keys->type));
    return JF_OK;
}

static jf_status check_outputs(const jf_job *job) {
    int64_t count = job->group_count;
    size_t ndim = 1;
    for (size_t axis = 0; job->grouping == JF_GROUPING_AXES && axis < job->ndim; axis++) {
        if ((job->axes >> axis & 1) != 0)
            continue;
        if (__builtin_mul_overflow(count, JF_MAX(job->shape[axis], 1), &count) ||
            count >= JF_MOST_ELEMENTS)
            return jf_refuse_argument("a job must stay under 2^62 outputs");
        if (++ndim > JF_MAX_DIMS && job->scan == JF_SCAN_NONE)
            return jf_refuse_argument("with an axis for the groups, the outputs would be past the "
                                      "limit of %d dimensions",
                                      JF_MAX_DIMS);
    }
    return JF_OK;
}

jf_status jf_check_keying(const jf_program *program, const jf_job *job) {
    const bool has_key = jf_snippet_is_given(&program->key);
    if (!has_key && job->keys == NULL && job->group_count == 0)
        return job->skips_keys ? jf_refuse_argument("the job sets skips_keys, but has no keys")
                               : JF_OK;
    if (job->group_count == 0)
        return jf_refuse_argument(
            "%s, so the job needs a count of groups: group_count (--groups; groups in Python)",
            has_key ? "the spec has a 'key'" : "there are keys");
    if (job->group_count < 0 || job->group_count > JF_MOST_GROUPS)
        return jf_refuse_argument(
            "the count of groups is %" PRId64 ", but must be from 1 to 2^32 - 1", job->group_count);
    if (job->grouping != JF_GROUPING_ALL && job->grouping != JF_GROUPING_AXES)
        return jf_refuse_argument("keys divide a whole array, or each group along axes; runs, "
                                  "offsets and sorted groups take none");
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("the atomic strategy folds only a whole array, with no keys");
    JF_TRY(check_keys(program, job));
    return check_outputs(job);
}

jf_type jf_type_of_keys(const jf_program *program, const jf_job *job) {
    if (job->group_count == 0 || jf_snippet_is_given(&program->key))
        return JF_TYPE_NONE;
    return job->keys != NULL ? job->keys->type : JF_TYPE_I64;
}

jf_keying jf_keying_of(const jf_program *program, const jf_job *job) {
    const jf_type type = jf_type_of_keys(program, job);
    const size_t size = jf_type_size(type);
    const uint64_t greatest =
        size == 0 ? INT64_MAX : UINT64_MAX >> (64 - 8 * size + jf_type_is_signed(type));
    const uint64_t last = JF_MIN(greatest, (uint64_t)JF_MOST_GROUPS);
    return (jf_keying){.group_count = job->group_count,
                       .key_size = (int)size,
                       .are_bools = type == JF_TYPE_BOOL,
                       .limit = JF_MIN((uint64_t)job->group_count, last + 1),
                       .greatest = greatest,
                       .fault = job->skips_keys ? 0 : jf_fault_of_keys()};
}
