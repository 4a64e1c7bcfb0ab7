/* The source of --memory: the title's allocations, resident size and page faults. */
#pragma once

#include "record/session.h"

/* Adds its guest to the session's escort, which has not started. */
Source *memory_source_new(Session *session);
