/* All that looks at the whole folder. A hit never comes here. Other processes may add and remove
 * files meanwhile, and only files with the cache's own names are ever seen. */
#ifndef JF_CACHE_UPKEEP_H
#define JF_CACHE_UPKEEP_H

#include <time.h>

#include "cache/folder.h"

typedef struct jf_cache_file {
    char name[64];
    jf_hash key;
    bool is_temporary, is_open_to_all;
    uint64_t size;
    struct timespec last_use;
} jf_cache_file;

/* `notes` may be empty, and `damage` is NULL if none was found. */
typedef void (*jf_entry_visitor)(void *user, const jf_cache_file *file, const jf_notes *notes,
                                 const char *damage);

/* Visits each entry, the most recently used first. */
jf_status jf_cache_walk(const jf_cache_folder *folder, bool verifies, jf_entry_visitor visit,
                        void *user);

/* Stale temporary files always go, and then the least recently used entries. */
typedef struct jf_sweep {
    uint64_t limit;        /* with 0, even fresh temporary files go */
    bool verifies;         /* and removes what is damaged */
    const jf_hash *newest; /* NULL, or the key that counts as used last, whatever the clocks say */
} jf_sweep;

/* Goes on past a file that can't be removed, and reports it in the end. */
jf_status jf_cache_sweep(const jf_cache_folder *folder, jf_sweep sweep, jf_cache_totals *totals);

#endif
