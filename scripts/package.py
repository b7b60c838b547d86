"""Packs a built Krait as a relocatable tarball and as a wheel, each with the licences and the C headers.

    python3 scripts/package.py target/release/krait [--output target/dist]

The tarball holds the library's source too, so that it is complete without writing to the home folder.
"""

import argparse
import base64
import hashlib
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
NOTICES = [ROOT / "LICENSE", ROOT / "THIRD-PARTY-NOTICES.md"]
HEADERS = ROOT / "crates/stdlib/lib/include"
METADATA = f"""Metadata-Version: 2.4
Name: krait
Version: {VERSION}
Summary: Python 3.14, written in Rust
""" + "".join(f"License-File: {notice.name}\n" for notice in NOTICES)


def platform_tag(executable: Path) -> str:
    """The executable runs with any glibc that has the newest version of a symbol that it names."""
    minor = max(int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", executable.read_bytes()))
    return f"manylinux_2_{minor}_{platform.machine()}"


def unpack_library(executable: Path, scratch: Path) -> Path:
    """The executable writes its library out at the first import from it."""
    command = [executable, "-I", "-B", "-c", "import json, sys; print(sys._stdlib_dir)"]
    return Path(subprocess.check_output(command, env={"XDG_DATA_HOME": str(scratch)}, text=True).rstrip("\n"))


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_tarball(executable: Path, output: Path) -> Path:
    name = f"krait-{VERSION}-{platform.machine()}-linux"
    path = output / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(path, "w:gz", compresslevel=6) as archive:
        prefix = Path(scratch, name)
        shutil.copytree(unpack_library(executable, Path(scratch)), prefix / "lib/python3.14")
        for folder in "bin", "include", "lib/python3.14/site-packages":
            (prefix / folder).mkdir(exist_ok=True)
        shutil.copy(executable, prefix / "bin/krait")
        (prefix / "include/python3.14").symlink_to("../lib/python3.14/include")
        for notice in NOTICES:
            shutil.copy(notice, prefix)
        archive.add(prefix, name, filter=without_owner)
    return path


def record_line(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def write_wheel(executable: Path, output: Path) -> Path:
    name, tag = f"krait-{VERSION}", f"py3-none-{platform_tag(executable)}"
    script, information = f"{name}.data/scripts/krait", f"{name}.dist-info"
    files = {
        script: executable.read_bytes(),
        **{f"{name}.data/headers/{it.relative_to(HEADERS)}": it.read_bytes() for it in sorted(HEADERS.rglob("*.h"))},
        **{f"{information}/licenses/{notice.name}": notice.read_bytes() for notice in NOTICES},
        f"{information}/METADATA": METADATA.encode(),
        f"{information}/WHEEL": f"Wheel-Version: 1.0\nGenerator: krait\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = f"{information}/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()
    path = output / f"{name}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, contents in files.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (0o100755 if member == script else 0o100644) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("executable", type=Path)
    parser.add_argument("--output", type=Path, default=ROOT / "target/dist")
    options = parser.parse_args()
    if not options.executable.is_file():
        parser.error(f"no such file: {options.executable}")
    options.output.mkdir(parents=True, exist_ok=True)
    for write in write_tarball, write_wheel:
        print(write(options.executable.resolve(), options.output))


if __name__ == "__main__":
    main()
