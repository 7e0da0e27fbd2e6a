/* The text is read twice: once to check it and find its types, and once to convert it. */
#include "files/text.h"

#include <stdlib.h>
#include <string.h>

#include "files/survey.h"
#include "values.h"

/* Binary data soon has a control character. */
bool is_text(const file *source) {
    size_t mark_size = 0;
    const encoding code = encoding_of(source, &mark_size);
    const unsigned char *bytes = (const unsigned char *)source->head;
    for (size_t at = mark_size; at + (code != UTF_8) < source->head_size;
         at += code == UTF_8 ? 1 : 2) {
        const int unit = code == UTF_8        ? bytes[at]
                         : code == UTF_16_BIG ? bytes[at] << 8 | bytes[at + 1]
                                              : bytes[at + 1] << 8 | bytes[at];
        if (unit < ' ' && unit != '\t' && unit != '\n' && unit != '\r')
            return false;
    }
    return true;
}

static outcome convert(const parser *state, const cell *seen, jf_type type, void *bytes) {
    char text[sizeof seen->text] = "nan";
    if (seen->kind != EMPTY_CELL)
        memcpy(text, seen->text, strlen(seen->text) + 1);
    if (seen->decimal_mark == ',')
        text[strcspn(text, ",")] = '.';
    if (!parse_number(text, type, bytes))
        return refuse_line(state, seen->line, "'%s' is not a value of %s", seen->text,
                           jf_type_name(type));
    return SUCCEEDED;
}

static outcome write_cell(parser *state, const cell *seen) {
    for (size_t k = 0; k < state->chosen.count; k++)
        if (state->chosen.places[k] == seen->column)
            TRY(convert(state, seen, state->types[k], &state->record[k]));
    if (state->chosen.count > 0 && seen->ends_row)
        TRY(spool_write(state->name, state->spool, state->record,
                        state->chosen.count * sizeof *state->record));
    if (state->chosen.count > 0 || !is_taken(state, seen->column))
        return SUCCEEDED;
    if (state->is_ragged && seen->kind == EMPTY_CELL)
        return seen->ends_row ? SUCCEEDED
                              : refuse_line(state, seen->line, "%s",
                                            "a cell is empty, in rows of different lengths");
    TRY(convert(state, seen, state->types[0], state->record));
    state->cells++;
    return spool_write(state->name, state->spool, state->record, sizeof *state->record);
}

/* As with numpy.loadtxt, one column has one dimension. So has one row, unless a header makes it a
 * table's. */
static void describe_arrays(const parser *state, table *opened) {
    const size_t count = state->chosen.count;
    const bool has_rows = state->rows > 1 || state->form.header_line > 0;
    opened->has_columns = true;
    opened->array_count = count > 0 ? count : 1;
    for (size_t k = 0; k < opened->array_count; k++) {
        array *made = &opened->arrays[k];
        *made = (array){.source = &opened->source,
                        .type = state->types[k],
                        .record_size = (int64_t)(opened->array_count * sizeof(double)),
                        .field_offset = (int64_t)(k * sizeof(double)),
                        .ndim = 1,
                        .shape = {count > 0 ? state->rows : state->cells}};
        if (count > 0 && state->chosen.places[k] < state->form.names.count)
            memcpy(made->field, state->form.names.of[state->chosen.places[k]], sizeof made->field);
        if (count == 0 && !state->is_ragged && has_rows && state->cells > state->rows) {
            made->shape[0] = state->rows;
            made->shape[made->ndim++] = state->cells / state->rows;
        }
        array_pack(made, false);
    }
}

static outcome parse(parser *state, table *opened) {
    file *source = &opened->source;
    TRY(file_spool(source));
    TRY(find_dialect(source, state->how, &state->form));
    TRY(choose_columns(state->how, source->name, &state->form.names, state->form.width,
                       &state->chosen));
    TRY(survey_text(state, source));
    TRY(spool_open(source, &state->spool));
    TRY(spool_replace(state->spool, visit_data(state, source, write_cell), source));
    describe_arrays(state, opened);
    return SUCCEEDED;
}

outcome read_text(const reading *how, table *opened) {
    parser *state = calloc(1, sizeof *state);
    if (state == NULL)
        return fail("out of memory");
    state->name = opened->source.name;
    state->how = how;
    const outcome result = parse(state, opened);
    free(state);
    return result;
}
