/* Reads a trampoline that jumps through a table of functions. */
#include "arch/native.h"
#include NATIVE(dispatch.h)
