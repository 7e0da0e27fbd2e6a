/* Folds a problem with no keys on the CPU's threads. */
#ifndef JF_BACKEND_CPU_FOLD_H
#define JF_BACKEND_CPU_FOLD_H

#include "backend/cpu/run.h"

jf_status jf_cpu_fold(const jf_cpu_call *call, const jf_problem *problem);

#endif
