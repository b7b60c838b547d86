"""The interactive prompt."""

import codeop
import itertools
import linecache
import os
import sys
from types import CodeType


def report(error: BaseException) -> None:
    """Show an exception as one that has ended a program, without this module's frames."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, "codeop"):
        traceback = traceback.tb_next
    sys.last_exc = sys.last_value = error.with_traceback(traceback)
    sys.last_type, sys.last_traceback = type(error), traceback
    sys.excepthook(type(error), error, traceback)


def read_line(prompt: object) -> str:
    sys.stdout.flush()
    sys.stderr.write(str(prompt))
    sys.stderr.flush()
    return sys.stdin.readline()


def read_statement(compiler: codeop.CommandCompiler, filename: str) -> CodeType | None:
    """Return None at the end of the input."""
    source = ""
    while (line := read_line(sys.ps2 if source else sys.ps1)) or source:
        source += line
        code = compiler(source.removesuffix("\n") if line else source + "\n", filename)
        if not code and not line:
            code = compile(source, filename, "single")
        if code:
            linecache._register_code(code, source, "<stdin>")  # type: ignore[attr-defined]
            return code
    return None


def run_basic() -> None:
    """Read and run statements until the input ends."""
    vars(sys).setdefault("ps1", ">>> ")
    vars(sys).setdefault("ps2", "... ")
    compiler = codeop.CommandCompiler()
    for count in itertools.count():
        try:
            if not (code := read_statement(compiler, f"<stdin-{count}>")):
                break
            exec(code, vars(sys.modules["__main__"]))
        except SystemExit:
            raise
        except BaseException as error:
            report(error)
    sys.stderr.write("\n")


def run(with_startup_file: bool) -> None:
    """Prepare the session as the user's settings ask, and run the best prompt that the terminal allows."""
    settings: dict[str, str] = {} if sys.flags.ignore_environment else dict(os.environ)
    if with_startup_file and (path := settings.get("PYTHONSTARTUP")):
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec"), vars(sys.modules["__main__"]))
        except Exception as error:
            report(error)
    if not sys.stdin.isatty() or settings.get("PYTHON_BASIC_REPL"):
        return run_basic()
    getattr(sys, "__interactivehook__", lambda: None)()
    __import__("_pyrepl.main").main.interactive_console(
        mainmodule=sys.modules["__main__"], quiet=False, pythonstartup=False
    )
