#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/labels.h"
#include "files/npy.h"
#include "values.h"

/* ---- A file that appears whole or not at all ---- */

static const char *volatile unfinished;

void remove_unfinished_output(void) {
    if (unfinished != NULL)
        unlink(unfinished);
}

static void end_by_signal(int number) {
    remove_unfinished_output();
    signal(number, SIG_DFL);
    raise(number);
}

static void watch_signals(void) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    for (size_t k = 0; k < sizeof fatal / sizeof fatal[0]; k++)
        if (signal(fatal[k], end_by_signal) == SIG_IGN)
            signal(fatal[k], SIG_IGN);
}

static outcome refuse_write(const output *opened) {
    return fail("can't write %s: %s", opened->path, strerror(errno));
}

/* A link is followed, and a file that is replaced keeps its mode. */
static FILE *open_temporary(output *opened, const struct stat *old) {
    if (old == NULL || realpath(opened->path, opened->target) == NULL)
        snprintf(opened->target, sizeof opened->target, "%s", opened->path);
    snprintf(opened->temporary, sizeof opened->temporary, "%s.tmp-XXXXXX", opened->target);
    const mode_t mask = umask(0);
    umask(mask);
    watch_signals();
    const int descriptor = mkostemp(opened->temporary, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unfinished = opened->temporary;
    (void)fchmod(descriptor, old != NULL ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
    FILE *stream = fdopen(descriptor, "w");
    if (stream == NULL)
        close(descriptor);
    return stream;
}

static outcome open_stream(output *opened) {
    struct stat old, standard;
    const bool exists = opened->path != NULL && stat(opened->path, &old) == 0;
    if (opened->path == NULL || strcmp(opened->path, "-") == 0 ||
        (exists && fstat(STDOUT_FILENO, &standard) == 0 && old.st_dev == standard.st_dev &&
         old.st_ino == standard.st_ino)) {
        opened->stream = stdout;
        return opened->is_npy && isatty(STDOUT_FILENO) ? misuse("a terminal can't show a .npy file")
                                                       : SUCCEEDED;
    }
    if (exists && access(opened->path, W_OK) != 0)
        return refuse_write(opened);
    opened->stream = exists && !S_ISREG(old.st_mode) ? fopen(opened->path, "we")
                                                     : open_temporary(opened, exists ? &old : NULL);
    return opened->stream != NULL ? SUCCEEDED : refuse_write(opened);
}

/* ---- Formats ---- */

/* Lists nest as the shape does, down to an axis of no length. */
static void print_empty_lists(const output *opened, size_t axis) {
    fputc('[', opened->stream);
    for (int64_t k = 0; k < opened->shape[axis] && !ferror(opened->stream); k++) {
        fputs(k > 0 ? ", " : "", opened->stream);
        print_empty_lists(opened, axis + 1);
    }
    fputc(']', opened->stream);
}

/* How many of the lists end just before the result at `position`. */
static size_t lists_ending(const output *opened, int64_t position) {
    size_t count = 0;
    for (; count < opened->ndim && position % opened->shape[opened->ndim - 1 - count] == 0; count++)
        position /= opened->shape[opened->ndim - 1 - count];
    return count;
}

static void print_in_lists(const output *opened, const void *result) {
    if (opened->written > 0)
        fputs(opened->ndim > 1 && lists_ending(opened, opened->written) == 0 ? ", " : ",\n ",
              opened->stream);
    for (size_t k = lists_ending(opened, opened->written); k > 0; k--)
        fputc('[', opened->stream);
    print_json(opened->stream, opened->reducer, result);
    for (size_t k = lists_ending(opened, opened->written + 1); k > 0; k--)
        fputc(']', opened->stream);
}

/* A label has one line, or one object, for the results of all its columns. */
static void print_with_label(const output *opened, const void *result) {
    const int64_t width = opened->ndim > 1 ? opened->shape[1] : 1, key = opened->written / width;
    const bool is_first = opened->written % width == 0,
               is_last = (opened->written + 1) % width == 0;
    FILE *stream = opened->stream;
    if (is_first && opened->is_json)
        fputs(key > 0 ? ",\n {\"label\": " : "[{\"label\": ", stream);
    if (is_first)
        print_label(stream, opened->labels, key, opened->is_json);
    if (!opened->is_json) {
        print_result(stream, opened->reducer, result, is_last ? '\n' : ' ');
        return;
    }
    fputs(!is_first ? ", " : width > 1 ? ", \"result\": [" : ", \"result\": ", stream);
    print_json(stream, opened->reducer, result);
    if (is_last)
        fprintf(stream, "%s}%s", width > 1 ? "]" : "", key + 1 == opened->shape[0] ? "]" : "");
}

static bool ends_in(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot != NULL && strcasecmp(dot, ending) == 0;
}

outcome output_open(const options *parsed, const jf_reducer *reducer, const labels *by, size_t ndim,
                    const int64_t *shape, output *opened) {
    const char *path = parsed->output;
    *opened = (output){.reducer = reducer,
                       .labels = by,
                       .ndim = ndim,
                       .path = path,
                       .is_json = parsed->wants_json};
    memcpy(opened->shape, shape, ndim * sizeof *shape);
    if (path != NULL && opened->is_json && ends_in(path, ".npy"))
        return misuse("--json would write JSON to %s: leave one of them out", path);
    if (path != NULL && !opened->is_json &&
        (ends_in(path, ".json") || ends_in(path, ".csv") || ends_in(path, ".txt") ||
         ends_in(path, ".npz")))
        return misuse("-o writes a .npy file, or JSON with --json; for text, redirect the output");
    opened->is_npy = path != NULL && !opened->is_json;
    TRY(open_stream(opened));
    if (opened->is_npy && !write_npy_header(opened->stream, reducer, ndim, shape))
        return fail("out of memory");
    opened->header_size = unfinished != NULL ? ftello(opened->stream) : 0;
    return SUCCEEDED;
}

/* ---- Results, in any order ---- */

static int error_of(FILE *stream) {
    return !ferror(stream) ? 0 : errno != 0 ? errno : EIO;
}

static int write_next(output *to, const void *results, size_t count) {
    const size_t size = jf_reducer_size(to->reducer, JF_ROLE_RESULT);
    if (to->is_npy)
        to->written += (int64_t)fwrite(results, size, count, to->stream);
    for (size_t k = 0; k < count && !to->is_npy && !ferror(to->stream); k++, to->written++) {
        const char *result = (const char *)results + k * size;
        if (to->labels != NULL)
            print_with_label(to, result);
        else if (to->is_json)
            print_in_lists(to, result);
        else
            print_result(to->stream, to->reducer, result, '\n');
    }
    return error_of(to->stream);
}

static int write_at(FILE *stream, int64_t offset, const void *bytes, size_t size) {
    if (fseeko(stream, offset, SEEK_SET) != 0)
        return errno;
    fwrite(bytes, 1, size, stream);
    return error_of(stream);
}

int output_write(output *to, int64_t first, const void *results, size_t count) {
    const size_t size = jf_reducer_size(to->reducer, JF_ROLE_RESULT);
    if (first > (INT64_MAX / 2) / (int64_t)size)
        return EFBIG;
    if (to->header_size > 0)
        return write_at(to->stream, to->header_size + first * (int64_t)size, results, count * size);
    if (to->waiting == NULL && first == to->written)
        return write_next(to, results, count);
    to->has_told_failure = to->waiting == NULL &&
                           spool_open(&(file){.name = "the results"}, &to->waiting) != SUCCEEDED;
    if (to->has_told_failure)
        return ECANCELED;
    return write_at(to->waiting, (first - to->written) * (int64_t)size, results, count * size);
}

static outcome write_those_waiting(output *to) {
    _Alignas(8) char results[JF_MAX_RESULT_SIZE];
    const size_t size = jf_reducer_size(to->reducer, JF_ROLE_RESULT);
    int error = fseeko(to->waiting, 0, SEEK_SET) == 0 ? 0 : errno;
    for (size_t count = 1; error == 0 && count > 0;) {
        count = fread(results, size, sizeof results / size, to->waiting);
        error = ferror(to->waiting) ? error_of(to->waiting) : write_next(to, results, count);
    }
    return error == 0 ? SUCCEEDED : fail("can't write the results: %s", strerror(error));
}

outcome output_close(output *opened, outcome so_far) {
    if (opened->waiting != NULL) {
        so_far = so_far == SUCCEEDED ? write_those_waiting(opened) : so_far;
        fclose(opened->waiting);
    }
    if (so_far == SUCCEEDED && opened->is_json) {
        if (opened->written == 0)
            print_empty_lists(opened, 0);
        fputc('\n', opened->stream);
    }
    if (opened->stream != NULL && opened->stream != stdout) {
        const bool has_failed = ferror(opened->stream) != 0;
        if ((fclose(opened->stream) != 0 || has_failed) && so_far == SUCCEEDED)
            so_far = refuse_write(opened);
    }
    if (unfinished != NULL && so_far == SUCCEEDED && rename(opened->temporary, opened->target) != 0)
        so_far = refuse_write(opened);
    if (so_far != SUCCEEDED)
        remove_unfinished_output();
    unfinished = NULL;
    return so_far;
}
