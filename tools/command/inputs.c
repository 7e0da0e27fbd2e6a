#include "inputs.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "values.h"

typedef struct errand {
    table_step step;
    void *user;
    size_t index;
    pthread_t thread;
    outcome result;
    bool has_thread;
} errand;

static void *run_errand(void *opaque) {
    errand *own = opaque;
    own->result = own->step(own->user, own->index);
    return NULL;
}

outcome for_each_table(const inputs *opened, table_step step, void *user) {
    errand errands[JF_MAX_INPUTS];
    outcome result = SUCCEEDED;
    for (size_t k = 0; k < opened->table_count; k++) {
        errands[k] = (errand){step, user, k, .result = SUCCEEDED};
        errands[k].has_thread =
            opened->has_several_pipes &&
            pthread_create(&errands[k].thread, NULL, run_errand, &errands[k]) == 0;
    }
    for (size_t k = 0; k < opened->table_count; k++) {
        if (errands[k].has_thread)
            pthread_join(errands[k].thread, NULL);
        else if (result == SUCCEEDED)
            run_errand(&errands[k]);
        result = result != SUCCEEDED ? result : errands[k].result;
    }
    return result;
}

static size_t count_pipes(const options *parsed) {
    size_t count = 0;
    for (size_t k = 0; k < parsed->operand_count; k++) {
        struct stat status;
        const char *path = parsed->operands[k];
        count +=
            (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
            !S_ISREG(status.st_mode);
    }
    return count;
}

/* Among several files, each is taken to bring one input, and no one has all the declared names. */
static outcome open_table(void *opaque, size_t index) {
    inputs *opened = opaque;
    reading how = opened->parsed->files;
    if (opened->table_count > 1) {
        how.has_other_files = how.needs_shape = true;
        memmove(how.declared_types, how.declared_types + index,
                (JF_MAX_INPUTS - index) * sizeof(jf_type));
    }
    table *own = &opened->tables[index];
    TRY(table_open(opened->parsed->operands[index], &how, own));
    /* A pipe that has ended already may be short enough to be broadcast. */
    return opened->table_count > 1 && own->source.has_ended ? table_settle(own) : SUCCEEDED;
}

static outcome settle_table(void *opaque, size_t index) {
    return table_settle(&((inputs *)opaque)->tables[index]);
}

/* The data's types are not known yet, so this tries the spec with none, and then with stand-ins. If
 * it fails for a reason of its own, that is reported when it is made for real. */
static void find_declared(jf_context *context, options *parsed, inputs *opened) {
    static const char *const stand_ins[] = {NULL, "f64", "i64"};
    if (parsed->spec.inputs == NULL && parsed->spec_file == NULL)
        return;
    for (size_t k = 0; k < sizeof stand_ins / sizeof stand_ins[0] && opened->declaring == NULL;
         k++) {
        parsed->spec.default_type = stand_ins[k];
        create_reducer(context, parsed, &opened->declaring);
    }
    const bool has_types = parsed->spec.default_type == NULL;
    parsed->spec.default_type = NULL;
    for (size_t k = 0; k < jf_reducer_field_count(opened->declaring, JF_ROLE_INPUTS); k++) {
        const jf_field input = field_at(opened->declaring, JF_ROLE_INPUTS, k);
        parsed->files.declared[k] = input.name;
        parsed->files.declared_types[k] = has_types ? input.type : JF_TYPE_NONE;
        parsed->files.declares_array |= input.length > 0;
    }
}

static outcome gather_arrays(inputs *opened) {
    opened->count = 0;
    for (table *each = opened->tables; each < opened->tables + opened->table_count; each++) {
        if (opened->count + each->array_count > JF_MAX_INPUTS)
            return fail("the files give more than %d inputs, which is the limit", JF_MAX_INPUTS);
        for (size_t k = 0; k < each->array_count; k++) {
            opened->owners[opened->count] = each;
            opened->arrays[opened->count++] = each->arrays[k];
        }
    }
    return SUCCEEDED;
}

/* A flag that nothing heeds would let a wrong result pass for the one that was asked for. */
static outcome check_flags_apply(const reading *how, const inputs *opened) {
    bool has_raw = false, heeds_dtype = false, has_any_columns = false, has_text = false;
    for (size_t k = 0; k < opened->table_count; k++) {
        has_raw |= opened->tables[k].is_raw;
        heeds_dtype |= opened->tables[k].heeds_dtype;
        has_text |= opened->tables[k].is_text;
        has_any_columns |= opened->tables[k].has_columns;
    }
    if (!has_raw && ((how->dtype != NULL && !heeds_dtype) || how->shape != NULL || how->skip >= 0))
        return misuse("%s", how->dtype == NULL || heeds_dtype
                                ? "--shape and --skip are for raw files, and need --dtype"
                                : "--dtype is for raw files, but a .npy file has its own; --acc "
                                  "sets the type to fold in");
    if (!has_any_columns && how->columns != NULL)
        return misuse("--column is for text and structured arrays, and there is neither");
    if (!has_text && (how->by != NULL || how->thousands != NULL || how->quote != NULL ||
                      how->comment != NULL || how->missing != NULL || how->empty_rows != NULL ||
                      how->skipped_lines > 0 || how->has_header || how->has_no_header))
        return misuse("%s for text, and no file is",
                      how->by != NULL ? "--by is" : "some of these flags are");
    return SUCCEEDED;
}

static void append(char *list, size_t size, const char *item, size_t components) {
    const size_t used = strlen(list);
    if (components > 0)
        snprintf(list + used, size - used, "%s%s[%zu]", used > 0 ? ", " : "", item, components);
    else
        snprintf(list + used, size - used, "%s%s", used > 0 ? ", " : "", item);
}

static bool has_input(const inputs *opened, const char *name) {
    for (size_t k = 0; k < opened->count; k++)
        if (strcmp(opened->arrays[k].field, name) == 0)
            return true;
    return false;
}

/* An input is called as a snippet calls its column. The others take what is left of x, y and z. */
static void name_inputs(options *parsed, inputs *opened) {
    static const char *const unnamed[] = {"x", "y", "z", NULL};
    const char *const *next = unnamed;
    bool is_usual = true;
    for (const array *each = opened->arrays; each < opened->arrays + opened->count; each++) {
        const bool is_named = *each->field != '\0';
        while (*next != NULL && has_input(opened, *next))
            next++;
        const size_t length =
            each->is_complex && each->components == 2 ? 0 : each->components >> each->is_complex;
        char declaration[sizeof each->field + sizeof "c128 "];
        is_usual &= !is_named && length == 0;
        if (!is_named && *next == NULL)
            return;
        snprintf(declaration, sizeof declaration, "%s%s%s",
                 each->is_complex ? array_type_name(each) : "", each->is_complex ? " " : "",
                 is_named ? each->field : *next++);
        append(opened->names, sizeof opened->names, declaration, length);
    }
    if (!is_usual && parsed->spec.inputs == NULL && parsed->files.declared[0] == NULL)
        parsed->spec.inputs = opened->names;
    rewrite_snippets(&opened->mentions, opened->arrays, opened->count);
    parsed->spec.map = opened->mentions.snippets[0];
    parsed->spec.where = opened->mentions.snippets[1];
    parsed->spec.key = opened->mentions.snippets[2];
}

outcome open_inputs(jf_context *context, options *parsed, inputs *opened) {
    reading *how = &parsed->files;
    TRY(check_reading(how));
    TRY(find_mentions(&parsed->spec, &opened->mentions));
    find_declared(context, parsed, opened);
    how->mentions = &opened->mentions;
    how->only_counts = parsed->spec.op != NULL && strcmp(parsed->spec.op, "count") == 0;
    how->needs_shape |= how->declares_array;
    opened->parsed = parsed;
    opened->table_count = parsed->operand_count;
    opened->has_several_pipes = count_pipes(parsed) > 1;
    TRY(for_each_table(opened, open_table, opened));
    TRY(check_flags_apply(how, opened));
    TRY(gather_arrays(opened));
    for (size_t k = 0; k < opened->count; k++)
        append(opened->types, sizeof opened->types, array_type_name(&opened->arrays[k]), 0);
    parsed->spec.types = opened->types;
    name_inputs(parsed, opened);
    return SUCCEEDED;
}

bool has_pipes(const inputs *opened) {
    for (size_t k = 0; k < opened->table_count; k++)
        if (opened->tables[k].source.is_pipe)
            return true;
    return false;
}

static bool is_streamable(const jf_reducer *reducer, const inputs *opened, size_t input) {
    const array *own = &opened->arrays[input];
    const table *owner = opened->owners[input];
    const bool takes_axes =
        field_at(reducer, JF_ROLE_INPUTS, input).length > 0 && own->components == 0;
    const bool are_adjacent = own->record_size == (int64_t)jf_type_size(own->type);
    return array_is_in_order(own) &&
           (!takes_axes || (are_adjacent && own->ndim > 1 && opened->count == 1)) &&
           (!owner->is_endless || owner->open_axis == 0);
}

/* Nothing may be stretched. An endless pipe is taken to have as many rows as the others. */
static bool go_in_step(const inputs *opened, size_t one, size_t other) {
    const array *a = &opened->arrays[one];
    const array *b = &opened->arrays[other];
    const bool is_a_endless = opened->owners[one]->is_endless;
    const bool is_b_endless = opened->owners[other]->is_endless;
    if (a->ndim != b->ndim || (is_a_endless && !is_b_endless && b->shape[0] == 1))
        return false;
    for (size_t axis = is_a_endless || is_b_endless; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    return true;
}

static bool can_stream(const jf_reducer *reducer, const inputs *opened) {
    for (size_t one = 0; one < opened->count; one++)
        for (size_t other = 0; other < opened->count; other++)
            if (!is_streamable(reducer, opened, one) || !go_in_step(opened, one, other))
                return false;
    return true;
}

/* So that axis 0 has something to share out. */
static void drop_single_rows(array *of) {
    for (; of->ndim > 1 && of->shape[0] == 1; of->ndim--) {
        memmove(of->shape, of->shape + 1, (of->ndim - 1) * sizeof *of->shape);
        memmove(of->strides, of->strides + 1, (of->ndim - 1) * sizeof *of->strides);
    }
}

void flatten_inputs(inputs *opened) {
    for (size_t k = 0; k < opened->count; k++)
        drop_single_rows(&opened->arrays[k]);
    for (size_t k = 0; k < opened->count; k++)
        if (!array_is_in_order(&opened->arrays[k]))
            return;
    for (array *each = opened->arrays; each < opened->arrays + opened->count; each++) {
        each->shape[0] = array_count(each);
        each->ndim = 1;
        array_pack(each, false);
    }
}

outcome bind_inputs(const jf_reducer *reducer, bool may_keep_pipes, inputs *opened) {
    if (jf_reducer_field_count(reducer, JF_ROLE_INPUTS) != opened->count)
        return misuse("the spec has inputs, so it needs files rather than --count");
    const bool streams = may_keep_pipes && has_pipes(opened) && can_stream(reducer, opened);
    if (!streams)
        TRY(for_each_table(opened, settle_table, opened));
    TRY(gather_arrays(opened));
    for (size_t k = 0; k < opened->count; k++) {
        const jf_field input = field_at(reducer, JF_ROLE_INPUTS, k);
        TRY(array_take_components(&opened->arrays[k], &input, &opened->copies[k]));
    }
    if (!streams)
        return arrays_broadcast(opened->arrays, opened->count);
    flatten_inputs(opened);
    return SUCCEEDED;
}

void close_inputs(inputs *opened) {
    jf_reducer_destroy(opened->declaring);
    free_mentions(&opened->mentions);
    for (size_t k = 0; k < JF_MAX_INPUTS; k++) {
        table_close(&opened->tables[k]);
        file_close(&opened->copies[k]);
    }
}
