import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


def run(option, source):
    return subprocess.run([sys.executable, "-X", option, "-c", source], capture_output=True, text=True)


@unittest.skipUnless(hasattr(sys.implementation, "_krait"), "the options are Krait's")
class LimitTest(unittest.TestCase):
    def assert_ends(self, result, status, message):
        self.assertEqual((result.returncode, result.stderr.splitlines()[-1:]), (status, [f"krait: {message}"]))

    def test_a_program_within_its_limits_is_unaffected(self):
        for option in "timeout=100", "max-memory=64M":
            result = run(option, "print(sum(range(10**5))); raise SystemExit(3)")
            self.assertEqual((result.returncode, result.stdout, result.stderr), (3, "4999950000\n", ""))

    def test_the_deadline_cannot_be_caught(self):
        result = run("timeout=0.1", "try:\n    while True: pass\nexcept BaseException: pass\nprint('escaped')")
        self.assert_ends(result, 124, "time limit exceeded")
        self.assertEqual(result.stdout, "")

    def test_the_deadline_covers_shutdown(self):
        source = "import threading, time; threading.Thread(target=time.sleep, args=[100]).start()"
        self.assert_ends(run("timeout=0.2", source), 124, "time limit exceeded")

    def test_what_was_written_is_kept(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log")
            result = run("max-memory=16M", f"file = open({str(path)!r}, 'w'); print(file.write('kept')); [0] * 10**8")
            self.assert_ends(result, 125, "memory limit exceeded")
            self.assertEqual((result.stdout, path.read_text()), ("4\n", "kept"))

    def test_memory_outside_the_heap(self):
        source = "import mmap, time\npages = mmap.mmap(-1, 1 << 26, mmap.MAP_PRIVATE)\n"
        source += "for start in range(0, 1 << 26, 4096): pages[start] = 1\ntime.sleep(100)"
        self.assert_ends(run("max-memory=8M", source), 125, "memory limit exceeded")

    def test_bad_values(self):
        for option in "timeout", "timeout=-1", "timeout=nan", "max-memory=lots", "max-memory=0", "max-memory=5X":
            result = run(option, "pass")
            self.assertEqual(result.returncode, 2)
            self.assertIn(f"-X {option.partition('=')[0]} needs", result.stderr)
