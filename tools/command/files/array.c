#include "files/array.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHAPE_TEXT_SIZE = MOST_AXES * 22 + 4,
    BLOCK_SIZE = 4 << 10,
    BLOCK_COUNT = 4093 /* a prime, so that no stride keeps to a few of them */
};

void array_set_type(array *of, jf_type type) {
    of->is_complex = type == JF_TYPE_C64 || type == JF_TYPE_C128;
    of->type = type == JF_TYPE_C64 ? JF_TYPE_F32 : type == JF_TYPE_C128 ? JF_TYPE_F64 : type;
    of->components = of->is_complex ? 2 : 0;
    of->record_size = (int64_t)jf_type_size(type);
}

const char *array_type_name(const array *of) {
    return jf_type_name(!of->is_complex           ? of->type
                        : of->type == JF_TYPE_F32 ? JF_TYPE_C64
                                                  : JF_TYPE_C128);
}

int64_t array_count(const array *of) {
    uint64_t count = 1;
    for (size_t axis = 0; axis < of->ndim; axis++)
        count *= (uint64_t)of->shape[axis];
    return (int64_t)count;
}

static size_t element_size(const array *of) {
    return jf_type_size(of->type) * (of->components > 0 ? of->components : 1);
}

void array_pack(array *of, bool is_column_major) {
    /* Unsigned, since beside an empty axis the others may be of any length. */
    uint64_t stride = (uint64_t)of->record_size;
    for (size_t step = 0; step < of->ndim; step++) {
        const size_t axis = is_column_major ? step : of->ndim - 1 - step;
        of->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)of->shape[axis];
    }
}

bool array_is_in_order(const array *of) {
    array packed = *of;
    array_pack(&packed, false);
    for (size_t axis = 0; axis < of->ndim; axis++)
        if (of->shape[axis] > 1 && of->strides[axis] != packed.strides[axis])
            return false;
    return true;
}

static void reverse(char *scalar, size_t size) {
    for (size_t low = 0, high = size - 1; low < high; low++, high--) {
        const char byte = scalar[low];
        scalar[low] = scalar[high];
        scalar[high] = byte;
    }
}

void array_unswap(const array *of, void *bytes, size_t size) {
    const size_t scalar_size = jf_type_size(of->type);
    const size_t each = element_size(of);
    for (size_t record = 0; of->is_swapped && record + each <= size;
         record += (size_t)of->record_size)
        for (size_t at = record; at < record + each; at += scalar_size)
            reverse((char *)bytes + at, scalar_size);
}

int array_read(const array *of, int64_t offset, size_t size, void *to) {
    const int error = file_read(of->source, of->start + of->field_offset + offset, size, to);
    if (error == 0)
        array_unswap(of, to, size);
    return error;
}

/* ---- Copies in row-major order ---- */

/* The parts of a file that were read last, since a walk across its order keeps coming back. */
typedef struct block_cache {
    int64_t ends[BLOCK_COUNT];
    char bytes[BLOCK_COUNT][BLOCK_SIZE];
} block_cache;

static int copy_bytes(const file *source, block_cache *blocks, int64_t at, int64_t size, FILE *to) {
    for (const int64_t end = at + size; at < end;) {
        const int64_t start = at - at % BLOCK_SIZE;
        const int64_t stop = start + BLOCK_SIZE < source->size ? start + BLOCK_SIZE : source->size;
        const size_t slot = (size_t)(at / BLOCK_SIZE % BLOCK_COUNT);
        const int error =
            blocks->ends[slot] == stop
                ? 0
                : file_read(source, start, (size_t)(stop - start), blocks->bytes[slot]);
        if (error != 0)
            return error;
        blocks->ends[slot] = stop;
        const int64_t count = (end < stop ? end : stop) - at;
        fwrite_unlocked(blocks->bytes[slot] + (at - start), 1, (size_t)count, to);
        at += count;
    }
    return 0;
}

/* The byte order stays as it is. */
static outcome copy_in_order(const array *of, FILE *to) {
    block_cache *blocks = calloc(1, sizeof *blocks);
    const bool is_one_run = array_is_in_order(of) && of->record_size == (int64_t)element_size(of);
    const int64_t runs = is_one_run ? 1 : array_count(of);
    const int64_t size = (int64_t)element_size(of) * (is_one_run ? array_count(of) : 1);
    int error = blocks != NULL ? 0 : ENOMEM;
    for (int64_t position = 0; position < runs && error == 0 && !ferror(to); position++) {
        int64_t at = of->start + of->field_offset;
        int64_t rest = position;
        for (size_t axis = of->ndim; rest > 0 && axis-- > 0; rest /= of->shape[axis])
            at += rest % of->shape[axis] * of->strides[axis];
        error = copy_bytes(of->source, blocks, at, size, to);
    }
    free(blocks);
    return error == 0 ? SUCCEEDED : fail("can't read %s: %s", of->source->name, strerror(error));
}

static void describe_copy(array *of) {
    of->start = of->field_offset = 0;
    of->record_size = (int64_t)element_size(of);
    array_pack(of, false);
}

outcome array_load(const array *of, void **values, size_t *size) {
    *size = (size_t)array_count(of) * element_size(of);
    *values = malloc(*size + 1);
    FILE *memory = *values != NULL ? fmemopen(*values, *size + 1, "w") : NULL;
    if (memory == NULL)
        return fail("%s must fit in memory, and needs %zu bytes there", of->source->name, *size);
    const outcome copied = copy_in_order(of, memory);
    fclose(memory);
    array copy = *of;
    describe_copy(&copy);
    array_unswap(&copy, *values, copied == SUCCEEDED ? *size : 0);
    return copied;
}

static outcome repack(array *of, file *own) {
    FILE *spool = NULL;
    own->name = of->source->name;
    TRY(spool_open(own, &spool));
    TRY(spool_replace(spool, copy_in_order(of, spool), own));
    of->source = own;
    describe_copy(of);
    return SUCCEEDED;
}

/* ---- Shapes ---- */

static const char *shape_text(const array *of, char text[SHAPE_TEXT_SIZE]) {
    int length = snprintf(text, SHAPE_TEXT_SIZE, "(");
    for (size_t axis = 0; axis < of->ndim; axis++)
        length += snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "%s%" PRId64,
                           axis > 0 ? ", " : "", of->shape[axis]);
    snprintf(text + length, (size_t)(SHAPE_TEXT_SIZE - length), "%s)", of->ndim == 1 ? "," : "");
    return text;
}

outcome array_take_components(array *of, const jf_field *input, file *own) {
    const char *name = of->source->name;
    const size_t each = of->components > 0 ? of->components : 1;
    const bool is_one_number = of->components == (of->is_complex ? 2 : 0);
    if (!is_one_number && of->components != input->length)
        return fail("each element of %s has %zu components, so declare its input as %s[%zu]", name,
                    of->components, input->name, of->components);
    if (of->components == input->length)
        return SUCCEEDED;

    size_t ndim = of->ndim;
    size_t taken = each;
    bool are_adjacent = true;
    for (; taken < input->length && ndim > 0 && (size_t)of->shape[ndim - 1] <= input->length;
         ndim--) {
        are_adjacent &= of->shape[ndim - 1] == 1 ||
                        (size_t)of->strides[ndim - 1] == taken * jf_type_size(of->type);
        taken *= (size_t)of->shape[ndim - 1];
    }
    char shape[SHAPE_TEXT_SIZE];
    if (taken != input->length)
        return fail("'%s' has %zu components, so the shape of %s must end in %zu, but it is %s",
                    input->name, input->length / each, name, input->length / each,
                    shape_text(of, shape));
    if (!are_adjacent)
        TRY(repack(of, own));
    of->ndim = ndim;
    of->components = taken;
    of->record_size *= (int64_t)(taken / each);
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
            return fail("the inputs' lengths differ: %s has the shape %s, but %s has %s%s",
                        longest->source->name, shape_text(longest, shapes[0]), other->source->name,
                        shape_text(other, shapes[1]),
                        longest->components > 1 && other->components > 1
                            ? ", besides their components; for all pairs, give them the shapes (m, "
                              "1, k) and (1, n, k)"
                            : "");
    }
    return SUCCEEDED;
}

outcome arrays_broadcast(array *arrays, size_t count) {
    size_t ndim = 0;
    int64_t shape[MOST_AXES] = {0};
    for (size_t k = 0; k < count; k++)
        ndim = arrays[k].ndim > ndim ? arrays[k].ndim : ndim;
    for (size_t k = 0; k < count; k++)
        if (arrays[k].ndim > JF_MAX_DIMS)
            return fail("%s has %zu dimensions, past the limit of %d", arrays[k].source->name,
                        arrays[k].ndim, JF_MAX_DIMS);
    for (size_t back = 0; back < ndim; back++)
        TRY(common_length(arrays, count, back, &shape[ndim - 1 - back]));

    for (array *each = arrays; each < arrays + count; each++) {
        int64_t strides[MOST_AXES] = {0};
        for (size_t back = 0; back < each->ndim; back++)
            if (length_from_end(each, back) != 1)
                strides[ndim - 1 - back] = each->strides[each->ndim - 1 - back];
        each->ndim = ndim;
        memcpy(each->shape, shape, sizeof shape);
        memcpy(each->strides, strides, sizeof strides);
    }
    return SUCCEEDED;
}
