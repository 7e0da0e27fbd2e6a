/* What one thread does in a scan: a piece of one segment, for a strip of neighbouring columns. */
#ifndef JF_BACKEND_CPU_SCAN_PIECE_H
#define JF_BACKEND_CPU_SCAN_PIECE_H

#include "backend/cpu/run.h"

/* One thread's. */
typedef struct jf_scanner {
    const jf_cpu_call *call;
    const jf_problem *problem;
    const jf_cpu_arguments *shape;
    /* The stack of templates/cpu/scan.c, with a row of `row_size` bytes at each level. */
    char *stack;
    size_t row_size;
    /* Room for one part: its indices, and each input and then the results, packed. */
    int64_t *indices;
    char *rooms[JF_MAX_INPUTS + 1];
    bool is_packed[JF_MAX_INPUTS + 1];
    /* The strip at hand: its columns, and where the first starts in each input and the output. */
    int64_t column, width;
    uintptr_t origins[JF_MAX_INPUTS + 1];
} jf_scanner;

/* `j` counts from the segment's start in the order of the scan, within the cut. */
typedef struct jf_scan_piece {
    int64_t segment, start, end; /* the last two are the segment's */
    int64_t j, length;
} jf_scan_piece;

/* False if there is no memory. */
bool jf_scanner_open(jf_scanner *scanner, const jf_cpu_call *call, const jf_problem *problem);
void jf_scanner_close(jf_scanner *scanner);

void jf_scanner_take_strip(jf_scanner *scanner, int64_t number);

static inline char *jf_scanner_level(const jf_scanner *scanner, int level) {
    return scanner->stack + (size_t)level * scanner->row_size;
}

/* The stack must hold all that comes before the piece in its group, unless that is none. */
void jf_scan_piece_of(const jf_scanner *scanner, const jf_scan_piece *piece);

/* Scans short segments from `first` on that start before `end`, in one call of the kernel, if all
 * is packed. Returns the first that it has left. */
int64_t jf_scan_short_segments(const jf_scanner *scanner, int64_t first, int64_t end);

/* Of a piece whose length is a power of two: leaves its fold at that level, and writes no
 * result. */
void jf_total_piece(const jf_scanner *scanner, const jf_scan_piece *piece);

#endif
