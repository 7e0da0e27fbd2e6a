#include "cache/entry.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/numbers.h"

static const char MAGIC[8] = "JFCACHE";

/* Offsets in the header. Numbers are little-endian. */
enum {
    VERSION_AT = 8,
    NOTES_LENGTH_AT = 12,
    CODE_LENGTH_AT = 16,
    KEY_AT = 24,
    HEADER_SIZE = 40
};

jf_hash jf_cache_key(jf_hash source, const char *target) {
    char format[32];
    snprintf(format, sizeof format, "format %d", JF_CACHE_FORMAT_VERSION);
    return jf_hash_then(jf_hash_then(source, format), target);
}

void jf_entry_encode(const jf_hash *key, const char *spec, const char *kernel,
                     const jf_image *image, jf_text *entry) {
    jf_text_extend(entry, HEADER_SIZE);
    jf_text_printf(entry, "spec: %s\nkernel: %s\ntarget: %s\ncompiler: %s\njitfold: %s\n", spec,
                   kernel, image->target, image->compiler, jf_version());
    const size_t notes_size = entry->length - HEADER_SIZE;
    jf_text_append(entry, image->code.data, image->code.length);
    if (entry->failed)
        return;

    memcpy(entry->data, MAGIC, sizeof MAGIC);
    jf_write_number(entry->data + VERSION_AT, sizeof(uint32_t), JF_CACHE_FORMAT_VERSION);
    jf_write_number(entry->data + NOTES_LENGTH_AT, sizeof(uint32_t), notes_size);
    jf_write_number(entry->data + CODE_LENGTH_AT, sizeof(uint64_t), image->code.length);
    memcpy(entry->data + KEY_AT, key, sizeof *key);
    const jf_hash checksum = jf_hash_bytes(entry->data, entry->length);
    jf_text_append(entry, &checksum, sizeof checksum);
}

static bool has_header(const jf_text *entry) {
    return entry->length >= HEADER_SIZE + sizeof(jf_hash) &&
           memcmp(entry->data, MAGIC, sizeof MAGIC) == 0;
}

static bool is_our_format(const jf_text *entry) {
    return jf_read_number(entry->data + VERSION_AT, sizeof(uint32_t)) == JF_CACHE_FORMAT_VERSION;
}

static size_t notes_length(const jf_text *entry) {
    return jf_read_number(entry->data + NOTES_LENGTH_AT, sizeof(uint32_t));
}

static size_t code_length(const jf_text *entry) {
    return jf_read_number(entry->data + CODE_LENGTH_AT, sizeof(uint64_t));
}

static void read_note(const jf_text *entry, const char *label, char *value, size_t size) {
    const char *line = entry->data + HEADER_SIZE;
    const char *end = line + JF_MIN(notes_length(entry), entry->length - HEADER_SIZE);
    for (const char *stop = NULL; (stop = memchr(line, '\n', (size_t)(end - line))) != NULL;
         line = stop + 1) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        line += strlen(label);
        for (size_t at = 0; line + at < stop && at + 1 < size; at++)
            value[at] = (char)(line[at] >= ' ' && line[at] <= '~' ? line[at] : '?');
        return;
    }
}

void jf_entry_read_notes(const jf_text *entry, jf_notes *notes) {
    memset(notes, 0, sizeof *notes);
    if (!has_header(entry) || !is_our_format(entry))
        return;
    read_note(entry, "spec: ", notes->spec, sizeof notes->spec);
    read_note(entry, "kernel: ", notes->kernel, sizeof notes->kernel);
    read_note(entry, "target: ", notes->target, sizeof notes->target);
    read_note(entry, "compiler: ", notes->compiler, sizeof notes->compiler);
    read_note(entry, "jitfold: ", notes->version, sizeof notes->version);
}

const char *jf_entry_glance(const jf_text *entry, size_t size) {
    if (!has_header(entry) || size < entry->length)
        return "it has no header";
    const size_t body_length = size - HEADER_SIZE - sizeof(jf_hash);
    if (is_our_format(entry) && (notes_length(entry) > body_length ||
                                 code_length(entry) != body_length - notes_length(entry)))
        return "its length is wrong";
    return NULL;
}

const char *jf_entry_verify(const jf_hash *key, const jf_text *entry) {
    const char *damage = jf_entry_glance(entry, entry->length);
    if (damage != NULL)
        return damage;
    const size_t checked_length = entry->length - sizeof(jf_hash);
    const jf_hash checksum = jf_hash_bytes(entry->data, checked_length);
    if (memcmp(entry->data + checked_length, &checksum, sizeof checksum) != 0)
        return "its checksum is wrong";
    if (is_our_format(entry) && memcmp(entry->data + KEY_AT, key, sizeof *key) != 0)
        return "it belongs to another key";
    return NULL;
}

const char *jf_entry_decode(const jf_hash *key, const jf_text *entry, jf_image *image) {
    const char *damage = jf_entry_verify(key, entry);
    if (damage != NULL)
        return damage;
    if (!is_our_format(entry))
        return "it has another format version";
    jf_notes notes;
    jf_entry_read_notes(entry, &notes);
    snprintf(image->target, sizeof image->target, "%s", notes.target);
    snprintf(image->compiler, sizeof image->compiler, "%s", notes.compiler);
    jf_text_append(&image->code, entry->data + HEADER_SIZE + notes_length(entry),
                   code_length(entry));
    return image->code.failed ? "there is no memory for it" : NULL;
}
