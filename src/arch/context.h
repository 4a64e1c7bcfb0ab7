/* How the kernel, glibc and libgcc save the registers of a thread that goes elsewhere. */
#include "arch/native.h"
#include NATIVE(context.h)
