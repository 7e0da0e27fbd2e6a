#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[JF_MESSAGE_CAPACITY];

const char *jf_last_error(void) {
    return last_error;
}

void jf_set_error(const char *format, ...) {
    char message[JF_MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

jf_status jf_errno_status(int number, jf_status usual) {
    return number == ENOMEM ? JF_ERROR_MEMORY : usual;
}

const char *jf_describe_errno(int number) {
    static _Thread_local char buffer[128];
    return strerror_r(number, buffer, sizeof buffer);
}

jf_status jf_set_last_error(jf_status status, const char *message) {
    return jf_fail(status, "%s", message != NULL ? message : "");
}
