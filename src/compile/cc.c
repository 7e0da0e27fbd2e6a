#include "compile/cc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/numbers.h"
#include "base/system.h"

/* Contraction is off so that bits match a GPU's. Dropping errno and traps changes no value, and
 * lets sqrt and comparisons vectorise. What CUDA C++ refuses is made an error here too. */
const char *const jf_cc_flags[] = {"-std=c11",
                                   "-O3",
                                   "-fPIC",
                                   "-shared",
                                   "-fvisibility=hidden",
                                   "-ffp-contract=off",
                                   "-fno-math-errno",
                                   "-fno-trapping-math",
                                   "-fno-strict-aliasing",
                                   "-fwrapv",
                                   "-fsigned-char",
                                   "-fgnu89-inline",
                                   "-Werror=implicit-function-declaration",
                                   "-Werror=implicit-int",
                                   "-Werror=int-conversion",
                                   "-Werror=incompatible-pointer-types",
                                   "-Werror=return-type",
                                   "-Werror=vla",
                                   "-Wl,--no-undefined",
                                   NULL};

enum {
    LARGEST_OUTPUT = 256 << 20,
    FILE_NAME_ROOM = 16
};

/* A private folder, and the three files of one compile. */
typedef struct workshop {
    char folder[PATH_MAX - FILE_NAME_ROOM];
    char source[PATH_MAX], output[PATH_MAX], log[PATH_MAX];
} workshop;

static jf_status open_workshop(workshop *shop) {
    const char *temporary = jf_environment("TMPDIR");
    if (temporary == NULL || temporary[0] != '/')
        temporary = "/tmp";
    snprintf(shop->folder, sizeof shop->folder, "%s/jitfold-XXXXXX", temporary);
    if (mkdtemp(shop->folder) == NULL)
        return jf_fail(JF_ERROR_FILE, "can't make a folder in %s to compile in: %s; set TMPDIR",
                       temporary, jf_describe_errno(errno));
    snprintf(shop->source, sizeof shop->source, "%s/kernel.c", shop->folder);
    snprintf(shop->output, sizeof shop->output, "%s/kernel.so", shop->folder);
    snprintf(shop->log, sizeof shop->log, "%s/log", shop->folder);
    return JF_OK;
}

static void close_workshop(const workshop *shop) {
    unlink(shop->source);
    unlink(shop->output);
    unlink(shop->log);
    rmdir(shop->folder);
}

/* Ours, but in the C locale, whose messages we can read. The caller frees the array. */
static const char **compiler_environment(void) {
    size_t count = 0;
    while (environ != NULL && environ[count] != NULL)
        count++;
    const char **variables = calloc(count + 2, sizeof *variables);
    if (variables == NULL)
        return NULL;
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (strncmp(environ[k], "LC_ALL=", strlen("LC_ALL=")) != 0)
            variables[kept++] = environ[k];
    variables[kept] = "LC_ALL=C";
    return variables;
}

/* posix_spawn does not write to these; its types only predate `const`. */
static char *const *for_spawn(const char **strings) {
    char *const *plain = NULL;
    memcpy(&plain, &strings, sizeof plain);
    return plain;
}

/* Returns an errno value. No shell is involved, so no text of the user's can become a command. */
static int start(const char **arguments, const char *log_path, pid_t *child) {
    const char **environment = compiler_environment();
    posix_spawn_file_actions_t actions;
    int error = environment != NULL ? posix_spawn_file_actions_init(&actions) : ENOMEM;
    if (error == 0) {
        if (posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) !=
                0 ||
            posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path, O_WRONLY | O_CREAT,
                                             S_IRUSR | S_IWUSR) != 0 ||
            posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) != 0)
            error = ENOMEM;
        else
            error = posix_spawnp(child, arguments[0], &actions, NULL, for_spawn(arguments),
                                 for_spawn(environment));
        posix_spawn_file_actions_destroy(&actions);
    }
    free((void *)environment);
    return error;
}

/* If the program ignores SIGCHLD or reaps children itself, the exit status is lost; whether the
 * output exists must then tell. */
static bool may_have_succeeded(pid_t child) {
    int exit_status = 0;
    while (waitpid(child, &exit_status, 0) < 0)
        if (errno != EINTR)
            return true;
    return WIFEXITED(exit_status) && WEXITSTATUS(exit_status) == 0;
}

static jf_status run_compiler(const char *compiler, const jf_target *target, const workshop *shop,
                              jf_image *image, jf_text *log) {
    const char *arguments[JF_COUNT_OF(jf_cc_flags) + 8] = {compiler, shop->source, "-o",
                                                           shop->output, "-lm"};
    size_t count = 5;
    for (const char *const *flag = jf_cc_flags; *flag != NULL; flag++)
        arguments[count++] = *flag;
    if (target->arch != 0) {
        arguments[count++] = "-mavx2";
        arguments[count++] = "-mfma";
    }

    pid_t child = 0;
    const int error = start(arguments, shop->log, &child);
    if (error == ENOMEM)
        return jf_out_of_memory();
    if (error != 0)
        return jf_fail(JF_ERROR_NO_COMPILER,
                       "can't start the C compiler '%s': %s; install gcc or clang, or set "
                       "JITFOLD_CC to one",
                       compiler, jf_describe_errno(error));
    if (may_have_succeeded(child) && jf_read_file(shop->output, LARGEST_OUTPUT, &image->code) == 0)
        return JF_OK;
    jf_read_file(shop->log, LARGEST_OUTPUT, log);
    return image->code.failed ? jf_out_of_memory() : JF_ERROR_COMPILE;
}

/* gcc and clang sign their output, which saves starting them again to ask for a version. */
static void read_signature(jf_image *image) {
    static const char *const signatures[] = {"clang version ", "GCC: "};
    for (size_t k = 0; k < JF_COUNT_OF(signatures); k++) {
        const char *found =
            memmem(image->code.data, image->code.length, signatures[k], strlen(signatures[k]));
        if (found != NULL) {
            snprintf(image->compiler, sizeof image->compiler, "%.*s", (int)strcspn(found, "\n"),
                     found);
            return;
        }
    }
}

jf_status jf_compile_with_cc(const char *source, const jf_target *target, jf_image *image,
                             jf_text *log) {
    const char *compiler = jf_environment("JITFOLD_CC");
    if (compiler == NULL)
        compiler = "cc";
    snprintf(image->compiler, sizeof image->compiler, "%s", compiler);
    snprintf(image->target, sizeof image->target, "%s", target->name);

    workshop shop;
    JF_TRY(open_workshop(&shop));
    const int error = jf_replace_file(shop.source, source, strlen(source));
    const jf_status status = error == 0 ? run_compiler(compiler, target, &shop, image, log)
                                        : jf_fail(JF_ERROR_FILE, "can't write %s: %s", shop.source,
                                                  jf_describe_errno(error));
    close_workshop(&shop);
    if (status == JF_OK)
        read_signature(image);
    return status;
}
