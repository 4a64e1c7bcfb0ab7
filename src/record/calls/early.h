/* Finds the calls that are open before the hooks go in. They never pass through the probe, and
 * their stacks are left alone: changing one under an exception in flight would abort the title. */
#pragma once

#include "instrument/patch/process_image.h"
#include "record/calls/reader.h"

/* The hook of the function that has a link-time address; or 0. */
typedef uint32_t HookFinder(void *context, ProcessImage *process_image, const Library *library,
                            uint64_t address);

/* An array of EarlyCall. It stops each thread by itself, for a moment. */
GArray *early_calls_find(ProcessImage *process_image, HookFinder *find, void *context);
