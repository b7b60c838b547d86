"""Start-up and shutdown leave out what a program could not notice, and nothing else."""

import os
import pathlib
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import unittest


class Programs(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def output(self, source, **variables):
        command = [sys.executable, "-B", "-c", textwrap.dedent(source)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=os.environ | variables)
        return done.stdout + done.stderr


class WithoutImports(Programs):
    def test_the_built_ins_of_site_are_there(self):
        self.assertEqual(self.output("(lambda: print(quit))()"), "Use quit() or Ctrl-D (i.e. EOF) to exit\n")
        for namespace in "dir(__builtins__)", "vars(print.__self__)", "(x for x in '').gi_frame.f_builtins":
            self.assertEqual(self.output(f"print('help' in {namespace})"), "True\n")

    def test_a_script_has_its_loader(self):
        (self.folder / "script.py").write_text("print(type(globals()['__loader__']).__name__)")
        output = subprocess.check_output([sys.executable, self.folder / "script.py"], text=True)
        self.assertEqual(output, "SourceFileLoader\n")

    def test_a_traceback_shows_the_command(self):
        self.assertIn("    print(1 / 0)\n", self.output("print(1 / 0)"))

    def test_a_codec_is_found_at_any_depth(self):
        source = """
            def down(n):
                return down(n - 1) if n else 'é'.encode('cp850')
            print(down(960))
        """
        self.assertEqual(self.output(source), "b'\\x82'\n")

    def test_customisation_runs_first(self):
        site = self.folder / ".local/lib/python3.14/site-packages"
        site.mkdir(parents=True)
        for name in "hook.pth", "usercustomize.py", "sitecustomize.py":
            (site / name).write_text("import sys; print('first')")
            self.assertEqual(self.output("print('second')", HOME=str(self.folder)), "first\nsecond\n")
            if name == "sitecustomize.py":
                self.assertEqual(self.output("print('second')", PYTHONPATH=str(site)), "first\nsecond\n")
            (site / name).unlink()

    def test_the_current_folder_does_not_customise(self):
        (self.folder / "sitecustomize.py").write_text("print('wrong')")
        self.assertEqual(self.output("print('é'.encode('cp850'))"), "b'\\x82'\n")


class Ending(Programs):
    def test_a_suspended_generator_cleans_up(self):
        source = """
            def numbers():
                try: yield 1
                finally: print('closed')
            kept = numbers()
            next(kept)
        """
        self.assertEqual(self.output(source), "closed\n")

    def test_an_open_file_is_flushed(self):
        self.output("import os; os.kept = open('data', 'w'); os.kept.write('all')")
        self.assertEqual((self.folder / "data").read_text(), "all")

    def test_finalisers_run_in_garbage_and_beyond_it(self):
        source = """
            import functools, os
            class Noisy:
                def __del__(self): print('garbage')
            kept = Noisy()
            os.kept = type('Later', (), {'__del__': staticmethod(functools.partial(print, 'later'))})()
            import sys
            sys.kept = os
        """
        self.assertEqual(self.output(source), "garbage\nlater\n")


class Headers(unittest.TestCase):
    def test_the_headers_are_where_sysconfig_says(self):
        self.assertTrue(pathlib.Path(sysconfig.get_path("include"), "Python.h").is_file())
