/* A partial as bytes; docs/partials.md describes them. Every later release must read version 1. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "job/partial/partial.h"
#include "job/spans.h"

static const char MAGIC[8] = "JFPARTL";

enum {
    FORMAT_VERSION = 1,

    VERSION_AT = 8,
    ACC_SIZE_AT = 12,
    SIZE_AT = 16,
    IDENTITY_AT = 24,
    HEADER_SIZE = IDENTITY_AT + sizeof(jf_identity),
    BOUNDS_SIZE = 2 * sizeof(int64_t)
};

#define refuse_bytes(...) jf_fail(JF_ERROR_PARTIAL, "the exported partial " __VA_ARGS__)

static void encode(const jf_partial *partial, char *bytes, size_t size) {
    memcpy(bytes, MAGIC, sizeof MAGIC);
    jf_write_number(bytes + VERSION_AT, sizeof(uint32_t), FORMAT_VERSION);
    jf_write_number(bytes + ACC_SIZE_AT, sizeof(uint32_t), partial->reducer->program.acc_size);
    jf_write_number(bytes + SIZE_AT, sizeof(uint64_t), size);
    memcpy(bytes + IDENTITY_AT, &partial->identity, sizeof partial->identity);
    char *at = bytes + HEADER_SIZE;
    for (size_t k = 0; k < partial->ranges.count; k++) {
        const jf_range *range = &partial->ranges.items[k];
        jf_write_number(at, sizeof(int64_t), (uint64_t)range->first);
        jf_write_number(at + sizeof(int64_t), sizeof(int64_t), (uint64_t)range->end);
        memcpy(at + BOUNDS_SIZE, range->accs, jf_range_size(partial, range));
        at += BOUNDS_SIZE + jf_range_size(partial, range);
    }
    const jf_hash checksum = jf_hash_bytes(bytes, size - sizeof checksum);
    memcpy(at, &checksum, sizeof checksum);
}

jf_status jf_partial_export(const jf_partial *partial, void *bytes, size_t capacity, size_t *size) {
    JF_REQUIRE(partial);
    JF_REQUIRE(size);
    *size = HEADER_SIZE + sizeof(jf_hash);
    for (size_t k = 0; k < partial->ranges.count; k++)
        *size += BOUNDS_SIZE + jf_range_size(partial, &partial->ranges.items[k]);
    if (bytes != NULL && capacity < *size)
        return jf_refuse_argument("the partial takes %zu bytes, but the buffer has only %zu", *size,
                                  capacity);
    if (bytes != NULL)
        encode(partial, bytes, *size);
    return JF_OK;
}

static jf_status check_envelope(const char *bytes, size_t size) {
    if (memcmp(bytes, MAGIC, size < sizeof MAGIC ? size : sizeof MAGIC) != 0)
        return jf_fail(JF_ERROR_PARTIAL, "these bytes are not an exported partial");
    if (size < HEADER_SIZE + sizeof(jf_hash))
        return refuse_bytes("is cut short: it has only %zu bytes", size);
    const size_t version = jf_read_number(bytes + VERSION_AT, sizeof(uint32_t));
    if (version != FORMAT_VERSION)
        return refuse_bytes("has format version %zu, but this jitfold knows only version %d",
                            version, FORMAT_VERSION);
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

/* The ranges point into `body`. */
static jf_status decode_ranges(const jf_partial *partial, char *body, size_t size,
                               jf_ranges *ranges) {
    for (size_t at = 0; at < size; ranges->count++) {
        if (size - at < BOUNDS_SIZE)
            return refuse_bytes("is damaged: it ends inside a range");
        jf_range *range = &ranges->items[ranges->count];
        *range = (jf_range){(int64_t)jf_read_number(body + at, sizeof(int64_t)),
                            (int64_t)jf_read_number(body + at + sizeof(int64_t), sizeof(int64_t)),
                            body + at + BOUNDS_SIZE};
        const int64_t earliest = ranges->count > 0 ? range[-1].end + 1 : 0;
        if (range->first < earliest || range->end <= range->first || range->end > JF_MOST_ELEMENTS)
            return refuse_bytes("is damaged: its ranges are out of order");
        at += BOUNDS_SIZE + jf_range_size(partial, range);
        if (at > size)
            return refuse_bytes("is damaged: it ends inside a range");
    }
    return JF_OK;
}

jf_status jf_partial_import(jf_partial *partial, const void *bytes, size_t size) {
    JF_REQUIRE(partial);
    JF_REQUIRE(bytes);
    const char *header = bytes;
    jf_identity identity;
    JF_TRY(check_envelope(header, size));
    memcpy(&identity, header + IDENTITY_AT, sizeof identity);
    JF_TRY(jf_partial_check_identity(partial, &identity, "the exported partial"));
    if (jf_read_number(header + ACC_SIZE_AT, sizeof(uint32_t)) !=
        partial->reducer->program.acc_size)
        return refuse_bytes("is damaged: its accumulators have the wrong size");

    const size_t body_size = size - HEADER_SIZE - sizeof(jf_hash);
    char *body = malloc(body_size + 1);
    jf_ranges ranges = {calloc(body_size / BOUNDS_SIZE + 1, sizeof *ranges.items), 0};
    jf_status status = body != NULL && ranges.items != NULL ? JF_OK : jf_out_of_memory();
    if (status == JF_OK)
        status = decode_ranges(partial, memcpy(body, header + HEADER_SIZE, body_size), body_size,
                               &ranges);
    if (status == JF_OK)
        status = jf_partial_add(partial, &ranges);
    free(ranges.items);
    free(body);
    return status;
}
