import abc
import gc
import marshal
import subprocess
import sys
import types
import typing
import unittest
import weakref


class Classes(unittest.TestCase):
    def test_an_instance_without_a_class_attribute_is_checked_by_its_type(self):
        class Hidden:
            def __getattribute__(self, name):
                raise AttributeError(name)

        base = abc.ABCMeta("Base", (), {})
        self.assertFalse(isinstance(Hidden(), base))
        base.register(Hidden)
        self.assertTrue(isinstance(Hidden(), base))

    def test_object_cannot_make_what_its_class_will_not(self):
        self.assertRaisesRegex(TypeError, "cannot create", types.UnionType.__new__, types.UnionType)


class Typing(unittest.TestCase):
    def test_subscriptable_forms_are_not_iterable(self):
        type Alias[T] = list[T]
        self.assertRaises(TypeError, iter, int | str)
        self.assertEqual(Alias[int].__args__, (int,))

    def test_substitution_reaches_nested_parameters(self):
        first, second = typing.TypeVar("first"), typing.TypeVarTuple("second")
        self.assertEqual(dict[first, tuple[*second]][int, str, bytes], dict[int, tuple[str, bytes]])

    def test_an_annotate_function_is_named_after_its_owner(self):
        def owner(x: int): ...

        self.assertEqual(owner.__annotate__.__qualname__, f"{owner.__qualname__}.__annotate__")


class Collection(unittest.TestCase):
    def test_a_weak_reference_made_by_a_finaliser_dies_with_the_cycle(self):
        seen = []

        class Witness:
            def __del__(self):
                seen.append(self.reference())

        class Node:
            def __del__(self):
                self.witness.reference = weakref.ref(self)
                outside.clear()

        outside = [Witness()]
        node = Node()
        node.witness, node.loop = outside[0], node
        del node
        gc.collect()
        self.assertEqual(seen, [None])

    def test_a_lookup_compares_once_though_other_keys_go(self):
        class Key:
            def __hash__(self):
                return 0

            def __eq__(self, other):
                comparisons.append(table.pop(1, None))
                return True

        comparisons, table = [], {Key(): "found", 1: "other"}
        self.assertEqual((table[Key()], comparisons), ("found", ["other"]))


if __name__ == "__main__":
    unittest.main()


class FinaliserOrder(unittest.TestCase):
    def test_the_collector_finalises_an_owner_before_its_parts(self):
        class Part:
            is_closed = False

            def __del__(self):
                self.is_closed = True

        class Owner:
            def __del__(self):
                seen.append([part.is_closed for part in self.parts])

        seen = []
        gc.collect()
        owner = Owner()
        owner.cycle, owner.parts = owner, [Part(), Part()]
        del owner
        gc.collect()
        self.assertEqual(seen, [[False, False]])

    def test_an_event_loop_that_is_never_closed_ends_quietly(self):
        script = "import asyncio; loop = asyncio.new_event_loop(); loop.run_until_complete(asyncio.sleep(0))"
        self.assertEqual(subprocess.run([sys.executable, "-c", script], capture_output=True).stderr, b"")


class LibraryCode(unittest.TestCase):
    def test_functions_that_have_not_run_have_their_whole_code(self):
        import colorsys
        import textwrap

        for module in colorsys, textwrap:
            embedded = module.__loader__.get_code(module.__name__)
            compiled = compile(module.__loader__.get_source(module.__name__), embedded.co_filename, "exec")
            self.assertEqual(marshal.loads(marshal.dumps(embedded)), compiled)
