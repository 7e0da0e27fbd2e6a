#include "files/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "files/cells.h"
#include "files/labels.h"
#include "files/npy.h"
#include "files/raw.h"
#include "files/text.h"

enum {
    SNIFFED_SIZE = 4096,
    UNKNOWN_SIZE = -1
};

static outcome refuse_container(const file *source) {
    static const struct {
        const char *magic, *what;
    } containers[] = {
        {"PK\3\4", "a zip archive, such as .npz or .xlsx; unzip it to get the .npy files inside, "
                   "or save it as CSV"},
        {"PK\5\6", "an empty zip archive"},
        {"\x1f\x8b\x08", "compressed by gzip; pipe it through zcat, and name '-'"},
        {"\x28\xb5\x2f\xfd", "compressed by zstd; pipe it through zstdcat, and name '-'"},
        {"\x89HDF", "an HDF5 file; save its array with numpy.save"},
        {"PAR1\x15", "a Parquet file; save its columns with numpy.save, or as CSV"}};
    for (size_t k = 0; k < sizeof containers / sizeof containers[0]; k++) {
        const size_t length = strlen(containers[k].magic);
        if (source->head_size >= length && memcmp(source->head, containers[k].magic, length) == 0)
            return fail("%s is %s", source->name, containers[k].what);
    }
    return SUCCEEDED;
}

/* --skip says that a file is raw, whatever it starts with. */
static outcome read_any_format(const reading *how, table *opened) {
    const file *source = &opened->source;
    if (how->skip < 0 && is_npy(source))
        return read_npy(how, opened);
    if (how->dtype != NULL)
        return read_raw(how, opened);
    if (source->head_size == 0)
        return fail("%s is empty", source->name);
    TRY(refuse_container(source));
    if (!is_text(source))
        return fail("%s is neither .npy nor text; if it is raw binary data, give its --dtype",
                    source->name);
    return read_text(how, opened);
}

static outcome check_flag(const char *flag, const char *value, const char *letters,
                          const char *words, const char *both) {
    const bool is_letter = value != NULL && strlen(value) == 1 && strchr(letters, *value) != NULL;
    if (value == NULL || is_letter || (islower((unsigned char)*value) && is_in_list(words, value)))
        return SUCCEEDED;
    return misuse("%s is %s, not '%s'", flag, both, value);
}

outcome check_reading(const reading *how) {
    const bool is_escaped_tab = how->delimiter != NULL && strcmp(how->delimiter, "\\t") == 0;
    TRY(check_flag("--delimiter", is_escaped_tab ? NULL : how->delimiter, "\t ,;:|", "tab,space",
                   "one of , ; : | tab and space"));
    TRY(check_flag("--decimal", how->decimal, ".,", "", ". or ,"));
    TRY(check_flag("--thousands", how->thousands, ".,' ", "space", "one of . , ' and space"));
    TRY(check_flag("--quote", how->quote, "\"'", "none", "\", ' or none"));
    TRY(check_flag("--empty-rows", how->empty_rows, "", "skip,keep", "skip or keep"));
    if (how->decimal != NULL && how->thousands != NULL && *how->decimal == *how->thousands)
        return misuse("--decimal and --thousands can't both be '%s'", how->decimal);
    return how->has_header && how->has_no_header
               ? misuse("give --header or --no-header, but not both")
               : SUCCEEDED;
}

outcome table_open(const char *path, const reading *how, table *opened) {
    TRY(file_open(path, &opened->source));
    TRY(file_peek(&opened->source, SNIFFED_SIZE));
    TRY(read_any_format(how, opened));
    if (opened->is_text)
        return SUCCEEDED;
    return table_check_size(opened, opened->source.is_pipe ? UNKNOWN_SIZE : opened->source.size);
}

void table_close(table *opened) {
    close_labels(opened->labels);
    file_close(&opened->source);
}

/* False if that is past what a file can hold. */
static bool count_bytes(const array *of, int64_t *size) {
    bool is_huge = false;
    *size = of->record_size;
    for (size_t axis = 0; axis < of->ndim; axis++) {
        is_huge |= __builtin_mul_overflow(*size, of->shape[axis], size);
        is_huge &= of->shape[axis] > 0;
    }
    return !is_huge;
}

/* Fortran writes a record's length in 4 bytes before it, and again after it. */
static bool is_fortran_record(const table *opened, int64_t needed, int64_t available) {
    uint32_t length = 0;
    if (!opened->is_raw || opened->arrays[0].start != sizeof length ||
        available != needed + (int64_t)sizeof length)
        return false;
    memcpy(&length, opened->source.head, sizeof length);
    return length == needed || __builtin_bswap32(length) == needed;
}

outcome table_check_size(table *opened, int64_t size) {
    array *first = &opened->arrays[0];
    const char *name = opened->source.name;
    const char *claim = opened->is_raw ? "--shape" : "its header";
    const int64_t available = size - first->start;
    int64_t needed = 0;
    if (!count_bytes(first, &needed))
        return fail("%s claims more than 2^63 bytes for %s", claim, name);
    if (size == UNKNOWN_SIZE)
        return SUCCEEDED;
    if (available < 0)
        return fail("%s has only %" PRId64 " bytes, fewer than --skip", name, size);
    if (opened->is_endless)
        return end_raw(opened, available, needed);
    if (needed > available)
        return fail("%s is cut short: %s promises %" PRId64 " bytes of data, but %" PRId64
                    " follow",
                    name, claim, needed, available);
    if (needed < available && !is_fortran_record(opened, needed, available))
        return fail("%s has %" PRId64 " bytes after the array that %s describes%s", name,
                    available - needed, claim,
                    opened->is_raw
                        ? ""
                        : "; if several arrays were saved to it, give each a file of its own");
    return SUCCEEDED;
}

outcome table_settle(table *opened) {
    if (!opened->source.is_pipe)
        return SUCCEEDED;
    TRY(file_spool(&opened->source));
    return table_check_size(opened, opened->source.size);
}

outcome table_open_plain(const char *path, jf_type type, table *opened) {
    static const mentions none;
    TRY(table_open(path,
                   &(reading){.skip = -1,
                              .mentions = &none,
                              .declared_types = {type},
                              .needs_shape = true,
                              .is_plain = true},
                   opened));
    if (opened->array_count > 1)
        return fail("%s has several fields, but must be one array of numbers", opened->source.name);
    return table_settle(opened);
}
