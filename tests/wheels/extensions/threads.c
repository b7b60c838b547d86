/* Threads that C starts, and the ways in which they enter the interpreter. */
#include <Python.h>
#include <pthread.h>

enum { THREADS = 4, CALLS = 50 };

static PyInterpreterState *interpreter;
static PyMutex mutex;

static void call(PyObject *function) {
    PyMutex_Lock(&mutex);
    PyObject *result = PyObject_CallNoArgs(function);
    PyMutex_Unlock(&mutex);
    if (!result) PyErr_WriteUnraisable(function);
    Py_XDECREF(result);
}

/* Each call has a new state, and enters it twice. */
static void *ensuring(void *function) {
    for (int index = 0; index < CALLS; index++) {
        if (PyThreadState_GetUnchecked() || PyGILState_GetThisThreadState()) abort();
        PyGILState_STATE outer = PyGILState_Ensure(), inner;
        Py_BEGIN_ALLOW_THREADS
        inner = PyGILState_Ensure();
        call(function);
        PyGILState_Release(inner);
        Py_END_ALLOW_THREADS
        PyGILState_Release(outer);
    }
    return NULL;
}

/* All the calls share one state. */
static void *keeping(void *function) {
    PyThreadState *state = PyThreadState_New(interpreter);
    for (int index = 0; index < CALLS; index++) {
        PyEval_AcquireThread(state);
        call(function);
        PyEval_ReleaseThread(state);
    }
    PyEval_AcquireThread(state);
    PyThreadState_Clear(state);
    PyThreadState_DeleteCurrent();
    return NULL;
}

static PyObject *run(PyObject *module, PyObject *args) {
    PyObject *function;
    int keeps_state;
    if (!PyArg_ParseTuple(args, "Op", &function, &keeps_state)) return NULL;
    interpreter = PyInterpreterState_Get();
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, keeps_state ? keeping : ensuring, function);
    Py_BEGIN_ALLOW_THREADS
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static int call_pending(void *function) {
    call(function);
    Py_DECREF(function);
    return 0;
}

static void *asking(void *function) {
    Py_AddPendingCall(call_pending, function);
    return NULL;
}

static void *interrupting(void *function) {
    PyGILState_STATE before = PyGILState_Ensure();
    call_pending(function);
    PyGILState_Release(before);
    return NULL;
}

/* Returns at once, and has the function called by the main thread or by a new one. */
static PyObject *call_soon(PyObject *module, PyObject *args) {
    PyObject *function;
    int on_main;
    if (!PyArg_ParseTuple(args, "Op", &function, &on_main)) return NULL;
    pthread_t thread;
    pthread_create(&thread, NULL, on_main ? asking : interrupting, Py_NewRef(function));
    pthread_detach(thread);
    Py_RETURN_NONE;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "threads",
    .m_methods = (PyMethodDef[]){{"run", run, METH_VARARGS}, {"call_soon", call_soon, METH_VARARGS}, {NULL}},
};

PyMODINIT_FUNC PyInit_threads(void) { return PyModuleDef_Init(&definition); }
