"""Each kind of attribute access, tests of class, and imports."""

import abc
import collections
import enum
import functools
import importlib.util
import math
import sys
import threading
import types
import weakref
from collections.abc import Mapping

from . import SIZES, cases


class Descriptor:
    def __get__(self, instance: object, owner: type) -> int:
        return 1

    def __set__(self, instance: object, value: int) -> None:
        pass


class Plain:
    shared, described = 1, Descriptor()
    computed = property(lambda self: self.x, lambda self, value: None)
    cached = functools.cached_property(lambda self: 1)

    def __init__(self) -> None:
        self.x = 1

    def method(self) -> None:
        pass


class Slotted:
    __slots__ = ("x",)

    def __init__(self) -> None:
        self.x = 1


class Dynamic:
    def __getattr__(self, name: str) -> str:
        return name

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


class Intercepting(Plain):
    def __getattribute__(self, name: str) -> object:
        return object.__getattribute__(self, name)


class Abstract(abc.ABC):
    pass


Colour, Pair = enum.Enum("Colour", "RED GREEN"), collections.namedtuple("Pair", "left right")


@cases()
def attributes() -> None:
    plain, slotted, dynamic, intercepting, opened = Plain(), Slotted(), Dynamic(), Intercepting(), Plain()
    space, local, pair, number, name = types.SimpleNamespace(x=1), threading.local(), Pair(1, 2), 1j, "x"
    reference, proxy, _ = weakref.ref(plain), weakref.proxy(plain), vars(opened)
    plain.x
    plain.x = name
    plain.y = name
    plain.shared
    plain.method
    plain.computed
    plain.computed = name
    plain.described
    plain.described = name
    plain.cached
    plain.__class__.__name__
    opened.x
    opened.x = name
    opened.__dict__
    slotted.x
    slotted.x = name
    dynamic.missing
    dynamic.x = name
    intercepting.x
    space.x
    local.x = name
    pair.left
    number.imag
    proxy.x
    reference()
    weakref.ref(opened)
    Plain.shared
    Abstract.counter = name
    Colour.RED.value
    math.pi
    getattr(plain, name)
    getattr(plain, "missing", None)
    hasattr(plain, "missing")
    setattr(plain, name, 1)
    (setattr(plain, "z", 1), delattr(plain, "z"))
    vars(Plain())
    dir(plain)
    sys._getframe().f_code.co_name


@cases()
def classes() -> None:
    plain, mapping = Intercepting(), {"x": 1}
    type(mapping)
    isinstance(plain, Plain)
    isinstance(mapping, Plain)
    isinstance(mapping, (int, str, dict))
    isinstance(mapping, int | dict)
    isinstance(mapping, Mapping)
    isinstance(mapping, Abstract)
    issubclass(Intercepting, Plain)
    match plain:
        case Slotted() | Plain(x=1):
            pass
    match mapping:
        case [_] | {"x": 1}:
            pass


@cases(n=SIZES)
def many_classes(n: int) -> None:
    kinds = [type("Kind", (Plain,), {}) for _ in range(20)]
    things, names = [kinds[index % 20]() for index in range(n)], [f"name{index}" for index in range(n)]
    [thing.x for thing in things]
    [thing.method() for thing in things]
    [setattr(thing, name, 1) for thing in [Plain()] for name in names]


@cases()
def imports() -> None:
    import math  # noqa: F401, I001
    import os.path  # noqa: F401
    from os import sep  # noqa: F401
    from . import cases  # noqa: F401

    importlib.import_module("os.path")
    (importlib.import_module("colorsys"), sys.modules.pop("colorsys"))
    importlib.util.find_spec("no_such_module")
