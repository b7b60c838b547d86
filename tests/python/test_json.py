"""The native scanner and encoder agree with the json package's own Python ones."""

import enum
import json
import json.scanner
import random
import unittest


def random_value(generator, depth=0):
    text = "".join(generator.choices('ab"\\/\n\0\x7f\xe9\u20ac\U0001f600\ud800 ', k=generator.randrange(5)))
    scalars = [None, True, False, 0, -7, 10**17, -(10**30), 0.5, -1e300, float("inf"), text]
    if depth > 3 or generator.random() < 0.4:
        return generator.choice(scalars)
    items = [random_value(generator, depth + 1) for _ in range(generator.randrange(4))]
    return items if generator.random() < 0.5 else {generator.choice(scalars): item for item in items}


class JsonTests(unittest.TestCase):
    def test_agrees_with_python(self):
        generator, reference = random.Random(1), json.JSONDecoder()
        reference.parse_string = json.decoder.py_scanstring
        reference.scan_once = json.scanner.py_make_scanner(reference)
        for _ in range(300):
            value = random_value(generator)
            encoder = json.JSONEncoder(ensure_ascii=generator.random() < 0.5, indent=generator.choice([None, 0, 2]))
            text = encoder.encode(value)
            self.assertEqual(text, "".join(encoder.iterencode(value)))
            self.assertEqual(json.loads(text), reference.decode(text))

    def test_errors_say_where(self):
        for text, message, position in [
            ('["a', "Unterminated string starting at", 1),
            ('"\\u12"', "Invalid \\uXXXX escape", 2),
            ("[1,]", "Illegal trailing comma before end of array", 2),
            ('{"a" 1}', "Expecting ':' delimiter", 5),
            ("[1.]", "Expecting ',' delimiter", 2),
            ("[-]", "Expecting value", 1),
        ]:
            with self.assertRaises(json.JSONDecodeError) as caught:
                json.loads(text)
            self.assertEqual((caught.exception.msg, caught.exception.pos), (message, position))

    def test_subclasses_of_numbers_are_written_as_numbers(self):
        size = enum.IntEnum("Size", ["SMALL"]).SMALL
        self.assertEqual(json.dumps({size: size}), '{"1": 1}')

    def test_depth_and_cycles(self):
        self.assertRaises(RecursionError, json.loads, "[" * 5_000_000)
        cycle = []
        cycle.append(cycle)
        self.assertRaisesRegex(ValueError, "Circular", json.dumps, cycle)
        for _ in range(40):
            cycle[0] = [cycle[0]]
            self.assertRaisesRegex(ValueError, "Circular", json.dumps, cycle)
            self.assertRaisesRegex(ValueError, "Circular", json.dumps, [[[cycle[0]] * 2]])

    def test_equal_keys_of_a_document_are_one_string(self):
        row = {f"{'é' * (number % 100)}{number}": {"nested": number} for number in range(3000)}
        first, second = json.loads(json.dumps([row, row], ensure_ascii=False))
        self.assertEqual((first, second), (row, row))
        self.assertEqual([*map(id, first)], [*map(id, second)])
