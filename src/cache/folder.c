#include "cache/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"

enum {
    LARGEST_ENTRY = 256 << 20
};

/* The XDG rules say to ignore a relative path. */
static void put_default_path(jf_text *path) {
    const char *xdg = jf_environment("XDG_CACHE_HOME");
    const char *home = jf_environment("HOME");
    if (xdg != NULL && xdg[0] == '/')
        jf_text_printf(path, "%s/jitfold", xdg);
    else if (home != NULL && home[0] == '/')
        jf_text_printf(path, "%s/.cache/jitfold", home);
}

jf_status jf_cache_folder_open(const char *asked, const jf_logger *logger,
                               jf_cache_folder *folder) {
    *folder = (jf_cache_folder){.logger = logger};
    if (asked == NULL)
        asked = jf_environment("JITFOLD_CACHE_DIR");
    char here[PATH_MAX];
    if (asked == NULL)
        put_default_path(&folder->path);
    else if (asked[0] == '/')
        jf_text_put(&folder->path, asked);
    else if (asked[0] != '\0' && getcwd(here, sizeof here) != NULL)
        jf_text_printf(&folder->path, "%s/%s", here, asked);
    return jf_text_status(&folder->path);
}

void jf_cache_folder_close(jf_cache_folder *folder) {
    jf_text_free(&folder->path);
}

/* Entries are code, so whoever can write to the folder can run code as us. */
static bool is_trusted(const jf_cache_folder *folder) {
    struct stat status;
    if (stat(folder->path.data, &status) != 0)
        return false;
    if ((status.st_mode & S_IWOTH) != 0)
        jf_log(folder->logger, "cache: not using %s, since anyone can write to it",
               folder->path.data);
    return (status.st_mode & S_IWOTH) == 0;
}

static bool path_of(const jf_cache_folder *folder, const jf_hash *key, char path[PATH_MAX]) {
    char hex[JF_HASH_HEX_SIZE];
    jf_hash_hex(key, hex);
    return folder->path.length > 0 &&
           snprintf(path, PATH_MAX, "%s/%s.jfk", folder->path.data, hex) < PATH_MAX;
}

bool jf_cache_read(const jf_cache_folder *folder, const jf_hash *key, jf_image *image) {
    char path[PATH_MAX];
    struct stat status;
    /* Opening a pipe that has an entry's name would hang. */
    if (!path_of(folder, key, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !is_trusted(folder))
        return false;

    jf_text entry = {0};
    const int error = jf_read_file(path, LARGEST_ENTRY, &entry);
    const char *fault = error != 0 ? jf_describe_errno(error) : jf_entry_decode(key, &entry, image);
    if (fault != NULL)
        jf_log(folder->logger, "cache: ignoring %s: %s", path, fault);
    jf_text_free(&entry);
    return fault == NULL;
}

void jf_cache_write(const jf_cache_folder *folder, const jf_hash *key, const char *spec,
                    const char *kernel, const jf_image *image) {
    char path[PATH_MAX];
    if (!path_of(folder, key, path))
        return;
    int error = jf_make_folders(folder->path.data);
    if (error == 0 && is_trusted(folder)) {
        jf_text entry = {0};
        jf_entry_encode(key, spec, kernel, image, &entry);
        error = entry.failed ? ENOMEM : jf_replace_file(path, entry.data, entry.length);
        jf_text_free(&entry);
    }
    if (error != 0)
        jf_log(folder->logger, "cache: can't write %s: %s", path, jf_describe_errno(error));
}
