/* Public structs start with `struct_size`, so a caller built against an older or a newer header
 * may pass one that is shorter or longer than ours. */
#ifndef JF_BASE_SIZED_H
#define JF_BASE_SIZED_H

#include "base/error.h"

/* Fills `ours` from the caller's struct; what that lacks is zero, and NULL lacks everything. A
 * field that we don't know must be zero too, since we could not honour it. */
jf_status jf_sized_read(void *ours, size_t size, const void *theirs, const char *type_name);

/* Fills the caller's struct from ours; what we lack is zero. Keeps its `struct_size`. */
jf_status jf_sized_write(void *theirs, const void *ours, size_t size, const char *type_name);

/* A later release may give the field a meaning. */
jf_status jf_check_reserved(uint32_t reserved, const char *type_name);

#endif
