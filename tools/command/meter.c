#include "meter.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 24,
    /* With the bar, this stays within 80 columns: a line that wraps can't be erased. */
    TEXT_SIZE = 48
};

static const double FIRST_DELAY = 0.3, LATER_DELAY = 0.1;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

meter meter_start(void) {
    return (meter){isatty(STDERR_FILENO) != 0, false, seconds_now() + FIRST_DELAY};
}

void meter_show(meter *bar, double share, const char *format, ...) {
    if (!bar->is_on_terminal || seconds_now() < bar->next_drawing)
        return;
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char filled[BAR_WIDTH + 1] = "";
    for (int k = 0; k < BAR_WIDTH; k++)
        filled[k] = k < share * BAR_WIDTH ? '#' : '.';
    if (share >= 0)
        fprintf(stderr, "\r[%s] %s\033[K", filled, text);
    else
        fprintf(stderr, "\r%s\033[K", text);
    bar->is_shown = true;
    bar->next_drawing = seconds_now() + LATER_DELAY;
}

void meter_erase(meter *bar) {
    if (bar->is_shown)
        fputs("\r\033[K", stderr);
    bar->is_shown = false;
}
