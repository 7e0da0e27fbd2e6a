#include "integers.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_LENGTH = 8192
};

/* Past 2^24 or 2^53, a float may be what is left of some other integer. */
static int64_t whole_number_at(jf_type type, const void *bytes) {
    float narrow = 0;
    double value = 0;
    memcpy(type == JF_TYPE_F32 ? (void *)&narrow : (void *)&value, bytes, jf_type_size(type));
    value += narrow;
    return fabs(value) <= (type == JF_TYPE_F32 ? 0x1p24 : 0x1p53) && value == floor(value)
               ? (int64_t)value
               : INT64_MIN;
}

static int64_t integer_at(const array *numbers, const void *bytes) {
    const size_t size = jf_type_size(numbers->type);
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    uint64_t bits = 0;
    if (holds_floats(numbers))
        return whole_number_at(numbers->type, bytes);
    memcpy(&bits, bytes, size);
    if (numbers->type == JF_TYPE_BOOL)
        return bits != 0;
    if (numbers->type <= JF_TYPE_I64)
        return (int64_t)((bits ^ sign) - sign);
    return bits > INT64_MAX ? INT64_MAX : (int64_t)bits;
}

int read_integers(const array *numbers, int64_t offset, size_t size, void *to) {
    const size_t count = size / sizeof(int64_t);
    const size_t step = (size_t)numbers->record_size;
    if (count == 0)
        return 0;
    const size_t stored_size = (count - 1) * step + jf_type_size(numbers->type);
    char *stored = malloc(stored_size);
    const int error =
        stored == NULL
            ? ENOMEM
            : array_read(numbers, offset / (int64_t)sizeof(int64_t) * numbers->record_size,
                         stored_size, stored);
    for (size_t k = 0; error == 0 && k < count; k++)
        ((int64_t *)to)[k] = integer_at(numbers, stored + k * step);
    free(stored);
    return error;
}

/* A float that is not whole reads as INT64_MIN, which no whole one does. */
static outcome survey(const array *numbers, int64_t *largest, int64_t *first_broken) {
    const int64_t count = array_count(numbers);
    int64_t block[BLOCK_LENGTH];
    *largest = *first_broken = -1;
    for (int64_t done = 0; done < count && *first_broken < 0; done += BLOCK_LENGTH) {
        const int64_t length = count - done < BLOCK_LENGTH ? count - done : BLOCK_LENGTH;
        const int error = read_integers(numbers, done * (int64_t)sizeof *block,
                                        (size_t)length * sizeof *block, block);
        if (error != 0)
            return fail("can't read %s: %s", numbers->source->name, strerror(error));
        for (int64_t k = length; k-- > 0;) {
            *largest = block[k] > *largest ? block[k] : *largest;
            *first_broken =
                block[k] == INT64_MIN && holds_floats(numbers) ? done + k : *first_broken;
        }
    }
    return SUCCEEDED;
}

outcome find_largest(const array *numbers, int64_t *largest) {
    return survey(numbers, largest, &(int64_t){0});
}

outcome open_integers(const char *flag, const char *path, table *opened) {
    const array *numbers = &opened->arrays[0];
    int64_t broken = -1;
    TRY(table_open_plain(path, JF_TYPE_NONE, opened));
    if ((numbers->type > JF_TYPE_U64 && !holds_floats(numbers)) || numbers->components > 0)
        return fail("%s takes integers, but %s holds %s", flag, opened->source.name,
                    numbers->is_complex ? "complex numbers" : jf_type_name(numbers->type));
    if (holds_floats(numbers))
        TRY(survey(numbers, &(int64_t){0}, &broken));
    if (broken >= 0)
        return fail("%s takes integers, but %s holds %s, and its number %" PRId64
                    " is not whole, or too large to be exact",
                    flag, opened->source.name, jf_type_name(numbers->type), broken + 1);
    return SUCCEEDED;
}
