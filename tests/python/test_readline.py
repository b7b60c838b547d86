import os
import readline
import select
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


def typed(keys, setup="", lines=1):
    """The last line that input() returns for these keys at a terminal."""
    outer, inner = os.openpty()
    script = f"import readline, sys\n{setup}\nfor _ in range({lines}): line = input('ready> ')\nsys.stderr.write(line)"
    environment = os.environ | {"INPUTRC": os.devnull, "TERM": "xterm", "LC_ALL": "C.UTF-8"}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=inner, stdout=inner, stderr=subprocess.PIPE, env=environment) as process:
        shown = b""
        while b"ready> " not in shown and select.select([outer], [], [], 60)[0]:
            shown += os.read(outer, 1024)
        os.write(outer, keys.encode())
        result = process.communicate(timeout=60)[1].decode()
    os.close(inner)
    os.close(outer)
    return result


class Editing(unittest.TestCase):
    def test_moving_killing_and_yanking(self):
        self.assertEqual(typed("one twö 三\x17\x01\x19 \x05\x7f\x1bb_\r"), "三 one _twö")

    def test_history_and_search(self):
        setup = "for line in 'alpha', 'beta', 'gamma': readline.add_history(line)"
        self.assertEqual(typed("\x10\x10!\r", setup), "beta!")
        self.assertEqual(typed("\x12lph\x05?\r", setup), "alpha?")

    def test_completion_and_macros(self):
        setup = """
readline.parse_and_bind('tab: complete')
readline.parse_and_bind(r'"\\C-o": "pri\\t"')
readline.set_completer(lambda word, nth: [word + 'nter', word + 'ntf', None][nth])
"""
        self.assertEqual(typed("x \x0f\r", setup), "x print")

    def test_end_of_input(self):
        self.assertIn("EOFError", typed("\x04"))


class Files(unittest.TestCase):
    def test_round_trip_with_a_limit(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "history")
        path.write_bytes(b"first\r\nsecond\r\nthird")
        self.addCleanup(readline.clear_history)
        self.addCleanup(readline.set_history_length, -1)
        readline.clear_history()
        readline.read_history_file(path)
        self.assertEqual(readline.get_history_item(2), "second")
        readline.add_history("last")
        readline.set_history_length(1)
        readline.write_history_file(path)
        self.assertEqual(path.read_bytes(), b"last\n")
