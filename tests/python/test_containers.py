"""The native modules for containers and iterators, mostly against simple models."""

import bisect
import collections
import csv
import functools
import heapq
import io
import itertools
import operator
import queue
import random
import threading
import unittest


class Collections(unittest.TestCase):
    def test_a_list_repeated_no_times(self):
        for items in [1], [None], [[]], [1, 2]:
            self.assertEqual((items * 0, items * -1), ([], []))

    def test_an_ordered_dict_agrees_with_a_list(self):
        choose, ordered, model = random.Random(1), collections.OrderedDict(), []
        for _ in range(5000):
            key, last = choose.randrange(40), choose.random() < 0.5
            if key not in model:
                ordered[key] = None
                model.append(key)
            elif choose.random() < 0.7:
                ordered.move_to_end(key, last)
                model.remove(key)
                model.insert(len(model) if last else 0, key)
            else:
                self.assertEqual(ordered.popitem(last)[0], model.pop(-1 if last else 0))
            self.assertEqual((list(ordered), list(reversed(ordered))), (model, model[::-1]))

    def test_a_subclass_on_the_right_decides_the_class_of_a_union(self):
        self.assertIs(type({} | collections.OrderedDict()), collections.OrderedDict)
        self.assertIs(({} | collections.defaultdict(int)).default_factory, int)

    def test_a_bounded_deque_agrees_with_a_list(self):
        choose, ring, model = random.Random(2), collections.deque(maxlen=7), []
        for number in range(2000):
            count = choose.randrange(4)
            match choose.randrange(4):
                case 0:
                    ring.extend([number] * count)
                    model = (model + [number] * count)[-7:]
                case 1:
                    ring.appendleft(number)
                    model = [number, *model][:7]
                case 2:
                    ring *= count
                    model = (model * count)[-7:]
                case 3:
                    ring.rotate(-1)
                    model = model[1:] + model[:1]
            self.assertEqual(list(ring), model)

    def test_a_comparison_that_empties_the_container_raises(self):
        class Vandal:
            def __eq__(self, other):
                victim.clear()
                return False

            __lt__ = __eq__

        victim = collections.deque([Vandal(), 1])
        self.assertRaises(RuntimeError, victim.count, 1)
        victim = [Vandal() for _ in range(8)]
        self.assertRaises((RuntimeError, IndexError), heapq.heappop, victim)

    def test_heaps_and_bisection_sort(self):
        choose = random.Random(3)
        items = [(choose.choice([1, 1.0, 2, -0.0, 0.0, 2.5]), choose.randrange(5)) for _ in range(300)]
        heap, inserted = list(items), []
        heapq.heapify(heap)
        for item in items:
            bisect.insort(inserted, item, key=operator.itemgetter(0))
        self.assertEqual([heapq.heappop(heap) for _ in items], sorted(items))
        self.assertEqual(inserted, sorted(items, key=operator.itemgetter(0)))

    def test_a_queue_wakes_every_waiting_thread(self):
        work, done = queue.SimpleQueue(), queue.SimpleQueue()
        threads = [threading.Thread(target=lambda: done.put(work.get())) for _ in range(4)]
        for thread in threads:
            thread.start()
        for number in range(4):
            work.put(number)
        self.assertEqual(sorted(done.get(timeout=30) for _ in threads), [0, 1, 2, 3])
        self.assertRaises(queue.Empty, done.get, timeout=0.001)

    def test_sets_agree_with_dicts_through_growth_and_removal(self):
        generator, members, model = random.Random(1), set(), {}
        for turn in range(3000):
            key = generator.randrange(300)
            if generator.random() < (0.8 if turn // 500 % 2 == 0 else 0.1):
                members.add(key)
                model[key] = None
            elif key % 2 and members:
                del model[members.pop()]
            else:
                members.discard(key)
                model.pop(key, None)
            self.assertEqual(list(members), [member for member in members])
            self.assertEqual(sorted(members.copy()), sorted(model))

    def test_a_set_iterator_sees_a_replacement_further_on(self):
        members, seen = {0, 1}, []
        for member in members:
            seen.append(member)
            if member == 0:
                members.remove(1)
                members.add(5)
        self.assertEqual(seen, [0, 5])

    def test_sorting_what_is_in_order_keeps_ties(self):
        pairs = [(2, "a"), (2, "b"), (1, "c")]
        self.assertEqual(sorted(pairs, key=operator.itemgetter(0), reverse=True), pairs)
        self.assertEqual(sorted([b"a\0", b"a", b"abcdefgh", b"abcdefgh\0", b""])[:3], [b"", b"a", b"a\0"])

    def test_a_list_looks_empty_while_it_is_sorted_and_keeps_its_items(self):
        items, lengths = ["b", "c", "a"], []

        def intrude(item):
            lengths.append(len(items))
            items.append(item * 2)
            return item

        self.assertRaisesRegex(ValueError, "modified during sort", items.sort, key=intrude)
        self.assertEqual((items, lengths), (["a", "b", "c"], [0, 1, 2]))
        self.assertRaises(KeyError, items.sort, key={"a": 2, "b": 1}.__getitem__)
        self.assertEqual(items, ["a", "b", "c"])

    def test_a_list_that_c_first_sees_during_its_sort_is_readable_from_c(self):
        import ctypes

        items = [3000, 1000.5, 2000]
        items.sort(key=lambda item: ctypes.pythonapi.PyList_Size(ctypes.py_object(items)) + item)
        block = ctypes.POINTER(ctypes.py_object).from_address(id(items) + 24)
        self.assertEqual(block[:3], [1000.5, 2000, 3000])

    def test_copies_of_mixed_items_keep_their_objects(self):
        for length in range(40):
            for at in range(length):
                items = list(range(length))
                items[at] = str(1000 + at)
                copies = [items[:], (items + [0])[:-1], [None] * length]
                copies[2][:] = items
                del items
                self.assertEqual([copy[at] for copy in copies], [str(1000 + at)] * 3)


class Iterators(unittest.TestCase):
    def test_arrangements_are_filtered_products(self):
        for size, width in itertools.product(range(5), range(5)):
            rows = list(itertools.product(range(size), repeat=width))
            distinct, ascending = (
                [row for row in rows if len(set(row)) == width],
                [row for row in rows if list(row) == sorted(row)],
            )
            self.assertEqual((len(rows), rows), (size**width, sorted(rows)))
            self.assertEqual(list(itertools.permutations(range(size), width)), distinct)
            self.assertEqual(list(itertools.combinations_with_replacement(range(size), width)), ascending)
            self.assertEqual(
                list(itertools.combinations(range(size), width)), [row for row in ascending if row in distinct]
            )

    def test_islice_agrees_with_slicing(self):
        for bounds in itertools.product([None, 0, 3, 12], [None, 0, 7, 12], [None, 1, 4]):
            self.assertEqual(list(itertools.islice(range(10), *bounds)), list(range(10))[slice(*bounds)])

    def test_a_long_tee_is_released_without_recursion(self):
        ahead, behind = itertools.tee(range(500_000))
        self.assertEqual((sum(ahead), next(behind)), (499_999 * 250_000, 0))
        del behind


class Functions(unittest.TestCase):
    def test_the_least_recently_used_result_goes_first(self):
        calls = []
        remembered = functools.lru_cache(2)(calls.append)
        for key in "abacba":
            remembered(key)
        self.assertEqual((calls, remembered.cache_info()), (list("abcba"), (1, 5, 2, 2)))

    def test_placeholders_of_nested_partials(self):
        gap = functools.Placeholder
        inner = functools.partial(lambda *args, **keywords: (args, keywords), gap, 2, gap, 4, x=1)
        self.assertEqual(functools.partial(inner, gap, 3, y=2)(1, 5, x=0), ((1, 2, 3, 4, 5), {"x": 0, "y": 2}))


class Csv(unittest.TestCase):
    def test_awkward_fields_survive_every_dialect(self):
        choose = random.Random(4)
        rows = [["".join(choose.choices('a€ ,"\\\r\n', k=choose.randrange(5))) for _ in range(3)] for _ in range(200)]
        escaping = {"escapechar": "\\"}
        for options in (
            {},
            {"quoting": csv.QUOTE_ALL},
            escaping | {"doublequote": False},
            escaping | {"quoting": csv.QUOTE_NONE},
        ):
            file = io.StringIO(newline="")
            csv.writer(file, **options).writerows(rows)
            file.seek(0)
            self.assertEqual(list(csv.reader(file, **options)), rows)


if __name__ == "__main__":
    unittest.main()
