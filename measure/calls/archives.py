"""zlib, bz2, lzma and zstd, and the files and archives that use them."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from functools import partial

WORDS = [random.Random(seed).randbytes(4).hex() for seed in range(2000)]
LARGE = "".join(word + "\n "[word < "e"] for word in random.Random(1).choices(WORDS, k=30_000)).encode()
SMALL = LARGE[:200]


def zipped() -> io.BytesIO:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(50):
            archive.writestr(str(number), LARGE[: 100 * number])
    return file


def tarred() -> bytes:
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for number in range(50):
            info = tarfile.TarInfo(str(number))
            info.size = 100 * number
            archive.addfile(info, io.BytesIO(LARGE))
    return file.getvalue()


ZIP, TAR, GZIP = zipped(), tarred(), gzip.compress(LARGE)

CALLS: dict[str, Callable[[], object]] = {
    "zlib crc32 270 kB": partial(zlib.crc32, LARGE),
    "gzip read lines": lambda: gzip.GzipFile(fileobj=io.BytesIO(GZIP)).readlines(),
    "zipfile write 50 members": zipped,
    "zipfile read 50 members": lambda: zipfile.ZipFile(ZIP).testzip(),
    "tarfile write 50 members": tarred,
    "tarfile list 50 members": lambda: tarfile.open(fileobj=io.BytesIO(TAR)).getnames(),
}
for name, module in {"zlib": zlib, "bz2": bz2, "lzma": lzma, "zstd": zstd}.items():
    for size, data in {"200 B": SMALL, "270 kB": LARGE}.items():
        CALLS[f"{name} compress {size}"] = partial(module.compress, data)
        CALLS[f"{name} decompress {size}"] = partial(module.decompress, module.compress(data))
