/* Prints one line for each case: its name, jitfold's time and the rival's, split by tabs. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#ifndef HAS_GPU_RIVALS
const bench_case gpu_cases[] = {{NULL, NULL}};

int introduce_gpu(void) {
    fputs("GPU cases skipped: their rivals need nvcc, which this build did not have\n", stderr);
    return false;
}
#endif

static bool has_case(const bench_case *cases, const char *name) {
    for (; cases->name != NULL; cases++)
        if (strcmp(cases->name, name) == 0)
            return true;
    return false;
}

static void list_cases(const bench_case *cases) {
    for (; cases->name != NULL; cases++)
        fprintf(stderr, " %s", cases->name);
}

static int print_usage(void) {
    fputs("usage: jitfold-bench [--shrink N] [CASE...]\n"
          "--shrink divides the sizes by N, for a quick check that the cases run.\ncases:",
          stderr);
    list_cases(gpu_cases);
    list_cases(cpu_cases);
    fputc('\n', stderr);
    return 2;
}

/* No names means every case. */
static bool is_wanted(const char *name, char **names) {
    for (char **wanted = names; *wanted != NULL; wanted++)
        if (strcmp(*wanted, name) == 0)
            return true;
    return *names == NULL;
}

static void run_cases(const bench_case *cases, char **names) {
    for (; cases->name != NULL; cases++) {
        if (!is_wanted(cases->name, names))
            continue;
        const timing times = cases->run();
        printf("%s\t%.2f\t%.2f\n", cases->name, times.ours, times.rival);
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    char **names = argv + 1;
    if (argc > 2 && strcmp(argv[1], "--shrink") == 0) {
        shrink_factor = strtol(argv[2], NULL, 10);
        names += 2;
    }
    bool names_gpu_case = false;
    for (char **name = names; *name != NULL; name++) {
        if (!has_case(gpu_cases, *name) && !has_case(cpu_cases, *name))
            return print_usage();
        names_gpu_case |= has_case(gpu_cases, *name);
    }
    if (shrink_factor < 1 || shrink_factor > 1024)
        return print_usage();

    const bool has_gpu = (*names == NULL || names_gpu_case) && introduce_gpu();
    if (names_gpu_case && !has_gpu)
        return 1;
    puts("case\tours_us\trival_us");
    if (has_gpu)
        run_cases(gpu_cases, names);
    run_cases(cpu_cases, names);
    return 0;
}
