#include "kernel/declarations.h"

#include <stdio.h>

jf_type jf_stored_type(jf_type type) {
    if (type != JF_TYPE_BOOL && jf_type_seen(type) == type)
        return type;
    return jf_type_size(type) == 1 ? JF_TYPE_U8 : JF_TYPE_U16;
}

static void put_member(jf_text *source, const jf_member *member) {
    jf_text_printf(source, " %s%s %s%s", member->is_pointer ? "const " : "",
                   jf_type_name(member->type), member->is_pointer ? "*" : "", member->name);
    if (member->length > 0)
        jf_text_printf(source, "[%zu]", member->length);
    jf_text_put(source, ";");
}

/* A kernel with checks gets, after the params, the place to report to: see spec/fault.h. */
static void put_params(jf_text *source, const jf_program *program) {
    jf_text_put(source, "typedef struct jf_params {");
    for (size_t k = 0; k < program->params.count; k++)
        put_member(source, &program->params.members[k]);
    jf_text_printf(source, "%s } jf_params;\n",
                   program->may_fault           ? " u64 *jf_fault;"
                   : program->params.count == 0 ? " char jf_unused;"
                                                : "");
}

static void put_record(jf_text *source, const jf_record *record, const char *name) {
    if (record->is_scalar) {
        jf_text_printf(source, "typedef %s %s;\n", jf_type_name(record->members[0].type), name);
        return;
    }
    jf_text_printf(source, "typedef struct %s {", name);
    for (size_t k = 0; k < record->count; k++)
        put_member(source, &record->members[k]);
    jf_text_printf(source, " JF_RECORD_METHODS(%s) } %s;\n", name, name);
}

/* Where `record` is `base` itself, it must be the same type, not one that only looks alike. */
static void put_record_or_alias(jf_text *source, const jf_record *record, const char *name,
                                const jf_record *base, const char *base_name) {
    if (record == base)
        jf_text_printf(source, "typedef %s %s;\n", base_name, name);
    else
        put_record(source, record, name);
}

/* A part with one copy is not an array, since GCC would then keep fused accumulators in memory, and
 * not vectorise them. */
static void put_part_names(jf_text *source, const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        jf_text_printf(
            source, "#define JF_PART%zu(copy) part%zu%s\n#define JF_TAKES_COMPLEX%zu %d\n", k,
            program->operators[k].owner, program->operators[k].copies > 1 ? "[copy]" : "", k,
            program->operators[k].takes_complex);
}

static void put_accumulator(jf_text *source, const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *op = &program->operators[k];
        char acc[32];
        char out[32];
        snprintf(acc, sizeof acc, "jf_acc%zu", k);
        snprintf(out, sizeof out, "jf_out%zu", k);
        if (op->owner == k)
            put_record(source, &op->acc, acc);
        else
            jf_text_printf(source, "typedef jf_acc%zu %s;\n", op->owner, acc);
        put_record_or_alias(source, op->out, out, &op->acc, acc);
    }
    put_part_names(source, program);
    jf_text_put(source, "typedef struct jf_acc {");
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].owner == k)
            jf_text_printf(source, " jf_acc%zu JF_PART%zu(%zu);", k, k,
                           program->operators[k].copies);
    if (program->kept_type != JF_TYPE_NONE)
        jf_text_printf(source, " %s kept;", jf_type_name(program->kept_type));
    jf_text_put(source, " JF_RECORD_METHODS(jf_acc) } jf_acc;\n");
}

static void put_types(jf_text *source, const jf_program *program) {
    put_params(source, program);
    jf_text_printf(source, "typedef %s jf_value;\n", jf_type_name(program->values.members[0].type));
    put_record(source, &program->values, "jf_values");
    put_accumulator(source, program);
    put_record(source, &program->folded, "jf_folded");
    put_record_or_alias(source, program->result, "jf_result", &program->folded, "jf_folded");
    jf_text_printf(source, "typedef %s jf_init;\n",
                   jf_program_takes_init(program) ? "jf_folded" : "char");
}

static void put_path(jf_text *source, const jf_record *record, const jf_member *member) {
    if (!record->is_scalar)
        jf_text_printf(source, ".%s", member->name);
}

static void put_input_list(jf_text *source, const jf_record *inputs) {
    jf_text_put(source, "#define JF_EACH_INPUT(JF_X)");
    for (size_t k = 0; k < inputs->count; k++)
        jf_text_printf(source, " JF_X(%zu, %s, %zu)", k,
                       jf_type_name(jf_stored_type(inputs->members[k].type)),
                       jf_member_components(&inputs->members[k]));
    jf_text_put(source, "\n");
}

static void put_operator_lists(jf_text *source, const jf_program *program) {
    jf_text_put(source, "#define JF_EACH_OPERATOR(JF_X)");
    for (size_t k = 0; k < program->operator_count; k++)
        jf_text_printf(source, " JF_X(%zu)", k);
    jf_text_put(source, "\n#define JF_EACH_PART(JF_X)");
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].owner == k)
            jf_text_printf(source, " JF_X(%zu, %zu)", k, program->operators[k].copies);
    jf_text_put(source, "\n");
}

static void put_output_list(jf_text *source, const jf_program *program) {
    jf_text_put(source, "#define JF_EACH_OUTPUT(JF_X, JF_MAPPED_X)");
    const jf_member *folded = program->folded.members;
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *op = &program->operators[k];
        for (const jf_member *own = op->out->members; own < op->out->members + op->out->count;
             own++) {
            jf_text_printf(source, " JF_%sX(%zu, %zu, %s, %zu, ", op->maps_init ? "MAPPED_" : "", k,
                           op->copies, jf_type_name(own->type), jf_member_components(own));
            put_path(source, op->out, own);
            jf_text_put(source, ", ");
            put_path(source, &program->folded, folded++);
            jf_text_put(source, ")");
        }
    }
    jf_text_put(source, "\n");
}

static void put_leaf_list(jf_text *source, const jf_program *program) {
    jf_text_put(source, "#define JF_EACH_LEAF(JF_X)");
    jf_leaf leaf;
    for (size_t id = 0; jf_program_leaf(program, id, &leaf); id++) {
        jf_text_printf(source, " JF_X(%s, %zu, ", jf_type_name(leaf.type), id);
        if (leaf.member == NULL) {
            jf_text_put(source, "kept)");
            continue;
        }
        jf_text_printf(source, "JF_PART%zu(%zu)", leaf.operator_index, leaf.copy);
        put_path(source, &program->operators[leaf.operator_index].acc, leaf.member);
        if (leaf.member->length > 0)
            jf_text_printf(source, "[%zu]", leaf.component);
        jf_text_put(source, ")");
    }
    jf_text_put(source, "\n");
}

static void put_field_list(jf_text *source, const jf_record *result) {
    jf_text_put(source, "#define JF_EACH_FIELD(JF_X)");
    for (size_t k = 0; k < result->count; k++) {
        const jf_member *field = &result->members[k];
        jf_text_printf(source, " JF_X(%zu, %s, %zu, ", k, jf_type_name(field->type),
                       jf_member_components(field));
        put_path(source, result, field);
        jf_text_put(source, ")");
    }
    jf_text_put(source, "\n");
}

static void put_gap_list(jf_text *source, const jf_record *result) {
    jf_text_put(source, "#define JF_EACH_GAP(JF_X)");
    for (size_t k = 0; k < result->count; k++) {
        const size_t end = result->members[k].offset + jf_member_size(&result->members[k]);
        const size_t next = k + 1 < result->count ? result->members[k + 1].offset : result->size;
        if (next > end)
            jf_text_printf(source, " JF_X(%zu, %zu)", end, next - end);
    }
    jf_text_put(source, "\n");
}

void jf_put_declarations(jf_text *source, const jf_program *program, bool is_wide) {
    jf_text_put(source, "\n/* ======== the spec's types ======== */\n\n");
    put_types(source, program);
    put_input_list(source, &program->inputs);
    put_operator_lists(source, program);
    put_output_list(source, program);
    if (!is_wide)
        put_leaf_list(source, program);
    put_field_list(source, program->result);
    put_gap_list(source, program->result);
}
