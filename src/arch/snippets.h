/* The few instructions that the recorder writes into a title. */
#include "arch/native.h"
#include NATIVE(snippets.h)
