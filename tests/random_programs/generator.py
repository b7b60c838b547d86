"""Writes random programs that stay hot, mostly well typed, and bounded in time and size.

A variable's first letter is its kind: integer, float, string, list, dict, object or anything. In a template, a letter
in braces is an expression of that kind, and a capital one is a variable.
"""

import random
import re
from pathlib import Path

PRELUDE = (Path(__file__).parent / "prelude.py").read_text()
PARAMETERS = "i0, f0, s0, l0, d0, o0"
LOCALS = "i1, i2, f1, s1, l1, d1, o1, a0, a1 = 1, -7, 0.5, 'xy', [4, 5], {'a': 5, 'b': 2}, Child(2), None, 0"
CONSTANTS = {
    "i": ["0", "1", "2", "-3", "7", "255", "SCALE", "(2**61)", "counter"],
    "f": ["0.5", "-2.25", "3.0", "1e30"],
    "s": ["'a'", "'b'", "'abc'", "'é'"],
    "a": ["None", "True", "(1, 'a')"],
}
CALL = "({i}, {f}, {s}, {l}, {d}, {o})"
EXPRESSIONS = {
    "i": """({i} + {i}) | ({i} - {i}) | ({i} * {i}) | ({i} // ({i} or 1)) | ({i} % 7) | ({i} % {i}) | ({i} & {i})
        | ({i} ^ {i}) | ({i} >> {i} % 70) | ({i} << {i} % 9) | (-{i}) | (~{i}) | abs({i}) | min({i}, {i})
        | max({i}, {i}) | int({f}) | len({l}) | len({s}) | len({d}) | {l}[{i} % 2] | {l}[-1] | {l}[{i}] | {d}['a']
        | {d}.get({k}, 0) | {d}.setdefault({k}, 3) | {o}.x | {o}.y | {o}.unit | {o}.double | {o}.total() | {O}.z
        | {o}.total({i}, times={i}) | {o}.half({i}) | ({i} if {b} else {i}) | ({b} + {b}) | ord({s}[0])
        | sum(x * {I} for x in {l}) | sum(x for x in {e} if x) | spread({i}, {i}, key={i}) | spread(*{l}, k={i})
        | (lambda x, y=2: x + y + {I})({i}) | Vector({i})({i}, k=1) | len(Vector({i})) | Vector({i})[{i} % 3]
        | tick() | {s}.find({s}) | ({i}, {a})[0] | getattr({o}, 'z', 0) | next(iter({e}), 0) | Tracked({i}).number""",
    "f": """({f} + {f}) | ({f} - {i}) | ({f} * {f}) | ({f} / {f}) | ({i} / 4) | ({f} % 3) | ({f} // 2) | (-{f})
        | abs({f}) | float({i}) | math.sqrt(abs({f})) | math.sin({f}) | ({f} ** 2) | max({f}, {f})
        | ({f} if {b} else {i})""",
    "s": """({s} + {s}) | {s}[{i} % 2] | {s}[-1] | {s}[{i}] | {s}[1:] | {s}[:{i}] | {s}[::-1] | str({i}) | {s}.upper()
        | ('%s:%d' % ({s}, {i})) | f'{{I}}{{S}!r}' | '-'.join(str(x) for x in {e}) | chr({i} % 300)
        | type({a}).__name__ | ({s} or {s}) | ({s} and {s}) | ({s} if {b} else {s}) | max({s}, {s})
        | {d}.get('none', {s}) | getattr({l}, 'name', {s}) | {s}.encode()[1:].decode('latin-1')""",
    "l": """[{i}, {i}] | {l}[:] | {l}[{i}:] | {l}[:{i}] | {l}[::-1] | ({l} + {l}) | list({e}) | sorted({l})
        | [x + {I} for x in {e}] | [x for x in {e} if x & 1] | [*{l}, {i}] | list(tuple(x for x in {l}))""",
    "d": "{'a': {i}, {k}: {i}} | dict({d}) | {x: {I} for x in {e}} | {**{d}, 'c': {i}} | collections.Counter({d})",
    "o": """Point({i}) | Point({i}, y={i}) | Child({i}) | Slotted({i}) | Lenient({i}) | Vector({i}) | {o}.moved({i})
        | {o}.make({i}) | (Vector({i}) + {o}) | (Vector({i}) * {i}) | (-Vector({i})) | KINDS[{i} % 11]({i})""",
    "b": """({i} < {i}) | ({i} == {i}) | ({f} >= {f}) | ({i} <= {f}) | ({s} == {s}) | ({s} != 'a') | ({s} < {s})
        | ({a} is None) | ({O} is {O}) | ({o} == {o}) | ({a} != {a}) | (not {a}) | ({b} and {b}) | ({b} or {b})
        | ({b} & {b}) | ({k} in {d}) | ({i} not in {l}) | ({s} in {s}) | ({k} in {1, 2, 'a'}) | ({k} in (1, 'b'))
        | ({i} in Vector(1)) | isinstance({a}, int) | isinstance({o}, Point) | isinstance({a}, (str, Vector))
        | isinstance({o}, Vector) | hasattr({o}, 'z') | any(x > {I} for x in {e}) | all(x for x in {l})
        | (({i}, {s}) == ({i}, {s})) | bool(Vector({i}) < {o}) | (0 < {i} < 9) | bool({o})""",
    "k": "({i} % 4) | {s}[:1] | 'a' | ({i} % 2, 'b')",
    "e": """{l} | range({i} % 5) | range(6, {i} % 4, -2) | ({i}, {i}) | {d}.values() | reversed({l})
        | Countdown({i} % 4) | Vector({i}) | (x + 1 for x in {l}) | {1, 2, {i} % 5} | map(abs, {l})""",
    "a": """{i} | {f} | {s} | {l} | {d} | {o} | {b} | Tracked({i}) | (Tracked({i}), {a}) | ({i}, {f}) | ({a} or {a})
        | range({i} % 9) | {o}.total""",
}
STATEMENTS = """{I} = {i} % 1000 | {I} += {i} % 100 | {I} = {i} % 2**66 | {F} = {f} | {F} -= {f} | {S} = {s}[:12]
    | {L} = {l}[:8] | {D} = {d} | {O} = {o} | {A} = {a} | {A} = {a} | {I}, {I} = {i} % 99, {I} | {I}, *{L} = {l}[:8]
    | {A}, {A} = {a}, {a} | {L}[{i} % 2] = {i} % 99 | {L}[:2] = {l}[:2] | {L}.append({i} % 99); del {L}[8:]
    | {L}.insert(1, {L}.pop()) | {D}[{k}] = {i} % 99 | {D}.pop({k}, None) | {O}.x = {i} % 99 | {O}.y += 1
    | {O}.z = {i} % 9 | {O}.held = {a} | note({a}) | note({a}, {a}) | tick() | {S} += 'z'; {S} = {S}[-9:]
    | {S} = {S} or {s}[:12] | {S} = {S} if {b} else {S} | {S} = {D}.get('none', {S}) | {S}, {S} = {S}[1:], {S}"""
RARE_STATEMENTS = """del {A} | del {O}.y | caller() | raise KeyError({i}) | assert {b}, {s} | {O}.__class__ = Lenient
    | {L}.clear() | locals()"""
HEADERS = """if {b}: | if {b}: | if {a}: | for {I} in {t}: | for {I} in {t}: | for {I}, {I} in enumerate({t}):
    | for {I}, {I} in zip({t}, {t}): | for {A}, {I} in dict({d}).items(): | for {S} in {s}[:4]: | for {A} in dict({d}):
    | with Guard({b}) as {I}: | try: | try: | while:"""

MAY_FAIL = re.compile(r"\w\[|\]\[|\.z\b| / |pop\(\)")


def alternatives(text):
    return [" ".join(part.split()) for part in re.split(r"\s\|\s", text)]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = {"def": [], "generator": [], "async def": []}
        self.kind = "def"
        self.calls_left = 0
        # A program uses few templates, so that each is met in many settings and few of its runs fail.
        self.templates = {kind: self.some(alternatives(text)) for kind, text in EXPRESSIONS.items()}

    def some(self, options):
        return self.random.sample(options, self.random.randint(min(3, len(options)), len(options)))

    def chance(self, probability):
        return self.random.random() < probability

    def variable(self, kind):
        return kind + self.random.choice("012" if kind == "i" else "01")

    def fill(self, template, depth=2):
        def part(match):
            kind = match[1]
            return self.variable(kind.lower()) if kind.isupper() else self.expression(kind, depth)

        return re.sub(r"\{([a-zA-Z])\}", part, template)

    def call(self, kind):
        if self.calls_left and self.functions[kind]:
            self.calls_left -= 1
            return self.fill(self.random.choice(self.functions[kind]) + CALL, 0)

    def expression(self, kind, depth):
        if kind == "t":
            # A loop's body may make a list longer, or change a dict's keys, after which Python does not say what the
            # loop sees. So the loop takes a copy.
            source = self.chance(0.4) and self.call("generator") or self.expression("e", 1)
            source = re.sub(r"^(d\d)(?=\.values\(\)$)", r"dict(\1)", source)
            return f"{source}[:]" if re.fullmatch(r"l\d", source) else source
        if self.chance(0.002):
            kind = "a"
        if kind in "ifsldoa" and (depth <= 0 or self.chance(0.35)):
            return (
                self.random.choice(CONSTANTS[kind]) if kind in CONSTANTS and self.chance(0.3) else self.variable(kind)
            )
        # All of this program's own templates may be recursive.
        templates = self.templates[kind] if depth > -3 else alternatives(EXPRESSIONS[kind])
        return self.fill(self.random.choice(templates), depth - 1)

    def statement(self, is_in_loop):
        if self.chance(0.04):
            leaving = ["break", "continue"] * is_in_loop + ["return {i}"]
            return self.fill(f"if {{b}}: {self.random.choice(alternatives(RARE_STATEMENTS) + leaving * 2)}")
        if self.chance(0.2):
            for kind, forms in self.random.sample(self.ways_to_call(), 1):
                if call := self.call(kind):
                    return self.fill(self.random.choice(forms)).replace("CALL", call)
        if self.kind != "def" and self.chance(0.2):
            return self.fill("yield {i} % 99" if self.kind == "generator" else "{A} = await Pause()")
        return self.fill(self.random.choice(alternatives(STATEMENTS)))

    def ways_to_call(self):
        delegation = ["{A} = yield from CALL"] * 3 * (self.kind == "generator")
        return [
            ("def", ["{I} = CALL % 1000", "note(CALL)"]),
            ("generator", ["{L} = list(CALL)[:8]", "{I} = sum(CALL)", "{A} = CALL; note(next({A}, 0))", *delegation]),
            ("async def", ["{I} = await CALL % 1000" if self.kind == "async def" else "note(drive(CALL))"]),
        ]

    def block(self, depth, is_in_loop=False):
        lines = []
        for _ in range(self.random.randint(1 + depth, 2 + 3 * depth)):
            if not depth or not self.chance(0.35):
                statement = self.statement(is_in_loop)
                is_guarded = self.chance(0.5 if MAY_FAIL.search(statement) else 0.02)
                lines += ["try:", f"    {statement}", "except Exception:", "    tick()"] if is_guarded else [statement]
                continue
            header = self.fill(self.random.choice(alternatives(HEADERS)))
            is_loop = header.startswith(("for", "while"))
            if header.startswith("while"):
                lines.append(f"w{depth} = 3")
                header = self.fill(f"while (w{depth} := w{depth} - 1) and {{b}}:")
            lines += [header, *self.block(depth - 1, is_in_loop or is_loop)]
            if header == "try:":
                handlers = ["except Exception as error:", "except (KeyError, IndexError) as error:", "finally:"]
                lines.append(handler := self.random.choice(handlers))
                # A generator that yields while it is closed leaves a cycle in CPython, and none in Krait.
                kind = self.kind
                self.kind = "def" if (kind, handler) == ("generator", "finally:") else kind
                lines += ["    blame(error)"] * (handler != "finally:" and self.chance(0.5)) + self.block(0)
                self.kind = kind
            elif not header.startswith("with") and self.chance(0.3):
                lines += ["else:", *self.block(0, is_in_loop)]
        return [f"    {line}" for line in lines]

    def function(self, name, kind):
        self.kind, self.calls_left = kind, 2
        is_small = self.chance(0.3)
        lines = [f"{'def' if kind == 'generator' else kind} {name}({PARAMETERS}):", f"    {LOCALS}"]
        lines += self.block(0 if is_small else 2) + ["    yield i1"] * (kind == "generator")
        self.functions[kind].append(name)
        return "\n".join([*lines, self.fill("    return {i}"), ""])

    def program(self):
        kinds = self.random.choices(list(self.functions), [2, 2, 1], k=self.random.randint(1, 4))
        functions = [self.function(f"function{index}", kind) for index, kind in enumerate([*kinds, "def"])]
        patches = {self.random.randrange(500, 2500): self.random.randrange(20) for _ in range(self.random.randrange(5))}
        classes = self.random.choices(range(11), k=self.random.choice([1, 2, 12]))
        start = f"run(function{len(kinds)}, 2200, {classes}, {self.random.randrange(1000, 2300)})"
        ending = [f"due_patches.update({patches})", start, "note = lambda *values: None", ""]
        return "\n".join([PRELUDE, *functions, *ending])
