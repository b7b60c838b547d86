import io
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path


def member(name, data=b"", **attributes):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % tarfile.BLOCKSIZE)


def archive(*members):
    return tarfile.open(fileobj=io.BytesIO(b"".join(members) + bytes(2 * tarfile.BLOCKSIZE)))


class Tar(unittest.TestCase):
    def setUp(self):
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.destination = self.outside / "destination"
        self.destination.mkdir()

    def test_a_name_that_leaves_and_returns_makes_nothing_outside(self):
        for name in "data", "tar":
            archive(member(f"../detour/../destination/{name}", b"text")).extractall(self.destination, filter=name)
            self.assertEqual((self.destination / name).read_bytes(), b"text")
        self.assertEqual(list(self.outside.iterdir()), [self.destination])

    def test_a_hard_link_does_not_move_a_symbolic_link(self):
        (self.outside / "secret").write_bytes(b"outside")
        archive(
            member("a/secret", b"inside"),
            member("a/b/soft", type=tarfile.SYMTYPE, linkname="../secret"),
            member("hard", type=tarfile.LNKTYPE, linkname="a/b/soft"),
        ).extractall(self.destination, filter="data")
        self.assertEqual((self.destination / "hard").read_bytes(), b"inside")

    def test_the_member_after_a_sparse_one_with_a_pax_size(self):
        stored = b"1\n9996\n4\n".ljust(tarfile.BLOCKSIZE, b"\0") + b"data"
        headers = {
            "size": str(len(stored)),
            "GNU.sparse.major": "1",
            "GNU.sparse.minor": "0",
            "GNU.sparse.realsize": "10000",
        }
        tar = archive(member("sparse", stored, pax_headers=headers), member("next", b"more"))
        contents = {info.name: tar.extractfile(info).read() for info in tar}
        self.assertEqual(contents, {"sparse": bytes(9996) + b"data", "next": b"more"})


class Zip(unittest.TestCase):
    def test_a_small_read_expands_little(self):
        data = bytes(300_000) + b"end"
        for method in zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD:
            with self.subTest(method), zipfile.ZipFile(io.BytesIO(), "w", method) as packed:
                packed.writestr("zeros", data)
                with packed.open("zeros") as file:
                    start = file.read(10)
                    self.assertLessEqual(len(file._readbuffer), file.MIN_READ_SIZE)
                    self.assertEqual(start + b"".join(iter(lambda file=file: file.read(50_000), b"")), data)


if __name__ == "__main__":
    unittest.main()
