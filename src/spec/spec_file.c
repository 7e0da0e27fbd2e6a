#include "spec/spec_file.h"

#include <errno.h>
#include <string.h>

#include "base/files.h"
#include "base/suggest.h"
#include "spec/lexer.h"

enum {
    LARGEST_FILE = 4 << 20,
    MOST_SPECS = 4096
};

static const char BLANKS[] = " \t";
static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

typedef struct reader {
    jf_arena *arena;
    jf_spec_file *spec_file;
    jf_source_text whole; /* the file, with plain line feeds */
    const char *line;     /* the start of the current line */
    size_t line_number;
    const char *comment; /* the first of the comment lines just above, if any */
} reader;

#define refuse_at(state, at, ...)                                                                  \
    jf_refuse(&(state)->whole, (size_t)((at) - (state)->whole.text), __VA_ARGS__)

static bool is_blank(const char *line) {
    line += strspn(line, BLANKS);
    return *line == '\n' || *line == '\0';
}

static bool is_indented(const char *line) {
    return *line == ' ' || *line == '\t';
}

/* A directive that was meant for a preamble would otherwise vanish as a comment. */
static jf_status check_comment(const reader *state, const char *line) {
    const jf_token word = {.start = line + 1, .length = strspn(line + 1, NAME_CHARACTERS)};
    if (jf_token_is_one_of(&word, " define undef include if ifdef ifndef elif else endif pragma "))
        return refuse_at(state, line,
                         "'#' in column 1 starts a comment: indent this directive under "
                         "'preamble =', or put a space after the '#'");
    return JF_OK;
}

static jf_status read_section(reader *state) {
    const char *name = state->line + 1 + strspn(state->line + 1, BLANKS);
    const size_t length = strspn(name, NAME_CHARACTERS);
    const char *close = name + length + strspn(name + length, BLANKS);
    if (length == 0 || (*name >= '0' && *name <= '9'))
        return refuse_at(state, name, "a spec's name must start with a letter or '_'");
    if (*close != ']')
        return refuse_at(state, close, "expected ']': a name holds letters, digits and '_'");
    if (!is_blank(close + 1))
        return refuse_at(state, close + 1, "nothing may follow ']' on this line");
    if (jf_spec_file_find(state->spec_file, name, length) != NULL)
        return refuse_at(state, name, "there is already a spec of this name");

    const char *summary = state->comment != NULL ? state->comment : "";
    summary += strspn(summary, "# \t");
    jf_spec_text *spec_text = &state->spec_file->spec_texts[state->spec_file->count++];
    spec_text->file = state->whole.file;
    spec_text->line = state->line_number;
    spec_text->name = jf_arena_string(state->arena, name, length);
    spec_text->summary = jf_arena_string(state->arena, summary, strcspn(summary, "\n"));
    return spec_text->name != NULL && spec_text->summary != NULL ? JF_OK : jf_out_of_memory();
}

static jf_status find_key(const reader *state, size_t length, size_t *key) {
    const jf_token word = {.start = state->line, .length = length};
    jf_suggestion nearest = jf_suggestion_for(state->line, length);
    for (*key = 0; *key < JF_SPEC_TYPES; ++*key) {
        if (jf_token_is(&word, jf_spec_field_names[*key]))
            return JF_OK;
        jf_suggestion_offer(&nearest, jf_spec_field_names[*key]);
    }
    return refuse_at(state, state->line, "unknown key '%.*s'%s", JF_TOKEN_TEXT(&word),
                     nearest.hint[0] != '\0' ? nearest.hint
                                             : "; a line that continues a value must be indented");
}

/* Moves to the last line of the value that starts on the current one. */
static jf_status skip_continuation(reader *state) {
    size_t number = state->line_number;
    for (const char *line = jf_next_line(state->line); *line != '\0'; line = jf_next_line(line)) {
        number++;
        if (*line == '#') {
            JF_TRY(check_comment(state, line));
        } else if (!is_blank(line)) {
            if (!is_indented(line))
                break;
            state->line = line;
            state->line_number = number;
        }
    }
    return JF_OK;
}

/* Comment lines are blanked rather than dropped, so that line numbers stay true. */
static char *copy_value(jf_arena *arena, const char *begin, const char *end) {
    while (end > begin && is_indented(end - 1))
        end--;
    char *value = jf_arena_string(arena, begin, (size_t)(end - begin));
    for (char *at = value; at != NULL && (at = strstr(at, "\n#")) != NULL; at++)
        memset(at + 1, ' ', strcspn(at + 1, "\n"));
    return value;
}

static jf_status read_field(reader *state) {
    const char *line = state->line;
    const size_t length = strspn(line, NAME_CHARACTERS);
    const char *equals = line + length + strspn(line + length, BLANKS);
    if (length == 0)
        return refuse_at(state, line,
                         "expected '[name]' or 'key = value'; a line that continues a value must "
                         "be indented");
    size_t key = 0;
    JF_TRY(find_key(state, length, &key));
    if (*equals != '=')
        return refuse_at(state, equals, "expected '=' after '%s'", jf_spec_field_names[key]);
    if (state->spec_file->count == 0)
        return refuse_at(state, line, "a '[name]' line must come before the first key");
    jf_source_text *field = &state->spec_file->spec_texts[state->spec_file->count - 1].fields[key];
    if (field->field != NULL)
        return refuse_at(state, line, "'%s' is already given, on line %zu", field->field,
                         field->line + 1);

    const char *value = equals + 1 + strspn(equals + 1, BLANKS);
    *field = (jf_source_text){NULL, jf_spec_field_names[key], state->spec_file->file,
                              state->line_number, (size_t)(value - line)};
    JF_TRY(skip_continuation(state));
    const char *text = copy_value(state->arena, value, state->line + strcspn(state->line, "\n"));
    if (text == NULL)
        return jf_out_of_memory();
    field->text = text[0] != '\0' ? text : NULL;
    return JF_OK;
}

static jf_status read_line(reader *state) {
    const char *line = state->line;
    if (*line == '#')
        return check_comment(state, line);
    if (is_blank(line))
        return JF_OK;
    if (is_indented(line))
        return refuse_at(state, line + strspn(line, BLANKS),
                         "an indented line continues a value, but there is none above");
    return *line == '[' ? read_section(state) : read_field(state);
}

/* Drops a byte-order mark, and turns CRLF and CR into LF. */
static jf_status normalise(reader *state, const char *bytes, size_t length) {
    if (memchr(bytes, '\0', length) != NULL)
        return jf_fail(JF_ERROR_SPEC, "%s is binary or UTF-16, but a .jf file is UTF-8 text",
                       state->spec_file->file);
    char *text = jf_arena_array(state->arena, length + 1, 1);
    if (text == NULL)
        return jf_out_of_memory();
    state->whole = (jf_source_text){.text = text, .file = state->spec_file->file};
    const size_t start = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (size_t at = start; at < length; at++)
        if (bytes[at] != '\r' || at + 1 == length || bytes[at + 1] != '\n')
            *text++ = (char)(bytes[at] == '\r' ? '\n' : bytes[at]);
    return JF_OK;
}

static jf_status make_room(const reader *state) {
    size_t sections = 0;
    for (const char *line = state->whole.text; *line != '\0'; line = jf_next_line(line))
        sections += *line == '[';
    if (sections > MOST_SPECS)
        return jf_fail(JF_ERROR_SPEC, "%s is past the limit of %d specs in a file",
                       state->spec_file->file, MOST_SPECS);
    state->spec_file->spec_texts = jf_arena_array(state->arena, sections, sizeof(jf_spec_text));
    return state->spec_file->spec_texts != NULL ? JF_OK : jf_out_of_memory();
}

static jf_status refuse_size(const char *file) {
    return jf_fail(JF_ERROR_SPEC, "%s is past the limit of 4 MiB for a .jf file", file);
}

jf_status jf_spec_file_parse(jf_arena *arena, const char *file, const char *bytes, size_t length,
                             jf_spec_file *spec_file) {
    if (length > LARGEST_FILE)
        return refuse_size(file);
    *spec_file = (jf_spec_file){.file = jf_arena_string(arena, file, strlen(file))};
    if (spec_file->file == NULL)
        return jf_out_of_memory();
    reader state = {.arena = arena, .spec_file = spec_file};
    JF_TRY(normalise(&state, bytes, length));
    JF_TRY(make_room(&state));
    for (state.line = state.whole.text; *state.line != '\0';
         state.line = jf_next_line(state.line)) {
        JF_TRY(read_line(&state));
        if (*state.line != '#' || state.comment == NULL)
            state.comment = *state.line == '#' ? state.line : NULL;
        state.line_number++;
    }
    return JF_OK;
}

jf_status jf_spec_file_read(jf_arena *arena, const char *path, jf_spec_file *spec_file) {
    jf_text contents = {0};
    const int error = jf_read_file(path, LARGEST_FILE, &contents);
    jf_status status = JF_OK;
    if (error == 0)
        status =
            jf_spec_file_parse(arena, path, jf_text_string(&contents), contents.length, spec_file);
    else if (error == EFBIG)
        status = refuse_size(path);
    else
        status = jf_fail(jf_errno_status(error, JF_ERROR_FILE), "can't read %s: %s", path,
                         jf_describe_errno(error));
    jf_text_free(&contents);
    return status;
}

const jf_spec_text *jf_spec_file_find(const jf_spec_file *spec_file, const char *name,
                                      size_t length) {
    for (size_t k = 0; k < spec_file->count; k++)
        if (jf_token_is(&(jf_token){.start = name, .length = length},
                        spec_file->spec_texts[k].name))
            return &spec_file->spec_texts[k];
    return NULL;
}

static jf_status refuse_choice(const jf_spec_file *spec_file, const char *name) {
    jf_suggestion nearest = jf_suggestion_for(name, name != NULL ? strlen(name) : 0);
    jf_text names = {0};
    for (size_t k = 0; k < spec_file->count; k++) {
        jf_suggestion_offer(&nearest, spec_file->spec_texts[k].name);
        jf_text_printf(&names, "%s%s", k > 0 ? ", " : "", spec_file->spec_texts[k].name);
    }
    if (name == NULL)
        jf_set_error("%s holds several specs, so one must be named: %s", spec_file->file,
                     jf_text_string(&names));
    else if (nearest.hint[0] != '\0')
        jf_set_error("%s has no spec called '%s'%s", spec_file->file, name, nearest.hint);
    else
        jf_set_error("%s has no spec called '%s'; it holds %s", spec_file->file, name,
                     jf_text_string(&names));
    jf_text_free(&names);
    return JF_ERROR_SPEC;
}

jf_status jf_spec_file_choose(const jf_spec_file *spec_file, const char *name,
                              jf_spec_text *spec_text) {
    if (spec_file->count == 0)
        return jf_fail(JF_ERROR_SPEC, "%s holds no spec: each starts with a '[name]' line",
                       spec_file->file);
    if (name == NULL && spec_file->count == 1) {
        *spec_text = spec_file->spec_texts[0];
        return JF_OK;
    }
    const jf_spec_text *found =
        name != NULL ? jf_spec_file_find(spec_file, name, strlen(name)) : NULL;
    if (found == NULL)
        return refuse_choice(spec_file, name);
    *spec_text = *found;
    return JF_OK;
}
