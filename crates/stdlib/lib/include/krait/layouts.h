/* The built-in objects that C may read, or extend with fields of its own. */

typedef struct _frame PyFrameObject;
typedef struct _is PyInterpreterState;
typedef struct _PyFunctionObject PyFunctionObject;
typedef struct _PyGenObject PyGenObject;
typedef struct _PyWeakReference PyWeakReference;

typedef uint32_t digit;
typedef int32_t sdigit;
#define PyLong_SHIFT 30
#define PyLong_BASE ((digit)1 << PyLong_SHIFT)
#define PyLong_MASK (PyLong_BASE - 1)

typedef struct _longobject {
    PyObject_HEAD
    struct {
        /* The number of digits times eight, plus 0 if positive, 1 if zero and 2 if negative. */
        uintptr_t lv_tag;
        digit ob_digit[1];
    } long_value;
} PyLongObject;

typedef struct {
    PyObject_HEAD
    double ob_fval;
} PyFloatObject;

typedef struct {
    double real, imag;
} Py_complex;

typedef struct {
    PyObject_HEAD
    Py_complex cval;
} PyComplexObject;

typedef struct {
    PyObject_VAR_HEAD
    Py_hash_t ob_shash;
    char ob_sval[1];
} PyBytesObject;

typedef struct {
    PyObject_VAR_HEAD
    Py_ssize_t ob_alloc;
    char *ob_bytes, *ob_start;
    Py_ssize_t ob_exports;
} PyByteArrayObject;

/* The characters of a compact string follow this struct if they are ASCII, and otherwise the next. */
typedef struct {
    PyObject_HEAD
    Py_ssize_t length;
    Py_hash_t hash;
    struct {
        unsigned int interned : 2, kind : 3, compact : 1, ascii : 1;
    } state;
} PyASCIIObject;

typedef struct {
    PyASCIIObject _base;
    Py_ssize_t utf8_length;
    char *utf8;
} PyCompactUnicodeObject;

typedef struct {
    PyCompactUnicodeObject _base;
    union {
        void *any;
    } data;
} PyUnicodeObject;

typedef struct {
    PyObject_VAR_HEAD
    Py_hash_t ob_hash;
    PyObject *ob_item[1];
} PyTupleObject, PyStructSequence;

typedef struct {
    PyObject_VAR_HEAD
    PyObject **ob_item;
    Py_ssize_t allocated;
} PyListObject;

typedef struct {
    PyObject_HEAD
    Py_ssize_t ma_used;
    void *_private[3];
} PyDictObject;

typedef struct {
    PyObject_HEAD
    void *_reserved;
    Py_ssize_t used;
    void *_private[21];
} PySetObject;

typedef struct {
    PyObject_HEAD
    PyObject *start, *stop, *step;
} PySliceObject;

typedef struct {
    PyObject_VAR_HEAD
    void *_private[4];
    Py_buffer view;
} PyMemoryViewObject;

typedef struct {
    PyObject_HEAD
    PyMethodDef *m_ml;
    PyObject *m_self, *m_module, *m_weakreflist;
    vectorcallfunc vectorcall;
} PyCFunctionObject;

typedef struct {
    PyObject_HEAD
    PyTypeObject *d_type;
    PyObject *d_name, *d_qualname;
} PyDescrObject;

typedef struct {
    PyDescrObject d_common;
    PyMethodDef *d_method;
    vectorcallfunc vectorcall;
} PyMethodDescrObject;

typedef struct {
    PyDescrObject d_common;
    PyMemberDef *d_member;
} PyMemberDescrObject;

typedef struct {
    PyDescrObject d_common;
    PyGetSetDef *d_getset;
} PyGetSetDescrObject;

#define PyException_HEAD                                         \
    PyObject_HEAD                                                \
    PyObject *dict, *args, *notes, *traceback, *context, *cause; \
    char suppress_context;

typedef struct {
    PyException_HEAD
} PyBaseExceptionObject;

typedef struct {
    PyException_HEAD
    PyObject *value;
} PyStopIterationObject;

typedef struct _traceback {
    PyObject_HEAD
    struct _traceback *tb_next;
    PyFrameObject *tb_frame;
} PyTracebackObject;

/* Only the start of each of these. */
typedef struct PyCodeObject {
    PyObject_VAR_HEAD
    void *_reserved[3];
    int co_flags, co_argcount, co_posonlyargcount, co_kwonlyargcount, co_stacksize, co_firstlineno;
    void *_private[5];
    PyObject *co_filename, *co_name, *co_qualname;
} PyCodeObject;

typedef struct _ts {
    void *_reserved[2];
    PyInterpreterState *interp;
} PyThreadState;
