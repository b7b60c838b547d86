"""os, stat, files, processes and their locks."""

import multiprocessing
import os
import stat
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

FOLDER = tempfile.TemporaryDirectory()
ROOT = Path(FOLDER.name)
for number in range(200):
    (ROOT / f"file{number}.txt").write_text("a line of text\n" * 10)
SMALL, LARGE = ROOT / "file0.txt", ROOT / "large"
LARGE.write_text("a line of text\n" * 70_000)
DESCRIPTOR, LOCK = os.open(SMALL, os.O_RDONLY), multiprocessing.get_context("fork").Lock()


def locked() -> None:
    with LOCK:
        pass


CALLS: dict[str, Callable[[], object]] = {
    "os.stat": lambda: os.stat(FOLDER.name),
    "os.path.exists, missing": lambda: os.path.exists("/no/such/file"),
    "os.path.normpath": lambda: os.path.normpath("/usr/local/../lib/./python3.14//site-packages"),
    "os.listdir 200 files": lambda: os.listdir(ROOT),
    "os.scandir 200 files": lambda: [entry.is_file() for entry in os.scandir(ROOT)],
    "os.pread 150 B of 64 kB": lambda: os.pread(DESCRIPTOR, 65536, 0),
    "stat.filemode": lambda: stat.filemode(0o100644),
    "read a file of 150 B": SMALL.read_text,
    "read a file of 1 MB": LARGE.read_bytes,
    "subprocess.run": lambda: subprocess.run(["/bin/true"], check=True),
    "multiprocessing.Lock": locked,
    "uuid.uuid1": uuid.uuid1,
}
