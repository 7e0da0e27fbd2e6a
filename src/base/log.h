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

/* The callback runs only on a thread that has called jitfold. So a thread of jitfold's keeps its
 * lines, and the thread that has joined it passes them on. */
typedef struct jf_kept_line jf_kept_line;

/* Makes `end` the end of the list that takes this thread's lines, and returns the one before. With
 * NULL none are kept, as the program's callbacks need: a context that they use may not last. */
jf_kept_line **jf_keep_lines(jf_kept_line **end);

/* Also frees them. */
void jf_pass_on_lines(jf_kept_line *first);

#endif
