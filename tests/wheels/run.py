"""Installs unmodified binary wheels from PyPI into a temporary folder, and tests them in Krait.

usage: python3 tests/wheels/run.py [KRAIT]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(krait="target/debug/krait"):
    with tempfile.TemporaryDirectory() as folder:
        wanted = ["--python-version", "3.14", "--only-binary", ":all:", "--requirement", HERE / "requirements.txt"]
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *wanted], check=True)
        environment = os.environ | {"PYTHONPATH": folder}
        runs = [
            subprocess.run([krait, tests], env=environment | {"KRAIT_JIT": mode}, check=False)
            for tests in sorted(HERE.glob("test_*.py"))
            for mode in ("off", "on", "stress")
        ]
    return any(run.returncode for run in runs)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
