#include "files/convert.h"

#include <math.h>
#include <string.h>

#include "files/cells.h"
#include "values.h"

#define refuse(state, ...) refuse_line((state)->source, (state)->from.line, __VA_ARGS__)

/* ---- Cells ---- */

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

static void learn_from(parser *state, const cell *seen, const char *text, input *own) {
    if (seen->kind == REAL_CELL && seen->decimal_mark != '\0') {
        note(&state->marked[seen->decimal_mark == ','], state, text);
        state->has_fractions |= !seen->may_be_integer;
        if (seen->may_be_integer)
            note(&state->grouped, state, text);
    }
    own->has_reals |= seen->kind == REAL_CELL;
    if (seen->kind != INTEGER_CELL && own->type == JF_TYPE_I64 && !own->is_declared) {
        own->type = JF_TYPE_F64;
        state->has_learnt = true;
    }
}

/* False if the type can't hold it. One that is not declared may yet change, so that is only
 * noted. */
static bool encode(const parser *state, const cell *seen, input *own, int64_t *bytes) {
    if (seen->kind == INTEGER_CELL && !own->is_declared) {
        if (!parse_number(seen->plain, JF_TYPE_I64, bytes))
            note(&own->huge, state, seen->plain);
        else if ((long double)*bytes != (double)*bytes)
            note(&own->inexact, state, seen->plain);
        if (own->type == JF_TYPE_I64)
            return true;
    }
    if (own->type != JF_TYPE_F64 || seen->kind == INTEGER_CELL || isinf(seen->value))
        return parse_number(seen->kind == MISSING_CELL ? "nan" : seen->plain, own->type, bytes);
    memcpy(bytes, &seen->value, sizeof *bytes);
    return true;
}

static outcome put_value(parser *state, int64_t bytes) {
    state->cells++;
    return spool_write(state->source->name, state->spool, &bytes, sizeof bytes);
}

static outcome put_number(parser *state, const char *text, input *own) {
    cell seen;
    int64_t bytes = 0;
    read_cell(state->how, text, &seen);
    if (seen.kind == WORD_CELL)
        return refuse_word(state, text);
    learn_from(state, &seen, text, own);
    if (!encode(state, &seen, own, &bytes))
        return refuse(state, "'%s' is not a value of %s", note(&(seen_cell){0}, state, text)->text,
                      jf_type_name(own->type));
    return put_value(state, bytes);
}

/* ---- Rows ---- */

/* Of a table that is taken whole. */
static outcome put_cell(parser *state, const char *text, size_t column, bool is_last) {
    if (state->is_ragged && *text == '\0')
        return is_last ? SUCCEEDED
                       : refuse(state, "%s", "a cell is empty, in rows of different lengths");
    if (state->is_ragged)
        return put_number(state, text, state->inputs);
    if (*text != '\0' && !state->is_taken[column] && !is_label(&state->chosen, column))
        state->is_taken[column] = state->has_learnt = true;
    return state->is_taken[column] ? put_number(state, text, state->inputs) : SUCCEEDED;
}

/* With no `cells`, all are empty. */
static outcome put_row(parser *state, char *const *cells, size_t width) {
    const choice *chosen = &state->chosen;
    for (size_t k = 0; k < chosen->count; k++) {
        const char *text = cells != NULL ? cells[chosen->of[k].place] : "";
        TRY(chosen->of[k].is_text ? put_value(state, rank_among_strings(state->how->mentions, text))
                                  : put_number(state, text, &state->inputs[k]));
    }
    for (size_t k = 0; chosen->count == 0 && k < width; k++)
        TRY(put_cell(state, cells != NULL ? cells[k] : "", k, k + 1 == width));
    state->rows++;
    return chosen->label_count > 0 ? add_label(state->labels, cells) : SUCCEEDED;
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

/* Only one that is as wide as the table could be of missing values. */
static outcome take_empty_row(parser *state) {
    const row_reader *from = &state->from;
    if (from->width != state->form.width || from->has_mark)
        return SUCCEEDED;
    if (state->how->empty_rows != NULL)
        return *state->how->empty_rows == 'k' ? put_row(state, NULL, from->width) : SUCCEEDED;
    if (state->first_empty_line == 0 && (state->rows > 0 || state->form.has_header))
        state->first_empty_line = from->line;
    return SUCCEEDED;
}

static outcome take_row(parser *state) {
    const row_reader *from = &state->from;
    bool is_comment = false;
    if (from->used == from->width && !(from->starts_with_quote && state->form.width == 1))
        return take_empty_row(state);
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

/* Columns that are folded side by side are one array, and so of one type. */
static void unify_types(parser *state) {
    const input *end = state->inputs + state->chosen.side_by_side;
    bool are_alike = true;
    for (const input *each = state->inputs; each < end; each++)
        are_alike &= each->type == state->inputs->type;
    for (input *each = state->inputs; each < end && !are_alike; each++)
        each->type = JF_TYPE_F64;
    state->has_learnt |= !are_alike;
}

outcome read_rows(parser *state, int64_t most_lines) {
    outcome result = SUCCEEDED;
    state->rows = state->cells = state->first_empty_line = state->doubtful_line = 0;
    state->has_learnt = false;
    fseek(state->spool, 0, SEEK_SET); /* a failure stays in the stream */
    restart_labels(state->labels);
    rows_open(&state->from, state->source, state->how, state->form.delimiter);
    while (result == SUCCEEDED && state->from.line - state->form.first_line < most_lines &&
           next_row(&state->from))
        result = state->from.line >= state->form.first_line ? take_row(state) : SUCCEEDED;
    if (result == SUCCEEDED && state->from.fault != NULL)
        result = refuse(state, "%s", state->from.fault);
    rows_close(&state->from);
    unify_types(state);
    return result;
}
