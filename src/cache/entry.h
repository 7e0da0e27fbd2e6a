/* The bytes of one cache entry; docs/cache.md describes them. */
#ifndef JF_CACHE_ENTRY_H
#define JF_CACHE_ENTRY_H

#include "base/hash.h"
#include "base/text.h"

enum {
    JF_CACHE_FORMAT_VERSION = 1
};

/* A compiled kernel: a cubin, PTX or a shared object. Starts zeroed. */
typedef struct jf_image {
    jf_text code;
    char target[32];
    char compiler[96];
} jf_image;

/* The key needs no compiler to work out. `source` is the hash of the text, flags included. */
jf_hash jf_cache_key(jf_hash source, const char *target);

/* `spec` and `kernel` are one line each, for people to read. */
void jf_entry_encode(const jf_hash *key, const char *spec, const char *kernel,
                     const jf_image *image, jf_text *entry);

/* What an entry says of itself, in printable ASCII. */
typedef struct jf_notes {
    char spec[256], kernel[48], target[32], compiler[96], version[32];
} jf_notes;

/* Needs only the start of the entry, and trusts none of it. What is not there is left empty. */
void jf_entry_read_notes(const jf_text *entry, jf_notes *notes);

/* These return what is wrong with an entry, or NULL. The first needs only its start and its size.
 * A sound entry of another format version passes both, but can't be decoded. */
const char *jf_entry_glance(const jf_text *entry, size_t size);
const char *jf_entry_verify(const jf_hash *key, const jf_text *entry);
const char *jf_entry_decode(const jf_hash *key, const jf_text *entry, jf_image *image);

#endif
