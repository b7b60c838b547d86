"""`--explain`, `--profile` and `--stack`, and the tour that is made of their output."""

import os
import pathlib
import platform
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
from xml.etree import ElementTree

if not hasattr(sys.implementation, "_krait") or platform.machine() != "x86_64":
    raise unittest.SkipTest("these are Krait's own tools")

ROOT = pathlib.Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"KRAIT_JIT": "on"}
SVG = "{http://www.w3.org/2000/svg}"


def run(*arguments, **options):
    options = {"capture_output": True, "text": True, "env": ENVIRONMENT, "timeout": 60} | options
    result = subprocess.run([sys.executable, *map(str, arguments)], **options)
    return result.returncode, result.stdout, result.stderr


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def script(self, source):
        path = self.folder / "script.py"
        path.write_text(textwrap.dedent(source).lstrip())
        return path


class Explain(InFolder):
    def test_stages_come_in_order_around_the_run(self):
        status, output, errors = run("--explain", self.script("import sys; print(sys.argv[1:]); sys.exit(3)"), "-x")
        self.assertEqual((status, errors), (3, ""))
        expected = ["Tokens", "Syntax tree", "Bytecode of <module>", "Register code of <module>", "Running"]
        self.assertEqual(re.findall("^== (.*) ==$", output, re.M), [*expected, "Nothing was compiled"])
        self.assertIn("== Running ==\n['-x']\n", output)

    def test_hot_code_and_why_it_was_left(self):
        source = "def twice(x):\n    return x + x\nfor i in range(1500): twice(i)\nfor i in range(20): twice('a')"
        _, output, _ = run("--explain", "-c", source)
        hot = output.partition("== Hot: twice, from its start ==")[2]
        self.assertRegex(hot, r"(?s)seen: int, int.*-- IR --.*Int\(Add\).*-- Machine code --.* jo ")
        self.assertRegex(hot, r"16 in twice, line 2: Type: .*\n  The code was withdrawn")
        self.assertIn("Nothing was compiled", run("-X", "jit=off", "--explain", "-c", source)[1])

    def test_every_kind_of_instruction_is_listed(self):
        for module in "test_interpreter", "test_jit":
            path = pathlib.Path(__file__).with_name(f"{module}.py")
            status, output, errors = run("-X", "jit=stress", "--explain", path)
            self.assertEqual((status, errors), (0, ""))
            self.assertNotIn("No further", output)

    def test_the_program_does_not_notice(self):
        (self.folder / "token.py").write_text("print('my own token')")
        _, output, errors = run("--explain", self.script("import sys, token; print('dis' in sys.modules); 1 is 1"))
        self.assertIn("== Running ==\nmy own token\nFalse\n", output)
        self.assertEqual(errors.count("SyntaxWarning"), 1)

    def test_encodings_and_line_ends(self):
        path = self.folder / "script.py"
        for source in b"\xef\xbb\xbfx = '\xc3\xa9'\r\n", b"# coding: latin-1\nx = '\xe9'\n":
            path.write_bytes(source)
            self.assertIn("%0 = Constant 'é'", run("--explain", path)[1])

    def test_bad_input(self):
        status, output, errors = run("--explain", "-c", "x = (1 +")
        self.assertEqual((status, errors), run("-c", "x = (1 +")[::2])
        self.assertRegex(output, r"(?s)PLUS.*No further")
        self.assertRegex(run("--explain", self.folder / "absent.py")[2], "cannot explain .*absent.py: No such file")
        for program in ["-m", "json"], [self.folder], []:
            self.assertEqual(run("--explain", *program), (1, "", "krait: --explain needs a source file or -c\n"))


class Profile(InFolder):
    SPIN = """
        import os, sys, threading, time
        def spin(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                for i in range(20000): pass
    """

    def profile(self, source, status=0):
        """The milliseconds under each name."""
        script = self.script(textwrap.dedent(self.SPIN) + source)
        self.assertEqual(run("--profile", "out.svg", script, cwd=self.folder)[0], status)
        self.picture = ElementTree.parse(self.folder / "out.svg")
        titles = [re.match(r"(.*?)(?: \(.*\))?: (\d+) ms", title.text) for title in self.picture.iter(f"{SVG}title")]
        return {name: sum(int(title[2]) for title in titles if title[1] == name) for name in {t[1] for t in titles}}

    def test_time_goes_to_the_callers(self):
        times = self.profile("def long(): spin(0.5)\ndef short(): spin(0.1)\nlong(); short(); os.chdir('/')")
        self.assertGreater(times["long"], times["short"])
        self.assertGreaterEqual(times["<module>"], times["long"] + times["short"])

    def test_inlined_calls_have_their_own_boxes(self):
        source = "def mix(x): return (x * x % 1009 + x) * x % 1013 * x % 1019\n"
        source += "def loop():\n  end = time.process_time() + 0.2\n  while time.process_time() < end:\n"
        times = self.profile(source + "    x = 1\n    for i in range(50000): x = mix(x + 1)\nloop()")
        self.assertGreater(times["mix"], times["loop"] / 2)

    def test_names_stay_text(self):
        name = "</title><script>alert('&é\U0001f40d')</script>]]>"
        rename = f"spin.__code__ = spin.__code__.replace(co_qualname={name!r} + '\\0\\ud800\\uffff')"
        self.assertIn(name + "\ufffd" * 3, self.profile(f"{rename}\nspin(0.2)"))
        tags = {element.tag.removeprefix(SVG) for element in self.picture.iter()}
        self.assertEqual(tags, {"svg", "style", "g", "title", "rect", "text"})

    def test_deep_stacks(self):
        source = "sys.setrecursionlimit(9000)\ndef down(n): return down(n - 1) if n else spin(0.6)\ndown(5000)"
        self.assertLessEqual({"[outer calls]", "down", "spin"}, self.profile(source).keys())

    def test_it_is_written_however_the_program_ends(self):
        self.assertIn("spin", self.profile("spin(0.2); 1 / 0", status=1))
        self.assertIn("spin", self.profile("spin(0.2); raise KeyboardInterrupt", status=-signal.SIGINT))
        self.assertIn("spin", self.profile("import atexit; atexit.register(spin, 0.2)"))

    def test_a_forked_child_writes_nothing(self):
        self.profile("if not os.fork(): sys.exit()\nos.wait()\nsys.exit(os.path.getsize('out.svg') > 0)")

    def test_bad_input(self):
        script = self.script("print('ran')")
        status, _, errors = run("--profile", script)
        self.assertEqual((status, script.read_text()), (2, "print('ran')"))
        self.assertIn("needs the name of an .svg file", errors)
        status, output, errors = run("--profile", self.folder / "absent" / "out.svg", script)
        self.assertEqual((status, output), (1, ""))
        self.assertIn("cannot write the profile", errors)


class Stack(InFolder):
    def start(self, source, *options):
        """Starts a script that any process may look into, and waits for it to print a line."""
        allow = "import ctypes, sys; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)"
        launch = f"{allow}; exec(compile(sys.argv[1], 'script.py', 'exec'))"
        command = [sys.executable, "-u", *options, "-c", launch, textwrap.dedent(source).lstrip()]
        process = self.enterContext(subprocess.Popen(command, stdin=-1, stdout=-1, text=True, env=ENVIRONMENT))
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def assert_reaches(self, process, pattern):
        for _ in range(100):
            status, output, errors = run("--stack", process.pid)
            self.assertEqual((status, errors), (0, ""))
            if re.search(pattern, output.replace('  File "script.py", ', "")):
                return
            time.sleep(0.01)
        self.fail(output)

    def test_threads_that_are_stuck(self):
        process = self.start("""
            import threading
            def wait_for_éver(lock):
                lock.acquire()
            def down(n):
                if n: return down(n - 1)
                return input()
            (lock := threading.Lock()).acquire()
            threading.Thread(target=wait_for_éver, args=[lock], daemon=True).start()
            print()
            print(down(9))
        """)
        main = rf"^Thread {process.pid} .*\nline 6 in down\nline 5 in down\n  \[8 more of the same\]\nline 10 "
        self.assert_reaches(process, main + r".*\n.*\n\nThread .*\nline 3 in wait_for_éver\n.* in Thread.run\n")
        self.assertEqual(process.communicate("goes on\n")[0], "goes on\n")

    LOOP = """
        def mix(x):
            return (x * x % 1009 + x) * x % 1013 * x % 1019
        def loop(x):
            print()
            while True:
                x = mix(x + 1)
        loop(1)
    """

    def test_running_compiled_code(self):
        pattern = r":\nline 2 in mix \[inlined\]\nline 6 in loop \[compiled\]\nline 7 in <module>\n"
        self.assert_reaches(self.start(self.LOOP), pattern)

    def test_running_interpreted_code(self):
        self.assert_reaches(self.start(self.LOOP, "-X", "jit=off"), r":\nline 2 in mix\nline 6 in loop\nline 7 in")

    def test_compiled_code_that_is_waiting(self):
        process = self.start("""
            import time
            def pause(seconds):
                time.sleep(seconds)
            def loop(pauses):
                for seconds in pauses:
                    pause(seconds)
            print()
            loop([0] * 2000 + [100])
        """)
        self.assert_reaches(process, r":\nline 3 in pause \[inlined\]\nline 6 in loop \[compiled\]\nline 8 in")

    def test_traced_code(self):
        process = self.start("""
            def trace(frame, event, argument):
                return trace
            def wait():
                print()
                input()
            sys.settrace(trace)
            wait()
        """)
        self.assert_reaches(process, r":\nline 5 in wait\nline 7 in <module>\n")

    def test_a_stopped_process_stays_stopped(self):
        process = self.start("print()\ninput()")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.assert_reaches(process, "in <module>")
        self.assertRegex(pathlib.Path(f"/proc/{process.pid}/stat").read_text(), r"\) [TR] ")
        process.send_signal(signal.SIGCONT)
        self.assertEqual((process.communicate("\n")[0], process.returncode), ("", 0))

    def test_refusal(self):
        process = self.start("ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # Not dumpable.\nprint()\ninput()")
        # Capabilities that are dropped from the bounding set are gone after the next exec, even for root.
        drop = "import ctypes, os, sys; [ctypes.CDLL(None).prctl(24, n, 0, 0, 0) for n in range(64)]"
        status, _, errors = run("-c", f"{drop}; os.execv(sys.executable, sys.argv)", "--stack", process.pid)
        self.assertEqual(status, 1)
        self.assertRegex(errors, "permission .* was refused. This needs what a debugger needs")

    def test_bad_input(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
            self.assertRegex(run("--stack", other.pid)[2], "is not running Krait|was refused")
        self.assertEqual(run("--stack", 2**31 - 1), (1, "", f"krait: there is no process {2**31 - 1}\n"))
        for operand in [], ["0"], ["-1"], ["x"]:
            self.assertEqual(run("--stack", *operand)[0], 2)


class Tour(InFolder):
    """In the page's excerpts, `...` stands for any text, and a line of it for any lines."""

    def setUp(self):
        super().setUp()
        self.page = (ROOT / "docs/tour.md").read_text()
        self.blocks = re.findall(r"^```(\w+)\n(.*?)^```", self.page, re.M | re.S)

    def assert_excerpt(self, excerpt, text):
        lines = [line.strip() for line in excerpt.splitlines()]
        patterns = [
            r"(?:.*\n)*?" if line == "..." else " *" + ".*".join(map(re.escape, line.split("..."))) + r"\n"
            for line in lines
        ]
        self.assertTrue(re.search("^" + "".join(patterns), text, re.M), f"{excerpt}\nis not in\n{text}")

    def test_output(self):
        output, checked = "", 0
        for language, block in self.blocks:
            if language == "python":
                (self.folder / block.split()[1]).write_text(block)
            elif language == "sh" and block.startswith("krait "):
                _, output, errors = run(*shlex.split(block)[1:], cwd=self.folder)
                self.assertEqual(errors, "")
            elif language == "text":
                self.assert_excerpt(block, output)
                checked += 1
        self.assertGreater(checked, 5)

    def test_quoted_source(self):
        quotations = [block.split("\n", 1) for language, block in self.blocks if language == "rust"]
        self.assertTrue(quotations)
        for heading, excerpt in quotations:
            self.assert_excerpt(excerpt, (ROOT / heading.removeprefix("// ")).read_text())

    def test_paths(self):
        paths = re.findall(r"`(crates/[^`*]*)`", self.page)
        self.assertTrue(paths)
        self.assertEqual([path for path in paths if not (ROOT / path).exists()], [])
