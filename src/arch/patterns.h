/* The instruction sequences that are recognised by their bytes. */
#include "arch/native.h"
#include NATIVE(patterns.h)
