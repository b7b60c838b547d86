"""Seeded programs over the XML parser, decimal arithmetic and `math` print the same here and in CPython."""

import subprocess
import sys
import unittest
from pathlib import Path

from peer import run_cpython


class SameAsCPythonTest(unittest.TestCase):
    def check(self, name, count):
        source = Path(__file__).with_name(name).read_text(encoding="utf-8")
        own = subprocess.run([sys.executable, "-c", source, str(count)], capture_output=True, check=True).stdout
        self.assertEqual(len(own.splitlines()), count)
        for line, expected in zip(own.splitlines(), run_cpython(source, str(count)).splitlines(), strict=True):
            self.assertEqual(line, expected)

    def test_xml_documents(self):
        self.check("xml_documents.py", 3000)

    def test_float_functions(self):
        self.check("float_functions.py", 10_000)

    def test_decimal_operations(self):
        self.check("decimal_operations.py", 10_000)


if __name__ == "__main__":
    unittest.main()
