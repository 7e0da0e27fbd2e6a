/* Tells people of a plan. */
#ifndef JF_PLAN_DESCRIBE_H
#define JF_PLAN_DESCRIBE_H

#include "base/log.h"
#include "plan/plan.h"

/* A line for its summary and, on a GPU, one for each step. The plan must have steps. */
void jf_log_plan(const jf_logger *logger, const jf_steps *plan);

#endif
