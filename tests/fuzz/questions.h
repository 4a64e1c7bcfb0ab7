/* Everything that can be asked of a capture, by number: each view, SQL table and export. */
#pragma once

#include "target.h"

size_t question_count(void);

/* A view takes its options from `input`. Returns whether there was an answer. */
bool question_ask(const char *path, size_t number, Input *input);
