/* Folds a problem by keys into tables, on the CPU's threads. */
#ifndef JF_BACKEND_CPU_TABLES_H
#define JF_BACKEND_CPU_TABLES_H

#include "backend/cpu/run.h"

jf_status jf_cpu_use_tables(const jf_cpu_call *call, const jf_problem *problem);

#endif
