/* Keys, sorted once into a cut that any number of jobs can use. */
#include "api/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/reach.h"
#include "base/sized.h"

static jf_status check_keys(const jf_keys *keys) {
    if (keys->type < JF_TYPE_I8 || keys->type > JF_TYPE_U64)
        return jf_refuse_argument("the keys' type must be an integer one, but is %s",
                                  jf_describe_type(keys->type));
    if (keys->count < 0 || keys->count > JF_MOST_SORTED)
        return jf_refuse_argument("the count of keys is %" PRId64, keys->count);
    if (keys->group_count < 0 || keys->group_count > JF_MOST_GROUPS)
        return jf_refuse_argument("the count of groups is %" PRId64
                                  ", but must be from 0 to 2^32 - 1",
                                  keys->group_count);
    if ((uintptr_t)keys->data % jf_type_size(keys->type) != 0)
        return jf_refuse_argument("the keys at %p are not aligned for %s", keys->data,
                                  jf_type_name(keys->type));
    return JF_OK;
}

static jf_status sort_anywhere(jf_context *context, jf_sort sort, void *stream, int64_t *stray) {
    jf_device *device = context->device;
    const jf_backend *backend = device->backend;
    const size_t size = (size_t)sort.count * (size_t)sort.key_size;
    jf_region region = {.is_on_device = true};
    if (sort.count > 0)
        JF_TRY(jf_locate(device, (jf_reach){"the array of keys", "", sort.keys, 0, (int64_t)size},
                         &region));
    if (region.is_on_device)
        return backend->sort(device, &context->shared_kernels, &sort, stream, stray);

    void *copy = NULL;
    JF_TRY(backend->alloc(device, size, &copy));
    jf_status status = backend->copy(device, copy, sort.keys, size, stream);
    sort.keys = copy;
    if (status == JF_OK)
        status = backend->sort(device, &context->shared_kernels, &sort, stream, stray);
    return backend->free(device, copy, status);
}

static jf_status fill(jf_groups *groups, const jf_keys *keys) {
    jf_device *device = groups->context->device;
    const size_t offsets_size = (size_t)(keys->group_count + 1) * sizeof(int64_t);
    const size_t order_size = keys->count <= UINT32_MAX ? sizeof(uint32_t) : sizeof(uint64_t);
    /* This also refuses a stream that is being captured, before allocating would spoil it. */
    JF_TRY(device->backend->wait(device, keys->stream));
    JF_TRY(device->backend->alloc(device, offsets_size + (size_t)keys->count * order_size,
                                  &groups->memory));
    int64_t stray = 0;
    const jf_sort sort = {.keys = keys->data,
                          .key_size = (int)jf_type_size(keys->type),
                          .key_is_signed = jf_type_is_signed(keys->type),
                          .count = keys->count,
                          .group_count = keys->group_count,
                          .offsets = groups->memory,
                          .order = (char *)groups->memory + offsets_size,
                          .order_size = (int)order_size};
    groups->cut = (jf_cut){.length = sort.count,
                           .segment_count = sort.group_count,
                           .offsets = sort.offsets,
                           .offset_size = sizeof *sort.offsets,
                           .permutation = sort.order,
                           .permutation_size = sort.order_size};
    JF_TRY(sort_anywhere(groups->context, sort, keys->stream, keys->skips_keys ? NULL : &stray));
    if (stray != 0)
        return jf_refuse_argument("keys[%" PRId64 "] is past the last group: the %" PRId64
                                  " groups are numbered from 0. Give more groups, or leave such "
                                  "elements out with skips_keys (--skip-keys; skip_keys in Python)",
                                  stray - 1, keys->group_count);
    return JF_OK;
}

jf_status jf_groups_create(jf_context *context, const jf_keys *keys, jf_groups **groups) {
    JF_REQUIRE(groups);
    *groups = NULL;
    JF_REQUIRE(context);
    JF_REQUIRE(keys);
    jf_keys given;
    JF_TRY(jf_sized_read(&given, sizeof given, keys, "jf_keys"));
    JF_TRY(check_keys(&given));
    jf_groups *made = calloc(1, sizeof *made);
    if (made == NULL)
        return jf_out_of_memory();
    made->context = context;
    context->references++;

    jf_device *device = context->device;
    jf_status status = device->backend->enter(device);
    if (status == JF_OK) {
        status = fill(made, &given);
        if (status != JF_OK && made->memory != NULL) { /* jf_free would wait for every stream */
            device->backend->free(device, made->memory, status);
            made->memory = NULL;
        }
        device->backend->leave(device);
    }
    if (status == JF_OK)
        *groups = made;
    else
        jf_groups_destroy(made);
    return status;
}

void jf_groups_destroy(jf_groups *groups) {
    if (groups == NULL)
        return;
    jf_free(groups->context, groups->memory);
    jf_context_destroy(groups->context);
    free(groups);
}
