/* A partial as bytes; docs/partials.md describes them. Every later release must read them. */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "partial/migrate.h"
#include "partial/partial.h"

static const char MAGIC[8] = "JFPARTL";

enum {
    FORMAT_VERSION = 2,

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
    jf_write_number(bytes + ACC_SIZE_AT, sizeof(uint32_t), partial->kernels->program->acc_size);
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

/* `stored` is the program as the partial's own version had it. */
static jf_status decode_range(const jf_partial *partial, const jf_program *stored, const char *accs,
                              jf_range *range) {
    const jf_program *program = partial->kernels->program;
    if ((range->accs = calloc(1, jf_range_size(partial, range))) == NULL)
        return jf_out_of_memory();
    if (stored == program)
        memcpy(range->accs, accs, jf_range_size(partial, range));
    for (size_t k = 0; stored != program && k < jf_subtree_count(range->first, range->end); k++)
        jf_migrate_accumulator(stored, accs + k * stored->acc_size, program,
                               range->accs + k * program->acc_size);
    return JF_OK;
}

static jf_status decode_ranges(const jf_partial *partial, const jf_program *stored,
                               const char *body, size_t size, jf_ranges *ranges) {
    for (size_t at = 0; at < size; ranges->count++) {
        if (size - at < BOUNDS_SIZE)
            return refuse_bytes("is damaged: it ends inside a range");
        jf_range *range = &ranges->items[ranges->count];
        *range =
            (jf_range){(int64_t)jf_read_number(body + at, sizeof(int64_t)),
                       (int64_t)jf_read_number(body + at + sizeof(int64_t), sizeof(int64_t)), NULL};
        const int64_t earliest = ranges->count > 0 ? range[-1].end + 1 : 0;
        if (range->first < earliest || range->end <= range->first || range->end > JF_MOST_ELEMENTS)
            return refuse_bytes("is damaged: its ranges are out of order");
        const char *accs = body + at + BOUNDS_SIZE;
        at += BOUNDS_SIZE + jf_subtree_count(range->first, range->end) * stored->acc_size;
        if (at > size)
            return refuse_bytes("is damaged: it ends inside a range");
        JF_TRY(decode_range(partial, stored, accs, range));
    }
    return JF_OK;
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

    const size_t body_size = size - HEADER_SIZE - sizeof(jf_hash);
    jf_ranges ranges = {calloc(body_size / BOUNDS_SIZE + 1, sizeof *ranges.items), 0};
    if (ranges.items == NULL)
        return jf_out_of_memory();
    jf_status status = decode_ranges(partial, stored, header + HEADER_SIZE, body_size, &ranges);
    if (status == JF_OK)
        status = jf_partial_add(partial, &ranges);
    jf_ranges_free(&ranges);
    return status;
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
