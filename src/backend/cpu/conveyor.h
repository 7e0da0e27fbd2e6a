#ifndef JF_BACKEND_CPU_CONVEYOR_H
#define JF_BACKEND_CPU_CONVEYOR_H

#include "backend/conveyor.h"

extern const jf_conveyor_calls jf_cpu_conveyor;

#endif
