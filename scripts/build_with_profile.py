"""Builds Krait with profile-guided optimisation, and prints where the executable is.

    python3 scripts/build_with_profile.py [--profdata PATH]

It needs an llvm-profdata of the LLVM version that `rustc -vV` names, and `measure/get-peers packages`. The training is
Krait's own tests and ten programs that use popular packages, so none of the programs that compare.py times.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "measure"))
import packages  # noqa: E402

FOLDER = ROOT / "target/pgo"
TESTS = ROOT / "tests/python"


def build(flag: str) -> Path:
    # With a named target, the flag does not reach build scripts.
    target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    command = ["cargo", "build", "--release", "--locked", "--target", target, "--target-dir", FOLDER]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"CARGO_ENCODED_RUSTFLAGS": flag}, check=True)
    return FOLDER / target / "release/krait"


def train(krait: Path) -> None:
    # The faults would hit the file of counts too. Other tests may notice the counters, so their verdict is ignored.
    tests = sorted({path.stem for path in TESTS.glob("test_*.py")} - {"test_faults"})
    subprocess.run([krait, "-B", "-m", "unittest", *tests], cwd=TESTS, capture_output=True)
    for name in packages.GROUPS["tuned"]:
        packages.run(str(krait), packages.program_for(name), str(FOLDER / "cache"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--profdata", default="llvm-profdata")
    if not (profdata := shutil.which(parser.parse_args().profdata)):
        parser.error("llvm-profdata was not found: install it, or give --profdata")
    counts, profile = FOLDER / "counts", FOLDER / "krait.profdata"
    shutil.rmtree(counts, ignore_errors=True)
    train(build(f"-Cprofile-generate={counts}"))
    subprocess.run([profdata, "merge", "--output", profile, counts], check=True)
    krait = build(f"-Cprofile-use={profile}")
    # The interpreter's handlers must still end in jumps, which one of these tests proves.
    subprocess.run([krait, "-B", "-m", "unittest"], cwd=TESTS, check=True)
    print(krait)


if __name__ == "__main__":
    main()
