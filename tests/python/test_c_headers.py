"""Builds the manual's extension with the headers that sysconfig names."""

import re
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

PAGE = (Path(__file__).parent / "../../docs/extension-clean-up.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


class CleanUp(unittest.TestCase):
    def test_the_example_cleans_up_in_order(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tidy.c").write_text(block("c"))
            options = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-I", sysconfig.get_path("include")]
            subprocess.run(["cc", *options, "tidy.c", "-o", "tidy.so"], cwd=folder, check=True)
            for ending, status in [("", 0), ("; raise SystemExit(3)", 3), ("; 1 / 0", 1)]:
                command = [sys.executable, "-c", f"import tidy{ending}"]
                result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                self.assertEqual((result.stdout, result.returncode), (block("text"), status))
