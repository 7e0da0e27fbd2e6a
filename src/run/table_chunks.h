/* Streams a job by keys through a table on the device, for data or results that are not there.
 *
 * The table is for as many columns as a chunk's memory holds, and at least one. It is cleared,
 * filled from one box of positions after another, and finished a buffer of results at a time. */
#ifndef JF_RUN_TABLE_CHUNKS_H
#define JF_RUN_TABLE_CHUNKS_H

#include "run/task.h"

jf_status jf_run_through_table(jf_task *task);

#endif
