#include "base/hash.h"

#include <stdio.h>
#include <string.h>

/* Compiled in, so that neither library has a dependency to link or to ship. */
#define XXH_INLINE_ALL
#include <xxhash.h>

jf_hash jf_hash_bytes(const void *bytes, size_t length) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes, length));
    jf_hash hash;
    memcpy(hash.bytes, canonical.digest, sizeof hash.bytes);
    return hash;
}

jf_hash jf_hash_then(jf_hash so_far, const char *field) {
    const jf_hash pair[] = {so_far, jf_hash_bytes(field, strlen(field))};
    return jf_hash_bytes(pair, sizeof pair);
}

bool jf_hash_equal(const jf_hash *a, const jf_hash *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

void jf_hash_hex(const jf_hash *hash, char hex[JF_HASH_HEX_SIZE]) {
    for (size_t at = 0; at < sizeof hash->bytes; at++)
        snprintf(hex + 2 * at, 3, "%02x", hash->bytes[at]);
}

bool jf_hash_from_hex(const char *text, jf_hash *hash) {
    static const char digits[] = "0123456789abcdef";
    if (strspn(text, digits) < 2 * sizeof hash->bytes)
        return false;
    for (size_t k = 0; k < sizeof hash->bytes; k++)
        hash->bytes[k] = (unsigned char)(16 * (strchr(digits, text[2 * k]) - digits) +
                                         (strchr(digits, text[2 * k + 1]) - digits));
    return true;
}
