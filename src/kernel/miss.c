#include "kernel/miss.h"

#include <stdio.h>
#include <string.h>

#include "cache/upkeep.h"

/* ---- What the folder holds ---- */

typedef struct survey {
    const jf_wanted *wanted;
    size_t entries, of_spec, of_other_versions, for_gpus;
    jf_text other_targets; /* for which it holds this very kernel */
    char other_version[32];
} survey;

static const char *without_name(const char *summary) {
    return summary + strcspn(summary, "(");
}

static void note_entry(void *opaque, const jf_cache_file *file, const jf_notes *notes,
                       const char *damage) {
    (void)damage;
    survey *seen = opaque;
    const jf_hash key = jf_cache_key(seen->wanted->source, notes->target);
    seen->entries++;
    seen->for_gpus += strchr(notes->kernel, '/') != NULL;
    if (jf_hash_equal(&key, &file->key)) {
        jf_text_printf(&seen->other_targets, "%s%s", seen->other_targets.length > 0 ? ", " : "",
                       notes->target);
    } else if (notes->version[0] != '\0' && strcmp(notes->version, jf_version()) != 0) {
        snprintf(seen->other_version, sizeof seen->other_version, "%s", notes->version);
        seen->of_other_versions++;
    } else if (strcmp(notes->kernel, seen->wanted->label.text) == 0) {
        seen->of_spec += strcmp(without_name(notes->spec),
                                without_name(jf_summary_of(seen->wanted->program))) == 0;
    }
}

static void put_holdings(jf_text *message, const jf_cache_folder *folder, const jf_wanted *wanted) {
    survey seen = {.wanted = wanted};
    const char *path = folder->path.data;
    if (wanted->fault[0] != '\0')
        jf_text_printf(message, "%s has an unusable entry for %s", path, wanted->fault);
    else if (jf_cache_walk(folder, false, note_entry, &seen) != JF_OK)
        jf_text_put(message, jf_last_error());
    else if (seen.other_targets.length > 0)
        jf_text_printf(message, "%s holds it only for %s", path, seen.other_targets.data);
    else if (seen.entries == 0)
        jf_text_printf(message, "%s holds no kernels", path);
    else if (seen.of_other_versions == seen.entries)
        jf_text_printf(message, "%s holds kernels of jitfold %s, but this is %s", path,
                       seen.other_version, jf_version());
    else if (seen.for_gpus == seen.entries && jf_catalog[wanted->variant.kind].is_for_cpu)
        jf_text_printf(message,
                       "%s holds kernels only for GPUs; 'jitfold devices' tells why there is none",
                       path);
    else if (seen.of_spec > 0)
        jf_text_printf(message,
                       "%s holds it for a spec that differs in spacing, or in a field not shown",
                       path);
    else
        jf_text_printf(message, "%s holds %zu other kernel%s", path, seen.entries,
                       seen.entries == 1 ? "" : "s");
    jf_text_free(&seen.other_targets);
}

/* ---- The command ---- */

/* So that a shell reads it as one word, or as more of the last. */
static void put_quoted(jf_text *command, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:";
    if (text[strspn(text, plain)] == '\0') {
        jf_text_put(command, text);
        return;
    }
    jf_text_put(command, "'");
    for (; *text != '\0'; text++)
        jf_text_append(command, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    jf_text_put(command, "'");
}

static void put_flag(jf_text *command, const char *name, const char *value) {
    jf_text_printf(command, " --%s ", name);
    put_quoted(command, value);
}

static void put_spec_flags(jf_text *command, const jf_program *program) {
    const jf_spec_text *spec_text = &program->spec_text;
    if (spec_text->file != NULL) {
        put_flag(command, "spec", spec_text->file);
        jf_text_put(command, ":");
        put_quoted(command, spec_text->name);
    }
    for (size_t field = 0; field < JF_SPEC_TYPES; field++)
        if (spec_text->fields[field].text != NULL && spec_text->fields[field].file == NULL)
            put_flag(command, jf_spec_field_names[field], spec_text->fields[field].text);

    /* One type alone would give a `map` as many inputs as it names, which may be none. */
    const size_t count = program->inputs.count;
    if (count == 1 && spec_text->fields[JF_SPEC_INPUTS].text == NULL &&
        spec_text->fields[JF_SPEC_MAP].text != NULL)
        put_flag(command, "inputs", program->inputs.members[0].name);
    jf_text_put(command, count > 0 ? " --types " : " --types none");
    for (size_t k = 0; k < count; k++)
        jf_text_printf(command, "%s%s", k > 0 ? ":" : "",
                       jf_type_name(jf_declared_type(&program->inputs.members[k])));
}

static void put_command(jf_text *command, const jf_cache_folder *folder, const jf_wanted *wanted,
                        const jf_target *target) {
    jf_text_put(command, "jitfold precompile");
    if (wanted->program == NULL) {
        jf_text_printf(command, " --op sum --kernels %s", jf_catalog[wanted->variant.kind].name);
    } else {
        const jf_tuning tuning = jf_tune(wanted->program);
        put_spec_flags(command, wanted->program);
        if (wanted->variant.block_size != tuning.of[wanted->variant.kind].block_size)
            jf_text_printf(command, " --block-size %d", wanted->variant.block_size);
    }
    put_flag(command, "arch", target->name);
    if (folder->path.length > 0)
        put_flag(command, "cache-dir", folder->path.data);
}

jf_status jf_refuse_miss(const jf_cache_folder *folder, const jf_wanted *wanted,
                         const jf_target *target) {
    jf_text message = {0};
    jf_text command = {0};
    jf_text_printf(&message,
                   "compiling is turned off, and the cache lacks the kernel %s for %s, of %s\n    ",
                   wanted->label.text, target->name, jf_summary_of(wanted->program));
    put_holdings(&message, folder, wanted);
    put_command(&command, folder, wanted, target);

    /* Half a command would build something else. */
    static const char lead[] = "\n    to build it: ";
    if (!command.failed && message.length + sizeof lead + command.length <= JF_MESSAGE_CAPACITY)
        jf_set_error("%s%s%s", jf_text_string(&message), lead, command.data);
    else
        jf_set_error("%s%sgive 'jitfold precompile --arch %s' this spec, which is too long to show",
                     jf_text_string(&message), lead, target->name);
    jf_text_free(&command);
    jf_text_free(&message);
    return JF_ERROR_NO_COMPILER;
}
