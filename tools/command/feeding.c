#include "feeding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIPE_BUFFER_BYTES = 16 << 20
};

/* Between two of these, a fold of the index alone shows its progress. */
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

static void start(reduction *work) {
    work->job.read = read_file;
    work->job.write_at = write_results;
    work->job.user = work;
    start_meter(work);
}

static outcome conclude(reduction *work, jf_status status) {
    if (status == JF_OK)
        return SUCCEEDED;
    meter_erase(&work->bar);
    return work->results.has_told_failure ? FAILED : checked(status);
}

static jf_status share_among_devices(reduction *work) {
    static const int64_t origin[JF_MAX_DIMS];
    jf_partial *partials[MOST_DEVICES] = {0};
    jf_status status = JF_OK;
    for (size_t k = 0; status == JF_OK && k < work->device_count; k++) {
        jf_job own = work->job;
        own.params = &work->devices[k].params;
        status = jf_partial_create_for(work->devices[k].reducer, &own, &partials[k]);
    }
    if (status == JF_OK)
        status =
            jf_partial_feed_shared(partials, work->device_count, &work->job, origin, work->folded);
    if (status == JF_OK)
        status = jf_partial_finish_job(partials[0], JF_ANY_COUNT, &work->job);
    for (size_t k = 0; k < work->device_count; k++)
        jf_partial_destroy(partials[k]);
    return status;
}

/* Keys that are sorted lie on one device. */
outcome fold_at_once(reduction *work) {
    jf_reducer *first = work->devices[0].reducer;
    const bool sorts =
        work->job.groups != NULL ||
        (work->job.group_count != 0 && (jf_reducer_traits(first) & JF_TRAIT_EXACT) == 0);
    if (sorts)
        work->sharers = 1;
    start(work);
    const jf_status status =
        work->sharers > 1 ? share_among_devices(work) : jf_run(first, &work->job);
    meter_erase(&work->bar);
    return conclude(work, status);
}

/* ---- Blocks of rows ---- */

typedef struct block {
    reduction *work;
    int64_t origin[2];
    uint32_t *keys;
    int64_t *earlier_counts;
} block;

static int read_block(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    const block *self = opaque;
    return read_file(self->work, input,
                     self->origin[0] * self->work->views[input].strides[0] + offset, size, to);
}

static jf_status feed_block(block *self, jf_partial *partial) {
    jf_job job = self->work->job;
    const int64_t left = job.shape[0] - self->origin[0];
    const int64_t shape[] = {left < ROWS_IN_A_BLOCK ? left : ROWS_IN_A_BLOCK,
                             job.shape[job.ndim - 1]};
    const int64_t size = sizeof *self->keys;
    if (read_grouping(&self->work->groups, JF_KEYS_INPUT, self->origin[0] * size,
                      (size_t)(shape[0] * size), self->keys) != 0)
        return jf_set_last_error(JF_ERROR_FILE, "can't read the keys back from $TMPDIR");
    const jf_keys keys = {sizeof keys, .data = self->keys, .count = shape[0],
                          .group_count = job.group_count, .type = JF_TYPE_U32};
    jf_groups *groups = NULL;
    jf_status status = jf_groups_create(jf_partial_context(partial), &keys, &groups);
    job.shape = shape;
    job.groups = groups;
    job.read = read_block;
    job.user = self;
    if (status == JF_OK)
        status = jf_partial_feed_block(partial, &job, self->origin, self->earlier_counts);
    jf_groups_destroy(groups);
    for (int64_t row = 0; row < shape[0]; row++)
        self->earlier_counts[self->keys[row]]++;
    return status;
}

outcome fold_in_blocks(reduction *work) {
    block self = {work, .keys = malloc(ROWS_IN_A_BLOCK * sizeof *self.keys),
                  .earlier_counts =
                      calloc((size_t)work->job.group_count, sizeof *self.earlier_counts)};
    jf_partial *partial = NULL;
    work->sharers = 1;
    start(work);
    jf_status status = self.keys != NULL && self.earlier_counts != NULL
                           ? jf_partial_create_for(work->devices[0].reducer, &work->job, &partial)
                           : jf_set_last_error(JF_ERROR_MEMORY, "out of memory");
    for (; status == JF_OK && self.keys != NULL && self.earlier_counts != NULL &&
           self.origin[0] < work->job.shape[0];
         self.origin[0] += ROWS_IN_A_BLOCK)
        status = feed_block(&self, partial);
    meter_erase(&work->bar);
    if (status == JF_OK)
        status = jf_partial_finish_job(partial, JF_ANY_COUNT, &work->job);
    jf_partial_destroy(partial);
    free(self.keys);
    free(self.earlier_counts);
    return conclude(work, status);
}

/* ---- Chunks ---- */

/* Chunks are cut along axis 0. */
typedef struct feeder {
    reduction *work;
    int64_t chunk_rows, row_length;
    int64_t all_rows; /* INT64_MAX until an endless pipe ends */
    int64_t first_row, rows;
    jf_partial *partials[MOST_DEVICES];
    char *buffers[JF_MAX_INPUTS]; /* for each table that is a pipe */
    size_t filled[JF_MAX_INPUTS];
} feeder;

static int read_chunk(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    const feeder *self = opaque;
    inputs *files = &self->work->files;
    const array *source = &files->arrays[input];
    const char *buffer = self->buffers[files->owners[input] - files->tables];
    if (buffer == NULL)
        return read_file(self->work, input, self->first_row * source->strides[0] + offset, size,
                         to);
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
    inputs *files = &self->work->files;
    const size_t size = (size_t)(self->rows * first_array_of(files, index)->record_size);
    return self->buffers[index] != NULL
               ? file_take(&files->tables[index].source, self->buffers[index], size,
                           &self->filled[index])
               : SUCCEEDED;
}

/* The chunk ends where the first pipe does. Whether that is right is checked in the end. */
static outcome take_chunk(feeder *self) {
    const inputs *files = &self->work->files;
    const int64_t left = self->all_rows - self->first_row;
    self->rows = left < self->chunk_rows ? left : self->chunk_rows;
    if (files->count == 0)
        meter_show(&self->work->bar, (double)self->first_row / (double)self->all_rows,
                   "%" PRId64 " of %" PRId64, self->first_row, self->all_rows);
    TRY(for_each_table(files, take_from_pipe, self));
    for (size_t k = 0; k < files->table_count; k++) {
        const int64_t rows = (int64_t)self->filled[k] / first_array_of(files, k)->record_size;
        show_bytes(self->work, (int64_t)self->filled[k]);
        if (self->buffers[k] != NULL && rows < self->rows) {
            self->rows = rows;
            self->all_rows = self->first_row + rows;
        }
    }
    return SUCCEEDED;
}

static int write_chunk(void *opaque, int64_t first, const void *results, size_t count) {
    const feeder *self = opaque;
    return write_results(self->work, self->first_row * self->row_length + first, results, count);
}

/* A scan carries on after the chunks that have been fed so far. */
static jf_status fold_chunk(feeder *self) {
    reduction *work = self->work;
    int64_t shape[JF_MAX_DIMS];
    jf_job job = work->job;
    job.shape = memcpy(shape, job.shape, job.ndim * sizeof *shape);
    shape[0] = self->rows;
    job.read = read_chunk;
    job.write_at = write_chunk;
    job.user = self;
    if (job.scan != JF_SCAN_NONE) {
        job.after = self->partials[0];
        const jf_status status = jf_run(work->devices[0].reducer, &job);
        if (status != JF_OK || self->first_row + self->rows == self->all_rows)
            return status;
        job.scan = JF_SCAN_NONE;
        job.after = NULL;
    }
    return jf_partial_feed_shared(self->partials, work->device_count, &job,
                                  &(int64_t){self->first_row * self->row_length}, work->folded);
}

static feeder plan_chunks(reduction *work) {
    const inputs *files = &work->files;
    feeder self = {work, .row_length = 1,
                   .all_rows = files->count > 0 ? INT64_MAX : work->job.shape[0]};
    int64_t element_size = 0;
    for (size_t axis = 1; axis < work->job.ndim; axis++)
        self.row_length *= work->job.shape[axis];
    for (size_t k = 0; k < files->count; k++) {
        element_size += files->arrays[k].record_size;
        self.all_rows = files->owners[k]->is_endless ? self.all_rows : files->arrays[k].shape[0];
    }
    const int64_t length = element_size == 0 ? INDEX_CHUNK * (int64_t)work->device_count
                                             : PIPE_BUFFER_BYTES / element_size;
    const int64_t most = self.row_length > 0 ? length / self.row_length : self.all_rows;
    /* A power of two is a single subtree, and so a single pass. */
    for (self.chunk_rows = 1; self.chunk_rows <= most / 2 && self.chunk_rows < self.all_rows;)
        self.chunk_rows *= 2;
    return self;
}

static outcome equip(feeder *self) {
    reduction *work = self->work;
    for (size_t k = 0; k < work->files.table_count; k++) {
        const size_t size =
            (size_t)(self->chunk_rows * first_array_of(&work->files, k)->record_size);
        if (work->files.tables[k].source.is_pipe && (self->buffers[k] = malloc(size)) == NULL)
            return fail("out of memory");
    }
    for (size_t k = 0; k < work->device_count; k++)
        TRY(checked(jf_partial_create(work->devices[k].reducer, &work->devices[k].params,
                                      work->job.params_size, &self->partials[k])));
    return SUCCEEDED;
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

static outcome fold_chunks(feeder *self) {
    reduction *work = self->work;
    TRY(equip(self));
    TRY(skip_headers(&work->files));
    for (; self->first_row < self->all_rows; self->first_row += self->rows) {
        TRY(take_chunk(self));
        TRY(self->rows > 0 ? conclude(work, fold_chunk(self)) : SUCCEEDED);
    }
    meter_erase(&work->bar);
    TRY(check_ends(&work->files, self->all_rows));
    if (work->job.scan != JF_SCAN_NONE)
        return SUCCEEDED;
    return conclude(work, jf_partial_finish_job(self->partials[0],
                                                self->all_rows * self->row_length, &work->job));
}

outcome fold_in_chunks(reduction *work) {
    feeder self = plan_chunks(work);
    start(work);
    const outcome result = fold_chunks(&self);
    for (size_t k = 0; k < work->device_count; k++)
        jf_partial_destroy(self.partials[k]);
    for (size_t input = 0; input < JF_MAX_INPUTS; input++)
        free(self.buffers[input]);
    return result;
}
