"""Buffers, bytearray, array, struct, binascii, hashes and zlib."""

import array
import base64
import binascii
import hashlib
import hmac
import io
import marshal
import pickle
import struct
import unittest
import zlib


class Buffers(unittest.TestCase):
    def test_a_loan_lasts_as_long_as_any_view(self):
        data = bytearray(b"abcdef")
        with memoryview(data) as whole:
            part = whole[::2]
        self.assertRaises(ValueError, len, whole)
        self.assertRaises(BufferError, data.append, 0)
        part[:] = part[::-1]
        part.release()
        data.append(33)
        self.assertEqual(data, b"ebcdaf!")

    def test_casts(self):
        grid = memoryview(bytes(range(6))).cast("B", (2, 3))
        self.assertEqual((grid.tolist(), grid[1, -1], grid.tobytes("F")), ([[0, 1, 2], [3, 4, 5]], 5, b"\0\3\1\4\2\5"))

    def test_an_exporter_in_python_is_told_of_the_end(self):
        events = []

        class Exporter:
            def __buffer__(self, flags):
                return memoryview(b"xy")

            def __release_buffer__(self, view):
                events.append(view.tobytes())
                view.release()

        self.assertEqual(b"a" + Exporter(), b"axy")
        self.assertEqual(events, [b"xy"])

    def test_a_bytearray_as_a_queue(self):
        queue, model = bytearray(), b""
        for turn in range(600):
            queue += b"%d," % turn
            del queue[: turn % 7]
            model = (model + b"%d," % turn)[turn % 7 :]
        del queue[::3]
        self.assertEqual(queue, bytes(byte for at, byte in enumerate(model) if at % 3))


class Structures(unittest.TestCase):
    def test_array(self):
        items = array.array("h", [1, -2, 3])
        items[1:1] = items
        items.reverse()
        self.assertEqual(pickle.loads(pickle.dumps(items)).tolist(), [3, -2, 3, -2, 1, 1])
        self.assertRaises(OverflowError, items.append, 1 << 15)

    def test_struct(self):
        packed = struct.pack(">bxHe3s4p?", -1, 258, 1.5, b"a", b"bcdef", 7)
        self.assertEqual(packed, b"\xff\0\1\2\x3e\0a\0\0\3bcd\1")
        self.assertEqual(struct.unpack(">bxHe3s4p?", packed), (-1, 258, 1.5, b"a\0\0", b"bcd", True))
        self.assertEqual([struct.calcsize("bq"), struct.calcsize("=bl")], [16, 5])
        self.assertRaises(struct.error, struct.pack, "B", 256)
        self.assertRaises(OverflowError, struct.pack, "<e", 65520.0)


class Conversions(unittest.TestCase):
    def test_base64(self):
        for length in range(12):
            data = bytes(range(244, 244 + length))
            self.assertEqual(base64.b64decode(base64.b64encode(data), validate=True), data)
        self.assertEqual(binascii.a2b_base64(b"Y W\nJjZA=="), b"abcd")
        self.assertRaisesRegex(binascii.Error, "Incorrect padding", binascii.a2b_base64, b"YWJjZA")

    def test_hashes(self):
        self.assertEqual(hashlib.sha256(b"abc").hexdigest()[:16], "ba7816bf8f01cfea")
        self.assertEqual(hashlib.shake_128(b"").hexdigest(4), "7f9c2ba4")
        self.assertEqual(hashlib.blake2s(b"abc").hexdigest()[:16], "508c5e8c327c14e2")
        self.assertEqual(
            hmac.new(b"Jefe", b"what do ya want for nothing?", "md5").hexdigest(), "750c783e6ab0b503eaa86e310a5db738"
        )
        self.assertEqual(
            hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2).hex(), "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"
        )

    def test_zlib_in_small_steps(self):
        data = bytes(range(256)) * 300
        decompressor, pending, out = zlib.decompressobj(), zlib.compress(data) + b"more", b""
        while not decompressor.eof:
            out += decompressor.decompress(pending, 5000)
            pending = decompressor.unconsumed_tail
        self.assertEqual((out, decompressor.unused_data), (data, b"more"))
        self.assertEqual(zlib.crc32(b"123456789"), 0xCBF43926)


if __name__ == "__main__":
    unittest.main()


class CorruptMarshalData(unittest.TestCase):
    def test_a_false_length_costs_nothing(self):
        self.assertRaises(EOFError, marshal.load, io.BytesIO(b"s\xff\xff\xff\x7fshort"))
        self.assertRaisesRegex(ValueError, "digit out of range", marshal.loads, b"l\xff\xff\xff\x0f\xff\xff")
