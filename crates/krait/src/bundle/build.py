"""Write one executable that holds a program, the modules that it imports and their data files."""

import argparse
import ast
import contextlib
import csv
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import marshal
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import _krait_bundle  # type: ignore[import-not-found]

# Native code opens these by name, so they must be real files.
NATIVE_FILE = re.compile(r"\.(so(\.\d+)*|pem|crt|db|sqlite3?)$")
TEST_NAMES = {"test", "tests", "conftest.py"}
# Any size of page divides it, so that the payload can be mapped.
ALIGNMENT = 1 << 16
# The flags of a .pyc file that is used without a look at its source.
UNCHECKED = (1).to_bytes(4, "little")


class BuildError(Exception):
    pass


def catches_import_errors(node: ast.AST) -> bool:
    match node:
        case ast.With(items=items):
            return any("suppress" in ast.unparse(item) for item in items)
        case ast.Try(handlers=handlers):
            caught = (ast.unparse(handler.type) if handler.type else "Exception" for handler in handlers)
            return any(re.search(r"\b(ImportError|ModuleNotFoundError|(Base)?Exception)\b", names) for names in caught)
    return False


def is_conditional(node: ast.AST) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return False
    return isinstance(node, ast.If | ast.Match)


def imports(tree: ast.AST, package: str, is_own: bool) -> Iterator[tuple[str, int, bool]]:
    """Each module that the code may import, with the line and whether it must exist.

    An installed module's functions and conditions are passed over: they lead to most of an environment.
    """
    pending = [(tree, True)]
    while pending:
        node, is_needed = pending.pop()
        match node:
            case ast.Import(names=names):
                yield from ((alias.name, node.lineno, is_needed) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                with contextlib.suppress(ImportError):
                    base = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield base, node.lineno, is_needed
                    yield from ((f"{base}.{alias.name}", node.lineno, False) for alias in names)
            case ast.Call(
                func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ) if name[:1].isidentifier():
                yield name, node.lineno, is_needed
        if is_own or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.If | ast.Match | ast.expr):
            is_needed = is_needed and not is_conditional(node) and not catches_import_errors(node)
            pending += [(child, is_needed) for child in ast.iter_child_nodes(node)]


class Collection:
    """The files of a program. Packages go in whole, so that their data and the imports that they compute are there."""

    def __init__(self, script: Path, excluded: list[str], output: Path) -> None:
        self.home, self.excluded, self.output = script.parent, excluded, output
        self.search_path = [str(self.home), *sys.path]
        self.files: dict[str, Path] = {script.name: script}
        self.missing: dict[str, str] = {}
        # For each top-level name: whether its files are here, or None if there is no such module.
        self.top_levels: dict[str, bool | None] = {}
        # For each source file that has been queued: whether the program cannot do without it.
        self.queued: dict[str, bool] = {}
        self.pending: list[str] = []
        self.queue(script.name, True)
        # The distributions that have not been added, with the files and folders that each has put on the path.
        self.distributions = {installed: tops_of(installed) for installed in importlib.metadata.distributions()}
        self.installed = {Path(str(it.locate_file(top))) for it, tops in self.distributions.items() for top in tops}

    def queue(self, name: str, is_needed: bool) -> None:
        if name not in self.queued or is_needed > self.queued[name]:
            self.queued[name] = is_needed
            self.pending.append(name)

    def is_excluded(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{excluded}.") for excluded in self.excluded)

    def add_path(self, path: Path, name: str, ancestors: tuple[Path, ...] = ()) -> None:
        real = path.resolve()
        if real == self.output or real in ancestors or self.is_excluded(name.removesuffix(".py").replace("/", ".")):
            return
        if path.is_file():
            self.files.setdefault(name, path)
            if name.endswith(".py") and self.is_own(name) and not TEST_NAMES & set(name.split("/")):
                self.queue(name, False)
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            for child in sorted(path.iterdir()):
                if child.name not in ("__pycache__", ".git", ".hg"):
                    self.add_path(child, f"{name}/{child.name}", (*ancestors, real))

    def add_top_level(self, name: str) -> bool | None:
        for finder in sys.meta_path:
            path = self.search_path if finder is importlib.machinery.PathFinder else None
            if spec := finder.find_spec(name, path):
                break
        else:
            return None
        library = Path(os.__file__).parent
        origin = Path(spec.origin or "")
        if spec.origin in ("built-in", "frozen") or name in sys.stdlib_module_names and library in origin.parents:
            return False
        if spec.origin and not origin.is_file():
            raise BuildError(f"cannot take module '{name}' from {origin}, which is not a file")
        for folder in spec.submodule_search_locations or ():
            self.add_path(Path(folder), name)
        if spec.submodule_search_locations is None:
            self.add_path(origin, origin.name)
        return True

    def is_own(self, name: str) -> bool:
        return self.installed.isdisjoint([self.files[name], *self.files[name].parents])

    def add_module(self, module: str, is_needed: bool, importer: str, is_own: bool = True) -> None:
        parts = module.split(".")
        if self.is_excluded(module) or module == "__main__":
            return
        if parts[0] not in self.top_levels:
            self.top_levels[parts[0]] = self.add_top_level(parts[0])
        exists = self.top_levels[parts[0]] is not None
        if self.top_levels[parts[0]]:
            stems = ["/".join(parts[: count + 1]) for count in range(len(parts))]
            sources = [name for stem in stems for name in (f"{stem}/__init__.py", f"{stem}.py") if name in self.files]
            for name in sources:
                self.queue(name, is_needed)
            # An installed package may make up submodules as it runs.
            if is_needed and is_own and all(self.is_own(name) for name in sources):
                exists = any(name.startswith((f"{stems[-1]}.", f"{stems[-1]}/")) for name in self.files)
        if is_needed and not exists:
            self.missing.setdefault(module, importer)

    def add_neighbours(self, tree: ast.AST, folder: Path) -> None:
        """A module outside any package has as its data what lies beside it and is named in its strings."""
        texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        names = {text.removeprefix("./").strip("/").split("/")[0] for text in texts if isinstance(text, str)}
        for path in sorted(folder.iterdir()):
            is_new = not any(name.split("/")[0] == path.name for name in self.files)
            if path.name in names and is_new and not path.name.startswith(".") and path.resolve() != self.output:
                print(f"krait: including {path}", file=sys.stderr)
                self.add_path(path, path.name)

    def scan(self, name: str) -> None:
        path, is_own = self.files[name], self.is_own(name)
        source = path.read_bytes()
        try:
            tree = ast.parse(source, path)
        except SyntaxError as error:
            if self.queued[name]:
                raise BuildError(f"{path}, line {error.lineno}: {error.msg}") from None
            return
        package = name.rpartition("/")[0].replace("/", ".")
        for module, line, is_needed in imports(tree, package, is_own):
            self.add_module(module, is_needed and self.queued[name], f"{path}, line {line}", is_own)
        if is_own and not package and b"__file__" in source:
            self.add_neighbours(tree, path.parent)

    def add_distribution(self, distribution: importlib.metadata.Distribution) -> None:
        """Adds its metadata and libraries, and what it says that it requires, wherever it may import that."""
        for top in sorted(self.distributions.pop(distribution)):
            if top.endswith((".dist-info", ".libs")) or NATIVE_FILE.search(top):
                self.add_path(Path(str(distribution.locate_file(top))), top)
        for requirement in distribution.requires or ():
            if "extra" not in requirement.partition(";")[2]:
                for required in importlib.metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]):
                    for module in modules_among(tops_of(required)):
                        self.add_module(module, False, "")

    def used_distribution(self) -> importlib.metadata.Distribution | None:
        used = (it for it, tops in self.distributions.items() if any(map(self.top_levels.get, modules_among(tops))))
        return next(used, None)

    def complete(self) -> None:
        while True:
            if self.pending:
                self.scan(self.pending.pop())
            elif distribution := self.used_distribution():
                self.add_distribution(distribution)
            else:
                break
        if self.missing:
            problems = (f"cannot find module '{name}' ({importer})" for name, importer in sorted(self.missing.items()))
            raise BuildError("\nkrait: ".join(problems) + "\nInstall it, or leave it out with --exclude NAME.")


def tops_of(distribution: importlib.metadata.Distribution) -> set[str]:
    record = csv.reader((distribution.read_text("RECORD") or "").splitlines())
    return {row[0].split("/")[0] for row in record if row} - {"", ".", "..", "__pycache__"}


def modules_among(tops: set[str]) -> list[str]:
    names = (top.split(".")[0] for top in tops if "." not in top or top.endswith((".py", ".so")))
    return sorted(filter(str.isidentifier, names))


def contents(files: dict[str, Path]) -> Iterator[tuple[str, bytes, bool]]:
    """Each file's name, bytes and whether it is executable, with the bytecode of each source."""
    for name, path in sorted(files.items()):
        data = path.read_bytes()
        yield name, data, os.access(path, os.X_OK)
        if name.endswith(".py"):
            with contextlib.suppress(SyntaxError):
                code = marshal.dumps(compile(data, name, "exec", dont_inherit=True))
                header = importlib.util.MAGIC_NUMBER + UNCHECKED + importlib.util.source_hash(data)
                folder, _, base = f"./{name}".rpartition("/")
                cached = f"{folder}/__pycache__/{base.removesuffix('.py')}.{sys.implementation.cache_tag}.pyc"
                yield cached.removeprefix("./"), header + code, False


def write_executable(output: BinaryIO, script: str, files: dict[str, Path], is_unpacked: bool) -> None:
    runtime, stamp = Path("/proc/self/exe").read_bytes(), _krait_bundle.stamp()
    if runtime.count(stamp) != 1:
        raise BuildError("this executable has been altered, and cannot be copied")
    start = len(runtime) + -len(runtime) % ALIGNMENT
    output.write(runtime.replace(stamp, stamp[:-8] + start.to_bytes(8, sys.byteorder)).ljust(start, b"\0"))
    output.write(marshal.dumps(compile(_krait_bundle.mount_source(), "<frozen _krait_mount>", "exec")))
    tree: dict[str, Any] = {}
    digest = hashlib.sha256()
    for name, data, is_executable in contents(files):
        *folders, base = name.split("/")
        node = tree
        for folder in folders:
            node = node.setdefault(folder, {})
        node[base] = output.tell() - start, len(data), is_executable
        output.write(data)
        digest.update(ascii((name, node[base])).encode() + data)
    table = marshal.dumps((script, tree, digest.hexdigest()[:32], is_unpacked))
    output.write(table + len(table).to_bytes(8))


def build(script: Path, output: Path, included: list[str], excluded: list[str], is_unpacked: bool) -> None:
    script, output = script.resolve(), output.resolve()
    if not script.is_file():
        raise BuildError(f"{script} is not a file")
    if output == script or output.suffix == ".py" or output.exists() and not output.is_file():
        raise BuildError(f"will not overwrite {output}; choose another name with -o")
    if not output.parent.is_dir():
        raise BuildError(f"there is no folder {output.parent}")
    collection = Collection(script, excluded, output)
    for item in included:
        path = Path(os.path.abspath(item))
        if path.exists():
            name = path.relative_to(script.parent) if script.parent in path.parents else path.name
            collection.add_path(path, str(name))
        elif all(part.isidentifier() for part in item.split(".")):
            collection.add_module(item, True, "named by --include")
        else:
            raise BuildError(f"cannot find '{item}' (named by --include)")
    collection.complete()
    is_unpacked = is_unpacked or any(NATIVE_FILE.search(name) for name in collection.files)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".krait-") as staging:
        draft = Path(staging, "program")
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o777)) as file:
            write_executable(file, script.name, collection.files, is_unpacked)
        draft.replace(output)


def main() -> None:
    parser = argparse.ArgumentParser(prog="krait --build", description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="the executable; by default, the script's name without .py")
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME"}
    parser.add_argument("--include", help="add a module, a file or a folder that the search cannot see", **several)
    parser.add_argument("--exclude", help="leave a module out", **several)
    parser.add_argument("--unpack", action="store_true", help="run from real files, unpacked on first use")
    options = parser.parse_args()
    warnings.simplefilter("ignore", SyntaxWarning)
    try:
        output = options.output or Path(options.script.stem)
        build(options.script, output, options.include, options.exclude, options.unpack)
    except (BuildError, OSError) as error:
        sys.exit(f"krait: {error}")


main()
