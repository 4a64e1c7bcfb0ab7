/* The registers of a thread under ptrace, by their roles. */
#include "arch/native.h"
#include NATIVE(thread.h)
