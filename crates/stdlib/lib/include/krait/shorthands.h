/* Other names for exported functions, and calls of them with some arguments filled in. */

static inline size_t _PyMem_Product(size_t count, size_t size) { return count > SSIZE_MAX / size ? SIZE_MAX : count * size; }

#define PyMem_New(type, count) ((type *)PyMem_Malloc(_PyMem_Product(count, sizeof(type))))
#define PyMem_Resize(block, type, count) ((block) = (type *)PyMem_Realloc(block, _PyMem_Product(count, sizeof(type))))
#define PyMem_NEW PyMem_New
#define PyMem_RESIZE PyMem_Resize
#define PyMem_MALLOC PyMem_Malloc
#define PyMem_REALLOC PyMem_Realloc
#define PyMem_FREE PyMem_Free
#define PyMem_Del PyMem_Free
#define PyMem_DEL PyMem_Free
#define PyObject_MALLOC PyObject_Malloc
#define PyObject_REALLOC PyObject_Realloc
#define PyObject_FREE PyObject_Free
#define PyObject_Del PyObject_Free
#define PyObject_DEL PyObject_Free

#define PyObject_New(layout, type) ((layout *)_PyObject_New(type))
#define PyObject_NewVar(layout, type, count) ((layout *)_PyObject_NewVar(type, count))
#define PyObject_GC_New(layout, type) ((layout *)_PyObject_GC_New(type))
#define PyObject_GC_NewVar(layout, type, count) ((layout *)_PyObject_GC_NewVar(type, count))
#define PyObject_GC_Resize(layout, object, count) ((layout *)_PyObject_GC_Resize((PyVarObject *)(object), count))
#define PyObject_NEW PyObject_New
#define PyObject_NEW_VAR PyObject_NewVar
#define PyObject_INIT(object, type) PyObject_Init((PyObject *)(object), type)
#define PyObject_INIT_VAR(object, type, count) PyObject_InitVar((PyVarObject *)(object), type, count)

#ifdef Py_LIMITED_API
#define _Py_MODULE_VERSION PYTHON_ABI_VERSION
#else
#define _Py_MODULE_VERSION PYTHON_API_VERSION
#endif
#define PyModule_Create(definition) PyModule_Create2(definition, _Py_MODULE_VERSION)
#define PyModule_FromDefAndSpec(definition, spec) PyModule_FromDefAndSpec2(definition, spec, _Py_MODULE_VERSION)
#define PyModule_AddIntMacro(module, macro) PyModule_AddIntConstant(module, #macro, macro)
#define PyModule_AddStringMacro(module, macro) PyModule_AddStringConstant(module, #macro, macro)
#define PyImport_ImportModuleEx(name, globals, locals, names) PyImport_ImportModuleLevel(name, globals, locals, names, 0)

#define PyVectorcall_NARGS(count) ((Py_ssize_t)((count) & ~PY_VECTORCALL_ARGUMENTS_OFFSET))

static inline PyObject *PyObject_CallMethodNoArgs(PyObject *receiver, PyObject *name) {
    return PyObject_VectorcallMethod(name, &receiver, 1, NULL);
}

static inline PyObject *PyObject_CallMethodOneArg(PyObject *receiver, PyObject *name, PyObject *argument) {
    PyObject *arguments[] = {receiver, argument};
    return PyObject_VectorcallMethod(name, arguments, 2, NULL);
}

#define Py_PACK_FULL_VERSION _Py_PACK_FULL_VERSION
#define Py_PACK_VERSION(major, minor) _Py_PACK_FULL_VERSION(major, minor, 0, 0, 0)
#define Py_FatalError(message) _Py_FatalErrorFunc(__func__, message)
#define PyErr_Warn(category, message) PyErr_WarnEx(category, message, 1)
#define PyLong_FromPid PyLong_FromLong
#define PyLong_AsPid PyLong_AsInt
#define PyOS_stricmp PyOS_mystricmp
#define PyOS_strnicmp PyOS_mystrnicmp
#define Py_CompileStringFlags(source, name, start, flags) Py_CompileStringExFlags(source, name, start, flags, -1)

#define PyThreadState_GET PyThreadState_Get
#define Py_UNBLOCK_THREADS _save = PyEval_SaveThread();
#define Py_BLOCK_THREADS PyEval_RestoreThread(_save);
#define Py_BEGIN_ALLOW_THREADS { PyThreadState *Py_UNBLOCK_THREADS
#define Py_END_ALLOW_THREADS Py_BLOCK_THREADS }

/* The interpreter's lock already keeps other threads out. */
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_BEGIN_CRITICAL_SECTION_MUTEX(mutex) {
#define Py_END_CRITICAL_SECTION() }
#define Py_BEGIN_CRITICAL_SECTION2(first, second) {
#define Py_BEGIN_CRITICAL_SECTION2_MUTEX(first, second) {
#define Py_END_CRITICAL_SECTION2() }
