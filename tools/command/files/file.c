#include "files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEP_SIZE = 64 << 10,
    PIPE_SIZE = 1 << 20
};

static outcome refuse_read(const file *source, int error) {
    return fail("can't read %s: %s", source->name, strerror(error));
}

outcome file_open(const char *path, file *opened) {
    const bool is_standard_input = strcmp(path, "-") == 0;
    struct stat status;
    *opened = (file){.name = is_standard_input ? "standard input" : path};
    opened->descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path, O_RDONLY | O_CLOEXEC);
    opened->is_open = opened->descriptor >= 0;
    if (!opened->is_open || fstat(opened->descriptor, &status) != 0)
        return refuse_read(opened, errno);
    if (S_ISDIR(status.st_mode))
        return fail("%s is a folder: name a file in it", opened->name);

    /* The files of /proc claim to be empty. */
    opened->start = lseek(opened->descriptor, 0, SEEK_CUR);
    opened->size = status.st_size - opened->start;
    opened->is_pipe = !S_ISREG(status.st_mode) || opened->start < 0 || opened->size <= 0;
    if (S_ISFIFO(status.st_mode))
        (void)fcntl(opened->descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* fewer, longer reads */
    return SUCCEEDED;
}

void file_close(file *opened) {
    if (opened->is_open)
        close(opened->descriptor);
    free(opened->head);
    *opened = (file){.name = opened->name};
}

static outcome read_in_order(const file *source, char *to, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        const ssize_t count = read(source->descriptor, to + *got, size - *got);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return refuse_read(source, errno);
        *got += count > 0 ? (size_t)count : 0;
    }
    return SUCCEEDED;
}

outcome file_peek(file *source, size_t size) {
    if (size <= source->head_size)
        return SUCCEEDED;
    char *longer = realloc(source->head, size);
    if (longer == NULL)
        return refuse_read(source, ENOMEM);
    source->head = longer;
    size_t got = 0;
    TRY(read_in_order(source, longer + source->head_size, size - source->head_size, &got));
    source->head_size += got;
    source->has_ended = source->head_size < size;
    return SUCCEEDED;
}

static outcome drop(file *source, size_t size, size_t *got) {
    char dropped[16 << 10];
    size_t step = sizeof dropped;
    for (*got = 0; *got < size && step == sizeof dropped; *got += step)
        TRY(file_take(source, dropped, size - *got < step ? size - *got : step, &step));
    return SUCCEEDED;
}

outcome file_take(file *source, void *to, size_t size, size_t *got) {
    if (to == NULL)
        return drop(source, size, got);
    size_t held =
        (size_t)source->taken < source->head_size ? source->head_size - (size_t)source->taken : 0;
    held = held < size ? held : size;
    if (held > 0)
        memcpy(to, source->head + source->taken, held);
    TRY(read_in_order(source, (char *)to + held, size - held, got));
    *got += held;
    source->taken += (int64_t)*got;
    return SUCCEEDED;
}

int file_read(const file *source, int64_t offset, size_t size, void *to) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(source->descriptor, (char *)to + done, size - done,
                                  source->start + offset + (int64_t)done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0 ? ENODATA : errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

static const char *temporary_folder(void) {
    const char *named = getenv("TMPDIR");
    return named != NULL && named[0] != '\0' ? named : "/tmp";
}

static outcome refuse_spool(const file *source) {
    return fail("can't keep a copy of %s in %s: %s; set TMPDIR to a folder with room for it",
                source->name, temporary_folder(), strerror(errno));
}

outcome spool_open(const file *source, FILE **spool) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jitfold-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    *spool = descriptor >= 0 ? fdopen(descriptor, "w+") : NULL;
    if (*spool == NULL && descriptor >= 0)
        close(descriptor);
    return *spool != NULL ? SUCCEEDED : refuse_spool(source);
}

/* A failure is told at once, since parsing the next number clears errno. */
outcome spool_write(const char *name, FILE *spool, const void *bytes, size_t size) {
    return fwrite_unlocked(bytes, 1, size, spool) == size ? SUCCEEDED
                                                          : refuse_spool(&(file){.name = name});
}

outcome spool_replace(FILE *spool, outcome written, file *source) {
    int descriptor = -1;
    if (written == SUCCEEDED && (ferror(spool) || fflush(spool) != 0 ||
                                 (descriptor = fcntl(fileno(spool), F_DUPFD_CLOEXEC, 0)) < 0))
        written = refuse_spool(source);
    if (written == SUCCEEDED) {
        file_close(source);
        *source = (file){source->name, descriptor, .is_open = true, .size = ftello(spool)};
    }
    fclose(spool);
    return written;
}

static outcome copy_pipe(file *source, FILE *spool) {
    char step[STEP_SIZE];
    for (size_t got = sizeof step; got == sizeof step && !ferror(spool);) {
        TRY(file_take(source, step, sizeof step, &got));
        fwrite(step, 1, got, spool);
    }
    return SUCCEEDED;
}

outcome file_spool(file *source) {
    FILE *spool = NULL;
    if (!source->is_pipe)
        return SUCCEEDED;
    const size_t head_size = source->head_size;
    TRY(spool_open(source, &spool));
    TRY(spool_replace(spool, copy_pipe(source, spool), source));
    return lseek(source->descriptor, 0, SEEK_SET) == 0 ? file_peek(source, head_size)
                                                       : refuse_read(source, errno);
}
