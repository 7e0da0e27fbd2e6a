/* A file system that fails on request. Preloaded into the command, it takes the calls that reach
 * one folder. Root may write anywhere, so no mode could stand in for it.
 *
 *   SIM_FOLDER   the folder
 *   SIM_FAULT    "N ERRNO" fails the Nth such call, and "NAME ERRNO" every call of that name.
 *                With an ERRNO of 0, the process is killed there instead
 *   SIM_MARK     a file that is made when a call fails */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

#define REAL(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))

static bool fails(const char *name, const char *path) {
    static atomic_long calls;
    const char *folder = getenv("SIM_FOLDER");
    const char *fault = getenv("SIM_FAULT");
    if (folder == NULL || fault == NULL || strncmp(path, folder, strlen(folder)) != 0)
        return false;
    const size_t length = strcspn(fault, " ");
    const bool is_named = length == strlen(name) && strncmp(fault, name, length) == 0;
    if (++calls != strtol(fault, NULL, 10) && !is_named)
        return false;

    const char *mark = getenv("SIM_MARK");
    if (mark != NULL)
        REAL(close)(creat(mark, S_IRUSR | S_IWUSR));
    errno = (int)strtol(fault + length, NULL, 10);
    if (errno == 0)
        raise(SIGKILL);
    return true;
}

static bool fails_at(const char *name, int descriptor) {
    const int before = errno;
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const bool has_path = readlink(link, path, sizeof path - 1) > 0;
    errno = before;
    return has_path && fails(name, path);
}

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return fails("open", path) ? -1 : REAL(open)(path, flags, mode);
}

ssize_t read(int descriptor, void *bytes, size_t size) {
    return fails_at("read", descriptor) ? -1 : REAL(read)(descriptor, bytes, size);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    return fails_at("write", descriptor) ? -1 : REAL(write)(descriptor, bytes, size);
}

/* As on a network file system, what was written is lost, and the descriptor is gone even so. */
int close(int descriptor) {
    if (!fails_at("close", descriptor))
        return REAL(close)(descriptor);
    const int error = errno;
    const bool was_written = ftruncate(descriptor, 0) == 0;
    (void)was_written;
    REAL(close)(descriptor);
    errno = error;
    return -1;
}

int stat(const char *path, struct stat *status) {
    return fails("stat", path) ? -1 : REAL(stat)(path, status);
}

int fstatat(int folder, const char *name, struct stat *status, int flags) {
    return fails_at("fstatat", folder) ? -1 : REAL(fstatat)(folder, name, status, flags);
}

int mkdir(const char *path, mode_t mode) {
    return fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int mkostemp(char *path, int flags) {
    return fails("mkostemp", path) ? -1 : REAL(mkostemp)(path, flags);
}

int rename(const char *from, const char *to) {
    return fails("rename", to) ? -1 : REAL(rename)(from, to);
}

int unlink(const char *path) {
    return fails("unlink", path) ? -1 : REAL(unlink)(path);
}

int utimensat(int folder, const char *path, const struct timespec times[2], int flags) {
    return fails("utimensat", path) ? -1 : REAL(utimensat)(folder, path, times, flags);
}

DIR *opendir(const char *path) {
    return fails("opendir", path) ? NULL : REAL(opendir)(path);
}

struct dirent *readdir(DIR *folder) {
    return fails_at("readdir", dirfd(folder)) ? NULL : REAL(readdir)(folder);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
