"""os, stat, files, threads, processes and their locks."""

import io
import multiprocessing
import os
import stat
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

from . import SIZES, cases

FOLDER = tempfile.TemporaryDirectory()


def folder_of(files: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
    for number in range(files):
        (folder / f"{number}.txt").touch()
    return folder


@cases()
def system() -> None:
    path, shared_lock = folder_of(1) / "0.txt", multiprocessing.get_context("fork").Lock()
    name, descriptor, lock, reentrant = str(path), os.open(path, os.O_RDONLY), threading.Lock(), threading.RLock()
    os.stat(name)
    os.pread(descriptor, 65536, 0)
    os.getcwd()
    os.environ.get("HOME")
    os.urandom(16)
    os.path.exists("/no/such/file")
    os.path.join(name, "more")
    os.path.normpath("/usr/local/../lib/./python3.14//site-packages")
    str(path.parent / "other")
    stat.filemode(0o100644)
    open(name).close()
    subprocess.run(["/bin/true"], check=True)
    time.time()
    time.perf_counter()
    uuid.uuid1()
    uuid.uuid4()
    ((thread := threading.Thread()).start(), thread.join())
    with lock:
        pass
    with reentrant:
        pass
    with shared_lock:
        pass


@cases(n=(2, 50, 500))
def folders(n: int) -> None:
    folder = folder_of(n)
    os.listdir(folder)
    [entry.is_file() for entry in os.scandir(folder)]
    list(os.walk(folder))
    [path.stat() for path in folder.glob("*.txt")]


@cases(n=SIZES)
def files(n: int) -> None:
    lines = [f"line {number} of a café's text\n" for number in range(n)]
    path, text, data = folder_of(0) / "text", "".join(lines), "".join(lines).encode()
    _, sink, binary_sink = path.write_bytes(data), open(os.devnull, "w"), open(os.devnull, "wb")
    path.read_text()
    path.read_bytes()
    with open(path) as file:
        [line for line in file]
    with open(path, "rb") as file:
        file.readlines()
    with open(path, "rb") as file:
        [file.read(8) for line in lines]
    [sink.write(line) for line in lines]
    [binary_sink.write(b"some bytes") for line in lines]
    [print(n, line, file=sink) for line in lines]
    list(io.StringIO(text))
    list(io.BytesIO(data))
    with io.StringIO() as file:
        ([file.write(line) for line in lines], file.getvalue())
    with io.BytesIO() as file:
        ([file.write(b"some bytes") for line in lines], file.getvalue())
