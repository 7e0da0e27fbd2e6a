/* Partials. The package lets one thread at a time use each. */
#include "native.h"

static PyObject *create_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_reducer *reducer = NULL;
    const char *params = NULL;
    Py_ssize_t size = 0;
    PyObject *handle = NULL, *views = NULL;
    long long sorted_groups = 0;
    bound_job whole = {0};
    if (!PyArg_ParseTuple(arguments, "O&y#OOL", to_reducer, &reducer, &params, &size, &handle,
                          &views, &sorted_groups) ||
        (handle != Py_None && !bind_job(handle, views, &whole)))
        return NULL;
    whole.job.params = params;
    whole.job.params_size = (size_t)size;
    whole.job.group_count += sorted_groups;
    jf_partial *partial = NULL;
    const jf_status status = handle != Py_None
                                 ? jf_partial_create_for(reducer, &whole.job, &partial)
                                 : jf_partial_create(reducer, params, (size_t)size, &partial);
    return handle_or_raise(status, PARTIAL, partial, NULL);
}

static PyObject *copy_partial(PyObject *Py_UNUSED(module), PyObject *handle) {
    const jf_partial *partial = object_of(handle, PARTIAL);
    jf_partial *copy = NULL;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_partial_copy(partial, &copy));
    return handle_or_raise(status, PARTIAL, copy, NULL);
}

/* The job gives only the block's arrays, since the partial has the grouping. */
static PyObject *feed_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_partial *partial = NULL;
    PyObject *handle = NULL, *views = NULL, *place = NULL;
    const int64_t *earlier = NULL;
    int64_t origin[JF_MAX_DIMS] = {0};
    jf_job job = JF_JOB_INIT;
    bound_job bound;
    if (!PyArg_ParseTuple(arguments, "O&OOOO&O&O&", to_partial, &partial, &handle, &views, &place,
                          to_groups, &job.groups, to_address, &earlier, to_address, &job.stream) ||
        !bind_job(handle, views, &bound) || read_axes(place, origin) < 0)
        return NULL;
    job.ndim = bound.job.ndim;
    job.shape = bound.job.shape;
    job.inputs = bound.job.inputs;
    job.input_count = bound.job.input_count;
    job.keys = bound.job.keys;
    job.skips_keys = bound.job.skips_keys;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_partial_feed_block(partial, &job, origin, earlier));
    return none_or_raise(status);
}

static PyObject *export_partial(PyObject *Py_UNUSED(module), PyObject *handle) {
    const jf_partial *partial = object_of(handle, PARTIAL);
    size_t size = 0;
    jf_status status = JF_OK;
    if (partial == NULL)
        return NULL;
    WITHOUT_GIL(status = jf_partial_export(partial, NULL, 0, &size));
    PyObject *bytes =
        status == JF_OK ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size) : none_or_raise(status);
    if (bytes == NULL ||
        (status = jf_partial_export(partial, PyBytes_AsString(bytes), size, &size)) == JF_OK)
        return bytes;
    Py_DECREF(bytes);
    return none_or_raise(status);
}

static PyObject *import_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_partial *partial = NULL;
    const char *bytes = NULL;
    Py_ssize_t size = 0;
    jf_status status = JF_OK;
    if (!PyArg_ParseTuple(arguments, "O&y#", to_partial, &partial, &bytes, &size))
        return NULL;
    WITHOUT_GIL(status = jf_partial_import(partial, bytes, (size_t)size));
    return none_or_raise(status);
}

static PyObject *finish_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_partial *partial = NULL;
    long long count = 0;
    PyObject *handle = NULL, *views = NULL, *extras = NULL;
    bound_job whole;
    if (!PyArg_ParseTuple(arguments, "O&LOOO", to_partial, &partial, &count, &handle, &views,
                          &extras) ||
        !bind_job(handle, views, &whole))
        return NULL;
    return complete_job(handle, &whole, Py_None, extras, partial, count);
}

PyMethodDef partial_functions[] = {{"create_partial", create_partial, METH_VARARGS, NULL},
                                   {"copy_partial", copy_partial, METH_O, NULL},
                                   {"feed_partial", feed_partial, METH_VARARGS, NULL},
                                   {"export_partial", export_partial, METH_O, NULL},
                                   {"import_partial", import_partial, METH_VARARGS, NULL},
                                   {"finish_partial", finish_partial, METH_VARARGS, NULL},
                                   {0}};
