/* The stand-in libnvrtc, on top of the host's C++ compiler. No real one has its version, so no
 * real builtins library can be taken for its own. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compile/nvrtc_library.h"
#include "image.h"

/* The library's own prototypes, so that the two can't drift apart. */
#define DECLARE(member, symbol, parameters) int symbol parameters;
JF_NVRTC_CALLS(DECLARE)

enum {
    INVALID_OPTION = 5,
    PATH_SIZE = 64
};

/* It is built twice. The older one does not know the stand-in's GPU, an sm_90. */
#if SIM_MAJOR == 12
static const int ARCHS[] = {70, 75, 80, 86, 89};
#else
static const int ARCHS[] = {75, 80, 86, 89, 90, 100, 120};
#endif

struct jf_nvrtc_unit {
    char folder[PATH_SIZE / 2];
    char source[PATH_SIZE], output[PATH_SIZE], log[PATH_SIZE];
    sim_image header;
};

int nvrtcVersion(int *major, int *minor) {
    *major = SIM_MAJOR;
    *minor = 99;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof ARCHS / sizeof ARCHS[0];
    return 0;
}

int nvrtcGetSupportedArchs(int *archs) {
    memcpy(archs, ARCHS, sizeof ARCHS);
    return 0;
}

int nvrtcCreateProgram(jf_nvrtc_program *program, const char *source, const char *name,
                       int header_count, const char *const *headers,
                       const char *const *header_names) {
    (void)name, (void)header_count, (void)headers, (void)header_names;
    jf_nvrtc_program made = calloc(1, sizeof *made);
    if (made == NULL)
        abort();
    snprintf(made->folder, sizeof made->folder, "/tmp/jitfold-sim-XXXXXX");
    if (mkdtemp(made->folder) == NULL)
        abort();
    snprintf(made->source, sizeof made->source, "%s/kernel.cpp", made->folder);
    snprintf(made->output, sizeof made->output, "%s/kernel.so", made->folder);
    snprintf(made->log, sizeof made->log, "%s/log", made->folder);
    FILE *file = fopen(made->source, "we");
    if (file == NULL)
        abort();
    fprintf(file,
            "%s\nextern \"C\" void sim_entry(const void **jf_arguments) {\n"
            "    sim_call(jf_kernel::jf_main, jf_arguments);\n}\n",
            source);
    fclose(file);
    *program = made;
    return 0;
}

int nvrtcDestroyProgram(jf_nvrtc_program *program) {
    unlink((*program)->source);
    unlink((*program)->output);
    unlink((*program)->log);
    rmdir((*program)->folder);
    free(*program);
    return 0;
}

/* Reading libstdc++ would take most of a link, so the kernels are built to need none of it. */
static bool run_host_compiler(jf_nvrtc_program program) {
    const char *const arguments[] = {SIM_CXX,
                                     "-std=c++17",
                                     "-shared",
                                     "-fPIC",
                                     "-w",
                                     "-include",
                                     SIM_LANGUAGE,
                                     "-ffp-contract=off",
                                     program->source,
                                     SIM_DRIVER,
                                     "-o",
                                     program->output,
                                     "-nodefaultlibs",
                                     "-lm",
                                     "-lc",
                                     "-lgcc",
                                     "-fno-exceptions",
                                     "-fno-threadsafe-statics",
                                     "-Werror=return-type",
                                     "-fno-strict-aliasing",
                                     SIM_SANITIZE,
                                     "-fno-sanitize-recover=all",
                                     NULL};
    char *writable[sizeof arguments / sizeof arguments[0]];
    memcpy(writable, arguments, sizeof arguments);
    static char locale[] = "LC_ALL=C";
    static char path[] = "PATH=/usr/local/bin:/usr/bin:/bin";
    char *environment[] = {locale, path, NULL};

    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int status = 1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, program->log, O_WRONLY | O_CREAT,
                                     0600);
    if (posix_spawn(&child, SIM_CXX, &actions, NULL, writable, environment) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

int nvrtcCompileProgram(jf_nvrtc_program program, int count, const char *const *options) {
    if (dlopen(SIM_BUILTINS, RTLD_LAZY) == NULL)
        return JF_NVRTC_BUILTINS_FAILED;
    program->header = (sim_image){.magic = SIM_IMAGE_MAGIC};
    for (int k = 0; k < count; k++) {
        if (strncmp(options[k], "-arch=", strlen("-arch=")) == 0) {
            program->header.is_ptx = strstr(options[k], "compute_") != NULL;
            program->header.arch = (int)strtol(strchr(options[k], '_') + 1, NULL, 10);
        }
    }
    for (size_t k = 0; k < sizeof ARCHS / sizeof ARCHS[0]; k++)
        if (ARCHS[k] == program->header.arch)
            return run_host_compiler(program) ? 0 : JF_NVRTC_COMPILATION_FAILED;
    return INVALID_OPTION;
}

/* With no `bytes`, only measures. */
static size_t read_file(const char *path, char *bytes) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (bytes != NULL && pread(descriptor, bytes, (size_t)size, 0) != size)
        abort();
    close(descriptor);
    return (size_t)size;
}

int nvrtcGetProgramLogSize(jf_nvrtc_program program, size_t *size) {
    *size = read_file(program->log, NULL) + 1;
    return 0;
}

int nvrtcGetProgramLog(jf_nvrtc_program program, char *log) {
    log[read_file(program->log, log)] = '\0';
    return 0;
}

int nvrtcGetPTXSize(jf_nvrtc_program program, size_t *size) {
    *size = sizeof(sim_image) + read_file(program->output, NULL);
    return 0;
}

int nvrtcGetPTX(jf_nvrtc_program program, char *ptx) {
    program->header.size = read_file(program->output, ptx + sizeof(sim_image));
    memcpy(ptx, &program->header, sizeof(sim_image));
    return 0;
}

int nvrtcGetCUBINSize(jf_nvrtc_program program, size_t *size) {
    return program->header.is_ptx ? INVALID_OPTION : nvrtcGetPTXSize(program, size);
}

int nvrtcGetCUBIN(jf_nvrtc_program program, char *cubin) {
    return nvrtcGetPTX(program, cubin);
}
