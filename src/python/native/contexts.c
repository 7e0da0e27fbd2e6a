/* Contexts, and what belongs to one: its faults, its sorted keys and its folder of kernels. */
#include "native.h"

static PyObject *create_context(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_options options = JF_OPTIONS_INIT;
    Py_ssize_t threads = 0;
    int policy = JF_COMPILE_DEFAULT;
    if (!PyArg_ParseTuple(arguments, "szni", &options.device, &options.cache_dir, &threads,
                          &policy))
        return NULL;
    options.threads = (size_t)threads;
    options.compile = (jf_compile_policy)policy;
    jf_context *context = NULL;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_context_create(&options, &context));
    return handle_or_raise(status, CONTEXT, context, NULL);
}

static PyObject *add_nvrtc_folder(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *folder = NULL;
    return PyArg_ParseTuple(arguments, "y", &folder) ? none_or_raise(jf_add_nvrtc_folder(folder))
                                                     : NULL;
}

static PyObject *count_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    size_t count = 0;
    WITHOUT_GIL(count = jf_device_count());
    return PyLong_FromSize_t(count);
}

static PyObject *describe_device(PyObject *Py_UNUSED(module), PyObject *index) {
    jf_device_info info = JF_DEVICE_INFO_INIT;
    const jf_status status = jf_device_describe(PyLong_AsSize_t(index), &info);
    if (status != JF_OK)
        return none_or_raise(status);
    return Py_BuildValue("sssKn", info.id, info.name, info.target, (unsigned long long)info.memory,
                         (Py_ssize_t)info.processors);
}

static PyObject *name_device(PyObject *Py_UNUSED(module), PyObject *handle) {
    jf_device_info info = JF_DEVICE_INFO_INIT;
    const jf_status status = jf_context_device(object_of(handle, CONTEXT), &info);
    return status == JF_OK ? PyUnicode_FromString(info.id) : none_or_raise(status);
}

static jf_status copy_to_device(jf_context *context, const void *from, size_t size, void **memory) {
    jf_status status = jf_alloc(context, size + 1, memory); /* a capsule can't hold NULL */
    if (status == JF_OK && (status = jf_copy(context, *memory, from, size)) != JF_OK)
        jf_free(context, *memory);
    return status;
}

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_context *context = NULL;
    void *from = NULL, *memory = NULL;
    Py_ssize_t size = 0;
    jf_status status = JF_OK;
    if (!PyArg_ParseTuple(arguments, "O&O&n", to_context, &context, to_address, &from, &size))
        return NULL;
    WITHOUT_GIL(status = copy_to_device(context, from, (size_t)size, &memory));
    PyObject *handle = handle_or_raise(status, MEMORY, memory, PyTuple_GetItem(arguments, 0));
    return handle != NULL ? Py_BuildValue("NN", PyLong_FromVoidPtr(memory), handle) : NULL;
}

static PyObject *wait_for_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_context *context = NULL;
    void *stream = NULL;
    jf_status status = JF_OK;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_context, &context, to_address, &stream))
        return NULL;
    WITHOUT_GIL(status = jf_wait(context, stream));
    return none_or_raise(status);
}

static PyObject *poll_all_streams(PyObject *Py_UNUSED(module), PyObject *handle) {
    jf_context *context = object_of(handle, CONTEXT);
    return context != NULL ? none_or_raise(jf_poll(context, JF_ANY_STREAM)) : NULL;
}

static PyObject *sort_keys(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_context *context = NULL;
    jf_keys keys = JF_KEYS_INIT;
    int skips = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O&LLpO&", to_context, &context, to_address, &keys.data,
                          to_type, &keys.type, &keys.count, &keys.group_count, &skips, to_address,
                          &keys.stream))
        return NULL;
    keys.skips_keys = (uint32_t)skips;
    jf_groups *groups = NULL;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_groups_create(context, &keys, &groups));
    return handle_or_raise(status, GROUPS, groups, NULL);
}

static jf_status count_built(void *built, const jf_batch_progress *progress) {
    *(size_t *)built += progress->outcome == JF_BATCH_BUILT;
    return JF_OK;
}

static PyObject *precompile(PyObject *Py_UNUSED(module), PyObject *arguments) {
    jf_context *context = NULL;
    PyObject *handles = NULL;
    size_t built = 0;
    jf_batch batch = {
        .struct_size = sizeof batch, .progress = count_built, .progress_user = &built};
    if (!PyArg_ParseTuple(arguments, "O&O!zz", to_context, &context, &PyTuple_Type, &handles,
                          &batch.targets, &batch.kernels))
        return NULL;
    jf_reducer **reducers = PyMem_New(jf_reducer *, (size_t)PyTuple_Size(handles));
    if (reducers == NULL)
        return PyErr_NoMemory();
    for (Py_ssize_t k = 0; k < PyTuple_Size(handles); k++)
        reducers[batch.reducer_count++] = object_of(PyTuple_GetItem(handles, k), REDUCER);
    batch.reducers = reducers;
    jf_status status = JF_OK;
    WITHOUT_GIL(status = jf_precompile(context, &batch));
    PyMem_Free(reducers);
    return status == JF_OK ? PyLong_FromSize_t(built) : none_or_raise(status);
}

PyMethodDef context_functions[] = {{"create_context", create_context, METH_VARARGS, NULL},
                                   {"add_nvrtc_folder", add_nvrtc_folder, METH_VARARGS, NULL},
                                   {"count_devices", count_devices, METH_NOARGS, NULL},
                                   {"describe_device", describe_device, METH_O, NULL},
                                   {"name_device", name_device, METH_O, NULL},
                                   {"upload", upload, METH_VARARGS, NULL},
                                   {"wait_for_stream", wait_for_stream, METH_VARARGS, NULL},
                                   {"poll_all_streams", poll_all_streams, METH_O, NULL},
                                   {"sort_keys", sort_keys, METH_VARARGS, NULL},
                                   {"precompile", precompile, METH_VARARGS, NULL},
                                   {0}};
