/* The macros at the top of a kernel's source, which fit its templates to a spec. */
#ifndef JF_KERNEL_SETTINGS_H
#define JF_KERNEL_SETTINGS_H

#include "kernel/tuning.h"

void jf_put_setting(jf_text *source, const char *name, int value);

/* All that a kernel needs. */
jf_settings_function jf_put_settings;

/* Those that only one family has, for its rows of the catalog. */
jf_settings_function jf_put_rows_settings, jf_put_ragged_settings, jf_put_columns_settings,
    jf_put_boxes_settings, jf_put_scan_settings;

#endif
