"""The build settings that sysconfig reports: those of the Makefile, and the paths, wherever Krait is today."""

import _imp
import sys

_library: str = sys._stdlib_dir  # type: ignore[attr-defined]
_configuration = f"{_library}/config-3.14-{sys.implementation._multiarch}"
_makefile: str = _imp._library_data(f"{_configuration}/Makefile").decode()  # type: ignore[attr-defined]
_settings = (line.partition("=") for line in _makefile.splitlines() if not line.startswith("#"))

build_time_vars: dict[str, str | int] = {
    **{name: int(value) if value.strip().isdigit() else value.strip() for name, _, value in _settings},
    "BINDIR": f"{sys.base_exec_prefix}/bin",
    "BINLIBDEST": _library,
    "INCLUDEDIR": f"{sys.base_prefix}/include",
    "INCLUDEPY": f"{_library}/include",
    "LIBDEST": _library,
    "LIBDIR": f"{sys.base_exec_prefix}/lib",
    "LIBPL": _configuration,
    "PLATLIBDIR": sys.platlibdir,
    "exec_prefix": sys.base_exec_prefix,
    "host_exec_prefix": sys.base_exec_prefix,
    "host_prefix": sys.base_prefix,
    "prefix": sys.base_prefix,
}
