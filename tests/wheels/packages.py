"""Installs unmodified packages from PyPI, once, under $KRAIT_PEERS (default ~/.cache/krait-peers)."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "measure"))
from private_network import enter_private_network as enter_private_network  # noqa: E402

PEERS = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers"))
CACHE = PEERS / "wheels"
CPYTHON = PEERS / "cpython/bin/python"


def pip(*arguments):
    if not CPYTHON.exists():
        subprocess.run([HERE.parents[1] / "measure/get-peers", "cpython"], check=True)
    subprocess.run([CPYTHON, "-m", "pip", "--quiet", *arguments], check=True)


def pins(requirements):
    lines = (HERE / requirements).read_text().splitlines()
    included = [pins(line.split()[1]) for line in lines if line.startswith("--requirement")]
    return sum(included, [line for line in lines if "==" in line])


def site(requirements):
    """The folder that has the wheels which a requirements file pins."""
    wanted = pins(requirements)
    folder = CACHE / f"site-{hashlib.sha256(' '.join(sorted(wanted)).encode()).hexdigest()[:12]}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        options = ["--root-user-action=ignore", "--no-compile", "--no-deps", "--only-binary", ":all:"]
        pip("install", *options, "--target", partial, *wanted)
        partial.rename(folder)
    return folder


def source(name):
    """The unpacked source of a pinned package, for the tests that its wheel leaves out."""
    (pin,) = (pin for pin in pins("requirements-long.txt") if pin.startswith(f"{name}=="))
    folder = CACHE / pin.replace("-", "_").replace("==", "-")
    if not folder.exists():
        with tempfile.TemporaryDirectory() as download:
            pip("download", "--no-deps", "--no-binary", name, "--dest", download, pin)
            subprocess.run(["tar", "--no-same-owner", "-xf", next(Path(download).iterdir()), "-C", CACHE], check=True)
    return folder
