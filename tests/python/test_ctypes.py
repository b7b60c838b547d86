import ctypes
import errno
import gc
import unittest
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_double, c_int, c_long, c_size_t, c_void_p

libc = ctypes.CDLL(None, use_errno=True)


class Mixed(Structure):
    _fields_ = [("small", ctypes.c_float), ("large", c_double)]


class Data(unittest.TestCase):
    def test_bit_fields_and_byte_order(self):
        class Header(ctypes.BigEndianStructure):
            _fields_ = [("version", ctypes.c_uint8, 4), ("sign", ctypes.c_int8, 4), ("length", ctypes.c_uint16)]

        header = Header(4, -1, 258)
        self.assertEqual((bytes(header), header.sign), (b"\x4f\0\x01\x02", -1))

    def test_pointers_keep_their_targets(self):
        texts = (c_char_p * 2)()
        texts[1] = bytes(range(65, 70))
        pointer = ctypes.cast(texts, POINTER(c_char_p))
        del texts
        gc.collect()
        self.assertEqual(pointer[:2], [None, b"ABCDE"])

    def test_long_double(self):
        for number in 0.0, -1.5, 5e-324, 1.7976931348623157e308, float("inf"):
            self.assertEqual(ctypes.c_longdouble(number).value, number)

    def test_shared_memory(self):
        memory = bytearray(8)
        (c_int * 2).from_buffer(memory)[1] = -1
        self.assertEqual(memory, b"\0" * 4 + b"\xff" * 4)


class Calls(unittest.TestCase):
    def test_variadic_function(self):
        text = ctypes.create_string_buffer(32)
        libc.snprintf(text, c_size_t(32), b"%d %s %.1f %.1Lf", 7, b"x", c_double(2.5), ctypes.c_longdouble(-0.5))
        self.assertEqual(text.value, b"7 x 2.5 -0.5")

    def test_errno(self):
        self.assertEqual((libc.close(-1), ctypes.get_errno()), (-1, errno.EBADF))

    def test_structure_as_a_result(self):
        class Division(Structure):
            _fields_ = [("quotient", c_long), ("remainder", c_long)]

        result = CFUNCTYPE(Division, c_long, c_long)(("ldiv", libc))(17, 5)
        self.assertEqual((result.quotient, result.remainder), (3, 2))

    def test_callbacks(self):
        numbers = (c_int * 4)(3, 1, 4, 2)
        libc.qsort(numbers, 4, 4, CFUNCTYPE(c_int, POINTER(c_int), POINTER(c_int))(lambda a, b: a[0] - b[0]))
        self.assertEqual(list(numbers), [1, 2, 3, 4])
        self.assertEqual(CFUNCTYPE(c_double, Mixed)(lambda both: both.small + both.large)(Mixed(0.5, 2)), 2.5)

    def test_callback_on_a_thread_of_c(self):
        thread, result, body = ctypes.c_ulong(), c_void_p(), CFUNCTYPE(c_void_p, c_void_p)(lambda number: number + 1)
        self.assertEqual(libc.pthread_create(byref(thread), None, body, c_void_p(41)), 0)
        libc.pthread_join(thread, byref(result))
        self.assertEqual(result.value, 42)

    def test_wrong_argument(self):
        with self.assertRaisesRegex(ctypes.ArgumentError, "argument 1: TypeError"):
            CFUNCTYPE(c_int, c_int)(("abs", libc))("one")
