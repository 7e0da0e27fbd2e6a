/* Copies between layouts in host memory. */
#ifndef JF_BACKEND_GATHER_H
#define JF_BACKEND_GATHER_H

#include "plan/layout.h"

/* These copy `count` elements in host memory side by side: those of an input from position `first`,
 * with its origin moved by `displacement` bytes; those a stride apart; those at chosen strides. */
void jf_gather(const jf_layout *layout, size_t input, int64_t displacement, int64_t first,
               int64_t count, void *packed);
void jf_copy_run(char *to, const char *from, int64_t stride, int64_t count, int64_t size);
void jf_copy_chosen(char *to, const char *from, int64_t stride, const int64_t *indices,
                    int64_t count, int64_t size);

#endif
