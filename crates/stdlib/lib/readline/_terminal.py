"""The terminal: keys as they are pressed, and one line of text that wraps."""

import codecs
import os
import re
import sys
import termios
import unicodedata
from collections import deque

INPUT, OUTPUT = 0, 1
#: Programs put what takes no room in a prompt between \1 and \2. Colours are recognised without that.
INVISIBLE = re.compile("\x01[^\x02]*\x02|\x1b\\[[0-9;]*m")


def width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def printable(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f]", lambda match: "^" + chr(ord(match[0]) ^ 0x40), text.replace("\t", " " * 4))


class Terminal:
    def __init__(self) -> None:
        self.pending: deque[str] = deque()
        self._decoder = codecs.getincrementaldecoder(sys.stdin.encoding)(sys.stdin.errors or "strict")
        self._prompt: str | None = None
        self._text = ""
        self._cursor = (0, 0)

    def __enter__(self) -> Terminal:
        self._modes = termios.tcgetattr(INPUT)
        modes = termios.tcgetattr(INPUT)
        modes[0] &= ~(termios.ICRNL | termios.INLCR)
        modes[3] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)
        modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
        termios.tcsetattr(INPUT, termios.TCSADRAIN, modes)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            termios.tcsetattr(INPUT, termios.TCSADRAIN, self._modes)
        except termios.error:
            pass  # The terminal has gone.

    @property
    def columns(self) -> int:
        return os.get_terminal_size(OUTPUT).columns or 80

    def read(self) -> str:
        """Bytes are taken one at a time, because those after this line are not ours."""
        while not self.pending:
            if not (byte := os.read(INPUT, 1)):
                raise EOFError
            self.pending.extend(self._decoder.decode(byte))
        return self.pending.popleft()

    def write(self, text: str) -> None:
        sys.stdout.write(text.replace("\x01", "").replace("\x02", ""))
        sys.stdout.flush()

    def _place_after(self, text: str) -> tuple[int, int]:
        text, columns = INVISIBLE.sub("", self._prompt or "") + text, self.columns
        if text.isascii():
            return divmod(len(text), columns)
        row = column = 0
        for size in map(width, text):
            row, column = (row + 1, size) if column + size > columns else (row, column + size)
        return (row + 1, 0) if column == columns else (row, column)

    def _move(self, place: tuple[int, int]) -> str:
        down, right = place[0] - self._cursor[0], place[1] - self._cursor[1]
        self._cursor = place
        steps = [(-down, "A"), (down, "B"), (right, "C"), (-right, "D")]
        return "".join(f"\x1b[{count}{direction}" for count, direction in steps if count > 0)

    def show(self, prompt: str, before_cursor: str, after_cursor: str) -> None:
        """Writes only what follows the part that is already right."""
        before_cursor = printable(before_cursor)
        text, erase = before_cursor + printable(after_cursor), "\x1b[J" if self._prompt is not None else ""
        if prompt != self._prompt:
            output, fresh = self._move((0, 0)) + erase, prompt + text
            self._prompt = prompt
        else:
            same = self._text if text.startswith(self._text) else os.path.commonprefix([self._text, text])
            output, fresh = self._move(self._place_after(same)) + erase * (same != self._text), text[len(same) :]
        self._text = text
        if fresh:
            self._cursor = row, column = self._place_after(text)
            # A terminal that has just filled a row moves to the next only for another character.
            output += fresh + " \r" * (row > 0 and column == 0)
        self.write(output + self._move(self._place_after(before_cursor)))

    def leave_line(self) -> None:
        """The next line that is shown starts below this one."""
        self.write(self._move(self._place_after(self._text)) + "\n")
        self.forget_line()

    def forget_line(self) -> None:
        self._prompt, self._text, self._cursor = None, "", (0, 0)
