#include "grouping.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files/labels.h"
#include "integers.h"

/* Past both, keys are more likely identifiers, whose empty groups would take gigabytes. */
enum {
    MANY_GROUPS = 1 << 24,
    SPARSEST = 100 /* groups for each key */
};

bool has_grouping(const options *parsed) {
    return parsed->axes != NULL || parsed->every > 0 || parsed->offsets != NULL ||
           parsed->keys != NULL || parsed->group_count >= 0 || parsed->spec.key != NULL ||
           parsed->files.by != NULL;
}

outcome check_grouping_flags(const options *parsed) {
    const bool has_keys = parsed->keys != NULL || parsed->spec.key != NULL;
    if (parsed->files.by != NULL && (has_keys || parsed->axes != NULL || parsed->every > 0 ||
                                     parsed->offsets != NULL || parsed->group_count >= 0))
        return misuse("--by chooses the groups, so it takes no --axis, --every, --offsets, --keys, "
                      "--key or --groups");
    if (parsed->files.by != NULL && parsed->operand_count != 1)
        return misuse("--by groups the rows of one file");
    if (parsed->files.by != NULL && parsed->output != NULL && !parsed->wants_json && !parsed->scans)
        return misuse(
            "a .npy file has no place for the labels of --by: add --json, or redirect the output");
    if ((parsed->axes != NULL || has_keys) + (parsed->every > 0) + (parsed->offsets != NULL) > 1 ||
        (parsed->keys != NULL && parsed->spec.key != NULL))
        return misuse("--axis, --every, --offsets, --keys and --key each choose the groups: give "
                      "only one, or --axis with one of the last two");
    if (parsed->group_count >= 0 && !has_keys && parsed->spec_file == NULL)
        return misuse("--groups is the number of groups for --keys or --key, and neither is given");
    if (parsed->group_count < 1 && parsed->spec.key != NULL)
        return misuse("--key needs the number of groups, from 1 up, in --groups");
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

/* The job takes offsets as i64, whatever the file holds, and so it does keys that are floats. */
int read_grouping(const grouping *held, size_t input, int64_t offset, size_t size, void *to) {
    const array *numbers = &held->numbers.arrays[0];
    return (input == JF_OFFSETS_INPUT || holds_floats(numbers) ? read_integers : array_read)(
        numbers, offset, size, to);
}

static outcome bind_offsets(const char *path, grouping *held, jf_job *job) {
    const array *numbers = &held->numbers.arrays[0];
    TRY(open_integers("--offsets", path, &held->numbers));
    if (numbers->ndim != 1)
        return fail("--offsets takes an array of one dimension, but %s has %zu",
                    held->numbers.source.name, numbers->ndim);
    job->grouping = JF_GROUPING_OFFSETS;
    job->segment_count = numbers->shape[0] - 1;
    job->offset_type = JF_TYPE_I64;
    if (job->segment_count < 0)
        return fail("%s is empty, but there must be one more offset than there are segments",
                    held->numbers.source.name);
    return SUCCEEDED;
}

static outcome count_groups(const array *keys, int64_t *group_count) {
    const char *name = keys->source->name;
    int64_t largest = -1;
    TRY(find_largest(keys, &largest));
    if (largest >= UINT32_MAX)
        return fail("%s has a key of %" PRId64
                    " or more, but keys number the groups from 0, and must "
                    "be below 2^32 - 1; --groups N --skip-keys leaves out the rest",
                    name, largest);
    if (largest >= MANY_GROUPS && largest / SPARSEST > array_count(keys))
        return fail("%s has only %" PRId64 " keys, but one is %" PRId64
                    ", and every number below it would get an output: number the groups from 0, "
                    "or give --groups %" PRId64,
                    name, array_count(keys), largest, largest + 1);
    *group_count = largest + 1;
    return SUCCEEDED;
}

/* A key for each row, whose further axes are kept. */
static outcome sort_keys(jf_context *context, const options *parsed, grouping *held, jf_job *job) {
    const array *numbers = &held->numbers.arrays[0];
    const bool converts = numbers->type == JF_TYPE_BOOL || holds_floats(numbers);
    void *values = NULL;
    size_t size = (size_t)numbers->shape[0] * sizeof(int64_t);
    outcome result = converts ? SUCCEEDED : array_load(numbers, &values, &size);
    if (converts &&
        ((values = malloc(size + 1)) == NULL || read_integers(numbers, 0, size, values) != 0))
        result = fail("can't read %s into memory", numbers->source->name);
    const jf_keys keys = {.struct_size = sizeof keys,
                          .data = values,
                          .count = numbers->shape[0],
                          .group_count = held->shape[0],
                          .type = converts ? JF_TYPE_I64 : numbers->type,
                          .skips_keys = parsed->skips_keys};
    if (result == SUCCEEDED)
        result = checked(jf_groups_create(context, &keys, &held->groups));
    free(values);
    job->grouping = JF_GROUPING_GROUPS;
    job->groups = held->groups;
    return result;
}

/* Keys of one dimension go along the axis that is folded, if only one is. Any others line up with
 * the last axes, as in NumPy. */
static size_t first_axis_of_keys(const array *keys, const jf_job *job) {
    for (size_t axis = 0; keys->ndim == 1 && axis < job->ndim; axis++)
        if (job->axes == JF_AXIS(axis))
            return axis;
    return job->ndim - keys->ndim;
}

/* A key for each element. The keys are stretched to the job's shape. */
static outcome pass_keys(grouping *held, jf_job *job) {
    const array *numbers = &held->numbers.arrays[0];
    const char *name = numbers->source->name;
    if (numbers->ndim > job->ndim)
        return fail("%s has %zu dimensions, but the input only %zu", name, numbers->ndim,
                    job->ndim);
    for (size_t own = 0, axis = first_axis_of_keys(numbers, job); own < numbers->ndim;
         own++, axis++) {
        const bool stretches = numbers->shape[own] == 1 && job->ndim > 1;
        if (numbers->shape[own] != job->shape[axis] && !stretches)
            return fail("there are %" PRId64 " keys, but axis %zu has the length %" PRId64,
                        numbers->shape[own], axis, job->shape[axis]);
        held->key_strides[axis] =
            stretches ? 0
            : holds_floats(numbers)
                ? numbers->strides[own] / numbers->record_size * (int64_t)sizeof(int64_t)
                : numbers->strides[own];
    }
    held->keys =
        (jf_input){NULL, held->key_strides, holds_floats(numbers) ? JF_TYPE_I64 : numbers->type};
    job->keys = &held->keys;
    return SUCCEEDED;
}

/* Keys in the job stream, but have no place for further axes, an eighth input or no groups. */
static outcome bind_keys(jf_context *context, const options *parsed, labels *by, grouping *held,
                         jf_job *job) {
    const array *numbers = &held->numbers.arrays[0];
    int64_t count = by != NULL ? count_labels(by) : parsed->group_count;
    if (by != NULL)
        held->numbers.arrays[0] = keys_of_labels(by);
    else
        TRY(open_integers("--keys", parsed->keys, &held->numbers));
    if (count < 0)
        TRY(count_groups(numbers, &count));
    held->is_sorted_in_blocks =
        by != NULL && !parsed->scans && count > 0 && job->shape[0] > ROWS_IN_A_BLOCK;
    if (held->is_sorted_in_blocks) {
        job->grouping = JF_GROUPING_GROUPS;
        job->group_count = held->shape[0] = count;
        return SUCCEEDED;
    }
    if (numbers->ndim == 1 && parsed->axes == NULL &&
        (job->ndim > 1 || job->input_count == JF_MAX_INPUTS || count == 0)) {
        held->shape[0] = count;
        return sort_keys(context, parsed, held, job);
    }
    if (count == 0)
        return fail("%s puts no element in a group: give --groups", numbers->source->name);
    job->group_count = count;
    return pass_keys(held, job);
}

static void shape_outputs(const jf_job *job, grouping *held) {
    if (job->scan != JF_SCAN_NONE) {
        held->ndim = job->ndim;
        memcpy(held->shape, job->shape, job->ndim * sizeof *job->shape);
        return;
    }
    held->ndim = job->grouping != JF_GROUPING_ALL && job->grouping != JF_GROUPING_AXES;
    for (size_t axis = held->ndim; job->grouping != JF_GROUPING_ALL && axis < job->ndim; axis++)
        if ((job->axes & JF_AXIS(axis)) == 0)
            held->shape[held->ndim++] = job->shape[axis];
    if (job->group_count > 0 && job->grouping != JF_GROUPING_GROUPS)
        held->shape[held->ndim++] = job->group_count;
}

outcome bind_grouping(jf_context *context, const options *parsed, const table *first,
                      grouping *held, jf_job *job) {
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
    } else if (first->folds_each_column && parsed->keys == NULL && first->labels == NULL) {
        TRY(bind_axes("0", job));
    }
    if (parsed->keys != NULL || first->labels != NULL)
        TRY(bind_keys(context, parsed, first->labels, held, job));
    else if (parsed->group_count > 0)
        job->group_count = parsed->group_count;
    job->skips_keys = parsed->skips_keys && job->group_count > 0;
    shape_outputs(job, held);
    return SUCCEEDED;
}

void release_grouping(grouping *held) {
    jf_groups_destroy(held->groups);
    table_close(&held->numbers);
}
