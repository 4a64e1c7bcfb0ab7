/* Tells the code of languages' standard libraries and of allocators from the user's own. */
#pragma once

#include "store/read/capture.h"

bool entry_is_in_standard_library(Capture *capture, const StackEntry *entry);
