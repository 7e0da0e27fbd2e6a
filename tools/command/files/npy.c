#include "files/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files/columns.h"
#include "files/raw.h"
#include "values.h"

static const char MAGIC[] = "\x93NUMPY";

static const char *const TYPE_CODES[] = {
    [JF_TYPE_BOOL] = "b1", [JF_TYPE_I8] = "i1",    [JF_TYPE_I16] = "i2",   [JF_TYPE_I32] = "i4",
    [JF_TYPE_I64] = "i8",  [JF_TYPE_U8] = "u1",    [JF_TYPE_U16] = "u2",   [JF_TYPE_U32] = "u4",
    [JF_TYPE_U64] = "u8",  [JF_TYPE_F16] = "f2",   [JF_TYPE_F32] = "f4",   [JF_TYPE_F64] = "f8",
    [JF_TYPE_C64] = "c8",  [JF_TYPE_C128] = "c16", [JF_TYPE_F8E5M2] = "f1"};

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LENGTH_AT = MAGIC_SIZE + 2,
    LONGEST_HEADER = 1 << 20,
    HEADER_ALIGNMENT = 64,
    CODE_SIZE = 32,
    DEEPEST_NESTING = 8,
    LARGEST_RECORD = 1 << 30
};

bool is_npy(const file *source) {
    return source->head_size > 0 &&
           memcmp(source->head, MAGIC,
                  source->head_size < MAGIC_SIZE ? source->head_size : MAGIC_SIZE) == 0;
}

bool read_type_code(const char *code, array *described) {
    described->is_swapped = code[0] == '>';
    code += code[0] != '\0' && strchr("<>|=", code[0]) != NULL;
    for (size_t type = 0; type < sizeof TYPE_CODES / sizeof TYPE_CODES[0]; type++) {
        if (TYPE_CODES[type] != NULL && strcmp(code, TYPE_CODES[type]) == 0) {
            array_set_type(described, (jf_type)type);
            return true;
        }
    }
    return false;
}

/* ---- Python's literals ---- */

/* The unread part of the header. */
typedef struct cursor {
    const char *at, *end;
} cursor;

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

/* A long one is cut short. */
static bool read_string(cursor *text, char *string, size_t size) {
    if (!accept(text, "'") && !accept(text, "\""))
        return false;
    const char quote = text->at[-1];
    size_t length = 0;
    for (; text->at < text->end && *text->at != quote; text->at++) {
        text->at += *text->at == '\\' && text->at + 1 < text->end;
        if ((unsigned char)*text->at < ' ')
            return false;
        if (length + 1 < size)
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
static bool read_shape(cursor *text, array *described) {
    if (!accept(text, "("))
        return false;
    for (described->ndim = 0; !accept(text, ")");) {
        int64_t length = 0;
        if (!read_length(text, &length))
            return false;
        if (described->ndim < MOST_AXES)
            described->shape[described->ndim] = length;
        described->ndim++;
        if (!accept(text, ","))
            return accept(text, ")");
    }
    return true;
}

/* ---- The header ---- */

enum {
    MOST_FIELDS = 4096
};

typedef struct field {
    char code[CODE_SIZE];
    int64_t offset, repeats;
} field;

/* An array that is not structured has one field, with no name. */
typedef struct header {
    column_names names;
    field fields[MOST_FIELDS];
    char spellings[MOST_FIELDS][LONGEST_NAME + 1], *name_list[MOST_FIELDS];
    size_t field_count;
    int64_t record_size;
    array whole; /* only its shape */
    bool has_descr, has_order, has_shape, is_column_major, has_objects;
} header;

/* Of any type, so that fields which are not numbers can be stepped over. */
static int64_t size_of_code(const char *code) {
    code += strspn(code, "<>|=");
    const long long count = code[0] != '\0' ? strtoll(code + 1, NULL, 10) : 0;
    return count < 0 || count > LARGEST_RECORD ? LARGEST_RECORD + 1
                                               : count * (code[0] == 'U' ? 4 : 1);
}

static bool read_repeats(cursor *text, int64_t *repeats) {
    array sub = {0};
    *repeats = 1;
    accept(text, ",");
    if (accept(text, ")"))
        return true;
    if (!read_shape(text, &sub) || sub.ndim > MOST_AXES)
        return false;
    for (size_t axis = 0; axis < sub.ndim; axis++)
        if (__builtin_mul_overflow(*repeats, sub.shape[axis], repeats) || *repeats > LARGEST_RECORD)
            return false;
    accept(text, ",");
    return accept(text, ")");
}

/* A field's name may come with a title, as (title, name). */
static bool read_name(cursor *text, char name[LONGEST_NAME + 1]) {
    if (!accept(text, "("))
        return read_string(text, name, LONGEST_NAME + 1);
    return read_string(text, name, LONGEST_NAME + 1) && accept(text, ",") &&
           read_string(text, name, LONGEST_NAME + 1) && accept(text, ")");
}

static bool read_fields(cursor *text, const char *prefix, int depth, header *found);

/* The fields of a nested struct are called outer_inner. An array of such structs is stepped
 * over. */
static bool read_field(cursor *text, const char *prefix, int depth, header *found) {
    char own_name[LONGEST_NAME + 1];
    char name[2 * sizeof own_name + 1];
    field made = {"struct", found->record_size, 1};
    const size_t count_before = found->field_count;
    if (!accept(text, "(") || !read_name(text, own_name) || !accept(text, ","))
        return false;
    snprintf(name, sizeof name, "%.*s%s%s", LONGEST_NAME, prefix, prefix[0] != '\0' ? "_" : "",
             own_name);
    const bool is_nested = accept(text, "[");
    if (!(is_nested ? read_fields(text, name, depth + 1, found)
                    : read_string(text, made.code, CODE_SIZE)) ||
        !read_repeats(text, &made.repeats))
        return false;

    const int64_t size = is_nested ? found->record_size - made.offset : size_of_code(made.code);
    found->has_objects |= made.code[strspn(made.code, "<>|=")] == 'O';
    found->record_size = made.offset + size * made.repeats;
    if (own_name[0] != '\0' && (!is_nested || made.repeats != 1)) {
        if (count_before == MOST_FIELDS)
            return false;
        found->field_count = count_before + 1;
        found->fields[count_before] = made;
        snprintf(found->name_list[count_before] = found->spellings[count_before], LONGEST_NAME + 1,
                 "%.*s", LONGEST_NAME, name);
    }
    return found->record_size <= LARGEST_RECORD;
}

static bool read_fields(cursor *text, const char *prefix, int depth, header *found) {
    while (!accept(text, "]")) {
        if (depth > DEEPEST_NESTING || !read_field(text, prefix, depth, found))
            return false;
        accept(text, ",");
    }
    return true;
}

static bool read_descr(cursor *text, header *found) {
    if (accept(text, "[")) {
        const bool is_read = read_fields(text, "", 0, found);
        found->names = (column_names){found->name_list, found->field_count};
        return is_read && found->field_count > 0;
    }
    field *only = &found->fields[found->field_count++];
    only->repeats = 1;
    const bool is_read = read_string(text, only->code, CODE_SIZE);
    found->record_size = size_of_code(only->code);
    found->has_objects = only->code[strspn(only->code, "<>|=")] == 'O';
    return is_read;
}

static bool read_item(cursor *text, header *found) {
    char key[CODE_SIZE];
    if (!read_string(text, key, sizeof key) || !accept(text, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return found->has_descr = !found->has_descr && read_descr(text, found);
    if (strcmp(key, "shape") == 0)
        return found->has_shape = read_shape(text, &found->whole);
    found->is_column_major = accept(text, "True");
    found->has_order = found->is_column_major || accept(text, "False");
    return found->has_order && strcmp(key, "fortran_order") == 0;
}

static outcome read_dict(cursor text, const char *name, header *found) {
    bool is_valid = accept(&text, "{");
    while (is_valid && !accept(&text, "}")) {
        is_valid = read_item(&text, found);
        accept(&text, ",");
    }
    if (!is_valid && found->field_count == MOST_FIELDS)
        return fail("%s has more than %d fields, which is the limit", name, MOST_FIELDS);
    if (!is_valid || !found->has_descr || !found->has_order || !found->has_shape)
        return fail("the .npy header of %s is damaged", name);
    if (found->has_objects)
        return fail("%s holds Python objects; save an array of numbers, as from .astype(float)",
                    name);
    if (found->whole.ndim > MOST_AXES)
        return fail("%s has %zu dimensions, past the limit of %d", name, found->whole.ndim,
                    JF_MAX_DIMS);
    return SUCCEEDED;
}

static outcome find_header(file *source, cursor *text) {
    const unsigned char *bytes = (const unsigned char *)source->head;
    if (source->head_size < LENGTH_AT + sizeof(uint32_t))
        return fail("%s is cut short, inside its header", source->name);
    const int major = bytes[MAGIC_SIZE];
    if (major < 1 || major > 3 || bytes[MAGIC_SIZE + 1] != 0)
        return fail("%s is .npy version %d.%d, but only 1.0, 2.0 and 3.0 are known", source->name,
                    major, bytes[MAGIC_SIZE + 1]);

    const size_t start = LENGTH_AT + (major == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t at = start; at-- > LENGTH_AT;)
        length = length << 8 | bytes[at];
    if (length > LONGEST_HEADER)
        return fail("the .npy header of %s is damaged: it claims to be %zu bytes long",
                    source->name, length);
    TRY(file_peek(source, start + length));
    if (source->head_size < start + length)
        return fail("%s is cut short, inside its header", source->name);
    *text = (cursor){source->head + start, source->head + start + length};
    return SUCCEEDED;
}

/* ---- The arrays ---- */

/* NumPy has no codes for bf16 and f8e4m3, and saves them as so many bytes. */
static outcome read_opaque_type(const reading *how, const char *code, table *opened) {
    array *added = &opened->arrays[0];
    if (how->dtype == NULL)
        return fail("%s holds '%s', which names no type; if it is %s, say so with --dtype",
                    opened->source.name, code, code[2] == '1' ? "f8e4m3" : "bf16");
    TRY(read_dtype(how->dtype, added));
    opened->heeds_dtype = true;
    return added->record_size == code[2] - '0'
               ? SUCCEEDED
               : fail("%s holds '%s', but %s has %" PRId64 " bytes", opened->source.name, code,
                      how->dtype, added->record_size);
}

static outcome add_array(const reading *how, const header *found, const chosen_column *chosen,
                         table *opened) {
    const field *own = &found->fields[chosen->place];
    const char *name = found->spellings[chosen->place];
    array *added = &opened->arrays[opened->array_count++];
    *added = found->whole;
    if (name[0] == '\0' && opened->array_count == 1 && own->code[0] != '\0' &&
        (strcmp(own->code + 1, "V1") == 0 || strcmp(own->code + 1, "V2") == 0))
        TRY(read_opaque_type(how, own->code, opened));
    else if (!read_type_code(own->code, added) || own->repeats == 0)
        return fail(
            "%s holds '%s'%s%s; %s", opened->source.name, own->code,
            name[0] != '\0' ? " in the field " : "", name,
            name[0] != '\0'
                ? "choose fields of numbers with --column"
                : "convert it to bools, integers, or real or complex floats of up to 64 bits");
    if (own->repeats > 1)
        added->components = (size_t)own->repeats * (added->components > 0 ? added->components : 1);
    memcpy(added->field, chosen->spelling, sizeof added->field);
    added->field_offset = own->offset;
    added->record_size = found->record_size;
    array_pack(added, found->is_column_major);
    return SUCCEEDED;
}

static outcome add_arrays(const reading *how, const header *found, table *opened) {
    choice chosen = {0};
    opened->has_columns = found->names.count > 0;
    if (opened->has_columns)
        TRY(choose_columns(how, opened->source.name, &found->names, found->field_count, &chosen));
    if (chosen.side_by_side > 0)
        return fail("the fields of %s can't be folded each by itself at once: choose one, or join "
                    "them with --map",
                    opened->source.name);
    if (chosen.count == 0 && found->field_count > 1 && how->declared[0] == NULL &&
        how->mentions->snippets[0] == NULL)
        return fail("%s has the fields %s: %s", opened->source.name,
                    describe_names(&found->names).text,
                    column_advice(how, "choose with --column, or name them in --map"));
    if (chosen.count == 0 && found->field_count > JF_MAX_INPUTS)
        return fail("%s has %zu fields, past the limit of %d inputs: choose with --column",
                    opened->source.name, found->field_count, JF_MAX_INPUTS);
    for (size_t k = 0; k < (chosen.count > 0 ? chosen.count : found->field_count); k++)
        TRY(add_array(how, found, chosen.count > 0 ? &chosen.of[k] : &(chosen_column){.place = k},
                      opened));
    return SUCCEEDED;
}

static outcome read_header(const reading *how, header *found, table *opened) {
    cursor text = {0};
    TRY(find_header(&opened->source, &text));
    TRY(read_dict(text, opened->source.name, found));
    found->whole.source = &opened->source;
    found->whole.start = text.end - opened->source.head;
    return add_arrays(how, found, opened);
}

outcome read_npy(const reading *how, table *opened) {
    header *found = calloc(1, sizeof *found);
    const outcome result = found != NULL ? read_header(how, found, opened) : fail("out of memory");
    free(found);
    return result;
}

/* ---- Writing ---- */

static void put_code(FILE *to, jf_type type) {
    fprintf(to, "'%c%s'", jf_type_size(type) > 1 ? '<' : '|', TYPE_CODES[type]);
}

/* NumPy takes a field with no name for padding. */
static void put_padding(FILE *to, size_t from, size_t until) {
    if (until > from)
        fprintf(to, "('', '|V%zu'), ", until - from);
}

static void put_fields(FILE *to, const jf_reducer *reducer) {
    size_t end = 0;
    fputc('[', to);
    for (size_t k = 0; k < jf_reducer_field_count(reducer, JF_ROLE_RESULT); k++) {
        const jf_field own = declared_field_at(reducer, JF_ROLE_RESULT, k);
        put_padding(to, end, own.offset);
        fprintf(to, "('%s', ", own.name);
        put_code(to, own.type);
        if (own.length > 0)
            fprintf(to, ", (%zu,)", own.length);
        fputs("), ", to);
        end = own.offset + jf_type_size(own.type) * (own.length > 0 ? own.length : 1);
    }
    put_padding(to, end, jf_reducer_size(reducer, JF_ROLE_RESULT));
    fputc(']', to);
}

/* A result of one field is a plain array, with that field's components as a last axis. */
static void put_dict(FILE *to, const jf_reducer *reducer, size_t ndim, const int64_t *shape) {
    const bool is_plain = jf_reducer_field_count(reducer, JF_ROLE_RESULT) == 1;
    const jf_field first = declared_field_at(reducer, JF_ROLE_RESULT, 0);
    fputs("{'descr': ", to);
    if (is_plain)
        put_code(to, first.type);
    else
        put_fields(to, reducer);
    fputs(", 'fortran_order': False, 'shape': (", to);
    for (size_t axis = 0; axis < ndim; axis++)
        fprintf(to, "%" PRId64 ", ", shape[axis]);
    if (is_plain && first.length > 0)
        fprintf(to, "%zu, ", first.length);
    fputs("), }", to);
}

bool write_npy_header(FILE *to, const jf_reducer *reducer, size_t ndim, const int64_t *shape) {
    char *dict = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&dict, &size);
    if (memory == NULL)
        return false;
    put_dict(memory, reducer, ndim, shape);
    const bool is_whole = fclose(memory) == 0;
    const int major = size + HEADER_ALIGNMENT > UINT16_MAX ? 2 : 1;
    const size_t start = LENGTH_AT + 2 * (size_t)major;
    const size_t length =
        (start + size) / HEADER_ALIGNMENT * HEADER_ALIGNMENT + HEADER_ALIGNMENT - start;
    fprintf(to, "%s%c%c", MAGIC, major, 0);
    for (size_t at = 0; at < start - LENGTH_AT; at++)
        fputc((int)(length >> 8 * at & 0xff), to);
    fprintf(to, "%-*s\n", (int)length - 1, is_whole ? dict : "");
    free(dict);
    return is_whole;
}
