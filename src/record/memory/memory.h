/* The source of --memory: the title's allocations, resident size and page faults. */
#pragma once

#include "record/session.h"

/* Adds its agent to the session's injector, which has not started. */
Source *memory_source_new(Session *session);

/* Call just before each checkpoint, so that the blocks in use survive the recorder's death. */
void memory_source_checkpoint(Source *base);
