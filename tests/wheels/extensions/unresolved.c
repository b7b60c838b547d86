/* A module that needs a function which no Python has. */
#include <Python.h>

extern PyObject *PyAbsent_Function(void);

PyMODINIT_FUNC PyInit_unresolved(void) { return PyAbsent_Function(); }
