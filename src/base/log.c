#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"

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

void jf_log(const jf_logger *logger, const char *format, ...) {
    if (logger->function == NULL)
        return;
    char line[JF_MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    logger->function(logger->user, line);
}
