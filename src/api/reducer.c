/* Reducers, and what a caller can learn of their records. */
#include "api/reducer.h"

#include <stdlib.h>

#include "base/sized.h"
#include "spec/builtins.h"
#include "spec/traits.h"

/* A spec of a .jf file, which is read from `path` unless its `bytes` are here. */
typedef struct origin {
    const char *path, *name;
    const void *bytes;
    size_t size;
} origin;

/* With no origin, `spec` is the whole spec. */
static jf_status read_program(const origin *from, const jf_spec *spec, jf_program *program) {
    jf_arena *arena = &program->arena;
    jf_spec_file spec_file = {0};
    jf_spec_text spec_text = {0};
    if (from != NULL) {
        JF_TRY(from->bytes != NULL
                   ? jf_spec_file_parse(arena, from->path, from->bytes, from->size, &spec_file)
                   : jf_spec_file_read(arena, from->path, &spec_file));
        JF_TRY(jf_spec_file_choose(&spec_file, from->name, &spec_text));
    }
    JF_TRY(jf_spec_text_override(arena, spec, &spec_text));
    const jf_status status = jf_program_resolve(program, &spec_text, &spec_file);
    if (status == JF_ERROR_SPEC)
        jf_spec_text_claim_error(&spec_text);
    return status;
}

static jf_status create(jf_context *context, const origin *from, const jf_spec *spec,
                        jf_reducer **reducer) {
    jf_reducer *made = calloc(1, sizeof *made);
    if (made == NULL)
        return jf_out_of_memory();
    made->references = 1;
    made->context = context;
    made->kernels.store = &context->store;
    context->references++;
    const jf_status status = read_program(from, spec, &made->program);
    if (status != JF_OK) {
        jf_reducer_destroy(made);
        return status;
    }
    made->kernels.program = &made->program;
    made->kernels.tuning = jf_tune(&made->program);
    *reducer = made;
    return JF_OK;
}

jf_status jf_reducer_create(jf_context *context, const jf_spec *spec, jf_reducer **reducer) {
    JF_REQUIRE(reducer);
    *reducer = NULL;
    JF_REQUIRE(context);
    JF_REQUIRE(spec);
    return create(context, NULL, spec, reducer);
}

jf_status jf_reducer_load(jf_context *context, const char *path, const char *name,
                          const jf_spec *overrides, jf_reducer **reducer) {
    JF_REQUIRE(reducer);
    *reducer = NULL;
    JF_REQUIRE(context);
    JF_REQUIRE(path);
    return create(context, &(origin){.path = path, .name = name}, overrides, reducer);
}

jf_status jf_reducer_parse(jf_context *context, const char *path, const void *bytes, size_t size,
                           const char *name, const jf_spec *overrides, jf_reducer **reducer) {
    JF_REQUIRE(reducer);
    *reducer = NULL;
    JF_REQUIRE(context);
    JF_REQUIRE(path);
    JF_REQUIRE(bytes);
    return create(context, &(origin){path, name, bytes, size}, overrides, reducer);
}

jf_status jf_list_specs(const char *path, jf_spec_visitor visit, void *user) {
    JF_REQUIRE(visit);
    jf_arena arena = {0};
    jf_spec_file own = {0};
    const jf_spec_file *spec_file = &own;
    const jf_status status =
        path != NULL ? jf_spec_file_read(&arena, path, &own) : jf_builtin_spec_file(&spec_file);
    for (size_t k = 0; status == JF_OK && k < spec_file->count; k++)
        if (path != NULL || jf_is_public_builtin(&spec_file->spec_texts[k]))
            visit(user, spec_file->spec_texts[k].name, spec_file->spec_texts[k].summary);
    jf_arena_free(&arena);
    return status;
}

void jf_reducer_destroy(jf_reducer *reducer) {
    if (reducer == NULL || --reducer->references > 0)
        return;
    jf_kernel_set_close(&reducer->kernels);
    jf_context_destroy(reducer->context);
    jf_arena_free(&reducer->program.arena);
    free(reducer);
}

static const jf_record *record_for(const jf_reducer *reducer, jf_role role) {
    static const jf_record none;
    if (reducer == NULL)
        return &none;
    const jf_program *program = &reducer->program;
    switch (role) {
    case JF_ROLE_RESULT:
        return program->result;
    case JF_ROLE_PARAMS:
        return &program->params;
    case JF_ROLE_INIT:
        return jf_program_takes_init(program) ? &program->folded : &none;
    case JF_ROLE_INPUTS:
        return &program->inputs;
    }
    return &none;
}

size_t jf_reducer_size(const jf_reducer *reducer, jf_role role) {
    return record_for(reducer, role)->size;
}

size_t jf_reducer_field_count(const jf_reducer *reducer, jf_role role) {
    return record_for(reducer, role)->count;
}

jf_status jf_reducer_field(const jf_reducer *reducer, jf_role role, size_t index, jf_field *field) {
    JF_REQUIRE(reducer);
    const jf_record *record = record_for(reducer, role);
    if (index >= record->count)
        return jf_refuse_argument("there is no field %zu: the record of role %d has %zu", index,
                                  (int)role, record->count);
    const jf_member *member = &record->members[index];
    const jf_field found = {.name = member->name,
                            .offset = member->offset,
                            .length = !member->is_complex  ? member->length
                                      : member->length > 2 ? member->length / 2
                                                           : 0,
                            .type = jf_declared_type(member),
                            .is_pointer = member->is_pointer};
    return jf_sized_write(field, &found, sizeof found, "jf_field");
}

unsigned jf_reducer_traits(const jf_reducer *reducer) {
    if (reducer == NULL)
        return 0;
    const jf_tuning *tuning = &reducer->kernels.tuning;
    const jf_program *program = &reducer->program;
    const bool sees_i = tuning->may_see_index || jf_keying_may_name(program, "i");
    const bool sees_place = sees_i || tuning->may_see_indices || jf_keying_may_name(program, "j") ||
                            jf_keying_may_name(program, "g");
    return (tuning->has_tables ? JF_TRAIT_EXACT : 0U) | (sees_i ? JF_TRAIT_SEES_I : 0U) |
           (sees_place ? JF_TRAIT_SEES_PLACE : 0U) | (program->sees_g ? JF_TRAIT_SEES_G : 0U);
}
