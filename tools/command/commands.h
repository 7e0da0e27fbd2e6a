/* The subcommands. */
#ifndef JITFOLD_COMMAND_COMMANDS_H
#define JITFOLD_COMMAND_COMMANDS_H

#include "options.h"

outcome run_reduce(options *parsed);
outcome run_scan(options *parsed);
outcome run_source(options *parsed);
outcome run_check(options *parsed);
outcome run_precompile(options *parsed);
outcome run_cache(options *parsed);
outcome run_devices(options *parsed);

#endif
