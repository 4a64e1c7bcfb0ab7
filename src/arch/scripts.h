/* Where interpreters keep their state, for the BPF programs that walk their frames. */
#include "arch/native.h"
#include NATIVE(scripts.h)
