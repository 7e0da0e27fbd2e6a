#include "job/grouping.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "job/groups.h"
#include "job/spans.h"

/* ---- Checking ---- */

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

/* ---- Lowering ---- */

enum {
    /* Elements that lie further apart than this share no trip to memory. */
    FAR_BYTES = 64
};

static void start_layout(const jf_layout *whole, jf_layout *part) {
    part->ndim = 0;
    part->input_count = whole->input_count;
    for (size_t input = 0; input < whole->input_count; input++)
        part->inputs[input] =
            (jf_view){whole->inputs[input].origin, whole->inputs[input].element_size, {0}};
}

static void copy_axis(const jf_layout *from, size_t axis, jf_layout *to, size_t place) {
    to->extents[place] = from->extents[axis];
    for (size_t input = 0; input < from->input_count; input++)
        to->inputs[input].strides[place] = from->inputs[input].strides[axis];
}

/* Returns the product of their extents. */
static int64_t append_axes(const jf_layout *whole, uint64_t axes, jf_layout *part) {
    uint64_t product = 1;
    for (size_t axis = 0; axis < whole->ndim; axis++) {
        if ((axes >> axis & 1) == 0)
            continue;
        copy_axis(whole, axis, part, part->ndim++);
        product *= (uint64_t)whole->extents[axis];
    }
    return (int64_t)product;
}

/* How far a step along an axis goes in all the inputs together, each counted up to `limit`. */
static uint64_t step_size(const jf_layout *layout, size_t inputs, size_t axis, uint64_t limit) {
    uint64_t sum = 0;
    for (size_t input = 0; input < inputs; input++) {
        const int64_t stride = layout->inputs[input].strides[axis];
        sum += JF_MIN(stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride, limit);
    }
    return sum;
}

uint64_t jf_kept_axes(const jf_job *job) {
    return job->grouping == JF_GROUPING_AXES ? ~job->axes : ~JF_AXIS(0);
}

int64_t jf_make_columns(const jf_layout *whole, uint64_t kept, jf_layout *columns) {
    const size_t inputs = whole->input_count;
    jf_layout given;
    start_layout(whole, &given);
    const int64_t count = append_axes(whole, kept, &given);
    given.inputs[given.input_count++] = (jf_view){.element_size = 1};
    jf_layout_pack(&given, inputs);

    start_layout(&given, columns);
    for (; columns->ndim < given.ndim; columns->ndim++) {
        const uint64_t size = step_size(&given, inputs, columns->ndim, UINT32_MAX);
        size_t place = columns->ndim;
        for (; place > 0 && step_size(columns, inputs, place - 1, UINT32_MAX) < size; place--)
            copy_axis(columns, place - 1, columns, place);
        copy_axis(&given, columns->ndim, columns, place);
    }
    jf_layout_simplify(columns);
    return count;
}

/* Whether neighbouring columns lie nearer than neighbouring elements of the groups laid end to end.
 */
static bool are_side_by_side(const jf_layout *end_to_end, const jf_layout *columns) {
    const size_t inputs = end_to_end->input_count;
    const size_t last = end_to_end->ndim - 1;
    const uint64_t jumps = last > 0 ? FAR_BYTES / (uint64_t)end_to_end->extents[last] : 0;
    return step_size(columns, inputs, columns->ndim - 1, FAR_BYTES) <
           step_size(end_to_end, inputs, last, FAR_BYTES) + jumps;
}

static void take_positions(jf_request *request, uint64_t first_axes, uint64_t next_axes) {
    jf_layout *positions = &request->positions;
    start_layout(&request->layout, positions);
    request->pass.cut.length = append_axes(&request->layout, first_axes, positions);
    request->pass.cut.length *= append_axes(&request->layout, next_axes, positions);
    jf_layout_simplify(positions);
}

/* The groups become the segments of one column, unless they lie side by side. */
static void lower_axes(jf_request *request, uint64_t reduced) {
    jf_cut *cut = &request->pass.cut;
    const int64_t groups = jf_make_columns(&request->layout, ~reduced, &request->columns);
    take_positions(request, ~reduced, reduced);
    cut->segment_count = groups;
    cut->restarts_index = true;
    if (groups > 1 && cut->length > 0 && are_side_by_side(&request->positions, &request->columns)) {
        take_positions(request, reduced, 0);
        *cut = (jf_cut){.length = cut->length, .segment_count = 1, .column_count = groups};
    }
    cut->every = cut->length / JF_MAX(cut->segment_count, 1);
}

static void lower_segments(jf_request *request) {
    const jf_job *job = &request->job;
    jf_cut *cut = &request->pass.cut;
    take_positions(request, JF_AXIS(0), 0);
    if (job->grouping == JF_GROUPING_GROUPS) {
        *cut = job->groups->cut;
    } else if (job->grouping == JF_GROUPING_OFFSETS) {
        cut->segment_count = job->segment_count;
        cut->offsets = job->offsets;
        cut->offset_size = (int)jf_type_size(job->offset_type);
    } else {
        cut->segment_count = jf_divide_up(cut->length, job->every);
        cut->every = JF_MIN(job->every, cut->length);
    }
    cut->column_count = jf_make_columns(&request->layout, ~JF_AXIS(0), &request->columns);
}

void jf_lower_grouping(jf_request *request) {
    const jf_job *job = &request->job;
    jf_pass *pass = &request->pass;
    pass->cut = (jf_cut){.segment_count = 1, .column_count = 1};
    if (job->grouping == JF_GROUPING_ALL) {
        take_positions(request, UINT64_MAX, 0);
        pass->cut.every = pass->cut.length;
    } else if (job->grouping == JF_GROUPING_AXES) {
        lower_axes(request, job->axes);
    } else {
        lower_segments(request);
    }
    pass->layout = &request->positions;
    pass->columns = pass->cut.column_count != 1 ? &request->columns : NULL;
    pass->length = pass->cut.length;
}
