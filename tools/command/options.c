#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum flag_kind {
    TEXT,
    SIZE,
    COUNT,
    STRATEGY,
    SPEC_FILE,
    PARAM,
    OP,
    TYPES,
    SWITCH
} flag_kind;

#define AT(member) offsetof(options, member)

static const struct flag {
    const char *name;
    unsigned family; /* 0 for every subcommand */
    flag_kind kind;
    size_t offset;
    char letter;
} flags[] = {
    {"inputs", SPEC_FLAGS, TEXT, AT(spec.inputs), 0},
    {"params", SPEC_FLAGS, TEXT, AT(spec.params), 0},
    {"where", SPEC_FLAGS, TEXT, AT(spec.where), 0},
    {"key", SPEC_FLAGS, TEXT, AT(spec.key), 0},
    {"map", SPEC_FLAGS, TEXT, AT(spec.map), 0},
    {"op", SPEC_FLAGS, OP, AT(ops), 0},
    {"acc", SPEC_FLAGS, TEXT, AT(spec.acc), 0},
    {"combine", SPEC_FLAGS, TEXT, AT(spec.combine), 0},
    {"empty", SPEC_FLAGS, TEXT, AT(spec.empty), 0},
    {"finish", SPEC_FLAGS, TEXT, AT(spec.finish), 0},
    {"out", SPEC_FLAGS, TEXT, AT(spec.out), 0},
    {"preamble", SPEC_FLAGS, TEXT, AT(spec.preamble), 0},
    {"order", SPEC_FLAGS, TEXT, AT(spec.order), 0},
    {"spec", SPEC_FLAGS, SPEC_FILE, AT(spec_file), 0},
    {"types", TYPES_FLAG, TYPES, AT(types), 0},
    {"param", PARAM_FLAG, PARAM, AT(params), 0},
    {"init", RUN_FLAGS, TEXT, AT(init), 0},
    {"count", RUN_FLAGS, COUNT, AT(count), 0},
    {"axis", RUN_FLAGS, TEXT, AT(axes), 0},
    {"every", RUN_FLAGS, SIZE, AT(every), 0},
    {"offsets", RUN_FLAGS, TEXT, AT(offsets), 0},
    {"keys", RUN_FLAGS, TEXT, AT(keys), 0},
    {"groups", RUN_FLAGS, COUNT, AT(group_count), 0},
    {"skip-keys", RUN_FLAGS, SWITCH, AT(skips_keys), 0},
    {"exclusive", SCAN_FLAGS, SWITCH, AT(is_exclusive), 0},
    {"reverse", SCAN_FLAGS, SWITCH, AT(is_reversed), 0},
    {"dtype", RUN_FLAGS, TEXT, AT(files.dtype), 0},
    {"shape", RUN_FLAGS, TEXT, AT(files.shape), 0},
    {"skip", RUN_FLAGS, COUNT, AT(files.skip), 0},
    {"column", RUN_FLAGS, TEXT, AT(files.columns), 0},
    {"delimiter", RUN_FLAGS, TEXT, AT(files.delimiter), 0},
    {"decimal", RUN_FLAGS, TEXT, AT(files.decimal), 0},
    {"thousands", RUN_FLAGS, TEXT, AT(files.thousands), 0},
    {"quote", RUN_FLAGS, TEXT, AT(files.quote), 0},
    {"comment", RUN_FLAGS, TEXT, AT(files.comment), 0},
    {"missing", RUN_FLAGS, TEXT, AT(files.missing), 0},
    {"empty-rows", RUN_FLAGS, TEXT, AT(files.empty_rows), 0},
    {"skip-lines", RUN_FLAGS, COUNT, AT(files.skipped_lines), 0},
    {"header", RUN_FLAGS, SWITCH, AT(files.has_header), 0},
    {"no-header", RUN_FLAGS, SWITCH, AT(files.has_no_header), 0},
    {"by", RUN_FLAGS, TEXT, AT(files.by), 0},
    {"output", RUN_FLAGS, TEXT, AT(output), 'o'},
    {"device", RUN_FLAGS, TEXT, AT(context.device), 0},
    {"cache-dir", CACHE_DIR_FLAG, TEXT, AT(context.cache_dir), 0},
    {"threads", RUN_FLAGS, SIZE, AT(context.threads), 0},
    {"strategy", RUN_FLAGS, STRATEGY, AT(strategy), 0},
    {"verbose", RUN_FLAGS, SWITCH, AT(is_verbose), 'v'},
    {"block-size", BLOCK_SIZE_FLAG, SIZE, AT(build.block_size), 0},
    {"arch", ARCH_FLAG, TEXT, AT(build.target), 0},
    {"kernel", KERNEL_FLAG, TEXT, AT(build.kernel), 0},
    {"kernels", BATCH_FLAGS, TEXT, AT(batch.kernels), 0},
    {"jobs", BATCH_FLAGS, SIZE, AT(batch.threads), 'j'},
    {"force", BATCH_FLAGS, SWITCH, AT(is_forced), 0},
    {"json", JSON_FLAG, SWITCH, AT(wants_json), 0},
    {"help", 0, SWITCH, AT(wants_help), 'h'},
};

enum {
    FLAG_COUNT = sizeof flags / sizeof flags[0],
    FIRST_FLAG_CODE = 256 /* past every letter */
};

static const char *const STRATEGY_NAMES[] = {"auto", "single-pass", "two-pass", "atomic"};

static outcome read_strategy(const char *text, jf_strategy *strategy) {
    for (*strategy = JF_STRATEGY_AUTO; *strategy <= JF_STRATEGY_ATOMIC; ++*strategy)
        if (strcmp(text, STRATEGY_NAMES[*strategy]) == 0)
            return SUCCEEDED;
    return misuse("--strategy is auto, single-pass, two-pass or atomic, not '%s'", text);
}

static outcome read_number(const struct flag *flag, const char *text, int64_t *number) {
    const int64_t least = flag->kind == COUNT ? 0 : 1;
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || errno != 0 || *number < least)
        return misuse("--%s takes a whole number from %d up, not '%s'", flag->name, (int)least,
                      text);
    return SUCCEEDED;
}

/* FILE:NAME, unless a file is called just that. */
static void read_spec_file(char *text, options *parsed) {
    char *colon = strrchr(text, ':');
    parsed->spec_file = text;
    if (colon != NULL && strchr(colon, '/') == NULL && access(text, F_OK) != 0) {
        *colon = '\0';
        parsed->spec_name = colon + 1;
    }
}

static outcome add_repeat(const struct flag *flag, const char *text, repeats *list) {
    if (list->count == MOST_REPEATS)
        return misuse("--%s is given more than %d times", flag->name, MOST_REPEATS);
    list->values[list->count++] = text;
    return SUCCEEDED;
}

/* To the library, a blank type is one that was left out. */
static outcome check_types(const char *list) {
    for (const char *item = list;; item += strcspn(item, ",") + 1) {
        if (strspn(item, " \t") >= strcspn(item, ","))
            return misuse("--types takes types split by commas, such as f32,f64, not '%s'", list);
        if (strchr(item, ',') == NULL)
            return SUCCEEDED;
    }
}

static outcome apply_flag(const struct flag *flag, char *text, options *parsed) {
    void *member = (char *)parsed + flag->offset;
    int64_t number = 0;
    switch (flag->kind) {
    case TEXT:
        *(const char **)member = text;
        break;
    case SIZE:
        TRY(read_number(flag, text, &number));
        *(size_t *)member = (size_t)number;
        break;
    case COUNT:
        return read_number(flag, text, member);
    case STRATEGY:
        return read_strategy(text, member);
    case SPEC_FILE:
        read_spec_file(text, parsed);
        break;
    case PARAM:
        if (strchr(text, '=') == NULL)
            return misuse("--param takes NAME=VALUE, not '%s'; --params declares them", text);
        return add_repeat(flag, text, member);
    case OP:
        parsed->spec.op = text;
        return add_repeat(flag, text, member);
    case TYPES:
        parsed->types = text;
        return check_types(text);
    case SWITCH:
        *(bool *)member = true;
        break;
    }
    return SUCCEEDED;
}

static const struct flag *flag_for(int code) {
    for (int k = 0; k < FLAG_COUNT; k++)
        if (code == FIRST_FLAG_CODE + k || (flags[k].letter != 0 && code == flags[k].letter))
            return &flags[k];
    return NULL;
}

/* getopt takes any unique prefix, but a prefix that is unique today may not be in a later
 * release. */
static bool is_spelled_out(const struct flag *flag, const char *argument) {
    const size_t length = strlen(flag->name);
    return strncmp(argument + 2, flag->name, length) == 0 &&
           (argument[2 + length] == '\0' || argument[2 + length] == '=');
}

static outcome take_flag(int code, char **argv, unsigned families, bool *seen, options *parsed) {
    const struct flag *flag = flag_for(code);
    const char *argument = argv[optind - (optarg != NULL && optarg == argv[optind - 1] ? 2 : 1)];
    if (code == ':')
        return misuse("%s needs a value", argv[optind - 1]);
    if (flag == NULL && optopt > 0 && optopt < FIRST_FLAG_CODE)
        return misuse("unknown flag '-%c'; see 'jitfold --help'", optopt);
    if (flag == NULL || (code >= FIRST_FLAG_CODE && !is_spelled_out(flag, argument)))
        return misuse("unknown flag '%s'; see 'jitfold --help'", argument);
    if (flag->family != 0 && (flag->family & families) == 0)
        return misuse("'jitfold %s' takes no --%s", argv[0], flag->name);
    const bool may_repeat = flag->kind == PARAM || flag->kind == SWITCH ||
                            (flag->kind == OP && (families & BATCH_FLAGS) != 0);
    if (seen[flag - flags] && !may_repeat)
        return misuse("--%s is given twice", flag->name);
    seen[flag - flags] = true;
    static char no_value[] = "";
    return apply_flag(flag, optarg != NULL ? optarg : no_value, parsed);
}

outcome parse_options(int argc, char **argv, unsigned families, options *parsed) {
    *parsed = (options){.spec = JF_SPEC_INIT,
                        .count = -1,
                        .group_count = -1,
                        .files.skip = -1,
                        .types = "f32",
                        .context = JF_OPTIONS_INIT,
                        .build = JF_BUILD_INIT,
                        .batch = JF_BATCH_INIT};
    struct option known[FLAG_COUNT + 1] = {{0}};
    for (int k = 0; k < FLAG_COUNT; k++)
        known[k] = (struct option){flags[k].name,
                                   flags[k].kind == SWITCH ? no_argument : required_argument, NULL,
                                   FIRST_FLAG_CODE + k};
    bool seen[FLAG_COUNT] = {false};
    for (int code = 0; (code = getopt_long(argc, argv, ":hvj:o:", known, NULL)) != -1;)
        TRY(take_flag(code, argv, families, seen, parsed));
    parsed->operands = argv + optind;
    parsed->operand_count = (size_t)(argc - optind);
    return SUCCEEDED;
}

static bool looks_like_file(const char *operand) {
    return strpbrk(operand, "./") != NULL || strcmp(operand, "-") == 0;
}

static bool names_spec_file(const char *operand) {
    const char *dot = strrchr(operand, '.');
    return dot != NULL && (strcmp(dot, ".jf") == 0 || strncmp(dot, ".jf:", strlen(".jf:")) == 0);
}

bool read_subject(char *operand, options *parsed) {
    if (names_spec_file(operand))
        read_spec_file(operand, parsed);
    else if (!looks_like_file(operand))
        parsed->spec.op = operand;
    else
        return false;
    return true;
}

outcome take_operator(options *parsed) {
    if (parsed->spec.op != NULL || parsed->spec.combine != NULL || parsed->spec_file != NULL)
        return SUCCEEDED;
    if (parsed->operand_count == 0 || !read_subject(parsed->operands[0], parsed))
        return misuse("say what to fold with: an operator such as 'sum', --combine 'a + b', or "
                      "--spec FILE");
    parsed->operands++;
    parsed->operand_count--;
    return SUCCEEDED;
}

outcome refuse_operands(const options *parsed) {
    if (parsed->operand_count > 0)
        return misuse("unexpected '%s'; see 'jitfold --help'", parsed->operands[0]);
    return SUCCEEDED;
}

bool next_types(const char **rest, types_item item, jf_spec *spec) {
    spec->types = spec->default_type = NULL;
    if (*rest == NULL)
        return false;
    const size_t length = strcspn(*rest, ",");
    snprintf(item, sizeof(types_item), "%.*s", (int)length, *rest);
    *rest = (*rest)[length] == ',' ? *rest + length + 1 : NULL;
    if (strchr(item, ':') != NULL)
        spec->types = item;
    else if (strcmp(item, "none") != 0)
        spec->default_type = item;
    for (char *colon = NULL; (colon = strchr(item, ':')) != NULL;)
        *colon = ',';
    return true;
}

const char *device_list(const options *parsed) {
    const char *list =
        parsed->context.device != NULL ? parsed->context.device : getenv("JITFOLD_DEVICE");
    return list != NULL ? list : "";
}

outcome take_device(const char **rest, device_item item) {
    const char *name = *rest + strspn(*rest, " ");
    size_t length = strcspn(name, ",");
    *rest = name + length + (name[length] == ',');
    while (length > 0 && name[length - 1] == ' ')
        length--;
    snprintf(item, sizeof(device_item), "%.*s", (int)length, name);
    return length > 0 ? SUCCEEDED : misuse("the list of devices has an empty name");
}

jf_status create_reducer(jf_context *context, const options *parsed, jf_reducer **reducer) {
    if (parsed->spec_file == NULL)
        return jf_reducer_create(context, &parsed->spec, reducer);
    return jf_reducer_load(context, parsed->spec_file, parsed->spec_name, &parsed->spec, reducer);
}
