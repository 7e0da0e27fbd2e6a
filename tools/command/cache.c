/* jitfold cache: shows and tidies the folder of compiled kernels. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "values.h"

typedef struct time_text {
    char text[32];
} time_text;

static time_text describe_time(int64_t seconds) {
    time_text described = {"?"};
    struct tm parts;
    if (gmtime_r(&(time_t){seconds}, &parts) != NULL)
        strftime(described.text, sizeof described.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return described;
}

static outcome print_dir(const jf_context *context, const options *parsed) {
    (void)parsed;
    if (jf_cache_dir(context)[0] == '\0')
        return fail("there is no cache folder: give --cache-dir, or set JITFOLD_CACHE_DIR or HOME");
    puts(jf_cache_dir(context));
    return SUCCEEDED;
}

static const char *or_unknown(const char *text) {
    return text[0] != '\0' ? text : "?";
}

static void print_line(void *user, const jf_cache_entry *entry) {
    (void)user;
    printf("%s\t%s\t%s\t%" PRIu64 "\t%s\n", or_unknown(entry->spec), or_unknown(entry->kernel),
           or_unknown(entry->target), entry->size, describe_time(entry->last_use).text);
}

static void print_member(const char *name, const char *text) {
    printf("\"%s\": ", name);
    print_json_string(stdout, text);
    fputs(", ", stdout);
}

static void print_object(void *opaque, const jf_cache_entry *entry) {
    size_t *printed = opaque;
    fputs((*printed)++ == 0 ? "[\n  {" : ",\n  {", stdout);
    print_member("spec", entry->spec);
    print_member("kernel", entry->kernel);
    print_member("target", entry->target);
    print_member("last_use", describe_time(entry->last_use).text);
    print_member("compiler", entry->compiler);
    print_member("version", entry->version);
    print_member("file", entry->file);
    if (entry->damage != NULL)
        print_member("damage", entry->damage);
    printf("\"size\": %" PRIu64 "}", entry->size);
}

static outcome list(const jf_context *context, const options *parsed) {
    size_t printed = 0;
    TRY(checked(jf_cache_list(context, parsed->wants_json ? print_object : print_line, &printed)));
    if (parsed->wants_json)
        puts(printed > 0 ? "\n]" : "[]");
    return SUCCEEDED;
}

static void print_damage(void *opaque, const jf_cache_entry *entry) {
    size_t *seen = opaque;
    ++*seen;
    if (entry->damage != NULL)
        printf("%s: %s\n", entry->file, entry->damage);
}

static outcome verify(const jf_context *context, const options *parsed) {
    size_t seen = 0;
    const jf_status status = jf_cache_verify(context, print_damage, &seen);
    /* A mistyped name must not pass for a sound folder. */
    if (status == JF_OK && parsed->context.cache_dir != NULL &&
        access(jf_cache_dir(context), F_OK) != 0)
        return fail("there is no folder %s", jf_cache_dir(context));
    if (status == JF_OK)
        printf("entries: %zu, none damaged\n", seen);
    fflush(stdout);
    return checked(status);
}

static outcome sweep(const jf_context *context,
                     jf_status (*remove_files)(const jf_context *, jf_cache_totals *)) {
    jf_cache_totals totals = JF_CACHE_TOTALS_INIT;
    TRY(checked(remove_files(context, &totals)));
    printf("files: %" PRIu64 " removed, %s; %" PRIu64 " kept, %s\n", totals.removed_files,
           describe_size(totals.removed_bytes).text, totals.kept_entries,
           describe_size(totals.kept_bytes).text);
    return SUCCEEDED;
}

static outcome prune(const jf_context *context, const options *parsed) {
    (void)parsed;
    return sweep(context, jf_cache_prune);
}

static outcome clear(const jf_context *context, const options *parsed) {
    (void)parsed;
    return sweep(context, jf_cache_clear);
}

static const struct action {
    const char *name;
    outcome (*run)(const jf_context *context, const options *parsed);
} actions[] = {
    {"dir", print_dir}, {"list", list}, {"verify", verify}, {"prune", prune}, {"clear", clear}};

static const struct action *action_named(const char *name) {
    for (size_t k = 0; k < sizeof actions / sizeof actions[0]; k++)
        if (strcmp(name, actions[k].name) == 0)
            return &actions[k];
    return NULL;
}

outcome run_cache(options *parsed) {
    if (parsed->operand_count == 0)
        return misuse("'jitfold cache' needs one of dir, list, verify, prune and clear");
    const struct action *action = action_named(parsed->operands[0]);
    if (action == NULL)
        return misuse("'jitfold cache' takes dir, list, verify, prune or clear, not '%s'",
                      parsed->operands[0]);
    if (parsed->wants_json && action->run != list)
        return misuse("'jitfold cache %s' takes no --json", action->name);
    parsed->operands++;
    parsed->operand_count--;
    TRY(refuse_operands(parsed));

    jf_context *context = NULL;
    parsed->context.device = "cpu";
    TRY(checked(jf_context_create(&parsed->context, &context)));
    const outcome result = action->run(context, parsed);
    jf_context_destroy(context);
    return result;
}
