/* The counters that a program can read without the kernel. */
#include "arch/native.h"
#include NATIVE(clock.h)
