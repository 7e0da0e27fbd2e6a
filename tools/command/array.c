#include "array.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"

enum {
    FIRST_READ_SIZE = 1 << 16,
    SHAPE_TEXT_SIZE = JF_MAX_DIMS * 22 + 4
};

/* Returns an errno value. */
static int read_stream(int descriptor, contents *file) {
    for (size_t capacity = 0;;) {
        if (file->size == capacity) {
            capacity = capacity > 0 ? 2 * capacity : FIRST_READ_SIZE;
            char *larger = realloc(file->bytes, capacity);
            if (larger == NULL)
                return ENOMEM;
            file->bytes = larger;
        }
        const ssize_t got = read(descriptor, file->bytes + file->size, capacity - file->size);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0 ? 0 : errno;
        file->size += got > 0 ? (size_t)got : 0;
    }
}

static int load(int descriptor, contents *file) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    void *mapped = MAP_FAILED;
    if (S_ISREG(status.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0)
        mapped = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (mapped == MAP_FAILED)
        return read_stream(descriptor, file);
    *file = (contents){mapped, (size_t)status.st_size, true};
    return 0;
}

outcome array_open(const char *path, array *opened) {
    const bool is_standard_input = strcmp(path, "-") == 0;
    *opened = (array){.name = is_standard_input ? "standard input" : path};
    const int descriptor = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    const int error = descriptor < 0 ? errno : load(descriptor, &opened->file);
    if (descriptor >= 0 && !is_standard_input)
        close(descriptor);
    if (error != 0)
        return fail("can't read %s: %s", opened->name, strerror(error));
    return read_npy(opened);
}

void array_close(array *opened) {
    if (opened->file.is_mapped)
        munmap(opened->file.bytes, opened->file.size);
    else
        free(opened->file.bytes);
    opened->file = (contents){0};
}

int64_t array_count(const array *of) {
    uint64_t count = 1;
    for (size_t axis = 0; axis < of->ndim; axis++)
        count *= (uint64_t)of->shape[axis];
    return (int64_t)count;
}

void array_pack(array *of, bool is_column_major) {
    /* Unsigned, since beside an empty axis the others may be of any length. */
    uint64_t stride = jf_type_size(of->type);
    for (size_t step = 0; step < of->ndim; step++) {
        const size_t axis = is_column_major ? step : of->ndim - 1 - step;
        of->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)of->shape[axis];
    }
}

outcome array_repack(array *of) {
    const size_t size = jf_type_size(of->type);
    const int64_t count = array_count(of);
    char *packed = malloc((size_t)count * size + 1);
    if (packed == NULL)
        return fail("there is not enough memory to rearrange %s", of->name);
    for (int64_t position = 0; position < count; position++) {
        int64_t offset = 0;
        int64_t rest = position;
        for (size_t axis = of->ndim; axis-- > 0; rest /= of->shape[axis])
            offset += rest % of->shape[axis] * of->strides[axis];
        memcpy(packed + (size_t)position * size, of->data + offset, size);
    }
    array_close(of);
    of->file = (contents){packed, (size_t)count * size, false};
    of->data = packed;
    array_pack(of, false);
    return SUCCEEDED;
}

static const char *shape_text(const array *of, char text[SHAPE_TEXT_SIZE]) {
    int length = snprintf(text, SHAPE_TEXT_SIZE, "(");
    for (size_t axis = 0; axis < of->ndim; axis++)
        length += snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "%s%" PRId64,
                           axis > 0 ? ", " : "", of->shape[axis]);
    snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "%s)", of->ndim == 1 ? "," : "");
    return text;
}

outcome array_take_components(array *of, const char *input, size_t components) {
    size_t ndim = of->ndim;
    size_t taken = 1;
    bool are_adjacent = true;
    for (; taken < components && ndim > 0 && (size_t)of->shape[ndim - 1] <= components; ndim--) {
        are_adjacent &= (size_t)of->strides[ndim - 1] == taken * jf_type_size(of->type);
        taken *= (size_t)of->shape[ndim - 1];
    }
    char shape[SHAPE_TEXT_SIZE];
    if (taken != components)
        return fail("'%s' has %zu components, so the shape of %s must end in %zu, but it is %s",
                    input, components, of->name, components, shape_text(of, shape));
    if (!are_adjacent)
        TRY(array_repack(of));
    of->ndim = ndim;
    return SUCCEEDED;
}

/* Axes are matched from the last; a missing one has length 1. */
static int64_t length_from_end(const array *of, size_t back) {
    return back < of->ndim ? of->shape[of->ndim - 1 - back] : 1;
}

static outcome common_length(const array *arrays, size_t count, size_t back, int64_t *length) {
    const array *longest = &arrays[0];
    for (const array *other = arrays; other < arrays + count; other++) {
        char shapes[2][SHAPE_TEXT_SIZE];
        if (length_from_end(longest, back) == 1)
            longest = other;
        *length = length_from_end(longest, back);
        if (length_from_end(other, back) != 1 && length_from_end(other, back) != *length)
            return fail("the inputs' lengths differ: %s has the shape %s, but %s has %s",
                        longest->name, shape_text(longest, shapes[0]), other->name,
                        shape_text(other, shapes[1]));
    }
    return SUCCEEDED;
}

outcome arrays_broadcast(array *arrays, size_t count) {
    size_t ndim = 0;
    int64_t shape[JF_MAX_DIMS] = {0};
    for (size_t k = 0; k < count; k++)
        ndim = arrays[k].ndim > ndim ? arrays[k].ndim : ndim;
    for (size_t back = 0; back < ndim; back++)
        TRY(common_length(arrays, count, back, &shape[ndim - 1 - back]));

    for (array *each = arrays; each < arrays + count; each++) {
        int64_t strides[JF_MAX_DIMS] = {0};
        for (size_t back = 0; back < each->ndim; back++)
            if (length_from_end(each, back) != 1)
                strides[ndim - 1 - back] = each->strides[each->ndim - 1 - back];
        each->ndim = ndim;
        memcpy(each->shape, shape, sizeof shape);
        memcpy(each->strides, strides, sizeof strides);
    }
    return SUCCEEDED;
}
