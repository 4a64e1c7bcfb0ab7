/* Copies a block of a title's code so that the copy logs what it does. */
#include "arch/native.h"
#include NATIVE(translate.h)
