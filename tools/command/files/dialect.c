/* The first lines are read with each delimiter in turn, and the reading that makes the best table
 * is kept. */
#include "files/dialect.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files/cells.h"
#include "files/header.h"

/* Of equals, the first wins. */
static const char DELIMITERS[] = {WHOLE_LINES, '\t', ';', ',', BLANKS};
enum {
    DELIMITER_COUNT = sizeof DELIMITERS
};

typedef struct trial {
    sample lines;
    heading top;
} trial;

/* ---- The delimiter ---- */

/* What a delimiter makes of the lines, from the worst to the best. */
typedef enum fit {
    NOTHING,
    CELLS,
    ONE_COLUMN,
    LIST,
    TABLE,
    NAMED_TABLE
} fit;

static fit fit_of(const trial *of, const trial *whole) {
    const sample *lines = &of->lines;
    const bool outlasts_column =
        !whole->lines.has_pair || lines->model->next_line >= whole->lines.model->next_line;
    if (lines->is_too_wide || (of->top.is_certain && of->top.header->is_named))
        return NAMED_TABLE;
    if (of != whole && lines->has_pair && (lines->has_list || outlasts_column))
        return TABLE;
    return lines->has_list           ? LIST
           : lines->has_pair         ? ONE_COLUMN
           : lines->model->width > 1 ? CELLS
                                     : NOTHING;
}

static bool has_rare_delimiter(const trial *of) {
    return of->lines.delimiter == '\t' || of->lines.delimiter == ';';
}

static bool has_full_header(const trial *of) {
    const row *header = of->top.header;
    return header != NULL && !header->is_comment && header->width == of->lines.model->width;
}

/* The first rule that tells two tables apart decides. */
static bool is_better_table(const trial *one, const trial *other) {
    const row *own = one->lines.model, *others = other->lines.model;
    if (own->next_line != others->next_line)
        return own->next_line > others->next_line; /* it ends later */
    if (has_rare_delimiter(one) != has_rare_delimiter(other))
        return has_rare_delimiter(one); /* which numbers and words seldom hold */
    if (own->run != others->run)
        return own->run > others->run; /* it starts sooner */
    if (has_full_header(one) != has_full_header(other))
        return has_full_header(one);
    return own->words == 0 && others->words > 0;
}

static bool is_better(const trial *one, const trial *other, const trial *whole) {
    const fit own = fit_of(one, whole), others = fit_of(other, whole);
    return own > others || (own == TABLE && others == TABLE && is_better_table(one, other));
}

static char letter_of(const char *name) {
    return (char)(name == NULL ? '?' : *name == 's' ? BLANKS : name[1] != '\0' ? '\t' : *name);
}

/* Lines such as 1,5 are single numbers, unless a header or a flag says that they are two. */
static bool cuts_numbers(const reading *how, const trial *of, const trial *whole) {
    const char delimiter = of->lines.delimiter;
    const row *header = of->top.header;
    const size_t single_numbers = whole->lines.rows_with_numbers;
    if (single_numbers == 0 || single_numbers < of->lines.rows_with_numbers ||
        fit_of(of, whole) == NAMED_TABLE)
        return false;
    if (delimiter == letter_of(how->decimal) || delimiter == letter_of(how->thousands))
        return true;
    const bool wants_second =
        how->by != NULL || (how->columns != NULL && strchr(how->columns, '2') != NULL);
    const bool has_two_names = header != NULL && header->width > 1 && row_below(header)->width != 1;
    return delimiter == ',' && how->decimal == NULL && !wants_second && !has_two_names;
}

static const trial *choose(const reading *how, const trial *trials) {
    const trial *whole = trials, *best = trials + 1;
    for (const trial *each = best; each < trials + DELIMITER_COUNT; each++)
        best = is_better(each, best, whole) ? each : best;
    return fit_of(best, whole) == NOTHING || is_better(whole, best, whole) ||
                   cuts_numbers(how, best, whole)
               ? whole
               : best;
}

/* ---- What the rules can't settle ---- */

/* No list has 1 and then 000. Rows such as 1,234 are doubtful only if all are, and something else
 * is odd too. */
static outcome check_thousands(const file *source, const trial *of) {
    const sample *lines = &of->lines;
    const row *grouped = NULL, *certain = NULL;
    bool are_all_grouped = true, is_odd = false;
    for (const row *each = lines->end; each-- > lines->rows;) {
        is_odd |= !each->is_comment &&
                  (each->width != lines->model->width || (each->is_grouped && lines->has_mark[1]));
        if (each->is_comment || each->line < of->top.first_line || each->width == 1)
            continue;
        are_all_grouped &= each->is_grouped;
        grouped = each;
        certain = each->has_zero_group ? each : certain;
    }
    const row *doubtful = certain != NULL ? certain : are_all_grouped && is_odd ? grouped : NULL;
    const char *mark = lines->delimiter == ',' ? "," : "space";
    if (doubtful != NULL)
        return refuse_line(source, doubtful->line,
                           "this may be a number with its thousands marked, or several numbers: "
                           "give --thousands %s or --delimiter %s",
                           mark, mark);
    return SUCCEEDED;
}

/* pandas calls columns that have no names 0, 1, 2, and people call them after years. */
static bool may_be_header(const file *source, const sample *lines, const row *first) {
    const row *next = row_below(first);
    const char *dot = strrchr(source->name, '.');
    const bool may_be_pandas = (lines->delimiter == ',' && first->width > 2) ||
                               (dot != NULL && strcasecmp(dot, ".csv") == 0);
    const bool counts_columns =
        first->words == 0 && first->numbers > 0 && first->counts_up && first->first_number == 0;
    if (may_be_pandas && counts_columns && next->width == first->width)
        return next->first_number != (double)first->numbers;
    return first->years > 1 && first->years == first->numbers && next->years < next->numbers;
}

/* A column that is chosen by its number would not show that its row has words where others don't,
 * or that its name is a label. */
static outcome check_first_row(const file *source, const trial *of, bool has_header) {
    const sample *lines = &of->lines;
    const row *first = has_header ? of->top.header : lines->rows;
    while (!has_header && first < lines->end &&
           (first->is_comment || first->line < of->top.first_line))
        first++;
    const char *list = lines->how->by != NULL ? lines->how->by : lines->how->columns;
    const bool is_by_number = list != NULL && isdigit((unsigned char)*list);
    const bool is_doubtful =
        has_header
            ? is_by_number && lines->has_words && lines->rows_with_numbers == 0
            : may_be_header(source, lines, first) || (is_by_number && !lines->has_words &&
                                                      first->starts_with_name && first->width > 1);
    if (is_doubtful && row_below(first)->line > 0)
        return refuse_line(source, first->line, "%s",
                           "this may be a header or a row: give --header or --no-header");
    return SUCCEEDED;
}

/* ---- The whole ---- */

static outcome read_names(const file *source, const reading *how, const trial *of,
                          column_names *names) {
    row_reader from;
    rows_open(&from, source, how, of->lines.delimiter);
    from.strips_marks = true;
    while (next_row(&from) && from.line < of->top.header->line)
        continue;
    const size_t width = of->top.width, shift = width > from.width && of->lines.fills_last_column;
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
    const bool is_given = how->delimiter != NULL;
    for (size_t k = 0; k < (is_given ? 1 : DELIMITER_COUNT); k++) {
        take_sample(source, how, (char)(is_given ? letter_of(how->delimiter) : DELIMITERS[k]),
                    &trials[k].lines);
        trials[k].top = find_heading(&trials[k].lines);
    }
    const trial *best = is_given ? trials : choose(how, trials);
    const row *header = best->top.header;
    *found = (dialect){best->lines.delimiter,
                       best->top.width,
                       best->top.first_line,
                       .has_header = header != NULL && !header->is_comment,
                       .is_certain = best->top.is_certain,
                       .starts_with_digit = best->lines.model->starts_with_digit,
                       .has_mark = {best->lines.has_mark[0], best->lines.has_mark[1]}};
    if (!is_given && header == NULL && (found->delimiter == ',' || found->delimiter == BLANKS))
        TRY(check_thousands(source, best));
    if (!found->is_certain && !how->has_no_header && !how->is_plain)
        TRY(check_first_row(source, best, found->has_header));
    return header != NULL ? read_names(source, how, best, &found->names) : SUCCEEDED;
}

outcome find_dialect(const file *source, const reading *how, dialect *found) {
    trial *trials = calloc(DELIMITER_COUNT, sizeof *trials);
    const outcome result =
        trials != NULL ? settle(source, how, trials, found) : fail("out of memory");
    free(trials);
    return result;
}
