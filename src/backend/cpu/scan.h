/* Runs a scan on the CPU's threads. */
#ifndef JF_BACKEND_CPU_SCAN_H
#define JF_BACKEND_CPU_SCAN_H

#include "backend/cpu/run.h"

jf_status jf_cpu_scan(const jf_cpu_call *call, const jf_problem *problem);

#endif
