/* The file that `export` and `import` write, which appears only once it is whole. */
#pragma once

#include "record/output.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_close)

/* Refuses to write over the input. An interrupt removes the draft. */
bool conversion_open(Output *output, const char *path, const char *input_path, GError **error);
