"""zlib, bz2, lzma and zstd, and the files and archives that use them."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
import zlib
from compression import zstd

from . import cases

WORDS = [random.Random(seed).randbytes(4).hex() for seed in range(2000)]
TEXT = "".join(word + "\n "[word < "e"] for word in random.Random(1).choices(WORDS, k=30_000)).encode()
MODULES = {"zlib": zlib, "bz2": bz2, "lzma": lzma, "zstd": zstd}


def zipped(members: int) -> io.BytesIO:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(members):
            archive.writestr(str(number), TEXT[:2000])
    return file


def tarred(members: int) -> bytes:
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for number in range(members):
            info = tarfile.TarInfo(str(number))
            info.size = 2000
            archive.addfile(info, io.BytesIO(TEXT))
    return file.getvalue()


@cases(n=(200, 20_000, 200_000), format=MODULES)
def compression(n: int, format: str) -> None:
    module, data = MODULES[format], TEXT[:n]
    packed = module.compress(data)
    module.compress(data)
    module.decompress(packed)


@cases(n=(1, 10, 100))
def archives(n: int) -> None:
    data = TEXT[: 2000 * n]
    zip_file, tar_file, packed = zipped(n), tarred(n), gzip.compress(data)
    zlib.crc32(data)
    gzip.GzipFile(fileobj=io.BytesIO(packed)).readlines()
    zipped(n)
    zipfile.ZipFile(zip_file).testzip()
    tarred(n)
    tarfile.open(fileobj=io.BytesIO(tar_file)).getnames()
