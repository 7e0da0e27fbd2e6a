/* Each delimiter is tried on the first rows, and the one that makes most of them numbers wins. Only
 * here can a row be left out, as a title: from `first_line` on, what does not fit is refused. */
#include "files/dialect.h"

#include <inttypes.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 200,
    SAMPLE_CELLS = 1 << 20
};

/* Of equals, the first wins. */
static const char DELIMITERS[] = {WHOLE_LINES, '\t', ';', ',', BLANKS};

typedef struct row {
    int64_t line, next_line;
    size_t width, numbers, words;
    size_t near_numbers; /* among the words */
    bool is_comment, starts_with_word, starts_in_first;
} row;

typedef struct sample {
    row rows[SAMPLE_ROWS];
    size_t count;
} sample;

bool is_near_number(const char *word) {
    static const char *const missing[] = {"na",      "n/a",     "#n/a",  "null", "none", "nil",
                                          "missing", "unknown", "error", "-",    "?"};
    for (size_t k = 0; k < sizeof missing / sizeof missing[0]; k++)
        if (strcasecmp(word, missing[k]) == 0)
            return true;
    size_t digits = 0, letters = 0;
    for (const char *at = word; *at != '\0'; at++) {
        digits += *at >= '0' && *at <= '9';
        letters += (*at | ' ') >= 'a' && (*at | ' ') <= 'z';
    }
    const bool starts_with_letter = (*word | ' ') >= 'a' && (*word | ' ') <= 'z';
    return word[0] == '#' || (digits > 0 && letters <= 3 && !starts_with_letter);
}

/* Rows that are all empty are left out. With `names`, keeps the row's cells there. */
static bool scan_row(scanner *text, row *found, column_names *names) {
    cell next;
    *found = (row){0};
    while (found->width < SAMPLE_CELLS && scan_cell(text, &next)) {
        if (next.column == 0)
            *found = (row){.line = next.line,
                           .is_comment = next.is_in_comment,
                           .starts_in_first = next.kind != EMPTY_CELL};
        found->starts_with_word |= next.kind == WORD_CELL && found->numbers == 0;
        found->numbers += next.kind == INTEGER_CELL || next.kind == REAL_CELL;
        found->words += next.kind == WORD_CELL;
        found->near_numbers += next.kind == WORD_CELL && is_near_number(next.text);
        found->width = next.column + 1;
        found->next_line = text->line + (text->ahead == EOF);
        if (names != NULL && next.column < MOST_NAMES) {
            snprintf(names->of[next.column], LONGEST_NAME + 1, "%.*s", LONGEST_NAME, next.text);
            names->count = found->width;
        }
        if (next.ends_row && found->numbers + found->words > 0)
            return true;
    }
    return found->width == SAMPLE_CELLS;
}

static void take_sample(scanner *text, const file *source, char delimiter, sample *taken) {
    scanner_start(text, source, delimiter);
    for (taken->count = 0;
         taken->count < SAMPLE_ROWS && scan_row(text, &taken->rows[taken->count], NULL);)
        if (taken->rows[taken->count++].width == SAMPLE_CELLS)
            break;
}

static bool is_text_row(const row *of) {
    return of->numbers == 0 && of->near_numbers < of->words;
}

/* ---- The delimiter ---- */

typedef struct score {
    size_t rows_of_numbers, rows_with_numbers, split_rows;
    int64_t first_split_line;
    bool splits_last_row, splits_header;
} score;

static score try_delimiter(scanner *text, const file *source, char delimiter) {
    sample taken;
    score counts = {0};
    take_sample(text, source, delimiter, &taken);
    for (const row *each = taken.rows; each < taken.rows + taken.count; each++) {
        counts.rows_of_numbers += each->words == 0;
        if (counts.rows_with_numbers == 0 && each->numbers == 0)
            counts.splits_header = is_text_row(each) && each->width > 1;
        counts.splits_last_row = each->width > 1;
        counts.rows_with_numbers += each->numbers > 0;
        if (each->numbers > 0 && each->width > 1 && counts.split_rows++ == 0)
            counts.first_split_line = each->line;
    }
    return counts;
}

/* Where columns of words leave few rows of numbers alone, the first that splits most rows wins; so
 * does one that splits the header, against blanks. With no numbers at all, there is only the header
 * to go by. */
static size_t best_delimiter(const score *scores) {
    size_t best = 0;
    size_t rows = 0;
    for (size_t k = 0; k < sizeof DELIMITERS; k++) {
        best = scores[k].rows_of_numbers > scores[best].rows_of_numbers ? k : best;
        rows = scores[k].rows_with_numbers > rows ? scores[k].rows_with_numbers : rows;
    }
    for (size_t k = 0; rows == 0 && DELIMITERS[k] != BLANKS; k++)
        if (scores[k].splits_last_row)
            return k;
    const bool has_words = 2 * scores[best].rows_of_numbers < rows;
    for (size_t k = 0; (has_words || DELIMITERS[best] == BLANKS) && k < sizeof DELIMITERS; k++)
        if (2 * scores[k].split_rows >= rows &&
            (has_words || (scores[k].splits_header && DELIMITERS[k] != ',')))
            return k;
    return best;
}

static outcome read_delimiter(const char *name, char *delimiter) {
    if (strcmp(name, "tab") == 0 || strcmp(name, "\\t") == 0)
        name = "\t";
    if (strcmp(name, "space") == 0)
        name = " ";
    if (strlen(name) != 1 || strchr("\t ,;:|", name[0]) == NULL)
        return misuse("--delimiter is one of , ; : | tab and space, not '%s'", name);
    *delimiter = name[0];
    return SUCCEEDED;
}

/* ---- The header ---- */

/* The first row that has the columns asked for. A title or a comment may have their names too, so a
 * better one is taken if it comes before the data. Unless --column asks, it must look like a header
 * too. */
static bool find_named_header(const file *source, const reading *how, dialect *found) {
    row next, best = {0};
    scanner_start(&found->text, source, found->delimiter);
    found->text.reads_comments = true;
    for (size_t k = 0; k < SAMPLE_ROWS && scan_row(&found->text, &next, &found->names); k++) {
        if (!next.is_comment && (next.words == 0 || (best.line > 0 && next.numbers > 0)))
            break;
        if (next.words > 0 && (how->columns != NULL || is_text_row(&next)) &&
            has_columns(how, &found->names) &&
            (best.line == 0 || best.is_comment || (!next.is_comment && next.words > best.words)))
            best = next;
    }
    found->first_line = best.line;
    return best.line > 0 && (how->columns != NULL || next.width == best.width);
}

/* The width of most rows that have numbers, by Boyer and Moore's vote. */
static size_t usual_width(const sample *taken) {
    size_t width = 0, lead = 0;
    for (const row *each = taken->rows; each < taken->rows + taken->count; each++) {
        if (each->numbers == 0)
            continue;
        width = lead == 0 ? each->width : width;
        lead = each->width == width ? lead + 1 : lead - 1;
    }
    return width;
}

static bool has_columns_of_words(const sample *taken) {
    size_t pure = 0, mixed = 0;
    for (const row *each = taken->rows; each < taken->rows + taken->count; each++)
        *(each->words == 0 ? &pure : &mixed) += each->numbers > 0;
    return mixed > pure;
}

/* Any row of words could be data there, so the header is the first that is full, and no row with a
 * number is a title unless it is narrower or wider and that header follows. */
static size_t find_data_among_words(const sample *taken) {
    const size_t width = usual_width(taken);
    size_t first = taken->count;
    for (size_t k = 0; k < taken->count; k++) {
        const row *each = &taken->rows[k];
        if (each->width == width && is_text_row(each) && each->words + 1 >= width &&
            (each->words == width || !each->starts_in_first))
            return k + 1;
        first = first == taken->count && !is_text_row(each) ? k : first;
        if (each->width == width)
            return first < k ? first : k;
    }
    return first;
}

/* The data starts with the first row of numbers alone. Rows before it are titles, unless they could
 * be data and no full header comes between. */
static size_t find_data(const sample *taken) {
    const row *rows = taken->rows;
    size_t first = 0;
    if (has_columns_of_words(taken))
        return find_data_among_words(taken);
    while (first < taken->count && rows[first].words > 0)
        first++;
    const size_t width = first < taken->count ? rows[first].width
                         : taken->count > 0   ? rows[first - 1].width
                                              : 0;
    for (size_t k = first; k-- > 0 && !(is_text_row(&rows[k]) && rows[k].words == width);) {
        const row *above = &rows[k];
        if (!is_text_row(above) && (above->width == width || !above->starts_with_word ||
                                    above->near_numbers == above->words))
            first = k;
    }
    return first;
}

/* Reads the last row that starts before `line`, comments included. */
static row read_row_before(const file *source, int64_t line, dialect *found) {
    row next, last = {0};
    for (int round = 0; round < 2; round++) {
        scanner_start(&found->text, source, found->delimiter);
        found->text.reads_comments = true;
        while (scan_row(&found->text, &next, &found->names) && next.line < line) {
            if (round == 1 && next.line == last.line)
                return last;
            last = round == 0 ? next : last;
        }
    }
    return last;
}

static void find_header(const file *source, const reading *how, dialect *found) {
    found->title_width = 0;
    if (find_named_header(source, how, found)) {
        const row header = read_row_before(source, found->first_line + 1, found);
        found->first_line = header.next_line;
        found->width = header.width;
        found->header_line = header.is_comment ? 0 : header.line;
        return;
    }
    sample taken;
    take_sample(&found->text, source, found->delimiter, &taken);
    const size_t first = find_data(&taken);
    const row *data = first < taken.count ? &taken.rows[first] : NULL;
    const row *above = first > 0 ? &taken.rows[first - 1] : NULL;
    found->width = data != NULL ? data->width : above != NULL ? above->width : 0;
    /* Empty cells just under the header are data too. */
    found->first_line = above != NULL ? above->next_line : 1;

    const bool is_above = above != NULL && above->width == found->width;
    const row header = read_row_before(source,
                                       is_above       ? above->line + 1
                                       : data != NULL ? data->line
                                                      : 0,
                                       found);
    if (header.width != found->width || !is_text_row(&header))
        found->names.count = 0;
    found->header_line = found->names.count == 0 || header.is_comment ? 0 : header.line;
    if (found->names.count == 0 && above != NULL && is_text_row(above)) {
        found->title_line = above->line;
        found->title_width = above->width;
    }
}

/* 1,5 is one number or two, and only a header can tell which. */
static outcome settle_commas(const file *source, const reading *how, int64_t line, dialect *found) {
    found->delimiter = ',';
    find_header(source, how, found);
    if (how->decimal != NULL ? how->decimal[0] == '.' : found->names.count == 2)
        return SUCCEEDED;
    found->delimiter = WHOLE_LINES;
    find_header(source, how, found);
    if (how->decimal != NULL || has_columns(how, &found->names))
        return SUCCEEDED;
    return fail("%s:%" PRId64
                ": the comma may split two numbers, or be a decimal comma: say which, with "
                "--delimiter , or --decimal ,",
                source->name, line);
}

outcome find_dialect(const file *source, const reading *how, dialect *found) {
    if (how->decimal != NULL && strcmp(how->decimal, ".") != 0 && strcmp(how->decimal, ",") != 0)
        return misuse("--decimal is . or , but not '%s'", how->decimal);
    if (how->delimiter != NULL) {
        TRY(read_delimiter(how->delimiter, &found->delimiter));
    } else {
        score scores[sizeof DELIMITERS];
        for (size_t k = 0; k < sizeof DELIMITERS; k++)
            scores[k] = try_delimiter(&found->text, source, DELIMITERS[k]);
        score *commas =
            &scores[(const char *)memchr(DELIMITERS, ',', sizeof DELIMITERS) - DELIMITERS];
        if (how->decimal != NULL && how->decimal[0] == ',' && commas->rows_of_numbers == 0)
            commas->split_rows = 0;
        found->delimiter = DELIMITERS[best_delimiter(scores)];
        if (found->delimiter == WHOLE_LINES && commas->split_rows > 0 &&
            commas->rows_of_numbers >= scores[0].rows_of_numbers)
            return settle_commas(source, how, commas->first_split_line, found);
    }
    find_header(source, how, found);
    return SUCCEEDED;
}
