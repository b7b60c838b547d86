"""Data crossing between Python and extensions written in C (markupsafe, ujson) and Cython (msgpack)."""

import collections
import copy
import datetime
import decimal
import gc
import inspect
import io
import os
import random
import re
import subprocess
import sys
import traceback
import unittest
import weakref

import markupsafe._speedups
import msgpack
import msgpack._cmsgpack
import msgpack.fallback
import ujson

# Either side of the limits of shared integers, 30-bit digits, tags and C's types.
INTEGERS = [sign * (2**bits + step) for sign in (1, -1) for bits in (0, 8, 30, 60, 62) for step in (-1, 0, 1)]
FLOATS = [0.0, -0.0, 1.5, -2.25e-3, 1e-300, 1e300]
LEAVES = [*INTEGERS, 2**63 - 1, 2**64 - 1, -(2**63), *FLOATS, None, True, False, "", "plain", "é", "€", "\U0001f40d"]
CODECS = [(ujson.dumps, ujson.loads), (msgpack.packb, msgpack.unpackb)]


def nested(choose, depth=4):
    if depth == 0 or choose.random() < 0.25:
        return choose.choice(LEAVES)
    items = [nested(choose, depth - 1) for _ in range(choose.randrange(5))]
    return items if choose.random() < 0.6 else {f"key{index}": item for index, item in enumerate(items)}


def containers(value):
    if isinstance(value, (list, dict)):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def mutate(choose, value):
    target, item = choose.choice(list(containers(value))), nested(choose, 2)
    if isinstance(target, dict):
        target[f"key{choose.randrange(6)}"] = item
        return
    at = choose.randrange(len(target) + 1)
    match choose.randrange(5):
        case 0:
            target.append(item)
        case 1:
            target.insert(at, item)
        case 2:
            target[at : at + 2] = [item, at * 1.5]
        case 3:
            target += (at, item)
        case 4:
            target[:] = [each + 0.5 if type(each) is float else each for each in reversed(target)]


def exercise(rounds):
    """Sends everything across in both directions, errors included."""
    choose = random.Random(3)
    for _ in range(rounds):
        data = [nested(choose)]
        for dump, load in CODECS:
            data = load(dump(data))
            mutate(choose, data)
            for function, argument in (dump, [data, object()]), (load, dump(data)[:-1]):
                try:
                    function(argument)
                except TypeError, ValueError:
                    pass
        unpacker = msgpack.Unpacker(object_hook=lambda found: found)
        unpacker.feed(bytearray(msgpack.Packer(default=repr).pack([data, ...])))
        list(unpacker)
        markupsafe.escape(f"<{data}>")


class Crossing(unittest.TestCase):
    def test_the_compiled_modules_are_the_ones_in_use(self):
        self.assertIs(msgpack.Packer, msgpack._cmsgpack.Packer)
        self.assertIs(markupsafe._escape_inner, markupsafe._speedups._escape_inner)

    def test_nested_data_is_mutated_between_crossings(self):
        for dump, load in CODECS:
            choose = random.Random(1)
            for _ in range(40):
                data = [nested(choose)]
                for _ in range(8):
                    before = repr(data)
                    returned = load(dump(data))
                    self.assertEqual((repr(returned), repr(data)), (before, before))
                    data = choose.choice([data, returned])
                    mutate(choose, data)

    def test_msgpack_agrees_with_its_python_version(self):
        choose = random.Random(2)
        for _ in range(100):
            data = nested(choose)
            self.assertEqual(msgpack.packb(data), msgpack.fallback.Packer().pack(data))

    def test_numbers_that_c_has_seen_are_still_numbers(self):
        numbers = [*INTEGERS, *FLOATS]
        seen, table = list(numbers), {number: number for number in numbers}
        msgpack.packb([seen, table])
        for old, new in zip(numbers, seen, strict=True):
            self.assertEqual(
                (new + 1, new * 3, hash(new), str(new), table[new]), (old + 1, old * 3, hash(old), str(old), old)
            )
        self.assertEqual(sorted(seen), sorted(numbers))

    def test_a_hot_loop_reads_and_writes_a_list_that_c_has_seen(self):
        numbers = [index * 0.5 for index in range(500)]
        for _ in range(20):
            for index in range(len(numbers)):
                numbers[index] += index
            self.assertEqual(ujson.loads(ujson.dumps(numbers)), numbers)
        self.assertEqual(numbers, [index * 20.5 for index in range(500)])

    def test_a_callback_changes_a_list_while_c_reads_it(self):
        def replace_the_rest(_):
            data[1:] = [2.5, [2**40]]
            return 1

        for dump, load in CODECS:
            data = [object(), 0, 0]
            self.assertEqual(load(dump(data, default=replace_the_rest)), [1, 2.5, [2**40]])

    def test_hooks_keep_what_c_has_built(self):
        kept = []
        result = msgpack.unpackb(
            msgpack.packb([[1, 1000.5], {"a": 2**40}]), list_hook=lambda items: kept.append(items) or items
        )
        kept[0].append(7)
        self.assertEqual(result, [[1, 1000.5, 7], {"a": 2**40}])

    def test_subclasses_and_other_types(self):
        class Number(int):
            pass

        point = collections.namedtuple("Point", "x y")(1, 2.5)
        ordered = collections.OrderedDict(b=Number(2**35), a=point)
        ordered.move_to_end("b")
        self.assertEqual(list(msgpack.unpackb(msgpack.packb(ordered)).items()), [("a", [1, 2.5]), ("b", 2**35)])
        self.assertEqual(
            ujson.dumps([decimal.Decimal("1.5"), 10**30, {2: 1, 1: 2}], sort_keys=True),
            f'[1.5,{10**30},{{"1":2,"2":1}}]',
        )
        self.assertEqual(ujson.loads(str(-(10**30))), -(10**30))

    def test_buffers(self):
        data = bytearray(b"abcdef")
        self.assertEqual(msgpack.unpackb(msgpack.packb([data, memoryview(data)[1:3]])), [b"abcdef", b"bc"])
        self.assertEqual(msgpack.unpackb(memoryview(b"\x92.\x01.\x02")[::2]), [1, 2])
        data.append(0)
        packer = msgpack.Packer(autoreset=False)
        packer.pack([1, 2])
        with packer.getbuffer() as view:
            self.assertEqual(bytes(view), b"\x92\x01\x02")
            self.assertRaises(BufferError, packer.pack, 3)
        packer.pack(3)
        self.assertEqual(list(msgpack.Unpacker(io.BytesIO(packer.bytes()), read_size=2)), [[1, 2], 3])

    def test_datetimes(self):
        zone = datetime.timezone(datetime.timedelta(hours=-3))
        moment = datetime.datetime(2024, 2, 29, 23, 59, 58, 123456, zone)
        returned = msgpack.unpackb(msgpack.packb(moment, datetime=True), timestamp=3)
        self.assertEqual((returned, returned.tzinfo), (moment, datetime.UTC))

    def test_escaping_at_every_width(self):
        for letter in "a", "é", "€", "\U0001f40d":
            self.assertEqual(markupsafe.escape(f"<{letter}&'>"), f"&lt;{letter}&amp;&#39;&gt;")


class Classes(unittest.TestCase):
    def test_a_python_subclass_of_a_cython_class(self):
        class Mixin:
            def twice(self, value):
                return self.pack(value) * 2

        class Custom(Mixin, msgpack.Packer):
            def __init__(self, label):
                super().__init__(use_single_float=True, default=lambda _: self.label)
                self.label = label

        packer = Custom(1.5)
        self.assertEqual(packer.twice(object()), b"\xca?\xc0\x00\x00" * 2)
        reference = weakref.ref(packer)
        del packer
        gc.collect()
        self.assertIsNone(reference())

    def test_misuse_raises(self):
        self.assertRaises(TypeError, object.__new__, msgpack.Packer)
        self.assertRaises(TypeError, setattr, msgpack.Packer, "extra", 1)
        self.assertRaises(TypeError, copy.copy, msgpack.Packer())
        self.assertRaisesRegex(TypeError, "missing required argument 'obj'", ujson.dumps)
        self.assertRaisesRegex(TypeError, "unexpected keyword argument 'indnt'", ujson.dumps, 1, indnt=2)
        self.assertRaises(OverflowError, msgpack.packb, 2**64)
        self.assertRaises(ujson.JSONDecodeError, ujson.loads, "[1,")

    def test_cycles_are_refused(self):
        loop = [1.5]
        loop.append(loop)
        self.assertRaises(OverflowError, ujson.dumps, loop)
        self.assertRaises(ValueError, msgpack.packb, loop)

    def test_tracebacks_show_cython_lines(self):
        try:
            msgpack.packb(object())
        except TypeError as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
        self.assertEqual(last.filename, "msgpack/_packer.pyx")
        self.assertGreater(last.lineno, 1)

    def test_introspection(self):
        self.assertTrue(inspect.isbuiltin(ujson.dumps))
        self.assertEqual((ujson.dumps.__name__, ujson.dumps.__module__), ("dumps", "ujson"))
        self.assertEqual(list(inspect.signature(msgpack.Packer.pack).parameters), ["self", "obj"])


class Leaks(unittest.TestCase):
    def test_the_heap_does_not_grow(self):
        def blocks_after(rounds):
            exercise(rounds)
            gc.collect()
            return sys.getallocatedblocks()

        settled = blocks_after(300)
        self.assertLess(blocks_after(300) - settled, 100)

    @unittest.skipUnless(hasattr(sys.implementation, "_krait"), "CPython counts only in debug builds")
    def test_what_is_left_at_exit_does_not_depend_on_the_work_done(self):
        def left_after(rounds):
            command = [sys.executable, "-X", "showrefcount", "-X", "jit=off", __file__, "--exercise", str(rounds)]
            environment = os.environ | {"PYTHONHASHSEED": "1"}
            report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
            return [int(count) for count in re.findall(r"\d+", report)]

        (references, blocks), (later_references, later_blocks) = left_after(300), left_after(900)
        self.assertEqual(references, later_references)
        # Which names the cache of attribute lookups still holds depends on their addresses. A leak would be 600.
        self.assertLess(later_blocks - blocks, 30)


if __name__ == "__main__":
    if "--exercise" in sys.argv:
        exercise(int(sys.argv[-1]))
    else:
        unittest.main()
