"""The C API's functions on objects, called through ctypes.pythonapi."""

import contextlib
import contextvars
import ctypes
import errno
import gc
import io
import marshal
import pickle
import posix
import signal
import subprocess
import sys
import tracemalloc
import unittest
import warnings
import weakref
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_void_p, py_object

FILE_INPUT, EVAL_INPUT = 257, 258
NULL = c_void_p()


def as_argument(value):
    if isinstance(value, bytes | ctypes._SimpleCData | ctypes.Array | ctypes.Structure | ctypes._CFuncPtr):
        return value
    return value if type(value) is type(byref(NULL)) else py_object(value)


def call(name, *arguments, gives=py_object):
    """Bytes are C strings, ctypes' values are themselves, and anything else is an object."""
    function = ctypes.pythonapi[name]
    function.restype = gives
    return function(*map(as_argument, arguments))


def status(name, *arguments):
    return call(name, *arguments, gives=c_int)


def size(number):
    return c_ssize_t(number)


class Numbers(unittest.TestCase):
    def test_native_bytes_round_trip(self):
        for number in 0, -1, 255, -129, 2**62, -(2**63), 3**200, -(3**200):
            for flags, order in (0, "big"), (1, "little"):
                room = call("PyLong_AsNativeBytes", number, NULL, size(0), c_int(flags), gives=c_ssize_t)
                out = ctypes.create_string_buffer(room)
                call("PyLong_AsNativeBytes", number, out, size(room), c_int(flags), gives=c_ssize_t)
                self.assertEqual(out.raw, number.to_bytes(room, order, signed=True))
                self.assertEqual(call("PyLong_FromNativeBytes", out, size(room), c_int(flags)), number)

    def test_native_bytes_report_truncation(self):
        out = ctypes.create_string_buffer(8)
        self.assertEqual(call("PyLong_AsNativeBytes", 2**63, out, size(8), c_int(1), gives=c_ssize_t), 9)
        self.assertEqual(call("PyLong_AsNativeBytes", 2**63, out, size(8), c_int(5), gives=c_ssize_t), 8)

    def test_digits_written_in_place(self):
        digits = POINTER(ctypes.c_uint32)()
        writer = call("PyLongWriter_Create", c_int(1), size(4), byref(digits), gives=c_void_p)
        digits[0], digits[1], digits[2], digits[3] = 5, 0, 7, 0
        self.assertEqual(call("PyLongWriter_Finish", c_void_p(writer)), -(5 + (7 << 60)))

    def test_bad_base(self):
        for base in -1, 1, 37:
            self.assertRaises(ValueError, call, "PyLong_FromUnicodeObject", "10", c_int(base))

    def test_numerals(self):
        end = c_char_p()
        for text, base, number, rest in (b" -0x1fz", 0, -31, b"z"), (b"0b12", 2, 1, b"2"), (b"0x", 16, 0, b"x"):
            self.assertEqual(call("PyOS_strtol", text, byref(end), c_int(base), gives=ctypes.c_long), number)
            self.assertEqual(end.value, rest)
        text = b"1.5e3,2"
        self.assertEqual(call("PyOS_string_to_double", text, byref(end), NULL, gives=c_double), 1500)
        self.assertEqual(end.value, b",2")
        self.assertRaises(ValueError, call, "PyOS_string_to_double", text, NULL, NULL, gives=c_double)
        self.assertRaises(OverflowError, call, "PyOS_string_to_double", b"1e999", NULL, OverflowError, gives=c_double)
        for code, precision, flags, shown in ("r", 0, 2, b"25.0"), ("e", 2, 1, b"+2.50e+01"), ("g", 1, 0, b"2e+01"):
            options = c_int(ord(code)), c_int(precision), c_int(flags)
            self.assertEqual(call("PyOS_double_to_string", c_double(25), *options, NULL, gives=c_char_p), shown)


class Text(unittest.TestCase):
    def test_formats(self):
        arguments = c_int(-7), b"h\xc3\xa9", "x", ValueError(), ctypes.c_wchar_p("\U0001f40d")
        made = call("PyUnicode_FromFormat", b"%05d|%.2s|%-4R|%T|%ls|%%", *arguments)
        self.assertEqual(made, "-0007|h|'x' |ValueError|\U0001f40d|%")
        made = call("PyBytes_FromFormat", b"%zd %c %.2s %q%d", size(-3), c_int(255), b"abc")
        self.assertEqual(made, b"-3 \xff ab %q%d")
        self.assertRaises(SystemError, call, "PyUnicode_FromFormat", b"%5c", c_int(65))

    def test_byte_order_is_reported(self):
        order, used = c_int(0), size(0)
        text = call("PyUnicode_DecodeUTF16Stateful", b"\xfe\xff\0a\0", size(5), NULL, byref(order), byref(used))
        self.assertEqual((text, order.value, used.value), ("a", 1, 4))

    def test_a_shared_string_is_not_written(self):
        text = "".join(["a", "b"])
        self.assertRaises(SystemError, status, "PyUnicode_WriteChar", text, size(0), c_int(99))
        self.assertEqual(text, "ab")

    def test_growing_in_place(self):
        for new, append, first, pieces in (
            ("PyBytes_FromString", "PyBytes_Concat", b"a", [b"bc", bytearray(b"d" * 2000), b""]),
            ("PyUnicode_FromString", "PyUnicode_Append", "a", ["bc", "d" * 2000, "", "é", "\U0001f40d"]),
        ):
            place = c_void_p(call(new, b"a", gives=c_void_p))
            for piece in pieces * 3:
                status(append, byref(place), py_object(piece))
            status(append, byref(place), place)
            expected = 2 * (first + first[:0].join(pieces * 3))
            made = ctypes.cast(place, py_object).value
            self.assertEqual((made, hash(made)), (expected, hash(expected)))

    def test_resizing_leaves_a_shared_object_alone(self):
        original = bytes(range(50))
        place = c_void_p(call("Py_NewRef", py_object(original), gives=c_void_p))
        for length in 40, 5000, 3:
            status("_PyBytes_Resize", byref(place), size(length))
        self.assertEqual((ctypes.cast(place, py_object).value, original), (b"\0\1\2", bytes(range(50))))

    def test_the_older_writer(self):
        writer = ctypes.create_string_buffer(128)
        status("_PyUnicodeWriter_Init", writer)
        for _ in range(50):
            status("_PyUnicodeWriter_WriteASCIIString", writer, b"ab", size(-1))
        status("_PyUnicodeWriter_WriteStr", writer, "é")
        self.assertEqual(call("_PyUnicodeWriter_Finish", writer), "ab" * 50 + "é")

    def test_bytes_of_the_command_line(self):
        wide = call("Py_DecodeLocale", b"a\xff", NULL, gives=c_void_p)
        self.assertEqual(ctypes.wstring_at(wide), "a\udcff")
        self.assertEqual(call("Py_EncodeLocale", c_void_p(wide), NULL, gives=c_char_p), b"a\xff")


class Containers(unittest.TestCase):
    def test_sequences_are_not_mappings(self):
        self.assertEqual(call("PySequence_GetItem", [1.5, 2.5], size(-1)), 2.5)
        self.assertRaises(TypeError, call, "PySequence_GetItem", {0: 1}, size(0))
        self.assertRaises(TypeError, call, "PySequence_Concat", 1, 2)
        self.assertRaises(TypeError, call, "PyMapping_Size", {1}, gives=c_ssize_t)

    def test_the_first_pair_wins_without_overwriting(self):
        target = {"a": 0}
        status("PyDict_MergeFromSeq2", target, [("a", 1), ("b", 2), ("b", 3)], c_int(0))
        self.assertEqual(target, {"a": 0, "b": 2})

    def test_unfilled_containers_can_be_shown(self):
        self.assertEqual(repr(call("PyList_New", size(2))), "[<NULL>, <NULL>]")
        self.assertEqual(repr(call("PyTuple_New", size(1))), "(<NULL>,)")

    def test_items_that_were_never_set_can_be_removed(self):
        items = call("PyList_New", size(4))
        status("PyList_SetSlice", items, size(1), size(4), NULL)
        self.assertEqual(len(items), 1)
        status("PyList_Clear", items)
        self.assertEqual(items, [])

    def test_struct_sequence(self):
        class Description(ctypes.Structure):
            _fields_ = [("name", c_char_p), ("doc", c_char_p), ("fields", c_void_p), ("visible", c_int)]

        # The class keeps pointers to its names.
        Containers.fields = fields = (c_char_p * 8)(b"x", None, b"y", None, b"hidden", None)
        Containers.description = description = Description(b"plane.Point", b"A point.", ctypes.addressof(fields), 2)
        point = call("PyStructSequence_NewType", byref(description))
        made = point((1, 2.5), {"hidden": []})
        self.assertEqual((repr(made), made.hidden, hash(made)), ("plane.Point(x=1, y=2.5)", [], hash((1, 2.5))))
        self.assertEqual(made.__reduce__(), (point, ((1, 2.5), {"hidden": []})))
        self.assertEqual(made.__replace__(y=3), (1, 3))
        self.assertEqual((point.n_fields, point.__match_args__), (3, ("x", "y")))
        witness = set()
        made.hidden.extend([made, witness])
        alive = weakref.ref(witness)
        del made, witness
        gc.collect()
        self.assertIsNone(alive())

    def test_a_dead_reference_points_to_none(self):
        target = set()
        reference = weakref.ref(target)
        field = c_void_p.from_address(id(reference) + 16)
        self.assertEqual(field.value, id(target))
        del target
        self.assertEqual(field.value, id(None))

    def test_sending(self):
        def echo():
            return (yield 1)

        generator, result = echo(), py_object()
        self.assertEqual((status("PyIter_Send", generator, None, byref(result)), result.value), (1, 1))
        self.assertEqual((status("PyIter_Send", generator, 2.5, byref(result)), result.value), (0, 2.5))

    def test_recursive_repr(self):
        items = [1]
        self.assertEqual([status("Py_ReprEnter", items), status("Py_ReprEnter", items), repr(items)], [0, 1, "[...]"])
        status("Py_ReprLeave", items)
        self.assertEqual(repr(items), "[1]")


class Buffer(ctypes.Structure):
    _fields_ = [
        *(("buf", c_void_p), ("obj", c_void_p), ("len", c_ssize_t), ("itemsize", c_ssize_t)),
        *(("readonly", c_int), ("ndim", c_int), ("format", c_char_p)),
        *((name, POINTER(c_ssize_t)) for name in ("shape", "strides", "suboffsets", "internal")),
    ]


class Buffers(unittest.TestCase):
    def test_rows_behind_pointers(self):
        rows = (c_char_p * 2)(b"-abc", b"-def")
        extents = [(c_ssize_t * 2)(*pair) for pair in ((2, 3), (8, 1), (1, -1))]
        buffer = Buffer(ctypes.addressof(rows), None, 6, 1, 1, 2, b"c", *extents)
        view = call("PyMemoryView_FromBuffer", byref(buffer))
        self.assertEqual((view.suboffsets, view.contiguous, view[1, 2]), ((1, -1), False, b"f"))
        self.assertEqual((view.tobytes(), view[::-1].tobytes("F")), (b"abcdef", b"daebfc"))
        self.assertRaises(BufferError, view.__buffer__, 0x1C)
        out = ctypes.create_string_buffer(6)
        status("PyBuffer_ToContiguous", out, byref(buffer), size(6), c_int(ord("F")))
        self.assertEqual(out.raw, b"adbecf")

    def test_pickle_buffer(self):
        wrapped = call("PyPickleBuffer_FromObject", bytearray(b"abc"))
        self.assertIsInstance(wrapped, pickle.PickleBuffer)
        self.assertEqual(call("PyPickleBuffer_GetBuffer", wrapped, gives=POINTER(Buffer)).contents.len, 3)
        status("PyPickleBuffer_Release", wrapped)
        self.assertRaises(ValueError, wrapped.raw)


class Parsing(unittest.TestCase):
    def parse(self, positional, keywords, format, names, *places):
        names = (c_char_p * (len(names) + 1))(*names)
        status("PyArg_ParseTupleAndKeywords", positional, keywords, format, names, *map(byref, places))
        return [place.value for place in places]

    def test_spare_names_are_harmless_until_they_are_reached(self):
        self.assertEqual(self.parse((1,), {}, b"i|i", [b"a", b"b", b"c"], c_int(), c_int(9)), [1, 9])
        self.assertRaises(SystemError, self.parse, (1, 2), {}, b"i|i", [b"a", b"b", b"c"], c_int(), c_int())

    def test_a_mismatch_names_its_item(self):
        with self.assertRaisesRegex(TypeError, r"^f\(\) argument 1, item 1 must be str, not int$"):
            self.parse(((1, 2),), {}, b"(is):f", [b"a"], c_int(), c_char_p())


class Errors(unittest.TestCase):
    def test_import_error(self):
        with self.assertRaises(ModuleNotFoundError) as caught:
            call("PyErr_SetImportErrorSubclass", ModuleNotFoundError, "gone", "name", "path")
        self.assertEqual((caught.exception.msg, caught.exception.name, caught.exception.path), ("gone", "name", "path"))

    def test_both_file_names(self):
        library = ctypes.PyDLL(None, use_errno=True)
        ctypes.set_errno(errno.EEXIST)
        with self.assertRaises(FileExistsError) as caught:
            library.PyErr_SetFromErrnoWithFilenameObjects(*map(py_object, (OSError, "a", "b")))
        self.assertEqual((caught.exception.filename, caught.exception.filename2), ("a", "b"))

    def test_explicit_warning(self):
        with warnings.catch_warnings(record=True, action="always") as caught:
            place = b"place.py", c_int(12), b"place", NULL
            status("PyErr_WarnExplicitFormat", FutureWarning, *place, b"%d of %s", c_int(3), b"them")
        self.assertEqual(
            [(str(each.message), each.filename, each.lineno) for each in caught], [("3 of them", "place.py", 12)]
        )

    def test_fatal_error(self):
        script = "import ctypes, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        script += "ctypes.pythonapi.Py_FatalError(b'no way on')"
        ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
        self.assertEqual(ended.returncode, -signal.SIGABRT)
        self.assertIn(b"Fatal Python error: no way on\n", ended.stderr)

    def test_a_long_message_is_cut(self):
        with contextlib.redirect_stderr(io.StringIO()) as stream:
            status("PySys_WriteStderr", b"%s", b"x" * 2000)
        self.assertEqual(stream.getvalue(), "x" * 1000 + "... truncated")


class Running(unittest.TestCase):
    def test_future_features_carry_over(self):
        flags, namespace = (c_int * 2)(0, 14), {}
        for source in b"from __future__ import annotations", b"def f(x: unknown): pass":
            call("PyRun_StringFlags", source, c_int(FILE_INPUT), namespace, namespace, flags)
        self.assertEqual(namespace["f"].__annotations__, {"x": "unknown"})

    def test_code_through_marshal(self):
        code = call("Py_CompileString", b"x * 2", b"<made>", c_int(EVAL_INPUT))
        data = call("PyMarshal_WriteObjectToString", code, c_int(marshal.version))
        code = call("PyMarshal_ReadObjectFromString", data, size(len(data)))
        self.assertEqual(call("PyEval_EvalCode", code, {}, {"x": 21}), 42)

    def test_contexts(self):
        variable, context = call("PyContextVar_New", b"depth", 0), call("PyContext_New")
        status("PyContext_Enter", context)
        call("PyContextVar_Set", variable, 1)
        self.assertRaises(RuntimeError, status, "PyContext_Exit", contextvars.Context())
        status("PyContext_Exit", context)
        self.assertEqual((variable.get(), context[variable]), (0, 1))

    def test_vectorcall_of_our_own_functions(self):
        self.assertEqual(call("PyVectorcall_Call", len, ("abc",), NULL), 3)
        self.assertEqual(call("PyVectorcall_Call", lambda x, y: x - y, (5,), {"y": 2}), 3)

    def test_input_hook(self):
        hook, place = ctypes.CFUNCTYPE(c_int)(lambda: 7), c_void_p.in_dll(ctypes.pythonapi, "PyOS_InputHook")
        self.assertFalse(posix._is_inputhook_installed())
        place.value = ctypes.cast(hook, c_void_p).value
        self.addCleanup(setattr, place, "value", None)
        self.assertEqual((posix._is_inputhook_installed(), posix._inputhook()), (True, 7))

    def test_instance_method(self):
        class Sized(list):
            measure = call("PyInstanceMethod_New", len)

        self.assertEqual([Sized("abc").measure() for _ in range(3)], [3] * 3)
        self.assertIs(Sized.measure, len)


class Observing(unittest.TestCase):
    def watcher(self, kind, callback, *parameters):
        function = ctypes.PYFUNCTYPE(c_int, *parameters)(lambda *arguments: callback(*arguments) or 0)
        number = c_int(status(f"Py{kind}_AddWatcher", function))
        self.addCleanup(lambda: (status(f"Py{kind}_ClearWatcher", number), function))
        return number

    def test_every_store_to_a_hot_global_is_seen(self):
        events, namespace = [], {}
        exec("def count():\n global n\n for n in range(1, 300): pass", namespace)
        namespace["count"]()
        number = self.watcher("Dict", lambda event, *_: events.append(event), c_int, c_void_p, c_void_p, c_void_p)
        status("PyDict_Watch", number, namespace)
        namespace["count"]()
        status("PyDict_Unwatch", number, namespace)
        self.assertEqual(events, [1] * 299)

    def test_a_class_is_told_of_its_base(self):
        class Base:
            level = 0

        class Derived(Base):
            pass

        events = []
        status("PyType_Watch", self.watcher("Type", events.append, c_void_p), Derived)
        for level in range(1, 5):
            Base.level = level
            self.assertEqual(Derived.level, level)
        self.assertEqual(events, [id(Derived)] * 4)

    def test_events_of_foreign_code(self):
        monitoring, lines = sys.monitoring, []
        monitoring.use_tool_id(4, "test")
        self.addCleanup(monitoring.free_tool_id, 4)

        def note(code, line):
            lines.extend([line] * (code == "foreign"))
            return monitoring.DISABLE

        monitoring.register_callback(4, monitoring.events.LINE, note)
        monitoring.set_events(4, monitoring.events.LINE)
        state, version = (ctypes.c_uint8 * 2)(), ctypes.c_uint64(0)
        status("PyMonitoring_EnterScope", state, byref(version), b"\5", size(1))
        self.assertEqual(state[0], 1 << 4)
        status("_PyMonitoring_FireLineEvent", state, "foreign", c_int(0), c_int(77))
        self.assertEqual((lines, state[0]), ([77], 0))

    def test_blocks_of_another_allocator(self):
        def sizes():
            return [trace.size for trace in tracemalloc.take_snapshot().traces if trace.domain == 9]

        self.assertEqual(status("PyTraceMalloc_Track", c_int(9), c_size_t(64), c_size_t(100)), -2)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for length in 100, 200:
            status("PyTraceMalloc_Track", c_int(9), c_size_t(64), c_size_t(length))
        self.assertEqual(sizes(), [200])
        status("PyTraceMalloc_Untrack", c_int(9), c_size_t(64))
        self.assertEqual(sizes(), [])


if __name__ == "__main__":
    unittest.main()
