#include "grouping.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Past both, keys are more likely identifiers, whose empty groups would take gigabytes. */
enum {
    MANY_GROUPS = 1 << 24,
    SPARSEST = 100 /* groups for each key */
};

bool has_grouping(const options *parsed) {
    return parsed->axes != NULL || parsed->every > 0 || parsed->offsets != NULL ||
           parsed->keys != NULL;
}

outcome check_grouping_flags(const options *parsed) {
    const int given = (parsed->axes != NULL) + (parsed->every > 0) + (parsed->offsets != NULL) +
                      (parsed->keys != NULL);
    if (given > 1)
        return misuse(
            "--axis, --every, --offsets and --keys each choose the groups: give only one");
    if (parsed->group_count >= 0 && parsed->keys == NULL)
        return misuse("--groups is the number of groups for --keys, which is not given");
    if (parsed->skips_keys && parsed->group_count < 0)
        return misuse("--skip-keys leaves out the keys past --groups, which is not given");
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

static outcome open_integers(const char *flag, const char *path, table *opened) {
    const array *numbers = &opened->arrays[0];
    TRY(table_open_plain(path, opened));
    if (numbers->type < JF_TYPE_I8 || numbers->type > JF_TYPE_U64 || numbers->components > 0)
        return fail("%s takes integers, but %s holds %s", flag, opened->source.name,
                    jf_type_name(numbers->type));
    if (numbers->ndim != 1)
        return fail("%s takes an array of one dimension, but %s has %zu", flag, opened->source.name,
                    numbers->ndim);
    return SUCCEEDED;
}

/* A u64 that no i64 holds counts as the largest that one does. */
static int64_t integer_at(jf_type type, const void *bytes) {
    const size_t size = jf_type_size(type);
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    uint64_t bits = 0;
    memcpy(&bits, bytes, size);
    if (type <= JF_TYPE_I64)
        return (int64_t)((bits ^ sign) - sign);
    return bits > INT64_MAX ? INT64_MAX : (int64_t)bits;
}

/* The job takes them as i64, whatever the file holds. */
int read_offsets(const grouping *held, int64_t offset, size_t size, void *to) {
    const array *numbers = &held->numbers.arrays[0];
    const size_t count = size / sizeof(int64_t);
    const size_t step = (size_t)numbers->record_size;
    const size_t stored_size = (count - 1) * step + jf_type_size(numbers->type);
    char *stored = malloc(stored_size);
    const int error =
        stored == NULL
            ? ENOMEM
            : array_read(numbers, offset / (int64_t)sizeof(int64_t) * numbers->record_size,
                         stored_size, stored);
    for (size_t k = 0; error == 0 && k < count; k++)
        ((int64_t *)to)[k] = integer_at(numbers->type, stored + k * step);
    free(stored);
    return error;
}

static outcome bind_offsets(const char *path, grouping *held, jf_job *job) {
    TRY(open_integers("--offsets", path, &held->numbers));
    job->grouping = JF_GROUPING_OFFSETS;
    job->segment_count = held->numbers.arrays[0].shape[0] - 1;
    job->offset_type = JF_TYPE_I64;
    if (job->segment_count < 0)
        return fail("%s is empty, but there must be one more offset than there are segments",
                    held->numbers.source.name);
    return SUCCEEDED;
}

static outcome count_groups(const char *name, jf_keys *keys) {
    int64_t largest = -1;
    for (int64_t k = 0; k < keys->count; k++) {
        const int64_t key =
            integer_at(keys->type, (const char *)keys->data + (size_t)k * jf_type_size(keys->type));
        largest = key > largest ? key : largest;
    }
    if (largest >= UINT32_MAX)
        return fail("%s has a key of %" PRId64
                    " or more, but keys number the groups from 0, and must "
                    "be below 2^32 - 1; --groups N --skip-keys leaves out the rest",
                    name, largest);
    if (largest >= MANY_GROUPS && largest / SPARSEST > keys->count)
        return fail("%s has only %" PRId64 " keys, but one is %" PRId64
                    ", and every number below it would get an output: number the groups from 0, "
                    "or give --groups %" PRId64,
                    name, keys->count, largest, largest + 1);
    keys->group_count = largest + 1;
    return SUCCEEDED;
}

static outcome bind_keys(jf_context *context, const options *parsed, grouping *held, jf_job *job,
                         int64_t *group_count) {
    const array *numbers = &held->numbers.arrays[0];
    void *values = NULL;
    size_t size = 0;
    TRY(open_integers("--keys", parsed->keys, &held->numbers));
    outcome result = array_load(numbers, &values, &size);
    jf_keys keys = {.struct_size = sizeof keys,
                    .data = values,
                    .count = numbers->shape[0],
                    .group_count = parsed->group_count,
                    .type = numbers->type,
                    .skips_keys = parsed->skips_keys};
    if (result == SUCCEEDED && keys.group_count < 0)
        result = count_groups(held->numbers.source.name, &keys);
    if (result == SUCCEEDED)
        result = checked(jf_groups_create(context, &keys, &held->groups));
    free(values);
    *group_count = keys.group_count;
    job->grouping = JF_GROUPING_GROUPS;
    job->groups = held->groups;
    return result;
}

outcome bind_grouping(jf_context *context, const options *parsed, grouping *held, jf_job *job) {
    if (!has_grouping(parsed))
        return SUCCEEDED;
    if (parsed->axes != NULL) {
        TRY(bind_axes(parsed->axes, job));
    } else if (parsed->every > 0) {
        job->grouping = JF_GROUPING_EVERY;
        job->every = (int64_t)parsed->every;
        held->shape[0] =
            job->ndim > 0 && job->shape[0] > 0 ? (job->shape[0] - 1) / job->every + 1 : 0;
    } else if (parsed->offsets != NULL) {
        TRY(bind_offsets(parsed->offsets, held, job));
        held->shape[0] = job->segment_count;
    } else {
        TRY(bind_keys(context, parsed, held, job, &held->shape[0]));
    }
    held->ndim = parsed->axes == NULL;
    for (size_t axis = held->ndim; axis < job->ndim; axis++)
        if ((job->axes & JF_AXIS(axis)) == 0)
            held->shape[held->ndim++] = job->shape[axis];
    return SUCCEEDED;
}

void release_grouping(grouping *held) {
    jf_groups_destroy(held->groups);
    table_close(&held->numbers);
}
