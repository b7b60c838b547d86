import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

APP = """
import importlib, importlib.resources, os, shutil, sys
from pathlib import Path
import shop.prices
try:
    import absent
except ImportError:
    pass

def square(number):
    return shop.prices.RATE * number**2

if __name__ == "__main__":
    print(sys.argv[1:], (Path(__file__).parent / "motto.txt").read_text())
    print(importlib.resources.files("shop").joinpath("data/list.txt").read_text())
    print([names for _, _, names in os.walk(os.path.join(shop.__path__[0], "data"))])
    print(importlib.import_module("hid" + "den").WORD)
    shutil.copy2(Path(__file__).parent / "motto.txt", os.environ["COPY"])
    import multiprocessing
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(square, [3]))
    shop.prices.fail()
"""
FILES = {
    "app.py": APP,
    "motto.txt": "onwards",
    "hidden.py": "WORD = 'found'",
    "shop/__init__.py": "",
    "shop/prices.py": "from .tax import RATE\ndef fail(): return 1 / 0",
    "shop/tax.py": "RATE = 2",
    "shop/data/list.txt": "tea",
}


@unittest.skipUnless(hasattr(sys.implementation, "_krait"), "the option is Krait's")
class BuildTest(unittest.TestCase):
    def build(self, files, *options):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in files.items():
            path = self.folder / "source" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        command = [sys.executable, "--build", "source/app.py", "-o", "app", *options]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        shutil.rmtree(self.folder / "source")
        return result

    def run_app(self, *arguments, **variables):
        return subprocess.run([self.folder / "app", *arguments], env=variables, cwd="/", capture_output=True, text=True)

    def test_it_runs_without_its_sources(self):
        self.assertEqual(self.build(FILES, "--include", "hidden").returncode, 0)
        result = self.run_app("-c", "--help", HOME="/nonexistent", TMPDIR="/nonexistent", COPY=str(self.folder))
        self.assertEqual(result.stdout, "['-c', '--help'] onwards\ntea\n[['list.txt']]\nfound\n[18]\n", result.stderr)
        self.assertIn("def fail(): return 1 / 0", result.stderr)
        self.assertEqual((result.returncode, (self.folder / "motto.txt").read_text()), (1, "onwards"))

    def test_unpacking(self):
        self.build({"app.py": "import os; os.chdir(os.path.dirname(__file__)); print(os.getcwd())"}, "--unpack")
        places = {self.run_app(XDG_CACHE_HOME=str(self.folder)).stdout for _ in range(2)}
        self.assertEqual([Path(place).parent.name for place in places], ["krait-programs"])

    def test_an_installed_package_brings_what_it_requires_and_no_more(self):
        site = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, PYTHONPATH=str(site)))
        source = "def load():\n    import optional\n"
        for name, requirement in ("first", "second>=1"), ("second", "optional; extra == 'all'"), ("optional", "first"):
            (site / f"{name}.py").write_text(source)
            (metadata := site / f"{name}-1.0.dist-info").mkdir()
            (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\nRequires-Dist: {requirement}\n")
            (metadata / "RECORD").write_text(f"{name}.py,,\n{metadata.name}/METADATA,,\n")
        self.build({"app.py": "import first, importlib.metadata as m; print(sorted(m.packages_distributions()))"})
        self.assertEqual(self.run_app().stdout, "['first', 'second']\n")

    def test_a_missing_module_is_named_and_nothing_is_left(self):
        result = self.build({"app.py": "import shop.cart", "shop/__init__.py": "def load():\n    import absent"})
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"module 'absent' \(.*__init__.py, line 2\)\n.* module 'shop.cart'")
        self.assertEqual(list(self.folder.iterdir()), [])
