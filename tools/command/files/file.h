/* The bytes of a file or a pipe. A pipe can be read only in order, until it is spooled. */
#ifndef JITFOLD_COMMAND_FILE_H
#define JITFOLD_COMMAND_FILE_H

#include <stdbool.h>
#include <stdio.h>

#include "report.h"

/* Starts zeroed. Close it even if opening fails. */
typedef struct file {
    const char *name; /* for messages */
    int descriptor;
    bool is_open, is_pipe;
    bool has_ended;      /* within its head */
    int64_t start, size; /* unless it is a pipe */

    /* Its first bytes. Of a pipe, `taken` bytes have been read in order, some perhaps from here. */
    char *head;
    size_t head_size;
    int64_t taken;
} file;

/* "-" is standard input. */
outcome file_open(const char *path, file *opened);
void file_close(file *opened);

/* Makes `head` at least that long, unless the file is shorter. */
outcome file_peek(file *source, size_t size);

/* Of a pipe. `*got` is less than `size` only at its end. With no `to`, the bytes are dropped. */
outcome file_take(file *source, void *to, size_t size, size_t *got);

/* Of a file, from any thread. Returns 0 or an errno value. */
int file_read(const file *source, int64_t offset, size_t size, void *to);

/* Turns a pipe that has not been taken from into a file. */
outcome file_spool(file *source);

/* A temporary file that has no name. Once written, it replaces the bytes of `source`. */
outcome spool_open(const file *source, FILE **spool);
outcome spool_write(const char *name, FILE *spool, const void *bytes, size_t size);
outcome spool_replace(FILE *spool, outcome written, file *source);

#endif
