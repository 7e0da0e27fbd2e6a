#include "files/labels.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "files/cells.h"
#include "values.h"

enum {
    MOST_LABELS = 1 << 22,
    MOST_BYTES = 128 << 20,
    FIRST_CAPACITY = 64,
    KEYS_AT_ONCE = 4096
};

/* A label is a double for each column, by which numbers are sorted, and then the cells' texts, each
 * with its zero byte. It is numbered as it first comes. */
struct labels {
    const reading *how;
    size_t places[MOST_LABEL_COLUMNS], width;
    column_names names;
    bool has_words[MOST_LABEL_COLUMNS];

    char *bytes;
    size_t room;
    uint32_t count, capacity;
    uint32_t *starts; /* in `bytes`, with one for the end */
    uint32_t *slots; /* twice the capacity: a hash table of numbers from 1, and later their order */
    FILE *spool;
    file keys;
};

static const char *texts_of(const labels *all, uint32_t number) {
    return all->bytes + all->starts[number] + all->width * sizeof(double);
}

/* That of the label, which may be the next one, or else an empty slot. */
static uint32_t *find_slot(const labels *all, uint32_t number) {
    const char *texts = texts_of(all, number);
    const size_t size = all->starts[number + 1] - all->starts[number];
    const size_t length = size - all->width * sizeof(double);
    for (uint64_t at = XXH3_64bits(texts, length);; at++) {
        uint32_t *slot = &all->slots[at & (2 * all->capacity - 1)];
        if (*slot == 0 || (all->starts[*slot] - all->starts[*slot - 1] == size &&
                           memcmp(texts_of(all, *slot - 1), texts, length) == 0))
            return slot;
    }
}

static outcome grow(labels *all) {
    all->capacity = all->capacity > 0 ? 2 * all->capacity : FIRST_CAPACITY;
    uint32_t *starts = reallocarray(all->starts, all->capacity + 2, sizeof *starts);
    all->starts = starts != NULL ? starts : all->starts;
    free(all->slots);
    all->slots = calloc(2 * (size_t)all->capacity, sizeof *all->slots);
    if (starts == NULL || all->slots == NULL)
        return fail("out of memory");
    *starts = 0;
    for (uint32_t number = 0; number < all->count; number++)
        *find_slot(all, number) = number + 1;
    return SUCCEEDED;
}

outcome open_labels(const reading *how, const char *file_name, const column_names *names,
                    const choice *chosen, labels **opened) {
    if (chosen->label_count == 0)
        return SUCCEEDED;
    labels *all = *opened = calloc(1, sizeof *all);
    if (all == NULL)
        return fail("out of memory");
    *all = (labels){how, .width = chosen->label_count, .keys.name = file_name};
    for (size_t k = 0; k < all->width; k++) {
        char number[24];
        const size_t place = all->places[k] = chosen->labels[k];
        snprintf(number, sizeof number, "%zu", place + 1);
        const char *name =
            place < names->count && *names->of[place] != '\0' ? names->of[place] : number;
        if (!add_name(&all->names, name, strlen(name)))
            return fail("out of memory");
    }
    TRY(grow(all));
    return spool_open(&all->keys, &all->spool);
}

void close_labels(labels *all) {
    if (all == NULL)
        return;
    if (all->spool != NULL)
        fclose(all->spool);
    file_close(&all->keys);
    free_names(&all->names);
    free(all->bytes);
    free(all->starts);
    free(all->slots);
    free(all);
}

void restart_labels(labels *all) {
    if (all != NULL)
        fseek(all->spool, 0, SEEK_SET); /* a failure stays in the stream */
}

/* ---- Adding ---- */

/* Writes the texts as those of the next label. */
static outcome propose(labels *all, char *const *cells) {
    size_t end = all->starts[all->count] + all->width * sizeof(double);
    for (size_t k = 0; k < all->width; k++) {
        const char *text = cells != NULL ? cells[all->places[k]] : "";
        const size_t size = strlen(text) + 1;
        if (end + size > MOST_BYTES)
            return fail("the labels of %s take more than 128 MiB, which is the limit",
                        all->keys.name);
        if (end + size > all->room) {
            char *longer = realloc(all->bytes, all->room = 2 * (end + size));
            if (longer == NULL)
                return fail("out of memory");
            all->bytes = longer;
        }
        memcpy(all->bytes + end, text, size);
        end += size;
    }
    all->starts[all->count + 1] = (uint32_t)end;
    return SUCCEEDED;
}

static void note_values(labels *all, uint32_t number) {
    const char *text = texts_of(all, number);
    for (size_t k = 0; k < all->width; k++, text += strlen(text) + 1) {
        cell seen;
        read_cell(all->how, text, &seen);
        const double value = is_number(&seen) ? strtod(seen.plain, NULL) : INFINITY;
        all->has_words[k] |= seen.kind == WORD_CELL;
        memcpy(all->bytes + all->starts[number] + k * sizeof value, &value, sizeof value);
    }
}

outcome add_label(labels *all, char *const *cells) {
    TRY(propose(all, cells));
    uint32_t *slot = find_slot(all, all->count);
    if (*slot == 0 && all->count == MOST_LABELS)
        return fail("%s has more than %d labels, which is the limit", all->keys.name, MOST_LABELS);
    if (*slot == 0) {
        note_values(all, all->count);
        *slot = ++all->count;
    }
    TRY(spool_write(all->keys.name, all->spool, &(uint32_t){*slot - 1}, sizeof *slot));
    return all->count > all->capacity ? grow(all) : SUCCEEDED;
}

/* ---- Sorting ---- */

/* A column of numbers goes by value, with what is missing last, and any other by its bytes. */
static int compare_labels(const void *one, const void *other, void *opaque) {
    const labels *all = opaque;
    const uint32_t numbers[] = {*(const uint32_t *)one, *(const uint32_t *)other};
    const char *a = texts_of(all, numbers[0]), *b = texts_of(all, numbers[1]);
    int order = 0;
    for (size_t k = 0; k < all->width && order == 0; k++, a += strlen(a) + 1, b += strlen(b) + 1) {
        double values[2];
        for (size_t side = 0; side < 2; side++)
            memcpy(&values[side], all->bytes + all->starts[numbers[side]] + k * sizeof(double),
                   sizeof(double));
        order = !all->has_words[k] && values[0] != values[1]
                    ? (values[0] > values[1]) - (values[0] < values[1])
                    : strcmp(a, b);
    }
    return order;
}

static outcome renumber_keys(const labels *all, const uint32_t *ranks) {
    uint32_t keys[KEYS_AT_ONCE];
    for (int64_t done = 0; done < all->keys.size; done += (int64_t)sizeof keys) {
        const size_t size = all->keys.size - done < (int64_t)sizeof keys
                                ? (size_t)(all->keys.size - done)
                                : sizeof keys;
        const int error = file_read(&all->keys, done, size, keys);
        for (size_t k = 0; error == 0 && k < size / sizeof *keys; k++)
            keys[k] = ranks[keys[k]];
        if (error != 0 || pwrite(all->keys.descriptor, keys, size, done) != (ssize_t)size)
            return fail("can't keep the keys of %s in $TMPDIR", all->keys.name);
    }
    return SUCCEEDED;
}

outcome sort_labels(labels *all) {
    if (all == NULL)
        return SUCCEEDED;
    uint32_t *order = all->slots, *ranks = order + all->capacity;
    for (uint32_t number = 0; number < all->count; number++)
        order[number] = number;
    qsort_r(order, all->count, sizeof *order, compare_labels, all);
    for (uint32_t rank = 0; rank < all->count; rank++)
        ranks[order[rank]] = rank;
    FILE *spool = all->spool;
    all->spool = NULL;
    TRY(spool_replace(spool, SUCCEEDED, &all->keys));
    return renumber_keys(all, ranks);
}

int64_t count_labels(const labels *all) {
    return all->count;
}

array keys_of_labels(labels *all) {
    const int64_t size = sizeof(uint32_t);
    return (array){&all->keys,
                   .type = JF_TYPE_U32,
                   .record_size = size,
                   .ndim = 1,
                   .shape = {all->keys.size / size},
                   .strides = {size}};
}

/* ---- Printing ---- */

void print_label(FILE *stream, const labels *all, int64_t key, bool is_json) {
    const char *text = texts_of(all, all->slots[key]);
    for (size_t k = 0; k < all->width; k++, text += strlen(text) + 1) {
        if (is_json) {
            fputs(k > 0 ? ", " : "{", stream);
            print_json_string(stream, all->names.of[k]);
            fputs(": ", stream);
            print_json_string(stream, text);
        } else if (*text == '\0' || strpbrk(text, " \t\n\v\f\"") != NULL) {
            csv_fwrite(stream, text, strlen(text));
        } else {
            fputs(text, stream);
        }
        fputs(!is_json ? " " : k + 1 == all->width ? "}" : "", stream);
    }
}
