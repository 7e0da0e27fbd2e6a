/* Whole-file operations. Each returns 0 or an errno value and sets no message, since to the cache
 * a failure is only a miss. */
#ifndef JF_BASE_FILES_H
#define JF_BASE_FILES_H

#include "base/text.h"

/* Appends the file to `contents`. EFBIG if it holds more than `limit` bytes. */
int jf_read_file(const char *path, size_t limit, jf_text *contents);

int jf_write_all(int descriptor, const void *bytes, size_t length);

/* Writes a temporary file beside `path` and renames it, so that no reader sees half of it. Its name
 * is the path, this mark, and six random characters. */
#define JF_TEMPORARY_MARK ".tmp-"
int jf_replace_file(const char *path, const void *bytes, size_t length);

/* Creates the folder and any missing parents, for their owner alone. */
int jf_make_folders(const char *path);

#endif
