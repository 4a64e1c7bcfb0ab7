/* The registers that the tracer's stub and translated code keep in memory. */
#include "arch/native.h"
#include NATIVE(tracer_frame.h)
