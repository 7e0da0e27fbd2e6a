#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int read_all(int descriptor, size_t limit, jf_text *contents) {
    for (;;) {
        char chunk[8192];
        const ssize_t got = read(descriptor, chunk, sizeof chunk);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return errno;
        jf_text_append(contents, chunk, (size_t)got);
        if (contents->failed)
            return ENOMEM;
        if (contents->length > limit)
            return EFBIG;
        if (got == 0)
            return 0;
    }
}

int jf_read_file(const char *path, size_t limit, jf_text *contents) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int error = read_all(descriptor, limit, contents);
    close(descriptor);
    return error;
}

int jf_write_all(int descriptor, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const ssize_t wrote = write(descriptor, (const char *)bytes + done, length - done);
        if (wrote > 0)
            done += (size_t)wrote;
        else if (wrote == 0) /* which sets no errno, and would do the same again */
            return ENOSPC;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int jf_replace_file(const char *path, const void *bytes, size_t length) {
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s" JF_TEMPORARY_MARK "XXXXXX", path) >=
        (int)sizeof temporary)
        return ENAMETOOLONG;
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return errno;

    /* Who may read is for the folder's mode to decide. Some file systems have no modes. */
    (void)fchmod(descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    int error = jf_write_all(descriptor, bytes, length);
    if (close(descriptor) != 0 && error == 0)
        error = errno;
    if (error == 0 && rename(temporary, path) != 0)
        error = errno;
    if (error != 0)
        unlink(temporary);
    return error;
}

int jf_make_folders(const char *path) {
    char prefix[PATH_MAX];
    const size_t length = strlen(path);
    if (length >= sizeof prefix)
        return ENAMETOOLONG;
    int error = 0;
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        if (mkdir(prefix, S_IRWXU) == 0 || errno == EEXIST)
            error = 0;
        else if (error == 0 || errno != ENOENT) /* else the parent's failure is the cause */
            error = errno;
    }
    return error;
}
