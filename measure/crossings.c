/* The C side of measure/crossings.py. */
#include <Python.h>
#include <stddef.h>

static PyObject *nothing(PyObject *module, PyObject *unused) { Py_RETURN_NONE; }

static PyObject *scale(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments");
    long whole = PyLong_AsLong(args[0]);
    double factor = PyFloat_AsDouble(args[1]);
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(whole * factor);
}

static PyObject *scale_parsed(PyObject *module, PyObject *args) {
    long whole;
    double factor;
    return PyArg_ParseTuple(args, "ld", &whole, &factor) ? PyFloat_FromDouble(whole * factor) : NULL;
}

static PyObject *total(PyObject *module, PyObject *list) {
    if (!PyList_Check(list)) return PyErr_Format(PyExc_TypeError, "expected a list");
    double sum = 0;
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(list); index++)
        sum += PyFloat_AsDouble(PyList_GET_ITEM(list, index));
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(sum);
}

/* Calls function(n) for each n below a count. */
static PyObject *call_back(PyObject *module, PyObject *args) {
    PyObject *function;
    long count;
    if (!PyArg_ParseTuple(args, "Ol", &function, &count)) return NULL;
    for (long index = 0; index < count; index++) {
        PyObject *number = PyLong_FromLong(index);
        PyObject *result = number ? PyObject_CallOneArg(function, number) : NULL;
        Py_XDECREF(number);
        if (!result) return NULL;
        Py_DECREF(result);
    }
    Py_RETURN_NONE;
}

typedef struct {
    PyObject_HEAD
    double x;
} Point;

static PyObject *get_twice(PyObject *self, void *closure) { return PyFloat_FromDouble(2 * ((Point *)self)->x); }

static PyTypeObject PointType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "crossed.Point",
    .tp_basicsize = sizeof(Point),
    .tp_new = PyType_GenericNew,
    .tp_members = (PyMemberDef[]){{"x", Py_T_DOUBLE, offsetof(Point, x)}, {NULL}},
    .tp_getset = (PyGetSetDef[]){{"twice", get_twice}, {NULL}},
    .tp_methods = (PyMethodDef[]){{"nothing", nothing, METH_NOARGS}, {NULL}},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "crossed",
    .m_size = -1,
    .m_methods = (PyMethodDef[]){
        {"nothing", nothing, METH_NOARGS},
        {"scale", (PyCFunction)scale, METH_FASTCALL},
        {"scale_parsed", scale_parsed, METH_VARARGS},
        {"total", total, METH_O},
        {"call_back", call_back, METH_VARARGS},
        {NULL},
    },
};

PyMODINIT_FUNC PyInit_crossed(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &PointType) < 0) Py_CLEAR(module);
    return module;
}
