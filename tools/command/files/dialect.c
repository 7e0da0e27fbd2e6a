/* The first lines are read with each delimiter in turn, and the reading that makes the best table
 * is kept. Only here can a row be left out, as a title: from `first_line` on, what does not fit is
 * refused. */
#include "files/dialect.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files/cells.h"

enum {
    SAMPLE_LINES = 1000,
    MOST_COMMENTS = 100, /* past these, only the last of each run is kept */
    SAMPLE_BYTES = 4 << 20
};

/* What matters of a row that is not empty. Its names are among its words. */
typedef struct row {
    int64_t line, next_line;
    size_t width, numbers, words, names, years;
    double first_number;
    bool is_comment, is_named, follows_gap, starts_with_quote, repeats, counts_up, has_fractions;
    bool starts_empty, starts_with_name, starts_with_digit, ends_empty;
    bool is_grouped, has_zero_group; /* it could be one number, as 1,234 could; as 1,000 must */
} row;

typedef struct trial {
    const reading *how;
    dialect form;
    row rows[SAMPLE_LINES + MOST_COMMENTS + 1], *end;
    const row *model; /* the last with a number that is as wide as the one above; else the last */
    const row *header;
    size_t rows_with_numbers;
    bool has_words; /* beside its numbers */
    bool fills_last_column, is_too_wide;
    bool has_pair, has_list; /* a list is a row of several numbers and no words */
} trial;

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
    made->has_fractions |= seen->decimal_mark != '\0';
    made->starts_with_name |= has_name && made->numbers + made->words == 0;
    made->starts_with_digit |= column == 0 && (digits > 0 || is_number(seen));
    made->numbers += is_number(seen);
    made->words += seen->kind == WORD_CELL;
    made->names += has_name;
}

/* False if all its cells are empty. */
static bool describe_row(const row_reader *from, bool seeks_names, dialect *form, row *made) {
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
        form->has_mark[seen.decimal_mark == ','] |=
            seen.kind == REAL_CELL && seen.decimal_mark != '\0' && !from->has_mark;
    }
    made->is_named = seeks_names &&
                     has_columns(from->how, &(column_names){cells, from->width}, made->numbers > 0);
    return from->used > from->width;
}

static void take_sample(const file *source, const reading *how, trial *made) {
    row_reader from;
    const row *above = NULL;
    bool follows_gap = false;
    rows_open(&from, source, how, made->form.delimiter);
    from.strips_marks = true;
    for (int64_t size = 0, comments = 0;
         made->end < made->rows + SAMPLE_LINES + MOST_COMMENTS &&
         from.line - comments - SAMPLE_LINES < how->skipped_lines &&
         (size < SAMPLE_BYTES || made->rows_with_numbers < 3) && next_row(&from);
         size += (int64_t)from.used) {
        comments += from.has_mark;
        made->end -= from.has_mark && comments > MOST_COMMENTS && made->end > made->rows &&
                     made->end[-1].is_comment;
        row *now = made->end;
        const bool is_row = from.line > how->skipped_lines &&
                            describe_row(&from, !how->has_no_header, &made->form, now);
        now->follows_gap = follows_gap;
        follows_gap = !is_row;
        made->end += is_row;
        if (!is_row || now->is_comment)
            continue;
        const bool is_split = now->numbers > 0 && (now->width > 1 || from.delimiter == WHOLE_LINES);
        const bool is_pair = is_split && (from.delimiter == WHOLE_LINES ||
                                          (above != NULL && above->width == now->width));
        const bool is_after_titles =
            now->follows_gap && is_split && now->words == 0 && made->model->starts_with_name;
        made->model = is_pair || !made->has_pair || is_after_titles ? now : made->model;
        made->has_pair |= is_pair;
        made->has_list |= is_split && now->width > 1 && now->words == 0;
        made->rows_with_numbers += now->numbers > 0;
        made->fills_last_column |=
            now->numbers > 0 && !now->ends_empty && now->width == made->model->width;
        above = now;
    }
    *made->end = (row){0};
    made->fills_last_column |= !made->model->ends_empty;
    made->is_too_wide = from.width == MOST_CELLS && from.fault != NULL;
    for (const row *each = made->rows; each < made->end; each++)
        made->has_words |=
            each->words > 0 && each->width == made->model->width && !each->is_comment &&
            (each == made->model ||
             (each->numbers > 0 && made->model->numbers < each->numbers + each->words));
    rows_close(&from);
}

/* ---- The header ---- */

/* The next that is no comment, or the zeroed one at the end. */
static const row *row_below(const row *above) {
    for (above += above->line > 0; above->is_comment;)
        above++;
    return above;
}

/* The width of a table under that header, or 0 if it has none. A delimiter may end each line. R
 * gives no name to the rows' labels, which it quotes, nor does pandas where it prints them. */
static size_t width_under(const trial *of, const row *header, const row *data) {
    const bool counts = data->first_number >= 0 && data->first_number <= 1 &&
                        row_below(data)->first_number == data->first_number + 1;
    const bool has_labels =
        of->how->has_header || (header->starts_with_quote && data->starts_with_quote) ||
        (of->form.delimiter == BLANKS && header->width > 1 && data->starts_with_digit && counts);
    if (data->line == 0 || header->width == data->width)
        return header->width;
    const bool fits = header->width + 1 == data->width
                          ? !of->fills_last_column || (has_labels && !header->is_comment)
                          : header->width == data->width + 1 && header->ends_empty;
    return fits ? data->width : 0;
}

static size_t table_width(const trial *of, const row *header) {
    const size_t width = width_under(of, header, row_below(header));
    return width > 0 ? width : width_under(of, header, of->model);
}

/* Above numbers alone, a row that starts with a name may yet be a title. */
static bool is_data(const trial *of, const row *each) {
    return !each->is_comment && each->numbers > 0 && each->width == of->model->width &&
           (of->has_words || !each->starts_with_name);
}

/* The first row with the names that are asked for. A comment or a title gives way to a later one.
 */
static const row *find_named_header(const trial *of) {
    const row *best = NULL;
    bool is_past_data = false;
    for (const row *each = of->rows; each < of->end; each++) {
        const bool is_plain = !each->is_comment && each->numbers == 0;
        if (each->is_named && table_width(of, each) > (of->form.delimiter != WHOLE_LINES) &&
            (best == NULL
                 ? is_plain || !is_past_data
                 : is_plain && (best->is_comment || (best->words == 1 && each->words > 1))))
            best = each;
        else if (is_data(of, each))
            is_past_data = true;
        if (is_past_data && (best != NULL || !of->has_words))
            break;
    }
    return best;
}

/* Where any row of words could be data, the first that is all names. Above numbers alone it is the
 * last, but for one that could be a row of words for what is missing. */
static const row *find_header(const trial *of) {
    const row *model = of->model, *best = NULL;
    for (const row *each = of->rows; each < of->end; each++) {
        const bool has_whole_header =
            best != NULL && !best->is_comment && best->words >= model->numbers;
        if (is_data(of, each) || (has_whole_header && !each->is_comment && each->numbers > 0 &&
                                  each->width == model->width))
            break;
        const bool is_full = each->names == each->words &&
                             each->words + each->starts_empty >= model->words + model->numbers;
        const bool replaces = best == NULL || best->is_comment ||
                              (!each->is_comment && !of->has_words &&
                               (model->width == 1 ? each->follows_gap
                                                  : each->words >= best->words && !each->repeats));
        if (replaces && each->numbers == 0 && each->names > 0 && (!of->has_words || is_full) &&
            width_under(of, each, each->width == model->width ? model : row_below(each)) ==
                model->width)
            best = each;
    }
    return best;
}

static bool is_title(const trial *of, const row *each) {
    return each->width != of->model->width && each->names > 0 &&
           (each->numbers == 0 || (!of->has_words && each->starts_with_name));
}

static void lay_out(const reading *how, trial *made) {
    dialect *form = &made->form;
    const row *first = made->rows->is_comment ? row_below(made->rows) : made->rows;
    const row *header = how->has_header && first->line > 0 ? first : find_named_header(made);
    form->is_named = header != NULL;
    header = header != NULL || how->has_no_header ? header : find_header(made);
    form->has_header = header != NULL && !header->is_comment;
    form->first_line = form->is_named || form->has_header
                           ? header->next_line
                           : how->skipped_lines + (how->skipped_lines < INT64_MAX);
    first = form->has_header ? row_below(header) : first;
    for (; !form->is_named && !how->has_no_header && is_title(made, first) &&
           (!form->has_header || (!made->has_words && first->numbers == 0));
         first = row_below(first))
        form->first_line = first->next_line;
    made->header = header;
    form->width = header == NULL                  ? first->width
                  : table_width(made, header) > 0 ? table_width(made, header)
                                                  : header->width;
    form->starts_with_digit = made->model->starts_with_digit;
}

/* ---- The delimiter ---- */

/* A longer number wins, and of equals the first in DELIMITERS. */
static int64_t rank_of(const trial *of, const trial *whole) {
    const row *model = of->model;
    const bool is_table = of->has_pair && (of->has_list || !whole->has_pair ||
                                           model->next_line >= whole->model->next_line);
    const bool fits_header =
        of->form.has_header && of->header->width == model->width && model->width > 1;
    const int64_t tier = of->is_too_wide || (of->form.is_named && of->header->is_named) ? 5
                         : is_table && of != whole                                      ? 4
                         : of->has_list                                                 ? 3
                         : of->has_pair                                                 ? 2
                                        : model->width > 1;
    return tier << 60 |
           (tier == 4 ? model->next_line << 2 | fits_header << 1 | (model->words == 0) : 0);
}

static const char DELIMITERS[] = {WHOLE_LINES, '\t', ';', ',', BLANKS};

/* Lines such as 1,5 are single numbers, unless a header or a flag says that they are two. */
static const trial *choose(const reading *how, const trial *trials) {
    const trial *whole = trials, *best = trials + 1;
    for (const trial *each = best; each < trials + sizeof DELIMITERS; each++)
        best = rank_of(each, whole) > rank_of(best, whole) ? each : best;
    const char delimiter = best->form.delimiter;
    const bool is_mark =
        (how->decimal != NULL && *how->decimal == delimiter) ||
        (how->thousands != NULL && (*how->thousands == 's' ? ' ' : *how->thousands) == delimiter);
    const bool may_be_mark =
        delimiter == ',' && how->decimal == NULL && how->by == NULL &&
        (how->columns == NULL || strchr(how->columns, '2') == NULL) &&
        (best->header == NULL || best->header->width == 1 || row_below(best->header)->width == 1);
    const bool are_single =
        whole->rows_with_numbers > 0 && whole->rows_with_numbers >= best->rows_with_numbers;
    const bool is_named = best->form.is_named && best->header->is_named;
    return rank_of(best, whole) == 0 || rank_of(whole, whole) > rank_of(best, whole) ||
                   (are_single && !is_named && (is_mark || may_be_mark))
               ? whole
               : best;
}

/* ---- What the rules can't settle ---- */

static outcome check_thousands(const file *source, const trial *of) {
    const row *grouped = NULL;
    bool are_all = true, has_sign = false;
    for (const row *each = of->rows; each < of->end; each++) {
        const bool is_data = each->line >= of->form.first_line && !each->is_comment;
        has_sign |= !each->is_comment &&
                    (each->width != of->model->width || (each->is_grouped && of->form.has_mark[1]));
        are_all &= !is_data || each->width == 1 || each->is_grouped;
        grouped = is_data && each->width > 1 &&
                          (grouped == NULL ? each->is_grouped || each->has_zero_group
                                           : each->has_zero_group && !grouped->has_zero_group)
                      ? each
                      : grouped;
    }
    const char *mark = of->form.delimiter == ',' ? "," : "space";
    if (grouped != NULL && (grouped->has_zero_group || (are_all && has_sign)))
        return refuse_line(source, grouped->line,
                           "this may be a number with its thousands marked, or several numbers: "
                           "give --thousands %s or --delimiter %s",
                           mark, mark);
    return SUCCEEDED;
}

/* pandas calls columns that have no names 0, 1, 2, and people call them after years. */
static outcome check_first_row(const file *source, const reading *how, const trial *of) {
    const row *first = of->rows;
    while (first < of->end &&
           (first->is_comment || (first->line < of->form.first_line && first != of->header)))
        first++;
    const row *next = row_below(first);
    const char *dot = strrchr(source->name, '.');
    const bool may_be_pandas = (of->form.delimiter == ',' && first->width > 2) ||
                               (dot != NULL && strcasecmp(dot, ".csv") == 0);
    const bool numbers_columns = may_be_pandas && first->words == 0 && first->numbers > 0 &&
                                 first->counts_up && first->first_number == 0 &&
                                 next->first_number != (double)first->numbers &&
                                 next->width == first->width;
    const bool has_years =
        first->years > 1 && first->years == first->numbers && next->years < next->numbers;
    const char *list = how->by != NULL ? how->by : how->columns;
    const bool is_all_text = of->rows_with_numbers == 0 && of->has_words && list != NULL &&
                             isdigit((unsigned char)*list);
    if (next->line > 0 && (of->form.has_header ? is_all_text
                                               : numbers_columns || has_years ||
                                                     (!of->has_words && first->starts_with_name &&
                                                      first->width > 1 && list != NULL)))
        return refuse_line(source, first->line, "%s",
                           "this may be a header or a row: give --header or --no-header");
    return SUCCEEDED;
}

static outcome read_names(const file *source, const reading *how, const trial *of,
                          column_names *names) {
    row_reader from;
    rows_open(&from, source, how, of->form.delimiter);
    from.strips_marks = true;
    while (next_row(&from) && from.line < of->header->line)
        continue;
    const size_t width = of->form.width, shift = width > from.width && of->fills_last_column;
    bool has_all = from.fault == NULL;
    for (size_t column = 0, length = 0; has_all && column < width; column++) {
        const char *name =
            trim(column - shift < from.width ? from.cells[column - shift] : "", &length);
        has_all = add_name(names, name, length);
    }
    rows_close(&from);
    return has_all ? SUCCEEDED : fail("out of memory");
}

static outcome settle(const file *source, const reading *how, trial *trials, dialect *found) {
    const char *given = how->delimiter;
    for (size_t k = 0; k < (given != NULL ? 1 : sizeof DELIMITERS); k++) {
        trials[k].form.delimiter = (char)(given == NULL      ? DELIMITERS[k]
                                          : *given == 's'    ? BLANKS
                                          : given[1] != '\0' ? '\t'
                                                             : *given);
        trials[k].how = how;
        trials[k].model = trials[k].end = trials[k].rows;
        take_sample(source, how, &trials[k]);
        lay_out(how, &trials[k]);
    }
    const trial *best = given != NULL ? trials : choose(how, trials);
    const char delimiter = best->form.delimiter;
    *found = best->form;
    if (given == NULL && (delimiter == ',' || delimiter == BLANKS) && best->header == NULL)
        TRY(check_thousands(source, best));
    if (!found->is_named && !how->has_no_header && !how->is_plain)
        TRY(check_first_row(source, how, best));
    return best->header != NULL ? read_names(source, how, best, &found->names) : SUCCEEDED;
}

outcome find_dialect(const file *source, const reading *how, dialect *found) {
    trial *trials = calloc(sizeof DELIMITERS, sizeof *trials);
    const outcome result =
        trials != NULL ? settle(source, how, trials, found) : fail("out of memory");
    free(trials);
    return result;
}
