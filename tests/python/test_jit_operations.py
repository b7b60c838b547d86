"""Each operation that compiled code or a cache does by itself still handles the operands that it has not seen."""

import collections
import copy
import unittest

from test_jit import HOT, heat


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return f"{type(error).__name__}: {error}"


class Index:
    def __index__(self):
        return 1

    def __repr__(self):
        return "Index()"


class HotTestCase(unittest.TestCase):
    def check(self, expression, warm, *others):
        """Compares a function that is hot on `warm` with one that has never run, on each of the other operands."""
        source = f"lambda {', '.join('abc'[: len(warm)])}: {expression}"
        for operands in [warm, *others]:
            hot = eval(source)
            heat(hot, *warm)
            expected = outcome(eval(source), *copy.deepcopy(operands))
            for _ in range(40):
                self.assertEqual(outcome(hot, *copy.deepcopy(operands)), expected, (expression, operands))


class ContainerTests(HotTestCase):
    SEQUENCES = [[1, "b", 3.5, None], (1, "b", 3.5), "abcd\u0100", b"abcd"]

    def test_slices(self):
        bounds = [(None, None), (-2, 9), (3, 1), (True, 2**70), (Index(), None), ("x", 1), (0, 0)]
        for sequence in self.SEQUENCES:
            others = [(other, 1, 3) for other in [*self.SEQUENCES, bytearray(b"abcd"), range(5), 7]]
            for expression in ["a[b:c]", "a[b::c]", "(a[1:], a[::-1], a[:])"]:
                self.check(expression, (sequence, 1, 2), *others, *[(sequence, *pair) for pair in bounds])

    def test_a_string_outlives_the_variable_that_it_was_chosen_from(self):
        for choice in "part or 'none'", "part if text else 'none'", "names.get(1, part)", "max(part, 'A')":
            scope = {}
            body = f"part = text[1:]; part = {choice}; other = text[:-1]; return part + other"
            exec(f"def join(text, names): {body}", scope)
            heat(scope["join"], "abcd", {})
            self.assertEqual(scope["join"]("abcd", {}), "bcdabc", choice)

    def test_searching_and_unpacking(self):
        nan = float("nan")
        self.assertEqual(([1.5, -0.0, nan, 0].count(0.0), [1.5, nan].index(nan), (2, 1, 1.0, True).count(1)), (2, 1, 3))
        self.assertEqual(
            ([1, 2, 1].index(1, 1), (1, 2, 1).index(1, -1, 9), [1, "a", (2,)] < [1, "a", (3,)]), (2, 2, True)
        )
        self.assertRaises(ValueError, [1, 2, 3].index, 3, 0, 2)
        for kind in list, tuple, iter:
            first, *middle, second, third = kind([1, 2, 3, 4, 5])
            self.assertEqual((first, middle, second, third), (1, [2, 3], 4, 5))

    def test_replacing_in_short_text(self):
        for text in "", "ab", "abab", "xaby" * 9, "aaa":
            for old, new in ("ab", ""), ("ab", "c"), ("a", "long"), ("aa", "é"), ("é", "e"):
                self.assertEqual(text.replace(old, new), new.join(text.split(old)))

    def test_lookups(self):
        dicts = [{1.0: "float"}, collections.Counter(), collections.defaultdict(list), {}, [1, 2]]
        for expression in ["a[b]", "a.get(b, 0)", "b in a"]:
            self.check(expression, ({1: 2}, 1), *[(other, 1) for other in dicts], ({1: 2}, []), ({1: 2}, True))

    def test_dict_grows_while_it_is_iterated(self):
        def walk(mapping, grows):
            for key, value in mapping.items():
                if grows:
                    mapping[key + 10] = value

        heat(walk, {1: 2, 3: 4}, False)
        self.assertEqual(outcome(walk, {1: 2}, True), "RuntimeError: dictionary changed size during iteration")

    def test_ranges_of_any_size(self):
        self.check("[n for n in a]", (range(3),), (range(2**70, 2**70 + 2),), (range(5, 0, -2),), ("ab",))

    def test_views_with_removed_entries(self):
        mapping = dict.fromkeys("abcde", 1)
        del mapping["a"], mapping["d"]
        self.assertEqual([list(mapping), list(mapping.values())], [["b", "c", "e"], [1, 1, 1]])
        self.assertEqual(list(mapping.items()), [("b", 1), ("c", 1), ("e", 1)])
        self.assertEqual(mapping.keys() & dict.fromkeys("abxyz").keys(), {"b"})


class Greeter:
    def greet(self, name):
        return f"hello {name}"

    def politely(self, name, title="Dr"):
        return f"hello {title} {name}"

    def __repr__(self):
        return "Greeter()"


class CallTests(HotTestCase):
    def test_callees_of_every_kind(self):
        callees = [Greeter().greet, Greeter().politely, lambda name: name, lambda *names: names, len, str, Greeter, 3]
        for warm in callees[:6]:
            self.check("a(b)", (warm, "x"), *[(callee, "x") for callee in callees])

    def test_stars_and_defaults(self):
        def callee(first, second=2, *rest, third=3, **others):
            return first, second, rest, third, others

        def caller():
            return callee(1), callee(1, 5, 6, 7, fourth=4)

        self.assertEqual(heat(caller), ((1, 2, (), 3, {}), (1, 5, (6, 7), 3, {"fourth": 4})))
        callee.__kwdefaults__["third"], callee.__defaults__ = 30, (20,)
        self.assertEqual(caller()[0], (1, 20, (), 30, {}))

    def test_closures_share_their_cells(self):
        def make(start):
            items = (start + step for step in range(2))
            start += 10
            return list(items)

        self.assertEqual(heat(make, 1), [11, 12])

    def test_generator_resumed_while_it_runs(self):
        def inner(box):
            yield sum(item for item in box.pop())

        def run(is_recursive):
            box = []
            generator = inner(box)
            box.append(generator if is_recursive else [1, 2])
            return [item for item in generator]

        self.assertEqual(heat(run, False), [3])
        self.assertEqual(outcome(run, True), "ValueError: generator already executing")


class AttributeTests(unittest.TestCase):
    def readers(self):
        """Functions that read `value`, and have met too many classes for a cache of their own."""
        functions = [eval(f"lambda it: {source}") for source in ["it.value", "getattr(it, 'value')"]]
        for number in range(20):
            for function in functions:
                heat(function, type("Other", (), {"value": number})())
        return functions

    def expect(self, readers, instance, expected):
        for reader in readers:
            for _ in range(3):
                self.assertEqual(outcome(reader, instance), expected)

    def test_an_attribute_moves_about(self):
        class Base:
            pass

        class Leaf(Base):
            pass

        readers, leaf, absent = self.readers(), Leaf(), "AttributeError: 'Leaf' object has no attribute 'value'"
        self.expect(readers, leaf, absent)
        self.assertFalse(heat(lambda: hasattr(leaf, "value")))
        leaf.value = 1
        self.assertTrue(hasattr(leaf, "value"))
        self.expect(readers, leaf, "1")
        self.expect(readers, Leaf(), absent)
        Base.value = 2
        self.expect(readers, Leaf(), "2")
        vars(leaf)["value"] = 3
        self.expect(readers, leaf, "3")
        Base.value = property(lambda self: 4)
        self.expect(readers, leaf, "4")
        del Base.value, leaf.value
        Base.__getattr__ = lambda self, name: 5
        self.expect(readers, leaf, "5")
        Base.__getattribute__ = lambda self, name: 6
        self.expect(readers, leaf, "6")

    def test_an_instance_too_small_for_a_later_slot(self):
        class Growing:
            value = 0

        readers, early = self.readers(), [Growing() for _ in range(3)]
        for number in range(12):
            setattr(Growing(), f"name{number}", number)
        late = Growing()
        late.value = 1
        self.expect(readers, late, "1")
        self.expect(readers, early[0], "0")

    def test_a_property_initialised_again(self):
        class Holder:
            value = property(lambda self: 1)

        def read(holder):
            return holder.value

        self.assertEqual(heat(read, Holder()), 1)
        vars(Holder)["value"].__init__(lambda self: 2)
        self.assertEqual(read(Holder()), 2)

    def test_a_class_method_through_an_instance(self):
        class Base:
            name = classmethod(lambda cls: cls.__name__)

        class Leaf(Base):
            pass

        def call(it):
            return it.name()

        leaf = Leaf()
        self.assertEqual((heat(call, leaf), heat(call, Base()), heat(call, Leaf)), ("Leaf", "Base", "Leaf"))
        vars(Base)["name"].__init__(lambda cls: "again")
        self.assertEqual((call(leaf), heat(call, Leaf), heat(call, leaf)), ("again",) * 3)
        leaf.name = lambda: "own"
        self.assertEqual((call(leaf), call(Leaf())), ("own", "again"))

    def test_stores_to_an_instance_that_has_a_dict(self):
        def store(it, value):
            it.value = value

        for instance in Greeter(), ValueError(), lambda: None:
            heat(store, instance, 1)
            attributes = vars(instance)
            heat(store, instance, 2)
            instance.__dict__ = {}
            store(instance, 3)
            self.assertEqual((attributes["value"], vars(instance)), (2, {"value": 3}))

    def test_class_and_built_in_getters(self):
        class Proxy:
            __class__ = int

        def name_of(value):
            return value.__class__.__name__

        values = [Greeter(), 1, 2.5, "text", Greeter, Proxy()]
        for _ in range(HOT):
            names = [name_of(value) for value in values]
        self.assertEqual(names, ["Greeter", "int", "float", "str", "type", "int"])
        self.addCleanup(setattr, Greeter, "__name__", "Greeter")
        Greeter.__name__ = "Renamed"
        self.assertEqual(name_of(values[0]), "Renamed")

    def test_super_after_the_base_changes(self):
        class Base:
            def size(self):
                return 1

        class Derived(Base):
            def size(self):
                return super().size() + 1

        self.assertEqual(heat(Derived().size), 2)
        Base.size = lambda self: 10
        self.assertEqual(Derived().size(), 11)


if __name__ == "__main__":
    unittest.main()
