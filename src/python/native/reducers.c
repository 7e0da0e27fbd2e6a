/* Reducers, and what can be learnt of one. */
#include "native.h"

static PyObject *create_reducer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_context *context = NULL;
    jf_spec spec = JF_SPEC_INIT;
    const char *path = NULL, *text = NULL, *name = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&(zzzzzzzzzzzzzzz)(zz#z)", to_context, &context,
                          &spec.inputs, &spec.params, &spec.where, &spec.key, &spec.map, &spec.op,
                          &spec.acc, &spec.combine, &spec.empty, &spec.finish, &spec.out,
                          &spec.preamble, &spec.order, &spec.types, &spec.default_type, &path,
                          &text, &size, &name))
        return NULL;
    jf_reducer *reducer = NULL;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = path != NULL ? jf_reducer_parse(context, path, text, (size_t)size, name,
                                                         &spec, &reducer)
                                      : jf_reducer_create(context, &spec, &reducer));
    return handle_or_raise(status, REDUCER, reducer, NULL);
}

static PyObject *describe_field(const jf_reducer *reducer, jf_role role, size_t index) {
    jf_field field = JF_FIELD_INIT;
    jf_reducer_field(reducer, role, index, &field);
    return Py_BuildValue("ssnnN", field.name, jf_type_name(field.type), (Py_ssize_t)field.length,
                         (Py_ssize_t)field.offset, PyBool_FromLong(field.is_pointer));
}

static PyObject *describe_record(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_reducer *reducer = NULL;
    int role = JF_ROLE_RESULT;
    if (!PyArg_ParseTuple(arguments, "O&i", to_reducer, &reducer, &role))
        return NULL;
    const size_t count = jf_reducer_field_count(reducer, (jf_role)role);
    PyObject *fields = PyTuple_New((Py_ssize_t)count);
    for (size_t k = 0; fields != NULL && k < count; k++) {
        PyObject *field = describe_field(reducer, (jf_role)role, k);
        if (field == NULL || PyTuple_SetItem(fields, (Py_ssize_t)k, field) != 0)
            Py_CLEAR(fields);
    }
    return Py_BuildValue("nN", (Py_ssize_t)jf_reducer_size(reducer, (jf_role)role), fields);
}

static PyObject *find_traits(PyObject *Py_UNUSED(module), PyObject *handle) {
    const jf_reducer *reducer = object_of(handle, REDUCER);
    return reducer != NULL ? PyLong_FromUnsignedLong(jf_reducer_traits(reducer)) : NULL;
}

static PyObject *write_source(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_reducer *reducer = NULL;
    jf_build build = JF_BUILD_INIT;
    char *source = NULL;
    if (!PyArg_ParseTuple(arguments, "O&zz", to_reducer, &reducer, &build.target, &build.kernel))
        return NULL;
    const jf_status status = jf_reducer_source(reducer, &build, &source);
    PyObject *text = status == JF_OK ? PyUnicode_FromString(source) : none_or_raise(status);
    jf_source_free(source);
    return text;
}

static PyObject *check_laws(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_reducer *reducer = NULL;
    const char *params = NULL;
    Py_ssize_t size = 0;
    jf_status status = JF_OK;
    if (!PyArg_ParseTuple(arguments, "O&y#", to_reducer, &reducer, &params, &size))
        return NULL;
    WITHOUT_GIL(status = jf_reducer_check(reducer, params, (size_t)size));
    return none_or_raise(status);
}

PyMethodDef reducer_functions[] = {{"create_reducer", create_reducer, METH_VARARGS, NULL},
                                   {"describe_record", describe_record, METH_VARARGS, NULL},
                                   {"find_traits", find_traits, METH_O, NULL},
                                   {"write_source", write_source, METH_VARARGS, NULL},
                                   {"check_laws", check_laws, METH_VARARGS, NULL},
                                   {0}};
