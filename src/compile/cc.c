#include "compile/cc.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/numbers.h"
#include "base/system.h"
#include "compile/guard.h"
#include "compile/marks.h"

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
    FILE_NAME_ROOM = 16,
    MOST_CPU_SECONDS = 300,
    MOST_GIBIBYTES = 8,

    /* A shell's statuses. */
    NOT_RUNNABLE = 126,
    NOT_FOUND = 127,
    SIGNALLED = 128
};

/* Of x86. Without the instruction, fma() is a call, which is slower but gives the same bits. */
typedef enum extensions {
    BASELINE,
    AVX2,
    AVX2_AND_FMA
} extensions;

/* A private folder, and the two files of one compile. */
typedef struct build_folder {
    const char *parent;
    char folder[PATH_MAX - FILE_NAME_ROOM];
    char source[PATH_MAX], output[PATH_MAX];
    jf_limits limits;
} build_folder;

static jf_status refuse_folder(const build_folder *files, int error) {
    return jf_fail(JF_ERROR_FILE, "can't write a compile's files in %s: %s; set TMPDIR",
                   files->parent, jf_describe_errno(error));
}

/* A preloaded sanitizer maps terabytes in every process, which a limit on memory would refuse. */
static jf_limits choose_limits(void) {
    const char *preloaded = jf_environment("LD_PRELOAD");
    const bool has_sanitizer =
        preloaded != NULL && (strstr(preloaded, "san.so") || strstr(preloaded, "libclang_rt."));
    return jf_limits_within(
        (jf_limits){MOST_CPU_SECONDS, has_sanitizer ? UINT64_MAX : (uint64_t)MOST_GIBIBYTES << 30});
}

static jf_status open_build_folder(build_folder *files) {
    files->limits = choose_limits();
    files->parent = jf_environment("TMPDIR");
    if (files->parent == NULL || files->parent[0] != '/')
        files->parent = "/tmp";
    if (snprintf(files->folder, sizeof files->folder, "%s/jitfold-XXXXXX", files->parent) >=
        (int)sizeof files->folder)
        return refuse_folder(files, ENAMETOOLONG);
    if (mkdtemp(files->folder) == NULL)
        return refuse_folder(files, errno);
    snprintf(files->source, sizeof files->source, "%s/kernel.c", files->folder);
    snprintf(files->output, sizeof files->output, "%s/kernel.so", files->folder);
    return JF_OK;
}

/* The guard has done this already, unless it could not start or was killed. */
static void close_build_folder(const build_folder *files) {
    unlink(files->source);
    unlink(files->output);
    rmdir(files->folder);
}

/* ---- Failures that no line of the source is to blame for ---- */

static bool line_has(const char *line, const char *words) {
    return memmem(line, strcspn(line, "\n"), words, strlen(words)) != NULL;
}

/* A quoted line is indented, or has a caret under it. An error in a snippet may quote it too. */
static bool may_quote_source(const char *line) {
    const char *next = jf_next_line(line);
    jf_mark mark;
    return *line == ' ' || next[strspn(next, " ~")] == '^' ||
           (jf_read_mark(line, &mark) != NULL && !line_has(line, " fatal error: "));
}

static bool log_says(const jf_text *log, const char *words) {
    for (const char *line = jf_text_string(log); *line != '\0'; line = jf_next_line(line))
        if (line_has(line, words) && !may_quote_source(line))
            return true;
    return false;
}

/* The errno value of a failed write, or 0. Compilers delete their files as they fail, so the folder
 * has room again, and only their words can tell. */
static int failed_write(int ending, const jf_text *log) {
    static const struct {
        const char *words;
        int error;
    } signs[] = {{"No space left on device", ENOSPC},
                 {"Disk quota exceeded", EDQUOT},
                 {"File too large", EFBIG},
                 {"File size limit exceeded", EFBIG}};
    for (size_t k = 0; k < JF_COUNT_OF(signs); k++)
        if (log_says(log, signs[k].words))
            return signs[k].error;
    return ending == SIGNALLED + SIGXFSZ ? EFBIG : 0;
}

static bool ran_out_of_time(int ending, const jf_text *log) {
    return ending == SIGNALLED + SIGXCPU || log_says(log, "CPU time limit exceeded");
}

static bool ran_out_of_memory(const jf_text *log) {
    return log_says(log, "out of memory") || log_says(log, "memory exhausted") ||
           log_says(log, "Cannot allocate memory") || log_says(log, "std::bad_alloc");
}

/* Puts our words in place of the log, where it is empty or would blame the compiler. */
static void reword_log(const build_folder *files, int ending, jf_text *log) {
    jf_text ours = {0};
    if (ran_out_of_time(ending, log))
        jf_text_printf(&ours, "it ran past its limit of %" PRIu64 " s of CPU time",
                       files->limits.cpu_seconds);
    else if (ran_out_of_memory(log) && files->limits.memory_bytes != UINT64_MAX)
        jf_text_printf(&ours, "it ran out of memory, of which it may take %.3g GiB",
                       (double)files->limits.memory_bytes / (1 << 30));
    else if (ending == SIGNALLED + SIGKILL || log_says(log, "Killed signal"))
        jf_text_put(&ours, "it was killed, perhaps for the memory or the time that it took");
    else if (log->length == 0 && !log->failed)
        jf_text_printf(&ours, "it ended with status %d, and gave no reason", ending);
    else
        return;
    jf_text_free(log);
    *log = ours;
}

static jf_status explain_failure(const char *compiler, const build_folder *files, int ending,
                                 jf_text *log) {
    const char *said = jf_text_string(log);
    if (ending == NOT_RUNNABLE || ending == NOT_FOUND)
        return jf_fail(JF_ERROR_NO_COMPILER,
                       "can't start the C compiler '%s' (%.*s); install gcc or clang, or set "
                       "JITFOLD_CC to one",
                       compiler, (int)strcspn(said, "\n"), said);
    const int error = failed_write(ending, log);
    if (error != 0)
        return refuse_folder(files, error);
    reword_log(files, ending, log);
    return log->failed ? jf_out_of_memory() : JF_ERROR_COMPILE;
}

/* ---- One compile ---- */

static jf_status build(const char *compiler, const char *source, const build_folder *files,
                       jf_guard *guard, jf_image *image, jf_text *log) {
    int error = jf_replace_file(files->source, source, strlen(source));
    if (error != 0)
        return refuse_folder(files, error);
    const int ending = jf_guard_run(guard, log);
    error = ending == 0 ? jf_read_file(files->output, LARGEST_OUTPUT, &image->code) : ENOENT;
    if (error == ENOENT)
        return explain_failure(compiler, files, ending, log);
    return error == 0 ? JF_OK
                      : jf_fail(jf_errno_status(error, JF_ERROR_FILE), "can't read %s: %s",
                                files->output, jf_describe_errno(error));
}

static jf_status run_compiler(const char *compiler, const char *source, extensions used,
                              const build_folder *files, jf_image *image, jf_text *log) {
    const char *arguments[JF_COUNT_OF(jf_cc_flags) + 8] = {compiler, files->source, "-o",
                                                           files->output, "-lm"};
    size_t count = 5;
    for (const char *const *flag = jf_cc_flags; *flag != NULL; flag++)
        arguments[count++] = *flag;
    if (used >= AVX2)
        arguments[count++] = "-mavx2";
    if (used >= AVX2_AND_FMA)
        arguments[count++] = "-mfma";

    jf_guard guard;
    const int error = jf_guard_open(files->folder, files->limits, arguments, &guard);
    if (error == ENOMEM)
        return jf_out_of_memory();
    if (error != 0)
        return jf_fail(JF_ERROR_NO_COMPILER, "can't start /bin/sh to run the C compiler: %s",
                       jf_describe_errno(error));
    const jf_status status = build(compiler, source, files, &guard, image, log);
    jf_guard_close(&guard);
    return status;
}

static jf_status compile_once(const char *compiler, const char *source, extensions used,
                              jf_image *image, jf_text *log) {
    build_folder files;
    JF_TRY(open_build_folder(&files));
    const jf_status status = run_compiler(compiler, source, used, &files, image, log);
    close_build_folder(&files);
    return status;
}

/* The vectoriser of gcc 12.2 fuses a * b - c beside a * b + c, as in a complex product, even with
 * contraction off. It makes vfmaddsub or vfmsubadd: a three-byte VEX prefix with the map 0F38 and
 * the prefix 66, and then one of six opcodes. Bytes that only look so cost speed, and no bits. */
static bool has_fused_pair(const jf_text *code) {
    static const unsigned char opcodes[] = {0x96, 0x97, 0xa6, 0xa7, 0xb6, 0xb7};
    const unsigned char *bytes = (const unsigned char *)code->data;
    for (size_t k = 0; k + 3 < code->length; k++)
        if (bytes[k] == 0xc4 && (bytes[k + 1] & 0x1f) == 2 && (bytes[k + 2] & 3) == 1 &&
            memchr(opcodes, bytes[k + 3], sizeof opcodes) != NULL)
            return true;
    return false;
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

    JF_TRY(compile_once(compiler, source, target->arch != 0 ? AVX2_AND_FMA : BASELINE, image, log));
    if (target->arch != 0 && has_fused_pair(&image->code)) {
        jf_text_free(&image->code);
        jf_text_free(log);
        JF_TRY(compile_once(compiler, source, AVX2, image, log));
    }
    read_signature(image);
    return JF_OK;
}
