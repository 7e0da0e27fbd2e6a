/* What a caller can see of a context's folder, and do to it. */
#include "api/context.h"
#include "base/sized.h"
#include "cache/upkeep.h"

const char *jf_cache_dir(const jf_context *context) {
    return context != NULL ? jf_text_string(&context->store.folder.path) : "";
}

typedef struct listing {
    jf_cache_visitor visit;
    void *user;
    size_t entries, damaged;
} listing;

static void show_entry(void *opaque, const jf_cache_file *file, const jf_notes *notes,
                       const char *damage) {
    listing *state = opaque;
    const jf_cache_entry entry = {.struct_size = sizeof entry,
                                  .file = file->name,
                                  .spec = notes->spec,
                                  .kernel = notes->kernel,
                                  .target = notes->target,
                                  .compiler = notes->compiler,
                                  .version = notes->version,
                                  .damage = damage,
                                  .size = file->size,
                                  .last_use = file->last_use.tv_sec};
    state->entries++;
    state->damaged += damage != NULL;
    if (state->visit != NULL)
        state->visit(state->user, &entry);
}

jf_status jf_cache_list(const jf_context *context, jf_cache_visitor visit, void *user) {
    JF_REQUIRE(context);
    JF_REQUIRE(visit);
    return jf_cache_walk(&context->store.folder, false, show_entry, &(listing){visit, user, 0, 0});
}

jf_status jf_cache_verify(const jf_context *context, jf_cache_visitor visit, void *user) {
    JF_REQUIRE(context);
    listing state = {visit, user, 0, 0};
    JF_TRY(jf_cache_walk(&context->store.folder, true, show_entry, &state));
    const char *distrust = state.entries > 0 ? jf_cache_distrust(&context->store.folder) : NULL;
    if (distrust != NULL)
        return jf_fail(JF_ERROR_FILE, "%s: %s", jf_cache_dir(context), distrust);
    if (state.damaged > 0)
        return jf_fail(JF_ERROR_FILE,
                       "%zu of the %zu entries in %s can't serve; 'jitfold cache prune' removes "
                       "those that are damaged",
                       state.damaged, state.entries, jf_cache_dir(context));
    return JF_OK;
}

/* A struct that can't take the totals is refused before anything is removed. */
static jf_status sweep_folder(const jf_context *context, jf_sweep sweep, jf_cache_totals *totals) {
    jf_cache_totals counted = {0};
    if (totals != NULL)
        JF_TRY(jf_sized_write(totals, &counted, sizeof counted, "jf_cache_totals"));
    const jf_status status = jf_cache_sweep(&context->store.folder, sweep, &counted);
    if (totals != NULL)
        JF_TRY(jf_sized_write(totals, &counted, sizeof counted, "jf_cache_totals"));
    return status;
}

jf_status jf_cache_prune(const jf_context *context, jf_cache_totals *totals) {
    JF_REQUIRE(context);
    return sweep_folder(context, (jf_sweep){.limit = context->store.folder.limit, .verifies = true},
                        totals);
}

jf_status jf_cache_clear(const jf_context *context, jf_cache_totals *totals) {
    JF_REQUIRE(context);
    return sweep_folder(context, (jf_sweep){.limit = 0}, totals);
}
