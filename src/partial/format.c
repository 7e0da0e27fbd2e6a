/* A partial as bytes; docs/partials.md describes them. Every later release must read them. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "partial/migrate.h"
#include "partial/partial.h"

static const char MAGIC[8] = "JFPARTL";

enum {
    FORMAT_VERSION = 2,
    NUMBER = sizeof(int64_t),

    VERSION_AT = 8,
    ACC_SIZE_AT = 12,
    SIZE_AT = 16,
    IDENTITY_AT = 24,
    FRAME_AT = IDENTITY_AT + sizeof(jf_identity), /* where version 1 has its ranges */
    HEADER_SIZE = FRAME_AT + sizeof(jf_hash) + NUMBER
};

#define refuse_bytes(...) jf_fail(JF_ERROR_PARTIAL, "the exported partial " __VA_ARGS__)

/* ---- Writing ---- */

static char *put_number(char *at, uint64_t number) {
    jf_write_number(at, NUMBER, number);
    return at + NUMBER;
}

static size_t size_of_layer(const jf_layer *layer) {
    return NUMBER + 3 * NUMBER * jf_span_count(layer) + layer->ranges.length + layer->items.length;
}

/* A kernel may leave anything between the fields, which come in the order of their offsets. */
static void clear_padding(const jf_program *program, jf_items kind, char *items, size_t size) {
    const size_t each = jf_item_size(program, kind),
                 start = kind == JF_TALLIES ? JF_TALLY_ACC_AT : 0;
    jf_leaf leaf;
    for (size_t number = 0, end = start; end < each; number++) {
        const bool is_field = jf_program_leaf(program, number, &leaf);
        const size_t next = is_field ? start + leaf.offset : each;
        for (size_t at = 0; at < size && next > end; at += each)
            memset(items + at + end, 0, next - end);
        end = is_field ? next + jf_type_size(leaf.type) : next;
    }
}

static char *put_layer(const jf_program *program, const jf_layer *layer, jf_items kind, char *at) {
    at = put_number(at, jf_span_count(layer));
    for (size_t k = 0; k < jf_span_count(layer); k++) {
        const jf_span *span = &jf_spans_of(layer)[k];
        at = put_number(
            put_number(put_number(at, (uint64_t)span->first_output), (uint64_t)span->width),
            span->range_count);
        for (const jf_range *range = jf_ranges_of(layer, span);
             range < jf_ranges_of(layer, span) + span->range_count; range++)
            at = put_number(put_number(at, (uint64_t)range->first), (uint64_t)range->end);
    }
    memcpy(at, jf_text_string(&layer->items), layer->items.length);
    clear_padding(program, kind, at, layer->items.length);
    return at + layer->items.length;
}

static void encode(const jf_partial *partial, const jf_holding *whole, char *bytes, size_t size) {
    const jf_program *program = partial->kernels->program;
    const jf_frame *frame = &partial->frame;
    memcpy(bytes, MAGIC, sizeof MAGIC);
    jf_write_number(bytes + VERSION_AT, sizeof(uint32_t), FORMAT_VERSION);
    jf_write_number(bytes + ACC_SIZE_AT, sizeof(uint32_t), program->acc_size);
    put_number(bytes + SIZE_AT, size);
    memcpy(bytes + IDENTITY_AT, &partial->identity, sizeof partial->identity);
    memcpy(bytes + FRAME_AT, &frame->hash, sizeof frame->hash);
    char *at = put_number(bytes + FRAME_AT + sizeof frame->hash, jf_frame_is_grouped(frame));
    at = put_layer(program, &whole->folds, jf_items_of(frame), at);
    at = jf_frame_has_keys(frame) ? put_layer(program, &whole->fed, JF_NO_ITEMS, at) : at;
    const jf_hash checksum = jf_hash_bytes(bytes, size - sizeof checksum);
    memcpy(at, &checksum, sizeof checksum);
}

jf_status jf_partial_export(const jf_partial *partial, void *bytes, size_t capacity, size_t *size) {
    JF_REQUIRE(partial);
    JF_REQUIRE(size);
    const jf_holding *whole = NULL;
    JF_TRY(jf_partial_settle(partial, &whole));
    *size = HEADER_SIZE + size_of_layer(&whole->folds) +
            (jf_frame_has_keys(&partial->frame) ? size_of_layer(&whole->fed) : 0) + sizeof(jf_hash);
    if (bytes != NULL && capacity < *size)
        return jf_refuse_argument("the partial takes %zu bytes, but the buffer has only %zu", *size,
                                  capacity);
    if (bytes != NULL)
        encode(partial, whole, bytes, *size);
    return JF_OK;
}

/* ---- Reading ---- */

static jf_status check_envelope(const char *bytes, size_t size) {
    if (memcmp(bytes, MAGIC, size < sizeof MAGIC ? size : sizeof MAGIC) != 0)
        return jf_fail(JF_ERROR_PARTIAL, "these bytes are not an exported partial");
    if (size < FRAME_AT + sizeof(jf_hash))
        return refuse_bytes("is cut short: it has only %zu bytes", size);
    const size_t version = jf_read_number(bytes + VERSION_AT, sizeof(uint32_t));
    if (version < 1 || version > FORMAT_VERSION)
        return refuse_bytes("has format version %zu, but this jitfold knows only 1 to %d", version,
                            FORMAT_VERSION);
    const size_t stated = jf_read_number(bytes + SIZE_AT, sizeof(uint64_t));
    if (stated != size)
        return refuse_bytes("%s: it states %zu bytes, but has %zu",
                            stated > size ? "is cut short" : "has more after its end", stated,
                            size);
    const jf_hash checksum = jf_hash_bytes(bytes, size - sizeof checksum);
    if (memcmp(bytes + size - sizeof checksum, &checksum, sizeof checksum) != 0)
        return refuse_bytes("is damaged: its checksum is wrong");
    return JF_OK;
}

typedef struct reader {
    const char *at, *end;
    const jf_partial *partial;
    const jf_program *stored; /* as the bytes' own version had it */
} reader;

static jf_status take_bytes(reader *from, size_t count, size_t each, const char **bytes) {
    if (each > 0 && count > (size_t)(from->end - from->at) / each)
        return refuse_bytes("is damaged: it ends inside a range");
    *bytes = from->at;
    from->at += count * each;
    return JF_OK;
}

static jf_status take_number(reader *from, int64_t least, int64_t most, int64_t *number) {
    const char *bytes = NULL;
    JF_TRY(take_bytes(from, 1, NUMBER, &bytes));
    *number = (int64_t)jf_read_number(bytes, NUMBER);
    return *number >= least && *number <= most
               ? JF_OK
               : refuse_bytes("reaches past this partial's shape, or is damaged");
}

/* `range` holds the one before, if there is one. */
static jf_status take_range(reader *from, int64_t length, jf_range *range) {
    JF_TRY(take_number(from, range->end + (range->end > 0), length - 1, &range->first));
    return take_number(from, range->first + 1, length, &range->end);
}

static jf_status take_span(reader *from, jf_items kind, int64_t *next_output, jf_layer *layer) {
    const jf_frame *frame = &from->partial->frame;
    const int64_t outputs = kind == JF_NO_ITEMS ? frame->cut.column_count : jf_frame_outputs(frame);
    /* Each item takes a byte or more, so this bounds their count before it can overflow. */
    const size_t most_items = kind == JF_NO_ITEMS ? SIZE_MAX : (size_t)(from->end - from->at);
    int64_t first = 0, width = 0, count = 0;
    jf_range range = {0};
    JF_TRY(take_number(from, *next_output, outputs - 1, &first));
    JF_TRY(take_number(from, 1, (int64_t)JF_MIN((size_t)(outputs - first), most_items), &width));
    JF_TRY(take_number(from, 1, INT64_MAX, &count));
    jf_start_span(layer, first, width);
    for (; count > 0; count--) {
        JF_TRY(take_range(from, kind == JF_TALLIES ? 1 : frame->cut.length, &range));
        jf_add_range(layer, range);
        if (layer->item_count > most_items)
            return refuse_bytes("is damaged: it ends inside a range");
    }
    *next_output = first + width;
    return JF_OK;
}

static jf_status take_layer(reader *from, jf_items kind, jf_layer *layer) {
    const size_t item_size = jf_item_size(from->stored, kind);
    const char *items = NULL;
    int64_t count = 0;
    JF_TRY(take_number(from, 0, INT64_MAX, &count));
    for (int64_t next_output = 0; count > 0; count--)
        JF_TRY(take_span(from, kind, &next_output, layer));
    JF_TRY(jf_layer_status(layer));
    JF_TRY(take_bytes(from, layer->item_count, item_size, &items));
    jf_text_append(&layer->items, items, layer->item_count * item_size);
    return jf_layer_status(layer);
}

static jf_status take_version_2(reader *from, jf_holding *holding) {
    const jf_frame *frame = &from->partial->frame;
    const char *bytes = NULL;
    int64_t is_grouped = 0;
    jf_hash hash;
    JF_TRY(take_bytes(from, 1, sizeof hash, &bytes));
    JF_TRY(take_number(from, 0, 1, &is_grouped));
    JF_TRY(jf_check_frame(frame, memcpy(&hash, bytes, sizeof hash), is_grouped,
                          "the exported partial"));
    JF_TRY(take_layer(from, jf_items_of(frame), &holding->folds));
    JF_TRY(jf_frame_has_keys(frame) ? take_layer(from, JF_NO_ITEMS, &holding->fed) : JF_OK);
    return from->at == from->end ? JF_OK : refuse_bytes("is damaged: it has more after its ranges");
}

/* It has the ranges of a flat array, each with its accumulators. */
static jf_status take_version_1(reader *from, jf_holding *holding) {
    const jf_program *program = from->partial->kernels->program;
    jf_layer *layer = &holding->folds;
    JF_TRY(jf_check_frame(&from->partial->frame, &(jf_hash){0}, false, "the exported partial"));
    if (from->at < from->end)
        jf_start_span(layer, 0, 1);
    for (jf_range range = {0}; from->at < from->end;) {
        const char *accs = NULL;
        JF_TRY(take_range(from, from->partial->frame.cut.length, &range));
        const size_t count = jf_subtree_count(range.first, range.end);
        JF_TRY(take_bytes(from, count, from->stored->acc_size, &accs));
        jf_add_range(layer, range);
        char *to = jf_text_extend(&layer->items, count * program->acc_size);
        for (size_t k = 0; to != NULL && k < count; k++, to += program->acc_size)
            jf_migrate_accumulator(from->stored, accs + k * from->stored->acc_size, program,
                                   memset(to, 0, program->acc_size));
    }
    return jf_layer_status(layer);
}

static jf_status import_as(jf_partial *partial, const jf_program *stored, const char *header,
                           size_t size) {
    jf_identity own;
    jf_identity identity;
    memcpy(&identity, header + IDENTITY_AT, sizeof identity);
    JF_TRY(jf_identify(stored, partial->params, &own));
    JF_TRY(jf_check_identity(stored, &own, &identity, "the exported partial"));
    if (jf_read_number(header + ACC_SIZE_AT, sizeof(uint32_t)) != stored->acc_size)
        return refuse_bytes("is damaged: its accumulators have the wrong size");

    reader from = {header + FRAME_AT, header + size - sizeof(jf_hash), partial, stored};
    jf_holding holding = {0};
    const jf_status status =
        (stored == partial->kernels->program ? take_version_2 : take_version_1)(&from, &holding);
    if (status != JF_OK)
        jf_holding_free(&holding);
    return status != JF_OK ? status : jf_partial_add(partial, &holding);
}

jf_status jf_partial_import(jf_partial *partial, const void *bytes, size_t size) {
    JF_REQUIRE(partial);
    JF_REQUIRE(bytes);
    const char *header = bytes;
    const jf_program *program = partial->kernels->program;
    JF_TRY(check_envelope(header, size));
    if (jf_read_number(header + VERSION_AT, sizeof(uint32_t)) == FORMAT_VERSION)
        return import_as(partial, program, header, size);

    jf_program first;
    jf_status status = jf_program_of_version_1(program, &first);
    if (status == JF_OK)
        status = import_as(partial, &first, header, size);
    jf_arena_free(&first.arena);
    return status;
}
