/* Tries each privilege for real, and names the command that unlocks the rest. */
#pragma once

#include "analysis/table/table.h"

/* `helper_fd` leads to a standing privileged helper, or is -1. */
Table *doctor_examine(bool elevate, int helper_fd, GError **error);
