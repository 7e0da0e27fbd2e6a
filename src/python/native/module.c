/* The module, its errors, and the capsules of the library's objects. */
#include "native.h"

static PyObject *class_of(jf_status status) {
    switch (status) {
    case JF_ERROR_ARGUMENT:
    case JF_ERROR_SPEC:
    case JF_ERROR_COMPILE:
    case JF_ERROR_EMPTY:
    case JF_ERROR_LAW:
    case JF_ERROR_PARTIAL:
        return PyExc_ValueError;
    case JF_ERROR_MEMORY:
        return PyExc_MemoryError;
    case JF_ERROR_FILE:
        return PyExc_OSError;
    default:
        return PyExc_RuntimeError;
    }
}

/* A callback may have raised already, and then knows the cause better. */
PyObject *none_or_raise(jf_status status) {
    if (status == JF_OK)
        Py_RETURN_NONE;
    return PyErr_Occurred() ? NULL : PyErr_Format(class_of(status), "%s", jf_last_error());
}

static const char *const HANDLE_NAMES[] = {"jitfold context", "jitfold reducer", "jitfold groups",
                                           "jitfold partial", "jitfold memory",  "jitfold job"};

static void destroy_object(handle_kind kind, void *object, jf_context *owner) {
    if (kind == CONTEXT)
        jf_context_destroy(object);
    else if (kind == REDUCER)
        jf_reducer_destroy(object);
    else if (kind == GROUPS)
        jf_groups_destroy(object);
    else if (kind == PARTIAL)
        jf_partial_destroy(object);
    else if (kind == MEMORY)
        jf_free(owner, object);
    else
        free(object);
}

/* Destroying may wait for the device, and so for a callback that needs the GIL. */
static void destroy_handle(PyObject *handle) {
    handle_kind kind = CONTEXT;
    while (PyCapsule_GetName(handle) != HANDLE_NAMES[kind])
        kind++;
    void *object = object_of(handle, kind);
    PyObject *owner = PyCapsule_GetContext(handle);
    jf_context *context = kind == MEMORY ? object_of(owner, CONTEXT) : NULL;
    WITHOUT_GIL(destroy_object(kind, object, context));
    Py_XDECREF(owner);
}

PyObject *handle_or_raise(jf_status status, handle_kind kind, void *object, PyObject *owner) {
    if (status != JF_OK)
        return none_or_raise(status);
    PyObject *handle = PyCapsule_New(object, HANDLE_NAMES[kind], destroy_handle);
    if (handle == NULL)
        destroy_object(kind, object, kind == MEMORY ? object_of(owner, CONTEXT) : NULL);
    else
        PyCapsule_SetContext(handle, Py_XNewRef(owner));
    return handle;
}

void *object_of(PyObject *handle, handle_kind kind) {
    return PyCapsule_GetPointer(handle, HANDLE_NAMES[kind]);
}

int to_context(PyObject *handle, void *context) {
    return (*(jf_context **)context = object_of(handle, CONTEXT)) != NULL;
}

int to_reducer(PyObject *handle, void *reducer) {
    return (*(jf_reducer **)reducer = object_of(handle, REDUCER)) != NULL;
}

int to_partial(PyObject *handle, void *partial) {
    return (*(jf_partial **)partial = object_of(handle, PARTIAL)) != NULL;
}

int to_type(PyObject *name, void *type) {
    for (jf_type each = JF_TYPE_BOOL; PyUnicode_Check(name) && jf_type_name(each) != NULL; each++) {
        if (PyUnicode_CompareWithASCIIString(name, jf_type_name(each)) == 0) {
            *(jf_type *)type = each;
            return true;
        }
    }
    PyErr_Format(PyExc_TypeError, "jitfold has no type %R", name);
    return false;
}

int to_address(PyObject *number, void *address) {
    return (*(void **)address = PyLong_AsVoidPtr(number)) != NULL || !PyErr_Occurred();
}

Py_ssize_t read_axes(PyObject *tuple, int64_t *values) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > JF_MAX_DIMS)
        PyErr_Format(PyExc_ValueError, "%zd dimensions are past the limit of %d", count,
                     JF_MAX_DIMS);
    for (Py_ssize_t k = 0; k < count && !PyErr_Occurred(); k++)
        values[k] = PyLong_AsLongLong(PyTuple_GetItem(tuple, k));
    return PyErr_Occurred() ? -1 : count;
}

/* The name is Python's. NOLINTNEXTLINE(readability-identifier-naming) */
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jitfold._native"};
    PyMethodDef *const tables[] = {array_functions, context_functions, job_functions,
                                   partial_functions, reducer_functions};
    PyObject *module = PyModule_Create(&definition);
    bool is_well =
        module != NULL && PyModule_AddStringConstant(module, "VERSION", jf_version()) == 0;
    for (size_t k = 0; is_well && k < COUNT_OF(tables); k++)
        is_well = PyModule_AddFunctions(module, tables[k]) == 0;
    if (!is_well)
        Py_CLEAR(module);
    return module;
}
