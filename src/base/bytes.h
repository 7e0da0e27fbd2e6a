/* Little-endian numbers in stored bytes. */
#ifndef JF_BASE_BYTES_H
#define JF_BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>

static inline void jf_write_number(char *at, size_t size, uint64_t value) {
    for (size_t k = 0; k < size; k++)
        at[k] = (char)(unsigned char)(value >> 8 * k);
}

static inline uint64_t jf_read_number(const char *at, size_t size) {
    uint64_t value = 0;
    for (size_t k = 0; k < size; k++)
        value |= (uint64_t)(unsigned char)at[k] << 8 * k;
    return value;
}

#endif
