#include "spec/builtins.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"

typedef struct read_spec_file {
    jf_arena arena;
    jf_spec_file spec_file;
} read_spec_file;

/* Threads that race each read it, and one copy is kept. With no lock, a fork can't leave one
 * held. */
jf_status jf_builtin_spec_file(const jf_spec_file **spec_file) {
    static _Atomic(read_spec_file *) kept;
    if (kept == NULL) {
        const char *text = jf_embedded_file("ops/builtins.jf");
        read_spec_file *own = calloc(1, sizeof *own);
        read_spec_file *none = NULL;
        if (own == NULL)
            return jf_out_of_memory();
        const jf_status status =
            jf_spec_file_parse(&own->arena, "builtins.jf", text, strlen(text), &own->spec_file);
        if (status != JF_OK || !atomic_compare_exchange_strong(&kept, &none, own)) {
            jf_arena_free(&own->arena);
            free(own);
            JF_TRY(status);
        }
    }
    *spec_file = &kept->spec_file;
    return JF_OK;
}

static void take_missing_fields(const jf_spec_text *from, jf_spec_text *whole) {
    for (size_t field = 0; from != NULL && field < JF_SPEC_FIELD_COUNT; field++)
        if (field != JF_SPEC_OP && whole->fields[field].text == NULL)
            whole->fields[field] = from->fields[field];
}

static const jf_spec_text *find_variant(const jf_spec_file *spec_file, const jf_spec_text *named,
                                        const char *types) {
    char name[64];
    snprintf(name, sizeof name, "_%s_of_%s", named->name + !jf_is_public_builtin(named), types);
    return jf_spec_file_find(spec_file, name, strlen(name));
}

jf_status jf_complete_builtin(const jf_spec_text *named, const jf_member *values,
                              jf_spec_text *whole) {
    const jf_type t = values->type;
    const jf_spec_file *spec_file = NULL;
    JF_TRY(jf_builtin_spec_file(&spec_file));
    *whole = (jf_spec_text){.name = named->name, .file = named->file, .line = named->line};
    while (named != NULL) {
        if (values->is_complex)
            take_missing_fields(find_variant(spec_file, named, "complex"), whole);
        take_missing_fields(find_variant(spec_file, named, jf_type_name(t)), whole);
        if (jf_type_is_float(t))
            take_missing_fields(find_variant(spec_file, named, "floats"), whole);
        take_missing_fields(named, whole);
        const char *base = named->fields[JF_SPEC_OP].text;
        named = base != NULL ? jf_spec_file_find(spec_file, base, strlen(base)) : NULL;
    }
    return JF_OK;
}
