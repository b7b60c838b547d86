"""Krait's Python.h against CPython's: whatever both define must mean the same to a compiler."""

import re
import subprocess
import sysconfig
import tempfile
import unittest
from pathlib import Path

from peer import run_cpython

OURS = Path(sysconfig.get_path("include"))
THEIRS = Path(run_cpython("import sysconfig; print(sysconfig.get_path('include'), end='')").decode())
INCLUDES = "".join(
    f"#include <{name}.h>\n" for name in ["Python", "structmember", "datetime", "marshal", "frameobject"]
)
# The end of these is private, and C never allocates or extends them.
PREFIXES = {"PyCodeObject", "PyMemoryViewObject", "PyThreadState", "PyTracebackObject"}
# CPython leaves these incomplete unless it is free-threaded.
PREFIXES |= {"PyCriticalSection", "PyCriticalSection2"}


def compile_c(include, source, *options, compiler="cc"):
    command = [compiler, f"-I{include}", *options, "-"]
    result = subprocess.run(command, input=INCLUDES + source, capture_output=True, text=True)
    if result.returncode:
        raise AssertionError(result.stderr)
    return result.stdout


def evaluate(include, expressions):
    lines = "".join(
        f'printf("%s = %lld\\n", "{expression}", (long long)({expression}));\n' for expression in expressions
    )
    with tempfile.TemporaryDirectory() as folder:
        compile_c(include, f"int main(void) {{\n{lines}}}", "-xc", "-w", "-o", f"{folder}/program")
        return subprocess.run([f"{folder}/program"], capture_output=True, text=True, check=True).stdout.splitlines()


def our_text():
    return re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in OURS.rglob("*.h")), flags=re.DOTALL)


class Headers(unittest.TestCase):
    maxDiff = None

    def assert_same(self, expressions):
        self.assertGreater(len(expressions), 200)
        self.assertEqual(evaluate(OURS, expressions), evaluate(THEIRS, expressions))

    def test_they_compile_without_warnings(self):
        for language in ["-std=c11", "-std=c2x"]:
            compile_c(OURS, "", "-xc", language, "-fsyntax-only", "-Wall", "-Wextra", "-Werror")

    def test_prototypes_agree(self):
        """A second declaration of another type is an error."""
        declarations = re.findall(r"^extern .*;$", (OURS / "krait/exports.h").read_text(), re.MULTILINE)
        macros = set(re.findall(r"#define (\w+)", compile_c(THEIRS, "", "-xc", "-E", "-dM")))
        unshadowed = [line for line in declarations if not macros.intersection(re.findall(r"\w+(?=\()", line))]
        self.assertGreater(len(unshadowed), 1000)
        compile_c(THEIRS, "\n".join(unshadowed), "-xc", "-w", "-fsyntax-only")

    def test_constants_agree(self):
        numbers = re.findall(r"#define ([A-Z]\w+) \(?(?:-?\d|Py_T_|PyBUF_|\(void|\(size_t)", our_text())
        members = re.findall(r"\b[A-Z]\w+", " ".join(re.findall(r"enum[ \w]*\{(.*?)\}", our_text(), re.DOTALL)))
        self.assert_same([name for name in numbers + members if name != "Py_KRAIT"])

    def test_layouts_agree(self):
        expressions = []
        for body, name in re.findall(r"^typedef struct[ \w]*\{\n(.*?)^\} (\w+)", our_text(), re.DOTALL | re.MULTILINE):
            body = re.sub(r"\{.*?\}|\)\(.*?\)", "", body, flags=re.DOTALL)
            expressions += [f"offsetof({name}, {field})" for field in re.findall(r"\b([a-z]\w*)(?:\[\d+\])?[,;]", body)]
            expressions += [f"sizeof({name})"] * (name not in PREFIXES)
        body = re.search(r"struct _typeobject \{(.*?)\}", our_text(), re.DOTALL)[1]
        expressions += [f"offsetof(PyTypeObject, {field})" for field in re.findall(r"tp_\w+", body)]
        self.assert_same(expressions)
