/* The cache on disk: one file for each key. Any fault here is only a miss, and a line in the log.
 */
#ifndef JF_CACHE_FOLDER_H
#define JF_CACHE_FOLDER_H

#include "base/log.h"
#include "cache/entry.h"

typedef struct jf_cache_folder {
    jf_text path; /* absolute; empty if there is no folder */
    const jf_logger *logger;
} jf_cache_folder;

/* Settles the path, as jf_options describes it, without touching the disk. */
jf_status jf_cache_folder_open(const char *asked, const jf_logger *logger, jf_cache_folder *folder);
void jf_cache_folder_close(jf_cache_folder *folder);

bool jf_cache_read(const jf_cache_folder *folder, const jf_hash *key, jf_image *image);
void jf_cache_write(const jf_cache_folder *folder, const jf_hash *key, const char *spec,
                    const char *kernel, const jf_image *image);

#endif
