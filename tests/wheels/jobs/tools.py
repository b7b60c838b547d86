"""Tools for programmers."""

import os
import subprocess
import tempfile
import textwrap
from pathlib import Path


def black_job():
    import black

    source = Path(textwrap.__file__).with_name("colorsys.py").read_text()
    untidy = "def f(a,b = {'x':1,},*c) :\n  match a:\n    case [1,*r] if(r): return f'{a!r:>{b}}'\n"
    try:
        black.format_str("def f(:", mode=black.Mode())
    except black.InvalidInput as error:
        formatted = black.format_file_contents(source, fast=False, mode=black.Mode(line_length=40))
        return black.format_str(untidy, mode=black.Mode()), "def rgb_to_hls" in formatted, str(error)


def mypy_job():
    import mypy.api

    program = """
        def first[T](items: list[T]) -> T:
            return items[0]
        reveal_type(first([{"a": 1.5}]))
        count: int = first(["a"]).upper()
    """
    return mypy.api.run(["--strict", "--no-site-packages", "--cache-dir", os.devnull, "-c", textwrap.dedent(program)])


def coverage_job():
    import runpy

    import coverage

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "subject.py")).write_text("def f(n):\n    if n:\n        return 1\n    return 2\nf(0)\n")
        measurement = coverage.Coverage(data_file=None, branch=True, include=[str(path)])
        measurement.set_option("run:core", "ctrace")
        with measurement.collect():
            runpy.run_path(str(path))
        core = dict(measurement.sys_info())["core"]
        return core, measurement.analysis2(str(path))[1:], sorted(measurement.get_data().arcs(str(path)))


def cffi_job():
    import cffi

    ffi = cffi.FFI()
    ffi.cdef("""
        typedef struct { int quot, rem; } div_t;
        div_t div(int, int);
        int snprintf(char *, size_t, const char *, ...);
        void qsort(void *, size_t, size_t, int (*)(int *, int *));
        int pthread_create(unsigned long *, void *, void *(*)(void *), void *);
        int pthread_join(unsigned long, void **);
    """)
    c, numbers, text, seen = ffi.dlopen(None), ffi.new("int[]", [5, -2, 9, 0]), ffi.new("char[20]"), []
    c.qsort(numbers, 4, ffi.sizeof("int"), ffi.callback("int(int *, int *)", lambda left, right: left[0] - right[0]))
    c.snprintf(text, 20, b"%d %.2f", ffi.cast("int", c.div(17, 5).rem), ffi.cast("double", 2.5))
    body = ffi.callback("void *(void *)", lambda handle: seen.append(ffi.from_handle(handle)) or ffi.NULL)
    for number in range(3):
        c.pthread_create(thread := ffi.new("unsigned long *"), ffi.NULL, body, handle := ffi.new_handle([number]))
        c.pthread_join(thread[0], ffi.NULL)
        del handle
    return list(numbers), ffi.string(text), seen, bytes(ffi.buffer(numbers))


def psutil_job():
    import psutil

    with subprocess.Popen(["sleep", "60"]) as child:
        process = psutil.Process(child.pid)
        process.nice(19)
        process.cpu_affinity(allowed := process.cpu_affinity()[:1])
        facts = [process.nice(), process.cpu_affinity() == allowed, process.ppid() == os.getpid()]
        child.kill()
    return facts, psutil.net_if_addrs()["lo"][0].address, psutil.net_if_stats()["lo"].mtu


def wrapt_job():
    import inspect

    import wrapt

    @wrapt.decorator
    def logged(wrapped, instance, args, kwargs):
        return type(instance).__name__, wrapped(*args, **kwargs)

    class Account:
        @logged
        def add(self, amount=1):
            return amount + 1

    proxy = wrapt.ObjectProxy([3, 1])
    proxy += [2.5]
    return Account().add(amount=2), str(inspect.signature(Account.add)), sorted(proxy), isinstance(proxy, list)
