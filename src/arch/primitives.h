/* What code inside a title needs single instructions for. */
#include "arch/native.h"
#include NATIVE(primitives.h)
