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

/* The same with a stride on both sides. */
void jf_copy_strided(char *to, int64_t to_stride, const char *from, int64_t stride, int64_t count,
                     int64_t size);

/* Rows of elements, which a copy packs. Strides are in bytes. */
typedef struct jf_plane {
    int64_t rows, row_stride, packed_row_stride;
    int64_t columns, column_stride;
    const int64_t *column_offsets; /* in place of that stride; or NULL */
} jf_plane;

/* In an order that uses each cache line while it is there. */
void jf_copy_plane(char *to, const char *from, jf_plane of, int64_t size);

/* Part of one input, and where it goes in a packed copy. All is in bytes, but the extents. */
typedef struct jf_host_box {
    size_t ndim;
    int64_t element_size;
    int64_t offset; /* of its first element, from the input's origin */
    int64_t extents[JF_MAX_DIMS], strides[JF_MAX_DIMS], packed_strides[JF_MAX_DIMS];
} jf_host_box;

/* The largest box that starts at position `first`, and holds at most `most` positions, all
 * consecutive. Returns how many. */
int64_t jf_host_box_at(const jf_layout *layout, size_t input, int64_t first, int64_t most,
                       jf_host_box *box);

/* From its first element, plane by plane. */
void jf_copy_box(const jf_host_box *box, const char *from, char *to);

#endif
