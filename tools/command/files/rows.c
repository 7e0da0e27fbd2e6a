#include "files/rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "files/cells.h"

enum {
    LONGEST_ROW = 64 << 20,
    READ_SIZE = 256 << 10,
    SHORT_CELL = 16 /* is copied with no branch on its length; every buffer has the slack */
};

static const char TOO_LONG[] = "a row is past the limit of 64 MiB; break it into lines";

void rows_open(row_reader *rows, const file *source, const reading *how, char delimiter) {
    const size_t room = (source->size < LONGEST_ROW ? (size_t)source->size : LONGEST_ROW) + 2;
    *rows = (row_reader){source, how, delimiter, .next_line = 1, .room = room};
    rows->offset = source->head_size >= 3 && memcmp(source->head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    rows->bytes = calloc(room + SHORT_CELL, 1);
    rows->text = malloc(room + SHORT_CELL);
    rows->cells = malloc((room < MOST_CELLS ? room : MOST_CELLS) * sizeof *rows->cells);
    rows->fault = rows->bytes && rows->text && rows->cells ? NULL : "out of memory";
    csv_init(&rows->parser, delimiter == BLANKS ? CSV_EMPTY_IS_NULL : 0);
    csv_set_delim(&rows->parser, (unsigned char)delimiter);
    csv_set_blk_size(&rows->parser, room < READ_SIZE ? room + SHORT_CELL : READ_SIZE);
    if (how->quote != NULL)
        csv_set_quote(&rows->parser, how->quote[1] == '\0' ? (unsigned char)how->quote[0] : '\1');
}

void rows_close(row_reader *rows) {
    csv_free(&rows->parser);
    free(rows->bytes);
    free(rows->text);
    free((void *)rows->cells);
}

static void read_more(row_reader *rows) {
    memmove(rows->bytes, rows->bytes + rows->at, rows->filled -= rows->at);
    const size_t room = rows->room - rows->filled, wanted = READ_SIZE + rows->filled;
    size_t size = (size_t)(rows->source->size - rows->offset);
    size = size < room ? size : room;
    size = size < wanted ? size : wanted;
    const int error = file_read(rows->source, rows->offset, size, rows->bytes + rows->filled);
    rows->fault = error != 0 ? strerror(error) : room == 0 ? TOO_LONG : NULL;
    rows->at = 0;
    rows->offset += (int64_t)size;
    rows->bytes[rows->filled += size] = '\0';
    rows->is_plain = strchrnul(rows->bytes, '\r') == rows->bytes + rows->filled &&
                     strchr(rows->bytes, '#') == NULL;
}

/* With no line break, but with room for one. NULL at the end. */
static char *next_line(row_reader *rows, size_t *length) {
    for (; rows->fault == NULL; read_more(rows)) {
        char *start = rows->bytes + rows->at,
             *end = rows->is_plain ? strchrnul(start, '\n') : start + strcspn(start, "\r\n");
        *length = (size_t)(end - start);
        const size_t left = rows->filled - rows->at - *length;
        if (left < 2 && rows->offset < rows->source->size)
            continue;
        rows->fault = left > 0 && *end == '\0' ? "a zero byte is no text" : NULL;
        rows->at += *length + (left > 0) + (left > 1 && end[0] == '\r' && end[1] == '\n');
        rows->next_line++;
        return rows->fault == NULL && *length + left > 0 ? start : NULL;
    }
    return NULL;
}

/* Such as #DIV/0!, #NAME? or #N/A, which is a cell and must not vanish. */
static bool is_spreadsheet_error(const char *text) {
    const size_t capitals = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return (capitals > 1 && (text[1 + capitals] == '!' || text[1 + capitals] == '?')) ||
           strncasecmp(text, "#N/A", 4) == 0 || (capitals == 2 && strncmp(text, "#NV", 3) == 0);
}

/* A mark that ends in a letter, such as Total, must be all of the first cell. */
static size_t length_of_given_mark(const row_reader *rows, const char *line) {
    const char *list = rows->how->comment, ends[] = {'"', '\r', '\n', rows->delimiter, '\0'};
    line += *line == '"';
    for (size_t length = 0; strcmp(rows->how->comment, "none") != 0 && *list != '\0';
         list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length > 0 && strncmp(list, line, length) == 0 &&
            (!isalpha((unsigned char)list[length - 1]) || strcspn(line + length, ends) == 0))
            return length;
    }
    return 0;
}

static size_t length_of_mark(const row_reader *rows, const char *line) {
    if (rows->how->comment != NULL)
        return length_of_given_mark(rows, line);
    if (rows->line == 1 && strncmp(line, "sep=", 4) == 0 && strcspn(line, "\r\n") == 5)
        return 5; /* Excel's hint */
    const bool has_mark = (*line == '#' && !is_spreadsheet_error(line)) || *line == '%' ||
                          (line[0] == '/' && line[1] == '/');
    return has_mark ? strspn(line, "#%/") : 0;
}

static bool has_even_quotes(const row_reader *rows, const char *line, size_t length) {
    bool is_even = true;
    for (size_t k = 0; k < length; k++)
        is_even ^= line[k] == (char)rows->parser.quote_char;
    return is_even;
}

/* A # after a number starts a comment, and so does any between blanks. */
static size_t length_without_comment(const row_reader *rows, char *line, size_t length) {
    char *mark = rows->is_plain ? NULL : memchr(line, '#', length);
    if (mark == NULL || mark == line || (mark[-1] != ' ' && mark[-1] != '\t') ||
        length_of_mark(rows, mark) == 0)
        return length;

    const char *before = memrchr(line, rows->delimiter, (size_t)(mark - line));
    cell last;
    *mark = '\0';
    read_cell(rows->how, before != NULL ? before + 1 : line, &last);
    *mark = '#';
    return has_even_quotes(rows, line, (size_t)(mark - line)) &&
                   (rows->delimiter == BLANKS || is_number(&last))
               ? (size_t)(mark - line)
               : length;
}

static void take_cell(void *text, size_t length, void *opaque) {
    row_reader *rows = opaque;
    if (rows->width == MOST_CELLS)
        rows->fault = "a row is past the limit of 4194304 cells; break it into lines";
    if (text == NULL || rows->fault != NULL)
        return;
    char *own = rows->cells[rows->width++] = rows->text + rows->used;
    memcpy(own, text, SHORT_CELL);
    if (length > SHORT_CELL)
        memcpy(own, text, length);
    own[length] = '\0';
    rows->used += length + 1;
}

static void end_row(int terminator, void *opaque) {
    (void)terminator;
    ((row_reader *)opaque)->is_whole = true;
}

static void split_line(row_reader *rows, char *line, size_t length) {
    for (char *tab = line; rows->delimiter == BLANKS &&
                           (tab = memchr(tab, '\t', (size_t)(line + length - tab))) != NULL;)
        *tab = ' ';
    const char end = line[length];
    line[length] = '\n';
    if (csv_parse(&rows->parser, line, length + 1, take_cell, end_row, rows) <= length)
        rows->fault = "out of memory";
    line[length] = end;
}

/* A comment ends with its line, whatever quotes it has. */
static void read_on_in_quotes(row_reader *rows, size_t size) {
    if (rows->has_mark)
        csv_fini(&rows->parser, take_cell, end_row, rows);
    for (size_t length = 0; !rows->is_whole && rows->fault == NULL;) {
        char *line = next_line(rows, &length);
        if (line != NULL && (size += length + 1) < rows->room)
            split_line(rows, line, length);
        else if (rows->fault == NULL)
            rows->fault =
                "a quote is never closed, or not in 64 MiB; if quotes are plain text here, "
                "give --quote none";
    }
}

bool next_row(row_reader *rows) {
    size_t length = 0;
    while (rows->next_line <= rows->how->skipped_lines && next_line(rows, &length) != NULL)
        continue;
    rows->line = rows->next_line;
    char *line = next_line(rows, &length);
    if (line == NULL)
        return false;
    const size_t indent = *line > ' ' ? 0 : strspn(line, rows->delimiter == '\t' ? " " : " \t");
    const size_t mark = length_of_mark(rows, line + indent);
    const size_t skipped = indent + (rows->strips_marks ? mark : 0);
    rows->has_mark = mark > 0;
    rows->has_space_after_mark = line[indent + mark] == ' ';
    rows->starts_with_quote = line[indent] == '"';
    rows->width = rows->used = 0;
    rows->is_whole = skipped + (mark > 0 ? strspn(line + skipped, " \t") : 0) >= length;
    if (!rows->is_whole)
        split_line(rows, line + skipped,
                   length_without_comment(rows, line + skipped, length - skipped));
    if (!rows->is_whole && !rows->has_mark && has_even_quotes(rows, line, length))
        rows->fault = "a cell goes on after its closing quote; if quotes are plain text here, give "
                      "--quote none";
    if (!rows->is_whole)
        read_on_in_quotes(rows, length + 1);
    if (rows->width == 0)
        take_cell(rows->bytes, 0, rows);
    return rows->fault == NULL;
}
