/* How the kernel keeps a thread's registers, for the BPF programs and their readers. */
#include "arch/native.h"
#include NATIVE(kernel.h)
