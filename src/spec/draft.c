#include "spec/draft.h"

#include <string.h>

#include "base/numbers.h"
#include "base/sized.h"

const char *const jf_key_names[JF_KEY_COUNT] = {
    "inputs", "params", "where", "map",      "op",    "acc",   "combine",
    "empty",  "finish", "out",   "preamble", "order", "types", "default_type"};

jf_status jf_draft_override(jf_arena *arena, const jf_spec *spec, jf_draft *draft) {
    jf_spec given;
    JF_TRY(jf_sized_read(&given, sizeof given, spec, "jf_spec"));
    const char *const texts[JF_KEY_COUNT] = {
        given.inputs,   given.params,  given.where, given.map,         given.op,
        given.acc,      given.combine, given.empty, given.finish,      given.out,
        given.preamble, given.order,   given.types, given.default_type};

    for (size_t key = 0; key < JF_KEY_COUNT; key++) {
        const char *text = texts[key];
        if (text == NULL || text[strspn(text, " \t\r\n")] == '\0')
            continue;
        const char *copy = jf_arena_string(arena, text, strlen(text));
        if (copy == NULL)
            return jf_out_of_memory();
        draft->fields[key] =
            (jf_passage){.text = copy, .field = jf_key_names[JF_MIN(key, JF_KEY_TYPES)]};
    }
    return JF_OK;
}

void jf_draft_claim_error(const jf_draft *draft) {
    const char *message = jf_last_error();
    const size_t length = draft->file != NULL ? strlen(draft->file) : 0;
    if (length > 0 && (strncmp(message, draft->file, length) != 0 || message[length] != ':'))
        jf_set_error("%s:%zu: in [%s]: %s", draft->file, draft->line + 1, draft->name, message);
}
