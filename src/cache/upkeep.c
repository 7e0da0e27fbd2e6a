#include "cache/upkeep.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

enum {
    /* A write takes milliseconds, but the clocks of a shared file system may differ. */
    STALE_SECONDS = 10 * 60,
    NOTES_REACH = 1024
};

/* An array of jf_cache_file. */
typedef jf_text listing;

static jf_cache_file *files_of(const listing *found) {
    return (jf_cache_file *)found->data;
}

static size_t count_of(const listing *found) {
    return found->length / sizeof(jf_cache_file);
}

static bool read_name(const char *name, jf_cache_file *file) {
    static const char temporary[] = JF_ENTRY_SUFFIX JF_TEMPORARY_MARK;
    if (!jf_hash_from_hex(name, &file->key))
        return false;
    const char *suffix = name + JF_HASH_HEX_SIZE - 1;
    file->is_temporary = strncmp(suffix, temporary, strlen(temporary)) == 0 &&
                         strlen(suffix) == strlen(temporary) + strlen("XXXXXX") &&
                         strchr(suffix + strlen(temporary), '.') == NULL;
    return (file->is_temporary || strcmp(suffix, JF_ENTRY_SUFFIX) == 0) &&
           snprintf(file->name, sizeof file->name, "%s", name) < (int)sizeof file->name;
}

/* Returns an errno value. */
static int read_folder(DIR *folder, listing *found) {
    for (;;) {
        errno = 0;
        const struct dirent *next = readdir(folder);
        if (next == NULL)
            return errno;
        jf_cache_file file = {0};
        struct stat status;
        if (!read_name(next->d_name, &file) || fstatat(dirfd(folder), file.name, &status, 0) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        file.is_open_to_all = (status.st_mode & S_IWOTH) != 0;
        file.size = (uint64_t)status.st_size;
        file.last_use = status.st_mtim;
        jf_text_append(found, &file, sizeof file);
    }
}

static int compare_use(const void *left, const void *right) {
    const jf_cache_file *a = left;
    const jf_cache_file *b = right;
    if (a->last_use.tv_sec != b->last_use.tv_sec)
        return a->last_use.tv_sec < b->last_use.tv_sec ? 1 : -1;
    if (a->last_use.tv_nsec != b->last_use.tv_nsec)
        return a->last_use.tv_nsec < b->last_use.tv_nsec ? 1 : -1;
    return strcmp(a->name, b->name);
}

static jf_status list_files(const jf_cache_folder *folder, listing *found) {
    JF_TRY(jf_cache_require_folder(folder));
    DIR *opened = opendir(folder->path.data);
    if (opened == NULL && errno == ENOENT)
        return JF_OK;
    const int error = opened != NULL ? read_folder(opened, found) : errno;
    if (opened != NULL)
        closedir(opened);
    if (error != 0)
        return jf_fail(JF_ERROR_FILE, "can't read the folder %s: %s", folder->path.data,
                       jf_describe_errno(error));
    if (count_of(found) > 0)
        qsort(found->data, count_of(found), sizeof(jf_cache_file), compare_use);
    return jf_text_status(found);
}

/* A path that is too long comes out empty, and so names nothing. */
static const char *path_of(const jf_cache_folder *folder, const jf_cache_file *file,
                           char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/%s", folder->path.data, file->name) < PATH_MAX ? path : "";
}

/* Returns an errno value, and then knows of no damage: a sound entry may be unreadable for now. */
static int inspect(const jf_cache_folder *folder, const jf_cache_file *file, bool verifies,
                   jf_notes *notes, const char **damage) {
    char path[PATH_MAX];
    jf_text entry = {0};
    int error = jf_read_file(path_of(folder, file, path), verifies ? JF_LARGEST_ENTRY : NOTES_REACH,
                             &entry);
    error = error == EFBIG ? 0 : error;
    jf_entry_read_notes(&entry, notes);
    if (error == 0)
        *damage =
            verifies ? jf_entry_verify(&file->key, &entry) : jf_entry_glance(&entry, file->size);
    jf_text_free(&entry);
    return error;
}

static jf_status visit_entry(const jf_cache_folder *folder, const jf_cache_file *file,
                             bool verifies, jf_entry_visitor visit, void *user) {
    jf_notes notes;
    const char *damage = NULL;
    const int error = inspect(folder, file, verifies, &notes, &damage);
    if (error == ENOMEM)
        return jf_out_of_memory();
    if (error != 0)
        damage = jf_describe_errno(error);
    else if (damage == NULL && file->is_open_to_all)
        damage = JF_UNTRUSTED_ENTRY;
    if (error != ENOENT)
        visit(user, file, &notes, damage);
    return JF_OK;
}

jf_status jf_cache_walk(const jf_cache_folder *folder, bool verifies, jf_entry_visitor visit,
                        void *user) {
    listing found = {0};
    jf_status status = list_files(folder, &found);
    for (size_t k = 0; status == JF_OK && k < count_of(&found); k++)
        if (!files_of(&found)[k].is_temporary)
            status = visit_entry(folder, &files_of(&found)[k], verifies, visit, user);
    jf_text_free(&found);
    return status;
}

static void move_to_front(const listing *found, const jf_hash *key) {
    jf_cache_file *files = files_of(found);
    for (size_t k = 0; k < count_of(found); k++) {
        const jf_cache_file file = files[k];
        if (!file.is_temporary && jf_hash_equal(&file.key, key)) {
            memmove(files + 1, files, k * sizeof *files);
            files[0] = file;
        }
    }
}

/* `room` is what the entries used after this one have left. Once one does not fit, no older one is
 * kept in its place; but one that could never fit costs the others nothing. */
static bool is_kept(const jf_cache_folder *folder, const jf_sweep *sweep, const jf_cache_file *file,
                    uint64_t *room) {
    if (sweep->limit == 0)
        return false;
    if (file->is_temporary)
        return difftime(time(NULL), file->last_use.tv_sec) < STALE_SECONDS;
    jf_notes notes;
    const char *damage = NULL;
    if (file->size > sweep->limit ||
        (sweep->verifies && inspect(folder, file, true, &notes, &damage) == 0 && damage != NULL))
        return false;
    const bool fits = file->size <= *room;
    *room = fits ? *room - file->size : 0;
    return fits;
}

static jf_status remove_file(const jf_cache_folder *folder, const jf_cache_file *file,
                             jf_cache_totals *totals) {
    char path[PATH_MAX];
    if (unlink(path_of(folder, file, path)) != 0 && errno != ENOENT)
        return jf_fail(JF_ERROR_FILE, "can't remove %s: %s", path, jf_describe_errno(errno));
    totals->removed_files++;
    totals->removed_bytes += file->size;
    return JF_OK;
}

jf_status jf_cache_sweep(const jf_cache_folder *folder, jf_sweep sweep, jf_cache_totals *totals) {
    listing found = {0};
    *totals = (jf_cache_totals){0};
    jf_status status = list_files(folder, &found);
    const size_t count = status == JF_OK ? count_of(&found) : 0;
    if (count > 0 && sweep.newest != NULL)
        move_to_front(&found, sweep.newest);
    uint64_t room = sweep.limit;
    for (size_t k = 0; k < count; k++) {
        const jf_cache_file *file = &files_of(&found)[k];
        if (!is_kept(folder, &sweep, file, &room)) {
            if (remove_file(folder, file, totals) == JF_OK)
                continue;
            status = JF_ERROR_FILE;
        }
        totals->kept_entries += !file->is_temporary;
        totals->kept_bytes += file->is_temporary ? 0 : file->size;
    }
    if (totals->removed_files > 0)
        jf_log(folder->logger, "cache: removed %" PRIu64 " old files from %s",
               totals->removed_files, folder->path.data);
    jf_text_free(&found);
    return status;
}
