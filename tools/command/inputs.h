/* From the files on the command line to a reducer's inputs. */
#ifndef JITFOLD_COMMAND_INPUTS_H
#define JITFOLD_COMMAND_INPUTS_H

#include "files/table.h"
#include "options.h"

/* Starts zeroed, and must not be moved. Close it even after a failure. */
typedef struct inputs {
    table tables[JF_MAX_INPUTS];
    size_t table_count;
    bool has_several_pipes;
    const options *parsed;
    jf_reducer *declaring; /* holds the names that the spec gives its inputs */
    mentions mentions;

    array arrays[JF_MAX_INPUTS];
    table *owners[JF_MAX_INPUTS];
    file copies[JF_MAX_INPUTS];
    size_t count;
    char types[JF_MAX_INPUTS * 10], names[JF_MAX_INPUTS * (LONGEST_NAME + 32)];
} inputs;

/* Gives the spec its types and, where the files have a say in them, its inputs. */
outcome open_inputs(jf_context *context, options *parsed, inputs *opened);

/* Gives the arrays the reducer's components and one shape. If pipes remain, all the arrays are in
 * order and of one dimension. */
outcome bind_inputs(const jf_reducer *reducer, bool may_keep_pipes, inputs *opened);

/* Calls `step` for each table. Where several are pipes the calls run at once, since one program may
 * be writing them all, and would wait for a pipe that nobody reads. */
typedef outcome (*table_step)(void *user, size_t index);
outcome for_each_table(const inputs *opened, table_step step, void *user);

bool has_pipes(const inputs *opened);

/* Gives the arrays one dimension, if they are all in order. */
void flatten_inputs(inputs *opened);

void close_inputs(inputs *opened);

#endif
