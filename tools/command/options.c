#include "options.h"

#include <errno.h>
#include <getopt.h>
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
    {"map", SPEC_FLAGS, TEXT, AT(spec.map), 0},
    {"op", SPEC_FLAGS, TEXT, AT(spec.op), 0},
    {"acc", SPEC_FLAGS, TEXT, AT(spec.acc), 0},
    {"combine", SPEC_FLAGS, TEXT, AT(spec.combine), 0},
    {"empty", SPEC_FLAGS, TEXT, AT(spec.empty), 0},
    {"finish", SPEC_FLAGS, TEXT, AT(spec.finish), 0},
    {"out", SPEC_FLAGS, TEXT, AT(spec.out), 0},
    {"preamble", SPEC_FLAGS, TEXT, AT(spec.preamble), 0},
    {"order", SPEC_FLAGS, TEXT, AT(spec.order), 0},
    {"spec", SPEC_FLAGS, SPEC_FILE, AT(spec_file), 0},
    {"types", TYPES_FLAG, TEXT, AT(types), 0},
    {"param", PARAM_FLAG, PARAM, AT(params), 0},
    {"init", RUN_FLAGS, TEXT, AT(init), 0},
    {"count", RUN_FLAGS, COUNT, AT(count), 0},
    {"axis", RUN_FLAGS, TEXT, AT(axes), 0},
    {"every", RUN_FLAGS, SIZE, AT(every), 0},
    {"offsets", RUN_FLAGS, TEXT, AT(offsets), 0},
    {"keys", RUN_FLAGS, TEXT, AT(keys), 0},
    {"groups", RUN_FLAGS, COUNT, AT(group_count), 0},
    {"device", RUN_FLAGS, TEXT, AT(context.device), 0},
    {"cache-dir", RUN_FLAGS, TEXT, AT(context.cache_dir), 0},
    {"threads", RUN_FLAGS, SIZE, AT(context.threads), 0},
    {"strategy", RUN_FLAGS, STRATEGY, AT(strategy), 0},
    {"verbose", RUN_FLAGS, SWITCH, AT(is_verbose), 'v'},
    {"block-size", BLOCK_SIZE_FLAG, SIZE, AT(build.block_size), 0},
    {"arch", ARCH_FLAG, TEXT, AT(build.target), 0},
    {"kernel", KERNEL_FLAG, TEXT, AT(build.kernel), 0},
    {"help", 0, SWITCH, AT(wants_help), 'h'},
};

enum {
    FLAG_COUNT = sizeof flags / sizeof flags[0],
    FIRST_FLAG_CODE = 256 /* past every letter */
};

static const char *const STRATEGY_NAMES[] = {"auto", "single-pass", "two-pass", "atomic"};

const char *strategy_name(jf_strategy strategy) {
    return STRATEGY_NAMES[strategy];
}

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
        if (strchr(text, '=') == NULL || parsed->param_count == MOST_PARAMS)
            return misuse("--param takes NAME=VALUE, not '%s'; --params declares them", text);
        parsed->params[parsed->param_count++] = text;
        break;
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

/* getopt takes any unique prefix, but a prefix that is unique today may not be in a later release.
 */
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
    if (seen[flag - flags] && flag->kind != PARAM && flag->kind != SWITCH)
        return misuse("--%s is given twice", flag->name);
    seen[flag - flags] = true;
    return apply_flag(flag, optarg, parsed);
}

outcome parse_options(int argc, char **argv, unsigned families, options *parsed) {
    *parsed = (options){.spec = JF_SPEC_INIT,
                        .count = -1,
                        .group_count = -1,
                        .types = "f32",
                        .context = JF_OPTIONS_INIT,
                        .build = JF_BUILD_INIT};
    struct option known[FLAG_COUNT + 1] = {{0}};
    for (int k = 0; k < FLAG_COUNT; k++)
        known[k] = (struct option){flags[k].name,
                                   flags[k].kind == SWITCH ? no_argument : required_argument, NULL,
                                   FIRST_FLAG_CODE + k};
    bool seen[FLAG_COUNT] = {false};
    for (int code = 0; (code = getopt_long(argc, argv, ":hv", known, NULL)) != -1;)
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

outcome take_operator(options *parsed) {
    if (parsed->spec.op != NULL || parsed->spec.combine != NULL || parsed->spec_file != NULL)
        return SUCCEEDED;
    char *first = parsed->operand_count > 0 ? parsed->operands[0] : NULL;
    if (first != NULL && names_spec_file(first))
        read_spec_file(first, parsed);
    else if (first != NULL && !looks_like_file(first))
        parsed->spec.op = first;
    else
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

outcome create_reducer(jf_context *context, const options *parsed, jf_reducer **reducer) {
    if (parsed->spec_file == NULL)
        return checked(jf_reducer_create(context, &parsed->spec, reducer));
    return checked(
        jf_reducer_load(context, parsed->spec_file, parsed->spec_name, &parsed->spec, reducer));
}
