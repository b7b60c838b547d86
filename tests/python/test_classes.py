import abc
import gc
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
