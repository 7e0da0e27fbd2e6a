/* The text is converted as it is read, with the types that its columns seem to have. Where a later
 * cell shows that a type was wrong, it is read again; so a first reading stops early. */
#include "files/text.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files/cells.h"
#include "files/dialect.h"
#include "files/labels.h"
#include "values.h"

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

/* ---- Cells ---- */

/* The first cell of some kind. */
typedef struct seen_cell {
    int64_t line; /* 0 if there has been none */
    char text[48];
} seen_cell;

typedef struct input {
    jf_type type;
    bool is_declared, has_reals;
    seen_cell huge, inexact; /* integers that i64, or f64, can't hold */
} input;

typedef struct parser {
    const file *source;
    const reading *how;
    dialect form;
    choice chosen; /* with none, every column that has a name or a value is taken */
    input inputs[MOST_CHOSEN];
    bool *is_taken;
    bool has_learnt;              /* of a type or a column, so that what was written is wrong */
    seen_cell marked[2], grouped; /* with a point and with a comma; such as 1,234 */
    bool has_fractions;           /* which show that a mark is not of thousands */
    labels *labels;

    /* Of one reading. */
    row_reader from;
    FILE *spool;
    int64_t rows, cells, first_empty_line, doubtful_line;
    bool is_ragged;
    seen_cell total;
} parser;

#define refuse(state, ...) refuse_line((state)->source, (state)->from.line, __VA_ARGS__)

static seen_cell *note(seen_cell *first, const parser *state, const char *text) {
    if (first->line == 0) {
        first->line = state->from.line;
        snprintf(first->text, sizeof first->text, "%.*s", (int)strcspn(text, "\n\033"), text);
    }
    return first;
}

static outcome refuse_word(const parser *state, const char *text) {
    const char *word = note(&(seen_cell){0}, state, text)->text;
    if (state->how->is_plain)
        return refuse(state, "'%s' is not a number; %s", word, column_advice(state->how, NULL));
    const bool has_others = state->chosen.count == 0 && state->form.width > 1;
    return refuse(
        state,
        "'%s' is not a number; give --missing if it stands for no value, --thousands if those are "
        "marked%s%s%s",
        word,
        state->rows > 0 ? ""
                        : ", --skip-lines if the table starts below, --header if it starts here",
        !has_others                   ? ""
        : state->form.names.count > 0 ? "; to take only some columns, give --column, from "
                                      : "; to take only some columns, give --column their numbers",
        has_others ? describe_names(&state->form.names).text : "");
}

static outcome put_number(parser *state, const char *text, input *own) {
    cell seen;
    int64_t bytes = 0;
    read_cell(state->how, text, &seen);
    if (seen.kind == WORD_CELL)
        return refuse_word(state, text);
    if (seen.kind == REAL_CELL && seen.decimal_mark != '\0') {
        note(&state->marked[seen.decimal_mark == ','], state, text);
        state->has_fractions |= !seen.may_be_integer;
        if (seen.may_be_integer)
            note(&state->grouped, state, text);
    }
    own->has_reals |= seen.kind == REAL_CELL;
    if (seen.kind != INTEGER_CELL && own->type == JF_TYPE_I64 && !own->is_declared) {
        own->type = JF_TYPE_F64;
        state->has_learnt = true;
    }
    const bool fits = seen.kind == INTEGER_CELL && parse_number(seen.plain, JF_TYPE_I64, &bytes);
    if (seen.kind == INTEGER_CELL && !own->is_declared &&
        (!fits || (long double)bytes != (double)bytes))
        note(fits ? &own->inexact : &own->huge, state, text);
    if (own->type == JF_TYPE_F64 && seen.kind != INTEGER_CELL && !isinf(seen.value))
        memcpy(&bytes, &seen.value, sizeof bytes);
    else if ((own->type != JF_TYPE_I64 || (own->is_declared && !fits)) &&
             !parse_number(seen.kind == MISSING_CELL ? "nan" : seen.plain, own->type, &bytes))
        return refuse(state, "'%s' is not a value of %s", note(&(seen_cell){0}, state, text)->text,
                      jf_type_name(own->type));
    state->cells++;
    return spool_write(state->source->name, state->spool, &bytes, sizeof bytes);
}

/* ---- Rows ---- */

/* With no `cells`, all are empty. */
static outcome put_row(parser *state, char *const *cells, size_t width) {
    const choice *chosen = &state->chosen;
    for (size_t k = 0; k < chosen->count; k++) {
        const char *text = cells != NULL ? cells[chosen->of[k].place] : "";
        TRY(chosen->of[k].is_text
                ? spool_write(state->source->name, state->spool,
                              &(int64_t){rank_among_strings(state->how->mentions, text)},
                              sizeof(int64_t))
                : put_number(state, text, &state->inputs[k]));
    }
    for (size_t k = 0; chosen->count == 0 && k < width; k++) {
        const char *text = cells != NULL ? cells[k] : "";
        const bool is_known = k >= state->form.width || is_label(chosen, k);
        state->has_learnt |= !is_known && *text != '\0' && !state->is_taken[k];
        if (!is_known)
            state->is_taken[k] |= *text != '\0';
        if (state->is_ragged && *text == '\0' && k + 1 < width)
            return refuse(state, "%s", "a cell is empty, in rows of different lengths");
        if (state->is_ragged ? *text != '\0' : state->is_taken[k])
            TRY(put_number(state, text, state->inputs));
    }
    TRY(chosen->label_count > 0 ? add_label(state->labels, cells) : SUCCEEDED);
    state->rows++;
    return SUCCEEDED;
}

/* A line that starts as a comment does may be a row. A space after its mark speaks for a comment,
 * and so does a first column of numbers or dates. */
static outcome tell_comment(const parser *state, bool *is_comment) {
    const row_reader *from = &state->from;
    const int signs = from->has_space_after_mark + state->form.starts_with_digit;
    *is_comment = from->has_mark;
    if (!from->has_mark || state->how->comment != NULL || from->width != state->form.width ||
        state->chosen.count + state->chosen.label_count == 0 || signs == 2)
        return SUCCEEDED;
    *is_comment = signs > 0;
    for (const chosen_column *each = state->chosen.of;
         each < state->chosen.of + state->chosen.count; each++) {
        cell seen;
        read_cell(state->how, from->cells[each->place], &seen);
        if (!each->is_text && seen.kind == WORD_CELL)
            return SUCCEEDED;
    }
    return signs == 0
               ? SUCCEEDED
               : refuse(state,
                        "this may be a comment or a row: give --comment '%.*s' or --comment none",
                        from->cells[0][0] == '/' ? 2 : 1, from->cells[0]);
}

/* A stray quote makes one cell of several rows. */
static outcome check_quotes(const parser *state) {
    const char ends[] = {'\n', state->form.delimiter, '\0'};
    size_t breaks = 0, delimiters = 0, numbers = 0;
    for (size_t k = 0; k < state->from.width; k++) {
        char *part = state->from.cells[k];
        for (char end = strchr(part, '\n') != NULL ? '\n' : '\0'; end != '\0';) {
            const size_t length = strcspn(part, ends);
            cell seen;
            end = part[length];
            part[length] = '\0';
            read_cell(state->how, part, &seen);
            part[length] = end;
            part += length + 1;
            numbers += is_number(&seen);
            breaks += end == '\n';
            delimiters += end != '\n' && end != '\0';
        }
    }
    if (numbers > 0 && delimiters >= breaks * (state->form.width - 1) && state->how->quote == NULL)
        return refuse(state, "%s",
                      "this may be rows with stray quotes, or a cell of several lines: give "
                      "--quote none or --quote '\"'");
    return SUCCEEDED;
}

/* Where no column matters, the lines of a list may be of any lengths. */
static outcome check_width(parser *state) {
    const dialect *form = &state->form;
    const bool is_list = (form->delimiter == BLANKS || form->delimiter == ',') &&
                         form->names.count == 0 && state->chosen.count == 0 &&
                         !state->how->needs_shape;
    state->has_learnt |= is_list && !state->is_ragged;
    state->is_ragged = is_list;
    return is_list
               ? SUCCEEDED
               : refuse(state,
                        "this row has %zu cell%s, but %s %zu; see --delimiter, --comment and "
                        "--skip-lines",
                        state->from.width, state->from.width == 1 ? "" : "s",
                        form->names.count > 0 ? "the header has" : "the first has", form->width);
}

static bool is_total(const char *label) {
    const size_t length = strcspn(label, ":"), word = strlen("total");
    return is_in_list("sum,sum:,totals", label) ||
           (length >= word && strncasecmp(label + length - word, "total", word) == 0);
}

static outcome take_row(parser *state) {
    const row_reader *from = &state->from;
    const char *empty_rows = state->how->empty_rows;
    bool is_comment = false;
    if (from->used == from->width && !(from->starts_with_quote && state->form.width == 1)) {
        const bool could_be_data = from->width == state->form.width && !from->has_mark;
        if (could_be_data && empty_rows == NULL && state->first_empty_line == 0 &&
            (state->rows > 0 || state->form.has_header))
            state->first_empty_line = from->line;
        return could_be_data && empty_rows != NULL && *empty_rows == 'k'
                   ? put_row(state, NULL, from->width)
                   : SUCCEEDED;
    }
    TRY(tell_comment(state, &is_comment));
    if (is_comment)
        return SUCCEEDED;
    TRY(from->next_line > from->line + 1 ? check_quotes(state) : SUCCEEDED);
    TRY(from->width != state->form.width ? check_width(state) : SUCCEEDED);
    state->doubtful_line = state->first_empty_line;
    state->total.line = 0;
    if (from->offset == state->source->size && is_total(from->cells[0]))
        note(&state->total, state, from->cells[0]);
    return put_row(state, from->cells, from->width);
}

static outcome read_rows(parser *state, int64_t most_lines) {
    outcome result = SUCCEEDED;
    state->rows = state->cells = state->first_empty_line = state->doubtful_line = 0;
    state->has_learnt = false;
    rewind(state->spool);
    restart_labels(state->labels);
    rows_open(&state->from, state->source, state->how, state->form.delimiter);
    while (result == SUCCEEDED && state->from.line - state->form.first_line < most_lines &&
           next_row(&state->from))
        result = state->from.line >= state->form.first_line ? take_row(state) : SUCCEEDED;
    if (result == SUCCEEDED && state->from.fault != NULL)
        result = refuse(state, "%s", state->from.fault);
    rows_close(&state->from);
    /* Columns that are folded side by side are one array, and so of one type. */
    for (size_t k = 1; k < 2 * state->chosen.side_by_side; k++) {
        input *own = &state->inputs[k % state->chosen.side_by_side],
              *before = &state->inputs[(k - 1) % state->chosen.side_by_side];
        state->has_learnt |= own->type != before->type;
        own->type = before->type == JF_TYPE_F64 ? JF_TYPE_F64 : own->type;
    }
    return result;
}

/* ---- The whole ---- */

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
        !(state->form.is_named && state->form.has_header))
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

/* As with numpy.loadtxt, one column has one dimension. So has one row, unless a header makes it a
 * table's. */
static void describe_arrays(const parser *state, table *opened) {
    const choice *chosen = &state->chosen;
    const int64_t width = chosen->count > 0  ? (int64_t)chosen->count
                          : state->is_ragged ? 1
                                             : state->cells / state->rows;
    const bool is_list =
        chosen->count == 0 && (state->is_ragged || (state->rows == 1 && !state->form.has_header &&
                                                    chosen->label_count == 0));
    const int64_t side_by_side = chosen->count > 0 ? (int64_t)chosen->side_by_side : width;
    for (size_t k = 0; k == 0 || k < chosen->count;
         k += k == 0 && side_by_side > 1 ? (size_t)side_by_side : 1) {
        array *made = &opened->arrays[opened->array_count++];
        const int64_t record_size =
            (int64_t)sizeof(double) * (is_list || side_by_side > 1 ? 1 : width);
        *made =
            (array){&opened->source,
                    .type = state->inputs[k].type,
                    .is_text = chosen->of[k].is_text,
                    .record_size = record_size,
                    .field_offset = (int64_t)(k * sizeof(double)),
                    .ndim = side_by_side > 1 && !is_list ? 2 : 1,
                    .shape = {is_list ? state->cells : state->rows, k == 0 ? side_by_side : 1},
                    .strides = {(int64_t)sizeof(double) * (is_list ? 1 : width), sizeof(double)}};
        memcpy(made->field, chosen->of[k].spelling, sizeof made->field);
    }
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
