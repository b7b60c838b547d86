/* Versions, the platform's types and limits, and macros that have nothing to do with objects. */

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define Py_KRAIT 1

#define PY_MAJOR_VERSION 3
#define PY_MINOR_VERSION 14
#define PY_MICRO_VERSION 8
#define PY_VERSION "3.14.8"
#define PY_RELEASE_LEVEL_ALPHA 0xA
#define PY_RELEASE_LEVEL_BETA 0xB
#define PY_RELEASE_LEVEL_GAMMA 0xC
#define PY_RELEASE_LEVEL_FINAL 0xF
#define PY_RELEASE_LEVEL PY_RELEASE_LEVEL_FINAL
#define PY_RELEASE_SERIAL 0
#define _Py_PACK_FULL_VERSION(major, minor, micro, level, serial) \
    ((major) << 24 | (minor) << 16 | (micro) << 8 | (level) << 4 | (serial))
#define PY_VERSION_HEX \
    _Py_PACK_FULL_VERSION(PY_MAJOR_VERSION, PY_MINOR_VERSION, PY_MICRO_VERSION, PY_RELEASE_LEVEL, PY_RELEASE_SERIAL)
#define PYTHON_API_VERSION 1013
#define PYTHON_API_STRING "1013"
#define PYTHON_ABI_VERSION 3
#define PYTHON_ABI_STRING "3"

#define WITH_THREAD
#define WITH_DOC_STRINGS 1
#define HAVE_LONG_LONG 1
#define HAVE_WCHAR_H 1
#define PY_HAVE_THREAD_NATIVE_ID
#define PY_LITTLE_ENDIAN 1
#define PY_BIG_ENDIAN 0
#define SIZEOF_SHORT 2
#define SIZEOF_INT 4
#define SIZEOF_LONG 8
#define SIZEOF_LONG_LONG 8
#define SIZEOF_FLOAT 4
#define SIZEOF_DOUBLE 8
#define SIZEOF_LONG_DOUBLE 16
#define SIZEOF_OFF_T 8
#define SIZEOF_PID_T 4
#define SIZEOF_SIZE_T 8
#define SIZEOF_TIME_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T 4

typedef ssize_t Py_ssize_t;
typedef Py_ssize_t Py_hash_t;
typedef size_t Py_uhash_t;
typedef intptr_t Py_intptr_t;
typedef uintptr_t Py_uintptr_t;
typedef uint8_t Py_UCS1;
typedef uint16_t Py_UCS2;
typedef uint32_t Py_UCS4;
typedef wchar_t Py_UNICODE;

#define PY_SSIZE_T_MAX SSIZE_MAX
#define PY_SSIZE_T_MIN (-PY_SSIZE_T_MAX - 1)
#define PY_SIZE_MAX SIZE_MAX
#define PY_LONG_LONG long long
#define PY_LLONG_MIN LLONG_MIN
#define PY_LLONG_MAX LLONG_MAX
#define PY_ULLONG_MAX ULLONG_MAX
#define PY_INT32_T int32_t
#define PY_UINT32_T uint32_t
#define PY_INT64_T int64_t
#define PY_UINT64_T uint64_t
#define PY_FORMAT_SIZE_T "z"
#define Py_LL(literal) literal##LL
#define Py_ULL(literal) literal##ULL

#define Py_EXPORTED_SYMBOL __attribute__((visibility("default")))
#define Py_IMPORTED_SYMBOL Py_EXPORTED_SYMBOL
#define Py_LOCAL_SYMBOL __attribute__((visibility("hidden")))
#define PyAPI_FUNC(type) Py_EXPORTED_SYMBOL type
#define PyAPI_DATA(type) extern Py_EXPORTED_SYMBOL type
#ifdef __cplusplus
#define PyMODINIT_FUNC extern "C" Py_EXPORTED_SYMBOL PyObject *
#define PY_CXX_CONST const
#else
#define PyMODINIT_FUNC Py_EXPORTED_SYMBOL PyObject *
#define PY_CXX_CONST
#endif

#define Py_GCC_ATTRIBUTE(attributes) __attribute__(attributes)
#define Py_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define Py_ALWAYS_INLINE __attribute__((always_inline))
#define Py_NO_INLINE __attribute__((noinline))
#define Py_DEPRECATED(since) __attribute__((deprecated))
#define Py_LOCAL(type) static type
#define Py_LOCAL_INLINE(type) static inline type
#define Py_UNUSED(name) unused_##name __attribute__((unused))
#define Py_UNREACHABLE() __builtin_unreachable()

#define Py_MIN(a, b) ((b) < (a) ? (b) : (a))
#define Py_MAX(a, b) ((b) < (a) ? (a) : (b))
#define Py_ABS(number) ((number) < 0 ? -(number) : (number))
#define Py_CHARMASK(character) ((unsigned char)(character))
#define Py_ARRAY_LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define Py_MEMBER_SIZE(type, member) sizeof(((type *)NULL)->member)
#define Py_SAFE_DOWNCAST(value, wide, narrow) ((narrow)(value))
#define Py_ARITHMETIC_RIGHT_SHIFT(type, value, bits) ((value) >> (bits))
#define Py_BUILD_ASSERT_EXPR(condition) (0 * sizeof(char[(condition) ? 1 : -1]))
#define Py_BUILD_ASSERT(condition) ((void)Py_BUILD_ASSERT_EXPR(condition))
#define _Py_QUOTED(tokens) #tokens
#define Py_STRINGIFY(tokens) _Py_QUOTED(tokens)
#define Py_MEMCPY memcpy
#define Py_VA_COPY va_copy

#define PyDoc_STR(text) text
#define PyDoc_VAR(name) static const char name[]
#define PyDoc_STRVAR(name, text) PyDoc_VAR(name) = text

#define Py_MATH_E M_E
#define Py_MATH_PI M_PI
#define Py_MATH_TAU (2 * M_PI)
#define Py_HUGE_VAL HUGE_VAL
#define Py_INFINITY ((double)INFINITY)
#define Py_NAN ((double)NAN)
#define Py_IS_NAN(number) isnan(number)
#define Py_IS_INFINITY(number) isinf(number)
#define Py_IS_FINITE(number) isfinite(number)

/* Unlike those of ctype.h, these ignore the locale. */
static inline int Py_ISLOWER(int code) { return Py_CHARMASK(code - 'a') < 26; }
static inline int Py_ISUPPER(int code) { return Py_CHARMASK(code - 'A') < 26; }
static inline int Py_ISDIGIT(int code) { return Py_CHARMASK(code - '0') < 10; }
static inline int Py_ISALPHA(int code) { return Py_ISLOWER(code | 0x20); }
static inline int Py_ISALNUM(int code) { return Py_ISALPHA(code) || Py_ISDIGIT(code); }
static inline int Py_ISXDIGIT(int code) { return Py_ISDIGIT(code) || Py_CHARMASK((code | 0x20) - 'a') < 6; }
static inline int Py_ISSPACE(int code) { return Py_CHARMASK(code) == ' ' || Py_CHARMASK(code - '\t') < 5; }
static inline int Py_TOLOWER(int code) { return Py_CHARMASK(code) + 0x20 * Py_ISUPPER(code); }
static inline int Py_TOUPPER(int code) { return Py_CHARMASK(code) - 0x20 * Py_ISLOWER(code); }
