/* Modules that start in each way, and that fail in each way. */
#include <Python.h>

PyMODINIT_FUNC PyInit_once(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "once", .m_size = -1};
    static long runs;
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "runs", ++runs) < 0) Py_CLEAR(module);
    return module;
}

PyMODINIT_FUNC PyInit_each_time(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "each_time"};
    static long runs;
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "runs", ++runs) < 0) Py_CLEAR(module);
    return module;
}

/* The state holds the module itself, so that only m_clear can free it. */
static int hold(PyObject *module) {
    *(PyObject **)PyModule_GetState(module) = Py_NewRef(module);
    return 0;
}

static int traverse(PyObject *module, visitproc visit, void *arg) {
    Py_VISIT(*(PyObject **)PyModule_GetState(module));
    return 0;
}

static int clear(PyObject *module) {
    puts("m_clear");
    Py_CLEAR(*(PyObject **)PyModule_GetState(module));
    return 0;
}

static void release(void *module) { puts("m_free"); }

PyMODINIT_FUNC PyInit_isolated(void) {
    static PyModuleDef_Slot slots[] = {
        {Py_mod_exec, hold}, {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED}, {0},
    };
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT, "isolated", .m_size = sizeof(PyObject *), .m_slots = slots,
        .m_traverse = traverse, .m_clear = clear, .m_free = release,
    };
    return PyModuleDef_Init(&definition);
}

PyMODINIT_FUNC PyInit_shared(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "shared"};
    return PyModuleDef_Init(&definition);
}

PyMODINIT_FUNC PyInit_raising(void) { return PyErr_Format(PyExc_RuntimeError, "no such device"); }

PyMODINIT_FUNC PyInit_silent(void) { return NULL; }
