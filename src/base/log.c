#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

struct jf_kept_line {
    jf_kept_line *next;
    jf_logger logger;
    char text[];
};

/* NULL where lines go straight to the callback. */
static _Thread_local jf_kept_line **end_of_kept;

static void log_to_standard_error(void *user, const char *line) {
    (void)user;
    fprintf(stderr, "jitfold: %s\n", line);
}

jf_logger jf_logger_choose(jf_log_function function, void *user) {
    const char *asked = jf_environment("JITFOLD_LOG");
    if (function == NULL && asked != NULL && strcmp(asked, "0") != 0)
        function = log_to_standard_error;
    return (jf_logger){function, user};
}

/* A line that finds no memory is dropped, since the call that it tells of may still succeed. */
static void keep_line(const jf_logger *logger, const char *text) {
    const size_t size = strlen(text) + 1;
    jf_kept_line *line = malloc(sizeof *line + size);
    if (line == NULL)
        return;
    line->next = NULL;
    line->logger = *logger;
    memcpy(line->text, text, size);
    *end_of_kept = line;
    end_of_kept = &line->next;
}

void jf_log(const jf_logger *logger, const char *format, ...) {
    if (logger->function == NULL)
        return;
    char line[JF_MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (end_of_kept != NULL)
        keep_line(logger, line);
    else
        logger->function(logger->user, line);
}

jf_kept_line **jf_keep_lines(jf_kept_line **end) {
    jf_kept_line **before = end_of_kept;
    end_of_kept = end;
    return before;
}

void jf_pass_on_lines(jf_kept_line *first) {
    while (first != NULL) {
        jf_kept_line *line = first;
        first = line->next;
        jf_log(&line->logger, "%s", line->text);
        free(line);
    }
}
