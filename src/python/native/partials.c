/* Partials. The package lets one thread at a time use each. */
#include "native.h"

static PyObject *create_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_reducer *reducer = NULL;
    const char *params = NULL;
    Py_ssize_t size = 0;
    jf_partial *partial = NULL;
    if (!PyArg_ParseTuple(arguments, "O&y#", to_reducer, &reducer, &params, &size))
        return NULL;
    const jf_status status = jf_partial_create(reducer, params, (size_t)size, &partial);
    return handle_or_raise(status, PARTIAL, partial, NULL);
}

static PyObject *feed_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_partial *partial = NULL;
    PyObject *handle = NULL, *views = NULL;
    long long first = 0;
    void *stream = NULL;
    bound_job bound;
    if (!PyArg_ParseTuple(arguments, "O&OOLO&", to_partial, &partial, &handle, &views, &first,
                          to_address, &stream) ||
        !bind_job(handle, views, &bound))
        return NULL;
    bound.job.stream = stream;
    bound.job.fields = NULL;
    bound.job.field_count = 0;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_partial_feed(partial, &bound.job, first));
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
    const char *init = NULL;
    Py_ssize_t init_size = 0;
    _Alignas(8) char result[JF_MAX_RESULT_SIZE];
    jf_status status = JF_OK;
    if (!PyArg_ParseTuple(arguments, "O&Lz#", to_partial, &partial, &count, &init, &init_size))
        return NULL;
    const size_t size = jf_reducer_size(jf_partial_reducer(partial), JF_ROLE_RESULT);
    WITHOUT_GIL(status = jf_partial_finish(partial, count, init, (size_t)init_size, result, size));
    return status == JF_OK ? PyBytes_FromStringAndSize(result, (Py_ssize_t)size)
                           : none_or_raise(status);
}

PyMethodDef partial_functions[] = {{"create_partial", create_partial, METH_VARARGS, NULL},
                                   {"feed_partial", feed_partial, METH_VARARGS, NULL},
                                   {"export_partial", export_partial, METH_O, NULL},
                                   {"import_partial", import_partial, METH_VARARGS, NULL},
                                   {"finish_partial", finish_partial, METH_VARARGS, NULL},
                                   {0}};
