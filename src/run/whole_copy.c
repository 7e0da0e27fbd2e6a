#include "run/whole_copy.h"

#include "base/numbers.h"
#include "plan/rewrite.h"
#include "run/transfer.h"

typedef struct copies {
    jf_transfer transfer;
    jf_room room;
    jf_problem problem; /* the task's, with the strides of the copies */
    /* Each input that is copied, as it was, and its elements. */
    jf_layout sources[JF_MAX_INPUTS];
    int64_t counts[JF_MAX_INPUTS];
    /* One allocation on the device. */
    char *memory;
    size_t input_at[JF_MAX_INPUTS], output_at, size;
} copies;

static size_t reserve(copies *all, int64_t count, size_t size) {
    const size_t at = all->size;
    if ((size_t)count > (size_t)JF_MOST_ELEMENTS / size ||
        __builtin_add_overflow(at, jf_round_up((size_t)count * size, JF_BUFFER_ALIGNMENT),
                               &all->size))
        all->size = SIZE_MAX;
    return at;
}

static void measure(copies *all, const jf_task *task) {
    const size_t result_size = jf_output_size(task);
    const jf_layout *positions = &all->problem.positions;
    const int64_t share =
        JF_MAX((int64_t)(jf_device_of(task)->chunk_size / (positions->input_count + 1)),
               JF_MAX_RESULT_SIZE);
    for (size_t input = 0; input < jf_input_count(&all->problem); input++) {
        const int64_t size = positions->inputs[input].element_size;
        if (task->input_sites[input] == JF_SITE_DEVICE)
            continue;
        all->counts[input] = jf_lay_out_copy(&all->problem, input, &all->sources[input]);
        all->input_at[input] = reserve(all, all->counts[input], (size_t)size);
        all->room.elements[input] = JF_MIN(all->counts[input], share / size);
    }
    const int64_t outputs = jf_output_count(&all->problem);
    all->output_at = reserve(all, task->output_site != JF_SITE_DEVICE ? outputs : 0, result_size);
    all->room.results = JF_MIN(outputs, share / (int64_t)result_size);
}

static jf_status upload(copies *all, size_t input) {
    char *to = all->memory + all->input_at[input];
    const int64_t size = all->sources[input].inputs[0].element_size;
    const int64_t most = all->room.elements[input];
    all->problem.positions.inputs[input].origin = (uintptr_t)to;
    for (int64_t done = 0; done < all->counts[input]; done += most) {
        JF_TRY(jf_transfer_take_buffer(&all->transfer));
        JF_TRY(jf_transfer_send_input(&all->transfer, input, &all->sources[input], done,
                                      JF_MIN(most, all->counts[input] - done), to + done * size));
        JF_TRY(jf_transfer_dispatch(&all->transfer, NULL, 0));
    }
    return JF_OK;
}

static jf_status run_on_copies(copies *all, const jf_task *task) {
    for (size_t input = 0; input < jf_input_count(&all->problem); input++)
        if (task->input_sites[input] != JF_SITE_DEVICE)
            JF_TRY(upload(all, input));
    jf_layout_simplify(&all->problem.positions);
    char *results =
        task->output_site == JF_SITE_DEVICE ? task->bindings.sink : all->memory + all->output_at;
    JF_TRY(jf_transfer_run(&all->transfer, &all->problem, results));

    const int64_t count = task->output_site != JF_SITE_DEVICE ? jf_output_count(&all->problem) : 0;
    for (int64_t done = 0; done < count; done += all->room.results) {
        JF_TRY(jf_transfer_take_buffer(&all->transfer));
        JF_TRY(jf_transfer_dispatch(&all->transfer, results + (size_t)done * jf_output_size(task),
                                    JF_MIN(all->room.results, count - done)));
    }
    return JF_OK;
}

jf_status jf_run_on_whole_copies(const jf_task *task) {
    jf_device *device = jf_device_of(task);
    copies all = {.problem = task->problem};
    void *memory = NULL;
    measure(&all, task);
    JF_TRY(jf_transfer_open(&all.transfer, task, &all.room));
    jf_status status = device->backend->alloc(device, all.size, &memory);
    if (status != JF_OK)
        return jf_transfer_close(&all.transfer,
                                 jf_fail(status,
                                         "a job whose keys are sorted must fit on the device, and "
                                         "this one needs %zu bytes there: %s",
                                         all.size, jf_last_error()));
    all.memory = memory;
    status = jf_transfer_close(&all.transfer, run_on_copies(&all, task));
    return device->backend->free(device, memory, status);
}
