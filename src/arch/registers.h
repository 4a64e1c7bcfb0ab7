/* The registers as DWARF numbers them, and their roles in a frame. */
#include "arch/native.h"
#include NATIVE(registers.h)
