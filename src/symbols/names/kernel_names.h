/* Names the running kernel's code, from /proc/kallsyms. */
#pragma once

#include "symbols/names/name_source.h"

#define KERNEL_PATH "[kernel]"

/* Takes `kallsyms_fd`, which may be -1. */
NameSource *kernel_names_new(int kallsyms_fd);
