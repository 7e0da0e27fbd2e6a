#include "feeding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* For all the devices together. */
    PIPE_BUFFER_BYTES = 16 << 20,
    /* Long enough to hide a feed's start and end, and short enough for a slow device to finish with
     * the others. */
    FILE_CHUNK_BYTES = 256 << 20
};

static const int64_t INDEX_CHUNK = INT64_C(1) << 32;

/* The caller holds the lock. */
static void show_bytes(reduction *work, int64_t more) {
    work->bytes_read += more;
    const size_text done = describe_size((uint64_t)work->bytes_read);
    if (work->bytes_expected == 0)
        meter_show(&work->bar, -1, "%s", done.text);
    else if (work->bytes_read <= work->bytes_expected)
        meter_show(&work->bar, (double)work->bytes_read / (double)work->bytes_expected, "%s of %s",
                   done.text, describe_size((uint64_t)work->bytes_expected).text);
}

static void start_meter(reduction *work) {
    work->bar = meter_start();
    for (const array *each = work->files.arrays; each < work->files.arrays + work->files.count;
         each++) {
        int64_t size = each->record_size;
        for (size_t axis = 0; axis < each->ndim; axis++)
            size *= each->strides[axis] != 0 || each->shape[axis] == 0 ? each->shape[axis] : 1;
        work->bytes_expected += size;
    }
    for (size_t k = 0; k < work->files.table_count; k++)
        if (work->files.tables[k].is_endless)
            work->bytes_expected = 0;
}

static int read_file(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    reduction *work = opaque;
    if (input == JF_OFFSETS_INPUT || input == JF_KEYS_INPUT)
        return read_grouping(&work->groups, input, offset, size, to);
    const int error = array_read(&work->files.arrays[input], offset, size, to);
    if (work->bar.is_on_terminal) {
        pthread_mutex_lock(&work->lock);
        show_bytes(work, (int64_t)size);
        pthread_mutex_unlock(&work->lock);
    }
    return error;
}

/* No read is under way meanwhile. */
static int write_results(void *opaque, int64_t first, const void *results, size_t count) {
    reduction *work = opaque;
    if (work->results.stream == stdout)
        meter_erase(&work->bar);
    return output_write(&work->results, first, results, count);
}

outcome fold_at_once(reduction *work) {
    work->job.read = read_file;
    work->job.write_at = write_results;
    work->job.user = work;
    start_meter(work);
    const jf_status status = jf_run(work->devices[0].reducer, &work->job);
    meter_erase(&work->bar);
    return work->results.has_told_failure ? FAILED : checked(status);
}

/* ---- Chunks ---- */

/* Chunks are cut along axis 0. The reduction's lock guards this too. */
typedef struct scheduler {
    reduction *work;
    int64_t chunk_rows, row_length;
    int64_t rows; /* INT64_MAX until an endless pipe ends */
    int64_t next_row;
    outcome result;
} scheduler;

typedef struct feeder {
    scheduler *chunks;
    device *own;
    jf_partial *partial;
    pthread_t thread;
    char *buffers[JF_MAX_INPUTS]; /* for each table that is a pipe */
    size_t filled[JF_MAX_INPUTS];
    int64_t first_row, rows;
} feeder;

static int read_chunk(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    const feeder *self = opaque;
    inputs *files = &self->chunks->work->files;
    const array *source = &files->arrays[input];
    const char *buffer = self->buffers[files->owners[input] - files->tables];
    if (buffer == NULL)
        return read_file(self->chunks->work, input, self->first_row * source->strides[0] + offset,
                         size, to);
    array_unswap(source, memcpy(to, buffer + source->field_offset + offset, size), size);
    return 0;
}

static const array *first_array_of(const inputs *files, size_t table_index) {
    size_t input = 0;
    while (files->owners[input] != &files->tables[table_index])
        input++;
    return &files->arrays[input];
}

static outcome take_from_pipe(void *opaque, size_t index) {
    feeder *self = opaque;
    inputs *files = &self->chunks->work->files;
    const size_t size = (size_t)(self->rows * first_array_of(files, index)->record_size);
    return self->buffers[index] != NULL
               ? file_take(&files->tables[index].source, self->buffers[index], size,
                           &self->filled[index])
               : SUCCEEDED;
}

/* The chunk ends where the first pipe does. Whether that is right is checked in the end. */
static outcome take_from_pipes(feeder *self) {
    scheduler *chunks = self->chunks;
    const inputs *files = &chunks->work->files;
    TRY(for_each_table(files, take_from_pipe, self));
    for (size_t k = 0; k < files->table_count; k++) {
        const int64_t rows = (int64_t)self->filled[k] / first_array_of(files, k)->record_size;
        show_bytes(chunks->work, (int64_t)self->filled[k]);
        if (self->buffers[k] != NULL && rows < self->rows) {
            self->rows = rows;
            chunks->rows = self->first_row + rows;
        }
    }
    return SUCCEEDED;
}

/* False once there is none left, or another feeder has failed. */
static bool take_chunk(feeder *self) {
    scheduler *chunks = self->chunks;
    pthread_mutex_lock(&chunks->work->lock);
    const int64_t left = chunks->result == SUCCEEDED ? chunks->rows - chunks->next_row : 0;
    self->first_row = chunks->next_row;
    self->rows = left < chunks->chunk_rows ? left : chunks->chunk_rows;
    if (self->rows > 0 && (chunks->result = take_from_pipes(self)) != SUCCEEDED)
        self->rows = 0;
    chunks->next_row += self->rows;
    if (chunks->work->files.count == 0)
        meter_show(&chunks->work->bar, (double)self->first_row / (double)chunks->rows,
                   "%" PRId64 " of %" PRId64, self->first_row, chunks->rows);
    pthread_mutex_unlock(&chunks->work->lock);
    return self->rows > 0;
}

static int write_chunk(void *opaque, int64_t first, const void *results, size_t count) {
    const feeder *self = opaque;
    return write_results(self->chunks->work, self->first_row * self->chunks->row_length + first,
                         results, count);
}

/* A scan carries on after the chunks that have been fed so far. */
static jf_status take_in_chunk(feeder *self, const jf_job *chunk) {
    jf_job scan = self->chunks->work->job;
    scan.shape = chunk->shape;
    scan.after = self->partial;
    scan.read = read_chunk;
    scan.write_at = write_chunk;
    scan.user = self;
    const jf_status status = scan.scan != JF_SCAN_NONE ? jf_run(self->own->reducer, &scan) : JF_OK;
    if (status != JF_OK ||
        (scan.scan != JF_SCAN_NONE && self->first_row + self->rows == self->chunks->rows))
        return status;
    return jf_partial_feed(self->partial, chunk, self->first_row * self->chunks->row_length);
}

/* With one failure for all the devices, there is one message. */
static void *feed_chunks(void *opaque) {
    feeder *self = opaque;
    scheduler *chunks = self->chunks;
    const jf_job *whole = &chunks->work->job;
    int64_t shape[JF_MAX_DIMS];
    memcpy(shape, whole->shape, whole->ndim * sizeof *shape);
    const jf_job job = {.struct_size = sizeof job,
                        .ndim = whole->ndim,
                        .shape = shape,
                        .inputs = whole->inputs,
                        .input_count = whole->input_count,
                        .block_size = whole->block_size,
                        .strategy = whole->strategy,
                        .read = read_chunk,
                        .user = self};
    jf_status status = JF_OK;
    for (bool has_chunk = self->rows > 0; has_chunk;
         has_chunk = status == JF_OK && take_chunk(self)) {
        shape[0] = self->rows;
        status = take_in_chunk(self, &job);
        self->own->folded += self->rows * chunks->row_length;
    }
    pthread_mutex_lock(&chunks->work->lock);
    if (status != JF_OK && chunks->result == SUCCEEDED) {
        meter_erase(&chunks->work->bar);
        chunks->result = checked(status);
    }
    pthread_mutex_unlock(&chunks->work->lock);
    return NULL;
}

static scheduler plan_chunks(reduction *work) {
    const inputs *files = &work->files;
    const int64_t devices = (int64_t)work->device_count;
    scheduler chunks = {work, .row_length = 1,
                        .rows = files->count > 0 ? INT64_MAX : work->job.shape[0]};
    int64_t element_size = 0;
    for (size_t axis = 1; axis < work->job.ndim; axis++)
        chunks.row_length *= work->job.shape[axis];
    for (size_t k = 0; k < files->count; k++) {
        element_size += files->arrays[k].record_size;
        chunks.rows = files->owners[k]->is_endless ? chunks.rows : files->arrays[k].shape[0];
    }
    const int64_t length =
        element_size == 0
            ? INDEX_CHUNK
            : (has_pipes(files) ? PIPE_BUFFER_BYTES / devices : FILE_CHUNK_BYTES) / element_size;
    const int64_t most = chunks.row_length > 0 ? length / chunks.row_length : chunks.rows;
    const int64_t share = chunks.rows / devices;
    /* A power of two is a single subtree, and so a single pass. */
    for (chunks.chunk_rows = 1;
         chunks.chunk_rows <= most / 2 && chunks.chunk_rows <= (devices > 1 ? share / 2 : share);)
        chunks.chunk_rows *= 2;
    return chunks;
}

static outcome equip(feeder *self) {
    inputs *files = &self->chunks->work->files;
    for (size_t k = 0; k < files->table_count; k++) {
        const size_t size =
            (size_t)(self->chunks->chunk_rows * first_array_of(files, k)->record_size);
        if (files->tables[k].source.is_pipe && (self->buffers[k] = malloc(size)) == NULL)
            return fail("out of memory");
    }
    return checked(jf_partial_create(self->own->reducer, &self->own->params,
                                     jf_reducer_size(self->own->reducer, JF_ROLE_PARAMS),
                                     &self->partial));
}

static outcome skip_headers(inputs *files) {
    size_t got = 0;
    for (size_t k = 0; k < files->table_count; k++)
        if (files->tables[k].source.is_pipe)
            TRY(file_take(&files->tables[k].source, NULL, (size_t)files->tables[k].arrays[0].start,
                          &got));
    return SUCCEEDED;
}

/* Each pipe must have ended just where the chunks did. One that goes on may never end. */
static outcome check_ends(inputs *files, int64_t rows) {
    for (size_t k = 0; k < files->table_count; k++) {
        table *each = &files->tables[k];
        size_t extra = 0;
        if (each->source.is_pipe)
            TRY(file_take(&each->source, NULL, PIPE_BUFFER_BYTES, &extra));
        if (extra == PIPE_BUFFER_BYTES)
            return fail("%s goes on after %" PRId64
                        " elements, where its header, --shape or another input ends",
                        each->source.name, rows);
        if (each->source.is_pipe)
            TRY(table_check_size(each, each->source.taken));
    }
    for (size_t k = 0; k < files->table_count && has_pipes(files); k++) {
        const array *whole = &files->tables[k].arrays[0];
        const int64_t count =
            array_count(whole) * whole->record_size / first_array_of(files, k)->record_size;
        if (count != rows)
            return fail("the inputs' lengths differ: %s has %" PRId64
                        " elements, but another has %" PRId64,
                        whole->source->name, count, rows);
    }
    return SUCCEEDED;
}

/* Each device is dealt its first chunk here, so that none is left out for being slow to start. */
static outcome run_feeders(scheduler *chunks, feeder *feeders) {
    reduction *work = chunks->work;
    size_t started = 1;
    TRY(skip_headers(&work->files));
    for (size_t k = 0; k < work->device_count; k++)
        take_chunk(&feeders[k]);
    while (started < work->device_count &&
           pthread_create(&feeders[started].thread, NULL, feed_chunks, &feeders[started]) == 0)
        started++;
    for (size_t k = 0; k < work->device_count; k++)
        if (k == 0 || k >= started)
            feed_chunks(&feeders[k]);
    for (size_t k = 1; k < started; k++)
        pthread_join(feeders[k].thread, NULL);
    meter_erase(&work->bar);
    TRY(chunks->result);
    return check_ends(&work->files, chunks->rows);
}

static outcome fold_with(scheduler *chunks, feeder *feeders) {
    reduction *work = chunks->work;
    const jf_job *job = &work->job;
    _Alignas(8) char result[JF_MAX_RESULT_SIZE];
    for (size_t k = 0; k < work->device_count; k++) {
        feeders[k] = (feeder){chunks, &work->devices[k], .partial = NULL};
        TRY(equip(&feeders[k]));
    }
    TRY(run_feeders(chunks, feeders));
    if (job->scan != JF_SCAN_NONE)
        return SUCCEEDED;
    for (size_t k = 1; k < work->device_count; k++)
        TRY(checked(jf_partial_merge(feeders[0].partial, feeders[k].partial)));
    TRY(checked(jf_partial_finish(feeders[0].partial, chunks->rows * chunks->row_length, job->init,
                                  job->init_size, result, sizeof result)));
    output_write(&work->results, 0, result, 1); /* closing it reports any failure */
    return SUCCEEDED;
}

outcome fold_in_chunks(reduction *work) {
    feeder feeders[MOST_DEVICES] = {0};
    scheduler chunks = plan_chunks(work);
    start_meter(work);
    const outcome result = fold_with(&chunks, feeders);
    for (size_t k = 0; k < work->device_count; k++) {
        jf_partial_destroy(feeders[k].partial);
        for (size_t input = 0; input < JF_MAX_INPUTS; input++)
            free(feeders[k].buffers[input]);
    }
    return result;
}
