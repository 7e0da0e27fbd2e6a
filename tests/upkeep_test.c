/* The cache's folder over time: its limit, races, faults, and the commands that tidy it. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/folders.h"

enum {
    HOUR = 3600
};

typedef struct inventory {
    size_t count;
    uint64_t bytes;
    const char *folder;
    char *paths[128]; /* the most recently used first */
    char *specs;
} inventory;

static void note_entry(void *opaque, const jf_cache_entry *entry) {
    inventory *found = opaque;
    assert_in_range(found->count, 0, COUNT_OF(found->paths) - 1);
    found->paths[found->count++] = format_text("%s/%s", found->folder, entry->file);
    found->bytes += entry->size;
    found->specs = format_text("%s%s\n", found->specs, entry->spec);
}

/* Fails if any entry is damaged. */
static inventory take_inventory(const char *folder) {
    inventory found = {.folder = folder, .specs = format_text("%s", "")};
    assert_ok(jf_cache_verify(context_with(OPTIONS(.device = "cpu", .cache_dir = folder)),
                              note_entry, &found));
    return found;
}

/* Entries for the scales 1 to `count`, last used an hour apart, with the first the oldest. */
static inventory fill_folder(int count) {
    const char *folder = fresh_path("");
    for (int scale = 1; scale <= count; scale++) {
        fold_in(context_at(folder), scale);
        age_file(take_inventory(folder).paths[0], (count + 1 - scale) * HOUR);
    }
    return take_inventory(folder);
}

/* Some of them come close to the cache's own names. */
static size_t add_strangers(const char *folder) {
    const char *const names[] = {
        "notes.txt", "short.jfk", "0123456789abcdef0123456789abcdef.jfk.bak",
        "0123456789ABCDEF0123456789ABCDEF.jfk", "0123456789abcdef0123456789abcdef0.jfk"};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        const char *path = format_text("%s/%s", folder, names[k]);
        write_file(path, host_memory(1 << 20), 1 << 20);
        age_file(path, 1000 * HOUR);
    }
    assert_int_equal(mkdir(format_text("%s/%032d.jfk", folder, 0), 0700), 0);
    return COUNT_OF(names) + 1;
}

static char *add_temporary(const char *entry, const char *mark, int age) {
    char *path = format_text("%s.tmp-%s", entry, mark);
    write_file(path, "half", 4);
    age_file(path, age);
    return path;
}

TEST(the_folder_stays_under_its_limit) {
    set_variable("JITFOLD_CC", "tests/quick-cc"); /* only the sizes matter */
    const inventory first = fill_folder(1);
    const int snippets = device_under_test == ON_CPU ? 30 : 8;
    const uint64_t kibibytes = device_under_test == ON_CPU ? 256 : 7 * first.bytes / 2048;
    const size_t strangers = add_strangers(first.folder);
    set_variable("JITFOLD_CACHE_LIMIT", format_text("%lluK", (unsigned long long)kibibytes));
    jf_context *own = context_at(first.folder);
    for (int scale = 2; scale <= snippets; scale++)
        fold_in(own, scale);

    const inventory last = take_inventory(first.folder);
    assert_in_range(last.bytes, kibibytes * 1024 - 2 * first.bytes, kibibytes * 1024);
    assert_int_equal(list_folder(first.folder, NULL), last.count + strangers);
    assert_int_equal(fold_in(context_at(first.folder), snippets).disk_hits, 1);
}

TEST(the_least_recently_used_makes_way) {
    const inventory before = fill_folder(3);
    jf_context *own = context_with(
        OPTIONS(.cache_dir = before.folder, .cache_limit = before.bytes + before.bytes / 6));
    assert_int_equal(fold_in(own, 1).disk_hits, 1);
    fold_in(own, 4);
    inventory after = take_inventory(before.folder);
    assert_int_equal(after.count, 3);
    assert_null(strstr(after.specs, "x * 2"));

    /* A folder that was copied from a machine whose clock is ahead. */
    for (size_t k = 0; k < after.count; k++)
        age_file(after.paths[k], -HOUR);
    fold_in(own, 5);
    after = take_inventory(before.folder);
    assert_int_equal(after.count, 3);
    assert_contains(after.specs, "x * 5");
}

TEST(a_hit_does_not_scan_the_folder) {
    const char *folder = fill_folder(1).folder;
    const char *mark = set_fault(folder, "opendir", EIO);
    assert_prints(finish_program(start_fold(folder, 1)), "10\n");
    assert_int_not_equal(access(mark, F_OK), 0);
    assert_prints(finish_program(start_fold(folder, 2)), "20\n");
    assert_int_equal(access(mark, F_OK), 0);
}

TEST(bad_settings_are_named) {
    jf_context *made = NULL;
    const char *const limits[] = {"0", "-1", "1.5G", "2GB", "K", "99999999999T", " 5"};
    for (size_t k = 0; k < COUNT_OF(limits); k++) {
        set_variable("JITFOLD_CACHE_LIMIT", limits[k]);
        assert_refused(jf_context_create(NULL, &made), JF_ERROR_ARGUMENT,
                       format_text("JITFOLD_CACHE_LIMIT is '%s'", limits[k]));
    }
    set_variable("JITFOLD_CACHE_LIMIT", "2g");
    set_variable("JITFOLD_COMPILE", "no");
    assert_refused(jf_context_create(NULL, &made), JF_ERROR_ARGUMENT, "JITFOLD_COMPILE is 'no'");
    assert_refused(jf_context_create(OPTIONS(.compile = (jf_compile_policy)9), &made),
                   JF_ERROR_ARGUMENT, "unknown compile policy 9");
    set_variable("JITFOLD_COMPILE", "never");
    fold_in(context_with(OPTIONS(.cache_dir = "", .compile = JF_COMPILE_AUTO)), 1);
}

/* On the CPU, `cc` then only copies the kernel for the scale 1, which makes races tight and the
 * many rounds quick. */
static void compile_in_no_time(void) {
    size_t size = 0;
    const char *entry = read_file(fill_folder(1).paths[0], &size);
    const char *code = memmem(entry, size, "\177ELF", 4);
    const char *path = fresh_path(".so");
    if (device_under_test != ON_CPU)
        return;
    write_file(path, code, size - 16 - (size_t)(code - entry));
    set_variable("JITFOLD_CC", script_file(format_text("exec cp %s \"$3\"", path)));
}

/* Every fourth is killed at one of the steps of its write. */
static void race(const char *folder) {
    static const char *const steps[] = {"write", "close", "rename"};
    process racers[12];
    for (size_t k = 0; k < COUNT_OF(racers); k++) {
        set_fault(folder, k % 4 == 0 ? steps[k / 4] : "none", 0);
        racers[k] = start_fold(folder, 1);
    }
    for (size_t k = 0; k < COUNT_OF(racers); k++) {
        const ending ended = finish_program(racers[k]);
        if (k % 4 != 0 || ended.status != 128 + SIGKILL)
            assert_prints(ended, "10\n");
    }
}

TEST(racing_processes_leave_one_sound_entry) {
    const int rounds = device_under_test == ON_CPU ? 20 : 1;
    const char *folder = fresh_path("");
    compile_in_no_time();
    for (int round = 0; round < rounds; round++) {
        race(folder);
        const inventory found = take_inventory(folder);
        assert_int_equal(found.count, 1);
        assert_int_equal(unlink(found.paths[0]), 0);
    }
    /* A racer may find the entry and write nothing, but one that runs alone is sure to. */
    set_fault(folder, "rename", 0);
    assert_int_equal(finish_program(start_fold(folder, 1)).status, 128 + SIGKILL);
    set_fault(folder, "none", 0);

    /* What the killed ones left might still be being written, until it is old. */
    const size_t left = list_folder(folder, NULL);
    assert_true(left > 0);
    fold_in(context_at(folder), 1);
    assert_int_equal(list_folder(folder, NULL), left + 1);
    assert_prints(finish_program(start_program(
                      script_file("rm \"$1\"/*.jfk && touch -d '1 hour ago' \"$1\"/*"), NULL, NULL,
                      ARGUMENTS(folder))),
                  "");
    fold_in(context_at(folder), 1);
    assert_int_equal(list_folder(folder, NULL), 1);
}

/* Returns whether the run made that many calls. */
static bool survive_fault(const char *folder, int call, int error) {
    const char *mark = set_fault(folder, format_text("%d", call), error);
    assert_prints(finish_program(start_fold(folder, 1)), "10\n");
    assert_in_range(list_folder(folder, NULL), 0, 1);
    return access(mark, F_OK) == 0;
}

TEST(each_call_of_a_network_file_system_may_fail) {
    static const int errors[] = {EBUSY, ENOENT, ESTALE};
    if (device_under_test != ON_CPU)
        SKIP_BECAUSE("it takes a compile for each call, and the calls are the same on the CPU");
    compile_in_no_time();
    for (size_t k = 0; k < COUNT_OF(errors); k++) {
        const char *folder = NULL;
        int call = 1;
        for (; survive_fault(folder = fresh_path("-"), call, errors[k]); call++)
            take_inventory(folder);
        assert_true(call > 8);
        for (call = 1; survive_fault(folder, call, errors[k]);)
            call++;
        assert_true(call > 5);
    }
}

TEST(a_list_has_a_line_for_each_entry) {
    const char *folder = fresh_path("");
    assert_prints(JITFOLD("cache", "list", "--cache-dir", folder), "");
    assert_prints(JITFOLD("cache", "list", "--json", "--cache-dir", folder), "[]\n");
    assert_int_not_equal(access(folder, F_OK), 0);
    assert_prints(JITFOLD("reduce", "max", "--count", "1", "--map", "'\\\\' +\t'\"' /* \xc3\xa9 */",
                          "--cache-dir", folder),
                  "126\n");

    jf_device_info info = JF_DEVICE_INFO_INIT;
    const inventory found = take_inventory(folder);
    const char *kernel = device_under_test == ON_CPU ? "tiles" : "rows/512";
    assert_ok(jf_context_device(context, &info));
    add_strangers(folder);
    add_temporary(found.paths[0], "abcdef", 0);
    age_file(found.paths[0], (int)(time(NULL) - 1700000000));
    const ending lines = JITFOLD("cache", "list", "--cache-dir", folder);
    assert_contains(
        lines.out,
        format_text("() map = '\\\\' + '\"' /* */; op = max\t%s\t%s\t%llu\t2023-11-14T22:13:",
                    kernel, info.target, (unsigned long long)found.bytes));
    assert_string_equal(strchr(lines.out, '\n'), "\n");
    const ending json = JITFOLD("cache", "list", "--json", "--cache-dir", folder);
    assert_contains(
        json.out, "[\n  {\"spec\": \"() map = '\\\\\\\\' + '\\\"' /* */; op = max\", \"kernel\": ");
    assert_contains(json.out, format_text("\"size\": %llu}\n]\n", (unsigned long long)found.bytes));
    assert_fails(JITFOLD("cache"), 2, "needs one of dir, list");
    assert_fails(JITFOLD("cache", "clean"), 2, "not 'clean'");
    assert_fails(JITFOLD("cache", "clear", "--json"), 2, "takes no --json");
}

TEST(verify_finds_damage_and_prune_removes_it) {
    const inventory before = fill_folder(3);
    const char *folder = before.folder;
    const size_t strangers = add_strangers(folder);
    assert_prints(JITFOLD("cache", "verify", "--cache-dir", folder), "entries: 3, none damaged\n");

    assert_fails(JITFOLD("cache", "verify", "--cache-dir", fresh_path("")), 1,
                 "there is no folder");
    assert_int_equal(chmod(folder, 0777), 0);
    assert_fails(JITFOLD("cache", "verify", "--cache-dir", folder), 1, "not trusted");
    assert_int_equal(chmod(folder, 0700) | chmod(before.paths[0], 0666), 0);
    assert_contains(JITFOLD("cache", "verify", "--cache-dir", folder).out, "not trusted");
    assert_int_equal(chmod(before.paths[0], 0644), 0);
    set_fault(folder, "open", EMFILE);
    assert_contains(JITFOLD("cache", "prune", "--cache-dir", folder).out, "files: 0 removed");
    set_variable("SIM_FAULT", NULL);

    size_t size = 0;
    char *bytes = read_file(before.paths[0], &size);
    bytes[size / 2] ^= 1;
    write_file(before.paths[0], bytes, size);
    const ending ended = JITFOLD("cache", "verify", "--cache-dir", folder);
    assert_int_equal(ended.status, 1);
    assert_string_equal(
        ended.out, format_text("%s: its checksum is wrong\n", strrchr(before.paths[0], '/') + 1));
    assert_contains(ended.err, "1 of the 3 entries");

    jf_cache_totals totals = JF_CACHE_TOTALS_INIT;
    const char *fresh = add_temporary(before.paths[0], "fresh1", 0);
    add_temporary(before.paths[0], "stale1", HOUR);
    assert_ok(jf_cache_prune(
        context_with(OPTIONS(.cache_dir = folder, .cache_limit = before.bytes / 2)), &totals));
    const inventory after = take_inventory(folder);
    assert_string_equal(after.specs, "(i32 x) map = x * 2; op = sum\n");
    assert_int_equal(totals.kept_entries, 1);
    assert_int_equal(totals.kept_bytes, after.bytes);
    assert_int_equal(totals.removed_files, 3);
    assert_int_equal(totals.removed_bytes, before.bytes - after.bytes + 4);
    assert_int_equal(access(fresh, F_OK), 0);

    set_fault(folder, "unlink", EACCES);
    assert_fails(JITFOLD("cache", "clear", "--cache-dir", folder), 1, "can't remove");
    set_variable("SIM_FAULT", NULL);
    assert_contains(JITFOLD("cache", "clear", "--cache-dir", folder).out, "files: 2 removed");
    assert_int_equal(list_folder(folder, NULL), strangers);
}

SUITE(upkeep, CASE(the_folder_stays_under_its_limit), CASE(the_least_recently_used_makes_way),
      CASE(a_hit_does_not_scan_the_folder), CASE(bad_settings_are_named),
      CASE(racing_processes_leave_one_sound_entry),
      CASE(each_call_of_a_network_file_system_may_fail), CASE(a_list_has_a_line_for_each_entry),
      CASE(verify_finds_damage_and_prune_removes_it))
