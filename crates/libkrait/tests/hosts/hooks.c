/* A module of the host's own, hooks that are set before initialisation, a thread of the host's, and the end. */
#include <Python.h>
#include <pthread.h>

static PyObject *twice(PyObject *Py_UNUSED(module), PyObject *value) { return PyNumber_Add(value, value); }

static PyMethodDef functions[] = {{"twice", twice, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "host", NULL, 0, functions, NULL, NULL, NULL, NULL};

static PyObject *initialise_module(void) { return PyModuleDef_Init(&definition); }

static int audit(const char *event, PyObject *arguments, void *forbidden) {
    if (strcmp(event, forbidden) != 0) return 0;
    PyErr_Format(PyExc_PermissionError, "%s%R", event, arguments);
    return -1;
}

static PyObject *open_code(PyObject *path, void *suffix) {
    int is_special = strstr(PyUnicode_AsUTF8(path), suffix) != NULL;
    PyObject *opener = PyImport_ImportModuleAttrString("_io", is_special ? "BytesIO" : "open");
    PyObject *file = is_special ? PyObject_CallFunction(opener, "y", "made up") : PyObject_CallFunction(opener, "Os", path, "rb");
    Py_DECREF(opener);
    return file;
}

static PyMemAllocatorEx usual;
static size_t last_size;
static void *last_freed;

static void *counted_malloc(void *Py_UNUSED(context), size_t size) { return usual.malloc(usual.ctx, last_size = size); }
static void *passed_calloc(void *Py_UNUSED(context), size_t count, size_t size) { return usual.calloc(usual.ctx, count, size); }
static void *passed_realloc(void *Py_UNUSED(context), void *block, size_t size) { return usual.realloc(usual.ctx, block, size); }
static void counted_free(void *Py_UNUSED(context), void *block) { usual.free(usual.ctx, last_freed = block); }

static void *visit(void *source) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyRun_SimpleString(source);
    PyGILState_Release(state);
    return NULL;
}

static void first(void) { puts("registered first"); }
static void second(void) { printf("registered second %d\n", Py_IsInitialized()); }

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    setenv("PYTHONUNBUFFERED", "1", 1);
    PyFile_SetOpenCodeHook(open_code, ".special");
    for (int round = 0; round < 2; round++) {
        PyImport_AppendInittab("host", initialise_module);
        if (round == 0) PySys_AddAuditHook(audit, "os.chdir");
        Py_Initialize();
        PyRun_SimpleString("import atexit, host, io, os, sys\n"
                           "print(host.twice('ab'), host, 'host' in sys.builtin_module_names)\n"
                           "print(io.open_code('/no/such.special').read())\n"
                           "atexit.register(print, 'atexit')\n"
                           "try: print(os.chdir('.'))\n"
                           "except PermissionError as error: print(error)\n");

        PyMemAllocatorEx counted = {NULL, counted_malloc, passed_calloc, passed_realloc, counted_free};
        PyMem_GetAllocator(PYMEM_DOMAIN_MEM, &usual);
        PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &counted);
        void *block = PyMem_Realloc(PyMem_Malloc(123), 5000);
        PyMem_Free(block);
        printf("%zu %d\n", last_size, last_freed == block);
        PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &usual);

        pthread_t thread;
        Py_BEGIN_ALLOW_THREADS
        pthread_create(&thread, NULL, visit, "print('from a thread', host.twice(21))");
        pthread_join(thread, NULL);
        Py_END_ALLOW_THREADS

        Py_AtExit(first);
        Py_AtExit(second);
        printf("finalised %d\n", Py_FinalizeEx());
    }
    return 0;
}
