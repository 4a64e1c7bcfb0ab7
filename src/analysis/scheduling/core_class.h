/* The classes of a hybrid processor's cores. */
#pragma once

#include "store/read/capture.h"

/* Such as "efficiency"; NULL if the capture's cores are all alike. */
const char *core_class_of(Capture *capture, int64_t core);
