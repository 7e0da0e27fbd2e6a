#include "files/sample.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files/cells.h"
#include "files/columns.h"

enum {
    SAMPLE_BYTES = 4 << 20
};

/* A word that is no number gone wrong, as 1O, $5, ? and #REF! are. */
static bool is_name(const char *word) {
    size_t letters = 0;
    for (const char *at = word; *at != '\0'; at++)
        letters += isalpha((unsigned char)*at) != 0;
    return isalpha((unsigned char)*word) ||
           (*word != '#' &&
            (letters > 3 || (strlen(word) > 2 && strpbrk(word, "0123456789") == NULL)));
}

static void note_cell(const char *text, size_t column, const cell *seen, row *made) {
    const double value = seen->kind == INTEGER_CELL ? strtod(seen->plain, NULL) : -1;
    const size_t digits = strspn(text + (*text == '-'), "0123456789");
    const bool is_group = column > 0 && made->is_grouped && digits == 3 && is_number(seen);
    const bool has_name = seen->kind == WORD_CELL && is_name(text);
    made->first_number = made->numbers == 0 ? value : made->first_number;
    made->counts_up &= !is_number(seen) || value == made->first_number + (double)made->numbers;
    made->years +=
        value >= 1800 && value <= 2200 && (made->years == 0 || value > made->first_number);
    made->has_zero_group |= is_group && *text == '0';
    made->is_grouped =
        is_group || (column == 0 && seen->kind == INTEGER_CELL && digits <= 3 && *text != '0');
    made->starts_with_name |= has_name && made->numbers + made->words == 0;
    made->starts_with_digit |= column == 0 && (digits > 0 || is_number(seen));
    made->numbers += is_number(seen);
    made->words += seen->kind == WORD_CELL;
    made->names += has_name;
}

/* False if all its cells are empty. */
static bool describe_row(const row_reader *from, sample *all, row *made) {
    char **cells = from->cells;
    *made = (row){from->line,
                  from->next_line,
                  from->width,
                  .is_comment = from->has_mark,
                  .starts_with_quote = from->starts_with_quote,
                  .counts_up = true,
                  .repeats = from->width > 1 && strcmp(cells[0], cells[1]) == 0,
                  .starts_empty = *cells[0] == '\0',
                  .ends_empty = *cells[from->width - 1] == '\0'};
    for (size_t column = 0; column < from->width; column++) {
        cell seen;
        read_cell(from->how, cells[column], &seen);
        note_cell(cells[column], column, &seen, made);
        all->has_mark[seen.decimal_mark == ','] |=
            seen.kind == REAL_CELL && seen.decimal_mark != '\0' && !from->has_mark;
    }
    made->is_named = !all->how->has_no_header &&
                     has_columns(from->how, &(column_names){cells, from->width}, made->numbers > 0);
    return from->used > from->width;
}

/* Of a row that is no comment. */
static void weigh_row(sample *all, row *now, const row *above) {
    now->run = now->numbers == 0                             ? 0
               : above != NULL && above->width == now->width ? above->run + 1
                                                             : 1;
    const bool is_whole = all->delimiter == WHOLE_LINES;
    const bool is_split = now->numbers > 0 && (now->width > 1 || is_whole);
    const bool is_pair = is_split && (is_whole || (above != NULL && above->width == now->width));
    const bool is_after_titles =
        is_split && now->follows_gap && now->words == 0 && all->model->starts_with_name;
    if (is_pair || is_after_titles || !all->has_pair)
        all->model = now;
    all->has_pair |= is_pair;
    all->has_list |= is_split && now->width > 1 && now->words == 0;
    all->rows_with_numbers += now->numbers > 0;
}

/* The model may lack a cell just where others have a word or a number. */
static void compare_with_model(sample *all) {
    const row *model = all->model;
    for (const row *each = all->rows; each < all->end; each++) {
        if (each->is_comment || each->width != model->width ||
            (each->numbers == 0 && each != model))
            continue;
        all->has_words |= each->words > 0 && model->numbers < each->numbers + each->words;
        all->fills_last_column |= !each->ends_empty;
    }
}

void take_sample(const file *source, const reading *how, char delimiter, sample *made) {
    row_reader from;
    const row *above = NULL;
    bool follows_gap = false;
    size_t size = 0, comments = 0;
    made->how = how;
    made->delimiter = delimiter;
    made->model = made->end = made->rows;
    rows_open(&from, source, how, delimiter);
    from.strips_marks = true;
    while (made->end < made->rows + SAMPLE_LINES + MOST_COMMENTS &&
           from.line - (int64_t)comments - SAMPLE_LINES < how->skipped_lines &&
           (size < SAMPLE_BYTES || made->rows_with_numbers < 3) && next_row(&from)) {
        size += from.used;
        comments += from.has_mark;
        if (from.has_mark && comments > MOST_COMMENTS && made->end > made->rows &&
            made->end[-1].is_comment)
            made->end--;
        row *now = made->end;
        const bool is_row = describe_row(&from, made, now);
        now->follows_gap = follows_gap;
        follows_gap = !is_row;
        made->end += is_row;
        if (is_row && !now->is_comment) {
            weigh_row(made, now, above);
            above = now;
        }
    }
    *made->end = (row){0};
    made->is_too_wide = from.width == MOST_CELLS && from.fault != NULL;
    rows_close(&from);
    compare_with_model(made);
}

const row *row_below(const row *above) {
    for (above += above->line > 0; above->is_comment;)
        above++;
    return above;
}
