#include "cache/entry.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char MAGIC[8] = "JFCACHE";

/* Offsets in the header. Numbers are little-endian. */
enum {
    VERSION_AT = 8,
    NOTES_LENGTH_AT = 12,
    CODE_LENGTH_AT = 16,
    KEY_AT = 24,
    HEADER_SIZE = 40
};

static void write_number(char *at, size_t size, uint64_t value) {
    for (size_t k = 0; k < size; k++)
        at[k] = (char)(unsigned char)(value >> 8 * k);
}

static uint64_t read_number(const char *at, size_t size) {
    uint64_t value = 0;
    for (size_t k = 0; k < size; k++)
        value |= (uint64_t)(unsigned char)at[k] << 8 * k;
    return value;
}

jf_hash jf_cache_key(jf_hash source, const char *target) {
    char format[32];
    snprintf(format, sizeof format, "format %d", JF_CACHE_FORMAT_VERSION);
    return jf_hash_then(jf_hash_then(source, format), target);
}

void jf_entry_encode(const jf_hash *key, const char *spec, const char *kernel,
                     const jf_image *image, jf_text *entry) {
    jf_text_extend(entry, HEADER_SIZE);
    jf_text_printf(entry, "spec: %s\nkernel: %s\ntarget: %s\ncompiler: %s\n", spec, kernel,
                   image->target, image->compiler);
    const size_t notes_length = entry->length - HEADER_SIZE;
    jf_text_append(entry, image->code.data, image->code.length);
    if (entry->failed)
        return;

    memcpy(entry->data, MAGIC, sizeof MAGIC);
    write_number(entry->data + VERSION_AT, sizeof(uint32_t), JF_CACHE_FORMAT_VERSION);
    write_number(entry->data + NOTES_LENGTH_AT, sizeof(uint32_t), notes_length);
    write_number(entry->data + CODE_LENGTH_AT, sizeof(uint64_t), image->code.length);
    memcpy(entry->data + KEY_AT, key, sizeof *key);
    const jf_hash checksum = jf_hash_bytes(entry->data, entry->length);
    jf_text_append(entry, &checksum, sizeof checksum);
}

static void read_note(const char *notes, size_t length, const char *label, char *value,
                      size_t size) {
    const char *found = memmem(notes, length, label, strlen(label));
    const char *start = found != NULL ? found + strlen(label) : "";
    snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
}

const char *jf_entry_decode(const jf_hash *key, const jf_text *entry, jf_image *image) {
    const char *bytes = entry->data;
    if (entry->length < HEADER_SIZE + sizeof(jf_hash) || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return "it has no header";
    if (read_number(bytes + VERSION_AT, sizeof(uint32_t)) != JF_CACHE_FORMAT_VERSION)
        return "it has another format version";

    const size_t body_length = entry->length - HEADER_SIZE - sizeof(jf_hash);
    const uint64_t notes_length = read_number(bytes + NOTES_LENGTH_AT, sizeof(uint32_t));
    const uint64_t code_length = read_number(bytes + CODE_LENGTH_AT, sizeof(uint64_t));
    if (notes_length > body_length || code_length != body_length - notes_length)
        return "its length is wrong";
    const jf_hash checksum = jf_hash_bytes(bytes, HEADER_SIZE + body_length);
    if (memcmp(bytes + HEADER_SIZE + body_length, &checksum, sizeof checksum) != 0)
        return "its checksum is wrong";
    if (memcmp(bytes + KEY_AT, key, sizeof *key) != 0)
        return "it belongs to another key";

    const char *notes = bytes + HEADER_SIZE;
    read_note(notes, notes_length, "\ntarget: ", image->target, sizeof image->target);
    read_note(notes, notes_length, "\ncompiler: ", image->compiler, sizeof image->compiler);
    jf_text_append(&image->code, notes + notes_length, code_length);
    return image->code.failed ? "there is no memory for it" : NULL;
}
