import os
import pathlib
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import unittest
import venv


def run(*arguments, executable=sys.executable, input="", **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "LC_", "LANG"))}
    options = {"capture_output": True, "text": True, "timeout": 60}
    return subprocess.run([executable, *arguments], input=input, env=kept | variables, **options)


def show(expression, *options, **settings):
    return run(*options, "-c", f"import os, sys; print(ascii({expression}))", "é", **settings).stdout.strip()


class Settings(unittest.TestCase):
    def test_an_option_overrides_its_variable(self):
        self.assertEqual(show("os.cpu_count()", PYTHON_CPU_COUNT="71"), "71")
        self.assertEqual(show("os.cpu_count()", "-Xcpu_count=72", PYTHON_CPU_COUNT="71"), "72")
        self.assertEqual(show("sys.flags.thread_inherit_context", PYTHON_THREAD_INHERIT_CONTEXT="1"), "1")
        self.assertEqual(show("sys.flags.thread_inherit_context", "-E", PYTHON_THREAD_INHERIT_CONTEXT="1"), "0")

    def test_warning_options_are_ordered_and_distinct(self):
        shown = show("sys.warnoptions", "-b", "-Wonce", "-Wignore", "-Xdev", PYTHONWARNINGS="ignore,default")
        self.assertEqual(shown, "['default', 'ignore', 'once', 'default::BytesWarning']")

    def test_a_bad_setting_is_named(self):
        for name in "PYTHONUTF8", "PYTHONMALLOC", "PYTHONTRACEMALLOC", "PYTHON_FROZEN_MODULES", "PYTHON_GIL":
            result = run("-c", "pass", **{name: "nonsense"})
            self.assertEqual(result.returncode, 1)
            self.assertIn(name, result.stderr)

    def test_the_c_locale(self):
        state = "(os.getenv('LC_CTYPE'), sys.flags.utf8_mode, sys.getfilesystemencoding(), sys.argv[1])"
        self.assertEqual(show(state), r"('C.UTF-8', 1, 'utf-8', '\xe9')")
        self.assertEqual(show(state, LC_ALL="C"), r"(None, 1, 'utf-8', '\xe9')")
        self.assertEqual(show(state, "-Xutf8=0", PYTHONCOERCECLOCALE="0"), r"(None, 0, 'ascii', '\udcc3\udca9')")

    def test_import_times_nest(self):
        report = run("-Ximporttime=2", "-c", "import json, sys").stderr
        self.assertRegex(report, r"(?m)^import time: +\d+ \| +\d+ \|   json\.decoder$")
        self.assertRegex(report, r"(?m)^import time: cached +\| cached +\| sys$")

    def test_debug_allocators_find_an_overrun(self):
        source = """if True:
            import ctypes, resource, sys
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            api = ctypes.pythonapi
            api.PyMem_Malloc.restype = ctypes.c_void_p
            block = ctypes.c_void_p(api.PyMem_Malloc(ctypes.c_size_t(10)))
            ctypes.memset(block, 1, int(sys.argv[1]))
            api.PyMem_Free(block)
        """
        self.assertEqual(run("-c", source, "10", PYTHONMALLOC="debug").returncode, 0)
        self.assertIn("bad trailing pad byte", run("-c", source, "11", PYTHONMALLOC="debug").stderr)


class Installation(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def test_sysconfig_names_real_files(self):
        self.assertTrue(os.path.samefile(sysconfig.get_path("stdlib"), os.path.dirname(os.__file__)))
        self.assertTrue(os.path.isfile(sysconfig.get_makefile_filename()))

    def test_an_environment_reads_path_files_with_a_mark_and_windows_line_ends(self):
        venv.create(self.folder, symlinks=True)
        (self.folder / "extra").mkdir()
        (self.folder / "lib/python3.14/site-packages/extra.pth").write_text(f"\ufeff{self.folder}/extra\r\n")
        shown = show("[sys.prefix, sys.base_prefix, sys.path[-1]]", executable=self.folder / "bin/python")
        self.assertEqual(shown, ascii([str(self.folder), sys.base_prefix, f"{self.folder}/extra"]))

    def test_it_is_its_own_base_in_the_environment_of_another_python(self):
        guest, other = self.folder / "bin/krait", self.folder / "python3.11"
        guest.parent.mkdir()
        shutil.copy(sys.executable, guest)
        other.touch()
        (self.folder / "pyvenv.cfg").write_text(f"home = {self.folder}\nexecutable = {other}\n")
        shown = show("[sys.prefix, sys.base_prefix, sys._base_executable]", executable=guest)
        self.assertEqual(shown, ascii([str(self.folder), str(self.folder), str(guest)]))

    def test_a_broken_environment_is_reported(self):
        venv.create(self.folder, symlinks=True)
        (self.folder / "pyvenv.cfg").write_bytes(b"\xff\xfe")
        result = run("-c", "pass", executable=self.folder / "bin/python")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Failed to import the site module", result.stderr)

    def test_a_path_file_replaces_the_path(self):
        library = os.path.dirname(os.__file__)
        (self.folder / "python").symlink_to(sys.executable)
        (self.folder / "python._pth").write_text(f"# comment\n{library}\nown\n")
        shown = show("sys.path", executable=self.folder / "python", PYTHONPATH="/ignored")
        self.assertEqual(shown, ascii([library, f"{self.folder}/own"]))


class Prompt(unittest.TestCase):
    def test_statements_over_several_lines(self):
        result = run("-Iiq", input="if 1:\n  x = (1,\n2)\n\n# comment\nx\n")
        self.assertEqual((result.stdout, result.stderr), ("(1, 2)\n", ">>> ... ... ... >>> >>> >>> \n"))

    def test_a_broken_hook_does_not_end_it(self):
        result = run("-Iiq", input="import sys\nsys.excepthook = 1\n1/0\n6 * 7\n")
        self.assertEqual(result.stdout, "42\n")
        self.assertIn("Original exception was:", result.stderr)

    def test_it_ends_when_its_input_is_closed(self):
        self.assertEqual(run("-Iiq", input="import os\nos.close(0)\n").returncode, 0)

    def test_the_asyncio_prompt_awaits(self):
        self.assertIn("42", run("-Iqm", "asyncio", input="await asyncio.sleep(0, 6 * 7)\n").stdout)
