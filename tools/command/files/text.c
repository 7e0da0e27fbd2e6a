/* The text is converted as it is read, with the types that its columns seem to have. Where a later
 * cell shows that a type was wrong, it is read again; so a first reading stops early. */
#include "files/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "files/convert.h"

enum {
    FIRST_READING_LINES = 1000,
    STEP_SIZE = 16 << 10
};

/* ---- Bytes ---- */

static bool is_utf_16(const file *source) {
    return source->head_size >= 2 &&
           (memcmp(source->head, "\xff\xfe", 2) == 0 || memcmp(source->head, "\xfe\xff", 2) == 0);
}

/* Binary data soon has a control character. */
bool is_text(const file *source) {
    for (size_t at = 0; at < source->head_size && !is_utf_16(source); at++)
        if ((unsigned char)source->head[at] < ' ' &&
            (source->head[at] == '\0' || strchr("\t\n\r", source->head[at]) == NULL))
            return false;
    return true;
}

static outcome copy_as_utf_8(const file *source, FILE *spool) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    int error = (intptr_t)converter == -1 ? errno : 0;
    for (int64_t offset = 0; error == 0 && offset < source->size;) {
        char given[STEP_SIZE], made[2 * STEP_SIZE], *from = given, *to = made;
        size_t size =
                   source->size - offset < STEP_SIZE ? (size_t)(source->size - offset) : STEP_SIZE,
               room = sizeof made;
        error = file_read(source, offset, size, given);
        if (error == 0 && iconv(converter, &from, &size, &to, &room) == (size_t)-1 && from == given)
            error = errno;
        offset += from - given;
        fwrite(made, 1, (size_t)(to - made), spool);
    }
    if ((intptr_t)converter != -1)
        iconv_close(converter);
    return error == 0 ? SUCCEEDED
                      : fail("%s starts as UTF-16 does, but can't be read so: %s; if it is raw "
                             "binary data, give its --dtype",
                             source->name, strerror(error));
}

/* ---- What only the whole can show ---- */

/* Semicolons go with decimal commas, and the other delimiters with points. */
static outcome check_decimals(const parser *state) {
    const char *given = state->how->decimal;
    const seen_cell *points = &state->marked[0], *commas = &state->marked[1],
                    *wrong = given != NULL && *given == '.' ? commas : points;
    if (given != NULL && wrong->line > 0)
        return refuse_line(
            state->source, wrong->line,
            "'%s' is not a number with --decimal %s; if that marks its thousands, give --thousands",
            wrong->text, given);
    if (given != NULL || state->how->thousands != NULL)
        return SUCCEEDED;
    if (points->line > 0 && commas->line > 0)
        return refuse_line(state->source, commas->line,
                           "'%s' has a comma, but '%s' on line %" PRId64
                           " has a point; if one marks thousands, give it to --thousands",
                           commas->text, points->text, points->line);
    const char mark = commas->line > 0 ? ',' : '.';
    const bool is_usual =
        (state->form.delimiter == ';') == (mark == ',') && !state->form.has_mark[mark == '.'];
    if (state->grouped.line > 0 && !state->has_fractions && !is_usual)
        return refuse_line(
            state->source, state->grouped.line,
            "'%s' may be a fraction, or have its thousands marked: give --decimal %c or "
            "--thousands %c%s",
            state->grouped.text, mark, mark,
            state->form.delimiter == WHOLE_LINES ? ", or --delimiter , if it is two numbers" : "");
    if (mark == ',' && state->form.delimiter == WHOLE_LINES &&
        !(state->form.is_certain && state->form.has_header))
        return refuse_line(state->source, commas->line, "%s",
                           "the comma may split two numbers, or be a decimal comma: say which, "
                           "with --delimiter , or --decimal ,");
    return SUCCEEDED;
}

static outcome check_whole(const parser *state) {
    if (state->cells == 0 && state->chosen.count == 0)
        return fail("%s holds no numbers", state->source->name);
    for (const input *own = state->inputs; own < state->inputs + MOST_CHOSEN; own++) {
        const seen_cell *lost =
            own->huge.line > 0 || own->type == JF_TYPE_I64 ? &own->huge : &own->inexact;
        if (lost->line > 0 && !own->has_reals)
            return refuse_line(
                state->source, lost->line,
                "%s does not fit in %s; if f64 will do, end it in .0, or declare that in --inputs",
                lost->text,
                lost == &own->huge ? "i64"
                                   : "f64, which a missing value or another column calls for");
    }
    const bool is_total_apart =
        is_label(&state->chosen, 0) ||
        rank_among_strings(state->how->mentions, state->total.text) % 2 == 1;
    if (state->total.line > 0 && state->how->comment == NULL && !is_total_apart)
        return refuse_line(state->source, state->total.line,
                           "the last row is called '%s', and may hold the totals: leave it out "
                           "with --comment '#,%s', or keep it with --comment '#'",
                           state->total.text, state->total.text);
    return check_decimals(state);
}

/* ---- The arrays ---- */

/* Of `columns` neighbours from `first` on, in rows of `width` numbers. With 0, it has one axis. */
static void add_array(const parser *state, size_t first, int64_t columns, int64_t width,
                      table *opened) {
    const int64_t size = sizeof(double);
    array *made = &opened->arrays[opened->array_count++];
    *made = (array){&opened->source,
                    .type = state->inputs[first].type,
                    .is_text = state->chosen.of[first].is_text,
                    .record_size = columns > 0 ? size : size * width,
                    .field_offset = (int64_t)first * size,
                    .ndim = columns > 0 ? 2 : 1,
                    .shape = {width > 0 ? state->cells / width : 0, columns},
                    .strides = {size * width, size}};
    memcpy(made->field, state->chosen.of[first].spelling, sizeof made->field);
}

/* As with numpy.loadtxt, one column has one dimension. So has one row, unless a header makes it a
 * table's. */
static void describe_arrays(const parser *state, table *opened) {
    const choice *chosen = &state->chosen;
    const bool is_list = state->is_ragged ||
                         (state->rows == 1 && !state->form.has_header && chosen->label_count == 0);
    const int64_t width = chosen->count > 0 ? (int64_t)chosen->count
                          : is_list         ? 1
                                            : state->cells / state->rows;
    const int64_t first_columns = chosen->count > 0 ? (int64_t)chosen->side_by_side
                                  : width > 1       ? width
                                                    : 0;
    add_array(state, 0, first_columns, width, opened);
    for (size_t k = first_columns > 0 ? (size_t)first_columns : 1; k < chosen->count; k++)
        add_array(state, k, first_columns > 0, width, opened);
    opened->has_columns = opened->is_text = true;
    opened->folds_each_column = chosen->side_by_side > 1;
    opened->doubtful_line = state->doubtful_line;
}

static outcome start_columns(parser *state) {
    const dialect *form = &state->form;
    TRY(choose_columns(state->how, state->source->name, &form->names, form->width, &state->chosen));
    if ((state->is_taken = calloc(form->width + 1, 1)) == NULL)
        return fail("out of memory");
    for (size_t k = 0; k < form->width; k++)
        state->is_taken[k] =
            (form->width == 1 || (k < form->names.count && *form->names.of[k] != '\0')) &&
            !is_label(&state->chosen, k);
    for (size_t k = 0; k == 0 || k < state->chosen.count; k++) {
        const jf_type declared = state->how->declared_types[state->chosen.side_by_side > 1 ? 0 : k];
        const bool is_declared =
            !state->chosen.of[k].is_text && declared != JF_TYPE_NONE &&
            (declared <= JF_TYPE_U64 || declared == JF_TYPE_F32 || declared == JF_TYPE_F64);
        state->inputs[k] =
            (input){is_declared ? declared : JF_TYPE_I64, .is_declared = is_declared};
    }
    return open_labels(state->how, state->source->name, &form->names, &state->chosen,
                       &state->labels);
}

static outcome convert(parser *state) {
    const column_names *names = &state->form.names;
    TRY(read_rows(state, FIRST_READING_LINES));
    if (state->chosen.count == 0 && names->count > 1 && *names->of[0] == '\0' && state->is_taken[0])
        return refuse_line(state->source, state->form.first_line,
                           "the first column has no name, and may be the rows' labels: %s",
                           column_advice(state->how, "choose with --column"));
    do
        TRY(read_rows(state, INT64_MAX));
    while (state->has_learnt);
    TRY(check_whole(state));
    return sort_labels(state->labels);
}

static outcome parse(parser *state, table *opened) {
    file *source = &opened->source;
    TRY(file_spool(source));
    if (is_utf_16(source)) {
        TRY(spool_open(source, &state->spool));
        TRY(spool_replace(state->spool, copy_as_utf_8(source, state->spool), source));
    }
    TRY(find_dialect(source, state->how, &state->form));
    TRY(start_columns(state));
    TRY(spool_open(source, &state->spool));
    TRY(spool_replace(state->spool, convert(state), source));
    describe_arrays(state, opened);
    return SUCCEEDED;
}

outcome read_text(const reading *how, table *opened) {
    parser state = {&opened->source, how, .labels = NULL};
    const outcome result = parse(&state, opened);
    opened->labels = state.labels;
    free_names(&state.form.names);
    free(state.is_taken);
    return result;
}
