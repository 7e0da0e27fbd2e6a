/* The cache on disk: one file for each key. To a fold, any fault here is only a miss. */
#ifndef JF_CACHE_FOLDER_H
#define JF_CACHE_FOLDER_H

#include <limits.h>

#include "base/log.h"
#include "cache/entry.h"

#define JF_ENTRY_SUFFIX ".jfk"
#define JF_UNTRUSTED_ENTRY "the entry is not trusted, since anyone can write to it"

enum {
    JF_LARGEST_ENTRY = 256 << 20
};

typedef struct jf_cache_folder {
    jf_text path; /* absolute; empty if there is no folder */
    uint64_t limit;
    const jf_logger *logger;
} jf_cache_folder;

/* Settles the path and the limit, as jf_options describes them, without touching the disk. Close it
 * even if this fails. */
jf_status jf_cache_folder_open(const jf_options *options, const jf_logger *logger,
                               jf_cache_folder *folder);
void jf_cache_folder_close(jf_cache_folder *folder);

/* Fails if there is no path at all. */
jf_status jf_cache_require_folder(const jf_cache_folder *folder);

/* Why no entry of the folder may serve, or NULL. */
const char *jf_cache_distrust(const jf_cache_folder *folder);

/* Makes the folder if need be, and fails unless it can be trusted. */
jf_status jf_cache_make_folder(const jf_cache_folder *folder);

typedef struct jf_lookup {
    uint64_t size;     /* of an entry that serves; else 0 */
    const char *fault; /* why one that is there does not; else NULL */
} jf_lookup;

/* Counts as a use of the entry, and looks at no other. */
jf_lookup jf_cache_read(const jf_cache_folder *folder, const jf_hash *key, jf_image *image);

/* Evicts nothing; see cache/upkeep.h. */
jf_status jf_cache_write(const jf_cache_folder *folder, const jf_hash *key, const jf_text *entry);

#endif
