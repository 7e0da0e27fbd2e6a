#include "compile/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/numbers.h"

enum {
    LONGEST_LOG = 16 << 20
};

static const char SHELL[] = "/bin/sh";

jf_limits jf_limits_within(jf_limits wanted) {
    struct rlimit seconds = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = seconds;
    struct rlimit addresses = seconds;
    getrlimit(RLIMIT_CPU, &seconds);
    getrlimit(RLIMIT_DATA, &data);
    getrlimit(RLIMIT_AS, &addresses);
    const uint64_t memory = JF_MIN(data.rlim_cur, addresses.rlim_cur);
    return (jf_limits){JF_MIN(wanted.cpu_seconds, seconds.rlim_cur),
                       JF_MIN(wanted.memory_bytes, memory)};
}

/* ---- Starting the shell ---- */

static size_t count_strings(const char *const *strings) {
    size_t count = 0;
    while (strings != NULL && strings[count] != NULL)
        count++;
    return count;
}

static bool sets(const char *variable, const char *name) {
    return strncmp(variable, name, strlen(name)) == 0 && variable[strlen(name)] == '=';
}

/* Ours, but in the C locale, whose messages we can read. The caller frees the array. */
static const char **make_environment(const char *tmpdir) {
    const size_t count = count_strings((const char *const *)environ);
    const char **variables = calloc(count + 3, sizeof *variables);
    if (variables == NULL)
        return NULL;
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (!sets(environ[k], "LC_ALL") && !sets(environ[k], "TMPDIR"))
            variables[kept++] = environ[k];
    variables[kept++] = "LC_ALL=C";
    variables[kept] = tmpdir;
    return variables;
}

/* The caller frees the array. */
static const char **join_lists(const char *const *first, const char *const *second) {
    const size_t counts[] = {count_strings(first), count_strings(second)};
    const char **both = calloc(counts[0] + counts[1] + 1, sizeof *both);
    for (size_t k = 0; both != NULL && k < counts[0] + counts[1]; k++)
        both[k] = k < counts[0] ? first[k] : second[k - counts[0]];
    return both;
}

/* posix_spawn does not write to these; its types only predate `const`. */
static char *const *for_spawn(const char **strings) {
    char *const *plain = NULL;
    memcpy(&plain, &strings, sizeof plain);
    return plain;
}

/* Signals that the host ignores or blocks would stay so in the child, where clang, for one, could
 * then not wait for its linker. */
static void set_apart(posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    posix_spawnattr_setpgroup(attributes, 0);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                             POSIX_SPAWN_SETPGROUP);
}

static int spawn(const char **arguments, const char **environment, int line, int log,
                 pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return ENOMEM;
    int error = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&actions, line, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, line, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) == 0 &&
        posix_spawnattr_init(&attributes) == 0) {
        set_apart(&attributes);
        error = posix_spawn(child, SHELL, &actions, &attributes, for_spawn(arguments),
                            for_spawn(environment));
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int start_shell(const char *folder, jf_limits limits, const char *const *command, int line,
                       int log, pid_t *shell) {
    char seconds[24], kibibytes[24] = "unlimited", tmpdir[PATH_MAX + 8];
    snprintf(seconds, sizeof seconds, "%" PRIu64, limits.cpu_seconds);
    if (limits.memory_bytes != UINT64_MAX)
        snprintf(kibibytes, sizeof kibibytes, "%" PRIu64, limits.memory_bytes >> 10);
    snprintf(tmpdir, sizeof tmpdir, "TMPDIR=%s", folder);

    const char *script = jf_embedded_file("shell/guard.sh");
    const char *const own[] = {SHELL, "-c", script, "sh", folder, seconds, kibibytes, NULL};
    const char **arguments = join_lists(own, command);
    const char **environment = make_environment(tmpdir);
    const int error = arguments != NULL && environment != NULL
                          ? spawn(arguments, environment, line, log, shell)
                          : ENOMEM;
    free((void *)arguments);
    free((void *)environment);
    return error;
}

/* Where the host has closed 0, 1 or 2, ours would take their numbers, and with them what the host
 * still prints. One could also be overwritten as the shell's three are set. */
static int move_past_standard(int ends[2]) {
    for (size_t k = 0; k < 2; k++) {
        if (ends[k] > STDERR_FILENO)
            continue;
        const int moved = fcntl(ends[k], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (moved < 0)
            return errno;
        close(ends[k]);
        ends[k] = moved;
    }
    return 0;
}

static int open_channels(int line[2], int log[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return errno;
    const int error = move_past_standard(line);
    if (error != 0)
        return error;
    if (pipe2(log, O_CLOEXEC) != 0 || fcntl(log[0], F_SETFL, O_NONBLOCK) != 0)
        return errno;
    return move_past_standard(log);
}

static void close_both(int line, int log) {
    if (line >= 0)
        close(line);
    if (log >= 0)
        close(log);
}

int jf_guard_open(const char *folder, jf_limits limits, const char *const *command,
                  jf_guard *guard) {
    int line[2] = {-1, -1}, log[2] = {-1, -1};
    int error = open_channels(line, log);
    *guard = (jf_guard){.line = line[0], .log = log[0]};
    if (error == 0)
        error = start_shell(folder, limits, command, line[1], log[1], &guard->shell);
    close_both(line[1], log[1]);
    if (error != 0)
        close_both(line[0], log[0]);
    return error;
}

/* ---- Talking to it ---- */

static void send_word(const jf_guard *guard) {
    while (send(guard->line, "\n", 1, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

/* Takes what has come so far. False once no more can. */
static bool read_log(const jf_guard *guard, jf_text *log) {
    for (;;) {
        char chunk[8192];
        const ssize_t got = read(guard->log, chunk, sizeof chunk);
        if (got <= 0)
            return got < 0 && (errno == EAGAIN || errno == EINTR);
        if (log->length < LONGEST_LOG)
            jf_text_append(log, chunk, (size_t)got);
    }
}

int jf_guard_run(jf_guard *guard, jf_text *log) {
    guard->has_run = true;
    send_word(guard);
    struct pollfd waited[] = {{guard->line, POLLIN, 0}, {guard->log, POLLIN, 0}};
    do
        poll(waited, JF_COUNT_OF(waited), -1);
    while (read_log(guard, log) && waited[0].revents == 0);

    /* The shell holds the log open until we close, so if no status has come, it was killed. */
    char status[8] = "";
    return recv(guard->line, status, sizeof status - 1, MSG_DONTWAIT) > 0
               ? (int)strtol(status, NULL, 10)
               : 128 + SIGKILL;
}

/* A child that the host has forked meanwhile holds our end too, so a close alone would not tell. */
void jf_guard_close(const jf_guard *guard) {
    if (guard->has_run)
        send_word(guard);
    shutdown(guard->line, SHUT_WR);
    /* If the host ignores its children, this fails, but only once the shell has ended. */
    while (waitpid(guard->shell, NULL, 0) < 0 && errno == EINTR)
        continue;
    close_both(guard->line, guard->log);
}
