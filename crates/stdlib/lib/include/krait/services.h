/* The constants, callbacks and small structs that functions take. */

#define Py_LT 0
#define Py_LE 1
#define Py_EQ 2
#define Py_NE 3
#define Py_GT 4
#define Py_GE 5

#define Py_CONSTANT_NONE 0
#define Py_CONSTANT_FALSE 1
#define Py_CONSTANT_TRUE 2
#define Py_CONSTANT_ELLIPSIS 3
#define Py_CONSTANT_NOT_IMPLEMENTED 4
#define Py_CONSTANT_ZERO 5
#define Py_CONSTANT_ONE 6
#define Py_CONSTANT_EMPTY_STR 7
#define Py_CONSTANT_EMPTY_BYTES 8
#define Py_CONSTANT_EMPTY_TUPLE 9

#define Py_PRINT_RAW 1
#define Py_CLEANUP_SUPPORTED 0x20000
#define Py_MARSHAL_VERSION 5
#define PY_VECTORCALL_ARGUMENTS_OFFSET ((size_t)1 << 63)

#define PyHASH_BITS 61
#define PyHASH_MODULUS (((size_t)1 << PyHASH_BITS) - 1)
#define PyHASH_MULTIPLIER 1000003UL
#define PyHASH_IMAG PyHASH_MULTIPLIER
#define PyHASH_INF 314159

typedef struct {
    Py_hash_t (*const hash)(const void *, Py_ssize_t);
    const char *name;
    const int hash_bits, seed_bits;
} PyHash_FuncDef;

#define PyBUF_MAX_NDIM 64
#define PyBUF_SIMPLE 0
#define PyBUF_WRITABLE 0x1
#define PyBUF_WRITEABLE PyBUF_WRITABLE
#define PyBUF_FORMAT 0x4
#define PyBUF_ND 0x8
#define PyBUF_STRIDES 0x18
#define PyBUF_C_CONTIGUOUS 0x38
#define PyBUF_F_CONTIGUOUS 0x58
#define PyBUF_ANY_CONTIGUOUS 0x98
#define PyBUF_INDIRECT 0x118
#define PyBUF_CONTIG_RO PyBUF_ND
#define PyBUF_STRIDED_RO PyBUF_STRIDES
#define PyBUF_RECORDS_RO (PyBUF_STRIDES | PyBUF_FORMAT)
#define PyBUF_FULL_RO (PyBUF_INDIRECT | PyBUF_FORMAT)
#define PyBUF_CONTIG (PyBUF_CONTIG_RO | PyBUF_WRITABLE)
#define PyBUF_STRIDED (PyBUF_STRIDED_RO | PyBUF_WRITABLE)
#define PyBUF_RECORDS (PyBUF_RECORDS_RO | PyBUF_WRITABLE)
#define PyBUF_FULL (PyBUF_FULL_RO | PyBUF_WRITABLE)
#define PyBUF_READ 0x100
#define PyBUF_WRITE 0x200

#define Py_ASNATIVEBYTES_DEFAULTS -1
#define Py_ASNATIVEBYTES_BIG_ENDIAN 0
#define Py_ASNATIVEBYTES_LITTLE_ENDIAN 1
#define Py_ASNATIVEBYTES_NATIVE_ENDIAN 3
#define Py_ASNATIVEBYTES_UNSIGNED_BUFFER 4
#define Py_ASNATIVEBYTES_REJECT_NEGATIVE 8
#define Py_ASNATIVEBYTES_ALLOW_INDEX 16

typedef struct PyLongLayout {
    uint8_t bits_per_digit, digit_size;
    int8_t digits_order, digit_endianness;
} PyLongLayout;

typedef struct PyLongExport {
    int64_t value;
    uint8_t negative;
    Py_ssize_t ndigits;
    const void *digits;
    Py_uintptr_t _reserved;
} PyLongExport;

typedef struct PyLongWriter PyLongWriter;
typedef struct PyUnicodeWriter PyUnicodeWriter;

#define Py_DTSF_SIGN 1
#define Py_DTSF_ADD_DOT_0 2
#define Py_DTSF_ALT 4
#define Py_DTSF_NO_NEG_0 8
#define Py_DTST_FINITE 0
#define Py_DTST_INFINITE 1
#define Py_DTST_NAN 2

typedef int64_t PyTime_t;
#define PyTime_MIN INT64_MIN
#define PyTime_MAX INT64_MAX

#define Py_single_input 256
#define Py_file_input 257
#define Py_eval_input 258
#define Py_func_type_input 345

typedef struct {
    int cf_flags, cf_feature_version;
} PyCompilerFlags;

#define PyCF_SOURCE_IS_UTF8 0x100
#define PyCF_DONT_IMPLY_DEDENT 0x200
#define PyCF_ONLY_AST 0x400
#define PyCF_IGNORE_COOKIE 0x800
#define PyCF_TYPE_COMMENTS 0x1000
#define PyCF_ALLOW_TOP_LEVEL_AWAIT 0x2000
#define PyCF_ALLOW_INCOMPLETE_INPUT 0x4000
#define PyCF_OPTIMIZED_AST 0x8400

#define CO_OPTIMIZED 0x1
#define CO_NEWLOCALS 0x2
#define CO_VARARGS 0x4
#define CO_VARKEYWORDS 0x8
#define CO_NESTED 0x10
#define CO_GENERATOR 0x20
#define CO_COROUTINE 0x80
#define CO_ITERABLE_COROUTINE 0x100
#define CO_ASYNC_GENERATOR 0x200
#define CO_FUTURE_ANNOTATIONS 0x1000000
#define CO_HAS_DOCSTRING 0x4000000
#define CO_METHOD 0x8000000

typedef void (*PyCapsule_Destructor)(PyObject *);
typedef void (*PyOS_sighandler_t)(int);
typedef int (*Py_tracefunc)(PyObject *, PyFrameObject *, int, PyObject *);

#define PyTrace_CALL 0
#define PyTrace_EXCEPTION 1
#define PyTrace_LINE 2
#define PyTrace_RETURN 3
#define PyTrace_C_CALL 4
#define PyTrace_C_EXCEPTION 5
#define PyTrace_C_RETURN 6
#define PyTrace_OPCODE 7

typedef enum { PyGILState_LOCKED, PyGILState_UNLOCKED } PyGILState_STATE;
typedef enum { PY_LOCK_FAILURE, PY_LOCK_ACQUIRED, PY_LOCK_INTR } PyLockStatus;
typedef void *PyThread_type_lock;

#define NOWAIT_LOCK 0
#define WAIT_LOCK 1
#define PY_TIMEOUT_T long long
#define PYTHREAD_INVALID_THREAD_ID ULONG_MAX

typedef struct _Py_tss_t {
    int _is_initialized;
    unsigned int _key;
} Py_tss_t;

#define Py_tss_NEEDS_INIT {0, 0}

typedef struct PyMutex {
    uint8_t _bits;
} PyMutex;

typedef struct PyCriticalSection {
    void *_reserved[2];
} PyCriticalSection;

typedef struct PyCriticalSection2 {
    void *_reserved[3];
} PyCriticalSection2;

typedef enum {
    PyDict_EVENT_ADDED,
    PyDict_EVENT_MODIFIED,
    PyDict_EVENT_DELETED,
    PyDict_EVENT_CLONED,
    PyDict_EVENT_CLEARED,
    PyDict_EVENT_DEALLOCATED
} PyDict_WatchEvent;

typedef enum {
    PyFunction_EVENT_CREATE,
    PyFunction_EVENT_DESTROY,
    PyFunction_EVENT_MODIFY_CODE,
    PyFunction_EVENT_MODIFY_DEFAULTS,
    PyFunction_EVENT_MODIFY_KWDEFAULTS
} PyFunction_WatchEvent;

typedef enum { PY_CODE_EVENT_CREATE, PY_CODE_EVENT_DESTROY } PyCodeEvent;
typedef enum { PyRefTracer_CREATE, PyRefTracer_DESTROY } PyRefTracerEvent;

typedef enum {
    Py_CONTEXT_SWITCHED = 1
} PyContextEvent;

typedef int (*PyDict_WatchCallback)(PyDict_WatchEvent, PyObject *, PyObject *, PyObject *);
typedef int (*PyFunction_WatchCallback)(PyFunction_WatchEvent, PyFunctionObject *, PyObject *);
typedef int (*PyCode_WatchCallback)(PyCodeEvent, PyCodeObject *);
typedef int (*PyContext_WatchCallback)(PyContextEvent, PyObject *);
typedef int (*PyType_WatchCallback)(PyTypeObject *);
typedef int (*PyRefTracer)(PyObject *, PyRefTracerEvent, void *);
typedef int (*gcvisitobjects_t)(PyObject *, void *);

typedef struct _PyMonitoringState {
    uint8_t active, opaque;
} PyMonitoringState;
