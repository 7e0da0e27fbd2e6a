/* jitfold-tests SUITE DEVICE [PATTERN] runs one suite on `cpu`, `stand-in` or `gpu`. */
#include <dlfcn.h>
#include <ftw.h>

#include "support/harness.h"

/* clang-format off */
#define EACH_SUITE(X)                                                                              \
    X(process) X(inference) X(slips) X(faults) X(range) X(rounding) X(views) X(plans)              \
    X(order) X(layouts) X(types) X(errors) X(cache) X(driver) X(nvrtc) X(command) X(specs)         \
    X(builtins) X(messages) X(gallery) X(property) X(check) X(groupings) X(shapes) X(upkeep)       \
    X(precompile) X(partials) X(files) X(text) X(tables) X(streams) X(guest) X(interface)          \
    X(agreement) X(soak) X(failures) X(docs) X(release) X(fields) X(keys) X(selection) X(exact)    \
    X(scans) X(scan_uses) X(math) X(nan) X(complex_numbers) X(pairs) X(blocks)
/* clang-format on */

#define DECLARE(name) int name##_suite(void);
EACH_SUITE(DECLARE)

static const struct {
    const char *name;
    int (*run)(void);
} suites[] = {
#define LIST(name) {#name, name##_suite},
    EACH_SUITE(LIST)};

static const char *const DEVICES[] = {
    [ON_CPU] = "cpu", [ON_STAND_IN] = "stand-in", [ON_GPU] = "gpu"};

enum {
    SKIPPED = 77 /* as ctest is told to read it */
};

char scratch_folder[] = "/tmp/jitfold-tests-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int open_device(void) {
    if (jf_context_create(OPTIONS(.device = device_name()), &context) != JF_OK) {
        printf("%s: %s\n", device_under_test == ON_GPU ? "skipped" : "failed", jf_last_error());
        return device_under_test == ON_GPU ? SKIPPED : 1;
    }
    void *driver = device_under_test != ON_CPU ? dlopen("libcuda.so.1", RTLD_LAZY) : NULL;
    stand_in = driver != NULL ? dlsym(driver, "sim_control") : NULL;
    if ((stand_in != NULL) != (device_under_test == ON_STAND_IN)) {
        puts("failed: LD_LIBRARY_PATH must hold the stand-in's folder for it, and for it alone");
        return 1;
    }
    return 0;
}

/* The tests never touch the user's cache. JITFOLD_TEST_CACHE lets several runs share one. */
static int run_suite(int (*run)(void)) {
    if (mkdtemp(scratch_folder) == NULL)
        return 1;
    const char *shared = getenv("JITFOLD_TEST_CACHE");
    setenv("JITFOLD_CACHE_DIR", shared != NULL ? shared : fresh_path("-cache"), 1);
    setenv("JITFOLD_DEVICE", device_name(), 1);
    unsetenv("JITFOLD_LOG");
    unsetenv("JITFOLD_COMPILE");
    unsetenv("JITFOLD_CACHE_LIMIT");
    release_everything(NULL);

    int status = open_device();
    if (status == 0)
        status = run() != 0;
    jf_context_destroy(context);
    if (stand_in != NULL && stand_in->live_objects != 0) {
        printf("failed: %ld of the driver's objects were never released\n", stand_in->live_objects);
        status = 1;
    }
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return status;
}

int main(int argc, char **argv) {
    if (argc > 3)
        cmocka_set_test_filter(argv[3]);
    for (size_t suite = 0; argc > 2 && suite < COUNT_OF(suites); suite++) {
        for (size_t device = 0; device < COUNT_OF(DEVICES); device++) {
            device_under_test = (device_kind)device;
            if (strcmp(argv[1], suites[suite].name) == 0 && strcmp(argv[2], DEVICES[device]) == 0)
                return run_suite(suites[suite].run);
        }
    }
    fputs("usage: jitfold-tests SUITE cpu|stand-in|gpu [PATTERN]\n", stderr);
    return 2;
}
