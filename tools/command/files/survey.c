#include "files/survey.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void note(seen_cell *first, const cell *seen) {
    if (first->line > 0)
        return;
    first->line = seen->line;
    snprintf(first->text, sizeof first->text, "%.*s", (int)sizeof first->text - 1, seen->text);
    for (char *at = first->text; *at != '\0'; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
}

/* #1,10 may be a row that is left out, or one whose first cell starts with that sign. */
static outcome check_comment(parser *state, const cell *seen) {
    state->comment_has_number =
        seen->column > 0 &&
        (state->comment_has_number || seen->kind == INTEGER_CELL || seen->kind == REAL_CELL);
    if (seen->ends_row && seen->touches_mark && state->comment_has_number &&
        seen->column + 1 == state->form.width && state->chosen.count > 0)
        return refuse_line(
            state, seen->line, "%s",
            "this may be a comment or a row: put a space after its first sign, or quote the cell");
    return SUCCEEDED;
}

/* A row of empty cells is no row, unless it is the one cell "" of a single column. */
outcome visit_data(parser *state, const file *source, cell_visitor visit) {
    scanner *text = &state->form.text;
    scanner_start(text, source, state->form.delimiter);
    text->reads_comments = true;
    cell seen;
    for (bool is_data = false, has_content = false; scan_cell(text, &seen);) {
        if (seen.column == 0) {
            is_data = seen.line >= state->form.first_line;
            has_content = false;
        }
        if (seen.is_in_comment) {
            TRY(is_data ? check_comment(state, &seen) : SUCCEEDED);
            continue;
        }
        const bool is_content =
            seen.kind != EMPTY_CELL || (seen.is_quoted && seen.ends_row && state->form.width == 1);
        for (size_t k = 0; is_data && is_content && !has_content && k < seen.column; k++)
            TRY(visit(state, &(cell){.kind = EMPTY_CELL, .line = seen.line, .column = k}));
        has_content |= is_content;
        if (is_data && has_content)
            TRY(visit(state, &seen));
    }
    return scanner_finish(text);
}

/* ---- Checking ---- */

static outcome refuse_word(const parser *state, const cell *seen) {
    seen_cell word = {0};
    note(&word, seen);
    if (state->chosen.count > 0 || state->form.width == 1)
        return refuse_line(state, seen->line, "'%s' is not a number", word.text);
    if (state->how->is_plain)
        return refuse_line(state, seen->line, "'%s' is not a number; %s", word.text,
                           column_advice(state->how, NULL));
    return refuse_line(state, seen->line,
                       "'%s' is not a number; to take only some columns, give --column%s%s",
                       word.text, state->form.names.count > 0 ? ", from " : " their numbers",
                       describe_names(&state->form.names).text);
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static void check_marks(parser *state, const cell *seen) {
    const char *digits = seen->text + (seen->text[0] == '-' || seen->text[0] == '+');
    const size_t whole = count_digits(digits);
    note(seen->decimal_mark == ',' ? &state->commas : &state->points, seen);
    if (whole >= 1 && whole <= 3 && digits[0] != '0' && count_digits(digits + whole + 1) == 3 &&
        digits[whole + 4] == '\0')
        note(&state->grouped, seen);
    else
        state->marks_fractions = true;
}

static outcome check_number(parser *state, const cell *seen, size_t slot) {
    if (seen->kind == WORD_CELL)
        return refuse_word(state, seen);
    if (seen->kind == REAL_CELL && seen->decimal_mark != '\0')
        check_marks(state, seen);
    state->is_real[slot] |=
        seen->kind == REAL_CELL || (seen->kind == EMPTY_CELL && state->chosen.count > 0);
    errno = 0;
    if (seen->kind == INTEGER_CELL && strlen(seen->text) > 18 &&
        (strtoll(seen->text, NULL, 10), errno != 0))
        note(&state->huge[slot], seen);
    return SUCCEEDED;
}

static bool may_be_split(const parser *state) {
    const char delimiter = state->form.delimiter;
    return (delimiter == ',' || delimiter == BLANKS) && state->how->delimiter == NULL &&
           state->form.names.count == 0;
}

static outcome refuse_split(const parser *state, const seen_cell *part) {
    return refuse_line(state, part->line,
                       "'%.3s' looks like part of a number with its thousands marked; "
                       "take those marks out, or give --delimiter",
                       part->text);
}

/* No list of numbers has 1 and then 000. */
static outcome check_not_split(parser *state, const cell *seen) {
    const bool continues = seen->column > 0 && state->follows_short_integer &&
                           count_digits(seen->text) == 3 && !seen->is_quoted;
    const char *digits = seen->text + (seen->text[0] == '-');
    state->follows_short_integer =
        seen->kind == INTEGER_CELL && strlen(digits) <= 3 && digits[0] != '0';
    state->has_unsplit |= seen->column > 0 && !continues;
    if (continues && seen->text[0] == '0')
        state->split.line = 0;
    if (continues)
        note(&state->split, seen);
    return continues && seen->text[0] == '0' && may_be_split(state)
               ? refuse_split(state, &state->split)
               : SUCCEEDED;
}

static bool is_total(const char *label) {
    const size_t length = strcspn(label, ":");
    const size_t word = strlen("total");
    return (length == strlen("sum") && strncasecmp(label, "sum", length) == 0) ||
           (length >= word && strncasecmp(label + length - word, "total", word) == 0);
}

/* Negative for a cell that can't number a row or a column. */
static int64_t as_index(const cell *seen) {
    return seen->kind == INTEGER_CELL ? strtoll(seen->text, NULL, 10) : -1;
}

static void note_label(parser *state, const cell *seen) {
    const int64_t label = as_index(seen);
    if (state->rows == 0)
        state->first_label = label == 0 || label == 1 ? label : -1;
    else if (state->first_label >= 0 && label != state->first_label + state->rows)
        state->first_label = -1;
    state->has_quoted_label |= seen->is_quoted;
    state->total.line = 0;
    if (is_total(seen->text))
        note(&state->total, seen);
}

/* pandas calls columns that have no names by their numbers, after an empty cell for any index. */
static void note_column_number(parser *state, const cell *seen) {
    const int64_t number = as_index(seen);
    const int64_t skipped = state->has_gap[0];
    if (state->rows == 0 && seen->column == 0)
        state->numbers_columns = seen->kind == EMPTY_CELL || (number == 0 && state->form.width > 2);
    else if (state->rows == 0)
        state->numbers_columns &= number == (int64_t)seen->column - skipped;
    else if (state->rows == 1 && seen->column == 0)
        state->numbers_columns &= number != (int64_t)state->form.width;
}

/* Where no column matters, the lines of a list may be of any lengths. */
static outcome check_width(parser *state, const cell *last) {
    const dialect *form = &state->form;
    const bool is_list = (form->delimiter == BLANKS || form->delimiter == ',') &&
                         form->names.count == 0 && state->chosen.count == 0 &&
                         !state->how->needs_shape;
    state->rows++;
    state->is_ragged |= last->column + 1 != form->width;
    if (!state->is_ragged || is_list)
        return SUCCEEDED;
    return refuse_line(state, last->line, "this row has %zu cell%s, but %s %zu", last->column + 1,
                       last->column == 0 ? "" : "s",
                       form->names.count > 0 ? "the header has" : "the first has", form->width);
}

static outcome check_cell(parser *state, const cell *seen) {
    if (seen->column == 0)
        note_label(state, seen);
    if (state->rows < 2)
        note_column_number(state, seen);
    if (seen->kind == REAL_CELL && seen->decimal_mark != '\0')
        state->other_marks[seen->decimal_mark == ','] = seen->decimal_mark;
    if (seen->column < MOST_NAMES)
        (seen->kind == EMPTY_CELL ? state->has_gap : state->is_used)[seen->column] = true;
    else
        state->is_real[0] |= seen->kind == EMPTY_CELL && state->chosen.count == 0;
    state->has_words |= seen->kind == WORD_CELL;
    TRY(check_not_split(state, seen));
    if (state->chosen.count == 0)
        TRY(check_number(state, seen, 0));
    for (size_t k = 0; k < state->chosen.count; k++)
        if (state->chosen.places[k] == seen->column)
            TRY(check_number(state, seen, k));
    return seen->ends_row ? check_width(state, seen) : SUCCEEDED;
}

/* A margin, or a delimiter that ends each line, leaves a column with neither a name nor a number.
 */
bool is_taken(const parser *state, size_t column) {
    const column_names *names = &state->form.names;
    return column >= MOST_NAMES || state->is_used[column] ||
           (column < names->count && names->of[column][0] != '\0') ||
           (state->form.width == 1 && !state->is_ragged);
}

/* Semicolons go with decimal commas, and the other delimiters with points. */
static outcome check_decimals(const parser *state) {
    const char *given = state->how->decimal;
    const seen_cell *points = &state->points, *commas = &state->commas;
    const seen_cell *wrong = given == NULL ? NULL : given[0] == '.' ? commas : points;
    if (wrong != NULL && wrong->line > 0)
        return refuse_line(state, wrong->line,
                           "'%s' is not a number with --decimal %s; thousands can't be marked",
                           wrong->text, given);
    if (points->line > 0 && commas->line > 0)
        return refuse_line(state, commas->line,
                           "'%s' has a comma, but '%s' on line %" PRId64
                           " has a point; thousands can't be marked",
                           commas->text, points->text, points->line);
    const bool is_usual = (state->form.delimiter == ';') == (commas->line > 0) &&
                          state->other_marks[commas->line == 0] == '\0';
    if (given == NULL && state->grouped.line > 0 && !state->marks_fractions && !is_usual)
        return refuse_line(state, state->grouped.line,
                           "'%s' may be a fraction, or have its thousands marked: give "
                           "--decimal %c if it is a fraction",
                           state->grouped.text, commas->line > 0 ? ',' : '.');
    return SUCCEEDED;
}

/* Data frames write their rows' labels first, under no name. */
static outcome check_titles(const parser *state) {
    const dialect *form = &state->form;
    const bool has_labels =
        (form->names.count > 1 && form->names.of[0][0] == '\0' && state->is_used[0]) ||
        (form->title_width > (state->has_quoted_label ? 0 : 1) &&
         form->title_width + 1 == form->width && state->first_label >= 0);
    if (has_labels && state->chosen.count == 0)
        return refuse_line(state, form->first_line,
                           "the first column has no name, and may be the rows' labels: %s",
                           column_advice(state->how, "choose with --column"));
    if (form->title_width > 0 && state->chosen.count > 0 && state->has_words)
        return refuse_line(state, form->title_line,
                           "this may be a title or a header, but has %zu cells to the rows' %zu: "
                           "start it with '# ', or give --delimiter",
                           form->title_width, form->width);
    if (may_be_split(state) && state->split.line > 0 && !state->has_unsplit &&
        (state->is_ragged || state->commas.line > 0 || form->title_width == 1))
        return refuse_split(state, &state->split);
    return SUCCEEDED;
}

/* A header that numbers the columns can pass for a row. */
static outcome check_first_row(const parser *state) {
    const dialect *form = &state->form;
    if (state->numbers_columns && state->rows > 1 && !state->is_ragged && form->names.count == 0 &&
        form->delimiter == ',' && state->how->delimiter == NULL)
        return refuse_line(state, form->first_line, "%s",
                           "this may be a header that numbers the columns: start it with '# ', or "
                           "give --delimiter , if it is data");
    return SUCCEEDED;
}

/* A row with a bad cell can pass for a header. */
static outcome check_header(const parser *state) {
    const dialect *form = &state->form;
    if (form->header_line == 0 || !state->has_words || has_columns(state->how, &form->names))
        return SUCCEEDED;
    for (const size_t *place = state->chosen.places;
         place < state->chosen.places + state->chosen.count; place++)
        if (*place < form->names.count && is_near_number(form->names.of[*place]))
            return refuse_line(state, form->header_line,
                               "column %zu starts with a word that may be its name, or a cell "
                               "that is not a number: if it is the name, give that to --column",
                               *place + 1);
    return SUCCEEDED;
}

static outcome check_whole(parser *state) {
    TRY(check_first_row(state));
    TRY(check_header(state));
    TRY(check_titles(state));
    for (size_t column = 0; state->chosen.count == 0 && column < MOST_NAMES; column++)
        state->is_real[0] |= state->has_gap[column] && is_taken(state, column) && !state->is_ragged;
    for (size_t k = 0; k < JF_MAX_INPUTS; k++) {
        const jf_type declared = state->how->declared_types[k];
        const bool is_readable =
            declared != JF_TYPE_NONE &&
            (declared <= JF_TYPE_U64 || declared == JF_TYPE_F32 || declared == JF_TYPE_F64);
        state->types[k] = is_readable ? declared : state->is_real[k] ? JF_TYPE_F64 : JF_TYPE_I64;
    }
    for (size_t k = 0; k < JF_MAX_INPUTS; k++)
        if (state->huge[k].line > 0 && state->types[k] == JF_TYPE_I64)
            return refuse_line(state, state->huge[k].line,
                               "%s does not fit in i64; end it in .0 to read it as f64",
                               state->huge[k].text);
    if (state->total.line > 0)
        return refuse_line(state, state->total.line,
                           "the last row is called '%s', and would be folded with the rest; "
                           "take it out, or start it with '# '",
                           state->total.text);
    return check_decimals(state);
}

outcome survey_text(parser *state, const file *source) {
    TRY(visit_data(state, source, check_cell));
    if (state->rows == 0 && state->chosen.count == 0)
        return fail("%s holds no numbers", source->name);
    return check_whole(state);
}
