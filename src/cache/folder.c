#include "cache/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"

enum {
    DEFAULT_LIMIT = 1 << 30,
    WRITE_ATTEMPTS = 5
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

static jf_status parse_limit(const char *text, uint64_t *limit) {
    static const char units[] = "KMGT";
    char *end = NULL;
    errno = 0;
    const uint64_t count = strtoull(text, &end, 10);
    const char *unit = *end != '\0' ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int shift = unit != NULL ? 10 * (int)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)text[0]) || errno != 0 || end[unit != NULL] != '\0' || count == 0 ||
        count > UINT64_MAX >> shift)
        return jf_refuse_argument(
            "JITFOLD_CACHE_LIMIT is '%s', but must be a size above zero, such as "
            "500000, 256K, 64M or 2G",
            text);
    *limit = count << shift;
    return JF_OK;
}

jf_status jf_cache_folder_open(const jf_options *options, const jf_logger *logger,
                               jf_cache_folder *folder) {
    *folder = (jf_cache_folder){.limit = DEFAULT_LIMIT, .logger = logger};
    if (options->cache_limit > 0)
        folder->limit = options->cache_limit;
    else if (jf_environment("JITFOLD_CACHE_LIMIT") != NULL)
        JF_TRY(parse_limit(jf_environment("JITFOLD_CACHE_LIMIT"), &folder->limit));

    const char *asked =
        options->cache_dir != NULL ? options->cache_dir : jf_environment("JITFOLD_CACHE_DIR");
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

jf_status jf_cache_require_folder(const jf_cache_folder *folder) {
    if (folder->path.length == 0)
        return jf_fail(JF_ERROR_FILE, "there is no cache folder: name one, or set "
                                      "JITFOLD_CACHE_DIR, XDG_CACHE_HOME or HOME");
    return JF_OK;
}

/* Entries are code, so whoever can write to the folder can run code as us. */
const char *jf_cache_distrust(const jf_cache_folder *folder) {
    struct stat status;
    if (stat(folder->path.data, &status) != 0)
        return jf_describe_errno(errno);
    if (!S_ISDIR(status.st_mode))
        return "it is not a folder";
    return (status.st_mode & S_IWOTH) != 0
               ? "the folder is not trusted, since anyone can write to it; run chmod o-w on it"
               : NULL;
}

jf_status jf_cache_make_folder(const jf_cache_folder *folder) {
    JF_TRY(jf_cache_require_folder(folder));
    const int error = jf_make_folders(folder->path.data);
    const char *fault = error != 0 ? jf_describe_errno(error) : jf_cache_distrust(folder);
    if (fault != NULL)
        return jf_fail(JF_ERROR_FILE, "can't keep kernels in %s: %s", folder->path.data, fault);
    return JF_OK;
}

static bool path_of(const jf_cache_folder *folder, const jf_hash *key, char path[PATH_MAX]) {
    char hex[JF_HASH_HEX_SIZE];
    jf_hash_hex(key, hex);
    return folder->path.length > 0 &&
           snprintf(path, PATH_MAX, "%s/%s" JF_ENTRY_SUFFIX, folder->path.data, hex) < PATH_MAX;
}

static jf_lookup read_entry(const char *path, const jf_hash *key, jf_image *image) {
    jf_text entry = {0};
    const int error = jf_read_file(path, JF_LARGEST_ENTRY, &entry);
    const char *fault = error != 0 ? jf_describe_errno(error) : jf_entry_decode(key, &entry, image);
    const jf_lookup found = {fault == NULL ? entry.length : 0, fault};
    jf_text_free(&entry);
    return found;
}

jf_lookup jf_cache_read(const jf_cache_folder *folder, const jf_hash *key, jf_image *image) {
    char path[PATH_MAX];
    struct stat status;
    /* Opening a pipe that has an entry's name would hang. */
    if (!path_of(folder, key, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (jf_lookup){0};

    jf_lookup found = {.fault = jf_cache_distrust(folder)};
    if (found.fault == NULL && (status.st_mode & S_IWOTH) != 0)
        found.fault = JF_UNTRUSTED_ENTRY;
    if (found.fault == NULL)
        found = read_entry(path, key, image);
    /* The time of last access would also move with every backup. A read-only folder keeps none. */
    if (found.fault == NULL)
        (void)utimensat(AT_FDCWD, path, NULL, 0);
    else
        jf_log(folder->logger, "cache: ignoring %s: %s", path, found.fault);
    return found;
}

jf_status jf_cache_write(const jf_cache_folder *folder, const jf_hash *key, const jf_text *entry) {
    JF_TRY(jf_text_status(entry));
    char path[PATH_MAX];
    int error = ENOENT;
    /* Another process may clear the folder, temporary files and all, or remove it. */
    for (int attempt = 0; attempt < WRITE_ATTEMPTS && error == ENOENT; attempt++) {
        JF_TRY(jf_cache_make_folder(folder));
        error = path_of(folder, key, path) ? jf_replace_file(path, entry->data, entry->length)
                                           : ENAMETOOLONG;
    }
    if (error != 0)
        return jf_fail(JF_ERROR_FILE, "can't write a kernel to %s: %s", folder->path.data,
                       jf_describe_errno(error));
    return JF_OK;
}
