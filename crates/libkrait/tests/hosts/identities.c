/* An executable has its own copy of each of the library's objects that it names. Python must use that copy too. */
#include <Python.h>

int main(void) {
    struct { const char *expression; void *object; } cases[] = {
        {"None", Py_None}, {"1 < 2", Py_True}, {"1 > 2", Py_False}, {"...", Py_Ellipsis}, {"NotImplemented", Py_NotImplemented},
        {"type(1)", &PyLong_Type}, {"type(1.5)", &PyFloat_Type}, {"type('')", &PyUnicode_Type}, {"type(())", &PyTuple_Type},
        {"type([])", &PyList_Type}, {"type({})", &PyDict_Type}, {"type(int)", &PyType_Type}, {"int.__base__", &PyBaseObject_Type},
        {"type(True)", &PyBool_Type}, {"KeyError", PyExc_KeyError}, {"[(lambda: None)() for _ in range(9999)][-1]", Py_None},
    };
    Py_Initialize();
    PyObject *globals = PyDict_New();
    int same = 0;
    for (size_t index = 0; index < Py_ARRAY_LENGTH(cases); index++) {
        PyObject *value = PyRun_String(cases[index].expression, Py_eval_input, globals, globals);
        if (value == cases[index].object) same++;
        else printf("%s differs\n", cases[index].expression);
        Py_XDECREF(value);
    }
    printf("%d are the same\n", same);
    Py_DECREF(globals);
    return Py_FinalizeEx();
}
