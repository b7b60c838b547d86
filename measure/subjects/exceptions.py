"""Raising, catching and reporting exceptions."""

import contextlib
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from . import cases


class Failure(Exception):
    def __init__(self, code: int) -> None:
        super().__init__("failed", code)
        self.code = code


def caught(function: Callable[[Any], object], argument: object) -> Any:
    try:
        function(argument)
    except Exception as error:
        return error


def fail(depth: int) -> None:
    if depth:
        fail(depth - 1)
    raise ValueError("failed")


def clean_up(depth: int) -> None:
    try:
        clean_up(depth - 1) if depth else fail(0)
    finally:
        depth = 0


def translate(depth: int) -> None:
    try:
        fail(depth)
    except ValueError as error:
        raise Failure(1) from error


warnings.filterwarnings("ignore", "unheard")


@cases()
def exceptions() -> None:
    empty, word = {}, "word"
    ValueError(word)
    try:
        raise ValueError
    except ValueError:
        pass
    try:
        raise Failure(1)
    except (KeyError, Failure) as error:
        str(error)
    try:
        empty[word]
    except KeyError:
        sys.exc_info()
    try:
        word[9]
    except IndexError:
        pass
    try:
        word.missing
    except AttributeError:
        pass
    try:
        next(iter(empty))
    except StopIteration:
        pass
    try:
        raise ExceptionGroup(word, [KeyError(), ValueError()])
    except* KeyError:
        pass
    except* ValueError:
        pass
    with contextlib.suppress(KeyError):
        del empty[word]
    caught(int, word)
    caught(len, 1)
    caught(open, "/no/such/file")
    caught(translate, 0)
    warnings.warn("unheard")


@cases(n=(2, 50, 500))
def unwinding(n: int) -> None:
    error = caught(fail, n)
    caught(fail, n)
    caught(clean_up, n)
    traceback.format_exception(error)
