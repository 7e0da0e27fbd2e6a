/* A progress bar on standard error, if that is a terminal and the work turns out to be long. */
#ifndef JITFOLD_COMMAND_METER_H
#define JITFOLD_COMMAND_METER_H

#include <stdbool.h>

typedef struct meter {
    bool is_on_terminal, is_shown;
    double next_drawing; /* in seconds_now's time */
} meter;

double seconds_now(void);

meter meter_start(void);

/* `share` is from 0 to 1, or negative where the end is not known. */
void meter_show(meter *bar, double share, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Call this before printing anything else, and in the end. */
void meter_erase(meter *bar);

#endif
