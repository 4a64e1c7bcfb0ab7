/* The sizes of a word and of a page, ELF's numbers, and the other constants of the ABI. */
#include "arch/native.h"
#include NATIVE(abi.h)
