"""Calls every native function, class and method with awkward arguments.

A seed picks one callable. Arguments that pass its checks of types are kept and varied, so that calls reach its body.
"""

import fnmatch
import functools
import importlib
import random
import re
import sys
import types

import awkward

CALLS = 150
# These signal, end or start processes and threads, or reach the network, raw memory or the system's settings.
LEFT_OUT = """
    _ctypes.* _posixsubprocess.* _posixshmem.* _multiprocessing.* syslog.* fcntl.* _signal.* faulthandler.* _test*
    resource.setrlimit resource.prlimit time.clock_settime* builtins.breakpoint sys.breakpointhook
    posix.abort posix._exit posix.exec* posix.*fork* posix.*kill* posix.*spawn* posix.system posix.pidfd_* posix.sync
    posix.set* posix.sched_set* posix.nice posix.unshare posix.chroot posix.mknod posix.initgroups posix.login_tty
    _thread.start_* _thread.interrupt_main
    _socket.get*by* _socket.get*info _socket.sethostname *.connect_ex socket.connect *.bind *.listen *.sendto *.sendmsg*
"""
is_left_out = re.compile("|".join(map(fnmatch.translate, LEFT_OUT.split()))).match
HELPERS = "ast codecs functools hashlib json re sqlite3 typing asyncio copyreg warnings _strptime encodings.idna"
NATIVE = [name for name in sys.builtin_module_names if not is_left_out(f"{name}.")]
SCOPE = vars(awkward) | {name: importlib.import_module(name) for name in NATIVE + HELPERS.split() if name != "builtins"}
SCOPE |= {"ET": importlib.import_module("xml.etree.ElementTree"), "types": types}
UNINTERESTING = {*dir(object), "__module__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"}
INTERESTING = {"__init__", "__repr__", "__str__", "__hash__", "__eq__", "__lt__", "__format__", "__reduce_ex__"}
PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, type, types.ModuleType, types.FunctionType)


@functools.cache
def compiled(expression):
    return compile(expression, "<argument>", "eval")


def evaluate(expression):
    return eval(compiled(expression), SCOPE)


@functools.lru_cache
def members(kind):
    names = sorted({*dir(kind)} - UNINTERESTING | INTERESTING)
    return [name for name in names if not any(is_left_out(f"{base.__name__}.{name}") for base in kind.__mro__)]


def subjects():
    """Yields the expression for a receiver, and the name of one of its members."""
    classes = {}
    for module in NATIVE:
        for name, value in sorted(vars(importlib.import_module(module)).items()):
            is_native = isinstance(value, (type, types.BuiltinFunctionType))
            if is_native and not is_left_out(f"{module}.{name}") and name != "__loader__":
                yield f"__import__({module!r})", name
                if isinstance(value, type) and not (module == "_ast" or issubclass(value, BaseException)):
                    classes.setdefault(value, f"__import__({module!r}).{name}")
    for kind, expression in classes.items():
        # An instance that has not been initialised.
        yield f"(lambda C: C.__new__(C))(type('C', ({expression},), {{}}))", None
    for expression in awkward.RECEIVERS:
        yield f"type({expression})", "__call__"
        for name in members(type(evaluate(expression))):
            yield expression, name


class Caller:
    def __init__(self, choice, receiver):
        self.choice, self.receiver, self.depth, self.left = choice, receiver, 0, 0
        SCOPE.update(A=lambda: evaluate(self.argument()), I=lambda: evaluate(choice.choice(awkward.INTEGERS)))
        SCOPE.update(
            another=lambda: evaluate(receiver), any_receiver=lambda: evaluate(choice.choice(awkward.RECEIVERS))
        )
        SCOPE["R"], self.again, self.arguments = None, lambda: None, []

    def argument(self, like=None):
        kinds = [kind for kind in awkward.KINDS if like in kind] or awkward.KINDS
        return self.choice.choice(self.choice.choice(kinds))

    def meddle(self):
        """Shrinks, grows, closes or re-enters the receiver or an argument, in the middle of a call."""
        if self.depth or self.left <= 0 or self.choice.random() < 0.3:
            return
        self.depth, self.left = 1, self.left - 1
        victim = self.choice.choice([SCOPE["R"], SCOPE["R"], *self.arguments])
        try:
            match self.choice.randrange(6):
                case 0 | 1:
                    ending = ["clear", "close", "release", "detach", "truncate", "__init__"]
                    getattr(victim, self.choice.choice([name for name in ending if hasattr(victim, name)][:2]))()
                case 2:
                    victim.extend([0] * 99) if hasattr(victim, "extend") else victim.update(dict.fromkeys(range(99)))
                case 3:
                    self.again()
                case _:
                    self.use(victim)
        except Exception:
            pass
        finally:
            self.depth = 0

    def use(self, value):
        if not isinstance(value, (type, types.ModuleType, types.FunctionType, types.FrameType)):
            member = getattr(value, self.choice.choice(members(type(value))))
            if callable(member):
                member(*[evaluate(self.argument()) for _ in range(self.choice.choice([0, 0, 1, 1, 2]))])

    def vary(self, accepted, keywords):
        """Gives arguments as pairs of a keyword, or `None`, and an expression."""
        choice = self.choice
        if not accepted or choice.random() < 0.25:
            return [(None, self.argument()) for _ in range(choice.choice([0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6]))]
        arguments = list(choice.choice(accepted))
        if keywords and choice.random() < 0.25:
            arguments.append((choice.choice(keywords), self.argument()))
        elif not arguments or choice.random() < 0.2:
            arguments.append((None, self.argument()))
        else:
            keyword, old = arguments[index := choice.randrange(len(arguments))]
            arguments[index] = keyword, self.argument(old if choice.random() < 0.7 else None)
        return arguments

    def call(self, name, arguments, accepted):
        self.left = 0
        if SCOPE["R"] is None or self.choice.random() < 0.7:
            SCOPE["R"] = evaluate(self.receiver)
        receiver, values = SCOPE["R"], [(keyword, evaluate(text)) for keyword, text in arguments]
        self.arguments = [value for keyword, value in values if not keyword]
        name = name or self.choice.choice(members(type(receiver)))
        self.left, is_attribute = 4, hasattr(type(getattr(type(receiver), name, None)), "__set__")
        if is_attribute and len(values) < 3:
            self.again = lambda: setattr(receiver, name, values[0][1]) if values else delattr(receiver, name)
        else:
            keywords = {keyword: value for keyword, value in values if keyword}
            self.again = lambda: getattr(receiver, name)(*self.arguments, **keywords)
        accepted.append(arguments)
        try:
            result = self.again()
        except TypeError:
            accepted.pop()
            raise
        is_changed = is_attribute or name in ("__init__", "__setstate__")
        for value in ([receiver] if is_changed else []) + ([] if type(result) in PLAIN else [result]):
            for use in repr, next, self.use, self.use:
                try:
                    use(value)
                except Exception:
                    pass


def inputs(choice, seed):
    receiver, name = SUBJECTS[seed % len(SUBJECTS)]
    caller, accepted = Caller(choice, receiver), []
    awkward.meddling[0] = caller.meddle
    try:
        keywords = re.findall(r"(\w+)=", getattr(evaluate(receiver), name).__text_signature__)
    except Exception:
        keywords = []
    for _ in range(CALLS):
        arguments = caller.vary(accepted, keywords)
        listed = ", ".join(f"{keyword}={text}" if keyword else text for keyword, text in arguments)
        yield f"({receiver}).{name or '?'}({listed})", functools.partial(caller.call, name, arguments, accepted)


SCOPE.update(A=lambda: 1, I=lambda: 1)
SUBJECTS = list(subjects())
random.Random(0).shuffle(SUBJECTS)
