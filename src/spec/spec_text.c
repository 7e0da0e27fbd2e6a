#include "spec/spec_text.h"

#include <string.h>

#include "base/numbers.h"
#include "base/sized.h"

const char *const jf_spec_field_names[JF_SPEC_FIELD_COUNT] = {
    "inputs", "params", "where", "key",      "map",   "op",    "acc",         "combine",
    "empty",  "finish", "out",   "preamble", "order", "types", "default_type"};

jf_status jf_spec_text_override(jf_arena *arena, const jf_spec *spec, jf_spec_text *spec_text) {
    jf_spec given;
    JF_TRY(jf_sized_read(&given, sizeof given, spec, "jf_spec"));
    const char *const texts[JF_SPEC_FIELD_COUNT] = {
        given.inputs, given.params,   given.where,   given.key,   given.map,
        given.op,     given.acc,      given.combine, given.empty, given.finish,
        given.out,    given.preamble, given.order,   given.types, given.default_type};

    for (size_t field = 0; field < JF_SPEC_FIELD_COUNT; field++) {
        const char *text = texts[field];
        if (text == NULL || text[strspn(text, " \t\r\n")] == '\0')
            continue;
        const char *copy = jf_arena_string(arena, text, strlen(text));
        if (copy == NULL)
            return jf_out_of_memory();
        spec_text->fields[field] = (jf_source_text){
            .text = copy, .field = jf_spec_field_names[JF_MIN(field, JF_SPEC_TYPES)]};
    }
    return JF_OK;
}

void jf_spec_text_claim_error(const jf_spec_text *spec_text) {
    const char *message = jf_last_error();
    const size_t length = spec_text->file != NULL ? strlen(spec_text->file) : 0;
    if (length > 0 && (strncmp(message, spec_text->file, length) != 0 || message[length] != ':'))
        jf_set_error("%s:%zu: in [%s]: %s", spec_text->file, spec_text->line + 1, spec_text->name,
                     message);
}
