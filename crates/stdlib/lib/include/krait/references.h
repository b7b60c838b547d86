/* The header of an object, the counting of references, and the singletons. */

static inline int _Py_IsImmortal(const PyObject *object) { return (int32_t)object->ob_refcnt < 0; }

static inline PyObject *_Py_Retain(PyObject *object) {
    if (!_Py_IsImmortal(object)) object->ob_refcnt++;
    return object;
}

static inline void _Py_Release(PyObject *object) {
    if (!_Py_IsImmortal(object) && --object->ob_refcnt == 0) _Py_Dealloc(object);
}

static inline PyObject *_Py_RetainIfAny(PyObject *object) { return object ? _Py_Retain(object) : object; }

static inline void _Py_ReleaseIfAny(PyObject *object) {
    if (object) _Py_Release(object);
}

static inline void _Py_SetCount(PyObject *object, Py_ssize_t count) {
    if (!_Py_IsImmortal(object)) object->ob_refcnt = (uint32_t)count;
}

/* The place may be a pointer to any kind of object, so it is copied as bytes. */
static inline PyObject *_Py_Exchange(void *place, PyObject *replacement) {
    PyObject *old;
    memcpy(&old, place, sizeof old);
    memcpy(place, &replacement, sizeof old);
    return old;
}

static inline PyTypeObject *_Py_ClassOf(const PyObject *object) { return object->ob_type; }

static inline int _Py_IsInstance(const PyObject *object, PyTypeObject *type) {
    return object->ob_type == type || PyType_IsSubtype(object->ob_type, type);
}

static inline int PyType_HasFeature(PyTypeObject *type, unsigned long flags) { return (type->tp_flags & flags) != 0; }

#define _PyObject_CAST(object) ((PyObject *)(object))
#define _PyCFunction_CAST(function) ((PyCFunction)(void (*)(void))(function))

#define Py_TYPE(object) _Py_ClassOf(_PyObject_CAST(object))
#define Py_IS_TYPE(object, type) (Py_TYPE(object) == (type))
#define Py_SET_TYPE(object, type) ((void)(_PyObject_CAST(object)->ob_type = (type)))
#define Py_SIZE(object) (+((PyVarObject *)(object))->ob_size)
#define Py_SET_SIZE(object, size) ((void)(((PyVarObject *)(object))->ob_size = (size)))
#define Py_REFCNT(object) ((Py_ssize_t)_PyObject_CAST(object)->ob_refcnt)
#define Py_SET_REFCNT(object, count) _Py_SetCount(_PyObject_CAST(object), count)
#define PyObject_TypeCheck(object, type) _Py_IsInstance(_PyObject_CAST(object), type)
#define PyType_FastSubclass PyType_HasFeature
#define PyType_IS_GC(type) PyType_HasFeature(type, Py_TPFLAGS_HAVE_GC)

#define Py_NewRef(object) _Py_Retain(_PyObject_CAST(object))
#define Py_XNewRef(object) _Py_RetainIfAny(_PyObject_CAST(object))
#define Py_INCREF(object) ((void)Py_NewRef(object))
#define Py_XINCREF(object) ((void)Py_XNewRef(object))
#define Py_DECREF(object) _Py_Release(_PyObject_CAST(object))
#define Py_XDECREF(object) _Py_ReleaseIfAny(_PyObject_CAST(object))
#define Py_SETREF(place, object) _Py_Release(_Py_Exchange(&(place), _PyObject_CAST(object)))
#define Py_XSETREF(place, object) _Py_ReleaseIfAny(_Py_Exchange(&(place), _PyObject_CAST(object)))
#define Py_CLEAR(place) Py_XSETREF(place, NULL)

#define Py_VISIT(object)                                                 \
    do {                                                                 \
        int _py_stop = (object) ? visit(_PyObject_CAST(object), arg) : 0; \
        if (_py_stop) return _py_stop;                                   \
    } while (0)

/* The runtime itself puts off destructors that nest too deeply. */
#define Py_TRASHCAN_BEGIN(object, deallocator) {
#define Py_TRASHCAN_END }

#define Py_None (&_Py_NoneStruct)
#define Py_NotImplemented (&_Py_NotImplementedStruct)
#define Py_Ellipsis (&_Py_EllipsisObject)
#define Py_True ((PyObject *)&_Py_TrueStruct)
#define Py_False ((PyObject *)&_Py_FalseStruct)

#define Py_Is(a, b) ((a) == (b))
#define Py_IsNone(object) Py_Is(object, Py_None)
#define Py_IsTrue(object) Py_Is(object, Py_True)
#define Py_IsFalse(object) Py_Is(object, Py_False)

#define Py_RETURN_NONE return Py_None
#define Py_RETURN_NOTIMPLEMENTED return Py_NotImplemented
#define Py_RETURN_TRUE return Py_True
#define Py_RETURN_FALSE return Py_False
#define Py_RETURN_NAN return PyFloat_FromDouble(Py_NAN)
#define Py_RETURN_INF(sign) return PyFloat_FromDouble(copysign(Py_INFINITY, sign))
#define Py_RETURN_RICHCOMPARE(a, b, op) \
    return ((op) == Py_LT   ? (a) < (b)  \
            : (op) == Py_LE ? (a) <= (b) \
            : (op) == Py_EQ ? (a) == (b) \
            : (op) == Py_NE ? (a) != (b) \
            : (op) == Py_GT ? (a) > (b)  \
                            : (a) >= (b)) \
               ? Py_True                 \
               : Py_False
