#ifndef JF_BACKEND_CPU_STAGING_H
#define JF_BACKEND_CPU_STAGING_H

#include "backend/staging.h"

extern const jf_staging_calls jf_cpu_staging;

#endif
