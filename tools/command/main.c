/* The jitfold command. It uses only the public header. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"

static const char HELP[] =
    "Folds arrays with any associative operator, with the same bits on every GPU and CPU.\n"
    "\n"
    "usage: jitfold reduce [OP] [FILE...] [spec flags] [options]\n"
    "       jitfold scan   [OP] [FILE...] [spec flags] [options] [--exclusive] [--reverse]\n"
    "       jitfold precompile [OP...] [spec flags] [--types T,...] [--arch ARCH,...] [-j N]\n"
    "       jitfold cache dir | list [--json] | verify | prune | clear\n"
    "       jitfold check  [OP] [spec flags] [--types T,...] [--arch ARCH] [--param NAME=VALUE]\n"
    "       jitfold source [OP] [spec flags] [--types T] [--arch ARCH] [--kernel NAME]\n"
    "       jitfold ops | devices | --version | --help\n"
    "\n"
    "  jitfold reduce sum x.npy\n"
    "  jitfold scan max x.npy --axis 1 -o highest.npy\n"
    "  jitfold reduce x.npy y.npy --map 'x * y' --combine 'a + b'\n"
    "\n"
    "OP is a list of operators, such as min,max, or 'top(10)', or a .jf file; leave it out with "
    "--combine or\n"
    "--spec. Files are .npy, text or raw, or '-' for standard input. They are called x, y and z, "
    "and\n"
    "broadcast as in NumPy. 'precompile' fills the cache of kernels, 'check' compiles a spec and\n"
    "tests that it is associative, 'source' prints its kernel, and 'ops' lists the operators.\n"
    "\n"
    "spec flags:\n"
    "  --spec FILE[:NAME]  a spec from a .jf file; the other flags replace its fields\n"
    "  --inputs LIST       names, and types if you wish: 'f32 x, f32 w' or 'u32 m[4]'\n"
    "  --params LIST       run-time values: 'f32 limit, const f64 *table'\n"
    "  --where CODE        keeps only some elements: '!isnan(x)'\n"
    "  --key CODE          an element's group, of --groups N: 'bin_of(x, 0, 1, 256)'\n"
    "  --map CODE          element to accumulator: 'x * y' or '{x, i}'\n"
    "  --op LIST           the same as OP\n"
    "  --acc TYPE|LIST     the accumulator: 'f64' or 'f32 best, i64 at'\n"
    "  --combine CODE      joins left a and right b; must be associative\n"
    "  --empty CODE        the accumulator of no elements\n"
    "  --finish CODE       the last step, on a and the count n\n"
    "  --out TYPE|LIST     what --finish gives\n"
    "  --preamble CODE     helper functions, typedefs and macros\n"
    "  --order ORDER       fixed; any, if it commutes and --empty is its identity; or exact, if\n"
    "                      no order can change a bit\n"
    "\n"
    "a scan gives each element the fold of its group up to there:\n"
    "  --exclusive         leaves the element itself out\n"
    "  --reverse           goes from each group's end\n"
    "\n"
    "groups, for each of which reduce prints a line:\n"
    "  --axis LIST         reduces only these axes: '1', '0,2' or '-1'\n"
    "  --every N           runs of N along axis 0; the last may be short\n"
    "  --offsets FILE      segment s of axis 0 runs from offset s up to offset s + 1\n"
    "  --keys FILE         an integer for each row, or for each element; negative ones are "
    "skipped\n"
    "  --by LIST           the labels in these columns of a text\n"
    "  --groups N          the keys are 0 to N - 1; with --keys, the default is up to the largest\n"
    "  --skip-keys         leaves out what has a key of N or more, rather than refuse it\n"
    "\n";

/* Apart, since C promises no longer string. */
static const char MORE_HELP[] =
    "files:\n"
    "  --column LIST       columns of a text, or fields of a structured array: by name or from 1\n"
    "  --header, --no-header  whether a text's first row is one, after any --skip-lines N\n"
    "  --delimiter C       of a text, where it is ambiguous: , ; : | tab or space\n"
    "  --decimal C         the same for its decimal mark: . or ,\n"
    "  --thousands C       its mark of thousands: . , ' or space\n"
    "  --quote C           its quote: \" ' or none\n"
    "  --comment LIST      what starts its comments, or none; the default is #, % and //\n"
    "  --missing LIST      what is missing in it, besides nothing, NA, N/A, NaN and null\n"
    "  --empty-rows HOW    keep, as rows of missing values, or skip\n"
    "  --dtype TYPE        makes a file raw, of this type: f32, uint8 or '>i2'\n"
    "  --shape LIST        of a raw file; one length may be -1\n"
    "  --skip BYTES        at the start of a raw file\n"
    "  -o, --output FILE   writes the results as .npy\n"
    "  --json              prints them as JSON\n"
    "\n"
    "options:\n"
    "  --param NAME=VALUE  sets a param; for a pointer, VALUE is a file\n"
    "  --init VALUES       the result is combine(init, fold)\n"
    "  --count N           no file: folds over the index i, from 0 to N - 1\n"
    "  --device LIST       auto (the first GPU, else the CPU), cpu, cuda or cuda:N; several, as "
    "in\n"
    "                      cuda:0,cuda:1,cpu, share the work\n"
    "  --threads N         the most CPU threads to use\n"
    "  --block-size N      GPU threads in a block: a power of two from 32 to 1024\n"
    "  --strategy NAME     auto, single-pass, two-pass, or atomic (needs --order any)\n"
    "  --cache-dir DIR     where compiled kernels are kept\n"
    "  -v, --verbose       tells the device, cache hits, plan and speed on standard error\n"
    "\n"
    "options of precompile, check and source:\n"
    "  --types LIST        for inputs that have none; the default is f32. 'f32:i64' gives a type "
    "to\n"
    "                      each input, and 'none' is for --count\n"
    "  --arch ARCH         cpu, a GPU such as sm_90, or PTX such as compute_80. precompile takes "
    "a\n"
    "                      list; its default is this machine's GPUs, else the CPU\n"
    "  --kernel NAME       rows, ragged or columns, each also with -strided; short; boxes;\n"
    "                      pairs; seams; select; tables; keys; sort; scan; and for the CPU,\n"
    "                      tiles, strips and tiles-scan\n"
    "  --kernels LIST      precompiles only these; the default is all that any job can need\n"
    "  --force             compiles even what is in the cache\n"
    "  -j, --jobs N        compiles at once; the default is one for each core\n"
    "\n"
    "environment: JITFOLD_DEVICE, JITFOLD_CACHE_DIR, JITFOLD_CACHE_LIMIT, JITFOLD_COMPILE=never,\n"
    "             JITFOLD_LOG, JITFOLD_NVRTC, JITFOLD_CC\n"
    "exit status: 0 on success, 2 for bad usage, 1 for anything else\n";

static outcome run_help(options *parsed) {
    (void)parsed;
    fputs(HELP, stdout);
    fputs(MORE_HELP, stdout);
    return SUCCEEDED;
}

static outcome run_version(options *parsed) {
    TRY(refuse_operands(parsed));
    printf("jitfold %s\n", jf_version());
    return SUCCEEDED;
}

static void print_operator(void *user, const char *name, const char *summary) {
    (void)user;
    printf("%-16s %s\n", name, summary);
}

static outcome run_ops(options *parsed) {
    TRY(refuse_operands(parsed));
    return checked(jf_list_specs(NULL, print_operator, NULL));
}

enum {
    REDUCE_FLAGS =
        SPEC_FLAGS | PARAM_FLAG | RUN_FLAGS | BLOCK_SIZE_FLAG | CACHE_DIR_FLAG | JSON_FLAG
};

static const struct {
    const char *name;
    unsigned flags;
    outcome (*run)(options *parsed);
} subcommands[] = {
    {"reduce", REDUCE_FLAGS, run_reduce},
    {"scan", REDUCE_FLAGS | SCAN_FLAGS, run_scan},
    {"precompile",
     SPEC_FLAGS | TYPES_FLAG | ARCH_FLAG | BLOCK_SIZE_FLAG | CACHE_DIR_FLAG | BATCH_FLAGS,
     run_precompile},
    {"cache", CACHE_DIR_FLAG | JSON_FLAG, run_cache},
    {"source", SPEC_FLAGS | TYPES_FLAG | ARCH_FLAG | KERNEL_FLAG | BLOCK_SIZE_FLAG, run_source},
    {"check", SPEC_FLAGS | TYPES_FLAG | ARCH_FLAG | PARAM_FLAG, run_check},
    {"ops", 0, run_ops},
    {"devices", 0, run_devices},
    {"--version", 0, run_version},
    {"--help", 0, run_help},
    {"-h", 0, run_help},
    {"help", 0, run_help},
};

/* A file that we open would take the number of a closed 0, 1 or 2, and be read or written in its
 * place. What holds the number instead can't be read or written, nor opened anew as /dev/stdin,
 * which /dev/null could. */
static outcome hold_closed_descriptors(void) {
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 && open("/proc/self", O_PATH | O_NOFOLLOW) < 0 &&
            open("/", O_PATH) < 0)
            return fail("can't stand in for the closed descriptor %d: %s", number, strerror(errno));
    return SUCCEEDED;
}

static outcome dispatch(int argc, char **argv) {
    TRY(hold_closed_descriptors());
    if (argc < 2)
        return misuse("name a command, such as 'jitfold reduce sum x.npy'; see 'jitfold --help'");
    for (size_t k = 0; k < sizeof subcommands / sizeof subcommands[0]; k++) {
        if (strcmp(argv[1], subcommands[k].name) != 0)
            continue;
        options parsed;
        TRY(parse_options(argc - 1, argv + 1, subcommands[k].flags, &parsed));
        return parsed.wants_help ? run_help(&parsed) : subcommands[k].run(&parsed);
    }
    return misuse("unknown command '%s'; see 'jitfold --help'", argv[1]);
}

/* On the CPU a snippet runs in this process, and nothing checks what it does with a pointer. */
static void explain_crash(int number) {
    static const char words[] =
        "jitfold: crashed on a bad address: does a snippet read past the end of a pointer?\n";
    const ssize_t written = write(STDERR_FILENO, words, sizeof words - 1);
    (void)number;
    (void)written;
    remove_unfinished_output(); /* NOLINT(bugprone-signal-handler): it only unlinks */
    _exit(FAILED);
}

int main(int argc, char **argv) {
    signal(SIGSEGV, explain_crash);
    const outcome result = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && result == SUCCEEDED)
        return (int)fail("can't write to standard output: %s", strerror(errno));
    return (int)result;
}
