/* Runs a scan whose data or results are not on the device, or that starts after a partial.
 *
 * A chunk is a box of columns by positions. It is whole segments where they fit. A longer segment
 * goes through in the order of the scan, a subtree at a time, and each leaves a carry on the device
 * for those that follow. */
#ifndef JF_RUN_SCAN_CHUNKS_H
#define JF_RUN_SCAN_CHUNKS_H

#include "run/task.h"

/* For any scan but one by keys. */
jf_status jf_scan_in_chunks(const jf_task *task);

#endif
