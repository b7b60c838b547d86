"""The interactive prompt."""

import code
import os
import sys


class Console(code.InteractiveConsole):
    def raw_input(self, prompt: str = "") -> str:
        if sys.stdin.isatty():
            return input(prompt)
        sys.stderr.write(prompt)
        sys.stderr.flush()
        return input()


def run_basic() -> None:
    """Read and run statements until the input ends."""
    Console(vars(sys.modules["__main__"]), "<stdin>").interact(banner="", exitmsg="")


def run(with_startup_file: bool) -> None:
    """Prepare the session as the user's settings ask, and run the prompt."""
    path = os.environ.get("PYTHONSTARTUP")
    if path and with_startup_file and not sys.flags.ignore_environment:
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec"), vars(sys.modules["__main__"]))
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
    run_basic()
