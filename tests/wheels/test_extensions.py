"""The extensions in extensions/, which run.py builds with CPython's headers and puts on the path."""

import copy
import gc
import importlib
import importlib.machinery
import importlib.util
import inspect
import subprocess
import sys
import tempfile
import threading
import types
import unittest
import weakref
from concurrent import interpreters
from pathlib import Path

import classes
import threads

IS_KRAIT = hasattr(sys.implementation, "_krait")
MODULES = Path(classes.__file__).with_name("modules.so")


def load(name):
    sys.modules.pop(name, None)
    spec = importlib.util.spec_from_file_location(name, MODULES)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def output_of(program):
    prelude = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from test_extensions import load\n"
    return subprocess.check_output([sys.executable, "-B", "-c", prelude + program], text=True).split()


class Classes(unittest.TestCase):
    def test_cycles_through_c_are_collected(self):
        class Derived(classes.Node):
            pass

        for kind in (classes.Node, Derived):
            node = kind()
            node.next = [node]
            reference = weakref.ref(node)
            del node
            gc.collect()
            self.assertIsNone(reference())

    def test_iteration_uses_positions_and_subscripts_use_keys(self):
        self.assertEqual((list(classes.Node()), classes.Node()[0]), ([0, 1], "by key"))

    def test_slots_reach_a_subclass_from_its_second_base(self):
        class Mixed(type("Plain", (), {}), classes.Node):
            def __add__(self, other):
                return "overridden", super().__add__(other)

        mixed = Mixed()
        self.assertEqual((1 + mixed, mixed + 2), ((1, mixed), ("overridden", (mixed, 2))))

    def test_instances_are_made_by_the_base_whose_layout_they_have(self):
        class Marked(classes.Mark, dict):
            pass

        self.assertEqual(Marked(x=1), {"x": 1})

    def test_a_variable_is_the_only_reference_to_its_receiver(self):
        for _ in range(3000):
            node = classes.Node()
            self.assertTrue(node.is_unique())
            holder = [node]
            self.assertFalse(node.is_unique())
            del holder

    def test_a_bound_method_is_not_copied(self):
        self.assertIs(copy.deepcopy(method := classes.Counting().add), method)

    def test_documentation(self):
        self.assertEqual((classes.Node.__doc__, str(inspect.signature(classes.Node))), ("A link.", "(next)"))
        self.assertIs(type(classes.Node.next), types.MemberDescriptorType)

    def test_subclasses_of_built_ins(self):
        counting = classes.Counting([1])
        self.assertEqual((counting.add(2), counting.add(2), counting | {3}), (1, 2, {1, 2, 3}))
        self.assertEqual((type(classes.Real("1.5")), float.__mul__(classes.Real(1.5), 2)), (classes.Real, 3.0))

    def test_each_built_in_class_has_slots_of_its_own(self):
        self.assertEqual(classes.int_repr(True), "1")
        self.assertFalse(classes.share_repr(list, dict))
        self.assertTrue(classes.share_repr(list, type("Derived", (list,), {})))

    def test_a_class_that_was_never_made_ready(self):
        self.assertIn("classes.Unready object", repr(classes.make_unready()))

    def test_a_metaclass_in_c(self):
        first, second = (classes.Numbered("Counted", (), {"__slots__": ["x"]})() for _ in range(2))
        second.x = 1000
        self.assertEqual(int(repr(second).split()[1]), int(repr(first).split()[1]) + 1)
        self.assertEqual(classes.read_slots([second]), {"x": 1000})

    def test_a_heap_type_filled_by_hand(self):
        filled = classes.fill_by_hand(type("Base", (), {"inherited": 1}))
        (instance := filled()).own = 2.5
        self.assertEqual((len(instance), instance.inherited, instance.early, instance.own), (7, 1, True, 2.5))
        originals = {name: getattr(filled, name) for name in ("__len__", "__new__")}
        filled.__len__ = lambda self: originals["__len__"](self) + 1
        self.assertEqual(len(instance), 8)
        filled.__len__ = originals["__len__"]
        self.assertEqual(len(instance), 7)

    def test_slots_by_offset_follow_later_stores(self):
        class Base:
            __slots__ = ("count", "unset")

        class Point(Base):
            __slots__ = ("x",)

            def move(self, steps):
                for step in range(steps):
                    self.count, self.x = step + 1000, step / 2

        (point := Point()).move(3000)
        holder = [point]
        for steps in (3, 3000):
            point.move(steps)
            self.assertEqual(classes.read_slots(holder), {"count": steps + 999, "x": float})


class Threads(unittest.TestCase):
    def test_a_state_lasts_until_c_lets_go_of_it(self):
        for keeps_state, most in ((False, 1), (True, 50)):
            local, counts = threading.local(), []

            def count():
                local.count = getattr(local, "count", 0) + 1
                counts.append(local.count)

            threads.run(count, keeps_state)
            self.assertEqual((len(counts), max(counts)), (200, most))

    def test_a_busy_thread_is_interrupted(self):
        for on_main in (True, False):
            callers = []
            threads.call_soon(lambda: callers.append(threading.get_ident()), on_main)
            while not callers:
                pass
            self.assertEqual(callers == [threading.get_ident()], on_main)


class Modules(unittest.TestCase):
    def test_a_module_with_global_state_is_restored_from_its_copy(self):
        (first := load("once")).runs = "changed"
        second = load("once")
        self.assertIsNot(first, second)
        self.assertEqual(second.runs, 1)

    def test_any_other_is_initialised_again(self):
        self.assertEqual(load("each_time").runs + 1, load("each_time").runs)

    def test_clean_up(self):
        for program in ("load('isolated')", "kept = load('isolated')"):
            self.assertEqual(output_of(program), ["m_clear", "m_free"])


class Interpreters(unittest.TestCase):
    def test_a_second_interpreter_loads_only_isolated_modules(self):
        interpreter = interpreters.create()
        self.addCleanup(interpreter.close)
        load_there = f"import importlib.util as u; u.module_from_spec(u.spec_from_file_location(%r, {str(MODULES)!r}))"
        interpreter.exec(load_there % "isolated")
        for program in (load_there % "shared", "import classes"):
            with self.assertRaisesRegex(interpreters.ExecutionFailed, "ImportError: .* loading in subinterpreters"):
                interpreter.exec(program)

    def test_a_later_interpreter_uses_the_same_static_classes(self):
        use = """if True:
            import classes, gc
            class Derived(classes.Node):
                pass
            node = Derived()
            node.next = node
            print(node.next.is_unique(), classes.Counting().add(1), classes.Node.__name__, flush=True)
            del node, Derived
            gc.collect()
        """
        program = f"""if True:
            import _interpreters
            for _ in range(3):
                assert _interpreters.exec(number := _interpreters.create("legacy"), {use!r}) is None
                _interpreters.destroy(number)
            exec({use!r})
        """
        output = subprocess.check_output([sys.executable, "-c", program], text=True)
        self.assertEqual(output, "False 1 Node\n" * 4)


class BadInput(unittest.TestCase):
    def test_functions_that_break_the_rules(self):
        with self.assertRaisesRegex(SystemError, "null_without_error> returned NULL without setting an exception"):
            classes.null_without_error()
        with self.assertRaisesRegex(SystemError, "result_with_error> returned a result with an exception") as caught:
            classes.result_with_error()
        self.assertIsInstance(caught.exception.__cause__, KeyError)
        with self.assertRaisesRegex(SystemError, "initialization of silent failed without raising an exception"):
            load("silent")

    def test_missing_symbols(self):
        with self.assertRaisesRegex(ImportError, "undefined symbol: PyAbsent_Function"):
            importlib.import_module("unresolved")
        with self.assertRaisesRegex(ImportError, r"export function \(PyInit_absent\)"):
            load("absent")

    def test_an_initialisation_that_fails(self):
        with self.assertRaisesRegex(ImportError if IS_KRAIT else RuntimeError, "no such device"):
            load("raising")

    def test_files_that_are_not_for_this_python(self):
        library = MODULES.read_bytes()
        cases = {
            "cut_short.so": (library[:20], "file too short"),
            "narrow.so": (library[:4] + b"\1" + library[5:], "wrong ELF class"),
        }
        if IS_KRAIT:
            cases["for_arm.so"] = (library[:18] + b"\xb7" + library[19:], "another kind of processor")
            cases["older.cpython-313-x86_64-linux-gnu.so"] = (library, "older.cpython-313.* another Python")
        with tempfile.TemporaryDirectory() as folder:
            for name, (contents, _) in cases.items():
                Path(folder, name).write_bytes(contents)
            sys.path.append(folder)
            self.addCleanup(sys.path.remove, folder)
            for name, (_, cause) in cases.items():
                with self.subTest(name), self.assertRaisesRegex(ImportError, cause):
                    importlib.import_module(name.partition(".")[0])


if __name__ == "__main__":
    unittest.main()
