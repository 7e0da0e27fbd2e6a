/* Checks a job that has one array for each field of its result. */
#ifndef JF_API_FIELDS_H
#define JF_API_FIELDS_H

#include "api/request.h"

/* Fills in the task's output. */
jf_status jf_read_fields(const jf_program *program, jf_request *request);

/* The array of one field, as the job gives it: a layout with one view, in the outputs' shape. */
jf_layout jf_layout_of_field(const jf_program *program, const jf_request *request, size_t field);

#endif
