/* Python 3.14's C API, as Krait provides it. What is built with it has CPython's ABI, and loads in either. */
#ifndef Py_PYTHON_H
#define Py_PYTHON_H

#include "krait/platform.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Types and constants come first, then the exported functions, then what is defined in terms of those. */
#include "krait/classes.h"
#include "krait/layouts.h"
#include "krait/services.h"
#include "krait/hosting.h"
#include "krait/exports.h"
#include "krait/references.h"
#include "krait/accessors.h"
#include "krait/text.h"
#include "krait/shorthands.h"

#ifdef __cplusplus
}
#endif

#endif
