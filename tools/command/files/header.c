#include "files/header.h"

/* R gives no name to the rows' labels, which it quotes, nor does pandas where it prints them. */
static bool has_labels(const sample *of, const row *header, const row *data) {
    const bool counts = data->starts_with_digit &&
                        (data->first_number == 0 || data->first_number == 1) &&
                        row_below(data)->first_number == data->first_number + 1;
    return !header->is_comment &&
           (of->how->has_header || (header->starts_with_quote && data->starts_with_quote) ||
            (of->delimiter == BLANKS && header->width > 1 && counts));
}

/* The width of a table of such rows under that header, or 0. A delimiter may end each line. */
static size_t width_under(const sample *of, const row *header, const row *data) {
    if (data->line == 0 || header->width == data->width)
        return header->width;
    if (header->width + 1 == data->width)
        return !of->fills_last_column || has_labels(of, header, data) ? data->width : 0;
    return header->width == data->width + 1 && header->ends_empty ? data->width : 0;
}

static size_t table_width(const sample *of, const row *header) {
    const size_t width = width_under(of, header, row_below(header));
    return width > 0 ? width : width_under(of, header, of->model);
}

static bool has_numbers_like_model(const sample *of, const row *each) {
    return !each->is_comment && each->numbers > 0 && each->width == of->model->width;
}

/* Above numbers alone, a row that starts with a name may yet be a title. */
static bool is_data(const sample *of, const row *each) {
    return has_numbers_like_model(of, each) && (of->has_words || !each->starts_with_name);
}

/* The first with the names that are asked for, unless that is a comment or a title of one word. */
static const row *find_named_header(const sample *of) {
    const row *best = NULL;
    bool is_past_data = false;
    for (const row *each = of->rows; each < of->end; each++) {
        const bool is_plain = !each->is_comment && each->numbers == 0;
        const bool is_better =
            best == NULL ? is_plain || !is_past_data
                         : is_plain && (best->is_comment || (best->words == 1 && each->words > 1));
        const size_t narrowest = of->delimiter == WHOLE_LINES ? 1 : 2;
        if (each->is_named && is_better && table_width(of, each) >= narrowest)
            best = each;
        else
            is_past_data |= is_data(of, each);
        if (is_past_data && (best != NULL || !of->has_words))
            break;
    }
    return best;
}

/* Where any row of words could be data, it must name every column. */
static bool could_be_header(const sample *of, const row *each) {
    const row *model = of->model;
    const bool is_full = each->names == each->words &&
                         each->words + each->starts_empty >= model->words + model->numbers;
    return each->numbers == 0 && each->names > 0 && (is_full || !of->has_words) &&
           width_under(of, each, each->width == model->width ? model : row_below(each)) ==
               model->width;
}

/* Above numbers alone, the earlier was a title, unless the later could be words for what is
 * missing. */
static bool replaces(const sample *of, const row *later, const row *earlier) {
    if (earlier == NULL || earlier->is_comment)
        return true;
    if (later->is_comment || of->has_words)
        return false;
    return of->model->width == 1 ? later->follows_gap
                                 : later->words >= earlier->words && !later->repeats;
}

static const row *find_header(const sample *of) {
    const row *best = NULL;
    for (const row *each = of->rows; each < of->end && !is_data(of, each); each++) {
        if (best != NULL && !best->is_comment && best->words >= of->model->numbers &&
            has_numbers_like_model(of, each))
            break;
        if (could_be_header(of, each) && replaces(of, each, best))
            best = each;
    }
    return best;
}

static bool is_title(const sample *of, const row *each, bool is_under_header) {
    if (each->width == of->model->width || each->names == 0)
        return false;
    return is_under_header ? each->numbers == 0 && !of->has_words
                           : each->numbers == 0 || (each->starts_with_name && !of->has_words);
}

heading find_heading(const sample *of) {
    const row *first = of->rows->is_comment ? row_below(of->rows) : of->rows;
    heading found = {of->how->has_header && first->line > 0 ? first : find_named_header(of),
                     .first_line = 1};
    const bool guesses = found.header == NULL && !of->how->has_no_header;
    found.is_certain = found.header != NULL;
    found.header = guesses ? find_header(of) : found.header;
    const bool is_under_header =
        found.is_certain || (found.header != NULL && !found.header->is_comment);
    if (is_under_header) {
        found.first_line = found.header->next_line;
        first = row_below(found.header);
    }
    for (; guesses && is_title(of, first, is_under_header); first = row_below(first))
        found.first_line = first->next_line;
    found.width = found.header != NULL ? table_width(of, found.header) : first->width;
    found.width = found.width == 0 && found.header != NULL ? found.header->width : found.width;
    return found;
}
