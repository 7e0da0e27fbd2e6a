/* The host's end of the conveyor: fills each tray with inputs, and unloads its results in order.
 *
 * A tray's round is: take it, send what the passes need, run them, and dispatch it. */
#ifndef JF_JOB_STREAM_LOADER_H
#define JF_JOB_STREAM_LOADER_H

#include "base/threads.h"
#include "job/request.h"

/* The most that one tray must hold, and the bytes of the shelf. */
typedef struct jf_load {
    int64_t elements[JF_MAX_INPUTS]; /* of each input that is not on the device */
    int64_t offsets, results;
    size_t shelf_size;
} jf_load;

typedef struct jf_loader {
    jf_reducer *reducer;
    const jf_request *request;
    const jf_conveyor_calls *calls;
    jf_conveyor *conveyor;
    jf_crew *crew; /* started for the first large gather */
    size_t input_at[JF_MAX_INPUTS], offsets_at, results_at;

    size_t tray;
    bool is_out[JF_TRAYS];
    int64_t results_owed[JF_TRAYS], results_dispatched, results_delivered;
} jf_loader;

/* Waits for the job's stream, whose earlier work may be writing host memory. */
jf_status jf_loader_open(jf_loader *loader, jf_reducer *reducer, const jf_request *request,
                         const jf_load *load);

/* Unloads the last results if `status` is JF_OK, and returns the first failure. */
jf_status jf_loader_close(jf_loader *loader, jf_status status);

jf_status jf_loader_take_tray(jf_loader *loader);

/* Where the tray has room on the device for an input, and where the next results belong. */
char *jf_loader_room(const jf_loader *loader, size_t input);
void *jf_loader_sink(const jf_loader *loader);

/* Sends `count` elements from position `first` of `source`, a layout of that input alone. */
jf_status jf_loader_send_input(jf_loader *loader, size_t input, const jf_layout *source,
                               int64_t first, int64_t count, void *to);

/* Sends the offsets of the window's segments from `first`, as those of `cut`, which starts at 0. */
jf_status jf_loader_send_offsets(jf_loader *loader, const jf_cut *window, int64_t first,
                                 jf_cut *cut);

/* The job's next `count` results are, or will be, at `results` on the device. */
jf_status jf_loader_dispatch(jf_loader *loader, const void *results, int64_t count);

#endif
