/* The characters of strings. */

enum PyUnicode_Kind { PyUnicode_1BYTE_KIND = 1, PyUnicode_2BYTE_KIND = 2, PyUnicode_4BYTE_KIND = 4 };

static inline void *_PyUnicode_Characters(PyUnicodeObject *text) {
    PyASCIIObject *head = &text->_base._base;
    return !head->state.compact ? text->data.any : head->state.ascii ? (void *)(head + 1) : (void *)&text->data;
}

static inline Py_UCS4 _PyUnicode_Load(int kind, const void *data, Py_ssize_t index) {
    switch (kind) {
    case PyUnicode_1BYTE_KIND: return ((const Py_UCS1 *)data)[index];
    case PyUnicode_2BYTE_KIND: return ((const Py_UCS2 *)data)[index];
    default: return ((const Py_UCS4 *)data)[index];
    }
}

static inline void _PyUnicode_Store(int kind, void *data, Py_ssize_t index, Py_UCS4 code) {
    switch (kind) {
    case PyUnicode_1BYTE_KIND: ((Py_UCS1 *)data)[index] = (Py_UCS1)code; break;
    case PyUnicode_2BYTE_KIND: ((Py_UCS2 *)data)[index] = (Py_UCS2)code; break;
    default: ((Py_UCS4 *)data)[index] = code;
    }
}

static inline Py_UCS4 _PyUnicode_Ceiling(const PyASCIIObject *text) {
    return text->state.ascii ? 0x7f : text->state.kind == 1 ? 0xff : text->state.kind == 2 ? 0xffff : 0x10ffff;
}

#define _PyUnicode_STATE(text) (((PyASCIIObject *)(text))->state)
#define PyUnicode_GET_LENGTH(text) (+((PyASCIIObject *)(text))->length)
#define PyUnicode_KIND(text) ((int)_PyUnicode_STATE(text).kind)
#define PyUnicode_IS_ASCII(text) (+_PyUnicode_STATE(text).ascii)
#define PyUnicode_IS_COMPACT(text) (+_PyUnicode_STATE(text).compact)
#define PyUnicode_IS_COMPACT_ASCII(text) (PyUnicode_IS_COMPACT(text) && PyUnicode_IS_ASCII(text))
#define PyUnicode_CHECK_INTERNED(text) (+_PyUnicode_STATE(text).interned)
#define PyUnicode_MAX_CHAR_VALUE(text) _PyUnicode_Ceiling((PyASCIIObject *)(text))
#define PyUnicode_DATA(text) _PyUnicode_Characters((PyUnicodeObject *)(text))
#define PyUnicode_1BYTE_DATA(text) ((Py_UCS1 *)PyUnicode_DATA(text))
#define PyUnicode_2BYTE_DATA(text) ((Py_UCS2 *)PyUnicode_DATA(text))
#define PyUnicode_4BYTE_DATA(text) ((Py_UCS4 *)PyUnicode_DATA(text))
#define PyUnicode_READ(kind, data, index) _PyUnicode_Load(kind, (const void *)(data), index)
#define PyUnicode_WRITE(kind, data, index, code) _PyUnicode_Store(kind, (void *)(data), index, (Py_UCS4)(code))
#define PyUnicode_READ_CHAR(text, index) PyUnicode_READ(PyUnicode_KIND(text), PyUnicode_DATA(text), index)

static inline int _PyUnicode_Prepared(const void *Py_UNUSED(text)) { return 0; }

#define PyUnicode_READY(text) _PyUnicode_Prepared(text)
#define PyUnicode_IS_READY(text) (!PyUnicode_READY(text))

#define Py_UNICODE_SIZE 4
#define Py_UNICODE_WIDE
#define Py_UNICODE_REPLACEMENT_CHARACTER ((Py_UCS4)0xFFFD)

#define Py_UNICODE_ISALPHA _PyUnicode_IsAlpha
#define Py_UNICODE_ISDECIMAL _PyUnicode_IsDecimalDigit
#define Py_UNICODE_ISDIGIT _PyUnicode_IsDigit
#define Py_UNICODE_ISLINEBREAK _PyUnicode_IsLinebreak
#define Py_UNICODE_ISLOWER _PyUnicode_IsLowercase
#define Py_UNICODE_ISNUMERIC _PyUnicode_IsNumeric
#define Py_UNICODE_ISPRINTABLE _PyUnicode_IsPrintable
#define Py_UNICODE_ISSPACE _PyUnicode_IsWhitespace
#define Py_UNICODE_ISTITLE _PyUnicode_IsTitlecase
#define Py_UNICODE_ISUPPER _PyUnicode_IsUppercase
#define Py_UNICODE_TODECIMAL _PyUnicode_ToDecimalDigit
#define Py_UNICODE_TODIGIT _PyUnicode_ToDigit
#define Py_UNICODE_TOLOWER _PyUnicode_ToLowercase
#define Py_UNICODE_TONUMERIC _PyUnicode_ToNumeric
#define Py_UNICODE_TOTITLE _PyUnicode_ToTitlecase
#define Py_UNICODE_TOUPPER _PyUnicode_ToUppercase

static inline int Py_UNICODE_ISALNUM(Py_UCS4 code) { return Py_UNICODE_ISALPHA(code) || Py_UNICODE_ISNUMERIC(code); }
static inline int Py_UNICODE_IS_SURROGATE(Py_UCS4 code) { return code >> 11 == 0xD800 >> 11; }
static inline int Py_UNICODE_IS_HIGH_SURROGATE(Py_UCS4 code) { return code >> 10 == 0xD800 >> 10; }
static inline int Py_UNICODE_IS_LOW_SURROGATE(Py_UCS4 code) { return code >> 10 == 0xDC00 >> 10; }
static inline Py_UCS4 Py_UNICODE_HIGH_SURROGATE(Py_UCS4 code) { return 0xD800 | (code - 0x10000) >> 10; }
static inline Py_UCS4 Py_UNICODE_LOW_SURROGATE(Py_UCS4 code) { return 0xDC00 | code % 0x400; }

static inline Py_UCS4 Py_UNICODE_JOIN_SURROGATES(Py_UCS4 high, Py_UCS4 low) {
    return 0x10000 + high % 0x400 * 0x400 + low % 0x400;
}
