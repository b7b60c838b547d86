import ctypes
import gc
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import unittest


def run(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=60)


class Faults(unittest.TestCase):
    def test_a_crash_shows_every_thread(self):
        result = run("""if True:
            import faulthandler, threading
            def idle(): ready.set(); threading.Event().wait()
            ready = threading.Event()
            threading.Thread(target=idle, daemon=True).start()
            ready.wait()
            faulthandler.enable()
            faulthandler._read_null()
        """)
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertRegex(result.stderr, r"(?s)Segmentation fault.*line 3 in idle.*Current thread.*line 8 in <module>")

    def test_the_watchdog_needs_no_lock(self):
        result = run("""if True:
            import ctypes, faulthandler
            pause = ctypes.PyDLL(None).pause
            faulthandler.dump_traceback_later(0.2, exit=True)
            pause()
        """)
        self.assertEqual(result.returncode, 1)
        self.assertIn("line 5 in <module>", result.stderr)

    def test_the_watchdog_does_not_disturb_running_code(self):
        result = run("""if True:
            import faulthandler, os
            def count(n): return n if n < 2 else count(n - 1) + sum(count(n - 2) for _ in "x")
            faulthandler.dump_traceback_later(1e-5, repeat=True, file=os.open(os.devnull, os.O_WRONLY))
            print(count(24))
        """)
        self.assertEqual((result.returncode, result.stdout), (0, "46368\n"))

    def test_a_registered_signal_is_passed_on(self):
        result = run("""if True:
            import faulthandler, signal
            signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
            faulthandler.register(signal.SIGUSR1, chain=True)
            signal.raise_signal(signal.SIGUSR1)
        """)
        self.assertEqual(result.stdout, "handled\n")
        self.assertIn("line 5 in <module>", result.stderr)


class Node:
    def __init__(self):
        self.cycle = self


class Memory(unittest.TestCase):
    def setUp(self):
        self.addCleanup(tracemalloc.stop)

    def test_blocks_are_traced_to_their_line(self):
        tracemalloc.start()
        for size in 50, 50_000:
            block, line = bytes(size), sys._getframe().f_lineno
            [frame] = tracemalloc.get_object_traceback(block)
            self.assertEqual((frame.filename, frame.lineno), (__file__, line))

    def test_code_that_was_compiled_is_traced_to_its_line(self):
        def inner(item):
            return [item]

        def outer():
            return [inner(item) for item in range(20_000)]

        outer()
        tracemalloc.start()
        lines = {tracemalloc.get_object_traceback(made)[0].lineno for made in outer()[::100]}
        self.assertEqual(lines, {inner.__code__.co_firstlineno + 1})

    def test_hot_code_is_traced_and_its_garbage_is_collected(self):
        def make(count):
            return [Node() for _ in range(count)]

        older = make(20_000)
        tracemalloc.start()
        nodes = make(5000)
        self.assertTrue(all(map(tracemalloc.get_object_traceback, nodes)))
        self.assertIsNone(tracemalloc.get_object_traceback(older[0]))
        used, _ = tracemalloc.get_traced_memory()
        del nodes[100:], older
        gc.collect()
        self.assertLess(tracemalloc.get_traced_memory()[0], used / 4)
        tracemalloc.stop()
        self.assertTrue(all(node.cycle is node for node in nodes + make(5000)))


class Events(unittest.TestCase):
    def test_audit_events(self):
        result = run("""if True:
            import gc, mmap, sys
            class Plain: pass
            def function(): pass
            sys.addaudithook(lambda event, _: event.startswith(("gc", "mmap", "object.__s", "sys.ex")) and print(event))
            gc.get_referents(1), mmap.mmap(-1, 1)
            Plain.__name__ = "Other"
            function.__defaults__ = (1,)
            sys.excepthook = lambda *_: None
            1 / 0
        """)
        expected = "gc.get_referents mmap.__new__ object.__setattr__ object.__setattr__ sys.excepthook"
        self.assertEqual(result.stdout.split(), expected.split())

    def test_an_exception_reaches_a_busy_thread(self):
        def spin():
            try:
                started.set()
                while True:
                    pass
            except KeyError:
                caught.set()

        started, caught = threading.Event(), threading.Event()
        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        started.wait()
        time.sleep(0.02)
        count = ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(KeyError))
        self.assertEqual(count, 1)
        self.assertTrue(caught.wait(60))
