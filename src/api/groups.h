#ifndef JF_API_GROUPS_H
#define JF_API_GROUPS_H

#include "api/context.h"

struct jf_groups {
    jf_context *context;
    void *memory; /* on its device: the offsets, then the order */
    jf_cut cut;   /* of one column */
};

#endif
