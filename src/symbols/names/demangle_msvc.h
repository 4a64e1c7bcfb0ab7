/* Demangles the names of functions in Microsoft's C++ scheme, which start with "?". */
#pragma once

#include "symbols/names/demangle.h"

/* A name that is not understood stays mangled. If only its parameters are not, the signature does.
 */
FunctionName function_name_from_msvc_symbol(const char *symbol);
