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

/* Returns NULL and fills `image` if the entry is whole and is the one for `key`. Otherwise returns
 * what is wrong with it. */
const char *jf_entry_decode(const jf_hash *key, const jf_text *entry, jf_image *image);

#endif
