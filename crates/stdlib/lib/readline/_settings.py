"""Key bindings and variables, and the language of init files that sets them."""

import os
import re
from typing import NamedTuple

ESCAPE = "\x1b"
KEY_NAMES = {
    **dict.fromkeys(["del", "rubout"], "\x7f"),
    **dict.fromkeys(["esc", "escape"], ESCAPE),
    **dict.fromkeys(["lfd", "newline"], "\n"),
    **dict.fromkeys(["ret", "return"], "\r"),
    **dict.fromkeys(["spc", "space"], " "),
    "tab": "\t",
}
ESCAPES = dict(zip("abdefnrtv", "\a\b\x7f\x1b\f\n\r\t\v"))
DEFAULT_KEYS = {
    "accept-line": ["\r", "\n"],
    "backward-char": ["\x02", "\x1b[D", "\x1bOD"],
    "backward-delete-char": ["\x7f", "\b"],
    "backward-kill-word": ["\x1b\x7f", "\x1b\b"],
    "backward-word": ["\x1bb", "\x1b[1;5D", "\x1b[1;3D"],
    "beginning-of-history": ["\x1b<"],
    "beginning-of-line": ["\x01", "\x1b[H", "\x1bOH", "\x1b[1~"],
    "clear-screen": ["\x0c"],
    "delete-char": ["\x04", "\x1b[3~"],
    "end-of-history": ["\x1b>"],
    "end-of-line": ["\x05", "\x1b[F", "\x1bOF", "\x1b[4~"],
    "forward-char": ["\x06", "\x1b[C", "\x1bOC"],
    "forward-word": ["\x1bf", "\x1b[1;5C", "\x1b[1;3C"],
    "kill-line": ["\x0b"],
    "kill-word": ["\x1bd"],
    "next-history": ["\x0e", "\x1b[B", "\x1bOB"],
    "possible-completions": ["\x1b?"],
    "previous-history": ["\x10", "\x1b[A", "\x1bOA"],
    "quoted-insert": ["\x16"],
    "reverse-search-history": ["\x12"],
    "tab-insert": ["\t"],
    "transpose-chars": ["\x14"],
    "undo": ["\x1f"],
    "unix-line-discard": ["\x15"],
    "unix-word-rubout": ["\x17"],
    "yank": ["\x19"],
}
QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""


class Macro(NamedTuple):
    """Text that is read as if it had been typed."""

    text: str


def control(character: str) -> str:
    return "\x7f" if character == "?" else chr(ord(character) & 0x1F)


def unquote(literal: str) -> str:
    def expand(match: re.Match[str]) -> str:
        meta, controlled, octal, hexadecimal, other = match.groups()
        if meta:
            return ESCAPE
        if octal or hexadecimal:
            return chr(int(octal, 8) if octal else int(hexadecimal, 16))
        return control(controlled) if controlled else ESCAPES.get(other, other)

    return re.sub(r"\\(?:(M-)|C-(.)|([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))", expand, literal[1:-1])


def named_key(name: str) -> str:
    """Such as Control-b or Meta-Rubout."""
    *modifiers, key = re.split("-(?=.)", name)
    kinds = {modifier[:1].lower() for modifier in modifiers}
    key = KEY_NAMES.get(key.lower(), key)[:1]
    return ESCAPE * ("m" in kinds) + (control(key) if "c" in kinds else key)


class Settings:
    def __init__(self) -> None:
        self.keys: dict[str, str | Macro] = {key: name for name, keys in DEFAULT_KEYS.items() for key in keys}
        self.variables: dict[str, str] = {}
        self._conditions: list[bool] = []
        self._open_files: set[str] = set()

    def is_on(self, variable: str) -> bool:
        return self.variables.get(variable, "off").lower() in ("on", "1", "")

    def number(self, variable: str, default: int) -> int:
        try:
            return int(self.variables[variable])
        except KeyError, ValueError:
            return default

    def read_file(self, path: str) -> None:
        if path in self._open_files:
            return
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="surrogateescape") as file:
            self._open_files.add(path)
            outer = self._conditions.copy()
            for line in file:
                self.obey(line)
            self._conditions = outer
            self._open_files.remove(path)

    def obey(self, line: str) -> None:
        """A line that makes no sense is ignored, since init files are shared with other programs."""
        match line.split(maxsplit=2):
            case ["$if", *condition]:
                term = os.environ.get("TERM", "")
                truths = ("python", "mode=emacs", f"term={term}", f"term={term.partition('-')[0]}")
                self._conditions.append("".join(condition).strip().lower() in truths)
            case ["$else"] if self._conditions:
                self._conditions[-1] ^= True
            case ["$endif"] if self._conditions:
                self._conditions.pop()
            case _ if not all(self._conditions) or line.lstrip().startswith("#"):
                pass
            case ["$include", path] if os.path.isfile(os.path.expanduser(path)):
                self.read_file(path)
            case ["set", variable, *value]:
                self.variables[variable.lower()] = "".join(value).strip()
            case _ if not self.variables.get("keymap", "").startswith("vi"):
                self._bind(line)

    def _bind(self, line: str) -> None:
        if binding := re.match(rf"\s*(?:({QUOTED})|([^\s:]+))\s*:\s*(?:({QUOTED})|([\w-]+))", line):
            sequence, name, macro, command = binding.groups()
            keys = unquote(sequence) if sequence else named_key(name)
            self.keys[keys] = Macro(unquote(macro)) if macro else command.lower()
