/* A cache entry, as it is and with its checksum put right. */
#include "cache/entry.h"

#include "fuzz.h"

enum {
    KEY_AT = 24
};

static void check_printable(const char *note) {
    for (; *note != '\0'; note++)
        MUST_HOLD(*note >= ' ' && *note <= '~');
}

static void read_entry(const jf_text *entry) {
    jf_hash key = {{0}};
    if (entry->length >= KEY_AT + sizeof key)
        memcpy(&key, entry->data + KEY_AT, sizeof key);
    jf_notes notes;
    jf_entry_read_notes(entry, &notes);
    check_printable(notes.spec);
    check_printable(notes.compiler);

    jf_image image = {0};
    if (jf_entry_decode(&key, entry, &image) == NULL) {
        MUST_HOLD(jf_entry_glance(entry, entry->length) == NULL);
        MUST_HOLD(memcmp(image.code.data,
                         entry->data + entry->length - sizeof key - image.code.length,
                         image.code.length) == 0);
        key.bytes[0] ^= 1;
        MUST_HOLD(jf_entry_verify(&key, entry) != NULL);
    }
    jf_text_free(&image.code);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const jf_text entry = {.data = copy_of(bytes, size), .length = size};
    read_entry(&entry);
    seal(entry.data, size);
    read_entry(&entry);
    free(entry.data);
    return 0;
}
