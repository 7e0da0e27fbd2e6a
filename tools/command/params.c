#include "params.h"

#include <stdlib.h>
#include <string.h>

#include "files/table.h"

static bool sets(const char *assignment, const char *name) {
    const size_t length = strlen(name);
    return strncmp(assignment, name, length) == 0 && assignment[length] == '=';
}

static outcome upload(jf_context *context, const jf_field *field, const array *numbers,
                      record *params) {
    if (numbers->type != field->type)
        return fail("param '%s' points to %s, but %s holds %s", field->name,
                    jf_type_name(field->type), numbers->source->name, jf_type_name(numbers->type));
    void *values = NULL;
    void *memory = NULL;
    size_t size = 0;
    outcome result = array_load(numbers, &values, &size);
    if (result == SUCCEEDED)
        result = checked(jf_alloc(context, size, &memory));
    memcpy(params->bytes + field->offset, (const void *)&memory, sizeof memory);
    if (result == SUCCEEDED)
        result = checked(jf_copy(context, memory, values, size));
    free(values);
    return result;
}

static outcome bind_param(jf_context *context, const jf_reducer *reducer, size_t index,
                          const options *parsed, const char *fallback, record *params) {
    const jf_field field = field_at(reducer, JF_ROLE_PARAMS, index);
    const char *value = NULL;
    for (size_t k = 0; k < parsed->params.count; k++) {
        if (sets(parsed->params.values[k], field.name) && value != NULL)
            return misuse("--param %s is given twice", field.name);
        if (sets(parsed->params.values[k], field.name))
            value = strchr(parsed->params.values[k], '=') + 1;
    }
    if (value == NULL && fallback != NULL && !field.is_pointer)
        return fill_field(fallback, &field, params);
    if (value == NULL)
        return misuse("the spec needs --param %s=%s", field.name,
                      field.is_pointer ? "FILE.npy" : "VALUE");
    if (!field.is_pointer) {
        char flag[96];
        snprintf(flag, sizeof flag, "--param %s", field.name);
        return parse_fields(flag, value, reducer, JF_ROLE_PARAMS, index, 1, params);
    }
    table opened = {0};
    outcome result = table_open_plain(value, field.type, &opened);
    if (result == SUCCEEDED)
        result = upload(context, &field, &opened.arrays[0], params);
    table_close(&opened);
    return result;
}

outcome bind_params(jf_context *context, const jf_reducer *reducer, const options *parsed,
                    const char *fallback, record *params) {
    const size_t count = jf_reducer_field_count(reducer, JF_ROLE_PARAMS);
    for (size_t k = 0; k < parsed->params.count; k++) {
        const char *assignment = parsed->params.values[k];
        size_t index = 0;
        while (index < count && !sets(assignment, field_at(reducer, JF_ROLE_PARAMS, index).name))
            index++;
        if (index == count)
            return misuse("the spec has no param '%.*s'; --params declares them",
                          (int)strcspn(assignment, "="), assignment);
    }
    for (size_t index = 0; index < count; index++)
        TRY(bind_param(context, reducer, index, parsed, fallback, params));
    return SUCCEEDED;
}

void release_params(jf_context *context, const jf_reducer *reducer, const record *params) {
    for (size_t index = 0; index < jf_reducer_field_count(reducer, JF_ROLE_PARAMS); index++) {
        const jf_field field = field_at(reducer, JF_ROLE_PARAMS, index);
        void *memory = NULL;
        if (field.is_pointer)
            memcpy(&memory, params->bytes + field.offset, sizeof memory);
        jf_free(context, memory);
    }
}
