#include "grouping.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

outcome check_grouping_flags(const options *parsed) {
    const int given = (parsed->axes != NULL) + (parsed->every > 0) + (parsed->offsets != NULL) +
                      (parsed->keys != NULL);
    if (given > 1)
        return misuse(
            "--axis, --every, --offsets and --keys each choose the groups: give only one");
    if (parsed->group_count >= 0 && parsed->keys == NULL)
        return misuse("--groups is the number of groups for --keys, which is not given");
    return SUCCEEDED;
}

/* As in NumPy, -1 is the last axis. */
static outcome bind_axes(const char *list, jf_job *job) {
    const long ndim = (long)job->ndim;
    job->grouping = JF_GROUPING_AXES;
    for (const char *at = list;; at++) {
        char *end = NULL;
        const long given = strtol(at, &end, 10);
        if (end == at || (*end != ',' && *end != '\0'))
            return misuse("--axis takes whole numbers split by commas, such as 0,2, not '%s'",
                          list);
        if (given < -ndim || given >= ndim)
            return fail("there is no axis %ld: the input has %ld dimension%s", given, ndim,
                        ndim == 1 ? "" : "s");
        const long axis = given < 0 ? given + ndim : given;
        if ((job->axes & JF_AXIS(axis)) != 0)
            return misuse("--axis names axis %ld twice", axis);
        job->axes |= JF_AXIS(axis);
        at = end;
        if (*at == '\0')
            return SUCCEEDED;
    }
}

static outcome open_integers(const char *flag, const char *path, array *opened) {
    TRY(array_open(path, opened));
    if (opened->type < JF_TYPE_I8 || opened->type > JF_TYPE_U64)
        return fail("%s takes integers, but %s holds %s", flag, opened->name,
                    jf_type_name(opened->type));
    if (opened->ndim != 1)
        return fail("%s takes an array of one dimension, but %s has %zu", flag, opened->name,
                    opened->ndim);
    return SUCCEEDED;
}

/* A u64 that no i64 holds counts as the largest that one does. */
static int64_t integer_at(const array *of, int64_t index) {
    const size_t size = jf_type_size(of->type);
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    uint64_t bits = 0;
    memcpy(&bits, of->data + (size_t)index * size, size);
    if (of->type <= JF_TYPE_I64)
        return (int64_t)((bits ^ sign) - sign);
    return bits > INT64_MAX ? INT64_MAX : (int64_t)bits;
}

static outcome bind_offsets(const char *path, grouping *held, jf_job *job) {
    const array *file = &held->file;
    TRY(open_integers("--offsets", path, &held->file));
    if (file->shape[0] == 0)
        return fail("%s is empty, but there must be one more offset than there are segments",
                    file->name);
    job->grouping = JF_GROUPING_OFFSETS;
    job->segment_count = file->shape[0] - 1;
    job->offsets = file->data;
    job->offset_type = file->type;
    if (file->type == JF_TYPE_I32 || file->type == JF_TYPE_I64)
        return SUCCEEDED;

    held->widened = calloc((size_t)file->shape[0], sizeof *held->widened);
    if (held->widened == NULL)
        return fail("there is not enough memory for the offsets of %s", file->name);
    for (int64_t k = 0; k < file->shape[0]; k++)
        held->widened[k] = integer_at(file, k);
    job->offsets = held->widened;
    job->offset_type = JF_TYPE_I64;
    return SUCCEEDED;
}

/* With no --groups nothing should be skipped unasked, but for negative keys, which mean "none". */
static outcome count_groups(const array *keys, int64_t *count) {
    int64_t largest = -1;
    for (int64_t k = 0; k < keys->shape[0]; k++)
        largest = integer_at(keys, k) > largest ? integer_at(keys, k) : largest;
    if (largest >= UINT32_MAX)
        return fail("%s has a key of %" PRId64
                    " or more, but keys number the groups from 0, and must "
                    "be below 2^32 - 1; --groups N skips the rest",
                    keys->name, largest);
    *count = largest + 1;
    return SUCCEEDED;
}

static outcome bind_keys(jf_context *context, const options *parsed, grouping *held, jf_job *job,
                         int64_t *group_count) {
    const array *file = &held->file;
    TRY(open_integers("--keys", parsed->keys, &held->file));
    *group_count = parsed->group_count;
    if (*group_count < 0)
        TRY(count_groups(file, group_count));
    const jf_keys keys = {.struct_size = sizeof keys,
                          .data = file->data,
                          .count = file->shape[0],
                          .group_count = *group_count,
                          .type = file->type};
    TRY(checked(jf_groups_create(context, &keys, &held->groups)));
    job->grouping = JF_GROUPING_GROUPS;
    job->groups = held->groups;
    return SUCCEEDED;
}

outcome bind_grouping(jf_context *context, const options *parsed, grouping *held, jf_job *job) {
    int64_t count = 1;
    uint64_t reduced = JF_AXIS(0);
    if (parsed->axes != NULL) {
        TRY(bind_axes(parsed->axes, job));
        reduced = job->axes;
    } else if (parsed->every > 0) {
        job->grouping = JF_GROUPING_EVERY;
        job->every = (int64_t)parsed->every;
        count = job->ndim > 0 && job->shape[0] > 0 ? (job->shape[0] - 1) / job->every + 1 : 0;
    } else if (parsed->offsets != NULL) {
        TRY(bind_offsets(parsed->offsets, held, job));
        count = job->segment_count;
    } else if (parsed->keys != NULL) {
        TRY(bind_keys(context, parsed, held, job, &count));
    } else {
        reduced = UINT64_MAX;
    }
    for (size_t axis = 0; axis < job->ndim; axis++)
        if ((reduced & JF_AXIS(axis)) == 0 &&
            __builtin_mul_overflow(count, job->shape[axis], &count))
            return fail("there would be more than 2^63 outputs");
    held->output_count = count;
    return SUCCEEDED;
}

void release_grouping(grouping *held) {
    jf_groups_destroy(held->groups);
    free(held->widened);
    array_close(&held->file);
}
