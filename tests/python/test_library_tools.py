"""Our fixes to the library's modules for text, testing, documentation and consoles."""

import abc
import code
import configparser
import contextlib
import gettext
import io
import os
import pdb
import pydoc
import subprocess
import sys
import termios
import types
import unittest
from _pyrepl import console, unix_console, utils
from unittest import mock

TOO_DEEP = "-" * 100_000 + "1"


class Text(unittest.TestCase):
    def test_white_space_as_a_delimiter(self):
        parser = configparser.ConfigParser(delimiters=(" ", "="))
        parser.read_string("[s]\nhost example.org=1\nport = 8\n")
        self.assertEqual(dict(parser["s"]), {"host": "example.org=1", "port": "8"})

    def test_long_option_without_a_delimiter(self):
        with self.assertRaises(configparser.ParsingError):
            configparser.ConfigParser().read_string("[s]\n" + "word  " * 50_000 + " " * 200_000 + "end")

    def test_negation_in_plural_forms(self):
        self.assertEqual([gettext.c2py("3 * !n + 2")(n) for n in (0, 7)], [5, 2])

    def test_idna_folds_case_as_unicode_3_2_did(self):
        self.assertEqual("\u10a0.\u00c9".encode("idna"), b"xn--7md.xn--9ca")


class Tools(unittest.TestCase):
    def test_tabnanny_usage(self):
        self.assertIn(b" -m tabnanny ", subprocess.run([sys.executable, "-m", "tabnanny"], capture_output=True).stderr)

    def test_abstract_test_cases_are_not_loaded(self):
        class Abstract(unittest.TestCase, abc.ABC):
            @abc.abstractmethod
            def test_it(self): ...

        module, loader = types.ModuleType("cases"), unittest.TestLoader()
        module.Abstract = Abstract
        self.assertEqual(list(loader.loadTestsFromModule(module)), [])
        self.assertEqual(loader.loadTestsFromTestCase(Abstract).countTestCases(), 0)
        with self.assertRaisesRegex(TypeError, "abstract test case"):
            loader.loadTestsFromName("Abstract.test_it", module)

    def test_mock_open_in_an_exit_stack(self):
        with contextlib.ExitStack() as stack:
            handle = stack.enter_context(mock.mock_open()())
        handle.close.assert_called_once_with()

    def test_link_to_a_path_that_is_not_text(self):
        module = types.ModuleType("odd")
        module.__file__ = os.fsdecode(b"/\xff/odd.py")
        self.assertIn('href="file:///%FF/odd.py"', pydoc.HTMLDoc().docmodule(module))


class Consoles(unittest.TestCase):
    def test_source_too_deep_to_compile(self):
        for interpreter in code.InteractiveConsole(), console.InteractiveColoredConsole():
            with contextlib.redirect_stderr(io.StringIO()) as report:
                self.assertFalse(interpreter.runsource(TOO_DEEP))
            self.assertRegex(report.getvalue(), "MemoryError|RecursionError")
        self.assertRegex(pdb.Pdb()._compile_error_message(TOO_DEEP), "Error")

    def test_match_before_a_sign_is_a_keyword(self):
        self.assertEqual(list(utils.gen_colors("match -1"))[0].tag, "soft_keyword")

    def test_terminal_is_left_in_order(self):
        outer, inner = os.openpty()
        self.addCleanup(os.close, outer)
        self.addCleanup(os.close, inner)
        terminal = unix_console.UnixConsole(inner, inner, term="xterm")
        terminal.prepare()
        with mock.patch.object(unix_console, "posix") as posix:
            posix._inputhook = lambda: termios.tcgetattr(inner)[1]
            self.assertTrue(terminal.input_hook() & termios.OPOST)
        terminal.restore()
        os.write(inner, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(outer, 1024)
        self.assertIn(b"\x1b[0m", shown)


class Interpreters(unittest.TestCase):
    def test_one_that_is_destroyed_is_not_listed(self):
        from concurrent import interpreters

        native = interpreters._interpreters
        with mock.patch.object(native, "list_all", return_value=[(10**6, native.WHENCE_STDLIB)]):
            self.assertEqual(interpreters.list_all(), [])

    def test_timeouts_ignore_the_wall_clock(self):
        from concurrent.interpreters import _queues

        queue = _queues.create(1)
        with mock.patch("time.time", side_effect=AssertionError):
            self.assertRaises(_queues.QueueEmpty, queue.get, timeout=0)
            queue.put(0)
            self.assertRaises(_queues.QueueFull, queue.put, 1, unbounditems=_queues.UNBOUND, timeout=0)
