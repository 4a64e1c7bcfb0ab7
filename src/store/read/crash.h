/* What a capture says of a title that died of a signal. */
#pragma once

#include "store/read/capture.h"

/* Metadata: a sentence, and the id of the stack that the sentence introduces, if there is one. */
#define CRASH_KEY "crash"
#define CRASH_STACK_KEY "crash_stack_id"

/* The sentence, and then a line for each of the innermost calls. Empty if there was no crash. */
char **capture_describe_crash(Capture *capture);
