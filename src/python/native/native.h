/* jitfold._native: the calls of jitfold.h, and of DLPack, for the package's own use. It checks only
 * what memory safety needs of a cooperative caller. _native.pyi tells each function's arguments. */
#ifndef JF_PYTHON_NATIVE_H
#define JF_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "jitfold.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For the table of a function that takes its arguments as an array, or by keyword. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Other threads run Python meanwhile. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

/* A status becomes None, or the exception of its kind with jf_last_error as its message. */
PyObject *none_or_raise(jf_status status);

/* The library's objects travel in capsules, whose last reference destroys them. */
typedef enum handle_kind {
    CONTEXT,
    REDUCER,
    GROUPS,
    PARTIAL,
    MEMORY, /* on the device of its owner, a context */
    JOB
} handle_kind;

/* Raises if `status` is a failure. `owner`, which may be NULL, is kept as long as the capsule. */
PyObject *handle_or_raise(jf_status status, handle_kind kind, void *object, PyObject *owner);
void *object_of(PyObject *handle, handle_kind kind);

/* Converters for PyArg_ParseTuple. */
int to_context(PyObject *handle, void *context);
int to_reducer(PyObject *handle, void *reducer);
int to_partial(PyObject *handle, void *partial);
int to_type(PyObject *name, void *type);
int to_address(PyObject *number, void *address);

/* Reads a tuple of up to JF_MAX_DIMS integers. Returns how many, or -1 with an exception. */
Py_ssize_t read_axes(PyObject *tuple, int64_t *values);

/* The C struct behind a job's handle, and a copy of it with one call's addresses. */
enum {
    MOST_FIELDS = 32 /* more than the library takes */
};

typedef struct bound_job {
    jf_job job;
    jf_input inputs[JF_MAX_INPUTS], keys;
    jf_field_array fields[MOST_FIELDS];
} bound_job;

/* `views` are those of the inputs, and then of any keys or offsets. */
bool bind_job(PyObject *handle, PyObject *views, bound_job *bound);

/* Runs the job or, given a partial, finishes that. Returns the arrays that it has allocated, or
 * `outs`. */
PyObject *complete_job(PyObject *handle, bound_job *bound, PyObject *outs, PyObject *extras,
                       const jf_partial *partial, int64_t count);

int to_groups(PyObject *handle, void *groups);

extern PyMethodDef array_functions[], context_functions[], job_functions[], partial_functions[],
    reducer_functions[];

#endif
