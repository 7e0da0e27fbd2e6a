/* The error for a kernel that is not cached and may not be compiled. */
#ifndef JF_KERNEL_MISS_H
#define JF_KERNEL_MISS_H

#include "cache/folder.h"
#include "kernel/build.h"

typedef struct jf_wanted {
    const jf_program *program; /* NULL for a kernel that serves every spec */
    jf_variant variant;
    jf_label label;
    jf_hash source;
    char fault[384]; /* the target and the fault of an entry that should have served; else "" */
} jf_wanted;

/* Says what was wanted, what the folder holds, and the command that would fill it. */
jf_status jf_refuse_miss(const jf_cache_folder *folder, const jf_wanted *wanted,
                         const jf_target *target);

#endif
