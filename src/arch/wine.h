/* Where Wine keeps the state of a Windows thread. */
#include "arch/native.h"
#include NATIVE(wine.h)
