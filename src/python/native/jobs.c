/* A job is made once for arrays of one form. Each call then copies it, and fills in addresses. */
#include <string.h>

#include "native.h"

typedef struct strided {
    jf_type type;
    int64_t strides[JF_MAX_DIMS];
} strided;

typedef struct stored_job {
    jf_context *context;
    jf_reducer *reducer;
    jf_job job;
    int64_t shape[JF_MAX_DIMS];
    bool has_keys;
    strided inputs[JF_MAX_INPUTS], keys, fields[MOST_FIELDS];
    /* The array library's functions; see _library.py. The last two may be None. */
    PyObject *makers, *address, *stream, *scratch;
} stored_job;

static bool read_arrays(PyObject *tuple, const char *what, size_t most, strided *arrays,
                        size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    if (*count > most)
        PyErr_Format(PyExc_ValueError, "%zu %s are too many for a job", *count, what);
    for (size_t k = 0; k < *count && !PyErr_Occurred(); k++) {
        PyObject *strides = NULL;
        if (PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)k), "O&O", to_type, &arrays[k].type,
                             &strides))
            read_axes(strides, arrays[k].strides);
    }
    return !PyErr_Occurred();
}

static bool read_job(PyObject *arguments, stored_job *stored) {
    jf_job *job = &stored->job;
    PyObject *shape = NULL, *inputs = NULL, *keys = NULL, *fields = NULL, *offset_type = NULL;
    int grouping = 0, scan = 0, skips = 0, reverses = 0;
    size_t key_arrays = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O!O!O!O!(iKLLL)Opip(OOOO)", to_context, &stored->context,
                          to_reducer, &stored->reducer, &PyTuple_Type, &shape, &PyTuple_Type,
                          &inputs, &PyTuple_Type, &keys, &PyTuple_Type, &fields, &grouping,
                          &job->axes, &job->every, &job->segment_count, &job->group_count,
                          &offset_type, &skips, &scan, &reverses, &stored->makers, &stored->address,
                          &stored->stream, &stored->scratch) ||
        read_axes(shape, stored->shape) < 0 ||
        !read_arrays(inputs, "inputs", JF_MAX_INPUTS, stored->inputs, &job->input_count) ||
        !read_arrays(keys, "arrays of keys", 1, &stored->keys, &key_arrays) ||
        !read_arrays(fields, "fields of the result", MOST_FIELDS, stored->fields,
                     &job->field_count) ||
        (offset_type != Py_None && !to_type(offset_type, &job->offset_type)))
        return false;
    stored->has_keys = key_arrays > 0;
    job->struct_size = sizeof *job;
    job->ndim = (size_t)PyTuple_Size(shape);
    job->shape = stored->shape;
    job->grouping = (jf_grouping)grouping;
    job->skips_keys = (uint32_t)skips;
    job->scan = (jf_scan)scan;
    job->reverses = (uint32_t)reverses;
    return true;
}

/* The job keeps its arguments, and so its context, its reducer and its functions. */
static PyObject *create_job(PyObject *Py_UNUSED(module), PyObject *arguments) {
    stored_job *stored = calloc(1, sizeof *stored);
    if (stored == NULL)
        return PyErr_NoMemory();
    if (read_job(arguments, stored))
        return handle_or_raise(JF_OK, JOB, stored, arguments);
    free(stored);
    return NULL;
}

static void *address_in(PyObject *views, size_t index) {
    PyObject *view = PyList_GetItem(views, (Py_ssize_t)index);
    PyObject *address = view != NULL ? PyTuple_GetItem(view, 1) : NULL;
    return address != NULL ? PyLong_AsVoidPtr(address) : NULL;
}

bool bind_job(PyObject *handle, PyObject *views, bound_job *bound) {
    const stored_job *stored = object_of(handle, JOB);
    if (stored == NULL)
        return false;
    jf_job *job = &bound->job;
    *job = stored->job;
    for (size_t k = 0; k < job->input_count; k++)
        bound->inputs[k] =
            (jf_input){address_in(views, k), stored->inputs[k].strides, stored->inputs[k].type};
    job->inputs = bound->inputs;
    if (stored->has_keys) {
        bound->keys = (jf_input){address_in(views, job->input_count), stored->keys.strides,
                                 stored->keys.type};
        job->keys = &bound->keys;
    }
    if (job->grouping == JF_GROUPING_OFFSETS)
        job->offsets = address_in(views, job->input_count);
    for (size_t k = 0; k < job->field_count; k++)
        bound->fields[k] =
            (jf_field_array){NULL, stored->fields[k].strides, stored->fields[k].type};
    job->fields = job->field_count > 0 ? bound->fields : NULL;
    return !PyErr_Occurred();
}

/* ---- Running ---- */

int to_groups(PyObject *handle, void *groups) {
    return handle == Py_None || (*(jf_groups **)groups = object_of(handle, GROUPS)) != NULL;
}

static bool read_extras(PyObject *extras, jf_job *job) {
    Py_ssize_t params_size = 0, init_size = 0;
    PyObject *after = NULL;
    const bool is_read =
        PyArg_ParseTuple(extras, "z#z#O&OO&", &job->params, &params_size, &job->init, &init_size,
                         to_groups, &job->groups, &after, to_address, &job->stream);
    job->params_size = (size_t)params_size;
    job->init_size = (size_t)init_size;
    return is_read && (after == Py_None || to_partial(after, &job->after));
}

/* Takes the number that a function has returned, or its exception. */
static bool take_address(PyObject *number, void **address) {
    const bool is_taken = number != NULL && to_address(number, address);
    Py_XDECREF(number);
    return is_taken;
}

static PyObject *make_results(const stored_job *stored, bound_job *bound) {
    PyObject *results = PyTuple_New((Py_ssize_t)bound->job.field_count);
    for (Py_ssize_t k = 0; results != NULL && k < (Py_ssize_t)bound->job.field_count; k++) {
        PyObject *array = PyObject_CallNoArgs(PyTuple_GetItem(stored->makers, k));
        if (array == NULL || PyTuple_SetItem(results, k, array) != 0 ||
            !take_address(PyObject_CallFunctionObjArgs(stored->address, array, NULL),
                          &bound->fields[k].data))
            Py_CLEAR(results);
    }
    return results;
}

static PyObject *take_results(PyObject *views, bound_job *bound) {
    for (size_t k = 0; k < bound->job.field_count; k++)
        bound->fields[k].data = address_in(views, k);
    return PyErr_Occurred() ? NULL : Py_NewRef(views);
}

/* The array may go once the job is enqueued, since its pool reuses it only on the same stream. */
typedef struct allocator {
    PyObject *function, *view;
} allocator;

static void *allocate(void *opaque, size_t size) {
    allocator *own = opaque;
    const PyGILState_STATE state = PyGILState_Ensure();
    own->view = PyObject_CallFunction(own->function, "n", (Py_ssize_t)size);
    void *memory = own->view != NULL ? PyLong_AsVoidPtr(PyTuple_GetItem(own->view, 1)) : NULL;
    PyGILState_Release(state);
    return memory;
}

static jf_status poll_and_run(const stored_job *stored, const jf_job *job) {
    const jf_status earlier = jf_poll(stored->context, job->stream);
    if (earlier != JF_ERROR_ARGUMENT)
        return earlier == JF_OK ? jf_run(stored->reducer, job) : earlier;
    char message[1024];
    snprintf(message, sizeof message,
             "the results of an earlier call on this stream mean nothing: %s", jf_last_error());
    return jf_set_last_error(earlier, message);
}

static jf_status run_bound(const stored_job *stored, jf_job *job, const jf_partial *partial,
                           int64_t count) {
    allocator own = {stored->scratch, NULL};
    job->allocate = own.function != Py_None ? allocate : NULL;
    job->user = &own;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = partial != NULL ? jf_partial_finish_job(partial, count, job)
                                         : poll_and_run(stored, job));
    job->user = NULL;
    Py_XDECREF(own.view);
    return status;
}

PyObject *complete_job(PyObject *handle, bound_job *bound, PyObject *outs, PyObject *extras,
                       const jf_partial *partial, int64_t count) {
    const stored_job *stored = object_of(handle, JOB);
    if ((extras != Py_None && !read_extras(extras, &bound->job)) ||
        (stored->stream != Py_None &&
         !take_address(PyObject_CallNoArgs(stored->stream), &bound->job.stream)))
        return NULL;
    PyObject *results = outs == Py_None ? make_results(stored, bound) : take_results(outs, bound);
    const jf_status status =
        results != NULL ? run_bound(stored, &bound->job, partial, count) : JF_OK;
    if (status == JF_OK)
        return results;
    Py_DECREF(results);
    return none_or_raise(status);
}

static PyObject *run_job(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                         Py_ssize_t count) {
    enum {
        HANDLE,
        VIEWS,
        OUTS,
        EXTRAS,
        COUNT
    };
    bound_job bound;
    if (!bind_job(count == COUNT ? arguments[HANDLE] : NULL, arguments[VIEWS], &bound))
        return NULL;
    return complete_job(arguments[HANDLE], &bound, arguments[OUTS], arguments[EXTRAS], NULL, 0);
}

static PyObject *prepare_job(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *handle = NULL, *views = NULL, *groups = NULL;
    int is_alone = 0;
    bound_job bound;
    if (!PyArg_ParseTuple(arguments, "OOOp", &handle, &views, &groups, &is_alone) ||
        !bind_job(handle, views, &bound) || !to_groups(groups, &bound.job.groups))
        return NULL;
    const stored_job *stored = object_of(handle, JOB);
    jf_plan plan = JF_PLAN_INIT;
    jf_status status = JF_OK;
    WITHOUT_GIL(status =
                    (is_alone ? jf_prepare_job : jf_prepare)(stored->reducer, &bound.job, &plan));
    if (status != JF_OK)
        return none_or_raise(status);
    return Py_BuildValue("snn", plan.kernel, (Py_ssize_t)plan.launches,
                         (Py_ssize_t)plan.workspace_size);
}

PyMethodDef job_functions[] = {{"create_job", create_job, METH_VARARGS, NULL},
                               {"run_job", AS_METHOD(run_job), METH_FASTCALL, NULL},
                               {"prepare_job", prepare_job, METH_VARARGS, NULL},
                               {0}};
