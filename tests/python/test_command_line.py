import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import unittest
import zipfile


def run(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    return result.returncode, result.stdout, result.stderr


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def test_each_kind_of_program(self):
        source = "import sys; print(__name__, sys.argv[1:])"
        (self.folder / "__main__.py").write_text(source)
        (self.folder / "script.py").write_text(source)
        with zipfile.ZipFile(self.folder / "app.zip", "w") as archive:
            archive.writestr("__main__.py", source)
        for program in ["-c", source], ["-mscript"], ["script.py"], ["."], ["app.zip"], ["-"]:
            self.assertEqual(run(*program, "-x", cwd=self.folder, input=source), (0, "__main__ ['-x']\n", ""))

    def test_exit_statuses(self):
        self.assertEqual(run("-c", "raise SystemExit(3)"), (3, "", ""))
        self.assertEqual(run("-c", "raise SystemExit('why')"), (1, "", "why\n"))
        self.assertEqual(run("-c", "raise KeyboardInterrupt")[0], -signal.SIGINT)
        self.assertEqual(run("--nonsense")[0], 2)
        self.assertEqual(run(self.folder / "missing.py")[0], 2)

    def test_flags(self):
        source = "import sys; assert 0; print(sys.flags.optimize, sys.flags.isolated, sys._xoptions, sys.warnoptions)"
        self.assertEqual(run("-OIXa=b", "-W", "error", "-c", source)[1], "1 1 {'a': 'b'} ['error']\n")

    def test_a_seed_fixes_hashes(self):
        self.assertEqual(
            run("-c", "print(hash('abc'))", env=os.environ | {"PYTHONHASHSEED": "42"})[1], "3869580338025362921\n"
        )

    def test_the_order_of_shutdown(self):
        source = """
            import atexit, threading, time
            class Last:
                def __del__(self): print("finaliser")
            last = Last()
            atexit.register(print, "atexit")
            threading.Thread(target=lambda: (time.sleep(0.02), print("thread"))).start()
        """
        self.assertEqual(run("-c", source), (0, "thread\natexit\nfinaliser\n", ""))

    def test_a_file_left_open_is_written(self):
        run("-c", "def cycle(): pass\nfile = open('out', 'w')\nfile.write('kept')", cwd=self.folder)
        self.assertEqual((self.folder / "out").read_text(), "kept")

    def test_warning_filters_outlast_the_modules(self):
        source = "import _warnings, sqlite3, sys; sys.kept = _warnings; _warnings.kept = sqlite3.connect(':memory:')"
        self.assertEqual(run("-c", source), (0, "", ""))

    def test_an_ignored_exception_says_where_it_happened(self):
        source = "def stubborn():\n try: yield\n finally: yield\nnext(stubborn())"
        self.assertIn('File "<string>", line 4', run("-S", "-c", source)[2])

    def test_a_weak_reference_callback_runs_at_exit(self):
        source = "import sys, _weakref\nclass C: pass\nc = C()\nsys.r = _weakref.ref(c, print)"
        self.assertIn("; dead>", run("-c", source)[1])

    def test_the_prompt_goes_on_after_an_error(self):
        status, output, errors = run("-qi", input="if 1:\n    6 * 7\n\n1 / 0\n_ + 1\n")
        self.assertEqual((status, output), (0, "42\n43\n"))
        self.assertIn("    1 / 0\n", errors)

    def test_a_closed_stream_is_none(self):
        self.assertEqual(run("-c", "import sys; print(sys.stdin)", preexec_fn=lambda: os.close(0))[1], "None\n")


if __name__ == "__main__":
    unittest.main()
