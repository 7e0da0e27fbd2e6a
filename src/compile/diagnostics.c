#include "compile/diagnostics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "compile/marks.h"
#include "spec/code/library.h"
#include "spec/dialect.h"

/* The compiler's first error. */
typedef struct finding {
    const jf_program *program;
    char message[512];
    jf_mark mark;
    jf_place place;
    const jf_tokens *code;
    const jf_snippet *snippet; /* NULL for a preamble */
} finding;

/* The text after "error: " or "error #940-D: " if this line reports one, else NULL. Lines that
 * start with a space only quote the source. */
static const char *error_text(const char *line) {
    static const char *const signs[] = {" error: ", " error #"};
    for (size_t k = 0; *line != ' ' && k < JF_COUNT_OF(signs); k++) {
        const char *sign = memmem(line, strcspn(line, "\n"), signs[k], strlen(signs[k]));
        const char *colon = sign != NULL ? strstr(sign, ": ") : NULL;
        if (colon != NULL)
            return colon + 2;
    }
    return NULL;
}

/* NVRTC gives no column, but quotes the line with a caret under it, both indented by two. */
static size_t caret_column(const char *line) {
    for (line = jf_next_line(line); *line == ' '; line = jf_next_line(line)) {
        const size_t indent = strspn(line, " ");
        if (indent >= 2 && line[indent] == '^' && line[indent + 1] == '\n')
            return indent - 2;
    }
    return 0;
}

/* Reads `<mark>:line:column:` or `<mark>(line):` at the start of a line. */
static bool read_location(const char *line, finding *found) {
    const char *rest = jf_read_mark(line, &found->mark);
    if (rest == NULL || (*rest != ':' && *rest != '('))
        return false;
    char *end = NULL;
    const size_t number = strtoul(rest + 1, &end, 10);
    const size_t column = *rest == ':' ? strtoul(end + 1, NULL, 10) : caret_column(line) + 1;
    found->place = (jf_place){JF_MAX(number, 1) - 1, JF_MAX(column, 1) - 1};
    found->code = jf_program_code(found->program, found->mark.code, &found->snippet);
    return number > 0 && found->code != NULL && found->code->translation != NULL;
}

/* An error inside one of the library's macros is followed by a note that says who used it. */
static bool find_first_error(const char *log, finding *found) {
    const char *line = log;
    while (*line != '\0' && error_text(line) == NULL)
        line = jf_next_line(line);
    if (*line == '\0')
        return false;
    const char *text = error_text(line);
    const char *option = strstr(text, " [-W");
    size_t length = strcspn(text, "\n");
    if (option != NULL && option < text + length)
        length = (size_t)(option - text);
    snprintf(found->message, sizeof found->message, "%.*s", (int)length, text);

    while (!read_location(line, found)) {
        line = jf_next_line(line);
        if (*line == '\0' || error_text(line) != NULL)
            return false;
    }
    return true;
}

/* ---- Errors that we put in our own words, so that they read alike from every compiler ---- */

/* The name that the message quotes, if it has one of these forms; `%` stands for the name. */
static bool quoted_name(const char *message, const char *const *forms, jf_token *name) {
    for (; *forms != NULL; forms++) {
        const size_t before = strcspn(*forms, "%");
        const char *after = *forms + before + 1;
        const char *at = memmem(message, strlen(message), *forms, before);
        if (at == NULL)
            continue;
        *name = (jf_token){.start = at + before, .length = strcspn(at + before, "'\"")};
        if (strncmp(name->start + name->length, after, strlen(after)) == 0)
            return true;
    }
    return false;
}

/* Compilers point at different parts of an expression, so find the name itself. */
static const jf_token *find_name(const finding *found, const jf_token *name, bool is_field) {
    const jf_tokens *code = found->code;
    const size_t line_start =
        jf_source_text_offset(&code->source_text, (jf_place){found->place.line, 0});
    for (const jf_token *token = code->first; token < code->end; token++)
        if (jf_token_offset(code, token) >= line_start && jf_tokens_are_alike(token, name) &&
            jf_token_is(token - 1, ".") == is_field)
            return token;
    return NULL;
}

static void list_members(const jf_record *record, jf_text *names, jf_suggestion *nearest) {
    for (size_t k = 0; record != NULL && !record->is_scalar && k < record->count; k++) {
        jf_text_printf(names, "%s%s", names->length > 0 ? ", " : "", record->members[k].name);
        jf_suggestion_offer(nearest, record->members[k].name);
    }
}

static void explain_unknown_name(const finding *found, const jf_token *name) {
    static const char *const predefined[] = {[JF_STAGE_MAP] = "i, j, g",
                                             [JF_STAGE_COMBINE] = "a, b",
                                             [JF_STAGE_EMPTY] = "",
                                             [JF_STAGE_FINISH] = "a, n, g"};
    jf_suggestion nearest = jf_suggestion_for(name->start, name->length);
    jf_text seen = {0};
    if (found->snippet != NULL) {
        const jf_scope *scope = &found->snippet->scope;
        list_members(scope->inputs, &seen, &nearest);
        list_members(scope->params, &seen, &nearest);
        jf_text_printf(&seen, "%s%s", seen.length > 0 && scope->stage != JF_STAGE_EMPTY ? ", " : "",
                       predefined[scope->stage]);
    }
    for (const jf_token *own = NULL; (own = jf_next_declared(&found->program->preamble, own));) {
        char text[JF_LONGEST_SUGGESTION + 1];
        snprintf(text, sizeof text, "%.*s", JF_TOKEN_TEXT(own));
        if (!jf_token_is(name, text))
            jf_suggestion_offer(&nearest, text);
    }
    jf_function function;
    for (size_t k = 0; jf_token_is(name + 1, "(") && jf_library_function(k, &function); k++)
        jf_suggestion_offer(&nearest, function.name);

    const bool lists = nearest.hint[0] == '\0' && seen.length > 0 && !jf_token_is(name + 1, "(");
    jf_set_error_at(&found->code->source_text, jf_token_offset(found->code, name),
                    "'%.*s' is not declared%s%s", JF_TOKEN_TEXT(name),
                    lists ? "; this snippet sees " : nearest.hint, lists ? seen.data : "");
    jf_text_free(&seen);
}

/* Only for `a`, `b` and `r`, whose fields we know. */
static bool explain_unknown_field(const finding *found, const jf_token *name) {
    const jf_token *owner = name - 2;
    if (found->snippet == NULL || !jf_token_is_one_of(owner, " a b r "))
        return false;
    const jf_scope *scope = &found->snippet->scope;
    jf_suggestion nearest = jf_suggestion_for(name->start, name->length);
    jf_text fields = {0};
    list_members(jf_token_is(owner, "r") ? scope->target : scope->operand, &fields, &nearest);
    const bool lists = nearest.hint[0] == '\0' && fields.length > 0;
    jf_set_error_at(&found->code->source_text, jf_token_offset(found->code, name),
                    "'%.*s' has no field '%.*s'%s%s", JF_TOKEN_TEXT(owner), JF_TOKEN_TEXT(name),
                    lists ? "; it has " : nearest.hint, lists ? fields.data : "");
    jf_text_free(&fields);
    return true;
}

static bool explain_name(const finding *found) {
    static const char *const unknown_names[] = {"'%' undeclared",
                                                "'%' was not declared",
                                                "implicit declaration of function '%'",
                                                "undeclared function '%'",
                                                "undeclared identifier '%'",
                                                "implicitly declaring library function '%'",
                                                "unknown type name '%'",
                                                "identifier \"%\" is undefined",
                                                NULL};
    static const char *const unknown_fields[] = {"no member named '%'", "has no member \"%\"",
                                                 "has no field \"%\"", NULL};
    jf_token quoted;
    const jf_token *name = NULL;
    if (quoted_name(found->message, unknown_names, &quoted) &&
        (name = find_name(found, &quoted, false)) != NULL) {
        explain_unknown_name(found, name);
        return true;
    }
    return quoted_name(found->message, unknown_fields, &quoted) &&
           (name = find_name(found, &quoted, true)) != NULL && explain_unknown_field(found, name);
}

static void explain_assignment(const finding *found, const jf_assignment *assignment) {
    const jf_source_text *source_text = &found->code->source_text;
    const size_t begin = jf_token_offset(found->code, assignment->begin);
    const jf_token *last = assignment->end - 1;
    if (found->mark.kind == JF_MARK_CLOSE)
        jf_set_error_at(source_text, jf_token_offset(found->code, last) + last->length,
                        "the expression ends too soon");
    else if (assignment->member == NULL)
        jf_set_error_at(source_text, begin,
                        "this is one value, where several fields are needed: %s",
                        found->snippet->scope.stage == JF_STAGE_FINISH ? "declare its type in 'out'"
                                                                       : "write a brace list");
    else
        jf_set_error_at(source_text, begin, "this is not a number, so it can't become %s",
                        jf_type_name(assignment->member->type));
}

static bool calls_at_file_scope(const char *message) {
    return strstr(message, "braced-group") != NULL ||
           strstr(message, "statement expression not allowed") != NULL;
}

static void explain(const finding *found) {
    const jf_source_text *source_text = &found->code->source_text;
    if (found->mark.kind == JF_MARK_TEXT) {
        if (found->snippet == NULL && calls_at_file_scope(found->message))
            jf_set_error_at(source_text, jf_offset_of_marked(found->code, found->place),
                            "a constant can't call a function: make it a macro, with '#define'");
        else if (!explain_name(found))
            jf_set_error_at(source_text, jf_offset_of_marked(found->code, found->place), "%s",
                            found->message);
    } else if (found->mark.kind == JF_MARK_UNREAD) {
        jf_set_error_at(
            source_text, jf_token_offset(found->code, found->code->unread),
            "this is not among the forms of C that jitfold reads: write it more plainly");
    } else if (found->snippet != NULL &&
               found->mark.assignment < found->snippet->assignment_count) {
        explain_assignment(found, &found->snippet->assignments[found->mark.assignment]);
    } else {
        const jf_token *last = found->code->end - 1;
        jf_set_error_at(source_text, jf_token_offset(found->code, last) + last->length,
                        "the text ends too soon");
    }
}

void jf_explain_compiler_log(const jf_program *program, const char *compiler, const char *log) {
    finding found = {.program = program};
    if (find_first_error(log, &found))
        explain(&found);
    else
        jf_set_error("%s could not build the kernel for %s: %s", compiler, program->summary,
                     found.message[0] != '\0' ? found.message
                     : log[0] != '\0'         ? log
                                              : "it gave no reason");
}
