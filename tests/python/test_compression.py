import bz2
import lzma
import random
import threading
import unittest
import zlib
from compression import zstd

WORDS = [random.Random(seed).randbytes(6).hex().encode() for seed in range(300)]
TEXT = b" ".join(random.Random(1).choices(WORDS, k=8000))

FORMATS = {
    "zlib": (zlib.compress, zlib.decompress, zlib._ZlibDecompressor, zlib.error),
    "bz2": (bz2.compress, bz2.decompress, bz2.BZ2Decompressor, OSError),
    "lzma": (lambda data: lzma.compress(data, preset=0), lzma.decompress, lzma.LZMADecompressor, lzma.LZMAError),
    "zstd": (zstd.compress, zstd.decompress, zstd.ZstdDecompressor, zstd.ZstdError),
}


class Streams(unittest.TestCase):
    def test_sizes_around_the_first_buffer(self):
        for name, (compress, decompress, _, _) in FORMATS.items():
            for size in 0, 1, 16383, 16384, 16385, 32768, 70000:
                data = random.Random(size).randbytes(size)
                with self.subTest(name, size=size):
                    self.assertEqual(decompress(compress(data)), data)

    def test_any_division_of_input_and_output(self):
        chance = random.Random(2)
        for name, (compress, _, decompressor, _) in FORMATS.items():
            with self.subTest(name):
                stream, rest, pieces = decompressor(), compress(TEXT) + b"tail", []
                while not stream.eof:
                    size = chance.randrange(1, 3000) if stream.needs_input or chance.random() < 0.2 else 0
                    limit = chance.randrange(9000)
                    pieces.append(stream.decompress(rest[:size], limit))
                    self.assertLessEqual(len(pieces[-1]), limit)
                    rest = rest[size:]
                self.assertEqual(b"".join(pieces), TEXT)
                self.assertEqual(stream.unused_data + rest, b"tail")
                self.assertRaises(EOFError, stream.decompress, b"")

    def test_damage_is_an_exception(self):
        chance = random.Random(3)
        for name, (compress, decompress, _, error) in FORMATS.items():
            packed = compress(TEXT[:3000])
            with self.subTest(name):
                self.assertRaises(error, decompress, b"not compressed at all")
                for _ in range(20):
                    self.assertRaises((error, ValueError), decompress, packed[: chance.randrange(1, len(packed))])

    def test_a_header_that_lies_about_its_size(self):
        frame = b"\x28\xb5\x2f\xfd\xc0\x00" + (1 << 50).to_bytes(8, "little") + b"\x09\x00\x00x"
        self.assertRaises(zstd.ZstdError, zstd.decompress, frame)

    def test_threads_take_turns_at_a_compressor(self):
        compressor, pieces = bz2.BZ2Compressor(), []
        threads = [threading.Thread(target=lambda: pieces.append(compressor.compress(TEXT))) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(bz2.decompress(b"".join(pieces) + compressor.flush()), TEXT * 3)


class Options(unittest.TestCase):
    def test_lzma_filters(self):
        filters = [
            {"id": lzma.FILTER_DELTA, "dist": 4},
            {"id": lzma.FILTER_X86, "start_offset": 16},
            {"id": lzma.FILTER_LZMA2, "preset": 0},
        ]
        packed = lzma.compress(TEXT, lzma.FORMAT_RAW, filters=filters)
        self.assertEqual(lzma.decompress(packed, lzma.FORMAT_RAW, filters=filters), TEXT)
        for option in filters[:2]:
            encoded = lzma._encode_filter_properties(option)
            self.assertEqual(lzma._decode_filter_properties(option["id"], encoded), option)

    def test_dictionaries(self):
        known, message = TEXT[:4000], TEXT[1000:1400]
        compressor = zlib.compressobj(zdict=known)
        packed = compressor.compress(message) + compressor.flush()
        self.assertEqual(zlib.decompressobj(zdict=known).decompress(packed), message)
        self.assertRaises(zlib.error, zlib.decompressobj(zdict=b"another").decompress, packed)
        dictionary = zstd.ZstdDict(known, is_raw=True)
        for use in dictionary, dictionary.as_digested_dict, dictionary.as_prefix:
            packed = zstd.compress(message, zstd_dict=use)
            self.assertLess(len(packed), 50)
            self.assertEqual(zstd.decompress(packed, zstd_dict=use), message)

    def test_one_zstd_object_leaves_nothing_to_the_next(self):
        plain = zstd.compress(TEXT)
        unfinished = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
        unfinished.compress(TEXT)
        narrow = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 10})
        narrow.decompress(plain[:3])
        del unfinished, narrow
        self.assertEqual(zstd.compress(TEXT), plain)
        stream = zstd.ZstdDecompressor()
        self.assertEqual(stream.decompress(plain[:100]) + stream.decompress(plain[100:]), TEXT)


if __name__ == "__main__":
    unittest.main()
