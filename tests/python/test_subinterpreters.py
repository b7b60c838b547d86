import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent import futures, interpreters
from pathlib import Path


class SubinterpreterTest(unittest.TestCase):
    def create(self):
        interpreter = interpreters.create()
        self.addCleanup(lambda: interpreter in interpreters.list_all() and interpreter.close())
        return interpreter

    def test_modules_are_separate(self):
        interpreter = self.create()
        interpreter.exec("import sys; sys.mark = 1")
        self.assertFalse(hasattr(sys, "mark"))
        self.assertEqual(interpreter.call(eval, "sys.mark"), 1)

    def test_values_are_copied(self):
        value = (None, True, -(2**70), 1.5, b"\0", "é\ud800", [{"a": {1}}])
        self.assertEqual(self.create().call(lambda given: given, value), value)

    def test_failures(self):
        interpreter = self.create()
        with self.assertRaises(interpreters.ExecutionFailed) as caught:
            interpreter.exec("{}['key']")
        self.assertEqual(caught.exception.excinfo.formatted, "KeyError: 'key'")
        self.assertRaises(interpreters.NotShareableError, interpreter.call, lambda: self)
        self.assertRaises(interpreters.NotShareableError, interpreter.prepare_main, items=[])
        self.assertRaisesRegex(interpreters.ExecutionFailed, "fork not", interpreter.exec, "import os; os.fork()")

    def test_memory_is_shared(self):
        interpreter, data = self.create(), bytearray(b"abcd")
        interpreter.prepare_main(view=memoryview(data))
        interpreter.exec("view[1] = ord('X')")
        self.assertEqual(data, b"aXcd")
        self.assertRaises(BufferError, data.clear)
        interpreter.close()
        data.clear()

    def test_any_thread_can_run_it(self):
        interpreter, queue = self.create(), interpreters.create_queue()
        interpreter.prepare_main(queue=queue)
        for number in range(3):
            thread = threading.Thread(target=interpreter.exec, args=[f"queue.put(sum(range(2000)) + {number})"])
            thread.start()
            thread.join()
        self.assertEqual([queue.get(), queue.get()], [1999000, 1999001])
        interpreter.close()
        self.assertIs(queue.get(), interpreters._queues.UNBOUND)

    def test_built_in_classes_are_used_in_parallel(self):
        source = "for _ in range(100_000): setattr(classmethod(len), 'name', 1)"
        with futures.InterpreterPoolExecutor(2) as pool:
            self.assertEqual(list(pool.map(exec, [source] * 2)), [None] * 2)

    def test_pool(self):
        with futures.InterpreterPoolExecutor(2) as pool:
            self.assertEqual(list(pool.map(pow, [2, 3], [10, 2])), [1024, 9])
            self.assertRaises(ValueError, pool.submit(int, "x").result)

    @unittest.skipUnless(hasattr(sys.implementation, "_krait"), "CPython frees the memory")
    def test_shared_memory_outlives_its_owner(self):
        interpreter = self.create()
        view = interpreter.call(lambda: memoryview(bytearray(b"xy" * 5000))[::2])
        interpreter.close()
        self.create().exec("filler = [bytes(10_000) for _ in range(50)]")
        self.assertEqual(view.tobytes(), b"x" * 5000)

    @unittest.skipUnless(hasattr(sys.implementation, "_krait"), "CPython cannot find the class")
    def test_classes_of_the_script_come_back(self):
        source = """
from concurrent import interpreters
class Point: pass
def make(): return Point()
if __name__ == "__main__":
    interpreter = interpreters.create()
    print(type(interpreter.call(make)) is Point)
    interpreter.close()
"""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "script.py").write_text(source)
            self.assertEqual(subprocess.check_output([sys.executable, Path(folder, "script.py")]), b"True\n")
