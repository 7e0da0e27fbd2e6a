#include "api/grouping.h"

#include <inttypes.h>

#include "api/groups.h"
#include "api/reach.h"
#include "base/numbers.h"

static const char *const GROUPING_NAMES[] = {"ALL", "AXES", "EVERY", "OFFSETS", "GROUPS"};

/* A field that is set for another grouping shows that the caller forgot to choose that one. */
static jf_status check_unused_fields(const jf_job *job) {
    const bool is_set[] = {[JF_GROUPING_AXES] = job->axes != 0,
                           [JF_GROUPING_EVERY] = job->every != 0,
                           [JF_GROUPING_OFFSETS] = job->offsets != NULL ||
                                                   job->segment_count != 0 ||
                                                   job->offset_type != JF_TYPE_NONE,
                           [JF_GROUPING_GROUPS] = job->groups != NULL};
    for (size_t other = 0; other < JF_COUNT_OF(is_set); other++)
        if (is_set[other] && other != job->grouping)
            return jf_refuse_argument("the job sets a field of JF_GROUPING_%s, but its grouping is "
                                      "JF_GROUPING_%s",
                                      GROUPING_NAMES[other], GROUPING_NAMES[job->grouping]);
    return JF_OK;
}

static jf_status check_groups(const jf_reducer *reducer, const jf_job *job) {
    if (job->groups == NULL)
        return jf_refuse_argument("the job's groups are NULL");
    if (job->groups->context != reducer->context)
        return jf_refuse_argument("the groups and the reducer belong to different contexts");
    if (job->groups->cut.length != job->shape[0])
        return jf_refuse_argument("there are %lld keys, but axis 0 has the length %" PRId64,
                                  job->groups->cut.length, job->shape[0]);
    return JF_OK;
}

static jf_status check_segments(const jf_reducer *reducer, const jf_job *job) {
    if (job->ndim == 0)
        return jf_refuse_argument("this grouping cuts axis 0, but the input has no dimensions");
    if (job->grouping == JF_GROUPING_GROUPS)
        return check_groups(reducer, job);
    if (job->grouping == JF_GROUPING_EVERY)
        return job->every > 0
                   ? JF_OK
                   : jf_refuse_argument("the runs' length is %" PRId64 ", but must be at least 1",
                                        job->every);
    if (job->segment_count < 0 || job->segment_count >= JF_MOST_ELEMENTS / 8)
        return jf_refuse_argument("the count of segments is %" PRId64, job->segment_count);
    if (job->offset_type != JF_TYPE_I32 && job->offset_type != JF_TYPE_I64)
        return jf_refuse_argument("the offsets' type must be i32 or i64, but is %s",
                                  jf_describe_type(job->offset_type));
    if ((uintptr_t)job->offsets % jf_type_size(job->offset_type) != 0)
        return jf_refuse_argument("the offsets at %p are not aligned for %s", job->offsets,
                                  jf_type_name(job->offset_type));
    return JF_OK;
}

/* Empty axes count as 1: beside one, the outputs can still be too many. */
static jf_status check_size(const jf_job *job) {
    int64_t product = 1;
    for (size_t axis = 0; axis < job->ndim; axis++) {
        int64_t extent = JF_MAX(job->shape[axis], 1);
        if (axis == 0 && job->grouping == JF_GROUPING_OFFSETS)
            extent = JF_MAX(extent, job->segment_count);
        if (axis == 0 && job->grouping == JF_GROUPING_GROUPS)
            extent = JF_MAX(extent, job->groups->cut.segment_count);
        if (__builtin_mul_overflow(product, extent, &product) || product >= JF_MOST_ELEMENTS)
            return jf_refuse_argument(
                "a job with several outputs must stay under 2^62 elements and outputs");
    }
    return JF_OK;
}

jf_status jf_check_grouping(const jf_reducer *reducer, const jf_job *job) {
    if ((size_t)job->grouping >= JF_COUNT_OF(GROUPING_NAMES))
        return jf_refuse_argument("unknown grouping %d", (int)job->grouping);
    JF_TRY(check_unused_fields(job));
    if (job->grouping == JF_GROUPING_ALL)
        return JF_OK;
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("the atomic strategy folds only a whole array, with no grouping");
    if (job->grouping != JF_GROUPING_AXES)
        JF_TRY(check_segments(reducer, job));
    else if (job->axes >> job->ndim != 0)
        return jf_refuse_argument("the job reduces axis %d, but has %zu dimension%s",
                                  jf_log2(job->axes), job->ndim, job->ndim == 1 ? "" : "s");
    return check_size(job);
}

uint64_t jf_folded_axes(const jf_job *job) {
    return job->grouping == JF_GROUPING_ALL    ? UINT64_MAX
           : job->grouping == JF_GROUPING_AXES ? job->axes
                                               : JF_AXIS(0);
}

void jf_pose_problem(const jf_job *job, const jf_layout *layout, jf_problem *problem) {
    jf_cut *cut = &problem->cut;
    jf_problem_of_axes(layout, jf_folded_axes(job), problem);
    if (job->grouping == JF_GROUPING_GROUPS) {
        const int64_t columns = cut->column_count;
        *cut = job->groups->cut;
        cut->column_count = columns;
    } else if (job->grouping == JF_GROUPING_OFFSETS) {
        cut->every = 0;
        cut->segment_count = job->segment_count;
        cut->offsets = job->offsets;
        cut->offset_size = (int)jf_type_size(job->offset_type);
    } else if (job->grouping == JF_GROUPING_EVERY) {
        cut->segment_count = jf_divide_up(cut->length, job->every);
        cut->every = JF_MIN(job->every, cut->length);
    }
}
