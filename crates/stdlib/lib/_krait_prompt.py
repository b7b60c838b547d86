"""The interactive prompt."""

import linecache
import os
import sys
import warnings
from _ast import PyCF_ONLY_AST
from codeop import PyCF_ALLOW_INCOMPLETE_INPUT, PyCF_DONT_IMPLY_DEDENT  # type: ignore[attr-defined]
from collections.abc import Callable
from contextlib import suppress

FUTURE_FLAGS = 0x1FE0000


def attempt(action: Callable[[], object], heading: str = "") -> None:
    """Show what an action raises as an exception that has ended a program, without this module's frames."""
    try:
        action()
        return
    except SystemExit:
        raise
    except BaseException as error:
        failure = error
    traceback = failure.__traceback__
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    flush_output()
    write(heading)
    sys._report_uncaught(failure.with_traceback(traceback))  # type: ignore[attr-defined]


def flush_output() -> None:
    for name in "stderr", "stdout":
        with suppress(Exception):
            getattr(sys, name).flush()


def write(text: str) -> None:
    """The prompt talks to the process's own stream, whatever a program has done to sys.stderr."""
    with suppress(OSError):
        os.write(2, text.encode(errors="backslashreplace"))


def read_line(prompt_name: str) -> str:
    """Return nothing once the input has ended or cannot be read."""
    flush_output()
    prompt = ""
    with suppress(Exception):
        prompt = str(getattr(sys, prompt_name))
    try:
        if "readline" in sys.modules and sys.stdin is sys.__stdin__ and os.isatty(0) and os.isatty(1):
            return input(prompt) + "\n"
        write(prompt)
        return sys.__stdin__.readline() if sys.__stdin__ else ""
    except (KeyboardInterrupt, UnicodeDecodeError) as error:
        write("\n")
        error.__traceback__ = None
        raise
    except EOFError, OSError, ValueError, RuntimeError:
        return ""


def is_blank(source: str) -> bool:
    return all(line.lstrip()[:1] in ("", "#") for line in source.splitlines())


class Session:
    def __init__(self) -> None:
        self.future_flags = 0
        self.statement_count = 0
        self.has_ended = False

    def needs_more(self, source: str) -> bool:
        """A statement that is wrong in a way that more lines cannot mend needs no more."""
        if not source.endswith("\n"):
            return True
        flags = self.future_flags | PyCF_ONLY_AST | PyCF_DONT_IMPLY_DEDENT | PyCF_ALLOW_INCOMPLETE_INPUT
        for text in source[:-1], source:
            try:
                with warnings.catch_warnings(action="ignore"):
                    compile(text, "<stdin>", "single", flags, dont_inherit=True)
                return text is source
            except SyntaxError as error:
                if error.msg == "incomplete input" and text is source:
                    return True
        return False

    def read_statement(self) -> str:
        source = read_line("ps1")
        self.has_ended = not source
        while not is_blank(source) and self.needs_more(source):
            if not (line := read_line("ps2")):
                write("\n")
                break
            source += line
        return source

    def run_statement(self) -> None:
        if is_blank(source := self.read_statement()):
            return
        # Each statement has a name of its own, by which tracebacks find its source.
        filename = f"<stdin-{self.statement_count}>"
        self.statement_count += 1
        try:
            code = compile(source, filename, "single", self.future_flags, dont_inherit=True)
        except SyntaxError as error:
            error.filename = "<stdin>"
            if not error.text and error.lineno:
                error.text = "".join(source.splitlines()[error.lineno - 1 : error.lineno])
            raise
        self.future_flags |= code.co_flags & FUTURE_FLAGS
        linecache._register_code(code, source, "<stdin>")  # type: ignore[attr-defined]
        exec(code, vars(sys.modules["__main__"]))


def run_basic() -> None:
    """Read and run statements until the input ends."""
    vars(sys).setdefault("ps1", ">>> ")
    vars(sys).setdefault("ps2", "... ")
    session = Session()
    while not session.has_ended:
        attempt(session.run_statement)
    write("\n")


def run_startup_file(path: str) -> None:
    sys.audit("cpython.run_startup", path)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError:
        write("Could not open PYTHONSTARTUP\n")
        raise
    exec(compile(source, path, "exec", dont_inherit=True), vars(sys.modules["__main__"]))


def run_interactive_hook() -> None:
    if hook := getattr(sys, "__interactivehook__", None):
        sys.audit("cpython.run_interactivehook", hook)
        hook()


def run(follows_program: bool) -> None:
    """Prepare the session as the user's settings ask, and run the best prompt that the terminal allows."""
    settings: dict[str, str] = {} if sys.flags.ignore_environment else dict(os.environ)
    is_basic = not os.isatty(0) or bool(settings.get("PYTHON_BASIC_REPL"))
    if (path := settings.get("PYTHONSTARTUP")) and not (follows_program and is_basic):
        attempt(lambda: run_startup_file(path))
    attempt(run_interactive_hook, "Failed calling sys.__interactivehook__\n")
    if is_basic:
        return run_basic()
    __import__("_pyrepl.main").main.interactive_console(mainmodule=sys.modules["__main__"])
