/* Views of other libraries' arrays, by DLPack. */
#include <dlpack/dlpack.h>

#include "native.h"

enum {
    HOST = -1
};

static const DLDataTypeCode CODES[] = {
    [JF_TYPE_BOOL] = kDLBool,         [JF_TYPE_I8] = kDLInt,
    [JF_TYPE_I16] = kDLInt,           [JF_TYPE_I32] = kDLInt,
    [JF_TYPE_I64] = kDLInt,           [JF_TYPE_U8] = kDLUInt,
    [JF_TYPE_U16] = kDLUInt,          [JF_TYPE_U32] = kDLUInt,
    [JF_TYPE_U64] = kDLUInt,          [JF_TYPE_F16] = kDLFloat,
    [JF_TYPE_BF16] = kDLBfloat,       [JF_TYPE_F32] = kDLFloat,
    [JF_TYPE_F64] = kDLFloat,         [JF_TYPE_C64] = kDLComplex,
    [JF_TYPE_C128] = kDLComplex,      [JF_TYPE_F8E4M3] = kDLFloat8_e4m3fn,
    [JF_TYPE_F8E5M2] = kDLFloat8_e5m2};

/* Each name is made once, so that a form hashes and compares quickly. */
static PyObject *name_of(DLDataType given) {
    static PyObject *names[COUNT_OF(CODES)];
    for (jf_type type = JF_TYPE_BOOL; given.lanes == 1 && type < COUNT_OF(CODES); type++) {
        if (CODES[type] != given.code || 8 * jf_type_size(type) != given.bits)
            continue;
        if (names[type] == NULL)
            names[type] = PyUnicode_InternFromString(jf_type_name(type));
        return Py_XNewRef(names[type]);
    }
    return PyErr_Format(PyExc_TypeError,
                        "jitfold has no type for DLPack's code %d, of %d bits in %d lanes",
                        given.code, given.bits, given.lanes);
}

static PyObject *number_of(DLDevice device) {
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost)
        return PyLong_FromLong(HOST);
    if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged)
        return PyLong_FromLong(device.device_id);
    return PyErr_Format(
        PyExc_ValueError,
        "jitfold runs on the CPU and on CUDA, but this array is on DLPack's device type %d",
        (int)device.device_type);
}

/* Puts `item` in a new tuple, and says whether there was one. */
static bool fill(PyObject *tuple, Py_ssize_t index, PyObject *item) {
    return item != NULL && PyTuple_SetItem(tuple, index, item) == 0;
}

static PyObject *shape_of(const DLTensor *tensor) {
    PyObject *shape = PyTuple_New(tensor->ndim);
    for (int axis = 0; shape != NULL && axis < tensor->ndim; axis++)
        if (!fill(shape, axis, PyLong_FromLongLong(tensor->shape[axis])))
            Py_CLEAR(shape);
    return shape;
}

static PyObject *strides_of(const DLTensor *tensor) {
    PyObject *strides = PyTuple_New(tensor->ndim);
    uint64_t packed = 1;
    for (int axis = tensor->ndim; strides != NULL && axis-- > 0;) {
        const uint64_t step = tensor->strides != NULL ? (uint64_t)tensor->strides[axis] : packed;
        packed *= (uint64_t)tensor->shape[axis];
        if (!fill(strides, axis, PyLong_FromLongLong((int64_t)(step * (tensor->dtype.bits / 8U)))))
            Py_CLEAR(strides);
    }
    return strides;
}

/* The named tuples of _types.py. */
static PyTypeObject *form_class, *view_class;

static PyObject *set_classes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyType_Type, &form_class, &PyType_Type, &view_class))
        return NULL;
    Py_INCREF(arguments); /* for good */
    Py_RETURN_NONE;
}

static PyObject *form_of(const DLTensor *tensor, bool is_writable) {
    PyObject *form = PyType_GenericAlloc(form_class, 5);
    if (form != NULL &&
        !(fill(form, 0, name_of(tensor->dtype)) && fill(form, 1, number_of(tensor->device)) &&
          fill(form, 2, shape_of(tensor)) && fill(form, 3, strides_of(tensor)) &&
          fill(form, 4, PyBool_FromLong(is_writable))))
        Py_CLEAR(form);
    return form;
}

static PyObject *view_of(const DLTensor *tensor, bool is_writable, PyObject *owner) {
    PyObject *view = PyType_GenericAlloc(view_class, 3);
    if (view != NULL &&
        !(fill(view, 0, form_of(tensor, is_writable)) &&
          fill(view, 1,
               PyLong_FromUnsignedLongLong((uintptr_t)tensor->data + tensor->byte_offset)) &&
          fill(view, 2, Py_NewRef(owner))))
        Py_CLEAR(view);
    return view;
}

static PyObject *refuse_version(DLPackVersion version) {
    return PyErr_Format(PyExc_BufferError,
                        "jitfold knows DLPack %d, but this array has version %u.%u",
                        DLPACK_MAJOR_VERSION, version.major, version.minor);
}

/* The capsule is not consumed, so it frees the tensor itself when the view goes. */
static PyObject *view_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        const DLManagedTensor *old = PyCapsule_GetPointer(capsule, "dltensor");
        return view_of(&old->dl_tensor, true, capsule);
    }
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed == NULL)
        return NULL;
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return refuse_version(managed->version);
    const uint64_t unwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
    return view_of(&managed->dl_tensor, (managed->flags & unwritable) == 0, capsule);
}

/* ---- A library's table of C functions, which spares a call microseconds ---- */

static const DLPackExchangeAPI *exchange_in(PyObject *capsule) {
    const DLPackExchangeAPI *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (exchange == NULL || exchange->header.version.major == DLPACK_MAJOR_VERSION)
        return exchange;
    refuse_version(exchange->header.version);
    return NULL;
}

static PyObject *view_array(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count) {
    DLTensor tensor;
    const DLPackExchangeAPI *exchange = exchange_in(count == 2 ? arguments[0] : NULL);
    if (exchange == NULL || exchange->dltensor_from_py_object_no_sync(arguments[1], &tensor) != 0)
        return NULL;
    return view_of(&tensor, true, arguments[1]);
}

static PyObject *current_stream(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                Py_ssize_t count) {
    void *stream = NULL;
    const DLPackExchangeAPI *exchange = exchange_in(count == 2 ? arguments[0] : NULL);
    if (exchange == NULL ||
        exchange->current_work_stream(kDLCUDA, (int32_t)PyLong_AsLong(arguments[1]), &stream) != 0)
        return NULL;
    return PyLong_FromVoidPtr(stream);
}

PyMethodDef array_functions[] = {{"set_classes", set_classes, METH_VARARGS, NULL},
                                 {"view_capsule", view_capsule, METH_O, NULL},
                                 {"view_array", AS_METHOD(view_array), METH_FASTCALL, NULL},
                                 {"current_stream", AS_METHOD(current_stream), METH_FASTCALL, NULL},
                                 {0}};
