"""SQLite files, archives and compressed streams that Krait or CPython writes read back equal in the other."""

import bz2
import gzip
import io
import lzma
import random
import shelve
import sqlite3
import sys
import tarfile
import tempfile
import unittest
import zipfile
import zlib
from compression import zstd
from contextlib import closing
from pathlib import Path

DATA = b"".join(random.Random(seed % 500).randbytes(seed % 97) for seed in range(5000))
FILES = {"empty": b"", "folder/é𝄞.bin": DATA, "long/" * 40 + "name": b"text"}
ROWS = [(None, -(2**63), 0.1, "é\0𝄞", b"\0\xff"), *((n, n * n, n / 7, str(n), DATA[:n]) for n in range(500))]
RAW = {"format": lzma.FORMAT_RAW, "filters": [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2}]}

STREAMS = {
    "zlib": (zlib, {}),
    "deflate": (zlib, {"wbits": -15}),
    "gzip": (gzip, {}),
    "bz2": (bz2, {}),
    "xz": (lzma, {}),
    "lzma": (lzma, {"format": lzma.FORMAT_ALONE}),
    "raw-lzma": (lzma, RAW),
    "zstd": (zstd, {}),
    "zstd-dictionary": (zstd, {"zstd_dict": zstd.ZstdDict(DATA[:5000], is_raw=True)}),
}
TAR_METHODS = ["", "gz", "bz2", "xz", "zst"]
ZIP_METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD]


def write(folder):
    for name, (module, options) in STREAMS.items():
        (folder / name).write_bytes(module.compress(DATA, **options))
    for method in TAR_METHODS:
        with tarfile.open(folder / f"tar-{method}", f"w:{method}") as tar:
            for name, data in FILES.items():
                info = tarfile.TarInfo(name)
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
    for method in ZIP_METHODS:
        with zipfile.ZipFile(folder / f"zip-{method}", "w", method) as packed:
            for name, data in FILES.items():
                packed.writestr(name, data)
    with closing(sqlite3.connect(folder / "database")) as database:
        database.executescript("create table t(a, b, c, d, e); create index roots on t(sqrt(b), log(c))")
        database.executemany("insert into t values (?, ?, ?, ?, ?)", ROWS)
        database.commit()
        (folder / "image").write_bytes(database.serialize())
    with shelve.open(folder / "shelf") as shelf:
        shelf.update(FILES)


def check(folder):
    equal = unittest.TestCase().assertEqual
    for name, (module, options) in STREAMS.items():
        equal(module.decompress((folder / name).read_bytes(), **options), DATA, name)
    for method in TAR_METHODS:
        with tarfile.open(folder / f"tar-{method}") as tar:
            equal({info.name: tar.extractfile(info).read() for info in tar}, FILES, method)
    for method in ZIP_METHODS:
        with zipfile.ZipFile(folder / f"zip-{method}") as packed:
            equal({name: packed.read(name) for name in packed.namelist()}, FILES, method)
    with closing(sqlite3.connect(folder / "database")) as on_disk, closing(sqlite3.connect(":memory:")) as in_memory:
        in_memory.deserialize((folder / "image").read_bytes())
        for database in on_disk, in_memory:
            equal(database.execute("select * from t order by rowid").fetchall(), ROWS)
            equal(database.execute("pragma integrity_check").fetchall(), [("ok",)])
    with shelve.open(folder / "shelf", "r") as shelf:
        equal(dict(shelf), FILES)


class Storage(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def in_cpython(self, action):
        from peer import run_cpython

        run_cpython(Path(__file__).read_text("utf-8"), action.__name__, str(self.folder))

    def test_cpython_reads_what_krait_writes(self):
        write(self.folder)
        self.in_cpython(check)

    def test_krait_reads_what_cpython_writes(self):
        self.in_cpython(write)
        check(self.folder)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write" | "check" as action, folder]:
            globals()[action](Path(folder))
        case _:
            unittest.main()
