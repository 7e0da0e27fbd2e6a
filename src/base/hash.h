/* 128-bit hashes, for cache keys and checksums. They guard against accidents, not adversaries. */
#ifndef JF_BASE_HASH_H
#define JF_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>

/* In xxHash's canonical byte order, so that it can be stored as it is. */
typedef struct jf_hash {
    unsigned char bytes[16];
} jf_hash;

enum {
    JF_HASH_HEX_SIZE = 2 * sizeof(jf_hash) + 1
};

jf_hash jf_hash_bytes(const void *bytes, size_t length);

/* The hash of a sequence: `so_far`, then one more field. Neighbouring fields can't run together. */
jf_hash jf_hash_then(jf_hash so_far, const char *field);

bool jf_hash_equal(const jf_hash *a, const jf_hash *b);
void jf_hash_hex(const jf_hash *hash, char hex[JF_HASH_HEX_SIZE]);

/* False unless `text` starts with what jf_hash_hex writes. */
bool jf_hash_from_hex(const char *text, jf_hash *hash);

#endif
