#include "run/offsets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "run/reading.h"

enum {
    WINDOW_DIVISOR = 4 /* of a chunk */
};

static jf_status check_window(const jf_cut *window, int64_t first) {
    int64_t previous = 0;
    for (int64_t k = 0; k <= window->segment_count; k++) {
        const int64_t offset = jf_segment_start(window, k);
        if (offset < 0 || offset > window->length)
            return jf_refuse_argument("offsets[%" PRId64 "] is %" PRId64
                                      ", outside the input's length of %lld",
                                      first + k, offset, window->length);
        if (offset < previous)
            return jf_refuse_argument("offsets[%" PRId64 "] is %" PRId64 ", less than the %" PRId64
                                      " before it",
                                      first + k, offset, previous);
        previous = offset;
    }
    return JF_OK;
}

/* With no `room`, they are read where they lie. */
static jf_status fetch_window(jf_device *device, const jf_task *task, int64_t first, void *room,
                              jf_cut *window) {
    const char *offsets = task->problem.cut.offsets;
    const int64_t offset = first * window->offset_size;
    const size_t size = (size_t)((window->segment_count + 1) * window->offset_size);
    window->offsets = room != NULL ? room : offsets + offset;
    if (room == NULL)
        return JF_OK;
    if (task->offsets_site == JF_SITE_DEVICE)
        return device->backend->copy(device, room, offsets + offset, size, task->bindings.stream);
    const int error = jf_read_bytes(task, JF_OFFSETS_INPUT, offset, size, room);
    if (error != 0)
        return jf_fail(jf_errno_status(error, JF_ERROR_FILE), "can't read the offsets: %s",
                       jf_describe_errno(error));
    return JF_OK;
}

jf_status jf_visit_offsets(const jf_task *task, jf_window_visitor visit, void *user) {
    jf_device *device = jf_device_of(task);
    const int64_t most = (int64_t)(device->chunk_size / WINDOW_DIVISOR / sizeof(int64_t));
    jf_cut window = task->problem.cut;
    const int64_t total = window.segment_count;
    const bool needs_room = task->offsets_site == JF_SITE_CALLBACK || jf_has_offsets_on_gpu(task);
    void *room = needs_room ? calloc((size_t)JF_MIN(total, most) + 1, sizeof(int64_t)) : NULL;
    jf_status status = needs_room && room == NULL ? jf_out_of_memory() : JF_OK;
    for (int64_t first = 0; status == JF_OK && (first == 0 || first < total); first += most) {
        window.segment_count = JF_MIN(total - first, most);
        window.shifts = window.shifts != NULL ? task->problem.cut.shifts + first : NULL;
        status = fetch_window(device, task, first, room, &window);
        if (status == JF_OK)
            status = check_window(&window, first);
        if (status == JF_OK && visit != NULL)
            status = visit(user, &window);
    }
    free(room);
    return status;
}

jf_status jf_check_offsets(const jf_task *task) {
    return jf_visit_offsets(task, NULL, NULL);
}
