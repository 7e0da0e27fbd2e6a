#include "files/cells.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

encoding encoding_of(const file *source, size_t *mark_size) {
    const unsigned char *head = (const unsigned char *)source->head;
    const size_t size = source->head_size;
    *mark_size = size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (size >= 2 && head[0] + head[1] == 0xfe + 0xff) {
        *mark_size = 2;
        return head[0] == 0xff ? UTF_16_LITTLE : UTF_16_BIG;
    }
    return UTF_8;
}

/* ---- Characters ---- */

static int next_byte(scanner *text) {
    if (text->used == text->filled) {
        const int64_t left = text->source->size - text->offset;
        const size_t size =
            left < (int64_t)sizeof text->buffer ? (size_t)left : sizeof text->buffer;
        if (size == 0 || text->error != 0 ||
            (text->error = file_read(text->source, text->offset, size, text->buffer)) != 0)
            return EOF;
        text->offset += (int64_t)size;
        text->used = 0;
        text->filled = size;
    }
    return text->buffer[text->used++];
}

/* A byte, or a unit of UTF-16. Half of one is no number's. */
static int next_unit(scanner *text) {
    const int first = next_byte(text);
    if (text->code == UTF_8 || first == EOF)
        return first;
    const int second = next_byte(text);
    return second == EOF                 ? '?'
           : text->code == UTF_16_LITTLE ? second << 8 | first
                                         : first << 8 | second;
}

/* Takes the character ahead. Every kind of line break is taken whole, as '\n'. */
static int take(scanner *text) {
    const int taken = text->ahead;
    text->ahead = next_unit(text);
    if (taken == '\r' && text->ahead == '\n')
        text->ahead = next_unit(text);
    text->line += taken == '\r' || taken == '\n';
    return taken == '\r' ? '\n' : taken;
}

static bool is_at_line_end(const scanner *text) {
    return text->ahead == '\n' || text->ahead == '\r' || text->ahead == EOF;
}

static bool is_at_blank(const scanner *text) {
    return text->ahead == ' ' || (text->ahead == '\t' && text->delimiter != '\t');
}

static void skip_blanks(scanner *text) {
    while (is_at_blank(text))
        take(text);
}

static void skip_line(scanner *text) {
    while (!is_at_line_end(text))
        take(text);
}

void scanner_start(scanner *text, const file *source, char delimiter) {
    size_t mark_size = 0;
    memset(text, 0, offsetof(scanner, buffer));
    text->source = source;
    text->code = encoding_of(source, &mark_size);
    text->delimiter = delimiter;
    text->offset = (int64_t)mark_size;
    text->line = 1;
    text->ahead = next_unit(text);
}

outcome scanner_finish(const scanner *text) {
    if (text->error != 0)
        return fail("can't read %s: %s", text->source->name, strerror(text->error));
    if (text->unclosed_quote > 0)
        return fail("%s:%" PRId64 ": a quote is never closed", text->source->name,
                    text->unclosed_quote);
    return SUCCEEDED;
}

/* ---- Numbers ---- */

static const char *skip_digits(const char *at) {
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

static cell_kind kind_of(const char *text, char *decimal_mark) {
    const char *digits = text + (*text == '+' || *text == '-');
    const char *at = skip_digits(digits);
    *decimal_mark = '\0';
    if (*at == '\0')
        return at > digits ? INTEGER_CELL : at == text ? EMPTY_CELL : WORD_CELL;
    if (strcasecmp(digits, "nan") == 0 || strcasecmp(digits, "inf") == 0 ||
        strcasecmp(digits, "infinity") == 0)
        return REAL_CELL;

    bool has_digits = at > digits;
    if (*at == '.' || (*at == ',' && has_digits && skip_digits(at + 1) > at + 1)) {
        *decimal_mark = *at;
        has_digits |= skip_digits(at + 1) > at + 1;
        at = skip_digits(at + 1);
    }
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        at = skip_digits(exponent) > exponent ? skip_digits(exponent) : at;
    }
    return has_digits && *at == '\0' ? REAL_CELL : WORD_CELL;
}

/* ---- Cells ---- */

typedef struct spec_text {
    cell *made;
    size_t length;
    bool is_spoilt; /* cut short, or it goes on after its closing quote: no number */
} spec_text;

static void put_byte(spec_text *text, int byte) {
    text->is_spoilt |= text->length == LONGEST_CELL;
    if (text->length < LONGEST_CELL)
        text->made->text[text->length++] = (char)(byte != 0 ? byte : '?');
}

static void put(const scanner *source, spec_text *text, int unit) {
    if (source->code == UTF_8 || unit < 0x80) {
        put_byte(text, unit);
        return;
    }
    if (unit >= 0x800)
        put_byte(text, 0xe0 | unit >> 12);
    put_byte(text, unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    put_byte(text, 0x80 | (unit & 0x3f));
}

/* Trims it, drops single quotes around it, and takes a typographer's minus for a plain one. */
static void classify(spec_text *text) {
    static const char minus[] = "\xe2\x88\x92";
    char *start = text->made->text;
    size_t length = text->length;
    for (; length > 0 && isspace((unsigned char)*start); length--)
        start++;
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    if (length >= 2 && start[0] == '\'' && start[length - 1] == '\'') {
        start++;
        length -= 2;
    }
    if (length >= strlen(minus) && memcmp(start, minus, strlen(minus)) == 0) {
        start += strlen(minus) - 1;
        length -= strlen(minus) - 1;
        *start = '-';
    }
    memmove(text->made->text, start, length);
    text->made->text[text->length = length] = '\0';
    if (strcasecmp(text->made->text, "true") == 0 || strcasecmp(text->made->text, "false") == 0)
        memcpy(text->made->text, length == strlen("true") ? "1" : "0", 2);
    text->made->kind = kind_of(text->made->text, &text->made->decimal_mark);
    if (text->is_spoilt)
        text->made->kind = WORD_CELL;
}

static void scan_quoted(scanner *source, spec_text *text) {
    take(source);
    for (int unit = 0; (unit = take(source)) != '"' || source->ahead == '"';
         put(source, text, unit)) {
        if (unit == EOF) {
            source->unclosed_quote = text->made->line;
            return;
        }
        if (unit == '"')
            take(source);
    }
    text->made->is_quoted = true;
}

static bool is_at_delimiter(const scanner *source) {
    return is_at_line_end(source) ||
           (source->delimiter == BLANKS ? is_at_blank(source) : source->ahead == source->delimiter);
}

static bool is_number_so_far(const spec_text *text) {
    cell copy = *text->made;
    classify(&(spec_text){&copy, text->length, text->is_spoilt});
    return copy.kind == INTEGER_CELL || copy.kind == REAL_CELL;
}

static void scan_plain(scanner *source, spec_text *text) {
    for (bool is_after_blank = false; !is_at_delimiter(source);) {
        if (source->ahead == '#' && is_after_blank && is_number_so_far(text)) {
            skip_line(source);
            return;
        }
        is_after_blank = is_at_blank(source);
        text->is_spoilt |= text->made->is_quoted && !is_after_blank;
        put(source, text, take(source));
    }
}

/* The byte that lies `further` on from the character ahead, if it is in the buffer. */
static int peek(const scanner *source, size_t further) {
    const size_t width = source->code == UTF_8 ? 1 : 2;
    const size_t at = source->used + (further - 1) * width + (source->code == UTF_16_BIG);
    unsigned char byte = 0;
    if (at < source->filled)
        return source->buffer[at];
    const int64_t offset = source->offset + (int64_t)(at - source->filled);
    return offset < source->source->size && file_read(source->source, offset, 1, &byte) == 0 ? byte
                                                                                             : EOF;
}

/* Such as #DIV/0!, #NAME? or #N/A, in any language. */
static bool is_at_spreadsheet_error(const scanner *source) {
    char word[16] = "";
    size_t length = 0;
    for (int next = 0; length + 1 < sizeof word && (next = peek(source, length + 1)) > ' ' &&
                       strchr(",;|", next) == NULL;)
        word[length++] = (char)next;
    const size_t capitals = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return strcasecmp(word, "N/A") == 0 || strcmp(word, "NV") == 0 ||
           (capitals > 1 && capitals + 1 == length && strchr("!?", word[capitals]) != NULL);
}

/* Those errors start as comments do, but are cells, and must not vanish. */
static bool is_at_comment(const scanner *source) {
    if (source->ahead == '#')
        return !is_at_spreadsheet_error(source);
    return source->column == 0 &&
           (source->ahead == '%' || (source->ahead == '/' && peek(source, 1) == '/'));
}

/* False if there is none. */
static bool find_row(scanner *source) {
    for (;; take(source)) {
        skip_blanks(source);
        source->is_in_comment = is_at_comment(source);
        source->touches_mark = source->is_in_comment;
        if (source->is_in_comment && !source->reads_comments)
            skip_line(source);
        while (source->is_in_comment && source->ahead > 0 && source->ahead < 0x80 &&
               strchr("#%/ ", source->ahead) != NULL)
            source->touches_mark &= take(source) != ' ';
        if (!is_at_line_end(source) || source->ahead == EOF)
            return source->ahead != EOF;
    }
}

bool scan_cell(scanner *source, cell *found) {
    if (source->column == 0 && !find_row(source))
        return false;
    spec_text text = {found, 0, false};
    found->line = source->line;
    found->column = source->column;
    found->is_in_comment = source->is_in_comment;
    found->touches_mark = source->touches_mark;
    found->is_quoted = false;
    skip_blanks(source);
    if (source->ahead == '"' && !source->is_in_comment)
        scan_quoted(source, &text);
    scan_plain(source, &text);
    classify(&text);

    skip_blanks(source);
    if (source->delimiter == BLANKS && is_at_comment(source) && source->ahead == '#')
        skip_line(source);
    found->ends_row = is_at_line_end(source);
    if (found->ends_row || source->delimiter != BLANKS)
        take(source);
    source->column = found->ends_row ? 0 : source->column + 1;
    return source->unclosed_quote == 0;
}
