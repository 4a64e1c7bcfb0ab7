/* The file that `export` and `import` write, which appears only once it is whole. */
#pragma once

#include "record/output.h"

/* Refuses to write over the input. An interrupt removes a draft that has a name. */
bool conversion_open(Output *output, const char *path, const char *input_path, GError **error);
