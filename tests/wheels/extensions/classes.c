/* Classes in the shapes that binding generators give them. */
#include <Python.h>
#include <stddef.h>

/* A node whose only reference the collector can find through tp_traverse. */
typedef struct {
    PyObject_HEAD
    PyObject *next;
    PyObject *weak_references;
} Node;

static int traverse_node(Node *self, visitproc visit, void *arg) {
    Py_VISIT(self->next);
    return 0;
}

static int clear_node(Node *self) {
    Py_CLEAR(self->next);
    return 0;
}

static void free_node(Node *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    clear_node(self);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *add_nodes(PyObject *left, PyObject *right) { return PyTuple_Pack(2, left, right); }

static PyObject *node_at(PyObject *self, Py_ssize_t index) {
    return index < 2 ? PyLong_FromSsize_t(index) : PyErr_Format(PyExc_IndexError, "no more");
}

static PyObject *node_named(PyObject *self, PyObject *key) { return PyUnicode_FromString("by key"); }

static PyObject *is_unique(PyObject *self, PyObject *unused) {
    return PyBool_FromLong(PyUnstable_Object_IsUniquelyReferenced(self));
}

static PyTypeObject NodeType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "classes.Node",
    .tp_doc = "Node(next)\n--\n\nA link.",
    .tp_basicsize = sizeof(Node),
    .tp_flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_traverse = (traverseproc)traverse_node,
    .tp_clear = (inquiry)clear_node,
    .tp_dealloc = (destructor)free_node,
    .tp_as_number = &(PyNumberMethods){.nb_add = add_nodes},
    .tp_as_sequence = &(PySequenceMethods){.sq_item = node_at},
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = node_named},
    .tp_methods = (PyMethodDef[]){{"is_unique", is_unique, METH_NOARGS}, {NULL}},
    .tp_members = (PyMemberDef[]){{"next", Py_T_OBJECT_EX, offsetof(Node, next)}, {NULL}},
};

/* A subclass of set, with a field of its own. */
typedef struct {
    PySetObject set;
    int additions;
} Counting;

static PyObject *add_counted(Counting *self, PyObject *item) {
    return PySet_Add((PyObject *)self, item) < 0 ? NULL : PyLong_FromLong(++self->additions);
}

static PyTypeObject CountingType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "classes.Counting",
    .tp_basicsize = sizeof(Counting),
    .tp_methods = (PyMethodDef[]){{"add", (PyCFunction)add_counted, METH_O}, {NULL}},
};

/* A float by way of its second base. */
static PyTypeObject MarkType = {
    PyVarObject_HEAD_INIT(NULL, 0) "classes.Mark", .tp_flags = Py_TPFLAGS_BASETYPE, .tp_new = PyType_GenericNew,
};
static PyTypeObject RealType = {PyVarObject_HEAD_INIT(NULL, 0) "classes.Real", sizeof(PyFloatObject)};

/* A class that is used without having been made ready. */
static PyTypeObject UnreadyType = {
    PyVarObject_HEAD_INIT(NULL, 0) "classes.Unready", sizeof(PyObject), .tp_dealloc = (destructor)PyObject_Free,
};

static PyObject *make_unready(PyObject *module, PyObject *unused) { return PyObject_New(PyObject, &UnreadyType); }

/* A metaclass with a field of its own, which writes a slot into the classes that it makes. */
typedef struct {
    PyHeapTypeObject type;
    long serial;
} Numbered;

static PyObject *show_serial(PyObject *self) {
    return PyUnicode_FromFormat("number %ld", ((Numbered *)Py_TYPE(self))->serial);
}

static PyObject *new_numbered(PyTypeObject *metaclass, PyObject *args, PyObject *keywords) {
    static long last;
    Numbered *made = (Numbered *)PyType_Type.tp_new(metaclass, args, keywords);
    if (made) {
        made->serial = ++last;
        made->type.ht_type.tp_repr = show_serial;
    }
    return (PyObject *)made;
}

static PyTypeObject NumberedType = {
    PyVarObject_HEAD_INIT(NULL, 0) "classes.Numbered", sizeof(Numbered), .tp_new = new_numbered,
};

static Py_ssize_t seven(PyObject *self) { return 7; }

/* A heap type that is filled in by hand, and given an attribute before it is ready. */
static PyObject *fill_by_hand(PyObject *module, PyObject *base) {
    PyHeapTypeObject *made = (PyHeapTypeObject *)PyType_Type.tp_alloc(&PyType_Type, 0);
    if (!made) return NULL;
    made->ht_name = PyUnicode_FromString("Filled");
    made->ht_qualname = Py_NewRef(made->ht_name);
    PyTypeObject *type = &made->ht_type;
    type->tp_name = "Filled";
    type->tp_base = (PyTypeObject *)Py_NewRef(base);
    type->tp_flags = Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_BASETYPE;
    type->tp_as_mapping = &made->as_mapping;
    made->as_mapping.mp_length = seven;
    if (PyObject_SetAttrString((PyObject *)type, "early", Py_True) < 0 || PyType_Ready(type) < 0) return NULL;
    return (PyObject *)type;
}

/* The __slots__ of the first item of a list, read by the offsets that its classes and their descriptors give. */
static PyObject *read_slots(PyObject *module, PyObject *list) {
    PyObject *object = PyList_GET_ITEM(list, 0), *found = PyDict_New();
    for (PyTypeObject *type = Py_TYPE(object); type; type = type->tp_base) {
        PyMemberDef *members = (PyMemberDef *)((char *)type + Py_TYPE(type)->tp_basicsize);
        for (PyMemberDef *member = members; member < members + Py_SIZE(type); member++) {
            PyObject *descriptor = PyDict_GetItemString(type->tp_dict, member->name);
            if (!Py_IS_TYPE(descriptor, &PyMemberDescr_Type) || type->tp_members != members ||
                ((PyMemberDescrObject *)descriptor)->d_member->offset != member->offset)
                return PyErr_Format(PyExc_AssertionError, "the descriptor of %s disagrees", member->name);
            PyObject *value = *(PyObject **)((char *)object + member->offset);
            if (value) PyDict_SetItemString(found, member->name, PyFloat_Check(value) ? (PyObject *)Py_TYPE(value) : value);
        }
    }
    return found;
}

/* What int's own slot makes of an instance of a subclass. */
static PyObject *int_repr(PyObject *module, PyObject *number) { return PyLong_Type.tp_repr(number); }

static PyObject *share_repr(PyObject *module, PyObject *args) {
    PyTypeObject *first, *second;
    return PyArg_ParseTuple(args, "OO", &first, &second) ? PyBool_FromLong(first->tp_repr == second->tp_repr) : NULL;
}

static PyObject *null_without_error(PyObject *module, PyObject *unused) { return NULL; }

static PyObject *result_with_error(PyObject *module, PyObject *unused) {
    PyErr_SetString(PyExc_KeyError, "left over");
    Py_RETURN_NONE;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "classes",
    .m_size = -1,
    .m_methods = (PyMethodDef[]){
        {"make_unready", make_unready, METH_NOARGS},
        {"fill_by_hand", fill_by_hand, METH_O},
        {"read_slots", read_slots, METH_O},
        {"int_repr", int_repr, METH_O},
        {"share_repr", share_repr, METH_VARARGS},
        {"null_without_error", null_without_error, METH_NOARGS},
        {"result_with_error", result_with_error, METH_NOARGS},
        {NULL},
    },
};

PyMODINIT_FUNC PyInit_classes(void) {
    CountingType.tp_base = &PySet_Type;
    NumberedType.tp_base = &PyType_Type;
    RealType.tp_base = &MarkType;
    RealType.tp_new = PyFloat_Type.tp_new;
    if (PyType_Ready(&MarkType) < 0) return NULL;
    RealType.tp_bases = PyTuple_Pack(2, &MarkType, &PyFloat_Type);
    PyObject *module = PyModule_Create(&definition);
    PyTypeObject *types[] = {&NodeType, &CountingType, &MarkType, &RealType, &NumberedType};
    for (size_t index = 0; module && index < Py_ARRAY_LENGTH(types); index++)
        if (PyModule_AddType(module, types[index]) < 0) Py_CLEAR(module);
    /* Cython is this late. */
    NodeType.tp_weaklistoffset = offsetof(Node, weak_references);
    return module;
}
