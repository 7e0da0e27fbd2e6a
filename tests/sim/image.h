/* What the stand-in's NVRTC gives its driver: this header, then a shared object. */
#ifndef JITFOLD_SIM_IMAGE_H
#define JITFOLD_SIM_IMAGE_H

#include <stddef.h>

#define SIM_IMAGE_MAGIC "SIMCODE"

typedef struct sim_image {
    char magic[8];
    int arch;
    int is_ptx;
    size_t size;
} sim_image;

#endif
