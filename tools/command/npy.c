#include "npy.h"

#include <stdio.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LENGTH_AT = MAGIC_SIZE + 2,
    LONGEST_STRING = 32
};

/* The unread part of the header. */
typedef struct cursor {
    const char *at, *end;
} cursor;

typedef struct header {
    char descr[LONGEST_STRING];
    bool has_descr, has_order, has_shape;
    bool is_column_major;
} header;

static void skip_spaces(cursor *text) {
    while (text->at < text->end && (*text->at == ' ' || *text->at == '\n' || *text->at == '\t'))
        text->at++;
}

static bool accept(cursor *text, const char *word) {
    skip_spaces(text);
    const size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool read_string(cursor *text, char string[LONGEST_STRING]) {
    if (!accept(text, "'") && !accept(text, "\""))
        return false;
    const char quote = text->at[-1];
    size_t length = 0;
    for (; text->at < text->end && *text->at != quote; text->at++) {
        if (length + 1 == LONGEST_STRING || *text->at < ' ' || *text->at > '~')
            return false;
        string[length++] = *text->at;
    }
    string[length] = '\0';
    return accept(text, (const char[]){quote, '\0'});
}

static bool read_length(cursor *text, int64_t *length) {
    skip_spaces(text);
    const char *start = text->at;
    for (*length = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        if (__builtin_mul_overflow(*length, 10, length) ||
            __builtin_add_overflow(*length, *text->at - '0', length))
            return false;
    const bool has_digits = text->at > start;
    accept(text, "L"); /* as Python 2 wrote it */
    return has_digits;
}

/* Counts every axis, but stores only those that fit. */
static bool read_shape(cursor *text, array *opened) {
    if (!accept(text, "("))
        return false;
    for (opened->ndim = 0; !accept(text, ")");) {
        int64_t length = 0;
        if (!read_length(text, &length))
            return false;
        if (opened->ndim < JF_MAX_DIMS)
            opened->shape[opened->ndim] = length;
        opened->ndim++;
        if (!accept(text, ","))
            return accept(text, ")");
    }
    return true;
}

static bool read_item(cursor *text, header *found, array *opened) {
    char key[LONGEST_STRING];
    if (!read_string(text, key) || !accept(text, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return found->has_descr = read_string(text, found->descr);
    if (strcmp(key, "shape") == 0)
        return found->has_shape = read_shape(text, opened);
    found->is_column_major = accept(text, "True");
    found->has_order = found->is_column_major || accept(text, "False");
    return found->has_order && strcmp(key, "fortran_order") == 0;
}

static outcome read_dict(cursor text, header *found, array *opened) {
    bool is_valid = accept(&text, "{");
    while (is_valid && !accept(&text, "}")) {
        is_valid = read_item(&text, found, opened);
        if (!is_valid && accept(&text, "["))
            return fail("%s holds a structured array; save each field as a file of its own",
                        opened->name);
        accept(&text, ",");
    }
    if (!is_valid || !found->has_descr || !found->has_order || !found->has_shape)
        return fail("the .npy header of %s is damaged", opened->name);
    if (opened->ndim > JF_MAX_DIMS)
        return fail("%s has %zu dimensions, past the limit of %d", opened->name, opened->ndim,
                    JF_MAX_DIMS);
    return SUCCEEDED;
}

static outcome find_header(const array *opened, cursor *text) {
    const unsigned char *bytes = (const unsigned char *)opened->file.bytes;
    const size_t size = opened->file.size;
    if (size == 0)
        return fail("%s is empty", opened->name);
    if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return fail("%s is a zip archive, such as .npz; unzip it to get the .npy files inside",
                    opened->name);
    if (memcmp(bytes, MAGIC, size < MAGIC_SIZE ? size : MAGIC_SIZE) != 0)
        return fail("%s is not a .npy file; numpy.save writes one", opened->name);
    if (size < LENGTH_AT)
        return fail("%s is cut short, inside its header", opened->name);
    const int major = bytes[MAGIC_SIZE];
    if (major < 1 || major > 3 || bytes[MAGIC_SIZE + 1] != 0)
        return fail("%s is .npy version %d.%d, but only 1.0, 2.0 and 3.0 are known", opened->name,
                    major, bytes[MAGIC_SIZE + 1]);

    const size_t start = LENGTH_AT + (major == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t at = start; size >= start && at-- > LENGTH_AT;)
        length = length << 8 | bytes[at];
    if (size < start || length > size - start)
        return fail("%s is cut short, inside its header", opened->name);
    *text = (cursor){opened->file.bytes + start, opened->file.bytes + start + length};
    return SUCCEEDED;
}

static outcome read_type(const char *descr, array *opened) {
    static const char *const codes[] = {
        [JF_TYPE_BOOL] = "b1", [JF_TYPE_I8] = "i1",  [JF_TYPE_I16] = "i2", [JF_TYPE_I32] = "i4",
        [JF_TYPE_I64] = "i8",  [JF_TYPE_U8] = "u1",  [JF_TYPE_U16] = "u2", [JF_TYPE_U32] = "u4",
        [JF_TYPE_U64] = "u8",  [JF_TYPE_F16] = "f2", [JF_TYPE_F32] = "f4", [JF_TYPE_F64] = "f8"};
    const char *code = descr + (descr[0] != '\0' && strchr("<>|=", descr[0]) != NULL);
    for (size_t type = 0; type < sizeof codes / sizeof codes[0]; type++) {
        if (codes[type] != NULL && strcmp(code, codes[type]) == 0) {
            opened->type = (jf_type)type;
            return SUCCEEDED;
        }
    }
    return fail("%s holds %s ('%s'); convert them to bools, integers or floats of up to 64 bits",
                opened->name,
                code[0] == 'O'   ? "Python objects"
                : code[0] == 'c' ? "complex numbers"
                                 : "elements of an unknown type",
                descr);
}

static outcome check_size(const array *opened, size_t available) {
    size_t needed = jf_type_size(opened->type);
    bool is_huge = false;
    for (size_t axis = 0; axis < opened->ndim; axis++) {
        if (opened->shape[axis] == 0)
            return SUCCEEDED;
        is_huge |= __builtin_mul_overflow(needed, (size_t)opened->shape[axis], &needed);
    }
    if (is_huge)
        return fail("the .npy header of %s claims more than 2^64 bytes", opened->name);
    if (needed > available)
        return fail("%s is cut short: its header promises %zu bytes of data, but %zu follow",
                    opened->name, needed, available);
    if (needed < available)
        return fail("%s has %zu bytes after the array that its header describes; if several arrays "
                    "were saved to it, give each a file of its own",
                    opened->name, available - needed);
    return SUCCEEDED;
}

static void reverse_each_element(array *opened) {
    const size_t size = jf_type_size(opened->type);
    char *end = opened->data + (size_t)array_count(opened) * size;
    for (char *element = opened->data; element < end; element += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            const char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

outcome read_npy(array *opened) {
    cursor text = {0};
    header found = {0};
    TRY(find_header(opened, &text));
    TRY(read_dict(text, &found, opened));
    TRY(read_type(found.descr, opened));
    const size_t data_at = (size_t)(text.end - opened->file.bytes);
    TRY(check_size(opened, opened->file.size - data_at));

    opened->data = opened->file.bytes + data_at;
    array_pack(opened, found.is_column_major);
    if (found.descr[0] == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<'))
        reverse_each_element(opened);
    return data_at % jf_type_size(opened->type) == 0 ? SUCCEEDED : array_repack(opened);
}
