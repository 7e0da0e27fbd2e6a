/* Turns each --param NAME=VALUE into the record that a reducer expects. */
#ifndef JITFOLD_COMMAND_PARAMS_H
#define JITFOLD_COMMAND_PARAMS_H

#include "options.h"
#include "values.h"

/* `params` starts zeroed. A pointer's VALUE is a .npy file, which is copied to the device. Release
 * them even if this fails. `fallback` is for each number that is not given, or NULL to insist. */
outcome bind_params(jf_context *context, const jf_reducer *reducer, const options *parsed,
                    const char *fallback, record *params);
void release_params(jf_context *context, const jf_reducer *reducer, const record *params);

#endif
