"""The build settings that sysconfig reports."""

import sys

_multiarch: str = sys.implementation._multiarch
_abi = f"cpython-314-{_multiarch}"

build_time_vars: dict[str, str | int] = {
    "ABIFLAGS": "",
    "AR": "ar",
    "ARFLAGS": "rcs",
    "BINDIR": f"{sys.base_prefix}/bin",
    "CC": "cc",
    "CCSHARED": "-fPIC",
    "CFLAGS": "-O2",
    "CXX": "c++",
    "EXE": "",
    "EXT_SUFFIX": f".{_abi}.so",
    "INCLUDEPY": f"{sys.base_prefix}/include/python3.14",
    "LDCXXSHARED": "c++ -shared",
    "LDFLAGS": "",
    "LDSHARED": "cc -shared",
    "LDVERSION": "3.14",
    "LIBDEST": f"{sys.base_prefix}/lib/python3.14",
    "HAVE_GETRANDOM": 1,
    "HAVE_VFORK": 1,
    "LIBDIR": f"{sys.base_prefix}/lib",
    "LIBPL": f"{sys.base_prefix}/lib/python3.14/config-3.14-{_multiarch}",
    "MACHDEP": "linux",
    "MULTIARCH": _multiarch,
    "PY_SSL_DEFAULT_CIPHERS": 1,
    "Py_DEBUG": 0,
    "Py_ENABLE_SHARED": 0,
    "Py_GIL_DISABLED": 0,
    "SHLIB_SUFFIX": ".so",
    "SIZEOF_LONG": 8,
    "SIZEOF_SIZE_T": 8,
    "SIZEOF_VOID_P": 8,
    "SOABI": _abi,
    "TZPATH": "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo",
    "VERSION": "3.14",
    "WITH_DOC_STRINGS": 1,
    "exec_prefix": sys.base_exec_prefix,
    "host_exec_prefix": sys.base_exec_prefix,
    "host_prefix": sys.base_prefix,
    "prefix": sys.base_prefix,
}
