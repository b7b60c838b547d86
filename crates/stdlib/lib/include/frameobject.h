/* Python.h has all of this. */
#include "Python.h"
