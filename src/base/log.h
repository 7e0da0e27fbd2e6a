/* Lines for the caller's log callback. */
#ifndef JF_BASE_LOG_H
#define JF_BASE_LOG_H

#include "base/error.h"

typedef struct jf_logger {
    jf_log_function function; /* NULL if nobody listens */
    void *user;
} jf_logger;

/* The given callback, else standard error if $JITFOLD_LOG asks for it. */
jf_logger jf_logger_choose(jf_log_function function, void *user);

void jf_log(const jf_logger *logger, const char *format, ...) JF_PRINTF(2);

#endif
