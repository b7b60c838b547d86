"""Makes the files in a built executable appear as a folder, or unpacks them if native code must read them.

The payload ends with its marshalled table of contents, and then that table's length in eight bytes.
"""

import _io
import builtins
import errno
import marshal
import posix
import sys

import _krait_bundle  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# A copy of a file gets its mode, and should be writable.
FILE, FOLDER = 0o100644, 0o040755


class Folder:
    """The functions that take the place of the system's, for the paths under `root`."""

    def __init__(self, root: str, payload: memoryview, tree: dict[str, Any]) -> None:
        # A folder is a dict, and a file is its start, its length and whether it is executable.
        self.root, self.payload, self.tree = root, payload, tree
        self.own_status = posix.stat("/proc/self/exe")

    def install(self) -> None:
        replacements: list[tuple[Any, str, Callable[..., Any]]] = [
            (posix, "stat", self.stat),
            (posix, "lstat", self.stat),
            (posix, "access", self.access),
            (posix, "listdir", self.listdir),
            (posix, "listxattr", lambda path, **options: []),
            (posix, "scandir", self.scandir),
            (posix, "open", self.open_descriptor),
            (_io, "open", self.open),
            (_io, "open_code", self.open_code),
        ]
        self.usual_open = _io.open
        for home, name, special in replacements:
            usual = getattr(home, name)
            detour = _krait_bundle.Detour(usual, special, self.root)
            for module in home, builtins, sys.modules.get("os"), sys.modules.get("io"):
                if getattr(module, name, None) is usual:
                    setattr(module, name, detour)

    def find(self, path: Any) -> Any:
        path = posix.fspath(path)
        trail = [self.tree]
        for name in path[len(self.root) :].split("/"):
            if not isinstance(trail[-1], dict):
                raise OSError(errno.ENOTDIR, posix.strerror(errno.ENOTDIR), path)
            if name == ".." and len(trail) > 1:
                trail.pop()
            elif name in trail[-1]:
                trail.append(trail[-1][name])
            elif name not in ("", "."):
                raise OSError(errno.ENOENT, posix.strerror(errno.ENOENT), path)
        return trail[-1]

    def contents(self, path: Any) -> memoryview:
        node = self.find(path)
        if isinstance(node, dict):
            raise OSError(errno.EISDIR, posix.strerror(errno.EISDIR), posix.fspath(path))
        return self.payload[node[0] : node[0] + node[1]]

    def stat(self, path: Any, **options: object) -> posix.stat_result:
        node, own = self.find(path), self.own_status
        mode, size = (FOLDER, 0) if isinstance(node, dict) else (FILE | 0o111 * node[2], node[1])
        times = {name: getattr(own, name) for name in dir(own) if "time" in name}
        return posix.stat_result((mode, id(node), 0, 1, own.st_uid, own.st_gid, size, *own[7:]), times)

    def access(self, path: Any, mode: int, **options: object) -> bool:
        try:
            node = self.find(path)
        except OSError:
            return False
        return not mode & (posix.W_OK if isinstance(node, dict) else posix.W_OK | posix.X_OK)

    def listdir(self, path: Any) -> list[str]:
        return list(self.find(f"{posix.fspath(path)}/"))

    def scandir(self, path: Any) -> Listing:
        prefix = posix.fspath(path).removesuffix("/")
        return Listing(Entry(self, name, f"{prefix}/{name}") for name in self.listdir(path))

    def open_descriptor(self, path: Any, flags: int, mode: int = 0, **options: object) -> int:
        if flags & (posix.O_WRONLY | posix.O_RDWR | posix.O_CREAT):
            raise OSError(errno.EROFS, posix.strerror(errno.EROFS), posix.fspath(path))
        contents, descriptor = self.contents(path), posix.memfd_create("krait")
        while contents:
            contents = contents[posix.write(descriptor, contents) :]
        posix.lseek(descriptor, 0, 0)
        return descriptor

    def open(self, path: Any, *arguments: Any, **options: Any) -> Any:
        options["opener"] = self.open_descriptor
        return self.usual_open(path, *arguments[:6], **options)

    def open_code(self, path: str) -> _io.BytesIO:
        return _io.BytesIO(self.contents(path))


class Entry:
    """Like `os.DirEntry`."""

    def __init__(self, folder: Folder, name: str, path: str) -> None:
        self._folder, self.name, self.path = folder, name, path

    def __fspath__(self) -> str:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> posix.stat_result:
        return self._folder.stat(self.path)

    def inode(self) -> int:
        return self.stat().st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return isinstance(self._folder.find(self.path), dict)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink


class Listing:
    """Like the result of `os.scandir`."""

    def __init__(self, entries: Iterator[Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> Listing:
        return self

    def __next__(self) -> Entry:
        return next(self._entries)

    def close(self, *exception: object) -> None:
        self._entries = iter(())

    __enter__, __exit__ = __iter__, close


def write_tree(folder: str, payload: memoryview, tree: dict[str, Any]) -> None:
    for name, node in tree.items():
        path = f"{folder}/{name}"
        if isinstance(node, dict):
            posix.mkdir(path)
            write_tree(path, payload, node)
        else:
            with open(path, "wb") as file:
                file.write(payload[node[0] : node[0] + node[1]])
            posix.chmod(path, 0o755 if node[2] else 0o644)


def unpack_into(cache: str, digest: str, payload: memoryview, tree: dict[str, Any]) -> str:
    """Other processes see all of the files or none."""
    import os

    os.makedirs(cache, 0o700, exist_ok=True)
    status, destination = os.lstat(cache), f"{cache}/{digest}"
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(errno.EACCES, "Others can write to the folder", cache)
    if os.statvfs(cache).f_flag & os.ST_NOEXEC:
        raise PermissionError(errno.EACCES, "Libraries cannot be loaded from the folder", cache)
    if not os.path.isdir(destination):
        import tempfile

        with tempfile.TemporaryDirectory(dir=cache, ignore_cleanup_errors=True) as staging:
            write_tree(staging, payload, {digest: tree})
            try:
                os.rename(f"{staging}/{digest}", destination)
            except OSError:
                if not os.path.isdir(destination):
                    raise
    return destination


def unpack(digest: str, payload: memoryview, tree: dict[str, Any]) -> str:
    import os

    personal = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    caches = f"{personal}/krait-programs", f"{os.environ.get('TMPDIR') or '/tmp'}/krait-programs-{os.geteuid()}"
    problems = []
    for cache in filter(os.path.isabs, caches):
        try:
            return unpack_into(cache, digest, payload, tree)
        except OSError as problem:
            problems.append(str(problem))
    sys.exit(f"{sys.argv[0]}: cannot unpack the program's files: {'; '.join(problems)}")


def mount() -> str:
    """Returns the path of the script."""
    payload = _krait_bundle.payload()
    length = int.from_bytes(payload[-8:])
    script, tree, digest, is_unpacked = marshal.loads(payload[-8 - length : -8])
    if is_unpacked:
        root = unpack(digest, payload, tree)
    else:
        # No real path leads through a file.
        root = f"{sys.executable}/files"
        Folder(root, payload, tree).install()
    sys.path.insert(0, root)

    import site

    site.setquit()
    site.sethelper()
    return f"{root}/{script}"
