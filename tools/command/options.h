/* The command line. */
#ifndef JITFOLD_COMMAND_OPTIONS_H
#define JITFOLD_COMMAND_OPTIONS_H

#include <stdbool.h>

#include "files/table.h"

/* The families of flags that a subcommand can take. */
enum {
    SPEC_FLAGS = 1 << 0,  /* the fields of a spec, and --spec */
    TYPES_FLAG = 1 << 1,  /* --types, where there is no data to take them from */
    PARAM_FLAG = 1 << 2,  /* --param */
    RUN_FLAGS = 1 << 3,   /* where and how a job runs */
    ARCH_FLAG = 1 << 4,   /* --arch */
    KERNEL_FLAG = 1 << 5, /* --kernel */
    BLOCK_SIZE_FLAG = 1 << 6,
    CACHE_DIR_FLAG = 1 << 7,
    BATCH_FLAGS = 1 << 8, /* of precompile, which also takes --op many times */
    JSON_FLAG = 1 << 9,
    SCAN_FLAGS = 1 << 10
};

enum {
    MOST_REPEATS = 1024
};

/* The values of a flag that may be given many times. */
typedef struct repeats {
    const char *values[MOST_REPEATS];
    size_t count;
} repeats;

/* Strings point into argv. */
typedef struct options {
    jf_spec spec;
    const char *spec_file, *spec_name;
    repeats params;    /* each NAME=VALUE */
    repeats ops;       /* `spec.op` is the last */
    const char *types; /* to try a generic spec with */
    const char *init;
    int64_t count, group_count; /* -1 if not given */
    const char *axes, *offsets, *keys;
    size_t every;
    reading files;
    const char *output;

    jf_options context;
    jf_build build;
    jf_batch batch;
    jf_strategy strategy;
    bool scans, is_exclusive, is_reversed;
    bool is_verbose, is_forced, skips_keys, wants_json, wants_help;

    char **operands; /* what is not a flag */
    size_t operand_count;
} options;

/* `argv[0]` is the subcommand's name. */
outcome parse_options(int argc, char **argv, unsigned families, options *parsed);

/* Takes the first operand as `op`, or as --spec if it is a .jf file, unless a flag has said what to
 * fold with. */
outcome take_operator(options *parsed);

/* Sets the spec's file or its `op` from an operand. False if it can be neither. */
bool read_subject(char *operand, options *parsed);

/* Gives `spec` the next item of --types, which is kept in `item`. Past the last, takes it away
 * again and returns false. */
typedef char types_item[128];
bool next_types(const char **rest, types_item item, jf_spec *spec);

/* What --device says, else JITFOLD_DEVICE, else "". */
const char *device_list(const options *parsed);

/* Moves the first name of such a list into `item`. */
typedef char device_item[32];
outcome take_device(const char **rest, device_item item);

outcome refuse_operands(const options *parsed);

/* The reducer that the flags describe. */
jf_status create_reducer(jf_context *context, const options *parsed, jf_reducer **reducer);

#endif
