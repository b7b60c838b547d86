import gc
import io
import os
import random
import tempfile
import unittest
import warnings


class FileCase(unittest.TestCase):
    def setUp(self):
        self.path = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "file")

    def contents(self):
        with open(self.path, "rb", buffering=0) as file:
            return file.read()


class Bytes(FileCase):
    def test_a_buffered_file_agrees_with_memory(self):
        choose = random.Random(1)
        for size in 2, 7, 64:
            with open(self.path, "w+b", buffering=size) as file:
                model = io.BytesIO()
                for _ in range(400):
                    count = choose.randrange(40)
                    method, argument = choose.choice(
                        [
                            ("write", bytes(choose.choices(b"ab\n", k=count))),
                            ("read", count),
                            ("readline", count),
                            ("seek", count * 3),
                        ]
                    )
                    self.assertEqual(getattr(file, method)(argument), getattr(model, method)(argument))
                    self.assertEqual(file.tell(), model.tell())
            self.assertEqual(self.contents(), model.getvalue())

    def test_a_full_pipe_reports_what_was_taken(self):
        reader, writer = os.pipe2(os.O_NONBLOCK)
        with open(reader, "rb") as source, open(writer, "wb", buffering=16) as sink:
            self.assertIsNone(source.read())
            with self.assertRaises(BlockingIOError) as caught:
                sink.write(bytes(1 << 21))
            received = source.read()
            sink.flush()
            self.assertEqual(len(received + source.read()), caught.exception.characters_written)

    def test_a_view_pins_a_stream_in_memory(self):
        stream = io.BytesIO(b"abc")
        with stream.getbuffer() as view:
            view[0] = ord("x")
            self.assertRaises(BufferError, stream.write, b"more")
        self.assertEqual(stream.getvalue(), b"xbc")


class Text(FileCase):
    def test_every_position_can_be_returned_to(self):
        text = "añ€\r\n𝄞\rb\n" * 3
        for encoding in "utf-8", "utf-16", "utf-7":
            with open(self.path, "w+", encoding=encoding, newline="") as file:
                file.write(text)
                file.seek(0)
                file._CHUNK_SIZE = 5
                positions = [(file.tell(), file.read(1))[0] for _ in text]
                for index, position in enumerate(positions):
                    file.seek(position)
                    self.assertEqual(file.read(), text[index:])

    def test_line_endings_split_across_chunks(self):
        expected = {None: ["a\n", "b\n", "c\n"], "": ["a\r\n", "b\r", "c\n"], "\r\n": ["a\r\n", "b\rc\n"]}
        for newline, lines in expected.items():
            stream = io.TextIOWrapper(io.BytesIO(b"a\r\nb\rc\n"), "ascii", newline=newline)
            stream._CHUNK_SIZE = 1
            self.assertEqual(list(stream), lines)

    def test_writing_to_a_pair_keeps_unread_text(self):
        stream = io.TextIOWrapper(io.BufferedRWPair(io.BytesIO(b"a\nb\n"), io.BytesIO()), "ascii")
        stream.write(stream.readline())
        self.assertEqual(stream.readline(), "b\n")

    def test_overwriting_widens_a_string_stream(self):
        stream = io.StringIO("abcd")
        stream.write("€")
        stream.seek(6)
        stream.write("𝄞")
        self.assertEqual(stream.getvalue(), "€bcd\0\0𝄞")

    def test_a_forgotten_file_is_flushed_with_a_warning(self):
        with warnings.catch_warnings(record=True, action="always") as caught:
            open(self.path, "w", encoding="ascii").write("kept")
            gc.collect()
        self.assertEqual(self.contents(), b"kept")
        self.assertEqual([warning.category for warning in caught], [ResourceWarning])


if __name__ == "__main__":
    unittest.main()
