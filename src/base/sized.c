#include "base/sized.h"

#include <string.h>

#include "base/numbers.h"

/* Far more than any struct will grow to: a larger size is uninitialised memory. */
enum {
    LARGEST_PLAUSIBLE_SIZE = 4096
};

static jf_status read_size(const void *theirs, const char *type_name, size_t *size) {
    memcpy(size, theirs, sizeof *size);
    if (*size <= sizeof *size || *size > LARGEST_PLAUSIBLE_SIZE || *size % sizeof *size != 0)
        return jf_refuse_argument(
            "%s.struct_size is %zu: start from its JF_..._INIT macro, or set it to "
            "sizeof(%s)",
            type_name, *size, type_name);
    return JF_OK;
}

jf_status jf_sized_read(void *ours, size_t size, const void *theirs, const char *type_name) {
    memset(ours, 0, size);
    if (theirs == NULL)
        return JF_OK;
    size_t their_size = 0;
    JF_TRY(read_size(theirs, type_name, &their_size));
    for (size_t at = size; at < their_size; at++)
        if (((const unsigned char *)theirs)[at] != 0)
            return jf_refuse_argument(
                "%s sets a field at byte %zu, which needs a newer jitfold than this one", type_name,
                at);
    memcpy(ours, theirs, JF_MIN(size, their_size));
    return JF_OK;
}

jf_status jf_sized_write(void *theirs, const void *ours, size_t size, const char *type_name) {
    if (theirs == NULL)
        return jf_refuse_argument("the %s to fill is NULL", type_name);
    size_t their_size = 0;
    JF_TRY(read_size(theirs, type_name, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, JF_MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return JF_OK;
}

jf_status jf_check_reserved(uint32_t reserved, const char *type_name) {
    if (reserved != 0)
        return jf_refuse_argument("%s.reserved is %u, but must be zero", type_name,
                                  (unsigned)reserved);
    return JF_OK;
}
