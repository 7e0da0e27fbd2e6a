/* Runs a program in a folder of its own, so that neither outlasts this process, however that ends.
 * A library may install no signal handler, and none would see SIGKILL. So a shell stands between
 * the two, in a process group of its own, and watches a socket that only we write to:
 * templates/shell/guard.sh. It also reports the exit status, which a host that ignores or reaps its
 * children would keep from us. The arguments reach it as "$@", so none can become a command. */
#ifndef JF_COMPILE_GUARD_H
#define JF_COMPILE_GUARD_H

#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"

/* For each process that the program starts. UINT64_MAX bytes is no limit. */
typedef struct jf_limits {
    uint64_t cpu_seconds;
    uint64_t memory_bytes;
} jf_limits;

typedef struct jf_guard {
    pid_t shell;
    int line; /* our two words go out by it, and the exit status comes back */
    int log;
    bool has_run;
} jf_guard;

/* These limits, or this process's own where they are lower. */
jf_limits jf_limits_within(jf_limits wanted);

/* Starts the shell, which from now on answers for `folder`. `command` ends in NULL, and will run in
 * the C locale, with the folder as its TMPDIR. Returns 0 or an errno value. */
int jf_guard_open(const char *folder, jf_limits limits, const char *const *command,
                  jf_guard *guard);

/* Runs the command, and appends what it prints to `log`. Returns its status as a shell gives it,
 * which is 128 and the number for a signal. */
int jf_guard_run(jf_guard *guard, jf_text *log);

/* Has the folder removed, and waits for that. */
void jf_guard_close(const jf_guard *guard);

#endif
