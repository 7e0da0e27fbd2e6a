#include "support/draws.h"

int64_t below(uint64_t *seed, int64_t bound) {
    return (int64_t)(next_random(seed) % (uint64_t)bound);
}

/* From 1 to `most`, with every magnitude as likely, and often on or beside a power of two. */
static int64_t some_length(uint64_t *seed, int64_t most) {
    const int64_t scale = INT64_C(1) << below(seed, 64 - __builtin_clzll((uint64_t)most));
    const int64_t length =
        below(seed, 2) == 0 ? scale + below(seed, scale) : scale - 1 + below(seed, 3);
    return length < 1 ? 1 : length > most ? most : length;
}

static void draw_shape(uint64_t *seed, int64_t budget, grouped_job *job) {
    job->ndim = (size_t)(1 + below(seed, below(seed, 5) == 0 ? JF_MAX_DIMS : 3));
    const size_t longest =
        job->grouping == JF_GROUPING_AXES ? (size_t)below(seed, (int64_t)job->ndim) : 0;
    for (size_t axis = job->ndim; axis-- > 0;) {
        if (axis == longest)
            continue;
        job->shape[axis] =
            some_length(seed, job->ndim > 3 ? (budget < 5 ? budget : 5) : 1 + budget / 100);
        budget /= job->shape[axis];
    }
    job->shape[longest] =
        below(seed, 2) == 0 ? budget - below(seed, budget) / 2 : some_length(seed, budget);
    if (below(seed, 25) == 0)
        job->shape[below(seed, (int64_t)job->ndim)] = 0;
}

/* The axes lie in memory in any order, with gaps, backwards or stretched. */
static void scatter_input(uint64_t *seed, const grouped_job *job, placement *place) {
    size_t order[JF_MAX_DIMS] = {0};
    for (size_t k = 0; k < job->ndim; k++) {
        const size_t other = below(seed, 2) == 0 ? k : (size_t)below(seed, (int64_t)k + 1);
        order[k] = order[other];
        order[other] = k;
    }
    int64_t stride = 1 + (below(seed, 5) == 0);
    for (size_t k = job->ndim; k-- > 0;) {
        const int64_t way = below(seed, 8);
        place->strides[order[k]] = way == 0 ? 0 : way == 1 ? -stride : stride;
        stride *= job->shape[order[k]] + (way == 2);
    }
    place->skipped = below(seed, 3);
}

static void draw_offsets(uint64_t *seed, grouped_job *job) {
    const int64_t length = job->shape[0];
    const int64_t longest = some_length(seed, length + 1);
    const int64_t most = 1 + some_length(seed, 2 * length + 2);
    const bool is_skewed = below(seed, 2) == 0;
    int64_t *offsets = host_memory((size_t)(most + 1) * sizeof *offsets);
    offsets[0] = below(seed, 3) == 0 ? below(seed, length + 1) : 0;
    for (job->count = 0; job->count < most && (offsets[job->count] < length || below(seed, 3) > 0);
         job->count++) {
        const int64_t end = offsets[job->count] + (is_skewed ? some_length(seed, longest + 1) - 1
                                                             : below(seed, longest + 1));
        offsets[job->count + 1] = end < length ? end : length;
    }
    job->numbers = offsets;
    job->number_type = below(seed, 2) == 0 ? JF_TYPE_I32 : JF_TYPE_I64;
}

static void draw_keys(uint64_t *seed, grouped_job *job) {
    job->number_type = (jf_type)(JF_TYPE_I8 + below(seed, 8));
    job->count = some_length(seed, job->shape[0] + 2) - 1;
    const int64_t lowest = job->number_type <= JF_TYPE_I64 ? -2 : 0;
    const int64_t room = jf_type_size(job->number_type) == 1 ? 125 : 32000;
    const int64_t range = job->count + 2 < room ? job->count + 2 : room;
    const bool is_skewed = below(seed, 2) == 0;
    int64_t *keys = host_memory((size_t)job->shape[0] * sizeof *keys);
    for (int64_t row = 0; row < job->shape[0]; row++)
        keys[row] =
            lowest + (is_skewed ? some_length(seed, range + 2) - 1 : below(seed, range + 2));
    job->numbers = keys;
}

/* The device, but for three draws in `rarity`. */
static site some_site(uint64_t *seed, int64_t rarity) {
    const int64_t drawn = below(seed, rarity);
    return drawn <= CALLBACK_SITE ? (site)drawn : DEVICE_SITE;
}

grouped_job draw_job(uint64_t *seed, int64_t budget, int64_t rarity) {
    grouped_job job = {.grouping = (jf_grouping)(JF_GROUPING_AXES + below(seed, 4))};
    draw_shape(seed, budget, &job);
    pack_inputs(&job);
    const bool is_scattered = below(seed, 2) == 0;
    for (size_t input = 0; input < 2; input++) {
        if (is_scattered && below(seed, 4) > 0)
            scatter_input(seed, &job, &job.inputs[input]);
        job.inputs[input].where = some_site(seed, rarity);
    }
    if (job.grouping == JF_GROUPING_AXES)
        job.axes = (uint64_t)below(seed, INT64_C(1) << job.ndim);
    else if (job.grouping == JF_GROUPING_EVERY)
        job.every = some_length(seed, job.shape[0] + 2);
    else if (job.grouping == JF_GROUPING_OFFSETS)
        draw_offsets(seed, &job);
    else
        draw_keys(seed, &job);
    job.numbers_site = some_site(seed, rarity);
    job.output_site = some_site(seed, rarity);
    job.brings_workspace = below(seed, 2) == 0;
    return job;
}

grouped_job draw_keyed_job(uint64_t *seed, int64_t budget, int64_t rarity, int64_t most_groups) {
    static const int skews[] = {0, 0, 50, 99, 100};
    grouped_job job;
    int64_t columns = 1;
    do
        job = draw_job(seed, budget, rarity);
    while (job.grouping != JF_GROUPING_AXES);
    job.axes |= below(seed, 3) == 0 ? (UINT64_C(1) << job.ndim) - 1
                                    : JF_AXIS(below(seed, (int64_t)job.ndim));
    for (size_t axis = 0; axis < job.ndim; axis++)
        columns *= (job.axes >> axis & 1) == 0 && job.shape[axis] > 0 ? job.shape[axis] : 1;
    const int64_t room = 2 * budget / columns + 1;
    job.group_count = some_length(seed, most_groups < room ? most_groups : room);
    job.number_type = (jf_type)(JF_TYPE_BOOL + below(seed, JF_TYPE_U64));
    job.skew = skews[below(seed, COUNT_OF(skews))];
    if (below(seed, 3) == 0)
        scatter_input(seed, &job, &job.inputs[2]);
    job.inputs[2].where = some_site(seed, rarity);
    return job;
}
