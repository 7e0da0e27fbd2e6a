#include "jitfold.h"

#define STRING_OF(number) #number
#define VERSION_STRING(major, minor, patch)                                                        \
    STRING_OF(major) "." STRING_OF(minor) "." STRING_OF(patch)

const char *jf_version(void) {
    return VERSION_STRING(JF_VERSION_MAJOR, JF_VERSION_MINOR, JF_VERSION_PATCH);
}
